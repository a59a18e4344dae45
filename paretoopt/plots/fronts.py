"""The arms with their intervals, and the front that they make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from paretoopt.inputs import as_means
from paretoopt.model.problem import Problem
from paretoopt.plots.canvas import BLUE, GREY, ORANGE, captions, result_of
from paretoopt.plots.panels import FEW_ARMS, MOST_NAMES, Panels, members
from paretoopt.problems import BestArm, FeasibleBestArm, TopM
from paretoopt.problems.constrained_pareto_front import ConstrainedParetoFront
from paretoopt.problems.directed import signs
from paretoopt.problems.pareto_front import ParetoFront, undominated
from paretoopt.problems.resolve import resolve_problem
from paretoopt_solvers.arrays import Bools, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paretoopt.learning.result import Result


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

    Args:
        data: A `Study`, the result of `identify`, or K×d means.
        objectives: Which to draw; by default all. Each pair gets a panel.
        minimize: For plain means, the objectives in which smaller is better.
        ax: One axes, which is divided if need be, or one for each panel.

    Returns:
        The axes; an array of them if there are several panels.
    """
    data = result_of(data)
    if hasattr(data, "answer_names"):
        if minimize:
            raise TypeError("minimize is for plain means; a result already has its directions")
        means, arms, names, problem = data.means, data.arms, data.objectives, data.problem
        low, high, remark = data.low, data.high, _remark(data)
        member = members(data.answer, len(means))
        settled = np.array(data.status) != "open" if data.status else np.full(len(means), data.done)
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
    panels = Panels(ax, means, names, objectives, directions)
    crowded = len(means) > MOST_NAMES
    for pair, (panel, points, lower, upper) in zip(panels.pairs, panels.each(means, low, high), strict=True):
        _draw_arms(panel, points, lower, upper, groups, crowded)
        if isinstance(problem, ParetoFront) and problem.cone is None:
            _draw_front(panel, points[in_play], np.append(directions, 0)[list(pair)])
    # The arms in the answer are named first, then the open ones, then the rest if they are few.
    ranked = np.lexsort((settled, ~member))
    worth_a_name = member if crowded else member | ~settled
    named = ranked if len(means) <= FEW_ARMS else ranked[worth_a_name[ranked]]
    return panels.finish(means, captions(arms, len(means), ""), named.tolist(), remark)


def _directions(problem: Problem, objectives: int) -> Floats:
    """1 or −1 for each of the first objectives, as far as the problem ranks the arms by them."""
    directions = signs(problem, objectives)
    if directions is None:
        return np.empty(0)
    if isinstance(problem, ConstrainedParetoFront):  # A guardrail has no better side.
        return directions * np.isin(range(objectives), problem._compared(objectives))
    return directions[:1] if isinstance(problem, BestArm | FeasibleBestArm | TopM) else directions


def _remark(result: Result) -> str:
    lines = []
    if result.epsilon is not None:
        each = result.epsilon if np.ptp(result.epsilon) else result.epsilon[:1]
        lines.append("With a tolerance of ε = " + ", ".join(f"{epsilon:g}" for epsilon in each))
    if result.notes and result.method is None:
        lines.append("Not certified: the data do not fit the model")
    return "\n".join(lines)


def _groups(result: Result, member: Bools, settled: Bools) -> list[_Group]:
    is_front = bool(result.status) and isinstance(result.problem, ParetoFront)
    inside = "on the front" if is_front and result.epsilon is None else "in the answer"
    within = members(result.within_tolerance, len(member))
    sampled = result.counts.reshape(len(member), -1).all(axis=1)
    retired = members(result.retired, len(member))
    return [
        _Group(settled & member & ~within, inside, BLUE, prominent=True),
        _Group(settled & within, "only within ε, by the means", BLUE, filled=False, prominent=True),
        _Group(~settled & sampled & member, "open, in so far", ORANGE, prominent=True),
        _Group(~settled & sampled & ~member, "open, out so far", ORANGE, filled=False),
        _Group(settled & ~member & ~retired, "dominated" if is_front else "not in it", GREY),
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
    """The edge of the region that the means dominate in this plane. Direction 0 is the axis of arms."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return
    style: dict[str, Any] = {"color": BLUE, "linestyle": "--", "linewidth": 0.9, "zorder": 2}
    corners = points[undominated(points * directions)]
    if not directions[0]:
        ax.axhline(corners[0, 1], **style)
        return
    corners = corners[np.argsort(corners[:, 0] * directions[0])]
    worst_x = min(ax.get_xlim(), key=lambda x: x * directions[0])
    worst_y = min(ax.get_ylim(), key=lambda y: y * directions[1])
    steps = np.vstack([[worst_x, corners[0, 1]], corners, [corners[-1, 0], worst_y]])
    ax.plot(*steps.T, drawstyle="steps-pre", **style)
