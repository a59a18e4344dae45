"""Under a domain's equalities a few arms can stand for all, so a block need not hold every arm of a row."""

import numpy as np

from paretoopt.learning.accounts.coordinates import Fit
from paretoopt.learning.accounts.half_spaces import onto_equalities, substitute
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.rows import Estimates, Rows, Wanted
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.subspace import Subspace

Matrix = tuple[Floats, Floats]
"""E and e, where E·λ = e."""
Equalities = Matrix | Subspace
RARE = 0.3
"""An arm of which a block is expected to bring fewer samples than this is left out, if it can be."""


class MatrixFit:
    """The same as a `Fit` at the estimates' own counts, from the equalities. Any entry may be exact."""

    def __init__(self, equalities: Matrix, estimates: Estimates) -> None:
        self._estimates = estimates
        self._matrix, self._offset = onto_equalities(equalities, estimates)

    def point(self, means: Floats) -> Floats:
        return self._matrix @ means + self._offset

    def rows(self, rows: Rows) -> Rows:
        return Rows(*substitute(rows, self._matrix, self._offset, self._estimates))


def least_squares(equalities: Equalities, estimates: Estimates) -> Fit | MatrixFit:
    """The fit of the means so far."""
    if isinstance(equalities, Subspace):
        return Fit(equalities, estimates, estimates.counts.astype(float))
    return MatrixFit(equalities, estimates)


def concentrate(
    block: Floats, demand: Floats, wanted: Wanted, equalities: Equalities, estimates: Estimates
) -> Floats:
    """Move a block onto the arms whose samples say most, as far as the others can be done without.

    The ratio of an arm's demand to its count is a step of the multiplicative algorithm for optimal designs.
    """
    counts, size = estimates.counts, block.sum()
    weights = counts * (demand / counts) ** POLICY.design_steps
    if not 0 < weights.sum() < np.inf:
        return block
    planned = np.rint(size * weights / weights.sum())
    spare = [arm for arm in np.argsort(weights, kind="stable").tolist() if block[arm] and not planned[arm]]
    while spare and not _can_spare(planned == 0, wanted.rows, equalities, estimates):
        planned[spare[len(spare) // 2 :]] = 1
        spare = spare[: len(spare) // 2]
    return planned if planned.any() else block


def refit(wanted: Wanted, rates: Floats, equalities: Equalities, estimates: Estimates) -> Wanted:
    """The same rows, rewritten to have the least variance on a block of these expected counts (Lemma 7)."""
    if isinstance(equalities, Subspace):
        rows, whole = Fit(equalities, estimates, np.where(rates < RARE, 0.0, rates)).rewritten(wanted.rows)
        return wanted._replace(rows=rows) if whole else wanted
    eliminated = _without(rates < RARE, wanted.rows, equalities, estimates)
    if eliminated is None:
        return wanted
    rows, others = eliminated
    if len(others[1]):
        rows = MatrixFit(others, estimates._replace(counts=np.maximum(rates, RARE))).rows(rows)
    return wanted._replace(rows=rows)


def _can_spare(absent: Bools, rows: Rows, equalities: Equalities, estimates: Estimates) -> bool:
    if isinstance(equalities, Subspace):
        return Fit(equalities, estimates, np.where(absent, 0.0, 1.0)).rewritten(rows)[1]
    return _without(absent, rows, equalities, estimates) is not None


def _without(
    absent: Bools, rows: Rows, equalities: Matrix, estimates: Estimates
) -> tuple[Rows, Matrix] | None:
    """The rows without the absent arms, and the equalities among the others; None if that cannot be done."""
    matrix, bounds = equalities
    gone = np.repeat(absent, estimates.means.size // len(absent)) & (estimates.variances.ravel() > 0)
    if not gone.any():
        return rows, equalities
    left, values, right = np.linalg.svd(matrix[:, gone])
    rank = int((values > 1e-4 * np.abs(matrix).max()).sum())
    correction = np.zeros(matrix.T.shape)
    correction[gone] = right[:rank].T / values[:rank] @ left[:, :rank].T
    solved = Rows(*substitute(rows, np.eye(len(gone)) - correction @ matrix, correction @ bounds, estimates))
    coefficients = solved.coefficients.reshape(len(rows.bounds), len(gone))
    others = left[:, rank:].T @ matrix
    # What is left in the absent arms must be rounding, for which `substitute` has lowered the bounds.
    sizes = np.abs(coefficients).max(axis=1, keepdims=True)
    if (np.abs(coefficients[:, gone]) > 1e-12 * sizes).any():
        return None
    # An equality that still holds an absent arm is no use, and one that has cancelled is only rounding.
    relative = np.abs(others) / np.abs(matrix).max()
    usable = (relative[:, gone].max(axis=1) <= 1e-14) & (relative.max(axis=1) > 1e-3)
    coefficients[:, gone] = 0.0
    others[:, gone] = 0.0
    return solved, (others[usable], (left[:, rank:].T @ bounds)[usable])
