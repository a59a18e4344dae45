"""Let Ctrl-C end a long kernel. Python handles signals between its own steps, and machine code has none."""

from paretoopt_solvers.jit import jit_inline
from paretoopt_solvers.jit.interpreter import keep_source
from paretoopt_solvers.jit.kernel import tell_compiler

BETWEEN_CHECKS = 2**20
"""How much work is done between two checks. Each takes Python's lock, for which a thread may have to wait."""


@jit_inline
def heed_signals(work: int) -> int:
    """Handle signals if this much work calls for it, and return the work that is done since they were.

    A unit of work is a few arithmetic steps. What a handler raises leaves the kernel as any exception does.
    """
    if work < BETWEEN_CHECKS:
        return work
    _handle_signals()
    return 0


def _handle_signals() -> None:
    """The compiler gives this its body."""


keep_source(_handle_signals)
tell_compiler(lambda compiler: compiler.add_signal_check(_handle_signals))
