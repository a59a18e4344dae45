"""The one record of what has been measured."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints

Pair: TypeAlias = tuple[int, int]
"""An arm and an item."""
Ask: TypeAlias = int | Pair


class Observations(NamedTuple):
    """Some samples, a row each."""

    arms: Ints
    values: Floats
    """n×d."""
    items: Ints | None = None
    """None unless the arms share items."""

    def only(self, rows: Any) -> Observations:
        return Observations(
            self.arms[rows], self.values[rows], None if self.items is None else self.items[rows]
        )

    def pairs(self) -> list[Pair]:
        assert self.items is not None
        return list(zip(self.arms.tolist(), self.items.tolist(), strict=True))


def joined(parts: Sequence[Observations]) -> Observations:
    """One or more sets of observations, one after the other."""
    if len(parts) == 1:
        return parts[0]
    arms, values, items = zip(*parts, strict=True)
    return Observations(
        np.concatenate(arms), np.concatenate(values), None if items[0] is None else np.concatenate(items)
    )
