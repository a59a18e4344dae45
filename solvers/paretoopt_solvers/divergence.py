"""The cost of moving an arm's mean from μ to λ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.own_divergence import OwnDivergence

RANK_TOLERANCE = 1e-7
"""A direction whose standard deviation is below this share of its terms' cannot move."""


@dataclass(frozen=True, eq=False)
class Divergence:
    """KL(μ_k, λ_k) for each of K arms.

    An objective with a finite range costs the Bernoulli kl of its means rescaled to [0, 1], and one with
    the range [0, inf) costs the Poisson kl, unless it has a divergence of its `own`. The others are Gaussian:
    λ_k = μ_k + L_k z costs ½‖z‖², and a λ_k that no z reaches is out of bounds even at weight 0.
    """

    sigma: Floats
    """K×d standard deviations, 0 where an entry cannot move; high − low under the Bernoulli kl; else 1."""
    low: Floats
    high: Floats
    """The range of each objective: −inf and inf if it is Gaussian."""
    factor: Floats | None = None
    """K×d×d: the L_k, with L_k L_kᵀ the covariance, if objectives are correlated. Then none has a range."""
    cov: Floats | None = None
    """K×d×d: the covariances as they were given, where there is a `factor`."""
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Where a backend keeps what it derives from this divergence, under a key of its own."""
    own: Mapping[int, OwnDivergence] = field(default_factory=dict)
    """The divergences that the user has written, by objective."""

    @classmethod
    def gaussian(cls, sigma: Floats) -> Divergence:
        """Independent Gaussian objectives, with K×d standard deviations."""
        unbounded = np.full(sigma.shape[1], np.inf)
        return cls(np.array(sigma, dtype=float, order="C"), -unbounded, unbounded)

    def __reduce__(self) -> tuple[Any, ...]:
        return Divergence, (self.sigma, self.low, self.high, self.factor, self.cov, {}, self.own)

    @cached_property
    def ranged(self) -> Bools:
        """Which objectives cost the Bernoulli kl."""
        return np.isfinite(self.high) & ~self._is_own

    @cached_property
    def poisson(self) -> Bools:
        """Which objectives cost the Poisson kl."""
        return np.isfinite(self.low) & np.isinf(self.high) & ~self._is_own

    @cached_property
    def quadratic(self) -> Bools:
        """Which objectives are Gaussian."""
        return np.isinf(self.low) & ~self._is_own

    @cached_property
    def _is_own(self) -> Bools:
        return np.array([c in self.own for c in range(len(self.low))])

    @cached_property
    def factors(self) -> Floats:
        """The L_k, K×d×d, also where they are diagonal."""
        if self.factor is not None:
            return self.factor
        return self.sigma[:, :, None] * np.eye(self.sigma.shape[1])

    @cached_property
    def apart(self) -> Divergence:
        """The divergence when each objective is measured in a sample of its own: none is correlated."""
        return self if self.factor is None else Divergence.gaussian(self.sigma)

    @cached_property
    def features(self) -> frozenset[str]:
        """What a backend must declare to be offered this divergence."""
        immovable = (self.sigma == 0) if self.factor is None else ~self.factor.any(axis=1)
        needs = {
            "per-arm-noise": (self.sigma != self.sigma[0]).any(),
            "exact-objectives": immovable.any(),
            "covariance": self.factor is not None,
            "bernoulli": self.ranged.any(),
            "poisson": self.poisson.any(),
            "own-divergence": bool(self.own),
        }
        return frozenset(name for name, needed in needs.items() if needed)

    def terms(self, means: Floats, lam: Floats) -> Floats:
        """The K divergences; inf for an arm that has left its range or moved where it cannot."""
        if self.factor is None:
            return self.cell_terms(means, lam).sum(axis=1)
        unit = np.where(self.sigma > 0, self.sigma, 1.0)
        factor, scaled = self.factor / unit[:, :, None], ((lam - means) / unit)[:, :, None]
        z = np.linalg.pinv(factor) @ scaled
        rounding = 8 * np.spacing(np.abs(means)) / unit
        allowed = RANK_TOLERANCE * np.abs(scaled).max(axis=(1, 2)) + rounding.max(axis=1)
        reached = np.abs(factor @ z - scaled).max(axis=(1, 2)) <= allowed
        return np.where(reached, 0.5 * (z**2).sum(axis=(1, 2)), np.inf)

    def cell_terms(self, means: Floats, lam: Floats) -> Floats:
        """The K×d divergences of the entries, each as if it were measured alone."""
        move = lam - means
        with np.errstate(divide="ignore", invalid="ignore"):
            costs = np.where(move == 0, 0.0, 0.5 * (move / self.sigma) ** 2)
        for c in np.flatnonzero(self.ranged).tolist():
            low, high = self.low[c], self.high[c]
            successes = _bregman(means[:, c] - low, lam[:, c] - low, move[:, c])
            failures = _bregman(high - means[:, c], high - lam[:, c], -move[:, c])
            costs[:, c] = (successes + failures) / (high - low)
        for c in np.flatnonzero(self.poisson).tolist():
            costs[:, c] = _bregman(means[:, c], lam[:, c], move[:, c])
        for c, own in self.own.items():
            for k in np.flatnonzero(move[:, c]):
                within = self.low[c] <= lam[k, c] <= self.high[c]
                costs[k, c] = max(own.values(means[k, c], lam[k, [c]]).item(), 0.0) if within else np.inf
        return costs


def _bregman(p: Floats, x: Floats, move: Floats) -> Floats:
    """p·ln(p/x) + x − p, given the move x − p so that a small one does not cancel."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logarithm = np.where(np.abs(move) < p / 2, np.log1p(move / p), np.log(x / p))
        return np.where(x < 0, np.inf, np.maximum(move - np.where(p > 0, p * logarithm, 0.0), 0.0))
