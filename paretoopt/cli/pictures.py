"""The pictures that --plot saves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps")
_MOST_OBJECTIVES = 4


def check_picture(path: Path | None) -> Path | None:
    """Refuse a name that cannot be saved to, before any work is done."""
    if path is not None and path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot needs a name that ends in {', '.join(_FORMATS)}; got {path}")
    if path is not None and not path.parent.is_dir():
        raise ValueError(f"--plot {path}: the folder does not exist")
    return path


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


def save_result(path: Path, result: Any) -> None:
    """The arms with their intervals; below them, if the result has a past, its allocation and evidence."""
    with picture(path) as plots:
        panels = None
        if len(result.history.samples) > 1:
            panels, below = _front_above(result, 4.4)
            plots.allocation(result, ax=below.add_subplot(1, 2, 1))
            plots.evidence(result, ax=below.add_subplot(1, 2, 2))
        _draw_front(plots, result, panels)


def save_analysis(path: Path, result: Any) -> None:
    """The arms with their intervals, and below them their differences."""
    pairs = len(result._differences.shown()[0])
    if not pairs:
        save_result(path, result)
        return
    with picture(path) as plots:
        from paretoopt.plots.gaps import height_for

        chosen = first_objectives(len(result._differences.scales))
        panels, below = _front_above(result, height_for(pairs))
        plots.differences(result, objectives=chosen, ax=below.subplots(1, len(chosen)))
        _draw_front(plots, result, panels)


def _front_above(result: Any, height: float) -> tuple[Any, Any]:
    """The panels for the front in a new figure, and a subfigure of this height below them."""
    import matplotlib.pyplot as plt

    rows, columns = {3: (1, 3), 4: (2, 3)}.get(len(first_objectives(result.means.shape[1])), (1, 1))
    figure: Any = plt.figure(figsize=(12.5, 4.4 * rows + height), layout="constrained")
    above, below = figure.subfigures(2, 1, height_ratios=[4.4 * rows, height])
    return above.subplots(rows, columns), below


def _draw_front(plots: Any, result: Any, panels: Any) -> None:
    import matplotlib.pyplot as plt

    chosen = first_objectives(result.means.shape[1])
    plots.front(result, objectives=chosen, ax=panels)
    if len(chosen) < result.means.shape[1]:
        plt.suptitle(f"The first {len(chosen)} of {result.means.shape[1]} objectives", fontsize=9)
