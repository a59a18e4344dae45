"""The cheapest point on the rows and in the ellipsoids that the search has committed to.

An ellipsoid ‖u‖ ≤ r holds the point by a force F, which is normal to it. Each step is Newton's for the
forces. It keeps the point behind the tangent n·u ≤ r, with n = F/‖F‖, and charges ½·y·‖u − rn‖² for the
curvature, with the stiffness y = ‖F‖/r. The tangent lemma of `docs/backends.md` says when that is optimal.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.branch_and_bound import Path, added_cost, keep_point, rule_out, solve_node
from paretoopt_solvers.backends.flat_tree import ANY, ELLIPSOID
from paretoopt_solvers.backends.newton.costs import divergence_of, expand_at
from paretoopt_solvers.backends.newton.ellipsoids import Ellipsoids
from paretoopt_solvers.backends.newton.relaxation import (
    EMPTY,
    LINES,
    MAX_STEPS,
    SOLVED,
    WIDTH,
    Expansions,
    commit,
    commit_entered,
    cost_of_point,
    minimise_expansion,
    step_to_target,
)
from paretoopt_solvers.backends.newton.rows import ROUNDING, cost_bound, slack
from paretoopt_solvers.backends.newton.tableau import cleaned
from paretoopt_solvers.jit import jit_helper, jit_inline

MOST_BLUR = 1e-6
"""No point counts as on an ellipsoid that misses it by more than this share of the radius."""
REFINING = 12
"""From this step on, each starts at the last point, so that it also mends that one's rounding."""
EMPTINESS_ROUNDS = 30
COSTLESS = 1e-100
"""The curvature of an entry's own cost while emptiness is tested. The stiffest ellipsoid's is 1."""


class Tangents(NamedTuple):
    """The relaxation, for `branch_and_bound`."""

    inner: Expansions
    ellipsoids: Ellipsoids
    is_held: Ints
    """For each ellipsoid, 1 once it has been missed at this node. From then on its tangent holds."""
    was_slack: Ints
    """1 if the last step ended inside it, and off its tangent."""
    stiffness: Floats
    normal: Floats
    u: Floats
    """For each row that is a line: its part of n, and of u at the present point."""
    terms: Floats
    sizes: Floats
    """Work space, with a 0 for each entry."""


@jit_helper
def new_tangents(inner: Expansions, ellipsoids: Ellipsoids) -> Tangents:
    count, rows, entries = len(ellipsoids.radius), len(ellipsoids.link), len(inner.best)
    return Tangents(
        inner=inner,
        ellipsoids=ellipsoids,
        is_held=np.zeros(count, np.int64),
        was_slack=np.zeros(count, np.int64),
        stiffness=np.zeros(count),
        normal=np.zeros(rows),
        u=np.zeros(rows),
        terms=np.zeros(entries),
        sizes=np.zeros(entries),
    )


@jit_inline
def _measure(state: Tangents, j: int, moves: Floats) -> tuple[float, float]:
    """Fill in an ellipsoid's u after these moves. Returns ‖u‖, and how much of that may be rounding."""
    first_line, radius = state.ellipsoids.first_line, state.ellipsoids.radius[j]
    squares = sizes = 0.0
    for line in range(first_line[j], first_line[j + 1]):
        state.u[line], size = slack(state.inner.rows, line, moves)
        squares += state.u[line] * state.u[line]
        sizes += size * size
    return math.sqrt(squares), min(2 * ROUNDING * math.sqrt(sizes), MOST_BLUR * radius)


@jit_inline
def _turn(state: Tangents, j: int, direction: Floats, length: float) -> None:
    """Let n be a direction over its length, and write the row r − n·u ≥ 0."""
    rows, first_line = state.inner.rows, state.ellipsoids.first_line
    row, radius = state.ellipsoids.first_tangent + j, state.ellipsoids.radius[j]
    rows.offset[row], rows.bound[row], rows.bound_size[row] = radius, -radius, radius
    for line in range(first_line[j], first_line[j + 1]):
        part = state.normal[line] = direction[line] / length
        rows.offset[row] -= part * rows.offset[line]
        rows.bound[row] -= part * rows.bound[line]
        rows.bound_size[row] += abs(part) * rows.bound_size[line]
        for at in range(rows.start[line], rows.start[line + 1]):
            state.terms[rows.entry[at]] -= part * rows.coefficient[at]
            state.sizes[rows.entry[at]] += abs(part * rows.coefficient[at])
    for at in range(rows.start[row], rows.start[row + 1]):
        n = rows.entry[at]
        rows.coefficient[at] = cleaned(state.terms[n], state.sizes[n])
        state.terms[n] = state.sizes[n] = 0.0


