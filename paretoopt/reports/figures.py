"""The pictures of a result, laid out in one figure."""

from pathlib import Path
from typing import Any

from paretoopt import plots
from paretoopt.learning.result import Result
from paretoopt.plots.fronts import leaderboard_height
from paretoopt.plots.gaps import height_for

_MOST_OBJECTIVES = 4


def save_picture(result: Result, path: str | Path) -> None:
    """Write a picture of the arms, and below them their differences, or the allocation and the evidence.

    Examples:
        >>> import pathlib, tempfile
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     po.reports.save_picture(result, str(path := pathlib.Path(folder, "trial.svg")))
        ...     "<svg" in path.read_text("utf-8")
        True
    """
    from matplotlib.figure import Figure

    chosen = range(min(result.means.shape[1], _MOST_OBJECTIVES))
    rows, columns = {3: (1, 3), 4: (2, 3)}.get(len(chosen), (1, 1))
    upper = leaderboard_height(result, 0) if len(chosen) == 1 else 4.4 * rows
    lower = height_for(result) if result.method else 4.4 * (len(result.history.samples) > 1)
    figure: Any = Figure(figsize=(12.5, upper + lower), layout="constrained")
    above = figure
    if lower:
        above, below = figure.subfigures(2, 1, height_ratios=[upper, lower])
        if result.method:
            scales = range(min(len(result._differences.scales), _MOST_OBJECTIVES))
            plots.differences(result, objectives=scales, ax=below.subplots(1, len(scales)))
        else:
            plots.allocation(result, ax=below.add_subplot(1, 2, 1))
            plots.evidence(result, ax=below.add_subplot(1, 2, 2))
    if len(chosen) < result.means.shape[1]:
        figure.suptitle(f"The first {len(chosen)} of {result.means.shape[1]} objectives", fontsize=9)
    plots.front(result, objectives=chosen, ax=above.subplots(rows, columns))
    figure.savefig(path, dpi=150)
