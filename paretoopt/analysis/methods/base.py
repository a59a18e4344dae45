"""What every method gives: bounds on one score's means, and on the differences between them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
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
    many_looks: bool = False
    """Whether that chance is over all the looks at a growing table."""

    @property
    def tail(self) -> float:
        """Bonferroni's share for one end of one interval."""
        return self.risk / (2 * max(self.intervals, 1))

    @property
    def log_odds(self) -> float:
        """The logarithm that a martingale must reach to rule out a value on either side."""
        return -math.log(2 * self.tail)


class Method(ABC):
    """The intervals of one score, for pairs of arms or for single arms, as its `level` was counted."""

    name: str
    """Of the intervals for pairs, as words that follow "rests on"."""
    name_for_means: str
    assumes: str
    """Of the law, as words that follow "if"; empty if the values themselves show it."""
    proved = True
    """Whether the manual proves the level of its bounds, given what it assumes."""
    notes: Sequence[str] = ()
    """What was seen in the data that made it this method."""

    def __init__(self, score: Score, level: Level) -> None:
        self.score = score
        self.level = level
        self.centres = score.means
        """The estimate of each arm's mean."""
        self.exact: Bools = np.zeros(len(score.means), bool)
        """The arms whose score is declared to have no noise."""

    @abstractmethod
    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """For each pair, the estimate of a − b and its standard error, or a guess at that."""

    @abstractmethod
    def lower(self, a: Ints, b: Ints) -> Floats:
        """For each pair, the lower bound on a − b. The upper bound is minus that on b − a."""

    @abstractmethod
    def means(self) -> tuple[Floats, Floats]:
        """The lower and the upper bound on each arm's mean."""

    def is_proved(self, at_zero: bool) -> bool:
        """The same for the bounds on differences. `at_zero` says that they are held against 0 alone."""
        return self.proved

    def leads(self, bound: float, needed: Bools) -> tuple[Floats, Bools]:
        """K×K: by how many standard errors a − b is above a bound, and whether its interval is too.

        Only pairs that are `needed`, and whose lead is not hopelessly small, get an interval.
        """
        gaps, errors = self.estimates(*EVERY_PAIR)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (gaps - bound if bound else gaps) / errors
        shown = needed & (z > self._hopeless())
        a, b = np.nonzero(shown)
        if len(a):
            shown[a, b] = self.lower(a, b) > bound
        return z, shown

    def exceeds(self, a: Ints, b: Ints, bound: float) -> Bools:
        """The same for a list of pairs: whether the interval of a − b is above a bound."""
        gaps, errors = self.estimates(a, b)
        with np.errstate(divide="ignore", invalid="ignore"):
            shown = (gaps - bound) / errors > self._hopeless()
        if shown.any():
            shown[shown] = self.lower(a[shown], b[shown]) > bound
        return shown

    def _hopeless(self) -> float:
        """A lead of fewer standard errors than this is never claimed."""
        return -ndtri(self.level.tail) / 2


class Widest(Method):
    """Intervals that hold those of several methods, so that a claim needs them all to agree.

    The estimates are those of the first. The arms that are `unknown` get no bounds at all.
    """

    proved = False

    def __init__(self, methods: Sequence[Method], unknown: Bools, notes: Sequence[str]) -> None:
        first = methods[0]
        super().__init__(first.score, first.level)
        self.methods, self._unknown, self.notes = methods, unknown, notes
        self.centres, self.exact, self.assumes = first.centres, first.exact, methods[-1].assumes
        self.name, self.name_for_means = methods[-1].name, methods[-1].name_for_means

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        return self.methods[0].estimates(a, b)

    def lower(self, a: Ints, b: Ints) -> Floats:
        bounds = np.min([method.lower(a, b) for method in self.methods], axis=0)
        return np.where(self._unknown[a] | self._unknown[b], -np.inf, bounds)

    def means(self) -> tuple[Floats, Floats]:
        low, high = np.transpose([method.means() for method in self.methods], (1, 0, 2))
        unbounded = np.where(self._unknown, np.inf, 0.0)
        return low.min(axis=0) - unbounded, high.max(axis=0) + unbounded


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
