"""The cheapest point on the rows that the search has committed to, by sequential quadratic programming.

Each expansion of the costs is minimised by a dual active-set method, which starts from the rows that were
active for the last one. The ends of the ranges are rows too.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.branch_and_bound import Path, added_cost, keep_point, rule_out, solve_node
from paretoopt_solvers.backends.flat_tree import ALL, ANY, ELLIPSOID, EQUALITY, CsrMatrix
from paretoopt_solvers.backends.newton.costs import Costs, costs_at, divergence_of, expand_at, rooms
from paretoopt_solvers.backends.newton.rows import ROUNDING, Rows, cost_bound, rows_at, slack
from paretoopt_solvers.backends.newton.tableau import Tableau, aim, cleaned, eliminate, new_tableau
from paretoopt_solvers.backends.newton.tree import RangedTree
from paretoopt_solvers.jit import jit_helper, jit_inline

SOLVED, EMPTY, UNSURE = range(3)
ROWS, LINES, WIDTH = range(3)
MAX_STEPS = 300
DAMPING = 0.9
"""A step uses up at most this share of an entry's room."""


class Commitment(NamedTuple):
    """The rows that must hold at a node."""

    rows: Ints
    implied: Ints
    """For each row of the tree, 1 if it is known to hold wherever the active ones are tight."""
    counts: Ints
    """The numbers of those rows, of the tableau's lines and of its entries."""


class Expansions(NamedTuple):
    """The relaxation, for `branch_and_bound`."""

    end: Ints
    rows: Rows
    costs: Costs
    tableau: Tableau
    committed: Commitment
    best: Floats
    """The moves to the best point found."""


@jit_helper
def new_relaxation(
    tree: RangedTree, normals: CsrMatrix, sigma: Floats, means: Floats, weights: Floats
) -> Expansions:
    """It stands at the means. `normals` and `sigma` are those of `rows_at`."""
    costs, size = costs_at(tree, means, weights), len(tree.flat.kind)
    rows = rows_at(tree.flat, normals, sigma, costs, means.ravel())
    committed = Commitment(np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(3, np.int64))
    return Expansions(tree.flat.end, rows, costs, new_tableau(tree), committed, np.zeros(len(sigma)))


@jit_inline
def _append(committed: Commitment, row: int) -> None:
    committed.rows[committed.counts[ROWS]] = row
    committed.counts[ROWS] += 1


@jit_inline
def _activate(committed: Commitment, tableau: Tableau, row: int) -> None:
    tableau.row[committed.counts[LINES]], tableau.multiplier[committed.counts[LINES]] = row, 0.0
    committed.counts[LINES] += 1


@jit_inline
def commit(committed: Commitment, tableau: Tableau, rows: Rows, costs: Costs, row: int) -> None:
    """Require a row, and the ranges of its entries. An equality is active from the start."""
    if rows.kind[row] == EQUALITY:
        _activate(committed, tableau, row)
    else:
        _append(committed, row)
    for at in range(rows.start[row], rows.start[row + 1]):
        n = rows.entry[at]
        if tableau.column[n] < 0 and costs.sigma[n] > 0:
            tableau.column[n], tableau.entry[committed.counts[WIDTH]] = committed.counts[WIDTH], n
            committed.counts[WIDTH] += 1
            for end in range(rows.first_end + 2 * n, rows.first_end + 2 * n + 2):
                if rows.bound[end] > -math.inf:
                    _append(committed, end)


@jit_inline
def commit_entered(relaxation: Expansions, entered: Ints, depth: int) -> None:
    """Go back to the means, and require just the rows that are entered and lie in no open union."""
    end, rows, costs, tableau, committed, _ = relaxation
    for column in range(committed.counts[WIDTH]):
        tableau.column[tableau.entry[column]] = -1
        expand_at(costs, tableau.entry[column], 0.0)
    for count in range(3):
        committed.counts[count] = 0
    for level in range(depth + 1):
        node = entered[level]
        while node < end[entered[level]]:
            if ALL < rows.kind[node] < ELLIPSOID:
                commit(committed, tableau, rows, costs, node)
            node = end[node] if rows.kind[node] == ANY else node + 1


