"""The decorators of kernels. A kernel runs as the Python function that it is, until compiling it pays.

| Module | Job |
|---|---|
| `kernel` | when to switch |
| `python` | a call as Python, which is undone if it takes too long |
| `compiler`, `linking`, `cache` | a kernel as machine code. Only these import Numba. |
| `pauses` | waiting for the compiler: showing it, and giving up |
| `signals` | where a long kernel can be cut short |

State is `NamedTuple`s of arrays, and `jit_dispatch` dispatches on their class, in kernels and in Python
alike. So a compiled loop and a Python loop around a user's problem are one source. To write a kernel:

- Make arrays C-contiguous float64 at the boundary, as each layout would compile again.
- Do not recurse, which Numba's cache cannot hold, and use no `fastmath`, as the code relies on `inf`.
- Change nothing but the arrays in its arguments.
- Call `heed_signals` in a loop that can take long. That is where Ctrl-C gets into machine code, and where a
  call that has run too long as Python is undone, to be made again in machine code.
- Keep ordinary input from arithmetic at which Python raises, such as `1 / 0.0` or `math.log(0)`. Such a call
  is made again in machine code too, which costs a compilation. NumPy's warnings are off within a kernel.
- Give a new kind of kernel a line in `tests/support/workloads.py`, which is run in both forms.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from paretoopt_solvers.jit.kernel import Kernel, Switch, repeated, tell_compiler
from paretoopt_solvers.jit.pauses import halted_by, on_compiling

__all__ = [
    "halted_by",
    "interruptible",
    "jit",
    "jit_dispatch",
    "jit_helper",
    "jit_inline",
    "jit_lean",
    "on_compiling",
    "repeated",
    "same_types",
    "specialised",
]

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    """A kernel, with IEEE arithmetic. It must not recurse: the cache cannot hold that."""
    return cast(F, _callable_in_kernels(Kernel(Switch(function)), counts_references=True, inline=False))


def jit_lean(function: F) -> F:
    """A kernel that neither makes nor returns an array. It counts no references, so a call costs less."""
    return cast(F, _callable_in_kernels(Kernel(Switch(function)), counts_references=False, inline=False))


def jit_helper(function: F) -> F:
    """A function that kernels call. It is compiled and cached with them, and stays plain Python outside."""
    return _callable_in_kernels(function, counts_references=True, inline=False)


def jit_inline(function: F) -> F:
    """A helper that neither makes nor returns an array. It counts no references, which saves time."""
    return _callable_in_kernels(function, counts_references=False, inline=True)


def _callable_in_kernels(function: F, counts_references: bool, inline: bool) -> F:
    plain: Any = getattr(function, "py_func", function)
    plain.jit_options = {"_nrt": counts_references, "forceinline": inline}
    tell_compiler(lambda compiler: compiler.add_helper(function))
    return function


def jit_dispatch(fallback: Callable[..., Any]) -> Any:
    """Dispatch on the class of the first argument, in Python and in kernels alike.

    `@function.register(State)` above a kernel adds the case for one `NamedTuple` class. A kernel that
    calls `function` is compiled only for the states that it meets, and its module must import theirs.
    In Python, any other first argument goes to `fallback`.
    """
    function = functools.singledispatch(fallback)
    tell_compiler(lambda compiler: compiler.add_dispatch(function))
    return function


def specialised(function: F, *arguments: Any) -> F:
    """A kernel for arguments of exactly these types, which its machine code does not check again.

    Working out the type of a nested `NamedTuple` takes Numba as long as a small search does.
    """
    if not isinstance(function, Kernel):
        return function
    return function.switch.machine_code(arguments) if function.switch.compiled else same_types(function)


def same_types(kernel: F) -> F:
    """A kernel for Python alone, `specialised` to its first call. Every later call must have the same types.

    So whoever makes its arrays must fix their dtypes and put them in C order, whatever a user has passed.
    """
    return cast(F, Kernel(cast(Kernel, kernel).switch, checks_types=False))


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Keep Ctrl-C a `KeyboardInterrupt`. Numba wraps one that comes while a kernel returns several arrays."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
