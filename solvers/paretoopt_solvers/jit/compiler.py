"""A kernel as machine code. Parts of this are private to Numba, so `pyproject.toml` caps its version."""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, event
from numba.extending import intrinsic, overload

from paretoopt_solvers.interrupts import LONG_PATIENCE, held
from paretoopt_solvers.jit.cache import KernelCache
from paretoopt_solvers.jit.linking import KernelCompiler, PartCompiler, redirect
from paretoopt_solvers.jit.pauses import announced, check_halt, off_the_main_thread

LOCK = threading.RLock()
"""It is held while functions are made known to Numba, and never during a compilation."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_dispatchers: dict[Callable[..., Any], Any] = {}


def is_off() -> bool:
    return bool(numba.config.DISABLE_JIT)


def add_helper(function: Callable[..., Any]) -> None:
    """Let kernels call a helper, or another kernel."""
    redirect(function, lambda types: _part(function))


def add_dispatch(function: Any) -> None:
    """Let kernels call a `singledispatch` function, which calls the case for its first argument's class."""
    redirect(function, lambda types: _part(function.registry[types[0].instance_class]))


@functools.cache
def _part(function: Any) -> Any:
    plain = getattr(function, "py_func", function)
    options = _OPTIONS | plain.jit_options
    return numba.njit(pipeline_class=PartCompiler, no_cpython_wrapper=True, **options)(plain)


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


def dispatcher_of(function: Any) -> Any:
    with LOCK:
        if function not in _dispatchers:
            with held(LONG_PATIENCE):  # The first one sets up Numba and LLVM.
                options = _OPTIONS | function.jit_options
                dispatcher = numba.njit(pipeline_class=KernelCompiler, nogil=True, **options)(function)
                dispatcher._cache = KernelCache(function)
                dispatcher.compile = functools.partial(_compile, dispatcher, dispatcher.compile)
                _dispatchers[function] = dispatcher
        return _dispatchers[function]


def _compile(dispatcher: Any, numbas_compile: Callable[[Any], Any], signature: Any) -> Any:
    """Load or compile a kernel, unless that is done."""
    if signature in dispatcher.overloads:
        return dispatcher.overloads[signature].entry_point
    with contextlib.nullcontext() if dispatcher._cache.holds(signature) else announced():
        return off_the_main_thread(functools.partial(numbas_compile, signature))


class _CheckBeforeEachPass(event.Listener):
    def on_start(self, event: Any) -> None:
        check_halt()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:run_pass", _CheckBeforeEachPass())


def is_on_disk(dispatcher: Any, arguments: tuple[Any, ...]) -> bool:
    """Whether there is machine code for these arguments, which some other kernel may have loaded already."""
    signature = _signature(arguments)
    return signature in dispatcher.overloads or dispatcher._cache.holds(signature)


def machine_code(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    return dispatcher.compile(_signature(arguments))


def _signature(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))
