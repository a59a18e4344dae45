"""Gaussian noise, of known or unknown variance."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paretoopt.arranging import arranged, as_setting, depth_of, numbers_in
from paretoopt.json_data import plain
from paretoopt.noise.covariance import factorise
from paretoopt.noise.laws import Laws, Moments, first_excluded
from paretoopt.noise.resolved import Axis, Model, ResolvedNoise
from paretoopt_solvers.arrays import Floats

SMALLEST, LARGEST = 1e-140, 1e140
"""Outside these, squares could underflow or overflow."""
_PRIOR_SAMPLES = 4.0 ** np.arange(8)[:, None, None]
"""An interval mixes priors that are worth this many samples."""
_POOLED_SAMPLES = 2
"""For how many samples the other arms count in a guess at one arm's variance."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Gaussian(Model):
    """Gaussian noise. Moving a mean by x standard deviations costs x²/2.

    Args:
        sigma: The standard deviation: a number (1 by default), d values or K×d values, with 0 for an
            objective that is measured exactly; or `"unknown"`.
        cov: In place of `sigma`, the covariance of one sample: d×d, or K×d×d. It may be singular.
        independent: Whether the objectives' noises are independent. **A known `sigma` asserts that they
            are**, unless this is `False`; then the guarantee holds whatever their dependence.

    Examples:
        >>> means = [[4], [0]]  # Both move by 2, which is one standard deviation.
        >>> round(po.best_response(means, [1, 1], noise=po.Gaussian(2)).value, 6)
        1.0
    """

    sigma: Any
    cov: Any
    independent: bool

    def __init__(self, sigma: Any = None, *, cov: Any = None, independent: bool | None = None) -> None:
        if independent not in (None, True, False):
            raise TypeError(f"independent must be True or False; got {independent!r}")
        if cov is not None:
            if sigma is not None or independent is not None:
                raise TypeError("cov fixes both the scales and the dependence; pass it alone")
            cov = as_setting(cov, "cov")
            if depth_of(cov) not in (2, 3):
                raise ValueError("cov must be d×d or K×d×d; for standard deviations, pass sigma")
            if not isinstance(cov, dict | list):
                factorise(cov)
        elif isinstance(sigma, str):
            if sigma != "unknown":
                raise ValueError(f'sigma must be numbers or "unknown"; got {sigma!r}')
        else:
            sigma = as_setting(1.0 if sigma is None else sigma, "sigma")
            if depth_of(sigma) > 2 or not numbers_in(sigma).size:
                raise ValueError("sigma must be a number, d values or K×d values")
            if numbers_in(sigma).min() < 0:
                raise ValueError(f"sigma must not be negative; got {numbers_in(sigma).min()}")
        if independent is None:
            independent = cov is None and not isinstance(sigma, str)
        vars(self).update(sigma=sigma, cov=cov, independent=bool(independent))

    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        size = objectives[0]
        if isinstance(self.sigma, str):
            return ResolvedNoise(
                (UnknownVariance(),) * size, np.full((arms[0], size), np.nan), self.independent
            )
        families = (KnownVariance(),) * size
        if self.cov is None:
            return ResolvedNoise(
                families, arranged(self.sigma, [arms, objectives], "sigma"), self.independent
            )
        cov = arranged(self.cov, [arms, objectives, objectives], "cov")
        factorise(cov)
        sigma = np.sqrt(np.einsum("kcc->kc", cov), order="C")
        if (cov * (1 - np.eye(size))).any():
            return ResolvedNoise(families, sigma, cov=cov)
        return ResolvedNoise(families, sigma, independent=True)

    def _resolve_one(self, arms: Axis) -> ResolvedNoise:
        """In a list, sigma is a number or one for each arm."""
        if self.cov is not None:
            raise ValueError("a covariance spans all objectives, so it cannot stand in a list of models")
        if isinstance(self.sigma, str):
            return self._resolve(arms, (1, None))
        return ResolvedNoise((KnownVariance(),), arranged(self.sigma, [arms], "sigma")[:, None])

    def _arguments(self) -> dict[str, Any]:
        if self.cov is not None:
            return {"cov": plain(self.cov)}
        return {"sigma": plain(self.sigma), "independent": self.independent}

    def __repr__(self) -> str:
        return f"Gaussian({', '.join(f'{name}={value!r}' for name, value in self._arguments().items())})"


@dataclass(frozen=True)
class KnownVariance(Laws):
    gaussian = True

    def log_factors(self, stakes: Floats, centres: Floats, values: Floats, variances: Floats) -> Floats:
        """The likelihood ratio of Lemma 5."""
        return stakes * (centres - values - stakes * variances / 2)

    def guess_variances(self, moments: Moments) -> Floats:
        return moments.sigma**2

    def intervals(self, moments: Moments, level: float) -> tuple[Floats, Floats]:
        """Where no term of the Gaussian mixture has reached the level on its own (Theorem 5)."""
        counts, rho = moments.counts, _PRIOR_SAMPLES
        squares = (counts + rho) * (2 * (level + math.log(len(rho))) + np.log1p(counts / rho))
        radius = moments.sigma * np.sqrt(squares.min(axis=0)) / counts
        return moments.means - radius, moments.means + radius


@dataclass(frozen=True)
class UnknownVariance(KnownVariance):
    """Its bets are those of a known variance, at a bound on it."""

    known_scale = False

    def guess_variances(self, moments: Moments) -> Floats:
        """Each arm's variance, drawn towards the pooled one. Before any spread shows, that of the means."""
        freedom = moments.counts - 1
        pooled = moments.scatters.sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
        if not pooled.all():
            pooled = np.where(pooled > 0, pooled, moments.means.var(axis=0) + SMALLEST**2)
        return (moments.scatters + _POOLED_SAMPLES * pooled) / (freedom + _POOLED_SAMPLES)

    def intervals(self, moments: Moments, level: float) -> tuple[Floats, Floats]:
        """Where the mixture of t likelihood ratios is below the level (Theorem 5)."""
        counts, rho = moments.counts, _PRIOR_SAMPLES / 16

        def log_terms(explained: Floats) -> Floats:
            """`explained` is the part of the squares about μ that lies in N(μ̂ − μ)²."""
            ratio = -counts / 2 * np.log1p(-explained * counts / (counts + rho))
            return ratio - np.log1p(counts / rho) / 2 - math.log(len(rho))

        explained = first_excluded(log_terms, level, np.zeros(counts.shape), np.ones(counts.shape))
        with np.errstate(divide="ignore", invalid="ignore"):
            radius = np.sqrt(moments.scatters * explained / (1 - explained) / counts)
        radius[moments.scatters <= SMALLEST**2] = np.inf
        return moments.means - radius, moments.means + radius


def with_unknown_sigma(noise: ResolvedNoise) -> ResolvedNoise:
    """The model of one arm's outcomes on shared items, whose effects add a variance that σ may leave out."""
    noisy = [family.gaussian and noise.sigma[:, c].any() for c, family in enumerate(noise.families)]
    families = tuple(
        UnknownVariance() if wide else one for wide, one in zip(noisy, noise.families, strict=True)
    )
    sigma = np.where(np.array(noisy) & (noise.sigma != 0), np.nan, noise.sigma)
    return replace(noise, families=families, sigma=sigma, independent=False, cov=None)
