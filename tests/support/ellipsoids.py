"""Random pieces of rows and ellipsoids, and their value from Clarabel, which is called directly."""

import math

import clarabel
import numpy as np
from scipy import sparse

from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import AllOf, Convex, Ellipsoid, Piece, Row, Union


def random_piece(seed, decades=1.0):
    """Some weights are 0, some entries exact, and some covariances singular. Many pieces are empty."""
    rng = np.random.default_rng(seed)
    arms, d = int(rng.integers(1, 4)), int(rng.integers(1, 4))
    centre = rng.normal(size=arms * d)

    def row(equal=False):
        entries = np.sort(rng.choice(arms * d, rng.integers(1, min(3, arms * d) + 1), replace=False))
        coefficients = rng.choice([-2.0, -1.0, 0.3, 1.0], len(entries))
        bound = coefficients @ centre[entries] + 0.6 * rng.normal()
        return Row(tuple(entries.tolist()), tuple(coefficients.tolist()), bound, equal)

    def curved():
        lines = tuple(row() for _ in range(rng.integers(1, 5)))
        return Convex(None, (), ellipsoids=(Ellipsoid(lines, rng.uniform(0.3, 2)),))

    rows = [row(rng.random() < 0.2) for _ in range(rng.integers(3))]
    union = Union(AllOf((*rows, *(curved() for _ in range(rng.integers(1, 4))))), (arms, d))
    divergence = Divergence.gaussian(rng.choice([0, 0.5, 1, 3], (arms, d), p=[0.1, 0.3, 0.3, 0.3]))
    if rng.random() < 0.3:
        factor = rng.normal(size=(arms, d, d)) * (rng.random((arms, 1, d)) > 0.15)
        divergence = Divergence(np.linalg.norm(factor, axis=2), divergence.low, divergence.high, factor)
    weights = 10 ** rng.uniform(-decades, decades, arms) * (rng.random(arms) > 0.2)
    return Task(3 * rng.normal(size=(arms, d)), weights, divergence, lambda: union)


def conic_value(task):
    """The least cost of a task of one piece; None if Clarabel is not sure."""
    leaves, size = task.union.root.children, task.means.size
    spread, means = sparse.block_diag(task.divergence.factors).toarray(), task.means.ravel()
    blocks, cones = [], []  # Each block's slack is b − A·z.

    def slacks(rows):
        matrix, bounds, _ = Piece(rows).matrix(size)
        return np.c_[-matrix @ spread, matrix @ means - bounds]

    for leaf in leaves:
        if isinstance(leaf, Row):
            blocks.append(slacks((leaf,)))
            cones.append(clarabel.ZeroConeT(1) if leaf.equal else clarabel.NonnegativeConeT(1))
        else:
            (ellipsoid,) = leaf.ellipsoids
            blocks += [np.r_[np.zeros(size), ellipsoid.radius], slacks(ellipsoid.lines)]
            cones.append(clarabel.SecondOrderConeT(1 + len(ellipsoid.lines)))
    system, settings = np.vstack(blocks), clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-9
    cost, matrix = sparse.csc_matrix(np.diag(task.cell_weights.ravel())), sparse.csc_matrix(system[:, :-1])
    found = clarabel.DefaultSolver(cost, np.zeros(size), matrix, system[:, -1], cones, settings).solve()
    return {"Solved": found.obj_val, "PrimalInfeasible": math.inf}.get(str(found.status))
