"""Which method serves a score. The noise model and the design decide, and the size of a lead never does."""

from __future__ import annotations

import numpy as np

from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.gaussian import KnownVariance, Paired, Pooled, Welch
from paretoopt.analysis.methods.ranges import Betting
from paretoopt.analysis.methods.rates import Events, Fisher, McNemar
from paretoopt.analysis.samples import Score
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats


def is_exact(weights: Floats, noise: ResolvedNoise) -> bool:
    """Whether a score is declared to have no noise in any arm, so that it needs no share of δ."""
    return bool((noise.sigma[:, weights != 0] == 0).all())


def method_for(score: Score, level: Level, noise: ResolvedNoise, pooled: bool) -> Method:
    involved = np.flatnonzero(score.weights)
    families = [noise.families[c] for c in involved]
    blocked = score.blocked
    known = all(family.gaussian and family.known_scale for family in families)
    if is_exact(score.weights, noise) or (known and blocked is None):
        return KnownVariance(score, level, _declared_variances(score.weights, noise))
    if len(families) == 1 and families[0].binary:
        if blocked is None:
            return Fisher(score, level)
        if score.cell_sizes == (1, 1):
            return McNemar(score, level)
    if len(families) == 1 and families[0].poisson and blocked is None:
        return Events(score, level)
    if all(family.ranged for family in families):
        ends = np.array([noise.low[involved], noise.high[involved]]) * score.weights[involved]
        return Betting(score, level, ends.min(axis=0).sum(), ends.max(axis=0).sum())
    method = (
        Pooled(score, level) if pooled else Welch(score, level) if blocked is None else Paired(score, level)
    )
    if not all(family.gaussian for family in families):
        method.assumes = "many enough for their means to be Gaussian"
        method.approximation = (
            "a t interval for values that are not Gaussian rests on the central limit theorem"
        )
    return method


def _declared_variances(weights: Floats, noise: ResolvedNoise) -> Floats:
    """For each arm, the variance of a weighted sum, or the most that any dependence allows."""
    if noise.jointly_known:
        return noise.covariance_along(weights[None])[:, 0, 0]
    return (noise.sigma[:, weights != 0] @ np.abs(weights[weights != 0])) ** 2