@jit_inline
def _commit(state: Tangents, entered: Ints, depth: int) -> None:
    """Start from the means, under the rows that are entered and the tangents that are held."""
    _, rows, costs, tableau, committed, _ = state.inner
    ellipsoids = state.ellipsoids
    commit_entered(state.inner, entered, depth)
    for j in range(len(state.is_held)):
        if state.is_held[j]:
            commit(committed, tableau, rows, costs, ellipsoids.first_tangent + j)
            for line in range(ellipsoids.first_line[j], ellipsoids.first_line[j + 1]):
                if ellipsoids.link[line] >= 0:
                    commit(committed, tableau, rows, costs, ellipsoids.link[line])


@jit_inline
def _minimise(state: Tangents) -> int:
    """Add each ½·y·‖u − rn‖² to the expansion of the costs, and minimise that."""
    _, rows, costs, tableau, committed, _ = state.inner
    ellipsoids = state.ellipsoids
    for j in range(len(state.stiffness)):
        y = state.stiffness[j]
        for line in range(ellipsoids.first_line[j], ellipsoids.first_line[j + 1] if y > 0 else 0):
            link, at = ellipsoids.link[line], rows.start[line]
            if link >= 0:
                n, a, offset = rows.entry[rows.start[link + 1] - 1], 1.0, 0.0
            elif at < rows.start[line + 1]:
                n, a, offset = rows.entry[at], rows.coefficient[at], rows.offset[line]
            else:
                continue
            costs.slope[n] += y * a * (offset + a * costs.move[n] - ellipsoids.radius[j] * state.normal[line])
            costs.curvature[n] += y * a * a
    return minimise_expansion(committed, tableau, rows, costs)


@jit_inline
def _multiplier(state: Tangents, j: int) -> float:
    tableau = state.inner.tableau
    for line in range(state.inner.committed.counts[LINES]):
        if tableau.row[line] == state.ellipsoids.first_tangent + j:
            return max(tableau.multiplier[line], 0.0)
    return 0.0


@jit_inline
def _adjust(state: Tangents, j: int) -> tuple[bool, float]:
    """Set an ellipsoid's n and y from the present point.

    Returns whether the point is as the ellipsoid needs it, and its part of the tangent lemma's gap.
    """
    first_line, radius, y = state.ellipsoids.first_line, state.ellipsoids.radius[j], state.stiffness[j]
    length, blur = _measure(state, j, state.inner.costs.move)
    is_inside = length <= radius + blur
    multiplier = _multiplier(state, j)
    unit = multiplier + y * radius  # So that the squares stay in range.
    if unit == 0:
        if not is_inside:
            state.is_held[j] = 1
            _turn(state, j, state.u, length)
        return is_inside, 0.0

    squares = along = 0.0
    for line in range(first_line[j], first_line[j + 1]):
        part = (multiplier * state.normal[line] + y * (state.u[line] - radius * state.normal[line])) / unit
        squares += part * part
        along += part * state.u[line]
        if multiplier > 0:
            state.normal[line] = part
    force = math.sqrt(squares)
    gap = unit * (max(force * radius - along, 0.0) + force * blur) + y * blur * (radius + length)
    if multiplier > 0:
        state.stiffness[j] = unit * force / radius
        _turn(state, j, state.normal, force)
    elif length > 0:
        _turn(state, j, state.u, length)
    if multiplier == 0 and is_inside and state.was_slack[j]:  # To let go at once can lead to a cycle.
        state.stiffness[j] = 0.0
    state.was_slack[j] = multiplier == 0 and is_inside
    # A force far below the stiffness is mostly rounding.
    return is_inside and force > 1e-3 and along >= force * (radius - blur), gap


@jit_inline
def _adjust_all(state: Tangents, entered: Ints, depth: int) -> tuple[bool, bool, float]:
    """Whether the point is optimal, whether a tangent has been added, and a lower bound on the cost."""
    end, rows, costs, tableau, committed, _ = state.inner
    is_optimal, has_grown, bound = True, False, 0.0
    for column in range(committed.counts[WIDTH]):
        n = tableau.entry[column]
        if costs.weight[n] > 0:
            bound += (1 - MOST_BLUR) * costs.weight[n] * divergence_of(costs, n, costs.move[n])
    for level in range(depth + 1):
        node = entered[level]
        while node < end[entered[level]]:
            if rows.kind[node] == ELLIPSOID:
                j = state.ellipsoids.number[node]
                was_held = state.is_held[j]
                is_right, gap = _adjust(state, j)
                is_optimal = is_optimal and is_right
                has_grown = has_grown or state.is_held[j] != was_held
                bound -= 2 * gap
            node = end[node] if rows.kind[node] == ANY else node + 1
    return is_optimal, has_grown, bound


