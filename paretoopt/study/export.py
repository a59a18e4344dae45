"""The observations of a study as CSV."""

from __future__ import annotations

import csv
import itertools
import math
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

import numpy as np

from paretoopt.files import replacing
from paretoopt.learning.items import Items
from paretoopt.learning.observations import joined
from paretoopt.learning.sources import Sources
from paretoopt.model.actions import resolve_design
from paretoopt.model.design import Design
from paretoopt.study.changes import current_settings
from paretoopt.study.log import TELLS, Log
from paretoopt.study.observations import ExportedIds, free_title, labels
from paretoopt.study.storage import FileLog
from paretoopt_solvers.arrays import Floats, Ints

_OTHER_FORMATS = re.compile(
    r".*\.(xls[xmb]?|ods|numbers|tsv|tab|jsonl?|xml|html?|pdf|parquet|feather|pkl|np[yz]|db|sqlite3?|zip|gz|bz2|xz)"
)


def as_text(name: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    is_formula = name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r"))
    return f"'{name}" if is_formula else name


def _from_text(cell: Any) -> Any:
    """The name for which `as_text` wrote this cell. Any other cell is returned as it is."""
    return cell[1:] if isinstance(cell, str) and cell and as_text(cell[1:]) == cell else cell


def _sources_of(settings: dict[str, Any]) -> Sources:
    """Constraints have no bearing on what an action measures."""
    design = settings.get("design") and Design.from_json(settings["design"] | {"constrained": False})
    return Sources.of_design(resolve_design(design, settings["arms"], settings["objectives"]))


class Export:
    """A study's observations in the order told, from `Export.of`. Writing them holds no one up.

    Examples:
        >>> import os, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = os.path.join(folder, "trial.db")
        ...     study = po.Study(["old", "new"], ["gain"], noise=po.Gaussian(1), storage=path)
        ...     told = study.tell("new", [2.5])
        ...     [row[:2] for row in po.Export.of(path).rows()]
        [['arm', 'gain'], ['new', 2.5]]
    """

    def __init__(self, log: Log) -> None:
        settings = current_settings(log)
        self._arms = labels(settings["arms"])
        self._objectives = labels(settings["objectives"])
        self._items = Items.from_json(settings)
        self._has_items = self._items is not None
        self._sources = _sources_of(settings)
        self._has_actions = bool(settings.get("design") and settings["design"]["actions"])
        self._tells = [event for event in log.events() if event.kind in TELLS]
        self._ids: dict[int, str] = {}
        for receipt in log.receipts():
            self._ids |= dict.fromkeys(range(receipt.first, receipt.first + receipt.size), receipt.id)

    @classmethod
    def of(cls, storage: str | os.PathLike[str]) -> Export:
        """From a study's file. It needs no learner, so not your own problem or sampler either."""
        log = FileLog(storage)
        with log.transaction(write=False):
            return cls(log)

    def __len__(self) -> int:
        return sum(len(event.packed_arms) for event in self._tells) // 4

    @property
    def encoding(self) -> str:
        """Excel reads UTF-8 only after a byte-order mark, which other programs may not expect."""
        texts = [*self._arms, *self._objectives, *self._ids.values()]
        texts += map(str, (self._items and self._items.ids) or ())
        return "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"

    def rows(self) -> Iterator[list[Any]]:
        """The header, and then the observations. A play has a row for each result, and blanks elsewhere."""
        extra = ["item"] * self._has_items + ["action", "play"] * self._has_actions
        yield [
            self._title("arm"),
            *map(self._title, extra),
            *self._objectives,
            self._title("id"),
            self._title("told_at"),
        ]
        number = 0
        for event in self._tells:
            time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
            told = event.observations(self._has_items, self._sources.play_width + self._has_items)
            results, plays = self._sources.by_arm(told), self._sources.slots_of(told.arms)[0].tolist()
            for play, arm, values in zip(plays, results.arms, results.values.tolist(), strict=True):
                cells: list[Any] = []
                if self._items and told.items is not None:
                    cells.append(self._items.id(told.items.item(play)))
                cells += [told.arms.item(play), number + play] * self._has_actions
                cells += ["" if math.isnan(value) else value for value in values]
                yield [self._arms[arm], *cells, self._ids.get(number + play, ""), time]
            number += len(told.arms)

    def _title(self, title: str) -> str:
        return free_title(title, self._objectives)

    def starts_with(self, arms: Ints, values: Floats, times: list[Any]) -> bool:
        """Whether these are the first observations, with their times, as in an earlier export."""
        own = list(itertools.islice(self.rows(), 1, 1 + len(arms)))
        if not own or len(own) != len(arms):
            return False
        first = joined([event.observations(False) for event in self._tells[: len(arms)]]).only(
            slice(len(arms))
        )
        same_arms = np.array_equal(first.arms, arms)
        # Unless asked to, pandas does not read the last digit exactly.
        same_values = np.allclose(first.values, values, rtol=1e-12, atol=1e-15)
        same_times = [row[-1] for row in own] == [str(time).replace(" ", "T") for time in times]
        return same_arms and same_values and same_times

    @staticmethod
    def ids_in(path: str, ids: list[str]) -> Any:
        """What `tell` takes as `id` for a file's column of them. By it a study knows its own export."""
        if not os.path.isfile(path) or not _is_export(path):
            return ids
        _, *times = (row[-1] for row in _read_cells(path))
        return ExportedIds([_from_text(cell) for cell in ids], times)

    def write(self, file: TextIO) -> None:
        """As CSV, to an open file."""
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        for row in self.rows():
            writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in row])

    def save(self, path: Any) -> None:
        """Write a file whole or not at all, unless that would replace anything but an earlier export."""
        path = os.fsdecode(os.path.expanduser(path))
        if os.path.isfile(path) and os.path.getsize(path) and not _is_export(path):
            raise ValueError(
                f"{path} is not an export as it was written, and exporting would overwrite it. "
                "Choose another name, or delete it first"
            )
        if other := _OTHER_FORMATS.fullmatch(path.lower()):
            raise ValueError(f"an export is CSV, not {other[1]}. Choose a name that ends in .csv")
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device cannot be replaced.
            with open(path, "w", encoding=self.encoding, newline="") as file:
                self.write(file)
            return
        with replacing(path, self.encoding) as draft:
            self.write(draft)


def ids_in_frame(frame: Any, ids: Any) -> Any:
    """The ids of a data frame's rows, marked as an export's if the frame is one."""
    if not _is_export_header(list(frame.columns)) or np.ndim(ids) != 1:
        return ids
    return ExportedIds([_from_text(cell) for cell in ids], list(frame[frame.columns[-1]]))


def _is_export_header(titles: list[Any]) -> bool:
    bare = [str(title).rstrip("_") for title in titles]
    return bare[:1] + bare[-2:] == ["arm", "id", "told_at"]


def _is_export(path: str) -> bool:
    """Whether a file has an export's header, and the time of a tell at the end of every row below it."""
    rows = _read_cells(path)
    try:
        header = next(rows, [])
        return _is_export_header(header) and all(
            len(row) == len(header) and str(row[-1]).endswith("+00:00") for row in rows
        )
    except (ValueError, csv.Error):  # Text without quotes, or in another encoding.
        return False


def _read_cells(path: str) -> Iterator[list[Any]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        yield from filter(None, csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
