"""Search in the few coordinates that a domain's equalities leave free.

Each coordinate is a line that says how it moves z and every row. The lines are made orthogonal under the
weights, as `basis` does with rows: elimination first, which gives the light arms' directions exact zeros at
the heavy arms, and then Gram–Schmidt. The search starts from the weighted least-squares point.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.active_set.graph import Graph
from paretoopt_solvers.backends.active_set.nearest import inverse_weights, write_alternative, write_solution
from paretoopt_solvers.backends.active_set.relaxation import new_relaxation
from paretoopt_solvers.backends.active_set.rows import Rows, rows_at
from paretoopt_solvers.backends.active_set.tree import GaussianTree, gaussian_tree
from paretoopt_solvers.backends.branch_and_bound import search
from paretoopt_solvers.backends.flat_tree import TRUSTED, CsrMatrix, FlatTree
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals
from paretoopt_solvers.subspace import Subspace, subspace_of, without_equalities
from paretoopt_solvers.union import NOTHING, AllOf, Union


class Reduction(NamedTuple):
    """A subspace, as one tree and one noise see it."""

    lines: Floats
    """r × (K·d + nodes): what a unit of each coordinate adds to z, and then to each node's row."""
    sizes: Floats
    """For each of those columns, the size of the terms that went into it."""
    rounding: float
    tied: Bools
    """The entries of z that move only with the coordinates."""
    origin: Floats
    inverses: Floats
    """K×d×d: the pseudo-inverses of the L_k, which turn a move of the tied entries into z."""


def reduction_of(union: Union, divergence: Divergence) -> tuple[GaussianTree, Reduction] | None:
    """The tree without the domain's equalities, and what stands for them; None if they must stay rows."""
    if union.domain is None:
        return None
    if __name__ not in union.cache:
        subspace = subspace_of(union.domain, union.shape[0] * union.shape[1])
        wrong = union.without_domain
        rest = Union(AllOf((wrong, without_equalities(union.domain))), union.shape)
        union.cache[__name__] = None if wrong is NOTHING else subspace, rest, None, None
    subspace, rest, before, reduced = union.cache[__name__]
    if subspace is None:
        return None
    factors = divergence.factors.tobytes()
    if before != factors:
        reduced = _reduced(subspace, gaussian_tree(rest, divergence), divergence)
        union.cache[__name__] = subspace, rest, factors, reduced
    return reduced


def _reduced(
    subspace: Subspace, tree: GaussianTree, divergence: Divergence
) -> tuple[GaussianTree, Reduction] | None:
    """None if a tied entry cannot move freely, or if a covariance ties too many others to them."""
    from scipy.sparse import csr_array

    arms, d = divergence.sigma.shape
    noisy, tied, basis = divergence.sigma > 0, subspace.tied.reshape(arms, d), subspace.basis
    if (tied & ~noisy).any():
        return None
    unit = np.where(noisy, divergence.sigma, 1.0)
    if divergence.factor is None:
        inverses = (tied / unit)[:, :, None] * np.eye(d)
    else:  # An arm's entries of z mix its objectives, so those that are free become coordinates too.
        touched = tied.sum(axis=1) > 0
        free = np.flatnonzero(touched[:, None] & noisy & ~tied)
        ranks = divergence.factor.any(axis=1).sum(axis=1)
        if (ranks < noisy.sum(axis=1))[touched].any() or 2 * basis.shape[1] + len(free) > tied.sum():
            return None
        basis = np.hstack([basis, np.arange(arms * d)[:, None] == free])
        inverses = np.linalg.pinv(divergence.factor / unit[:, :, None]) / unit[:, None]
        inverses *= (touched[:, None] & noisy)[:, None]
        tied = np.repeat(touched[:, None], d, axis=1)
    start, column, value = tree.flat.rows
    rows = csr_array((value, column, start), shape=(len(start) - 1, arms * d))
    on_z = (inverses @ basis.reshape(arms, d, -1)).reshape(arms * d, -1)
    lines = np.vstack([on_z, rows @ basis]).T
    sizes = np.append(np.abs(inverses).sum(axis=2), abs(rows) @ tied.ravel())
    lines = np.ascontiguousarray(np.where(np.abs(lines) > subspace.rounding * sizes, lines, 0.0))
    inverses = np.ascontiguousarray(inverses)
    return tree, Reduction(lines, sizes, float(subspace.rounding), tied.flatten(), subspace.origin, inverses)


@jit_inline
def _eliminate(lines: Floats, reduction: Reduction, weight: Floats) -> bool:
    """Give each line a pivot, dearest to move first, that later lines lack. False if one is only rounding."""
    work = 0
    for line in range(len(lines)):
        chosen, pivot, largest = line, 0, 0.0
        for later in range(line, len(lines)):
            for entry in range(len(weight)):
                if weight[entry] * lines[later, entry] ** 2 > largest:
                    chosen, pivot, largest = later, entry, weight[entry] * lines[later, entry] ** 2
        if not abs(lines[chosen, pivot]) > TRUSTED * reduction.sizes[pivot]:
            return False
        for column in range(lines.shape[1]):
            lines[line, column], lines[chosen, column] = lines[chosen, column], lines[line, column]
        for later in range(line + 1, len(lines)):
            multiple = lines[later, pivot] / lines[line, pivot]
            if multiple != 0:
                for column in range(lines.shape[1]):
                    left = lines[later, column] - multiple * lines[line, column]
                    lines[later, column] = left * (abs(left) > reduction.rounding * reduction.sizes[column])
        work = heed_signals(work + lines.size)
    return True


