"""Many looks at independent arms under a declared model: a martingale for each arm, and their products.

docs/guarantees.md, "Many looks", has the proof.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.analysis.blocks import Index
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.quantiles import least_log_mixture, normal_boundary, t_boundary
from paretoopt.analysis.samples import Score
from paretoopt.noise.bounded import Range
from paretoopt.noise.laws import Moments
from paretoopt_solvers.arrays import Floats, Ints

_SPLITS = 64
"""The ways in which two arms may share a level are rounded up to this many."""
_KEPT = 0.1
"""The share of its wealth that a one-sided martingale never bets."""
_LOG_RATIOS = 2 * 0.5 ** np.arange(16)[:, None, None]
"""The bets on counts are that their mean is larger, or smaller, by the exponentials of these."""


class Product(Method):
    """A difference is ruled out where the product of the two arms' martingales has reached the level."""

    _floor: float
    """No martingale's logarithm is below this, which is negative."""
    _level: float
    """The logarithm that one martingale must reach."""
    _variances: Floats
    """Of each arm's mean, or a guess at that."""

    @abstractmethod
    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        """For each arm and level, how far below and above its estimate the mean is while under that level."""

    def _joint_level(self) -> float:
        """The logarithm that the product of two must reach."""
        return self._level

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        return self.centres[a] - self.centres[b], np.sqrt(self._variances[a] + self._variances[b])

    @cached_property
    def _reaches(self) -> tuple[Floats, Floats]:
        return self._reach(np.linspace(self._floor, self._joint_level() - self._floor, _SPLITS + 1)[1:])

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
        self.assumes = "the noise is Gaussian" + " with the declared sigma" * self._known
        if variances is None:
            variances = np.where(own.scatters > 0, own.scatters / np.maximum(own.counts - 1, 1), np.inf)
        self.exact = variances == 0
        self._variances = variances / own.counts
        self._floor = float(least_log_mixture(own.counts).min())
        self._level = level.log_odds

    def _joint_level(self) -> float:
        """Two t mixtures may peak at different times, so a level L has the risk (1 + L)·exp(−L)."""
        joint = 2 * self._level + 2
        for _ in range(8):  # It falls towards the root, and stays above it.
            joint = self._level + math.log1p(joint)
        return self._level if self._known else joint

    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        counts, errors = self.score.own.counts[:, None], np.sqrt(self._variances)[:, None]
        multiples = normal_boundary(levels, counts) if self._known else t_boundary(levels, counts, counts - 1)
        radius = np.where(np.isinf(errors), 1.0, multiples) * errors
        return radius, radius


class RangeMixtures(Product):
    """The mixtures of constant bets that bound a mean within a range, one for each side."""

    name = name_for_means = "mixtures of bets"
    assumes = "every outcome is within its range"

    def __init__(self, score: Score, level: Level, low: float, high: float) -> None:
        super().__init__(score, level)
        own, self._range = score.own, Range(low, high)
        widths = np.full((len(own.counts), 1), high - low)
        self._moments = Moments(own.counts[:, None], own.means[:, None], own.scatters[:, None], widths)
        self._variances = self._range.guess_variances(self._moments)[:, 0] / own.counts
        self._floor, self._level = math.log(_KEPT), level.log_odds + math.log(2)

    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        # What the bets must reach beside the wealth that is kept. `intervals` doubles that for its two sides.
        needed: Any = levels + np.log1p(-_KEPT * np.exp(-levels)) - math.log1p(-_KEPT) - math.log(2)
        means = np.broadcast_to(self._moments.means, (len(self.centres), len(levels)))
        low, high = self._range.intervals(self._moments._replace(means=means), needed)
        return np.maximum(means - low, 0.0), np.maximum(high - means, 0.0)


class CountMixtures(Product):
    """Mixtures of Poisson likelihood ratios, one for each side, for a multiple of one objective."""

    name = name_for_means = "mixtures of likelihood ratios"
    assumes = "the counts are Poisson"

    def __init__(self, score: Score, level: Level) -> None:
        super().__init__(score, level)
        self._factor, counts = score.weights.sum(), score.own.counts
        self._rates = score.own.means / self._factor
        self._variances = self._factor**2 * (self._rates + 0.5 / counts) / counts
        self._floor, self._level = math.log(_KEPT), level.log_odds + math.log(2)

    def _reach(self, levels: Floats) -> tuple[Floats, Floats]:
        """Where no term has reached the level on its own."""
        rates, weight = self._rates[:, None], (1 - _KEPT) / len(_LOG_RATIOS)
        needed = (levels + np.log1p(-_KEPT * np.exp(-levels)) - math.log(weight)) / self.score.own.counts[
            :, None
        ]
        low = ((rates * _LOG_RATIOS - needed) / np.expm1(_LOG_RATIOS)).max(axis=0)
        high = ((rates * _LOG_RATIOS + needed) / -np.expm1(-_LOG_RATIOS)).min(axis=0)
        below, above = abs(self._factor) * np.maximum([rates - np.maximum(low, 0.0), high - rates], 0.0)
        return (below, above) if self._factor > 0 else (above, below)
