"""The log of a study in a SQLite file. docs/study-files.md describes the formats, which never change."""

from __future__ import annotations

import errno
import io
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from paretoopt.study import database
from paretoopt.study.changes import current_settings
from paretoopt.study.checksums import Head, checksum, event_checksum, receipts_checksum
from paretoopt.study.database import DamageError, check_structure, pragma
from paretoopt.study.format_1 import check_format_1
from paretoopt.study.locks import lock_of
from paretoopt.study.log import Event, Log, Receipt
from paretoopt.study.migrate import with_current_rule
from paretoopt.study.settings import FORMAT
from paretoopt_solvers import interrupts

_APPLICATION = int.from_bytes(b"PRTO")
_CHECKED_WHOLE = 2**23
"""A file of up to this many bytes is checked whole when it is opened, and a longer one as it is read."""
_EVENTS_TABLE = (
    "CREATE TABLE events (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, time REAL NOT NULL, "
    "arms BLOB NOT NULL, data BLOB NOT NULL, checksum BLOB NOT NULL)"
)
_HEAD_TABLE = "CREATE TABLE head (value TEXT NOT NULL, checksum BLOB NOT NULL)"
_OTHER_TABLES = (
    "CREATE TABLE records (name TEXT PRIMARY KEY, value NOT NULL)",
    "CREATE TABLE receipts (id TEXT PRIMARY KEY, first INTEGER NOT NULL, size INTEGER NOT NULL, "
    "digest BLOB NOT NULL) WITHOUT ROWID",
)


