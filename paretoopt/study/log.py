"""The log of a study, held in memory. `storage.FileLog` keeps the same in a file."""

from __future__ import annotations

import time
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paretoopt.learning.observations import Observations
from paretoopt.study.locks import lock_of
from paretoopt_solvers.arrays import Floats, Ints

TELLS = ("tell", "batch", "known")
"""The kinds of event that hold observations."""
_NO_TRANSACTION = nullcontext()


class Event(NamedTuple):
    kind: str
    """Such as "ask", "cancel", "tell" (one observation), "batch" (any number, weighed together),
    "known" (a batch that cost nothing) or "add".

    A log keeps events of any kind, whatever bytes they hold.
    """
    time: float
    """Seconds since 1970."""
    packed_arms: bytes
    """Little-endian 32-bit positions."""
    packed_values: bytes
    """Little-endian 64-bit floats: d of them for each observation.

    In a study with items, each observation has its item first, and each ask has its item alone.
    """

    @classmethod
    def now(cls, kind: str, arms: ArrayLike = (), values: ArrayLike = ()) -> Event:
        return cls(kind, time.time(), np.asarray(arms, "<i4").tobytes(), np.asarray(values, "<f8").tobytes())

    @classmethod
    def single(cls, kind: str, arm: int) -> Event:
        """`now` for one arm, without building an array."""
        return cls(kind, time.time(), arm.to_bytes(4, "little"), b"")

    @classmethod
    def of_tell(cls, kind: str, told: Observations) -> Event:
        return cls.now(
            kind, told.arms, told.values if told.items is None else np.column_stack([told.items, told.values])
        )

    def observations(self, shares_items: bool, width: int = -1) -> Observations:
        """The inverse of `of_tell`. An event with no rows needs their `width`."""
        table = self.values.reshape(len(self.packed_arms) // 4, width)
        if not shares_items:
            return Observations(self.arms, table)
        return Observations(self.arms, np.ascontiguousarray(table[:, 1:]), table[:, 0].astype(np.int64))

    @classmethod
    def of_asks(cls, kind: str, asks: list[Any]) -> Event:
        """An ask or a cancellation, of arms or of pairs of an arm and an item.

        An ask has none if it drew a block that the budget did not let it hand out.
        """
        if asks and isinstance(asks[0], tuple):
            return cls.now(kind, *zip(*asks, strict=True))
        return cls.single(kind, asks[0]) if len(asks) == 1 else cls.now(kind, asks)

    @property
    def asks(self) -> list[Any]:
        """The inverse of `of_asks`."""
        arms = self.arms.tolist()
        return list(zip(arms, map(int, self.values), strict=True)) if self.packed_values else arms

    @property
    def arms(self) -> Ints:
        return np.frombuffer(self.packed_arms, "<i4").astype(np.int64)

    @property
    def values(self) -> Floats:
        return np.frombuffer(self.packed_values, "<f8").astype(float)


class Receipt(NamedTuple):
    """What was told under an id."""

    id: str
    first: int
    """How many observations came before it."""
    size: int
    digest: bytes


class Log:
    """Events in order, the receipts of tells that had an id, and a few named records.

    Every other method is called inside `transaction`, by a thread that holds `lock`.
    """

    is_file = False

    def __init__(self) -> None:
        self.lock = lock_of(None)
        self._kinds: list[str] = []
        self._times, self._arm_ends, self._value_ends = array("d"), array("q", [0]), array("q", [0])
        self._arms, self._values = bytearray(), bytearray()
        """The events, by column: a long run has millions."""
        self._receipts: dict[str, Receipt] = {}
        self._records: dict[str, Any] = {}

    def transaction(self, write: bool) -> AbstractContextManager[Any]:
        """Keeps other processes from writing, of which memory has none."""
        return _NO_TRANSACTION

    def __len__(self) -> int:
        return len(self._kinds)

    def events(self, start: int = 0) -> Iterator[Event]:
        """Those after the first `start`."""
        for n in range(start, len(self)):
            arms = self._arms[self._arm_ends[n] : self._arm_ends[n + 1]]
            values = self._values[self._value_ends[n] : self._value_ends[n + 1]]
            yield Event(self._kinds[n], self._times[n], bytes(arms), bytes(values))

    def append(self, event: Event, receipts: Iterable[Receipt] = ()) -> None:
        """An event counts once it has its kind. Any part of one that was cut short is dropped."""
        kind, when, arms, values = event
        count = len(self._kinds)
        if len(self._times) > count:
            del self._arms[self._arm_ends[count] :], self._values[self._value_ends[count] :]
            del self._arm_ends[count + 1 :], self._value_ends[count + 1 :], self._times[count:]
        self._times.append(when)
        self._arms += arms
        self._values += values
        self._arm_ends.append(len(self._arms))
        self._value_ends.append(len(self._values))
        self._kinds.append(kind)
        for receipt in receipts:
            self._receipts[receipt.id] = receipt

    def receipt(self, id: str) -> Receipt | None:
        return self._receipts.get(id)

    def receipts(self) -> Iterator[Receipt]:
        return iter(self._receipts.values())

    def get(self, name: str) -> Any:
        return self._records.get(name)

    def put(self, name: str, value: str | bytes) -> None:
        self._records[name] = value

    def get_arrays(self, name: str) -> Mapping[str, np.ndarray]:
        return self._records[name]

    def put_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        """They are kept, so nothing may change them afterwards."""
        self._records[name] = arrays
