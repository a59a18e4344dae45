"""Where a long kernel can be cut short: by Ctrl-C in machine code, and by its deadline in Python."""

from paretoopt_solvers.jit import jit_inline
from paretoopt_solvers.jit.kernel import tell_compiler
from paretoopt_solvers.jit.python import check_deadline

BETWEEN_CHECKS = 2**20
"""How much work is done between two checks. Each takes Python's lock, for which a thread may have to wait."""
BETWEEN_CHECKS_IN_PYTHON = 2**12


def heed_signals(work: int) -> int:
    """Make a check if this much work calls for one, and return the work that is done since the last.

    A unit of work is a few arithmetic steps. What a check raises leaves the kernel as any exception does.
    Every loop that can take much longer than reading the kernel's arguments must call this.
    """
    if work < BETWEEN_CHECKS_IN_PYTHON:
        return work
    check_deadline()
    return 0


@jit_inline
def _in_machine_code(work: int) -> int:
    if work < BETWEEN_CHECKS:
        return work
    _handle_signals()
    return 0


def _handle_signals() -> None:
    """The compiler gives this its body."""


heed_signals.py_func = _in_machine_code  # type: ignore[attr-defined]  # What the compiler reads in its place.
tell_compiler(lambda compiler: compiler.add_helper(heed_signals))
tell_compiler(lambda compiler: compiler.add_signal_check(_handle_signals))
