"""Waiting for the compiler, so that the wait can be shown and Ctrl-C ends it.

Numba must not be interrupted: its tables would be left half filled, and LLVM is deaf for seconds. So the main
thread leaves the work to another, which gives up between two of the compiler's passes if nobody waits for it.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from paretoopt_solvers.waiting import hears_ctrl_c, in_another_thread

_watchers: list[Callable[[bool], None]] = []
_halt: ContextVar[threading.Event | None] = ContextVar("halt", default=None)


class Halted(BaseException):
    """The compiler gave up. It is no `Exception`, which Numba would take for a fault in the kernel."""


@contextlib.contextmanager
def on_compiling(watcher: Callable[[bool], None]) -> Iterator[None]:
    """Within the block, the watcher is called with True before a kernel is compiled, and False after."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


@contextlib.contextmanager
def announced() -> Iterator[None]:
    """A pause of which the watchers are told."""
    watchers = list(_watchers)
    try:
        for watcher in watchers:
            watcher(True)
        yield
    finally:
        for watcher in watchers:
            watcher(False)


@contextlib.contextmanager
def halted_by(halt: threading.Event | None) -> Iterator[None]:
    """For a thread that hears no Ctrl-C: what it compiles within the block is given up once `halt` is set."""
    token = _halt.set(halt)
    try:
        yield
    finally:
        _halt.reset(token)


def check_halt() -> None:
    halt = _halt.get()
    if halt is not None and halt.is_set():
        raise Halted


def off_the_main_thread(work: Callable[[], Any]) -> Any:
    """Do the compiler's work, and return its result."""
    if not hears_ctrl_c():
        return work()
    halt = threading.Event()
    try:
        with halted_by(halt):
            return in_another_thread(work, daemon=False)  # A process must not end while LLVM is at work.
    finally:
        halt.set()