@jit_inline
def _is_empty(state: Tangents, entered: Ints, depth: int) -> bool:
    """Whether some weights y are found for which Σ y·(‖u‖² − r²) is positive wherever the rows hold.

    The stiffnesses grow without bound on an empty piece, and tend to the proportions that show it.
    """
    _, _, costs, tableau, committed, _ = state.inner
    radii, y = state.ellipsoids.radius, state.stiffness
    for _round in range(EMPTINESS_ROUNDS):
        stiffest = 0.0
        for j in range(len(y)):
            stiffest = max(stiffest, y[j])
        for j in range(len(y)):
            if state.is_held[j]:
                y[j] = max(y[j] / stiffest, 1e-12) if 0 < stiffest < math.inf else 1.0
                _turn(
                    state, j, state.normal, math.inf
                )  # With n = 0 it is no constraint, and u is drawn to 0.
        _commit(state, entered, depth)
        for column in range(committed.counts[WIDTH]):
            costs.slope[tableau.entry[column]], costs.curvature[tableau.entry[column]] = 0.0, COSTLESS
        if _minimise(state) != SOLVED:
            return False
        excess = 0.0
        for j in range(len(y)):
            if state.is_held[j]:
                length, blur = _measure(state, j, costs.target)
                excess += y[j] * (length - radii[j] - 100 * blur) * (length + radii[j])
                y[j] *= length / radii[j]
        if excess > 0:
            return True
    return False


@jit_inline
def _stiffen(state: Tangents) -> bool:
    """Raise each y to the least curvature of an entry that has a weight. False if none is below that.

    Where arms of weight 0 cannot do all the moving, the forces grow by sixty decades, and the tangents may
    become too nearly dependent on the way.
    """
    _, _, costs, tableau, committed, _ = state.inner
    least, is_raised = math.inf, False
    for column in range(committed.counts[WIDTH]):
        if costs.weight[tableau.entry[column]] > 0:
            least = min(least, costs.curvature[tableau.entry[column]])
    for j in range(len(state.stiffness)):
        if 0 < state.stiffness[j] < 1e-6 * least < math.inf:
            state.stiffness[j], is_raised = least, True
    return is_raised


@solve_node.register(Tangents)
@jit_inline
def _solve_node(state: Tangents, entered: Ints, depth: int, cutoff: float) -> tuple[float, int]:
    _, rows, costs, tableau, committed, _ = state.inner
    for j in range(len(state.is_held)):
        state.is_held[j], state.was_slack[j], state.stiffness[j] = 0, 0, 0.0
    work, afresh = len(rows.entry), True
    for step in range(MAX_STEPS):
        if afresh:
            _commit(state, entered, depth)
        for line in range(committed.counts[LINES]):  # The last ones may be of quite another size.
            tableau.multiplier[line] = 0.0
        for column in range(committed.counts[WIDTH] if step < REFINING else 0):
            n = tableau.entry[column]
            if costs.weight[n] == 0 or costs.below[n] == math.inf:
                expand_at(costs, n, 0.0)  # A quadratic cost is exact from the mean, however far a step went.
        outcome = _minimise(state)
        if outcome == EMPTY:
            return math.inf, work
        if outcome != SOLVED:
            if afresh and not _stiffen(state):
                break
            afresh = True  # The rows that were active may have become dependent.
            continue
        afresh = False
        if step_to_target(committed, tableau, rows, costs):
            is_optimal, afresh, bound = _adjust_all(state, entered, depth)
            if is_optimal:
                return cost_of_point(committed, tableau, rows, costs), work
            if cutoff <= bound < math.inf:
                return math.inf, work
            if not bound > -math.inf:
                break
    return math.inf if _is_empty(state, entered, depth) else math.nan, work


@added_cost.register(Tangents)
@jit_inline
def _added_cost(state: Tangents, leaf: int, depth: int) -> float:
    """An ellipsoid adds at least what its tangent towards the point does."""
    rows, costs = state.inner.rows, state.inner.costs
    row, least = leaf, 0.0
    if rows.kind[leaf] == ELLIPSOID:
        j = state.ellipsoids.number[leaf]
        length, blur = _measure(state, j, costs.move)
        if length <= state.ellipsoids.radius[j] + blur:
            return 0.0
        _turn(state, j, state.u, length)
        row, least = state.ellipsoids.first_tangent + j, 1e-300
    bound = cost_bound(rows, costs, row)
    return bound if bound > least else least


@keep_point.register(Tangents)
@jit_inline
def _keep_point(state: Tangents, depth: int) -> None:
    keep_point(state.inner, depth)


@rule_out.register(Tangents)
@jit_inline
def _rule_out(state: Tangents, path: Path, depth: int) -> None:
    """No pattern is looked for."""
