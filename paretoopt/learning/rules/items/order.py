"""The order in which the items are taken. A *place* is a position in it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paretoopt.learning.settings import Settings


class Order:
    """Endless items come as 0, 1, 2, …. A pool is shuffled, afresh for each `number`."""

    def __init__(self, settings: Settings, number: int) -> None:
        self.is_pool = isinstance(settings.items, int)
        self.size = settings.items if isinstance(settings.items, int) else math.inf
        if isinstance(settings.items, int):
            digits = [(settings.seed >> shift) & 0xFFFFFFFF for shift in (0, 32)]
            # NumPy keeps the stream of this class for ever, so a stored study replays in any release.
            self._items = np.random.RandomState([*digits, number]).permutation(settings.items)
            self._places = np.empty_like(self._items)
            self._places[self._items] = np.arange(settings.items)

    def items(self, start: int, end: int) -> Sequence[int]:
        """The items from one place up to another."""
        return self._items[start:end].tolist() if self.is_pool else range(start, end)

    def place_of(self, item: int) -> int:
        return self._places.item(item) if self.is_pool else item
