"""The admissible maps φ, which say in what objective a new arm beats each arm of the front."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt import geometry
from paretoopt.inputs import as_means
from paretoopt.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    captions,
    name_points,
    new_axes,
    settle_layout,
)
from paretoopt_solvers.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, INK, GREY)
_MOST_SPELLED_OUT = 6
"""Beyond this many points, a φ is too long to write in its cell."""
_MOST_NODES = 30_000


def _cell(frame: Floats, points: Floats, phi: Sequence[int]) -> Floats:
    """The part of a convex polygon of x in which φ(k) = argmin_c (μ_kc − x_c) for every k."""
    for point, a in zip(points, phi, strict=True):
        for c in range(len(point)):
            slack = (point[c] - frame[:, c]) - (point[a] - frame[:, a])
            corners = []
            for i in range(len(frame)):
                if (slack[i - 1] < 0) != (slack[i] < 0):
                    corners.append(
                        frame[i] + (frame[i - 1] - frame[i]) * slack[i] / (slack[i] - slack[i - 1])
                    )
                if slack[i] >= 0:
                    corners.append(frame[i])
            frame = np.reshape(corners, (-1, len(point)))
    return frame


def _legend(ax: Axes, objectives: list[str]) -> None:
    from matplotlib.patches import Patch

    handles = [Patch(color=_COLOURS[c % len(_COLOURS)]) for c in range(len(objectives))]
    titles = [f"{c}: {name}" for c, name in enumerate(objectives)]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    ax.legend(handles, titles, title="beaten in", fontsize=8, title_fontsize=8, frameon=False, **place)


def cells(points: Any, *, ax: Axes | None = None) -> Axes:
    """The places x of a new arm, divided by the cheapest φ. A cell's colour mixes those of its objectives.

    With three objectives, only the differences between x's coordinates matter, so those are drawn.

    Args:
        points: The p×d front arms, in units of σ, with larger better; d is 2 or 3.
        ax: The axes to draw on.

    Examples:
        >>> ax = po.plots.cells([[0, 1], [1, 0]])
        >>> sorted(text.get_text() for text in ax.texts if text.get_text().isdigit())  # Each cell's φ.
        ['00', '01', '11']
    """
    from matplotlib.collections import PolyCollection

    mu, arms, names, _ = as_means(points, "points")
    (p, d), titles = mu.shape, captions(names, mu.shape[1], "objective")
    if d not in (2, 3):
        raise ValueError(f"cells draws 2 or 3 objectives, not {d}; enumeration_graph draws any number")
    flat = mu if d == 2 else (mu - mu[:, 2:])[:, :2]
    margin = 0.3 * (np.ptp(flat, axis=0).max() or 1.0)
    (left, bottom), (right, top) = flat.min(axis=0) - margin, flat.max(axis=0) + margin
    frame = np.array([[left, bottom, 0], [right, bottom, 0], [right, top, 0], [left, top, 0]])[:, :d]
    ax = new_axes(ax, 7.2, 5.4)
    wedges = [_cell(frame, point[None], [c])[:, :2] for point in mu for c in range(d)]
    # Fainter layers would be lost to rounding, so a sample of the points supplies the colour.
    tinted = np.unique(np.linspace(0, p - 1, min(p, 12)).astype(int))
    tints = [wedges[k * d + c] for k in tinted for c in range(d)]
    ax.add_collection(
        PolyCollection(tints, facecolors=list(_COLOURS[:d]), alpha=0.5 / len(tinted), linewidths=0)
    )
    ax.add_collection(PolyCollection(wedges, facecolors="none", edgecolors=INK, linewidths=min(0.6, 8 / p)))
    ax.scatter(flat[:, 0], flat[:, 1], s=24 if p <= 40 else 6, color=INK, zorder=3)
    suffix = f" − {titles[2]}" if d == 3 else ""
    ax.set(xlim=(left, right), ylim=(bottom, top), xlabel=titles[0] + suffix, ylabel=titles[1] + suffix)
    if p <= _MOST_SPELLED_OUT:
        for phi in geometry.admissible_assignments(mu):
            if len(corners := _cell(frame, mu, phi)):
                x, y = corners.mean(axis=0)[:2]
                ax.text(x, y, "".join(map(str, phi)), ha="center", va="center", fontsize=7, style="italic")
    _legend(ax, titles)
    if p <= 40:
        settle_layout(ax)
        name_points(ax, flat, captions(arms, p, "arm"))
    return ax


def enumeration_graph(points: Any, *, ax: Axes | None = None) -> Axes:
    """The search over partial φ: a level for each front arm, and a leaf for each admissible φ.

    Args:
        points: The p×d front arms, in units of σ, with larger better.
        ax: The axes to draw on.

    Examples:
        >>> po.plots.enumeration_graph([[0, 1], [1, 0]]).get_xlabel().split(",")[0]
        '3 admissible φ'
    """
    from matplotlib.collections import LineCollection

    mu, arms, names, _ = as_means(points, "points")
    p, d = mu.shape
    if (nodes := math.comb(p + d, d)) > _MOST_NODES:
        raise ValueError(
            f"{p} points with {d} objectives give up to {nodes:,} nodes, and {_MOST_NODES:,} is the most "
            "that can be drawn. Pass the front's arms only, or fewer of them"
        )
    graph = geometry.enumeration_graph(mu)
    leaves = sorted(node for node in graph if not graph.out_degree(node))
    across = {leaf: float(n) for n, leaf in enumerate(leaves)}
    for node in sorted(graph, key=len, reverse=True):
        if node not in across:
            across[node] = float(np.mean([across[child] for child in graph.successors(node)]))
    ax = new_axes(ax, 7.6, min(1.8 + 0.5 * p, 7.0))
    edges = [[(across[node], len(node)) for node in edge] for edge in graph.edges]
    colours = [_COLOURS[child[-1] % len(_COLOURS)] for _, child in graph.edges]
    ax.add_collection(LineCollection(edges, colors=colours, linewidths=np.clip(100 / len(leaves), 0.4, 1.8)))
    if len(leaves) <= 60:
        ax.scatter(list(across.values()), [len(node) for node in across], s=10, color=INK, zorder=3)
    spelled = leaves if len(leaves) <= 45 and p <= 12 else []
    joiner = "" if d <= 10 else " "
    ax.set_xticks(
        range(len(spelled)), [joiner.join(map(str, leaf)) for leaf in spelled], fontsize=7, rotation=90
    )
    levels = range(0, p, math.ceil(p / 30))
    ax.set_yticks([k + 0.5 for k in levels], np.array(captions(arms, p, "arm"))[levels], fontsize=8)
    ax.set(xlim=(-1, len(leaves)), ylim=(1.02 * p, -0.02 * p))
    ax.set_xlabel(f"{len(leaves):,} admissible φ, of $\\mathregular{{{d}^{{{p}}}}}$")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    _legend(ax, captions(names, d, "objective"))
    return ax
