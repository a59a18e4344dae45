"""The `paretoopt` command. Its modules import the library inside functions, so that --help is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

BAD_INPUT = 2
CRASH = 4
"""Python's own status for a crash is 1, which --expect gives to an arm that is out."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Only a check that fails gives 1, and only an arm that is open gives 3."""
    if arguments is None:
        # The process is ours. Searching Numba's modules for cycles, as they load and at exit, frees nothing
        # and takes a quarter of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        _run(arguments)
    except Exception as error:
        try:
            status = _report(error)
        except Exception:  # Even standard error may be gone.
            status = CRASH
        sys.exit(status)


def _run(arguments: Sequence[str] | None) -> None:
    from typer import Abort

    from paretoopt.cli.app import app
    from paretoopt.cli.output import reader_may_leave, warnings_as_notes

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    try:
        with warnings_as_notes():
            app(arguments, prog_name="paretoopt")
    except SystemExit as end:
        if end.code == 1 and isinstance(end.__context__, Abort | BrokenPipeError):  # Typer's own 1.
            raise end.__context__ from None
        raise
    finally:
        with reader_may_leave():
            sys.stdout.flush()


def _report(error: Exception) -> int:
    """Print an error, with its traceback if it is no fault of the input, and return the exit status."""
    import traceback

    import paretoopt as po
    from paretoopt.text import printable

    if not isinstance(error, ValueError | TypeError | OSError | ImportError | po.SolverError):
        traceback.print_exception(error)
        return CRASH
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    lines = [*message.split("\n"), *getattr(error, "__notes__", ())]
    print("Error:", "\n".join(map(printable, lines)), file=sys.stderr)
    return BAD_INPUT
