"""What every method gives: bounds on one score's means, and on the differences between them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from paretoopt.analysis.blocks import EVERY_PAIR, Index
from paretoopt.analysis.samples import Score
from paretoopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Level:
    """The chance that any of a family of two-sided intervals fails, and how many there are."""

    risk: float
    intervals: int

    @property
    def tail(self) -> float:
        """Bonferroni's share for one end of one interval."""
        return self.risk / (2 * max(self.intervals, 1))


class Method(ABC):
    """The intervals of one score, for pairs of arms or for single arms, as its `level` was counted."""

    name: str
    """Of the intervals for pairs, as words that follow "with"."""
    name_for_means: str
    assumes: str
    """As words that follow "the values are"."""
    approximation: str | None = None
    """Why the level of all its bounds is only approximate, if the noise model is the reason."""

    def __init__(self, score: Score, level: Level) -> None:
        self.score = score
        self.level = level
        self.centres = score.means
        """The estimate of each arm's mean."""
        self.exact: Bools = np.zeros(len(score.means), bool)
        """The arms whose score is declared to have no noise."""
        self._floor = -1.0
        """The standard error that stands for no spread at all."""
        self.flat: list[int] = []
        """The arms of an interval that was given no width because the data showed no spread, if any."""

    @abstractmethod
    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """For each pair, the estimate of a − b and its standard error, or a guess at that."""

    @abstractmethod
    def lower(self, a: Ints, b: Ints) -> Floats:
        """For each pair, the lower bound on a − b. The upper bound is minus that on b − a."""

    @abstractmethod
    def means(self) -> tuple[Floats, Floats]:
        """The lower and the upper bound on each arm's mean."""

    def caveat(self, at_zero: bool) -> str | None:
        """Why the level of the bounds on differences is only approximate, if it is.

        `at_zero` says that nothing is asked of a bound but whether it is above 0.
        """
        return None

    def leads(self, bound: float, needed: Bools) -> tuple[Floats, Bools]:
        """K×K: by how many standard errors a − b is above a bound, and whether its interval is too.

        Only pairs that are `needed`, and that the standard errors leave in doubt, get an interval.
        """
        gaps, errors = self.estimates(*EVERY_PAIR)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (gaps - bound if bound else gaps) / errors
        hopeless, sure = self._thresholds()
        shown = z > sure
        if errors.min() <= self._floor:
            shown &= errors > self._floor  # So that `lower` sees them, and marks them as flat.
        a, b = np.nonzero(needed & (z > hopeless) & ~shown)
        if len(a):
            shown[a, b] = self.lower(a, b) > bound
        return z, shown

    def _thresholds(self) -> tuple[float, float]:
        """In standard errors: a lead below the first is never claimed, and one above the second always."""
        return -ndtri(self.level.tail) / 2, np.inf


def pair_moments(score: Score, a: Index, b: Index) -> tuple[Floats, Floats, Floats]:
    """The number, the mean and the variance (with that number as divisor) of the differences a − b.

    With blocks those are the differences within the shared ones. Without, every sample of a meets every
    sample of b, and the number is that of the smaller arm.
    """
    if score.blocked is not None:
        counts, gaps, scatters = score.blocked.paired(a, b)
        return np.broadcast_to(counts, gaps.shape), gaps, scatters / np.maximum(counts, 1)
    own = score.own
    variances = own.scatters / own.counts
    return np.minimum(own.counts[a], own.counts[b]), own.means[a] - own.means[b], variances[a] + variances[b]