@jit_inline
def _inner(a: Floats, b: Floats, weight: Floats) -> float:
    total = 0.0
    for entry in range(len(weight)):
        total += weight[entry] * a[entry] * b[entry]
    return total


@jit_inline
def _add_multiple(target: Floats, multiple: float, line: Floats) -> None:
    if multiple != 0:
        for column in range(len(target)):
            target[column] += multiple * line[column]


@jit_inline
def _orthogonalise(lines: Floats, weight: Floats, z: Floats, lengths: Floats) -> None:
    """Make the lines orthogonal and fill in their squared lengths. `z` moves along them to its least cost."""
    work = 0
    for line in range(len(lines)):
        lengths[line] = _inner(lines[line], lines[line], weight)
        for later in range(line + 1, len(lines)):
            _add_multiple(
                lines[later], -_inner(lines[later], lines[line], weight) / lengths[line], lines[line]
            )
        _add_multiple(z, -_inner(z, lines[line], weight) / lengths[line], lines[line])
        work = heed_signals(work + lines.size)


@jit_helper
def _normals(tree: GaussianTree, lines: Floats, coordinate: Ints) -> CsrMatrix:
    """The rows, acting on the lines and on the entries of z that have a `coordinate` of their own."""
    nodes, normals = len(tree.flat.kind), tree.normals
    room = nodes * len(lines) + len(normals.value)
    start, column, value = np.zeros(nodes + 1, np.int64), np.empty(room, np.int64), np.empty(room)
    count = 0
    for node in range(nodes):
        for line in range(len(lines)):
            if lines[line, len(coordinate) + node] != 0:
                column[count], value[count] = line, lines[line, len(coordinate) + node]
                count += 1
        for at in range(normals.start[node], normals.start[node + 1]):
            if coordinate[normals.column[at]] >= 0:
                column[count], value[count] = coordinate[normals.column[at]], normals.value[at]
                count += 1
        start[node + 1] = count
    return CsrMatrix(start, column[:count], value[:count])


@jit_helper
def _allow_for_rounding(
    rows: Rows, tree: FlatTree, reduction: Reduction, means: Floats, start: Floats
) -> None:
    """The `start` is in the subspace only to rounding, which must not decide a row that is constant there."""
    arms, d = means.shape
    reach = np.zeros(d)
    for arm in range(arms):
        for c in range(d):
            reach[c] = max(reach[c], abs(means[arm, c]), abs(start[arm, c]))
    blur = np.empty(arms * d)
    for arm in range(arms):
        for c in range(d):
            blur[arm * d + c] = reduction.rounding * reach[c] * reduction.tied[arm * d + c]
    for node in range(len(tree.kind)):
        for at in range(tree.rows.start[node], tree.rows.start[node + 1]):
            rows.rounding_error[node] += abs(tree.rows.value[at]) * blur[tree.rows.column[at]]
        if rows.squared_norm[node] == 0:
            rows.allowed_shortfall[node] = rows.rounding_error[node]


@jit
def nearest_reduced(
    tree: GaussianTree,
    reduction: Reduction,
    graph: Graph,
    means: Floats,
    weights: Floats,
    last: Ints,
    node_limit: int,
    alternative: Floats,
    gradient: Floats,
) -> tuple[float, float, int]:
    """As `nearest`, for a tree within a subspace."""
    arms, d = means.shape
    inverse_weight, unit = inverse_weights(weights, d)
    lines, weight, z = reduction.lines.copy(), np.empty(arms * d), np.zeros(arms * d)
    for arm in range(arms):
        for c in range(d):
            weight[arm * d + c] = 1 / inverse_weight[arm * d + c]
            for other in range(d):
                move = reduction.origin[arm * d + other] - means[arm, other]
                z[arm * d + c] += reduction.inverses[arm, c, other] * move
    if not _eliminate(lines, reduction, weight):
        return np.inf, np.nan, 0
    own_inverse_weight, coordinate = np.empty(len(lines) + len(z)), np.empty(len(z), np.int64)
    _orthogonalise(lines, weight, z, own_inverse_weight)
    size = len(lines)
    for line in range(size):
        own_inverse_weight[line] = 1 / own_inverse_weight[line]
    for entry in range(len(z)):
        coordinate[entry] = -1 if reduction.tied[entry] else size
        own_inverse_weight[size] = inverse_weight[entry]
        size += not reduction.tied[entry]

    write_alternative(tree.factors, means, z, alternative, gradient)
    normals = _normals(tree, lines, coordinate)
    rows = rows_at(tree.flat, normals, alternative.ravel(), own_inverse_weight[:size])
    _allow_for_rounding(rows, tree.flat, reduction, means, alternative)
    step, baseline = np.zeros(size), 0.5 * _inner(z, z, weight)
    relaxation = new_relaxation(tree.flat, graph, rows, step)
    lower, upper, nodes = search(relaxation, tree.flat, last, node_limit, np.inf)
    for line in range(len(lines)):
        _add_multiple(z, step[line], lines[line])
    for entry in range(len(z)):
        if coordinate[entry] >= 0:
            z[entry] = step[coordinate[entry]]
    bounds = (baseline + lower) * unit, (baseline + upper) * unit
    value, bound = write_solution(tree.factors, means, weights, z, bounds, alternative, gradient)
    return value, bound, nodes
