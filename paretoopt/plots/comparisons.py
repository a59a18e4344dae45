"""Samplers and stopping rules side by side."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import is_frame
from paretoopt.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, captions, new_axes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLUMNS = ("sampler", "stopping", "delta", "samples", "low", "high", "errors", "unfinished", "bound")
_BOUND: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1, "label": "lower bound on the mean"}


def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The mean samples of each sampler and stopping rule, with their intervals and the lower bound.

    One δ gives a bar for each method, and several give a line against δ. Wrong and unfinished runs are
    counted beside the method's name.

    Args:
        table: What `compare` returned, or some of its rows.
        ax: The axes to draw on.

    Examples:
        >>> samplers = ["auto", "uniform"]
        >>> table = po.compare([[9], [0]], noise=po.Gaussian(1), samplers=samplers, runs=2, workers=1)
        >>> len(po.plots.comparison(table).get_yticklabels())  # A bar for each sampler.
        2
    """
    if not is_frame(table):
        raise TypeError(f"comparison needs the data frame that compare returns; got {type(table).__name__}")
    if missing := [name for name in _COLUMNS if name not in table]:
        raise ValueError(f"the table has no column {', '.join(missing)}; pass what compare returned")
    if table.empty:
        raise ValueError("the table has no rows")
    if table.duplicated(["sampler", "stopping", "delta"]).any():
        raise ValueError("the table has two rows for one sampler, stopping rule and delta; draw them apart")
    return _bars(table, ax) if table["delta"].nunique() == 1 else _lines(table, ax)


def _name(rows: pd.DataFrame, table: pd.DataFrame) -> str:
    """One method's name, with its stopping rule if the table has several, and its failures."""
    sampler, stopping = captions([str(rows[name].iloc[0]) for name in ("sampler", "stopping")], 2, "")
    name = f"{sampler}, {stopping}" if table["stopping"].nunique() > 1 else sampler
    counts = {"wrong": rows["errors"].sum(), "unfinished": rows["unfinished"].sum()}
    failures = ", ".join(f"{count:,g} {word}" for word, count in counts.items() if count)
    return f"{name} ({failures})" if failures else name


def _error_bars(rows: pd.DataFrame) -> np.ndarray:
    """How far each interval reaches below and above its mean. One with no end is drawn far out of view."""
    reach = np.array([rows["samples"] - rows["low"], rows["high"] - rows["samples"]], float)
    return np.nan_to_num(reach, nan=np.nan, posinf=1e3 * rows["samples"].max())


def _limit(table: pd.DataFrame) -> float:
    """The end of an axis of samples that holds every finite figure."""
    figures = table[["samples", "high", "bound"]].to_numpy(float)
    return 1.06 * figures[np.isfinite(figures)].max(initial=1)


def _bars(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = new_axes(ax, height=1.5 + 0.3 * len(table))
    places = np.arange(len(table))
    colours = np.where(table["unfinished"] > 0, GREY, BLUE).tolist()
    ax.barh(places, table["samples"], 0.7, xerr=_error_bars(table), color=colours, ecolor=INK, capsize=2)
    ax.set_yticks(places, [_name(table.iloc[[place]], table) for place in places], fontsize=8)
    ax.set(xlabel=f"mean samples at δ = {table['delta'].iloc[0]:g}", xlim=(0, _limit(table)))
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.xaxis.set_major_formatter("{x:,g}")
    if np.isfinite(bound := table["bound"].iloc[0]):
        ax.axvline(bound, **_BOUND)
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=8, frameon=False, borderaxespad=0.2)
    return ax


def _lines(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """A colour for each sampler and a marker for each rule. The axis is linear in ln(1/δ)."""
    ax = new_axes(ax, width=8.4)
    colours = dict(
        zip(table["sampler"].unique(), itertools.cycle((BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY)))
    )
    markers = dict(zip(table["stopping"].unique(), itertools.cycle("os^Dv")))
    handles: list[Any] = []
    names = []
    for (sampler, stopping), method in table.groupby(["sampler", "stopping"], sort=False):
        rows = method.sort_values("delta")
        style: dict[str, Any] = {"color": colours[sampler], "marker": markers[stopping], "markersize": 5}
        handles.append(ax.errorbar(rows["delta"], rows["samples"], _error_bars(rows), capsize=2, **style))
        names.append(_name(rows, table))
    bounds = table.groupby("delta")["bound"].first()
    if np.isfinite(bounds).any():
        handles += ax.plot(bounds.index, bounds, **_BOUND)
        names.append(_BOUND["label"])
    ax.set(xlabel="δ", xscale="log", ylabel="mean samples", ylim=(0, _limit(table)))
    ax.xaxis.set_inverted(True)
    ax.yaxis.set_major_formatter("{x:,g}")
    ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
    return ax
