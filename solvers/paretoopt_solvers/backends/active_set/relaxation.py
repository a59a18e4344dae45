"""The dual active-set method of Goldfarb and Idnani, on the rows that the search has committed to.

The point is always the cheapest that satisfies the active rows. So its cost only rises, bounds the node from
below at every step, and is a valid start for the node's children.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.basis import Basis, coefficient, new_basis, set_line
from paretoopt_solvers.backends.active_set.equalities import equalities_of
from paretoopt_solvers.backends.active_set.graph import Graph, cut_cycles, grid_points
from paretoopt_solvers.backends.active_set.rows import Rows, cost_bound, slack
from paretoopt_solvers.backends.branch_and_bound import Path, added_cost, keep_point, rule_out, solve_node
from paretoopt_solvers.backends.flat_tree import ANY, EQUALITY, INEQUALITY, FlatTree
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


class SearchStack(NamedTuple):
    """For each depth of the search: the subtree entered, and the solution of the relaxation there."""

    node: Ints
    z: Floats
    cost: Floats
    lines: Ints
    active: Ints
    multiplier: Floats
    """The first `lines` active rows are tight at z, with these multipliers."""


class ActiveRows(NamedTuple):
    """The relaxation, for `branch_and_bound`."""

    rows: Rows
    end: Ints
    basis: Basis
    stack: SearchStack
    graph: Graph
    points: Ints
    best: Floats
    """The best z found."""


@jit_helper
def new_relaxation(tree: FlatTree, graph: Graph, rows: Rows, best: Floats) -> ActiveRows:
    """It stands at the root, with z = 0."""
    depths, entries = tree.choices[0] + 1, len(best)
    lines = min(tree.most_rows, entries) + 1
    z = np.empty((depths, entries))
    for entry in range(entries):
        z[0, entry] = 0.0
    stack = SearchStack(
        node=np.zeros(depths, np.int64),
        z=z,
        cost=np.zeros(depths),
        lines=np.zeros(depths, np.int64),
        active=np.empty((depths, lines), np.int64),
        multiplier=np.empty((depths, lines)),
    )
    points = grid_points(graph, rows.offset)
    return ActiveRows(rows, tree.end, new_basis(lines, entries), stack, graph, points, best)


@jit_inline
def _descend(stack: SearchStack, depth: int, node: int) -> None:
    """Enter `node` at `depth`, starting from the parent's solution."""
    stack.node[depth] = node
    stack.cost[depth] = stack.cost[depth - 1]
    stack.lines[depth] = stack.lines[depth - 1]
    for entry in range(stack.z.shape[1]):
        stack.z[depth, entry] = stack.z[depth - 1, entry]
    for line in range(stack.lines[depth]):
        stack.active[depth, line] = stack.active[depth - 1, line]
        stack.multiplier[depth, line] = stack.multiplier[depth - 1, line]


@jit_inline
def _implied(rows: Rows, basis: Basis, line: int) -> bool:
    """Whether the dependent row of `line` holds wherever the earlier ones are tight. z plays no part."""
    spare = rounding_error = 0.0
    for earlier in range(line + 1):
        spare += coefficient(basis, line, earlier) * rows.offset[basis.row[earlier]]
        rounding_error += abs(coefficient(basis, line, earlier)) * rows.rounding_error[basis.row[earlier]]
    return (abs(spare) if rows.kind[basis.row[line]] == EQUALITY else -spare) <= rounding_error


