"""Outcomes of any law within a range."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from paretoopt.arranging import arranged, as_setting, depth_of
from paretoopt.inputs import mention
from paretoopt.json_data import plain
from paretoopt.noise.laws import WORST_LOSS, Laws, Moments, first_excluded
from paretoopt.noise.resolved import Axis, Model, ResolvedNoise
from paretoopt_solvers.arrays import Floats

_FRACTIONS = np.array([0.9, 0.7, *(0.5 ** np.arange(1, 15))])[:, None, None]
"""An interval mixes bets that risk these shares."""
_WEIGHTS = np.sqrt(_FRACTIONS) * np.where(_FRACTIONS > 0.5, 0.6, 1.0)
"""Large shares serve few samples and small variances, and weigh most. The first two lie close together."""


@dataclass(frozen=True, eq=False)
class Bounded(Model):
    """Outcomes of any law within [low, high], with any dependence between objectives.

    The oracle charges the Bernoulli kl of the means rescaled to [0, 1], which is the least divergence
    between any two laws with those means.

    Args:
        low: The least possible outcome: a number, or one for each objective.
        high: The greatest.
        clip: Whether an outcome beyond a limit counts as that limit, where it would be refused. The question
            is then about the means of the clipped outcomes. Choose the limits before you see the data.

    Examples:
        Marks of 75 and 25 out of 100 are as far apart as rates of 0.75 and 0.25.

        >>> round(po.best_response([[75], [25]], [1, 1], noise=po.Bounded(0, 100)).value, 4)
        0.2616
    """

    low: Any
    high: Any
    _: KW_ONLY
    clip: bool = False

    def __post_init__(self) -> None:
        vars(self).update(low=as_setting(self.low, "low"), high=as_setting(self.high, "high"))
        if max(depth_of(self.low), depth_of(self.high)) > 1:
            raise ValueError("low and high must each be a number, or one for each objective")
        if isinstance(self.low, float) and isinstance(self.high, float) and self.low >= self.high:
            raise ValueError(f"low must be below high; got {self.low} and {self.high}")
        if not isinstance(self.clip, bool):
            raise TypeError(f"clip must be True or False; got {self.clip!r}")

    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        low, high = arranged(self.low, [objectives], "low"), arranged(self.high, [objectives], "high")
        if (low >= high).any():
            c = int((low >= high).argmax())
            raise ValueError(
                f"low must be below high; {mention('objective', c, objectives[1])} has [{low[c]}, {high[c]}]"
            )
        families = tuple(
            Range(*limits, self.clip) for limits in zip(low.tolist(), high.tolist(), strict=True)
        )
        return ResolvedNoise(families, np.tile(high - low, (arms[0], 1)))

    def _arguments(self) -> dict[str, Any]:
        limits = {"low": plain(self.low), "high": plain(self.high)}
        return limits | {"clip": True} if self.clip else limits


@dataclass(frozen=True)
class Range(Laws):
    low: float
    high: float
    clip: bool = False

    def log_factors(self, stakes: Floats, centres: Floats, values: Floats, variances: Floats) -> Floats:
        """The linear bet of Lemma 5."""
        return np.log1p(stakes * (centres - values))

    def stake_limits(self, centres: Floats) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            return -WORST_LOSS / (centres - self.low), WORST_LOSS / (self.high - centres)

    def guess_variances(self, moments: Moments) -> Floats:
        """The empirical variance, with half an imagined sample at the greatest possible distance."""
        return (moments.scatters + moments.sigma**2 / 8) / moments.counts

    def intervals(self, moments: Moments, level: float) -> tuple[Floats, Floats]:
        """Where a mixture of linear bets, one for each side, is below twice the level (Theorem 5)."""
        width, level = self.high - self.low, level + math.log(2)
        variances = moments.scatters / moments.counts / width**2
        above_low = _least_mean(moments.counts, (moments.means - self.low) / width, variances, level)
        below_high = _least_mean(moments.counts, (self.high - moments.means) / width, variances, level)
        return self.low + width * above_low, self.high - width * below_high


def _least_mean(counts: Floats, means: Floats, variances: Floats, level: float) -> Floats:
    """A lower bound on the mean of outcomes that are not negative.

    By Lemma 9, a bet gains least from the two-point law with these moments that has an atom at 0.
    """
    means = np.maximum(means, 0.0)
    atom = means + variances / np.maximum(means, 1e-100)

    def log_terms(mean: Floats) -> Floats:
        at_atom = np.log1p(_FRACTIONS * (atom / mean - 1))
        gain = means / atom * at_atom + (1 - means / atom) * np.log1p(-_FRACTIONS)
        return counts * gain + np.log(_WEIGHTS / _WEIGHTS.sum())

    return first_excluded(log_terms, level, means, np.zeros(means.shape))
