"""The differences between arms, with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import position_of
from paretoopt.plots.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    captions,
    caveats,
    label_width,
    lay_out_rows,
    result_of,
    row_heights,
)
from paretoopt_solvers.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paretoopt.learning.differences import Scale
    from paretoopt.learning.result import Result

MOST_PAIRS = 60
MOST_PANELS = 6


def differences(data: Any, *, objectives: Sequence[int | str] | None = None, ax: Any = None) -> Any:
    """The interval of each difference against a line at 0, in a panel for each objective.

    Up to four arms, all pairs are drawn. Of more, each arm is drawn less the rival in the comparison that
    settled it, or that keeps it open. The arms of the answer come first.

    Args:
        data: A `Study`, or the result of `analyze` or `identify`.
        objectives: Which to draw; by default the first six. One look under a cone has its rows instead.
        ax: One axes for each panel.

    Returns:
        The axes; an array of them if there are several panels.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> [label.get_text() for label in po.plots.differences(result).get_yticklabels()]
        ['old − new']
    """
    result = result_of(data)
    if not hasattr(result, "differences"):
        raise TypeError(
            f"differences needs a Study, or a result of analyze or identify; got {type(data).__name__}"
        )
    scales = result._differences.scales
    chosen = _chosen(objectives, scales)
    a, b, labels = _rows(result)
    if not len(a):
        raise ValueError("there is no pair of arms to draw")
    gaps, low, high = result._differences.between(a, b)
    sure = (low > 0) | (high < 0) | result._differences.certified(a, b, gaps)
    panels = _axes(ax, len(chosen), (0.6 + label_width(labels) + 3.4 * len(chosen), height_for(result)))
    titles = captions([str(scale.name) for scale in scales], len(scales), "objective")
    for panel, c in zip(panels, chosen, strict=True):
        rows = lay_out_rows(panel, labels, named=panel is panels[0])
        _draw(panel, rows, gaps[:, c], low[:, c], high[:, c], sure[:, c], scales[c], titles[c])
    lines = [
        f"All hold together at {100 * (1 - result.delta):.12g}%",
        "Blue: the first arm leads. Red: it trails",
    ]
    lines += ["A lead may be certified though its bar holds 0"] * bool(
        (sure & (low <= 0) & (high >= 0)).any()
    )
    pairs = len(result._differences.shown()[0])
    lines += [f"The first {len(a)} of {pairs:,} arms"] * (len(a) < pairs)
    panels[0].set_title("\n".join(lines + caveats(result)), loc="left", fontsize=8, fontweight="bold")
    return panels[0] if len(panels) == 1 else np.array(panels)


def _rows(result: Result) -> tuple[Ints, Ints, list[str]]:
    """The pairs of arms to draw, and a label for each."""
    a, b = result._differences.shown()
    if len(np.unique(a)) == len(a):
        settled = np.array(result._standing) != "open"
        first = np.lexsort((settled[a], ~result._members[a]))[:MOST_PAIRS]
        a, b = a[first], b[first]
    names = captions(result.arms, len(result.means), "arm", 48)
    pairs = [(names[i], names[j]) for i, j in zip(a, b, strict=True)]
    between = "\n− " if any(len(first + second) > 48 for first, second in pairs) else " − "
    return a, b, [between.join(pair) for pair in pairs]


def _chosen(objectives: Sequence[int | str] | None, scales: Sequence[Scale]) -> list[int]:
    if objectives is None:
        return list(range(min(len(scales), MOST_PANELS)))
    if isinstance(objectives, str) or not 0 < len(objectives) <= MOST_PANELS:
        raise ValueError(
            f"objectives must be a list of up to {MOST_PANELS} names or positions; got {objectives!r}"
        )
    names = [str(scale.name) for scale in scales]
    return [position_of(key, len(scales), names, "objectives") for key in objectives]


def _axes(ax: Any, count: int, size: tuple[float, float]) -> list[Axes]:
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"ax must hold {count} axes, one for each objective; got {np.size(ax)}")
        return list(np.ravel(ax))
    import matplotlib.pyplot as plt

    return list(plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0])


def height_for(result: Result) -> float:
    """In inches; 0 if there is no pair to draw."""
    labels = _rows(result)[2]
    return 1.8 + row_heights(labels).sum() if labels else 0.0


def _draw(
    ax: Any, rows: Floats, gaps: Floats, low: Floats, high: Floats, sure: Bools, scale: Scale, title: str
) -> None:
    """Blue where the first arm is shown to be better, red where it is shown to be worse, and else grey."""
    gaps, low, high = (100 * x if scale.is_rate else x for x in (gaps, low, high))
    finite = np.concatenate([[0.0], *(x[np.isfinite(x)] for x in (gaps, low, high))])
    margin = 0.06 * np.ptp(finite) or 1.0
    left, right = finite.min() - margin, finite.max() + margin
    above, below = (RED, BLUE) if scale.sign < 0 else (BLUE, RED)
    groups: list[tuple[Bools, str]] = [(sure & (gaps > 0), above), (sure & ~(gaps > 0), below), (~sure, GREY)]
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
    ax.set(xlim=(left, right), xlabel=title + ", in points" * scale.is_rate + direction)
