"""Turn a sampler's shares into a sequence of arms.

Under a threshold rule, every sampler but fixed shares and the optimistic game gives each arm about √(t/K)
and t^¾/2K of t samples, or more.
"""

from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.statistics import ArmStatistics, committed
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline


class Tracker(NamedTuple):
    shares: Floats
    """The current plan. It sums to 1."""
    credit: Floats
    """The sum of the plans so far, less the asks."""
    left: Ints
    """One entry: for how many more asks the plan holds."""
    explores: bool
    """Whether a starved arm goes first. An arm with no sample always does."""
    in_play: Bools


def new_tracker(in_play: Bools, explores: bool) -> Tracker:
    shares = in_play / in_play.sum()
    return Tracker(shares, np.zeros(len(shares)), np.zeros(1, np.int64), explores, in_play.copy())


@jit
def adopt_plan(tracker: Tracker, horizon: int) -> None:
    """Take up the shares that a sampler has just planned."""
    shares = tracker.shares
    total = 0.0
    arms = 0
    for arm in range(len(shares)):
        if tracker.in_play[arm]:
            total += shares[arm]
            arms += 1
    for arm in range(len(shares)):
        if not tracker.in_play[arm]:
            shares[arm] = 0.0
        else:
            shares[arm] = shares[arm] / total if 0 < total < np.inf else 1 / arms
    tracker.left[0] = horizon


@jit_inline
def is_starved(count: Any, arms: int, samples: Any) -> Any:
    """Whether a count is below √(t/K) or t^¾/2K. In Python it takes arrays too.

    Without this floor, ties between other arms could hide an unlucky best arm for long.
    """
    n, t = 1.0 * count, 1.0 * samples
    return (arms * n * n < t) | ((2 * arms * n) ** 4 < t**3)


@jit_inline
def next_arm(tracker: Tracker, statistics: ArmStatistics) -> int:
    """The arm furthest behind the sum of the plans, unless one is starved. It becomes pending."""
    shares, credit, left, explores, in_play = tracker
    rarest = 0
    fewest = -1
    for arm in range(len(shares)):
        if in_play[arm] and (fewest < 0 or committed(statistics, arm) < fewest):
            rarest = arm
            fewest = committed(statistics, arm)
    if fewest == 0 or (explores and is_starved(fewest, len(shares), statistics.samples[0])):
        statistics.pending[rarest] += 1
        left[0] = 0
        return rarest
    behind = 0
    for arm in range(len(shares)):
        credit[arm] += shares[arm]
        if shares[arm] > 0 and (credit[arm] > credit[behind] or shares[behind] == 0):
            behind = arm
    credit[behind] -= 1
    left[0] -= 1
    statistics.pending[behind] += 1
    return behind


@jit
def ask_tracker(tracker: Tracker, statistics: ArmStatistics) -> int:
    """`next_arm`, compiled for callers in Python."""
    return next_arm(tracker, statistics)


@jit_inline
def catch_up(statistics: ArmStatistics, weights: Floats, horizon: int, shares: Floats) -> None:
    """Set shares that bring the counts to these proportions, `horizon` asks from now."""
    total = horizon
    for arm in range(len(shares)):
        total += committed(statistics, arm)
    for arm in range(len(shares)):
        shares[arm] = max(total * weights[arm] - committed(statistics, arm), 0.0)
