"""A kernel as machine code. Parts of this are private to Numba, so `pyproject.toml` caps its version."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload, register_jitable

from paretoopt_solvers.interrupts import LONG_PATIENCE, heed, held
from paretoopt_solvers.jit.cache import KernelCache
from paretoopt_solvers.jit.helpers import HelperCompiler
from paretoopt_solvers.jit.helpers import add_dispatch as add_dispatch

LOCK = threading.RLock()
"""It is held while functions are made known to Numba, and never during a compilation."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_dispatchers: dict[Callable[..., Any], Any] = {}


def is_off() -> bool:
    return bool(numba.config.DISABLE_JIT)


def add_helper(function: Callable[..., Any], inline: bool) -> None:
    register_jitable(_nrt=not inline, forceinline=inline, pipeline_class=HelperCompiler, **_OPTIONS)(function)


def add_signal_check(function: Callable[[], None]) -> None:
    """In machine code the function calls `PyErr_CheckSignals`, and passes on what a handler raises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        kind = cgutils.ir.FunctionType(cgutils.int32_t, [])
        state = python.gil_ensure()
        status = builder.call(cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals"), [])
        python.gil_release(state)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    check = intrinsic(lambda typing: (numba.void(), generate))
    overload(function, jit_options={"_nrt": False, **_OPTIONS})(lambda: lambda: check())


def dispatcher_of(function: Callable[..., Any], counts_references: bool) -> Any:
    with LOCK:
        if function not in _dispatchers:
            with held(LONG_PATIENCE):  # The first one sets up Numba and LLVM.
                dispatcher = numba.njit(nogil=True, _nrt=counts_references, **_OPTIONS)(function)
                dispatcher._cache = KernelCache(function)
                dispatcher.compile = functools.partial(_compile, dispatcher.compile)
                _dispatchers[function] = dispatcher
        return _dispatchers[function]


def _compile(numbas_compile: Callable[[Any], Any], signature: Any) -> Any:
    """Load or compile a kernel, and let Ctrl-C in only between the compiler's passes.

    Within a pass it could leave Numba's tables half filled, or be swallowed by a callback from LLVM.
    """
    with held(LONG_PATIENCE), event.install_listener("numba:run_pass", _HeedBeforeEachPass()):
        while not global_compiler_lock._lock.acquire(timeout=0.05):  # Another thread is compiling.
            heed()
        try:
            return numbas_compile(signature)
        finally:
            global_compiler_lock._lock.release()


class _HeedBeforeEachPass(event.Listener):
    def on_start(self, event: Any) -> None:
        heed()

    def on_end(self, event: Any) -> None:
        pass


def is_on_disk(dispatcher: Any, arguments: tuple[Any, ...]) -> bool:
    """Whether there is machine code for these arguments, which some other kernel may have loaded already."""
    signature = _signature(arguments)
    return signature in dispatcher.overloads or dispatcher._cache.holds(signature)


def machine_code(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    return dispatcher.compile(_signature(arguments))


def _signature(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))
