"""Wait for a long call into LAPACK, a solver or the compiler, which hears no Ctrl-C, in a way that does."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

LARGE = 20_000
"""A call on a matrix with fewer entries ends at once, and a thread would only slow it."""


def interruptibly(entries: int, function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Call a function that works on a matrix of so many entries, and changes nothing that is used again.

    A large call runs in a thread of its own. After Ctrl-C it runs on to its end, and its result is dropped.
    """
    if entries < LARGE or not hears_ctrl_c():
        return function(*arguments, **keywords)
    return in_another_thread(partial(function, *arguments, **keywords), daemon=True)


def hears_ctrl_c() -> bool:
    return threading.current_thread() is threading.main_thread()


def in_another_thread(work: Callable[[], T], daemon: bool) -> T:
    """Wait for some work. Unless its thread is a daemon, so does the end of the process."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()  # It holds NumPy's handling of errors.
    threading.Thread(target=context.run, args=(run,), name="paretoopt-work", daemon=daemon).start()
    while not outcome.done():
        wait([outcome], timeout=0.05)
    return outcome.result()
