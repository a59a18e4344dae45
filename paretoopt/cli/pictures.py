"""The pictures that --plot saves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from paretoopt.cli.output import check_output

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps")
_MOST_OBJECTIVES = 4


def check_picture(path: Path | None) -> Path | None:
    """Refuse a name that cannot be saved to, before any work is done."""
    return check_output(path, "--plot", _FORMATS)


@contextmanager
def picture(path: Path) -> Iterator[Any]:
    """Yields `paretoopt.plots`, and saves what is drawn with it."""
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    from paretoopt import plots

    try:
        yield plots
        plt.savefig(path, dpi=150)
    finally:
        plt.close()


def first_objectives(count: int) -> range:
    """Those whose pairs fit in one picture."""
    return range(min(count, _MOST_OBJECTIVES))
