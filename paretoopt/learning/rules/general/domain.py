"""Evidence for a problem with a domain.

A domain ties all the arms together, so a proof that uses it pays for every direction in which the means are
free. That may cost more than the domain saves. Half of δ therefore goes to a proof that ignores it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from paretoopt.learning.rules.general.sparse import SparseMixture
from paretoopt.learning.rules.prior import WIDTHS
from paretoopt.learning.rules.response import Weighed
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.model.compile import compiled_domain
from paretoopt.oracle.best_response import refute
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.subspace import equalities_in
from paretoopt_solvers.union import Node, Piece, Union


class Hull(NamedTuple):
    """The solutions of a domain's equalities, in units of σ."""

    rows: Floats
    bounds: Floats
    inverse: Floats
    """Turns the equalities' residuals into a move that cancels them."""
    basis: Floats
    """Orthonormal columns that span the free directions."""


def _hull(root: Node, sigma: Floats) -> Hull | None:
    rows, bounds, _ = Piece(tuple(equalities_in(root))).matrix(sigma.size)
    if not len(rows):
        return None
    lengths = np.linalg.norm(rows * sigma.ravel(), axis=1)
    rows, bounds = rows / lengths[:, None], bounds / lengths
    left, values, right = np.linalg.svd(rows * sigma.ravel())
    rank = int((values > 1e-8 * values[0]).sum())
    return Hull(rows, bounds, right[:rank].T / values[:rank] @ left[:, :rank].T, right[rank:].T)


@dataclass(frozen=True, eq=False)
class DomainMixture:
    """The better of the two statistics of Theorem 4: one that uses the domain, and one that does not."""

    sparse: SparseMixture

    def __call__(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        noise = self.sparse.noise
        simple = noise.jointly_known and noise.cov is None and noise.sigma.all()
        with_domain = self._within_hull if simple else self.sparse
        evidence, response = with_domain(answer, means, statistics, divergence)
        without = replace(self.sparse, ignores_domain=True)(answer, means, statistics, divergence).evidence
        return Weighed(max(evidence, without) - math.log(2), response)

    @functools.cached_property
    def _domain(self) -> Union:
        arms, objectives = self.sparse.noise.sigma.shape
        return compiled_domain(self.sparse.problem, (arms, objectives))

    @functools.cached_property
    def _hull(self) -> Hull | None:
        return _hull(self._domain.root, self.sparse.noise.sigma)

    def _within_hull(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        """A Gaussian prior on the free directions. With the information's eigenvalues g, each ρ gives

        (f(N) − misfit)·g_min/(g_min + ρ) − Σ ln(1 + g/ρ)/2, the misfit being the cost of reaching the hull.
        """
        counts, hull = statistics.counts.astype(float), self._hull
        response = refute(self.sparse.problem, answer, means, counts, divergence, self.sparse.chooser)
        information, misfit = np.repeat(counts, means.shape[1]), 0.0
        if hull is not None:
            move = hull.inverse @ (hull.rows @ means.ravel() - hull.bounds)
            pull = hull.basis.T @ (information * move)
            misfit = (information * move) @ move / 2
            information, axes = np.linalg.eigh(hull.basis.T * information @ hull.basis)
            misfit -= np.sum((axes.T @ pull) ** 2 / np.maximum(information, 1e-300)) / 2
        if response.value == math.inf:
            return Weighed(math.inf, response)
        rho, least = 4.0 ** np.arange(WIDTHS), information.min(initial=1e300)
        penalty = np.log1p(information[:, None] / rho).sum(axis=0) / 2
        terms = max(response.value - misfit, 0.0) * least / (least + rho) - penalty
        return Weighed(float(np.logaddexp.reduce(terms)) - math.log(WIDTHS), response)
