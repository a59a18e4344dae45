"""Where the samples go, what they prove, and how many it takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from paretoopt.complexity.characteristic import CharacteristicTime, lower_bound
from paretoopt.inputs import Names, as_floats, as_names, as_vector, is_labelled
from paretoopt.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    captions,
    caveats,
    new_axes,
    result_of,
    row_heights,
)
from paretoopt_solvers.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 24


def allocation(
    counts: Any = None, optimal: Any = None, *, arms: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Each arm's share of the samples, beside the optimal w*. Beyond 24 arms, one bar averages the least.

    Under a design there is a bar for each action.

    Args:
        counts: A `Study`, a result, a simulation, or a count for each action. Leave it out to draw w* alone.
        optimal: What `characteristic_time` returned, or a weight for each action.
        arms: The arms' names, if `counts` has none.
        ax: The axes to draw on.

    Examples:
        >>> ax = po.plots.allocation([30, 10], arms=["old", "new"])
        >>> [float(bar.get_width()) for bar in ax.patches]  # In per cent.
        [75.0, 25.0]
    """
    given = [("sampled", "counts", result_of(counts), BLUE), ("optimal, w*", "optimal", optimal, ORANGE)]
    series = [
        (label, what, _plays_in(data), colour) for label, what, data, colour in given if data is not None
    ]
    if not series:
        raise TypeError("allocation needs counts, optimal weights, or both")
    both = [plays for _, _, plays, _ in series]
    arms = next((plays.arms for plays in both if plays.arms), None) if arms is None else arms
    names = None if arms is None else as_names(arms, "arms")[1]
    labels, by_arm = _action_captions(both, names)
    size = len(labels)
    shares = np.array(
        [_flat(plays.values, size, names if by_arm else None, what) for _, what, plays, _ in series]
    )
    if shares.min() < 0:
        raise ValueError(f"counts and weights must not be negative; got {shares.min()}")
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    order = np.argsort(-shares.max(axis=0), kind="stable")
    shown = order if size <= _MOST_BARS else order[: _MOST_BARS - 1]
    titles, bars = np.array(labels)[shown].tolist(), shares[:, shown]
    if size > _MOST_BARS:
        titles.append(f"mean of the other {size - len(shown)}")
        bars = np.column_stack([bars, shares[:, order[len(shown) :]].mean(axis=1)])
    ax = new_axes(ax, height=1.4 + row_heights(titles).max() * len(titles))
    rows, height = np.arange(len(titles)), 0.8 / len(series)
    for n, (label, _, _, colour) in enumerate(series):
        ax.barh(rows - 0.4 + (n + 0.5) * height, 100 * bars[n], height, color=colour, label=label)
    ax.set_yticks(rows, titles, fontsize=8)
    ax.set(xlabel="share of the samples (%)", ylim=(len(titles) - 0.4, -0.6))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=8, frameon=False, borderaxespad=0.2)
    return ax


class _Plays(NamedTuple):
    values: Any
    """A number for each action; K×d if the actions are the cells."""
    listed: bool = False
    """Whether the actions are neither the arms nor the cells."""
    arms: Any = None
    objectives: Names = None


def _plays_in(data: Any) -> _Plays:
    if is_labelled(data):
        return _Plays(data, arms=[key for key, _ in data.items()])
    if isinstance(data, CharacteristicTime):
        actions = data._actions
        return _Plays(data.weights, actions.kind == "listed", actions.arms, actions.objectives)
    if not hasattr(data, "plays"):
        return _Plays(data)
    plays, counts = data.plays, data.counts
    if plays.ndim == 2:  # A simulation has a row for each run.
        plays, counts = plays.sum(axis=0), counts.sum(axis=0)
    listed = not np.array_equal(plays, counts.ravel())
    names = getattr(data, "arms", None), getattr(data, "objectives", None)
    return _Plays(plays if listed else counts, listed, *names)


def _flat(values: Any, size: int, names: Names, what: str) -> Floats:
    return as_vector(values if is_labelled(values) else np.ravel(values), size, names, what)


def _action_captions(series: list[_Plays], arms: Names) -> tuple[list[str], bool]:
    """A caption for each action, and whether the actions are the arms."""
    first = series[0].values
    shape: tuple[int, ...] = (len(first),) if is_labelled(first) else np.shape(first)
    if any(plays.listed for plays in series):
        return captions(None, math.prod(shape), "action"), False
    of_arms = captions(arms, shape[0], "arm")
    if shape[1:] in ((), (1,)):
        return of_arms, True
    objectives = captions(
        next((plays.objectives for plays in series if plays.objectives), None), shape[1], "objective"
    )
    return [f"{arm}: {objective}" for arm in of_arms for objective in objectives], False


