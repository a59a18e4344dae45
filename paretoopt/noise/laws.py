"""What the learner is told of the laws that one objective may have."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.own_divergence import OwnDivergence

WORST_LOSS = 0.9
"""The share of its wealth that a bet may lose to the worst outcome."""


class Moments(NamedTuple):
    """What is known of K arms in the m objectives that share a family."""

    counts: Floats
    """K×1, and at least 1."""
    means: Floats
    scatters: Floats
    """The sums of squared deviations from the empirical means."""
    sigma: Floats
    """As in `ResolvedNoise`."""


class Laws(ABC):
    """A family of laws for one objective. Its methods work entry by entry, on arrays.

    Write a family as a frozen dataclass: objectives whose families are equal are handled together.
    """

    low: float = -math.inf
    high: float = math.inf
    """The least and the greatest possible outcome."""
    gaussian = False
    """Whether every law in it is Gaussian."""
    binary = False
    """Whether every outcome is 0 or 1."""
    poisson = False
    """Whether every law in it is Poisson."""
    own_divergence: OwnDivergence | None = None
    """The user's divergence, if that is all that is known of it. Then no rule is proven."""
    known_scale = True
    """False if only the data can say how large the noise is."""
    clip = False
    """Whether an outcome beyond a limit counts as that limit."""

    @property
    def ranged(self) -> bool:
        """Whether it is known by its two finite limits."""
        return math.isfinite(self.high - self.low) and self.own_divergence is None

    @property
    def has_divergence(self) -> bool:
        """Whether the oracle can charge for moving a mean, given its scale."""
        return self.gaussian or self.ranged or self.poisson or self.own_divergence is not None

    @property
    def fixes_law(self) -> bool:
        """Whether `simulate` can draw from it, given the means."""
        return self.binary or self.poisson or (self.gaussian and self.known_scale)

    @property
    def support(self) -> str:
        """The possible outcomes, as words that follow "must be"."""
        return f"within [{self.low:g}, {self.high:g}]"

    def impossible(self, values: Floats) -> Bools:
        """Which of these finite outcomes no law in the family gives."""
        return (values < self.low) | (values > self.high)

    @abstractmethod
    def log_factors(self, stakes: Floats, centres: Floats, values: Floats, variances: Floats) -> Floats:
        """The logarithm of what each bet on one outcome pays. The guarantee rests on this.

        Under every law of the family with the mean μ, the factor's mean must be at most
        exp(−stake·(μ − centre)). `variances` is σ² or a bound on it for a Gaussian family, and else NaN.
        A positive stake bets that the mean is below the centre, and a negative one that it is above.
        """

    def stake_limits(self, centres: Floats) -> tuple[Floats | float, Floats | float]:
        """The most negative and the most positive stake that `log_factors` should be given."""
        return -math.inf, math.inf

    @abstractmethod
    def guess_variances(self, moments: Moments) -> Floats:
        """A guess at the variance of one sample. It sizes the bets, so it affects their speed alone."""

    def intervals(self, moments: Moments, level: float) -> tuple[Floats, Floats]:
        """For each entry, bounds on its mean that ever fail with probability at most exp(−level).

        By default they are the limits of the outcomes, so a rule that needs them to narrow never stops.
        """
        return np.full(moments.means.shape, self.low), np.full(moments.means.shape, self.high)


def first_excluded(
    log_terms: Callable[[Floats], Floats], level: float, inside: Floats, outside: Floats
) -> Floats:
    """Bisect from `inside` to `outside` for points at which a mixture martingale has reached its level.

    `log_terms` gives the logarithms of the mixture's weighted terms, along a first axis. Where no point has
    reached the level, the result is `outside`.
    """
    for _ in range(40):
        middle = (inside + outside) / 2
        with np.errstate(all="ignore"):
            excluded = np.exp(log_terms(middle) - level).sum(axis=0) >= 1
        inside = np.where(excluded, inside, middle)
        outside = np.where(excluded, middle, outside)
    return outside
