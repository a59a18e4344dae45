"""Intervals for the means on shared items (Theorem 8). A pool's use the first items of a random order."""

import itertools
import math

import numpy as np

from paretoopt.learning.rules.items.order import Order
from paretoopt.learning.rules.items.table import ItemTable
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, scatters
from paretoopt.noise.gaussian import with_unknown_sigma
from paretoopt_solvers.arrays import Floats, Ints

STAKES = np.array([0.9, 0.7, 0.5, 0.3, 0.15, 0.07, 0.03, 0.01, 0.003])


def endless_intervals(settings: Settings, seen: ArmStatistics) -> tuple[Floats, Floats]:
    """K×d bounds on the means over endless items. Of a declared σ they use only whether it is 0."""
    noise = with_unknown_sigma(settings.noise)
    low, high = noise.intervals(seen.counts, seen.means, scatters(seen), settings.delta)
    exact = (noise.sigma == 0) & (seen.counts[:, None] > 0)
    return np.where(exact, seen.means, low), np.where(exact, seen.means, high)


def pool_intervals(
    settings: Settings, table: ItemTable, numbers: Ints, means: Floats
) -> tuple[Floats, Floats]:
    """K×d bounds on the pool's means. Each arm's come from the order of its entry in `numbers`."""
    noise, orders = settings.noise, {number: Order(settings, number) for number in set(numbers.tolist())}
    level = math.log(noise.sigma.size) - math.log(settings.delta)
    low, high = np.tile(noise.low, (len(means), 1)), np.tile(noise.high, (len(means), 1))
    for arm, told in enumerate(table.told):
        order = orders[numbers.item(arm)]
        first = table.values(arm, itertools.takewhile(told.__contains__, order.items(0, len(told))))
        known = table.values(arm, told)
        for c, family in enumerate(noise.families):
            if len(told) == order.size or (told and noise.sigma[arm, c] == 0):
                low[arm, c] = high[arm, c] = means[arm, c]
            elif family.ranged:
                start, width = family.low, family.high - family.low
                ends = unit_interval(
                    (first[:, c] - start) / width, (known[:, c] - start) / width, order.size, level
                )
                low[arm, c], high[arm, c] = (start + width * end for end in ends)
    return low, high


def unit_interval(first: Floats, told: Floats, size: float, level: float) -> tuple[float, float]:
    """Bounds on the mean of `size` outcomes in [0, 1], which ever fail with a chance of exp(−level) at most.

    `first` holds the outcomes at the first places of the order, and `told` all that are known.
    """
    level += math.log(2 * len(STAKES))
    low = max(_least_mean(first, size, level), told.sum() / size)
    high = 1 - max(_least_mean(1 - first, size, level), (1 - told).sum() / size)
    return low, high


def _least_mean(first: Floats, size: float, level: float) -> float:
    """The empirical Bernstein bound without replacement of Waudby-Smith and Ramdas (2020)."""
    if not len(first):
        return 0.0
    places = np.arange(len(first))
    before = np.cumsum(first) - first
    left = size - places
    squares = ((first - (before + 0.5) / (places + 1)) ** 2).sum()
    slack = ((-np.log1p(-STAKES) - STAKES) * squares + level) / STAKES
    return float(((first + before / left).sum() - slack.min()) / (size / left).sum())