class FileLog(Log):
    """Whatever it reads is checked. A file in an older format is read as it is, and upgraded by a change."""

    is_file = True

    def __init__(self, path: str | os.PathLike[str], records: dict[str, Any] | None = None) -> None:
        """Open a study. Given its first `records`, start one if the file is missing or empty."""
        self._name = os.fspath(path)
        if self._name in ("", "-", ":memory:"):
            raise ValueError(
                f"a study's file needs a name such as trial.db; got {self._name!r}. "
                "In Python, storage=None keeps a study in memory"
            )
        self.path = Path(path).expanduser().absolute()
        self.lock = lock_of(str(self.path))
        self._head: Head | None = None
        """As of this transaction; None in format 1."""
        self._changed = False
        self._receipts_checked = False
        self._latest: tuple[int, float | None] = (0, None)
        """The number and the time of the latest event seen, by which a replaced file is noticed."""
        if records is not None and not self._is_started():
            self._create(records)
        with self._connect(write=False):
            self._read_head()
            if self._head is None or self.path.stat().st_size <= _CHECKED_WHOLE:
                self._check_whole()
            self._identity = self.get("identity")
            self.settings = with_current_rule(
                json.loads(self.get("settings")), changed=bool(self.get("arms"))
            )
            self.current_settings = current_settings(self) | {
                name: self.settings[name] for name in ("stopping", "rule")
            }
            """As of this moment, with the arms that have been added."""

    def _is_started(self) -> bool:
        # A journal may be that of a creation that was cut short, and then opening the file empties it.
        has_journal = os.path.exists(f"{self.path}-journal")
        return self.path.exists() and self.path.stat().st_size > 0 and not has_journal

    def _create(self, records: dict[str, Any]) -> None:
        if not self.path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "its folder does not exist", self._name)
        with self._connect(write=True, create=True):
            if self.path.stat().st_size:  # Another process was quicker.
                return
            self._sql.execute(f"PRAGMA application_id = {_APPLICATION}")
            for statement in _OTHER_TABLES:
                self._sql.execute(statement)
            self._start_checksums()
            for name, value in records.items():
                self.put(name, value)
            self.put("identity", uuid.uuid4().hex)

    def _set_format(self) -> None:
        self._sql.execute(f"PRAGMA user_version = {FORMAT}")
        self._version = FORMAT

    def _start_checksums(self) -> Head:
        self._set_format()
        self._sql.execute(_EVENTS_TABLE)
        self._sql.execute(_HEAD_TABLE)
        self._head = Head()
        self._sql.execute("INSERT INTO head VALUES (?, ?)", self._head.to_row())
        return self._head

    @contextmanager
    def _connect(self, write: bool, create: bool = False) -> Iterator[None]:
        if not create and not self.path.is_file():
            raise FileNotFoundError(errno.ENOENT, "there is no study file of this name", self._name)
        with interrupts.held(), self.lock, database.transaction(self.path, self._name, write) as self._sql:
            self._changed = False
            try:
                yield
                if self._changed and self._head:
                    self._sql.execute("UPDATE head SET value = ?, checksum = ?", self._head.to_row())
            finally:
                del self._sql

    def _one(self, query: str, *arguments: Any) -> Any:
        row = self._sql.execute(query, arguments).fetchone()
        return row and row[0]

    def _has_table(self, name: str) -> bool:
        return self._one("SELECT count(*) FROM sqlite_master WHERE name = ?", name) > 0

    def _read_head(self) -> None:
        if pragma(self._sql, "application_id") != _APPLICATION:
            if all(map(self._has_table, ("events", "receipts", "records"))):
                raise DamageError("its application id has changed")
            raise ValueError(f"{self._name} is not a paretoopt study")
        version = int(pragma(self._sql, "user_version"))
        if version > FORMAT:
            raise ValueError(
                f"{self._name} is a study in format {version}, and this release reads up to format {FORMAT}. "
                "Upgrade paretoopt to open it. If no later release wrote it, it is damaged"
            )
        self._version = version
        if version >= 2:
            self._head = Head.from_rows(self._sql.execute("SELECT value, checksum FROM head").fetchall())
        elif version == 1 and not self._has_table("head"):
            self._head = None
        else:
            raise DamageError("its format's number has changed")

    def _check_whole(self) -> None:
        check_structure(self._sql)
        if self._head is None:
            names = {name for (name,) in self._sql.execute("SELECT name FROM records")}
            if not names <= {"settings", "identity", "snapshot", "result"}:
                raise DamageError("it holds an unknown record")
            check_format_1(self, self._stored("snapshot"))
            return
        for name in self._head.records.keys() - {"snapshot"}:  # That of an older format is never read.
            self.get(name)
        for _ in self.events():
            pass
        self._check_receipts()

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        """All of it is on the disk when it ends, or none of it."""
        with self._connect(write):
            self._read_head()
            number, time = self._latest
            if self.get("identity") != self._identity or self._time_of(number) != time:
                raise ValueError(f"{self._name} was replaced while this study was open. Load it again")
            yield
            latest = len(self), self._time_of(len(self))
        self._latest = latest

    def _time_of(self, number: int) -> float | None:
        return self._one("SELECT time FROM events WHERE number = ?", number)

    def _head_to_change(self) -> Head:
        self._changed = True
        if self._head and self._version < FORMAT:  # Later formats only add to what the same tables may hold.
            self._set_format()
            self._sql.execute("DELETE FROM records WHERE name = 'snapshot'")
            self._head.records.pop("snapshot", None)
        return self._head or self._upgrade()

    def _upgrade(self) -> Head:
        """Give format 1 its checksums, within the transaction of the change that calls for it."""
        self._check_whole()  # Checksums would vouch for any damage that is there now.
        records = {name: self.get(name) for name in ("settings", "identity", "result")}
        self._sql.execute("ALTER TABLE events RENAME TO old_events")
        head = self._start_checksums()
        old_events = self._sql.execute("SELECT kind, time, arms, data FROM old_events ORDER BY number")
        for row in old_events:
            self.append(Event._make(row))
        self._sql.execute("DROP TABLE old_events")
        head.receipts = receipts_checksum(self._stored_receipts())
        self._sql.execute("DELETE FROM records")
        for name, value in records.items():
            if value is not None:
                self.put(name, value)
        return head

    def __len__(self) -> int:
        if self._head is None:
            return self._one("SELECT max(number) FROM events") or 0
        return self._head.events

    def events(self, start: int = 0) -> Iterator[Event]:
        """Those after the first `start`. A lost end shows only if they are read to the end."""
        if self._head is None:
            return self._unchained_events(start)
        return self._chained_events(start, self._head)

    def _unchained_events(self, start: int) -> Iterator[Event]:
        query = "SELECT number, kind, time, arms, data FROM events WHERE number > ? ORDER BY number"
        for number, row in enumerate(self._sql.execute(query, (start,)), start + 1):
            if row[0] != number:
                raise DamageError(f"event {number} is gone")
            yield Event._make(row[1:])

    def _chained_events(self, start: int, head: Head) -> Iterator[Event]:
        chain = self._one("SELECT checksum FROM events WHERE number = ?", start) if start else b""
        query = "SELECT kind, time, arms, data, checksum FROM events WHERE number > ? ORDER BY number"
        for number, row in enumerate(self._sql.execute(query, (start,)), start + 1):
            event = Event._make(row[:4])
            chain = event_checksum(chain, number, event)
            if chain != row[4]:
                raise DamageError(f"event {number} has changed or is gone")
            yield event
        if chain != bytes.fromhex(head.chain):
            raise DamageError("its latest events are gone")

    def append(self, event: Event, receipts: Iterable[Receipt] = ()) -> None:
        head = self._head_to_change()
        head.events += 1
        chain = event_checksum(bytes.fromhex(head.chain), head.events, event)
        self._sql.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (head.events, *event, chain))
        head.chain = chain.hex()
        receipts = list(receipts)
        self._sql.executemany("INSERT INTO receipts VALUES (?, ?, ?, ?)", receipts)
        head.receipts = receipts_checksum(receipts, head.receipts)

    def receipt(self, id: str) -> Receipt | None:
        if not self._receipts_checked:  # Only all of them together show that an id is not among them.
            self._check_receipts()
        query = "SELECT id, first, size, digest FROM receipts WHERE id = ?"
        row = self._sql.execute(query, (id,)).fetchone()
        return row and Receipt._make(row)

    def receipts(self) -> Iterator[Receipt]:
        self._check_receipts()
        return self._stored_receipts()

    def _stored_receipts(self) -> Iterator[Receipt]:
        return map(Receipt._make, self._sql.execute("SELECT id, first, size, digest FROM receipts"))

    def _check_receipts(self) -> None:
        if self._head and receipts_checksum(self._stored_receipts()) != self._head.receipts:
            raise DamageError("the ids of its observations have changed")
        self._receipts_checked = True

    def get(self, name: str) -> Any:
        value = self._stored(name)
        if self._head is None:
            return value
        found = checksum(value).hex() if isinstance(value, str | bytes) else None
        if found == self._head.records.get(name):
            return value if found else None
        raise DamageError(f"the record {name!r} has changed")

    def _stored(self, name: str) -> Any:
        return self._one("SELECT value FROM records WHERE name = ?", name)

    def put(self, name: str, value: str | bytes) -> None:
        head = self._head_to_change()
        self._sql.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (name, value))
        head.records[name] = checksum(value).hex()

    def get_arrays(self, name: str) -> Mapping[str, np.ndarray]:
        with np.load(io.BytesIO(self.get(name)), allow_pickle=False) as arrays:
            return dict(arrays)

    def put_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        self.put(name, file.getvalue())
