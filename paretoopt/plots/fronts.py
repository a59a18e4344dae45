"""The arms with their intervals, and the front that they make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from paretoopt.inputs import Names, as_means
from paretoopt.learning.differences import ranked_objectives
from paretoopt.learning.statuses import members
from paretoopt.model.problem import Problem
from paretoopt.plots.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    captions,
    caveats,
    label_width,
    lay_out_rows,
    new_axes,
    result_of,
    row_heights,
)
from paretoopt.plots.panels import (
    FEW_ARMS,
    MOST_NAMES,
    Panels,
    add_legend,
    axis_titles,
    chosen_columns,
    is_narrow,
)
from paretoopt.problems import BeatsControl, Thresholding
from paretoopt.problems.directed import signs
from paretoopt.problems.pareto_front import ParetoFront, undominated
from paretoopt.problems.resolve import resolve_problem
from paretoopt_solvers.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paretoopt.learning.result import Result


MOST_ROWS = 40
"""A leaderboard names no more arms than this."""
_WIDTHS = {False: 44, True: 22}
"""The characters in a line of a name, by whether the figure is narrow."""
_DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9, "zorder": 2}


class _Group(NamedTuple):
    """Arms that are drawn alike."""

    arms: Bools
    label: str
    colour: str
    filled: bool = True
    prominent: bool = False


def front(
    data: Any, *, objectives: Sequence[int | str] | None = None, minimize: Any = False, ax: Any = None
) -> Any:
    """The arms, coloured by what is known of them, with their intervals and the front of their means.

    With one objective it is a leaderboard: a named row for each arm, the best on top.

    Args:
        data: A `Study`, the result of `identify`, or K×d means.
        objectives: Which to draw; by default all. Each pair gets a panel.
        minimize: For plain means, the objectives in which smaller is better.
        ax: One axes, which is divided if need be, or one for each panel.

    Returns:
        The axes; an array of them if there are several panels.

    Examples:
        >>> po.plots.front([[3, 1], [1, 3], [2, 0]], minimize=[1]).get_ylabel()
        'objective 1 (lower is better)'
    """
    data = result_of(data)
    if hasattr(data, "answer_names"):
        if minimize:
            raise TypeError("minimize is for plain means; a result already has its directions")
        means, arms, names, problem = data.means, data.arms, data.objectives, data.problem
        low, high, remark = data.low, data.high, _remark(data)
        member = members(data.answer, len(means))
        settled = np.array(data._standing) != "open"
        groups = _groups(data, member, settled)
        in_play = ~members(data.retired, len(means))
    else:
        means, arms, names, _ = as_means(data)
        low, high, remark = means, means, ""
        problem = resolve_problem(None, minimize, names or means.shape[1])
        member = members(problem.answer(means), len(means))
        settled = in_play = np.ones(len(means), bool)
        groups = [_Group(member, "on the front", BLUE, prominent=True), _Group(~member, "dominated", GREY)]

    directions = _directions(problem, means.shape[1])
    if len(columns := chosen_columns(objectives, means.shape[1], names)) == 1:
        (c,) = columns
        rows = _rows(means[:, c], directions[c], member, settled)
        ax = _leaderboard(ax, rows, arms, np.array([means[:, c], low[:, c], high[:, c]]), groups, remark)
        ax.set_xlabel(axis_titles(names, means.shape[1], directions)[c])
        if isinstance(problem, Thresholding):
            _draw_threshold(ax, problem._bar(means.shape[1])[c] * directions[c])
        return ax
    panels = Panels(ax, means, names, objectives, directions)
    crowded = len(means) > MOST_NAMES
    for pair, (panel, points, lower, upper) in zip(panels.pairs, panels.each(means, low, high), strict=True):
        _draw_arms(panel, points, lower, upper, groups, crowded)
        if isinstance(problem, ParetoFront) and problem.cone is None:
            _draw_front(panel, points[in_play], directions[list(pair)])
    # The arms in the answer are named first, then the open ones, then the rest if they are few.
    ranked = np.lexsort((settled, ~member))
    worth_a_name = member if crowded or is_narrow(panels.axes[0]) else member | ~settled
    named = ranked if len(means) <= FEW_ARMS else ranked[worth_a_name[ranked]]
    return panels.finish(
        means, captions(arms, len(means), "", _WIDTHS[is_narrow(panels.axes[0])]), named.tolist(), remark
    )


def leaderboard_height(result: Result, objective: int, narrow: bool = False) -> float:
    """In inches."""
    sign = _directions(result.problem, result.means.shape[1])[objective]
    rows = _rows(result.means[:, objective], sign, result._members, np.array(result._standing) != "open")
    return _height(_labels(result.arms, len(result.means), rows, _WIDTHS[narrow])) + 0.3 * narrow


def _rows(means: Floats, sign: float, member: Bools, settled: Bools) -> Ints:
    """The arms from the best down. Of too many, those of the answer are kept, and then the open ones."""
    scores = means * (sign or 1.0)
    kept = np.lexsort((-scores, settled, ~member))[:MOST_ROWS]
    return kept[np.argsort(-scores[kept], kind="stable")]


def _labels(arms: Names, count: int, rows: Ints, width: int) -> list[str]:
    names = captions(arms, count, "arm", width)
    return [names[arm] for arm in rows]


def _height(labels: list[str]) -> float:
    return 1.2 + row_heights(labels).sum()


def _leaderboard(ax: Any, rows: Ints, arms: Names, values: Floats, groups: list[_Group], remark: str) -> Any:
    """These arms from the top down. `values` has the means, the lower ends and the upper ends of all arms."""
    count = values.shape[1]
    if np.size(ax) != 1:
        raise ValueError(f"ax must be one axes for one objective; got {np.size(ax)}")
    ax = np.ravel(ax)[0]
    labels = _labels(arms, count, rows, _WIDTHS[is_narrow(ax)])
    ax = new_axes(ax, 5.2 + label_width(labels), _height(labels))
    places = lay_out_rows(ax, labels)
    points, lower, upper = (np.column_stack([column[rows], places]) for column in values)
    _draw_arms(ax, points, lower, upper, [group._replace(arms=group.arms[rows]) for group in groups], False)
    cut = [f"{len(rows)} of {count:,} arms"] * (len(rows) < count)
    add_legend(ax, "\n".join(filter(None, [remark, *cut])), 3)
    return ax


def _draw_threshold(ax: Any, threshold: float) -> None:
    left, right = ax.get_xlim()
    margin = 0.04 * (right - left)
    ax.axvline(threshold, color=INK, **_DASHED)
    ax.set_xlim(min(left, threshold - margin), max(right, threshold + margin))


def _directions(problem: Problem, objectives: int) -> Floats:
    """1 or −1 for each objective by which the problem ranks the arms, and else 0."""
    directions = signs(problem, objectives)
    if directions is None:
        return np.zeros(objectives)
    return directions * np.isin(range(objectives), ranked_objectives(problem, objectives))


def _remark(result: Result) -> str:
    lines = []
    if result.epsilon is not None:
        each = result.epsilon if np.ptp(result.epsilon) else result.epsilon[:1]
        lines.append("With a tolerance of ε = " + ", ".join(f"{epsilon:g}" for epsilon in each))
    return "\n".join(lines + caveats(result))


def _groups(result: Result, member: Bools, settled: Bools) -> list[_Group]:
    if not result._lists_arms:
        return [_Group(~member, "arms", INK)]
    inside, outside = result._phrases.groups
    within = members(result.within_tolerance, len(member))
    sampled = result.counts.reshape(len(member), -1).all(axis=1)
    retired = members(result.retired, len(member))
    control = members(result.problem.control if isinstance(result.problem, BeatsControl) else (), len(member))
    return [
        _Group(settled & member & ~within, inside, BLUE, prominent=True),
        _Group(settled & within, "only within ε, by the means", BLUE, filled=False, prominent=True),
        _Group(~settled & sampled & member, "open, in so far", ORANGE, prominent=True),
        _Group(~settled & sampled & ~member & ~control, "open, out so far", ORANGE, filled=False),
        _Group(settled & ~member & ~retired & ~control, outside, GREY),
        _Group(control & sampled, "the control", INK, prominent=True),
        _Group(retired, "retired", GREY, filled=False),
        _Group(~settled & ~sampled, "not sampled yet", GREY, filled=False),
    ]


def _draw_arms(
    ax: Any, points: Floats, lower: Floats, upper: Floats, groups: list[_Group], crowded: bool
) -> None:
    """Each group's points and intervals, in a view that holds every finite end."""
    sampled = np.isfinite(points).all(axis=1)
    for ends in lower, points, upper:
        ax.update_datalim(np.where(np.isfinite(ends), ends, points)[sampled])
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    for group in groups:
        if not group.arms.any():
            continue
        size, opacity = (34, 0.7) if group.prominent else (10, 0.15) if crowded else (20, 0.45)
        ax.scatter(
            *points[group.arms].T,
            s=size,
            label=f"{group.label} ({group.arms.sum()})",
            facecolors=group.colour if group.filled else "white",
            edgecolors=group.colour,
            zorder=4 if group.prominent else 3,
        )
        drawn = group.arms & sampled
        _draw_intervals(ax, points[drawn], lower[drawn], upper[drawn], color=group.colour, alpha=opacity)


