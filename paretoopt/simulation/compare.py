"""Simulate every combination of some samplers, stopping rules and risks."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.complexity.characteristic import characteristic_time, lower_bound
from paretoopt.inputs import as_means
from paretoopt.learning.learner import Learner
from paretoopt.learning.settings import Settings, as_entropy
from paretoopt.model.actions import resolve_design
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.noise.resolved import Noise
from paretoopt.simulation.simulate import simulate

if TYPE_CHECKING:
    import pandas as pd


def compare(
    means: Any,
    *,
    noise: Noise,
    problem: Problem | None = None,
    minimize: Any = False,
    samplers: Any = ("auto",),
    stoppings: Any = ("proven",),
    deltas: Any = (0.05,),
    backend: Any = "auto",
    design: Design | None = None,
    seed: Any = 0,
    draw: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """The table of a paper: `simulate` for each sampler, stopping rule and δ, all on the same seed.

    Args:
        means: The K×d true means.
        noise: What the learner assumes.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        samplers: A list of what `sampler=` takes, or a mapping that gives each a name.
        stoppings: The same for `stopping=`.
        deltas: A list of risks.
        backend: As for `identify`.
        design: What can be measured, as for `identify`. `samples` and `bound` then count its plays.
        seed: As for `simulate`.
        draw: As for `simulate`.
        **options: The other arguments of `simulate`, such as `runs`, `max_samples` and `executor`.

    Returns:
        A row for each combination. `samples` is the mean, and `low` and `high` are its 95% interval; they
        are NaN if any run is `unfinished`. `errors` counts the runs that ended with a wrong answer. `bound`
        is T*·kl(δ, 1 − δ) under the law that is drawn from, or NaN if that has no divergence. `seconds` is
        the time of all the runs, with any compilation. With a design, `spent` is the mean cost.

    Examples:
        >>> samplers = ["auto", "uniform"]
        >>> table = po.compare([[9], [0]], noise=po.Gaussian(1), samplers=samplers, runs=2, workers=1)
        >>> table[["sampler", "errors"]].to_numpy().tolist()
        [['auto', 0], ['uniform', 0]]
    """
    import pandas as pd

    for single in ("sampler", "stopping", "delta"):
        if single in options:
            raise TypeError(f"compare takes a list, {single}s=, in place of {single}=")
    if options.get("items"):
        raise TypeError("compare takes true means. To replay a table, call simulate for each setting")
    table = as_means(means)
    arms = table.arms or len(table.values)
    objectives = table.objectives or table.values.shape[1]
    question: dict[str, Any] = {"problem": problem, "minimize": minimize, "backend": backend}
    shared: dict[str, Any] = question | {"noise": noise, "design": design, "seed": as_entropy(seed)}
    combinations = [
        ((sampler_name, stopping_name, delta), {"sampler": sampler, "stopping": stopping, "delta": delta})
        for (sampler_name, sampler), (stopping_name, stopping), (_, delta) in itertools.product(
            _named(samplers, "samplers"), _named(stoppings, "stoppings"), _named(deltas, "deltas")
        )
    ]
    for _, chosen in combinations:  # A mistake should show before any time is spent.
        Learner(Settings.of(arms, objectives, **shared, **chosen))
    law = noise if draw is None or callable(draw) else draw
    hardness = None
    if Settings.of(arms, objectives, noise=law).noise.has_divergence:
        actions = resolve_design(design, arms, objectives)
        unpriced = replace(actions, prices=np.ones(len(actions))) if design else None
        hardness = characteristic_time(means, noise=law, rtol=1e-4, design=unpriced, **question)
    rows, spent = [], []
    for labels, chosen in combinations:
        start = time.perf_counter()
        simulation = simulate(means, draw=draw, **shared, **chosen, **options)
        seconds = time.perf_counter() - start
        summary = simulation.summary()
        spent.append(summary["mean_spent"])
        bound = float("nan") if hardness is None else lower_bound(hardness.value, chosen["delta"])
        samples = (summary["mean_samples"], *summary["mean_interval"])
        rows.append((*labels, *samples, summary["errors"], summary["unfinished"], bound, seconds))
    columns = [
        "sampler",
        "stopping",
        "delta",
        "samples",
        "low",
        "high",
        "errors",
        "unfinished",
        "bound",
        "seconds",
    ]
    frame = pd.DataFrame(rows, columns=columns)
    return frame if design is None else frame.assign(spent=spent)


def _named(given: Any, what: str) -> list[tuple[str, Any]]:
    """Each item of a list or a mapping, after its name in the table."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    named = list(given.items()) if isinstance(given, Mapping) else [(_name(item), item) for item in given]
    if not named:
        raise ValueError(f"{what} is empty")
    if len({name for name, _ in named}) < len(named):
        raise ValueError(f"two of the {what} have the same name. Leave one out, or name them in a mapping")
    return named


def _name(item: Any) -> str:
    if hasattr(item, "allocate"):
        return type(item).__name__
    return getattr(item, "__name__", None) or str(item)
