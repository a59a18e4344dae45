"""Many looks at independent arms under a declared model: a martingale for each arm, and their products.

docs/guarantees.md, "Many looks", has the proof.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from paretoopt.analysis.blocks import Index
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.quantiles import least_log_mixture, normal_boundary, t_boundary
from paretoopt.analysis.samples import Score
from paretoopt.noise.laws import Laws, Moments
from paretoopt_solvers.arrays import Floats, Ints

_SPLITS = 64
"""The ways in which two arms may share a level are rounded up to this many."""
_KEPT = 0.1
"""The share of its wealth that a one-sided martingale never bets."""


class Product(Method):
    """A difference is ruled out where the product of the two arms' martingales has reached the level."""

    _floor: float
    """No martingale's logarithm is below this, which is negative."""
    _level: float
    """The logarithm that a product must reach."""
    _variances: Floats
    """Of each arm's mean, or a guess at that."""

    @abstractmethod
    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        """For each arm and level, how far below and above its estimate the mean is while under that level."""

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        return self.centres[a] - self.centres[b], np.sqrt(self._variances[a] + self._variances[b])

    @cached_property
    def _reaches(self) -> tuple[Floats, Floats]:
        return self._reach(np.linspace(self._floor, self._level - self._floor, _SPLITS + 1)[1:])

    def lower(self, a: Ints, b: Ints) -> Floats:
        below, above = self._reaches
        radius = np.zeros(len(a))
        for split in range(_SPLITS):
            np.maximum(radius, below[a, split] + above[b, -1 - split], out=radius)
        return self.centres[a] - self.centres[b] - radius

    def means(self) -> tuple[Floats, Floats]:
        below, above = self._reach(np.array([self._level]))
        return self.centres - below[:, 0], self.centres + above[:, 0]


class GaussianMixtures(Product):
    """Robbins's mixture for declared variances, or else Lai's. One martingale serves both sides."""

    def __init__(self, score: Score, level: Level, variances: Floats | None) -> None:
        super().__init__(score, level)
        own, self._known = score.own, variances is not None
        self.name = self.name_for_means = f"{'normal' if self._known else 't'} mixtures"
        self.assumes = "Gaussian" + " with the declared sigma" * self._known
        if variances is None:
            variances = np.where(own.scatters > 0, own.scatters / np.maximum(own.counts - 1, 1), np.inf)
        self.exact = variances == 0
        self._variances = variances / own.counts
        self._floor = float(least_log_mixture(own.counts).min())
        self._level = level.log_odds

    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        counts, errors = self.score.own.counts[:, None], np.sqrt(self._variances)[:, None]
        multiples = normal_boundary(levels, counts) if self._known else t_boundary(levels, counts, counts - 1)
        radius = np.where(np.isinf(errors), 1.0, multiples) * errors
        return radius, radius


class BetMixtures(Product):
    """The mixtures of constant bets that bound a mean in a range or of Poisson counts, one for each side."""

    name = name_for_means = "mixtures of bets"

    def __init__(self, score: Score, level: Level, family: Laws, factor: float = 1.0) -> None:
        """The score is `factor` times an outcome of the family."""
        super().__init__(score, level)
        self.assumes = "Poisson" if family.poisson else "within their range"
        self._family, self._factor = family, factor
        own = score.scaled(1 / factor).own
        widths = np.full((len(own.counts), 1), family.high - family.low)
        self._moments = Moments(own.counts[:, None], own.means[:, None], own.scatters[:, None], widths)
        self._variances = factor**2 * family.guess_variances(self._moments)[:, 0] / own.counts
        self._floor = math.log(_KEPT)
        self._level = level.log_odds + math.log(2)

    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        """`Laws.intervals` gives each side half of its risk."""
        needed = levels + np.log1p(-_KEPT * np.exp(-levels)) - math.log1p(-_KEPT)
        means = np.broadcast_to(self._moments.means, (len(self.centres), len(levels)))
        low, high = self._family.intervals(self._moments._replace(means=means), needed - math.log(2))
        below, above = abs(self._factor) * np.maximum([means - low, high - means], 0.0)
        return (below, above) if self._factor > 0 else (above, below)
