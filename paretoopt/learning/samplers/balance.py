"""Top-two and Track-and-Stop, which both feed the cheapest piece of the alternative.

At w* each arm's weight is its part w_k·KL_k of the cost, averaged over the cheapest pieces. That is the
information-directed selection of You, Qin, Wang and Yang (2023), with the oracle naming the piece.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision, until_look
from paretoopt.learning.oracle import respond
from paretoopt.learning.protocols import CompiledSampler, Sampler, plan
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, committed
from paretoopt.learning.tracking import catch_up
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.jit import jit, jit_helper

STEP = 0.04
"""By what share one step raises the cost of the cheapest piece."""
STEPS = 32
"""How many steps Track-and-Stop takes towards w* at each look."""


@jit
def _apportion(weights: Floats, value: float, shares: Floats) -> float:
    """Turn a gradient into each arm's part of the value, and return the weight that would double it."""
    slope = 0.0
    for arm in range(len(shares)):
        gradient = shares[arm] / value if 0 < value < math.inf and weights[arm] > 0 else 0.0
        shares[arm] = weights[arm] * gradient
        slope += shares[arm] * gradient
    return 1 / slope if slope > 0 else 0.0


@jit
def _move(weights: Floats, shares: Floats, step: float) -> None:
    for arm in range(len(weights)):
        weights[arm] = (weights[arm] + step * shares[arm]) / (1 + step)


@jit_helper
def balance(oracle: Any, means: Floats, weights: Floats, work: Floats, steps: int, step: float) -> float:
    """Move weights that sum to 1 towards w*, and return the best value met: a lower bound on 1/T*."""
    best = 0.0
    for _ in range(steps):
        value = respond(oracle, means, weights, work)
        best = max(best, value)
        if not 0 < value < math.inf:
            break
        _move(weights, work, step * _apportion(weights, value, work))
    return best


class TopTwo(NamedTuple):
    """Samples the arms that the cheapest alternative moves."""

    counts: Floats


def top_two(settings: Settings) -> Sampler:
    return CompiledSampler(TopTwo(np.zeros(settings.sources.actions)), uses_oracle=True)


@jit
def _count(statistics: ArmStatistics, counts: Floats) -> None:
    for arm in range(len(counts)):
        counts[arm] = committed(statistics, arm)


@plan.register(TopTwo)
@jit_helper
def _plan_top_two(
    sampler: TopTwo, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats
) -> int:
    _count(statistics, sampler.counts)
    value = respond(oracle, decision.means, sampler.counts, shares)
    doubling = _apportion(sampler.counts, value, shares)
    return 1 + int(STEP * doubling if doubling else statistics.samples[0] / 256)


class TrackAndStop(NamedTuple):
    """Keeps the counts near w* of the empirical means (Garivier and Kaufmann, 2016)."""

    weights: Floats


def track_and_stop(settings: Settings) -> Sampler:
    arms = settings.sources.actions
    return CompiledSampler(TrackAndStop(np.full(arms, 1 / arms)), uses_oracle=True)


@plan.register(TrackAndStop)
@jit_helper
def _plan_tracking(
    sampler: TrackAndStop, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats
) -> int:
    horizon = until_look(statistics, decision)
    if balance(oracle, decision.means, sampler.weights, shares, STEPS, STEP) > 0:
        catch_up(statistics, sampler.weights, horizon, shares)
    else:  # At a tie every allocation is worth 0.
        shares[:] = 1.0
    return horizon
