"""The dual active-set method of Goldfarb and Idnani, on the rows that the search has committed to.

The point is always the cheapest that satisfies the active rows. So its cost only rises, bounds the node from
below at every step, and is a valid start for the node's children.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.basis import Basis, coefficient, set_line
from paretoopt_solvers.backends.active_set.equalities import equalities_of
from paretoopt_solvers.backends.active_set.rows import Rows, cost_bound, slack
from paretoopt_solvers.backends.active_set.tree import ANY, EQUALITY, INEQUALITY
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


@jit_helper
def new_stack(depths: int, lines: int, entries: int) -> SearchStack:
    """A stack that stands at the root, with z = 0."""
    z = np.empty((depths, entries))
    for entry in range(entries):
        z[0, entry] = 0.0
    return SearchStack(
        node=np.zeros(depths, np.int64),
        z=z,
        cost=np.zeros(depths),
        lines=np.zeros(depths, np.int64),
        active=np.empty((depths, lines), np.int64),
        multiplier=np.empty((depths, lines)),
    )


@jit_inline
def descend(stack: SearchStack, depth: int, node: int) -> None:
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
def relax(rows: Rows, end: Ints, basis: Basis, stack: SearchStack, depth: int, cutoff: float) -> float:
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
