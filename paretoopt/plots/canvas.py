"""What the pictures share: axes, colours, and names that do not run into each other."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.text import printable
from paretoopt_solvers.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paretoopt.learning.result import Result

# From the palette of Okabe and Ito, which readers with colour blindness can tell apart.
BLUE, ORANGE, RED, GREEN, PINK, SKY = "#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7", "#56B4E9"
FAINT, GREY, INK = "#E4E4E4", "#9A9A9A", "#222222"

LONGEST_NAME = 120
_ROW, _LINE = 0.21, 0.14
"""The inches of a named row, and of each further line of its name."""
_DIRECTIONS = [(1, 1), (1, 0), (-1, 1), (1, -1), (-1, 0), (-1, -1), (0, 1), (0, -1)]


def new_axes(ax: Axes | None, width: float = 6.8, height: float = 4.4) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def captions(names: Sequence[str] | None, count: int, noun: str, width: int = 44) -> list[str]:
    """Names fit to print: in lines of this width, and never read as mathematics."""
    if names is None:
        return [f"{noun} {n}".strip() for n in range(count)]
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} {noun or 'arm'}s")
    return [_wrapped(name, n, width).replace("$", r"\$") for n, name in enumerate(names)]


def _wrapped(name: str, position: int, width: int) -> str:
    """A name of more than `LONGEST_NAME` characters loses its end, and its position then tells it apart."""
    from rich.cells import cell_len, chop_cells

    name = printable(" ".join(name.split()))
    if len(name) > LONGEST_NAME:
        name = f"{name[:LONGEST_NAME]}… (#{position})"
    if cell_len(name) <= width:
        return name
    lines = [""]
    for word in re.split(r"(?<=[ /_-])", name):
        for part in chop_cells(word, width):
            if cell_len(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines if line.strip())


def row_heights(labels: Sequence[str]) -> Floats:
    """The inches that a row needs for each of these labels."""
    return np.array([_ROW + _LINE * label.count("\n") for label in labels])


def label_width(labels: Sequence[str]) -> float:
    """Roughly the inches that the longest line of these labels takes."""
    from rich.cells import cell_len

    return 0.07 * max(cell_len(line) for label in labels for line in label.split("\n"))


def lay_out_rows(ax: Any, labels: Sequence[str], named: bool = True) -> Floats:
    """Give the axes a row for each label, from the top down, and return their places."""
    heights = row_heights(labels) / _ROW
    places = heights.cumsum() - heights / 2 - 0.5
    ax.set_yticks(places, labels if named else [""] * len(labels), fontsize=8)
    ax.set_ylim(heights.sum() - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", linewidth=0.4, color=FAINT)
    ax.set_axisbelow(True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return places


def caveats(result: Result) -> list[str]:
    """What a picture of a result is about, and why it may not be trusted."""
    lines = [result.scope[0].upper() + result.scope[1:]] if result.scope else []
    if result.notes and result.method is None:
        lines.append("Not certified: the data do not fit the model")
    elif result.rule == "heuristic":
        lines.append("Not certified: the rule is a heuristic")
    return lines


def result_of(data: Any) -> Any:
    """A study's result; anything else as it is."""
    return data.result() if callable(getattr(data, "result", None)) else data


def settle_layout(ax: Axes) -> None:
    """Fix limits and positions, so that `name_points` measures what will be drawn."""
    figure: Any = ax.figure
    figure.figure.draw_without_rendering()


def name_points(ax: Axes, points: Floats, names: Sequence[str], others: Floats | None = None) -> None:
    """Put each name near its point, where it hides the fewest `others`. One with no room is left out."""
    from matplotlib.transforms import Bbox

    frame, pt = ax.get_window_extent(), ax.figure.dpi / 72
    centres = ax.transData.transform(points)
    marks = centres if others is None else ax.transData.transform(others)
    taken = [Bbox([centre - 3 * pt, centre + 3 * pt]) for centre in centres]
    taken += [part.get_window_extent() for part in (ax.get_legend(), *ax.child_axes) if part is not None]
    written: list[Bbox] = []
    leaders = np.empty((0, 2))
    for point, centre, name in zip(points, centres, names, strict=True):
        text = ax.text(0, 0, name, fontsize=8)
        size, places = text.get_window_extent().size, []
        text.remove()
        for gap, direction in itertools.product((4, 14, 26, 40), np.array(_DIRECTIONS)):
            corner = centre + gap * pt * direction + size * (direction - 1) / 2
            box = Bbox([corner, corner + size])
            leader = centre + np.arange(4, gap, 2)[:, None] * pt * direction
            inside = frame.contains(*box.min) and frame.contains(*box.max)
            crosses = any(other.count_contains(leader) for other in written) or box.count_contains(leaders)
            # A name beside another named point misleads, most of all without a leader.
            beside = box.padded(10 * pt).count_contains(centres[(centres != centre).any(axis=1)])
            if inside and not (crosses or (beside and gap == 4) or box.count_overlaps(taken + written)):
                hidden = box.padded(2 * pt).count_contains(marks)
                places.append((hidden + 3 * beside + gap / 15, gap, direction, box, leader))
        if places:
            _, gap, direction, box, leader = min(places, key=lambda place: place[0])
            written.append(box.padded(pt))
            leaders = np.vstack([leaders, leader])
            _write(ax, name, point, gap, direction)


def _write(ax: Axes, name: str, point: Floats, gap: int, direction: np.ndarray) -> None:
    leader = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0, "relpos": (1 - direction) / 2}
    ax.annotate(
        name,
        tuple(point),
        xytext=tuple(gap * direction),
        textcoords="offset points",
        ha=("center", "left", "right")[direction[0]],
        va=("center", "bottom", "top")[direction[1]],
        fontsize=8,
        color=INK,
        bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
        arrowprops=leader if gap > 4 else None,
        zorder=6,
    ).set_in_layout(False)
