"""When a kernel stops running as Python: once that has cost a fair part of what the alternative would."""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import math
import os
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from paretoopt_solvers.interrupts import LONG_PATIENCE, held
from paretoopt_solvers.jit import python

MODES = ("auto", "always", "never")

BEFORE_LOADING = 0.3
"""The seconds of all kernels after which they are looked for on disk. Starting Numba takes twice as long."""
BEFORE_COMPILING = 3.0
"""The seconds after which a kernel is compiled, which takes from one second to about fifteen."""
PER_ENTRY = 2e-6
"""The seconds that a call is expected to take for each entry of its arrays."""

_SWITCHED = object()
_news: collections.deque[Callable[[ModuleType], None]] = collections.deque()
_compilers: list[ModuleType] = []
"""Empty until Numba is needed."""
_repeats = ContextVar("repeats", default=1)


def mode() -> str:
    """When kernels are compiled: as `PARETOOPT_JIT` says, and never if Numba is switched off."""
    chosen = os.environ.get("PARETOOPT_JIT") or "auto"
    if chosen not in MODES:
        raise ValueError(f"PARETOOPT_JIT must be one of {', '.join(MODES)}; got {chosen!r}")
    if os.environ.get("NUMBA_DISABLE_JIT", "") not in ("", "0") or (_compilers and _compilers[0].is_off()):
        return "never"
    return chosen


@contextlib.contextmanager
def repeated(times: int) -> Iterator[None]:
    """Say that the work within will be done this many times, so what is to be compiled is compiled now."""
    token = _repeats.set(times)
    try:
        yield
    finally:
        _repeats.reset(token)


def tell_compiler(news: Callable[[ModuleType], None]) -> None:
    """Call a function on the module `compiler`, as soon as that is imported."""
    _news.append(news)
    if _compilers:
        _compiler()


def _compiler() -> ModuleType:
    from paretoopt_solvers.jit import compiler

    with compiler.LOCK:
        _compilers[:] = [compiler]
        while _news:
            with held(LONG_PATIENCE):  # Numba would never hear again of a helper that was dropped here.
                _news.popleft()(compiler)
    return compiler


class Switch:
    """The two forms of one kernel, and which of them runs. It switches from Python to machine code."""

    _seconds_of_all = 0.0

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.start_anew()

    def start_anew(self) -> None:
        self.compiled = False
        self.seconds = 0.0
        """The processor time of its calls in Python."""
        self._not_on_disk = False

    @property
    def dispatcher(self) -> Any:
        """Numba's form of the kernel, which compiles it for the types of each call."""
        return _compiler().dispatcher_of(self.function)

    def machine_code(self, arguments: tuple[Any, ...]) -> Any:
        return _compiler().machine_code(self.dispatcher, arguments)

    def interpret(self, arguments: tuple[Any, ...]) -> Any:
        """Make a call in Python. If it is time to switch, even half way, undo it and return `_SWITCHED`."""
        while (allowed := self._time_allowed(arguments)) > 0:
            start = time.thread_time()
            try:
                return python.run(self.function, arguments, allowed)
            except python.Overdue:
                continue
            except (ArithmeticError, ValueError):  # Such as 1/0 or log(0), where machine code gives inf.
                if _compiler().is_off():
                    raise
                break
            finally:
                spent = time.thread_time() - start
                self.seconds += spent
                Switch._seconds_of_all += spent
        self.compiled = True
        return _SWITCHED

    def _time_allowed(self, arguments: tuple[Any, ...]) -> float:
        """How many seconds a call may take in Python; 0 if it is for machine code."""
        chosen = mode()
        if chosen != "auto":
            return math.inf if chosen == "never" else 0.0
        expected = PER_ENTRY * sum(array.size for array in python.arrays_in(arguments))
        if not self._not_on_disk:
            left = BEFORE_LOADING / _repeats.get() - Switch._seconds_of_all
            if expected < left and not _compilers:
                return left
            if _compiler().is_off():
                return math.inf
            if _compiler().is_on_disk(self.dispatcher, arguments):
                return 0.0
            self._not_on_disk = True
        left = BEFORE_COMPILING / _repeats.get() - self.seconds
        return left if expected < left else 0.0


class Kernel:
    """What callers hold. Once it is compiled, a call goes to machine code through no Python at all."""

    __slots__ = ("__call__", "__dict__")
    __call__: Callable[..., Any]
    __qualname__: str

    def __init__(self, switch: Switch, checks_types: bool = True) -> None:
        functools.update_wrapper(self, switch.function)
        self.switch, self.py_func = switch, switch.function
        self._checks_types = checks_types
        self.__call__ = self._call_or_switch

    def _call_or_switch(self, *arguments: Any, **keywords: Any) -> Any:
        if python.call.is_running:  # Another kernel calls it, and decides for both.
            return self.py_func(*arguments, **keywords)
        if keywords:
            arguments = inspect.signature(self.py_func).bind(*arguments, **keywords).args
        if not self.switch.compiled:
            result = self.switch.interpret(arguments)
            if result is not _SWITCHED:
                return result
        try:
            form = self.switch.dispatcher if self._checks_types else self.switch.machine_code(arguments)
            result = form(*arguments)
        except KeyboardInterrupt:
            self.switch.start_anew()  # What is still to be recorded should not wait for the compiler again.
            raise
        self.__call__ = form
        return result

    def __reduce__(self) -> str:
        return self.__qualname__
