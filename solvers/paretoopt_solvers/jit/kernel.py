"""When a kernel stops running as Python: once that has cost a fair part of what the alternative would.

Costs are counted in the interpreter's steps and not in seconds, so a busy machine makes the same choices.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import math
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from paretoopt_solvers.interrupts import LONG_PATIENCE, held
from paretoopt_solvers.jit.interpreter import Interpreter, OverLimit, arrays_in, has_source

MODES = ("auto", "always", "never")

BEFORE_LOADING = 15_000_000
"""The steps of all kernels after which they are looked for on disk.

Starting Numba and loading a first kernel take about twice as long.
"""
BEFORE_COMPILING, PER_NODE = 50_000_000, 50_000
"""The steps after which a kernel is compiled, and how many more for each node of its source.

Compiling a node takes about as long as 100,000 steps.
"""
PER_CALL, PER_ENTRY = 1000, 100
"""The steps that a call takes besides its own, and those expected for each entry of its arrays."""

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
    """The two forms of one kernel, and which of them runs. It switches once, to machine code."""

    _steps_of_all = 0

    def __init__(self, function: Callable[..., Any], counts_references: bool) -> None:
        self.function = function
        self.compiled = False
        self._counts_references = counts_references
        self._not_on_disk = False

    @functools.cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.function)

    @property
    def dispatcher(self) -> Any:
        """Numba's form of the kernel, which compiles it for the types of each call."""
        return _compiler().dispatcher_of(self.function, self._counts_references)

    def machine_code(self, arguments: tuple[Any, ...]) -> Any:
        return _compiler().machine_code(self.dispatcher, arguments)

    def interpret(self, arguments: tuple[Any, ...]) -> Any:
        """Make a call in Python. If it is time to switch, even half way, undo it and return `_SWITCHED`."""
        arrays = list(arrays_in(arguments))
        entries = sum(array.size for array in arrays)
        while self._stays_in_python(arguments, entries):
            meter = self.interpreter
            before = meter.steps
            meter.steps += PER_CALL + entries // 16  # The arrays are copied.
            try:
                return meter.run(arguments, arrays)
            except OverLimit:
                continue
            except (ArithmeticError, ValueError):  # Such as int(inf). What machine code does then is right.
                if mode() == "never":
                    raise
                break
            finally:
                Switch._steps_of_all += meter.steps - before
        self.compiled = True
        return _SWITCHED

    def _stays_in_python(self, arguments: tuple[Any, ...], entries: int) -> bool:
        """Decide for one call, and set the limit at which it is cut short."""
        chosen = mode()
        if chosen == "always" or not has_source(self.function):
            return False
        meter = self.interpreter
        if chosen == "never":
            meter.limit = math.inf
            return True
        expected = meter.steps + PER_ENTRY * entries
        if not self._not_on_disk:
            meter.limit = meter.steps + BEFORE_LOADING / _repeats.get() - Switch._steps_of_all
            if expected < meter.limit and not _compilers:
                return True
            if _compiler().is_off():
                return self._stays_in_python(arguments, entries)
            if _compiler().is_on_disk(self.dispatcher, arguments):
                return False
            self._not_on_disk = True
        meter.limit = (BEFORE_COMPILING + PER_NODE * meter.size) / _repeats.get()
        return expected < meter.limit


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
        if keywords:
            arguments = inspect.signature(self.py_func).bind(*arguments, **keywords).args
        if not self.switch.compiled:
            result = self.switch.interpret(arguments)
            if result is not _SWITCHED:
                return result
        self.__call__ = self.switch.dispatcher if self._checks_types else self.switch.machine_code(arguments)
        return self(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """This lets one kernel call another."""
        return self.switch.dispatcher._numba_type_

    def __reduce__(self) -> str:
        return self.__qualname__
