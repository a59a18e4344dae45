"""Least squares under a domain's equalities, in the few coordinates θ that they leave free (Lemma 7).

With λ = origin + N·θ, a row a·λ ≥ b says the same as c·λ ≥ b + (c − a)·origin for any c with Nᵀc = Nᵀa. The c
of least variance is ΩN(NᵀΩN)⁻¹Nᵀa, where Ω is the precision of the means.
"""

from __future__ import annotations

import numpy as np

from paretoopt.learning.accounts.half_spaces import ROUNDING
from paretoopt.learning.accounts.rows import Estimates, Rows
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.subspace import Subspace

UNSEEN = 1e-9
"""A direction with less than this share of the information of its coordinates counts as not measured."""
MISSED = 1e-8
"""A row is rewritten only if the measured directions leave less than this share of it."""


def can_fit(subspace: Subspace, estimates: Estimates) -> bool:
    """Whether the tied entries have a precision of their own: none is exact, or covaries with a free one."""
    tied, noisy = subspace.tied.reshape(estimates.means.shape), estimates.variances > 0
    if (tied & ~noisy).any():
        return False
    if not len(estimates.covariances):
        return True
    whole = (tied == noisy)[tied.any(axis=1)].all()
    return bool(whole and np.linalg.eigvalsh(_correlations(tied, estimates)).min() > UNSEEN)


def _correlations(tied: Bools, estimates: Estimates) -> Floats:
    """K×d×d: those among the tied entries, and the identity elsewhere."""
    deviations = np.sqrt(np.where(tied, estimates.variances, np.inf))
    correlations = estimates.covariances / deviations[:, None] / deviations[:, :, None]
    return correlations + ~tied[:, None] * np.eye(tied.shape[1])


class Fit:
    """Generalised least squares on means of these counts, some of which may be 0."""

    def __init__(self, subspace: Subspace, estimates: Estimates, counts: Floats) -> None:
        self._subspace, self._estimates, self._counts = subspace, estimates, counts
        arms, objectives = estimates.means.shape
        tied, basis = subspace.tied.reshape(arms, objectives), subspace.basis
        deviations = np.sqrt(np.where(tied, estimates.variances, np.inf))[:, :, None]
        pull = basis.reshape(arms, objectives, basis.shape[1]) / deviations
        if len(estimates.covariances):
            pull[:] = np.linalg.solve(_correlations(tied, estimates), pull)
        pull = (pull / deviations * counts.reshape(arms, -1, 1)).reshape(basis.shape)
        information = basis.T @ pull
        unit = np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), np.inf))
        inverse = np.linalg.pinv(information / unit / unit[:, None], UNSEEN, hermitian=True)
        self._estimator = (inverse / unit / unit[:, None]) @ pull.T
        """r × K·d: it turns λ − origin into θ."""

    def point(self, means: Floats) -> Floats:
        """The nearest point of the subspace to flat means."""
        origin, basis = self._subspace.origin, self._subspace.basis
        return np.where(self._subspace.tied, origin + basis @ (self._estimator @ (means - origin)), means)

    def rows(self, rows: Rows) -> Rows:
        """The rows, each with the least variance."""
        return self.rewritten(rows)[0]

    def rewritten(self, rows: Rows) -> tuple[Rows, bool]:
        """The same, and whether every one could do without the arms of no count. Any other is left as it is.

        Each bound gives way by all that rounding, and the part of the row that is missed, could amount to.
        """
        from scipy.sparse import csr_array

        subspace, estimates = self._subspace, self._estimates
        shape = len(rows.bounds), len(subspace.tied)
        before = csr_array((rows.coefficients, rows.entries, rows.starts), shape).toarray()
        sizes, along = np.abs(before).sum(axis=1, keepdims=True), before @ subspace.basis
        wanted = np.where(np.abs(along) > subspace.rounding * sizes, along, 0.0)
        after = wanted @ self._estimator
        after += (wanted - after @ subspace.basis) @ self._estimator
        after[np.abs(after) < ROUNDING / shape[1] * sizes] = 0.0
        after[:, ~subspace.tied] = before[:, ~subspace.tied]
        missed = np.abs(along - after @ subspace.basis)
        absent = ((self._counts == 0).reshape(len(estimates.means), -1) & (estimates.variances > 0)).ravel()
        failed = (missed > MISSED * sizes).any(axis=1) | after[:, absent].any(axis=1)
        reach = (np.abs(estimates.means) + 1e3 * np.sqrt(estimates.variances)).ravel() + np.abs(
            subspace.origin
        )
        slack = subspace.rounding * ((np.abs(before) + np.abs(after)) @ reach + np.abs(rows.bounds))
        slack += missed @ (reach @ np.abs(subspace.basis))
        bounds = np.where(failed, rows.bounds, rows.bounds + (after - before) @ subspace.origin - slack)
        after[failed] = before[failed]
        lines, entries = np.divmod(np.flatnonzero(after), shape[1])
        starts = np.searchsorted(lines, np.arange(shape[0] + 1))
        return Rows(starts, entries, after[lines, entries], bounds), not failed.any()
