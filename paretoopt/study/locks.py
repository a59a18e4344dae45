"""Waiting for a study that is in use. Every wait says so, and can be interrupted."""

from __future__ import annotations

import logging
import math
import os
import threading
import time
import uuid
import weakref
from collections.abc import Callable
from typing import Any

UNCHANGED = "The study is as it was before this call"
"""How the message ends when a file cannot be used."""
_QUIET_SECONDS = 1.0
"""How long a wait lasts before it is announced."""
_FORK_SECONDS = 1.0
"""How long a fork waits for other threads to finish their calls."""

_locks: weakref.WeakValueDictionary[str, StudyLock] = weakref.WeakValueDictionary()
_orphans: list[StudyLock] = []
"""Kept alive, so that opening the file again finds the same lock."""
_forking = threading.local()


def wait_until(succeeds: Callable[[], bool], obstacle: str, patience: float = math.inf) -> None:
    """Try again and again, for at most `patience` seconds. The pauses are Python's, so Ctrl-C ends them."""
    start = time.monotonic()
    announced = False
    while not succeeds():
        waited = time.monotonic() - start
        if waited > patience:
            raise TimeoutError(f"{obstacle}, still after {patience:g} s. {UNCHANGED}")
        if waited > _QUIET_SECONDS and not announced:
            logging.getLogger("paretoopt").warning("Waiting: %s. Ctrl-C gives up.", obstacle)
            announced = True
        time.sleep(min(0.001 + waited / 10, 0.02))


def lock_of(file: str | None) -> StudyLock:
    """The lock that this process has for a file, or a new one for a study in memory."""
    key = os.path.realpath(file) if file else uuid.uuid4().hex
    return _locks.setdefault(key, StudyLock(file))


class StudyLock:
    """Lets one thread at a time use a study. That thread may take it again."""

    def __init__(self, file: str | None) -> None:
        self._file = file
        self._name = file or "the study"
        self.mutex = threading.RLock()
        self.orphaned = False
        """Whether it is held by a thread that a fork left behind."""

    def __reduce__(self) -> tuple[Any, ...]:
        return lock_of, (self._file,)

    def __enter__(self) -> None:
        # Asked first, since a new thread may get the identity of the one that was left behind.
        if self.orphaned:
            raise RuntimeError(
                f"this process was forked while another thread was using {self._name}, so it cannot use it. "
                "Start processes with the method 'spawn' or 'forkserver', or before any thread"
            )
        if not self.mutex.acquire(blocking=False):
            wait_until(lambda: self.mutex.acquire(timeout=0.1), f"another thread is using {self._name}")

    def __exit__(self, *exception: object) -> None:
        self.mutex.release()


def _all_locks() -> list[StudyLock]:
    # Unlike `values`, this is safe while other threads open studies.
    return [lock for reference in _locks.valuerefs() if (lock := reference())]


def _hold_for_fork() -> None:
    """Fork between calls, since a child can use neither half a tell nor SQLite's record of its locks."""
    deadline = time.monotonic() + _FORK_SECONDS
    _forking.held = []
    for lock in _all_locks():
        if not lock.orphaned and lock.mutex.acquire(timeout=max(deadline - time.monotonic(), 0)):
            _forking.held.append(lock)


def _release_after_fork() -> None:
    while _forking.held:
        _forking.held.pop().mutex.release()


def _find_orphans() -> None:
    _release_after_fork()
    for lock in _all_locks():
        if lock.mutex.acquire(blocking=False):
            lock.mutex.release()
        else:
            lock.orphaned = True
            _orphans.append(lock)


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(
        before=_hold_for_fork, after_in_parent=_release_after_fork, after_in_child=_find_orphans
    )
