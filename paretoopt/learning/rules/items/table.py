"""The outcome of each arm on each item, as far as it has been told."""

from __future__ import annotations

import statistics
from collections.abc import Iterable

import numpy as np

from paretoopt.learning.protocols import Arrays, Part
from paretoopt_solvers.arrays import Bools, Floats

ROUNDING = 2.0**-51
"""The relative error of an outcome that was typed as a decimal, or came from a few steps of arithmetic."""


class ItemTable(Part):
    def __init__(self, arms: int, objectives: int) -> None:
        self.told: list[dict[int, bytes]] = [{} for _ in range(arms)]
        """For each arm, the d values of each item."""
        self._objectives = objectives

    def values(self, arm: int, items: Iterable[int]) -> Floats:
        """A row for each of these items, which must have been told."""
        packed = b"".join(map(self.told[arm].__getitem__, items))
        return np.frombuffer(packed).reshape(-1, self._objectives)

    def exact_means(self, arm: int, noisy: Bools) -> tuple[Floats, Floats]:
        """The means of all that is told of an arm, and how far the rounding of its outcomes may move them.

        Each is the shortest decimal within that distance, so the mean of 0.1 and 0.2 is 0.15. An objective
        that is not `noisy` keeps its one value.
        """
        values = self.values(arm, self.told[arm])
        roundings = ROUNDING * np.abs(values).mean(axis=0) * noisy
        means = map(statistics.mean, values.T.tolist())
        return np.array(list(map(_shortest, means, roundings))), roundings

    def save(self) -> Arrays:
        return {
            "counts": np.array([len(told) for told in self.told]),
            "items": np.concatenate([np.fromiter(told, np.int64) for told in self.told]),
            "values": np.concatenate([self.values(arm, told) for arm, told in enumerate(self.told)]),
        }

    def restore(self, saved: Arrays) -> None:
        ends = np.cumsum(saved["counts"])[:-1]
        rows = np.ascontiguousarray(saved["values"]).view(f"V{8 * self._objectives}").ravel()
        parts = zip(np.split(saved["items"], ends), np.split(rows, ends), strict=True)
        self.told = [dict(zip(items.tolist(), values.tolist(), strict=True)) for items, values in parts]


def _shortest(value: float, distance: float) -> float:
    """The number with the fewest decimal digits within this distance of a value."""
    candidates = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 18)))
    return next(candidate for candidate in candidates if abs(candidate - value) <= distance)
