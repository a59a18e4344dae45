"""One transaction on a SQLite file, with SQLite's errors put in the user's terms."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from paretoopt.study.locks import UNCHANGED, wait_until

_PATIENCE = 600.0
"""Seconds to wait for another connection's transaction."""
_SYNCHRONOUS = "EXTRA"
"""A commit waits until the file, its journal and their folder are on the disk."""
_SIGNS_OF_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_TOOBIG,
)


class DamageError(Exception):
    """What is wrong with a file. `transaction` turns it into a `ValueError` that names the file."""


@contextmanager
def transaction(path: Path, name: str, write: bool) -> Iterator[sqlite3.Connection]:
    """A connection whose changes are all on the disk when it ends, or none. Messages call the file `name`.

    It lasts for one transaction, so a study has nothing to close. It uses the rollback journal, not the
    write-ahead log, so a study at rest is one file.
    """
    try:
        # A path and no URI, in which SQLite refuses a Windows server's name. Its own wait ignores Ctrl-C.
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise OSError(f"{name}: {error}") from None
    try:
        with closing(connection):
            _execute_when_free(connection, f"PRAGMA synchronous = {_SYNCHRONOUS}", name)
            _execute_when_free(connection, "PRAGMA fullfsync = ON", name)
            _execute_when_free(connection, "BEGIN IMMEDIATE" if write else "BEGIN", name)
            _execute_when_free(connection, "PRAGMA schema_version", name)  # The first read takes the lock.
            _check_length(connection, path)
            yield connection
            _execute_when_free(connection, "COMMIT", name)
    except DamageError as error:
        raise _damaged(name, error) from None
    except sqlite3.DatabaseError as error:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            raise ValueError(f"{name} is not a paretoopt study, or its header is damaged") from None
        if _code(error) in _SIGNS_OF_DAMAGE:
            raise _damaged(name, error) from None
        raise OSError(f"{name}: {error}. {UNCHANGED}") from None


def pragma(connection: sqlite3.Connection, name: str) -> int | str:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def check_structure(connection: sqlite3.Connection) -> None:
    """Refuse a file whose pages do not form sound tables. This reads all of it."""
    verdict = str(pragma(connection, "integrity_check(1)"))
    if verdict != "ok":
        raise DamageError(verdict.splitlines()[-1])


def _check_length(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite notices a missing page, but reads the missing end of a page as zeros."""
    length = path.stat().st_size
    page_size = int(pragma(connection, "page_size"))
    if length % page_size and length < page_size * int(pragma(connection, "page_count")):
        raise DamageError("its end is cut off")


def _execute_when_free(connection: sqlite3.Connection, statement: str, name: str) -> None:
    def succeeds() -> bool:
        try:
            connection.execute(statement).fetchall()
        except UnicodeDecodeError:  # SQLite's message quotes the schema.
            raise DamageError("its schema is not text") from None
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True

    wait_until(succeeds, f"{name} is locked by another connection", _PATIENCE)


def _code(error: sqlite3.Error) -> int:
    """The primary result code. Text that cannot be decoded gives an error without one."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def _damaged(name: str, cause: Exception) -> ValueError:
    return ValueError(f"{name} is damaged ({str(cause)[:200]}). Restore it from a copy")
