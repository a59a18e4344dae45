"""The observations of a log as arrays, and the ids that make each of them count once."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from paretoopt.inputs import is_position
from paretoopt.learning.observations import Observations
from paretoopt.study.log import TELLS, Event, Log, Receipt
from paretoopt_solvers.arrays import Floats, Ints


def labels(names: Sequence[str] | int) -> list[str]:
    """Names, or positions as text where there is only a count."""
    return [str(n) for n in range(names)] if isinstance(names, int) else list(names)


def free_title(title: str, objectives: Sequence[str]) -> str:
    """The title of a column that is no objective, with as many underscores as set it apart from them."""
    while title in objectives:
        title += "_"
    return title


class Told:
    """Every observation of one log, in the order told. Each event is read once."""

    def __init__(self, objectives: int, shares_items: bool) -> None:
        self._width, self._shares_items = objectives + shares_items, shares_items
        self._events_read = 0
        self._packed = b"", b""
        self.batches: list[range] = []
        """The rows of each batch, as of the last `read`."""

    def read(self, log: Log) -> Observations:
        if self._events_read < len(log):
            arms, values, batches = bytearray(self._packed[0]), bytearray(self._packed[1]), list(self.batches)
            for event in log.events(self._events_read):
                if event.kind == "batch":
                    batches.append(range(len(arms) // 4, (len(arms) + len(event.packed_arms)) // 4))
                if event.kind in TELLS:
                    arms += event.packed_arms
                    values += event.packed_values
            # In one statement, so that Ctrl-C leaves no event half read.
            self._packed, self.batches, self._events_read = (bytes(arms), bytes(values)), batches, len(log)
        return Event("batch", 0.0, *self._packed).observations(self._shares_items, self._width)


def pack_rows(arms: Ints, values: Floats) -> Floats:
    """Each arm beside its values, so that equal observations have equal bytes."""
    return np.column_stack([arms, values + 0.0]).astype("<f8", order="C")  # Adding 0 turns −0 into 0.


def rows_digest(rows: Floats) -> bytes:
    """What a receipt keeps of its packed rows."""
    return hashlib.sha256(rows.tobytes()).digest()[:16]


class ExportedIds(NamedTuple):
    """An id for each row of an export, in which adjacent rows share the id of their batch."""

    ids: list[Any]
    times: list[Any]
    """The column `told_at`, by which a study knows its own export even where the ids are blank."""


def unseen(log: Log, ids: Any, arms: Ints, values: Floats, told: int) -> tuple[list[int], list[Receipt]]:
    """The rows that are no repeat of an earlier tell, and their receipts. `told` observations came before.

    `ids` is one id for all the rows, or one for each, with a blank for a row that has none.
    """
    packed = pack_rows(arms, values)
    rows: list[int] = []
    receipts: dict[str, Receipt] = {}
    for id, group in _groups(ids, len(arms)):
        if id is None:
            rows += group
            continue
        if not (isinstance(id, str) or is_position(id)) or id == "":
            raise TypeError(f"an id must be an integer or a string that is not empty; got {id!r}")
        digest = rows_digest(packed[group.start : group.stop])
        earlier = receipts.get(str(id)) or log.receipt(str(id))
        if earlier is None:
            receipts[str(id)] = Receipt(str(id), told + len(rows), len(group), digest)
            rows += group
        elif earlier.digest != digest:
            raise ValueError(f"id {id!r} was already told, with another arm or other values")
    return rows, list(receipts.values())


def _groups(ids: Any, row_count: int) -> Iterator[tuple[Any, range]]:
    """Each id with the rows that it covers."""
    if not isinstance(ids, Iterable) or isinstance(ids, str | bytes):
        yield ids, range(row_count)
        return
    cells = [_id_in(cell) for cell in (ids.ids if isinstance(ids, ExportedIds) else ids)]
    if len(cells) != row_count:
        raise ValueError(f"id must be one id, or one for each of the {row_count} rows; got {len(cells)}")
    if isinstance(ids, ExportedIds):
        first = 0
        for id, run in itertools.groupby(cells):
            end = first + len(list(run))
            yield id, range(first, end)
            first = end
    else:
        for row, id in enumerate(cells):
            yield id, range(row, row + 1)


def _id_in(cell: Any) -> Any:
    """None for a blank. pandas reads a blank as NaN, and the integers beside it as floats."""
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        if math.isnan(cell):
            return None
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return None if type(cell).__name__ == "NAType" else cell
