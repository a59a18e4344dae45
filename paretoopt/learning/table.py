"""The result of each arm on each item, as far as it has been told."""

from __future__ import annotations

import math
import statistics
from array import array
from collections import Counter

import numpy as np

from paretoopt.learning.contrasts import contrasts_of
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.problems import BeatsControl
from paretoopt_solvers.arrays import Bools, Floats, Ints

ROUNDING = 2.0**-51
"""The relative error of an outcome that was typed as a decimal, or came from a few steps of arithmetic."""


class ItemTable:
    def __init__(self, objectives: int) -> None:
        self._objectives = objectives
        self._row_of: dict[int, int] = {}
        self.counts: Counter[int] = Counter()
        self._arms, self._items, self._values = array("q"), array("q"), array("d")

    def __len__(self) -> int:
        return len(self._arms)

    def __contains__(self, pair: tuple[int, int]) -> bool:
        return _key(*pair) in self._row_of

    def add(self, told: Observations) -> None:
        assert told.items is not None
        arms, items = told.arms.tolist(), told.items.tolist()
        self._row_of.update(zip(map(_key, arms, items), range(len(self), len(self) + len(arms)), strict=True))
        self.counts.update(arms)
        self._arms.extend(arms)
        self._items.extend(items)
        self._values.frombytes(told.values.tobytes())

    def all(self) -> Observations:
        """In the order told."""
        return Observations(
            np.array(self._arms), np.array(self._values).reshape(-1, self._objectives), np.array(self._items)
        )

    def values(self, arms: Ints, items: Ints) -> Floats:
        """A row for each of these pairs, with NaN for those that have not been told."""
        keys = map(_key, arms.tolist(), items.tolist())
        rows = np.fromiter((self._row_of.get(key, -1) for key in keys), np.int64, len(arms))
        values = np.full((len(rows), self._objectives), math.nan)
        if len(self):
            values[rows >= 0] = np.frombuffer(self._values).reshape(-1, self._objectives)[rows[rows >= 0]]
        return values


def _key(arm: int, item: int) -> int:
    return item << 32 | arm


def exact_means(values: Floats, noisy: Bools, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The means of one arm's n×d outcomes, and how far the rounding of those may move them.

    Each is the shortest decimal within that distance, so the mean of 0.1 and 0.2 is 0.15. An objective that
    is not `noisy` keeps its one value. Any `weights` average 1, and are rounded too.
    """
    rounding = ROUNDING if weights is None else 8 * ROUNDING
    values = values if weights is None else np.where(noisy, values * weights[:, None], values)
    roundings = rounding * np.abs(values).mean(axis=0) * noisy
    means = map(statistics.mean, values.T.tolist())
    return np.array(list(map(_shortest, means, roundings))), roundings


def _shortest(value: float, distance: float) -> float:
    """The number with the fewest decimal digits within this distance of a value."""
    candidates = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 18)))
    return next(candidate for candidate in candidates if abs(candidate - value) <= distance)


def tied(means: Floats, roundings: Floats, settings: Settings) -> Floats:
    """K×d exact means, or NaN, with the ties restored that rounding has broken."""
    equal = _equal_within(means, roundings)
    return _at_margins(equal, roundings, settings) if isinstance(settings.problem, BeatsControl) else equal


def _at_margins(means: Floats, roundings: Floats, settings: Settings) -> Floats:
    """A lead that misses its margin only by rounding, as 0.7 − 0.75 does −0.05, is made to reach it."""
    contrasts = contrasts_of(settings)
    if (control := contrasts.control) is None:
        return means
    signs = contrasts.compared.diagonal()
    scores = signs * means
    shortfalls = contrasts.margins - (scores - scores[control])
    is_near = (shortfalls > 0) & (shortfalls <= 2 * (roundings + roundings[control]))
    is_near[control] = False
    at_margins = scores[control] + contrasts.margins
    falls_short = at_margins - scores[control] < contrasts.margins
    return np.where(
        is_near, signs * np.where(falls_short, np.nextafter(at_margins, np.inf), at_margins), means
    )


def _equal_within(means: Floats, roundings: Floats) -> Floats:
    """The same means, each run of which that lie within rounding of each other made equal. NaN sorts last."""
    order = means.argsort(axis=0)
    ranked, slack = np.take_along_axis(means, order, 0), np.take_along_axis(roundings, order, 0)
    starts = np.ones(means.shape, bool)
    starts[1:] = ranked[1:] - ranked[:-1] > slack[1:] + slack[:-1]
    firsts = np.maximum.accumulate(np.where(starts, np.arange(len(means))[:, None], 0), axis=0)
    equal = np.empty(means.shape)
    np.put_along_axis(equal, order, np.take_along_axis(ranked, firsts, 0), 0)
    return equal