def evidence(data: Any, *, ax: Axes | None = None) -> Axes:
    """The evidence for each claim as the samples came in. Those that were open longest are named.

    Args:
        data: A `Study`, or the result of `identify`.
        ax: The axes to draw on.

    Examples:
        >>> result = po.identify(lambda arm: [9 * arm], 2, 1, noise=po.Gaussian(1))
        >>> po.plots.evidence(result).get_xlabel()
        'samples'
    """
    result = result_of(data)
    if not hasattr(result, "history"):
        raise TypeError(f"evidence needs a Study or the result of identify; got {type(data).__name__}")
    samples, target = result.history.samples, -math.log(result.delta)
    low, high = -target - 6, 2 * target + 6
    # Evidence can be infinite either way; such a line leaves through the edge of the view.
    curves = np.clip(as_floats(result.history.log_evidence, "evidence"), 1e3 * low, 1e3 * high)
    ax = new_axes(ax, width=7.6)
    handles, titles = [ax.axhline(target, color=INK, linestyle="--", linewidth=1)], ["enough: ln(1/δ)"]
    if len(samples):
        by_arm = result.log_evidence is not None
        names = captions(result.arms, curves.shape[1], "arm") if by_arm else ["the answer"]
        last_open = ((curves < target) * samples[:, None]).max(axis=0)
        order = np.lexsort((curves[-1], -last_open))
        colours, marker = (RED, BLUE, ORANGE, GREEN, PINK, SKY), "." if len(samples) < 15 else None
        for k, colour in zip(order, colours, strict=False):
            handles += ax.plot(samples, curves[:, k], color=colour, marker=marker, zorder=3)
            titles.append(f"{names[k]}: {result.status[k]}" if by_arm else names[k])
        if len(rest := order[len(colours) :]):
            style: dict[str, Any] = {
                "color": GREY,
                "linewidth": 0.7,
                "alpha": 0.6 if len(rest) < 40 else 0.25,
            }
            handles += ax.plot(samples, curves[:, rest], marker=marker, **style)[:1]
            titles.append(f"{len(rest)} more arms")
        low = min(low, curves[curves > 10 * low].min(initial=0) - 0.5)
    ax.set(xlabel="samples", ylabel="ln(evidence)", ylim=(low, high))
    ax.legend(handles, titles, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
    ax.set_title("\n".join(caveats(result)), loc="left", fontsize=8, fontweight="bold")
    return ax


def stopping_times(simulation: Any, characteristic_time: Any = None, *, ax: Axes | None = None) -> Axes:
    """How many samples the simulated runs took, beside the lower bound T*·kl(δ, 1−δ) on their mean.

    Args:
        simulation: What `simulate` returned.
        characteristic_time: What `characteristic_time` returned, or T* as a number.
        ax: The axes to draw on.

    Examples:
        >>> simulation = po.simulate([[9], [0]], noise=po.Gaussian(1), runs=3, workers=1)
        >>> int(sum(bar.get_height() for bar in po.plots.stopping_times(simulation).patches))  # The runs.
        3
    """
    from matplotlib.ticker import MaxNLocator

    samples, done, correct = simulation.samples, simulation.done, simulation.correct
    kinds = [(done & correct, "right", BLUE), (done & ~correct, "wrong", RED), (~done, "unfinished", GREY)]
    kinds = [kind for kind in kinds if kind[0].any()]
    ax = new_axes(ax)
    ax.hist(
        [samples[runs] for runs, _, _ in kinds],
        np.linspace(0, 1.02 * max(samples.max(), 1), int(np.clip(2 * len(samples) ** 0.5, 20, 60))).tolist(),
        stacked=True,
        color=[colour for _, _, colour in kinds],
        label=[f"{label} ({runs.sum():,})" for runs, label, _ in kinds],
        edgecolor="white",
        linewidth=0.5,
    )
    if done.all():
        ax.axvline(samples.mean(), color=INK, linewidth=1, label=f"mean: {samples.mean():,.0f}")
    if characteristic_time is not None:
        bound = lower_bound(
            float(getattr(characteristic_time, "lower", characteristic_time)), simulation.delta
        )
        if math.isfinite(bound):
            ax.axvline(bound, color=ORANGE, linestyle="--", label=f"lower bound on the mean: {bound:,.0f}")
    ax.set(xlabel="samples", ylabel="runs", ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend(fontsize=8, loc="upper right", edgecolor="none", framealpha=0.9)
    return ax
