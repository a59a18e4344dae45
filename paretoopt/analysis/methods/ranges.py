"""Outcomes of any law within a range, by the bets of Lemma 9."""

from __future__ import annotations

import numpy as np

from paretoopt.analysis.blocks import Index
from paretoopt.analysis.methods.base import Level, Method, pair_moments
from paretoopt.analysis.samples import Score
from paretoopt.noise.bounded import Range
from paretoopt.noise.family import Moments
from paretoopt_solvers.arrays import Floats, Ints


class Betting(Method):
    """A difference of two outcomes has a range too, so it is bounded as a single mean is.

    With blocks, the bounds hold at all looks.
    """

    name = "betting intervals"
    name_for_means = "betting intervals for the means"
    assumes = "every outcome is within its range"

    def __init__(self, score: Score, level: Level, low: float, high: float) -> None:
        super().__init__(score, level)
        self._range = Range(low, high)
        self._width = high - low

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """Even with no spread, a bet needs a lead of the order of the width over the count."""
        counts, gaps, variances = pair_moments(self.score, a, b)
        counts = np.maximum(counts, 1)
        return gaps, np.sqrt(variances / counts + self.level.log_odds * (self._width / counts) ** 2 / 2)

    def lower(self, a: Ints, b: Ints) -> Floats:
        counts, gaps, variances = pair_moments(self.score, a, b)
        met = counts > 0
        bounds = np.full(len(a), -self._width)
        both_ways = Range(-self._width, self._width)
        bounds[met] = self._bounds(both_ways, counts[met], gaps[met], (counts * variances)[met])[0]
        return bounds

    def means(self) -> tuple[Floats, Floats]:
        own = self.score.own
        return self._bounds(self._range, own.counts, own.means, own.scatters)

    def _bounds(
        self, family: Range, counts: Floats, means: Floats, scatters: Floats
    ) -> tuple[Floats, Floats]:
        widths = np.full((len(counts), 1), family.high - family.low)
        moments = Moments(counts[:, None], means[:, None], scatters[:, None], widths)
        low, high = family.intervals(moments, self.level.log_odds)
        return low[:, 0], high[:, 0]

    def _hopeless(self) -> float:
        return 2 * super()._hopeless()
