"""The outcome of each arm on each item, as far as it has been told."""

from __future__ import annotations

import statistics
from collections.abc import Iterable

import numpy as np

from paretoopt.learning.protocols import Arrays, Part
from paretoopt_solvers.arrays import Floats


class ItemTable(Part):
    def __init__(self, arms: int, objectives: int) -> None:
        self.told: list[dict[int, bytes]] = [{} for _ in range(arms)]
        """For each arm, the d values of each item."""
        self._objectives = objectives

    def values(self, arm: int, items: Iterable[int]) -> Floats:
        """A row for each of these items, which must have been told."""
        packed = b"".join(map(self.told[arm].__getitem__, items))
        return np.frombuffer(packed).reshape(-1, self._objectives)

    def exact_means(self, arm: int) -> Floats:
        """The means of all that is told of an arm. They are rounded once, so true ties stay ties."""
        values = self.values(arm, self.told[arm])
        return np.array([statistics.mean(column) for column in values.T.tolist()])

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
