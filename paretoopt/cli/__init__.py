"""The `paretoopt` command. Its modules import the library inside functions, so that --help is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, with 1 if a check failed, or with 2 for bad input."""
    if arguments is None:
        # The process is ours. Searching Numba's modules for cycles, as they load and at exit, frees nothing
        # and takes a quarter of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    from paretoopt.cli.app import app
    from paretoopt.cli.output import reader_may_leave
    from paretoopt.text import printable

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    try:
        app(arguments, prog_name="paretoopt")
    except Exception as error:
        from paretoopt_solvers.task import SolverError

        if not isinstance(error, ValueError | TypeError | OSError | ImportError | SolverError):
            raise
        named_file = isinstance(error, OSError) and error.filename
        message = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named_file else error
        )
        print("Error:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)
        sys.exit(2)
    finally:
        with reader_may_leave():
            sys.stdout.flush()
