"""The differences between arms, with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import position_of
from paretoopt.plots.canvas import BLUE, GREY, INK, RED, captions, result_of
from paretoopt_solvers.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paretoopt.learning.differences import Scale

MOST_PAIRS = 60
MOST_PANELS = 6


def differences(data: Any, *, objectives: Sequence[int | str] | None = None, ax: Any = None) -> Any:
    """The interval of each difference against a line at 0, in a panel for each objective.

    Up to four arms, all pairs are drawn. Of more, each arm is drawn less the rival that decides it, the arms
    of the answer first.

    Args:
        data: A `Study`, or the result of `analyze` or `identify`.
        objectives: Which to draw; by default the first six. One look under a cone has its rows instead.
        ax: One axes for each panel.

    Returns:
        The axes; an array of them if there are several panels.
    """
    result = result_of(data)
    if not hasattr(result, "differences"):
        raise TypeError(
            f"differences needs a Study, or a result of analyze or identify; got {type(data).__name__}"
        )
    scales = result._differences.scales
    chosen = _chosen(objectives, scales)
    a, b = result._differences.shown()
    if not len(a):
        raise ValueError("there is no pair of arms to draw")
    pairs = len(a)
    if len(np.unique(a)) == pairs:
        still_open = np.array(result.status or ["open"] * len(result.means)) == "open"
        in_answer = np.isin(a, result.answer if isinstance(result.answer, tuple | int) else [])
        first = np.lexsort((~still_open[a], ~in_answer))[:MOST_PAIRS]
        a, b = a[first], b[first]
    gaps, low, high = result._differences.between(a, b)
    panels = _axes(ax, len(chosen), len(a))
    titles = captions([str(scale.name) for scale in scales], len(scales), "objective")
    for panel, c in zip(panels, chosen, strict=True):
        _draw(panel, gaps[:, c], low[:, c], high[:, c], scales[c], titles[c])
    names = captions(result.arms, len(result.means), "arm")
    panels[0].set_yticks(
        range(len(a)), [f"{names[i]} − {names[j]}" for i, j in zip(a, b, strict=True)], fontsize=8
    )
    for panel in panels[1:]:
        panel.set_yticks(range(len(a)), [""] * len(a))
    lines = [
        f"All hold together at {100 * (1 - result.delta):.12g}%",
        "Blue: the first arm leads. Red: it trails",
    ]
    lines += [f"The first {len(a)} of {pairs:,} arms"] * (len(a) < pairs)
    lines += ["Not certified: the data do not fit the model"] * bool(result.notes and not result.method)
    panels[0].set_title("\n".join(lines), loc="left", fontsize=8, fontweight="bold")
    return panels[0] if len(panels) == 1 else np.array(panels)


def _chosen(objectives: Sequence[int | str] | None, scales: Sequence[Scale]) -> list[int]:
    if objectives is None:
        return list(range(min(len(scales), MOST_PANELS)))
    if isinstance(objectives, str) or not 0 < len(objectives) <= MOST_PANELS:
        raise ValueError(
            f"objectives must be a list of up to {MOST_PANELS} names or positions; got {objectives!r}"
        )
    names = [str(scale.name) for scale in scales]
    return [position_of(key, len(scales), names, "objectives") for key in objectives]


def _axes(ax: Any, count: int, rows: int) -> list[Axes]:
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"ax must hold {count} axes, one for each objective; got {np.size(ax)}")
        return list(np.ravel(ax))
    import matplotlib.pyplot as plt

    size = (2.4 + 3.4 * count, height_for(rows))
    return list(plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0])


def height_for(rows: int) -> float:
    """In inches."""
    return 1.7 + 0.19 * min(rows, MOST_PAIRS)


def _draw(ax: Any, gaps: Floats, low: Floats, high: Floats, scale: Scale, title: str) -> None:
    """Blue where the first arm is shown to be better, red where it is shown to be worse, and else grey."""
    gaps, low, high = (100 * x if scale.is_rate else x for x in (gaps, low, high))
    rows = np.arange(len(gaps))
    finite = np.concatenate([[0.0], *(x[np.isfinite(x)] for x in (gaps, low, high))])
    margin = 0.06 * np.ptp(finite) or 1.0
    left, right = finite.min() - margin, finite.max() + margin
    above, below = (RED, BLUE) if scale.sign < 0 else (BLUE, RED)
    groups: list[tuple[Bools, str]] = [(low > 0, above), (high < 0, below), (~(low > 0) & ~(high < 0), GREY)]
    for kept, colour in groups:
        ax.hlines(
            rows[kept], np.maximum(low[kept], left), np.minimum(high[kept], right), colour, linewidths=1.6
        )
        ax.scatter(gaps[kept], rows[kept], s=18, color=colour, zorder=3)
    for ends, edge, head in ((low, left, "<"), (high, right, ">")):
        endless = rows[np.isinf(ends)]
        ax.scatter([edge] * len(endless), endless, s=22, marker=head, color=GREY, linewidths=0, clip_on=False)
    ax.axvline(0, color=INK, linewidth=0.8, zorder=1)
    direction = {1: "\n(higher is better)", -1: "\n(lower is better)", 0: ""}[int(scale.sign)]
    ax.set(
        xlim=(left, right),
        ylim=(len(gaps) - 0.4, -0.6),
        xlabel=title + ", in points" * scale.is_rate + direction,
    )
    ax.locator_params(axis="x", nbins=5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", linewidth=0.3, color="#E4E4E4")
    ax.set_axisbelow(True)
    ax.spines[["top", "right", "left"]].set_visible(False)