@jit_inline
def _enforce(rows: Rows, basis: Basis, stack: SearchStack, depth: int, row: int) -> None:
    """Raise a row's multiplier until the row is tight, dropping each inequality whose own reaches zero.

    The cost becomes inf if the row contradicts the active ones, and nan if rounding hides whether it does.
    """
    z, active, multiplier = stack.z[depth], stack.active[depth], stack.multiplier[depth]
    sign = 1.0 if slack(rows, row, z)[0] <= 0 else -1.0
    raised = 0.0
    while True:
        last = stack.lines[depth]
        active[last] = row
        for line in range(last + 1):
            if basis.row[line] != active[line]:
                set_line(basis, line, rows, active[line])
        shortfall = max(-sign * slack(rows, row, z)[0], 0.0)
        length = basis.length[last]
        if np.isnan(length):
            stack.cost[depth] = np.nan
            return
        if length == 0 and raised == 0 and _implied(rows, basis, last):
            rows.allowed_shortfall[row] = max(rows.allowed_shortfall[row], 2 * shortfall)
            return

        step = shortfall / length if length > 0 else np.inf
        blocking = -1
        for line in range(last):
            fall = -sign * coefficient(basis, last, line)
            if rows.kind[active[line]] == INEQUALITY and fall > 0 and multiplier[line] < step * fall:
                step = max(multiplier[line], 0.0) / fall
                blocking = line
        if step == np.inf:
            stack.cost[depth] = np.inf
            return

        for slot in range(basis.width[last + 1]):
            if basis.entry[slot] >= 0:
                z[basis.entry[slot]] += (
                    sign * step * basis.inverse_weight[slot] * basis.orthogonal[last, slot]
                )
        for line in range(last):
            multiplier[line] += sign * step * coefficient(basis, last, line)
        stack.cost[depth] += step * length * (raised + step / 2)
        raised += step
        if blocking < 0:
            multiplier[last] = sign * raised
            stack.lines[depth] = last + 1
            return
        for line in range(blocking, last - 1):
            active[line], multiplier[line] = active[line + 1], multiplier[line + 1]
        stack.lines[depth] = last - 1


@jit_inline
def _worst_row(rows: Rows, end: Ints, stack: SearchStack, depth: int) -> tuple[int, float]:
    """The committed row with the highest cost bound, and that bound; −1 if all hold."""
    worst, highest = -1, 0.0
    z = stack.z[depth]
    for level in range(depth + 1):
        node = stack.node[level]
        while node < end[stack.node[level]]:
            extra = cost_bound(rows, node, z) if rows.kind[node] >= INEQUALITY else 0.0
            if extra > highest:
                worst, highest = node, extra
            node = end[node] if rows.kind[node] == ANY else node + 1
    return worst, highest


@jit_helper
def _relax(rows: Rows, end: Ints, basis: Basis, stack: SearchStack, depth: int, cutoff: float) -> float:
    """The least cost under the rows on the stack that lie in no open union.

    It is inf once it is known to reach `cutoff`, and nan if rounding keeps the method from ending.
    Equalities enter first, even if they hold, so that all the nodes below share their lines of the basis.
    """
    work = 0
    if rows.has_equalities:
        for row in equalities_of(rows, end, stack.node[depth]):
            if stack.cost[depth] < cutoff:
                _enforce(rows, basis, stack, depth, row)
                work = heed_signals(work + stack.lines[depth] * len(basis.entry))
    for _ in range(100 * len(basis.row)):
        if np.isnan(stack.cost[depth]):
            break
        row, extra = _worst_row(rows, end, stack, depth)
        if stack.cost[depth] + extra >= cutoff:
            return np.inf
        if row < 0:
            return stack.cost[depth]
        _enforce(rows, basis, stack, depth, row)
        work = heed_signals(work + stack.lines[depth] * len(basis.entry))
    return np.nan


@solve_node.register(ActiveRows)
@jit_inline
def _solve_node(relaxation: ActiveRows, entered: Ints, depth: int, cutoff: float) -> tuple[float, int]:
    rows, stack = relaxation.rows, relaxation.stack
    if depth > 0:
        _descend(stack, depth, entered[depth])
    cost = _relax(rows, relaxation.end, relaxation.basis, stack, depth, cutoff)
    return cost, len(rows.normals.value) + len(relaxation.best) * (1 + stack.lines[depth])


@added_cost.register(ActiveRows)
@jit_inline
def _added_cost(relaxation: ActiveRows, leaf: int, depth: int) -> float:
    return cost_bound(relaxation.rows, leaf, relaxation.stack.z[depth])


@keep_point.register(ActiveRows)
@jit_inline
def _keep_point(relaxation: ActiveRows, depth: int) -> None:
    for entry in range(len(relaxation.best)):
        relaxation.best[entry] = relaxation.stack.z[depth, entry]


@rule_out.register(ActiveRows)
@jit_inline
def _rule_out(relaxation: ActiveRows, path: Path, depth: int) -> None:
    graph = relaxation.graph
    if graph.axes and graph.pattern[path.union[depth]] >= 0:
        cut_cycles(
            graph, relaxation.points, relaxation.end, path.union, path.entered, depth, path.lower_bound
        )