@jit_inline
def _compact(committed: Commitment, tableau: Tableau) -> None:
    """Remove the lines whose row has been set to −1."""
    kept = 0
    for line in range(committed.counts[LINES]):
        if tableau.row[line] >= 0:
            tableau.row[kept], tableau.multiplier[kept] = tableau.row[line], tableau.multiplier[line]
            kept += 1
    committed.counts[LINES] = kept


@jit_inline
def _contradiction(tableau: Tableau, rows: Rows, lines: int) -> tuple[float, float]:
    """For a `direction` in which the rows cancel: the sum of their bounds, and that of their margins."""
    bound = bound_size = margin = margin_size = 0.0
    for line in range(lines):
        share, row = tableau.direction[line], tableau.row[line]
        bound += share * rows.bound[row]
        bound_size += abs(share) * rows.bound_size[row]
        margin += share * rows.margin[row]
        margin_size += abs(share) * rows.margin[row]
    return bound if abs(bound) > lines * ROUNDING * bound_size else 0.0, cleaned(margin, margin_size)


@jit_inline
def _advance(tableau: Tableau, rows: Rows, lines: int, added: int, longest: float) -> int:
    """Move the multipliers along `direction`, and return the line whose inequality reaches 0 first, or −1."""
    length, blocking = longest, -1
    for line in range(lines):
        fall, row = -tableau.direction[line], tableau.row[line]
        if (
            rows.kind[row] != EQUALITY
            and row != added
            and fall > 0
            and tableau.multiplier[line] < length * fall
        ):
            length, blocking = max(tableau.multiplier[line], 0.0) / fall, line
    for line in range(lines if length < math.inf else 0):
        tableau.multiplier[line] += length * tableau.direction[line]
    return blocking


@jit_inline
def _worst_row(committed: Commitment, tableau: Tableau, rows: Rows, costs: Costs) -> int:
    """The committed row that the target violates most; −1 if all hold."""
    tableau.work[0] += committed.counts[ROWS]
    for line in range(committed.counts[LINES]):
        committed.implied[tableau.row[line]] = 1
    worst, highest = -1, 0.0
    for place in range(committed.counts[ROWS]):
        row = committed.rows[place]
        spare, size = slack(rows, row, costs.target)
        if -spare > max(ROUNDING * size, highest) and not committed.implied[row]:
            worst, highest = row, -spare
    return worst


@jit_inline
def _forget_implied(committed: Commitment) -> None:
    for place in range(committed.counts[ROWS]):
        committed.implied[committed.rows[place]] = 0


@jit_inline
def minimise_expansion(committed: Commitment, tableau: Tableau, rows: Rows, costs: Costs) -> int:
    """Set the costs' `target`. The multipliers stay feasible, and the dual value only rises."""
    width, added = committed.counts[WIDTH], -1
    _forget_implied(committed)
    for _ in range(20 * (committed.counts[ROWS] + 5)):
        lines = committed.counts[LINES]
        rank = eliminate(tableau, rows, costs, lines, width)
        if rank < 0:
            return UNSURE
        bound = margin = 0.0
        for dependent in range(lines):
            if tableau.pivot[dependent] >= 0:
                continue
            # Only the added row can have made the others dependent, unless they are all equalities.
            own = lines - 1 if added >= 0 else dependent
            unit = tableau.matrix[dependent, width + own]
            if unit == 0 or (added < 0 and rows.kind[tableau.row[lines - 1]] != EQUALITY):
                return UNSURE
            for line in range(lines):
                tableau.direction[line] = tableau.matrix[dependent, width + line] / unit
            bound, margin = _contradiction(tableau, rows, lines)
            if added < 0 and bound != 0:
                return EMPTY
        if rank == lines:
            aim(tableau, costs, lines, width)
        elif bound + margin <= 0:
            for line in range(lines):
                if tableau.row[line] == added or (added < 0 and tableau.pivot[line] < 0):
                    committed.implied[tableau.row[line]] = 1
                    tableau.row[line] = -1
            _compact(committed, tableau)
            added = -1
            continue
        blocking = _advance(tableau, rows, lines, added, 1.0 if rank == lines else math.inf)
        if blocking >= 0:
            tableau.row[blocking] = -1
            _compact(committed, tableau)
            _forget_implied(committed)
        elif rank < lines:  # If only the margins are in the way, the cost is finite, and out of reach.
            return EMPTY if bound >= 0 else UNSURE
        else:
            added = _worst_row(committed, tableau, rows, costs)
            if added < 0:
                return SOLVED
            _activate(committed, tableau, added)
    return UNSURE


