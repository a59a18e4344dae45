"""The counts and the moments of each arm."""

from typing import NamedTuple

import numpy as np

from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline


class ArmStatistics(NamedTuple):
    """An arm's sums are taken about its first observation, so that an offset costs no precision.

    Under a design, the learner's `counts` and `pending` go by action. `Sources.view` gives them by source, as
    the functions that set them beside the K×d moments need them.
    """

    samples: Ints
    """One entry: the number of observations."""
    counts: Ints
    pending: Ints
    """Asks not yet told."""
    means: Floats
    """0 for an arm with no observation."""
    origin: Floats
    sums: Floats
    squares: Floats


def new_statistics(arms: int, objectives: int, actions: int | None = None) -> ArmStatistics:
    samples, counts, pending = (np.zeros(size, np.int64) for size in (1, actions or arms, actions or arms))
    means, origin, sums, squares = (np.zeros((arms, objectives)) for _ in range(4))
    return ArmStatistics(samples, counts, pending, means, origin, sums, squares)


def copy_statistics(source: ArmStatistics, target: ArmStatistics) -> None:
    """Fill statistics of the same arms, which may have more after them."""
    for given, filled in zip(source, target, strict=True):
        filled[: len(given)] = given


@jit_inline
def record(statistics: ArmStatistics, arm: int, values: Floats) -> None:
    """Add one observation. It answers a pending ask of its arm, if there is one."""
    samples, counts, pending, means, origin, sums, squares = statistics
    samples[0] += 1
    counts[arm] += 1
    pending[arm] = max(pending[arm] - 1, 0)
    for c in range(len(values)):
        if counts[arm] == 1:
            origin[arm, c] = values[c]
        centred = values[c] - origin[arm, c]
        sums[arm, c] += centred
        squares[arm, c] += centred * centred
        means[arm, c] = origin[arm, c] + sums[arm, c] / counts[arm]


@jit
def record_rows(statistics: ArmStatistics, arms: Ints, values: Floats) -> None:
    for row in range(len(arms)):
        record(statistics, arms[row], values[row])


@jit_inline
def committed(statistics: ArmStatistics, arm: int) -> int:
    """The samples of an arm that are told or pending."""
    return statistics.counts[arm] + statistics.pending[arm]


@jit_inline
def scatter(statistics: ArmStatistics, arm: int, c: int) -> float:
    """The sum of squared deviations from the empirical mean."""
    count = np.maximum(statistics.counts[arm], 1)
    return np.maximum(statistics.squares[arm, c] - statistics.sums[arm, c] ** 2 / count, 0.0)


def cell_counts(statistics: ArmStatistics) -> Ints:
    """The counts as K×1, or as K×d where the objectives are measured apart."""
    return statistics.counts.reshape(len(statistics.means), -1)


def scatters(statistics: ArmStatistics) -> Floats:
    """The K×d scatters."""
    return np.maximum(statistics.squares - statistics.sums**2 / np.maximum(cell_counts(statistics), 1), 0.0)


def best_guess(statistics: ArmStatistics, noise: ResolvedNoise) -> Floats:
    """The empirical means, within the support. An arm with no observation is put with the average one."""
    means, seen = statistics.means, cell_counts(statistics) > 0
    if not seen.all():
        means = np.where(seen, means, (means * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1))
    return np.minimum(np.maximum(means, noise.low), noise.high)
