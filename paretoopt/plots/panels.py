"""Arms as named points in the planes of their objectives."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import Names, position_of
from paretoopt.plots.canvas import captions, name_points, settle_layout
from paretoopt_solvers.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMES = 30
FEW_ARMS = 10
_MOST_PANELS = 15


class Panels:
    """One panel for each pair of objectives. A single objective is drawn against the arms' positions."""

    def __init__(
        self, ax: Any, means: Floats, names: Names, chosen: Sequence[int | str] | None, signs: Any = ()
    ) -> None:
        """`signs` has, for the first few objectives, 1 if higher is better, −1 if lower is, and else 0."""
        d = means.shape[1]
        columns = chosen_columns(chosen, d, names)
        self.pairs = list(itertools.combinations(columns, 2)) or [(d, columns[0])]
        if len(self.pairs) > _MOST_PANELS:
            raise ValueError(f"{len(columns)} objectives make too many panels; choose up to 6 objectives")
        self.axes = _axes(ax, len(self.pairs))
        titles = [*axis_titles(names, d, signs), "arm"]
        for panel, (x, y) in zip(self.axes, self.pairs, strict=True):
            panel.set(xlabel=titles[x], ylabel=titles[y])
            panel.margins(0.12)
            if x == d:
                panel.locator_params(axis="x", integer=True)

    def each(self, *tables: Floats) -> list[tuple[Any, ...]]:
        """Each panel, with the K×d tables as its K×2 points."""
        wide = [np.column_stack([table, np.arange(len(table))]) for table in tables]
        return [(ax, *(t[:, pair] for t in wide)) for ax, pair in zip(self.axes, self.pairs, strict=True)]

    def finish(self, means: Floats, arms: list[str], named: Sequence[int], remark: str = "") -> Any:
        """Add the legend under the remark, name these arms, and return the axes."""
        add_legend(self.axes[0], remark, 3 if len(self.axes) == 1 else 2)
        settle_layout(self.axes[0])
        seen = np.flatnonzero(np.isfinite(means).all(axis=1))
        named = [k for k in named if k in seen][:MOST_NAMES]
        for ax, points in self.each(means):
            left = named
            for view in (*ax.child_axes, ax):  # An arm in a close-up is named there.
                here = [k for k in left if view.viewLim.contains(*points[k])]
                name_points(view, points[here], [arms[k] for k in here], points[seen])
                left = [k for k in left if k not in here]
        return self.axes[0] if len(self.axes) == 1 else np.array(self.axes)


def chosen_columns(chosen: Sequence[int | str] | None, count: int, names: Names) -> Sequence[int]:
    columns = range(count) if chosen is None else [position_of(c, count, names, "objectives") for c in chosen]
    if isinstance(chosen, str) or not columns:
        raise ValueError(f"objectives must be a list of names or positions; got {chosen!r}")
    return columns


def axis_titles(names: Names, count: int, signs: Any) -> list[str]:
    titles = captions(names, count, "objective")
    for c, sign in enumerate(signs):
        if sign:
            titles[c] += " (higher is better)" if sign > 0 else " (lower is better)"
    return titles


def is_narrow(ax: Any) -> bool:
    """Whether these axes, if there are any yet, are in a figure that is made for a telephone."""
    return ax is not None and bool(ax.figure.figure.get_figwidth() <= 5)


def add_legend(ax: Any, remark: str, columns: int) -> None:
    """Above the axes, under a remark in bold. In a narrow figure it has one column."""
    legend = ax.legend(
        title=remark,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=1 if is_narrow(ax) else columns,
        fontsize=8,
        title_fontsize=8,
        alignment="left",
        frameon=False,
        borderaxespad=0.2,
        handletextpad=0.3,
        columnspacing=1,
    )
    legend.get_title().set_fontweight("bold")


def _axes(ax: Any, count: int) -> list[Axes]:
    given = [] if ax is None else list(np.ravel(ax))
    if len(given) == count:
        return given
    if len(given) > 1:
        raise ValueError(
            f"ax must be one axes, or {count}: one for each pair of objectives; got {len(given)}"
        )
    rows, columns = math.ceil(count / 3), min(count, 3)
    if given:
        given[0].set_axis_off()
        corners = [((n % 3 + 0.18) / columns, 1 - (n // 3 + 0.88) / rows) for n in range(count)]
        return [given[0].inset_axes((x, y, 0.78 / columns, 0.84 / rows)) for x, y in corners]
    import matplotlib.pyplot as plt

    size = (6.8, 4.8) if count == 1 else (4.2 * columns, 4.0 * rows)
    axes = list(plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)[1].flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]
