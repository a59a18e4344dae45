"""Outcomes of 0 or 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from paretoopt.noise.bounded import Range
from paretoopt.noise.resolved import Axis, Model, ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Bernoulli(Model):
    """Outcomes of 0 or 1, with any dependence between objectives.

    Moving a rate from p to q costs kl(p, q) = p·ln(p/q) + (1−p)·ln((1−p)/(1−q)).

    Examples:
        >>> means = [[0.75], [0.25]]  # The two rates meet at 0.5, which costs 2·kl(0.75, 0.5).
        >>> round(po.best_response(means, [1, 1], noise=po.Bernoulli()).value, 4)
        0.2616
    """

    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        return ResolvedNoise((Binary(0.0, 1.0),) * objectives[0], np.ones((arms[0], objectives[0])))


@dataclass(frozen=True)
class Binary(Range):
    """The bets and the intervals of a range lose nothing on outcomes that lie at its two ends."""

    binary = True

    @property
    def support(self) -> str:
        return "0 or 1"

    def impossible(self, values: Floats) -> Bools:
        return (values != 0) & (values != 1)