def _draw_intervals(ax: Any, points: Floats, lower: Floats, upper: Floats, **style: Any) -> None:
    """An interval with no end runs to the edge of the view, where it gets an arrowhead."""
    least, most = np.transpose([sorted(ax.get_xlim()), sorted(ax.get_ylim())])
    starts, stops = np.clip(lower, least, most), np.clip(upper, least, most)
    for c, (lines, heads) in enumerate([(ax.hlines, "<>"), (ax.vlines, "v^")]):
        lines(points[:, 1 - c], starts[:, c], stops[:, c], linewidths=1, zorder=1, **style)
        for ends, edge, head in zip((lower, upper), (least, most), heads, strict=True):
            tips = points[np.isinf(ends[:, c])]
            tips[:, c] = edge[c]
            if len(tips):
                ax.scatter(*tips.T, s=25, marker=head, linewidths=0, clip_on=False, **style)


def _draw_front(ax: Axes, points: Floats, directions: Floats) -> None:
    """The edge of the region that the means dominate in this plane."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return
    corners = points[undominated(points * directions)]
    corners = corners[np.argsort(corners[:, 0] * directions[0])]
    worst_x = min(ax.get_xlim(), key=lambda x: x * directions[0])
    worst_y = min(ax.get_ylim(), key=lambda y: y * directions[1])
    steps = np.vstack([[worst_x, corners[0, 1]], corners, [corners[-1, 0], worst_y]])
    ax.plot(*steps.T, drawstyle="steps-pre", color=BLUE, **_DASHED)
