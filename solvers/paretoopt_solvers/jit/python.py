"""A call of a kernel as Python, which is undone if it is cut short."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


class Overdue(Exception):
    """A call has had the time that it was given."""


class _Call(threading.local):
    is_running = False
    deadline = math.inf
    """On this thread's processor clock."""


call = _Call()


def run(kernel: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """Call a kernel. If it raises, even for Ctrl-C, the arrays in its arguments are left as they were."""
    saved = [(array, array.copy()) for array in arrays_in(arguments) if array.flags.writeable]
    try:
        call.is_running, call.deadline = True, time.thread_time() + seconds
        with np.errstate(all="ignore"):
            return _with_python_scalars(kernel(*arguments))
    except BaseException:
        for array, before in saved:
            array[...] = before
        raise
    finally:
        call.is_running, call.deadline = False, math.inf


def check_deadline() -> None:
    if time.thread_time() > call.deadline:
        raise Overdue


def arrays_in(values: tuple[Any, ...]) -> Iterator[np.ndarray]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from arrays_in(value)


def _with_python_scalars(result: Any) -> Any:
    """As machine code returns them."""
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(_with_python_scalars, result))
    return result.item() if isinstance(result, np.number | np.bool_) else result
