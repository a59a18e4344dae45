"""A best response, as the moves of the arms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import as_means
from paretoopt.learning.statuses import members
from paretoopt.plots.canvas import BLUE, GREY, RED, captions
from paretoopt.plots.panels import FEW_ARMS, MOST_NAMES, Panels
from paretoopt_solvers.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def best_response(
    means: Any, response: Any, *, objectives: Sequence[int | str] | None = None, ax: Any = None
) -> Any:
    """The cheapest way to change the answer: an arrow from μ to λ for each arm that moves.

    Args:
        means: The K×d means that `response` was computed at.
        response: What `paretoopt.best_response` returned.
        objectives: Which to draw; by default all. Each pair gets a panel.
        ax: One axes, which is divided if need be, or one for each panel.

    Returns:
        The axes; an array of them if there are several panels.

    Examples:
        >>> means = [[2, 0], [0, 4]]
        >>> po.plots.best_response(means, po.best_response(means, [1, 1])).get_xlabel()
        'objective 0'
    """
    mu, arms, names, _ = as_means(means)
    lam = mu if response.alternative is None else np.asarray(response.alternative)
    if lam.shape != mu.shape:
        raise ValueError(f"the response has shape {lam.shape}, but the means have shape {mu.shape}")
    member = members(response.answer, len(mu))
    # An interior-point solver leaves a little dust on the arms that stay.
    distance = (np.abs(lam - mu) / np.maximum(np.ptp(mu, axis=0), np.finfo(float).tiny)).max(axis=1)
    moved = distance > 1e-4 * distance.max()
    panels = Panels(ax, mu, names, objectives)
    for panel, start, end in panels.each(mu, lam):
        for view in (panel, *_close_up(panel, start, end, moved, member)):
            view.scatter(*start[member].T, s=34, color=BLUE, zorder=3, label="μ, in the answer")
            view.scatter(
                *start[~member].T, s=10 if len(mu) > MOST_NAMES else 20, color=GREY, label="μ, not in it"
            )
            style = {"facecolors": "none", "edgecolors": RED, "zorder": 4}
            view.scatter(*end[moved].T, s=70, label=f"λ, at cost {response.value:.3g}", **style)
            for k in np.flatnonzero(moved & (start != end).any(axis=1)):
                arrow = {"arrowstyle": "-|>", "color": RED, "shrinkA": 0, "shrinkB": 0}
                view.annotate("", tuple(end[k]), tuple(start[k]), arrowprops=arrow, zorder=5)
    ranked = np.lexsort((~member, ~moved))
    named = ranked if len(mu) <= FEW_ARMS else ranked[(moved | (member & (member.sum() <= 10)))[ranked]]
    return panels.finish(mu, captions(arms, len(mu), ""), named.tolist())


def _close_up(ax: Axes, start: Floats, end: Floats, moved: Bools, member: Bools) -> list[Any]:
    """An inset in the emptiest corner, if the moves are too short to see and close together."""
    size = np.maximum(np.ptp(start, axis=0), np.finfo(float).tiny)
    tips = np.vstack([start[moved], end[moved]])
    longest = (np.abs(end - start)[moved] / size).max(initial=0)
    if not 0 < longest < 0.05 or (np.ptp(tips, axis=0) / size).max() > 0.15:
        return []
    middle = (tips.min(axis=0) + tips.max(axis=0)) / 2
    reach = np.maximum(0.8 * np.ptp(tips, axis=0), 2 * longest * size)
    place = (start - start.min(axis=0)) / size
    corners = np.array([(0.68, 0.08), (0.1, 0.68), (0.68, 0.68), (0.1, 0.08)])
    worth = 1 + len(start) * (moved | member)
    x, y = min(corners, key=lambda corner: worth @ (np.abs(place - corner - 0.15) < 0.22).all(axis=1))
    xlim, ylim = np.transpose([middle - reach, middle + reach])
    inset = ax.inset_axes((x, y, 0.3, 0.3), xlim=xlim, ylim=ylim)
    inset.tick_params(labelsize=6)
    inset.locator_params(nbins=3)
    inset.ticklabel_format(useOffset=False)
    ax.indicate_inset_zoom(inset, edgecolor=GREY)
    return [inset]