@jit_inline
def step_to_target(committed: Commitment, tableau: Tableau, rows: Rows, costs: Costs) -> bool:
    """Move each entry towards its target, and say whether the expansion held all the way."""
    for line in range(committed.counts[LINES]):
        row = tableau.row[line]
        if 0 <= row - rows.first_end < 2 * len(costs.target):  # An entry at an end is there exactly.
            costs.target[rows.entry[rows.start[row]]] = -rows.offset[row] * rows.coefficient[rows.start[row]]
    settled = True
    for column in range(committed.counts[WIDTH]):
        n = tableau.entry[column]
        move, target = costs.move[n], min(max(costs.target[n], -costs.below[n]), costs.above[n])
        below, above = rooms(costs, n)
        room, length = min(below, above), max(abs(move), abs(target))
        step = abs(target - move) - ROUNDING * length
        # The error that is left is about step²/room.
        settled &= step <= 0 or (step <= 1e-6 * room and step * step <= 1e-11 * room * length)
        expand_at(costs, n, min(max(target, move - DAMPING * below), move + DAMPING * above))
    return settled


@jit_inline
def cost_of_point(committed: Commitment, tableau: Tableau, rows: Rows, costs: Costs) -> float:
    """The cost of the point; nan if the margins have added to it."""
    paid = free = 0.0
    for column in range(committed.counts[WIDTH]):
        n = tableau.entry[column]
        if costs.weight[n] > 0:
            paid += costs.weight[n] * divergence_of(costs, n, costs.move[n])
        else:
            free += costs.slope[n] * costs.move[n]
    if paid < free:  # The entries with a weight have moved only because WEIGHTLESS is not 0.
        for column in range(committed.counts[WIDTH]):
            if costs.weight[tableau.entry[column]] > 0:
                expand_at(costs, tableau.entry[column], 0.0)
        return 0.0
    for line in range(committed.counts[LINES]):
        if tableau.multiplier[line] * rows.margin[tableau.row[line]] > 1e-9 * paid:
            return math.nan
    return paid


@solve_node.register(Expansions)
@jit_inline
def _solve_node(relaxation: Expansions, entered: Ints, depth: int, cutoff: float) -> tuple[float, int]:
    _, rows, costs, tableau, committed, _ = relaxation
    commit_entered(relaxation, entered, depth)
    work = len(rows.entry)
    for _step in range(MAX_STEPS):
        outcome = minimise_expansion(committed, tableau, rows, costs)
        if outcome != SOLVED:
            return math.inf if outcome == EMPTY else math.nan, work
        if step_to_target(committed, tableau, rows, costs):
            return cost_of_point(committed, tableau, rows, costs), work
    return math.nan, work


@added_cost.register(Expansions)
@jit_inline
def _added_cost(relaxation: Expansions, leaf: int, depth: int) -> float:
    return cost_bound(relaxation.rows, relaxation.costs, leaf)


@keep_point.register(Expansions)
@jit_inline
def _keep_point(relaxation: Expansions, depth: int) -> None:
    for n in range(len(relaxation.best)):
        relaxation.best[n] = relaxation.costs.move[n]


@rule_out.register(Expansions)
@jit_inline
def _rule_out(relaxation: Expansions, path: Path, depth: int) -> None:
    """The cell lemma does not hold under kl."""
