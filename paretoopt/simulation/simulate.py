"""Run the learner many times on known means."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paretoopt.inputs import as_budget, as_count, as_means
from paretoopt.learning.learner import Learner
from paretoopt.learning.progress import Bar
from paretoopt.learning.settings import Settings
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Noise
from paretoopt.noise.resolved import resolve_noise
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt.problems.top_m import TopM
from paretoopt.simulation.environment import new_environment
from paretoopt.simulation.replay import Replay
from paretoopt.simulation.trial import Outcome, Trial
from paretoopt.simulation.workers import on_cores, on_executor
from paretoopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """One entry for each run."""

    samples: Ints
    done: Bools
    """False for a run that `max_samples` or the `budget` ended, or whose items ran out."""
    correct: Bools
    """Whether the answer, or the best guess of an unfinished run, is a right one."""
    counts: Ints
    """runs×K, or runs×K×d if a design measures objectives apart."""
    answers: tuple[Hashable, ...]
    rule: str
    proven: bool
    """Whether the rule is a proved one."""
    delta: float
    spent: Floats = field(default_factory=lambda: np.empty(0))
    """What the samples cost: their number, unless there are `costs`."""
    plays: Ints = field(default_factory=lambda: np.empty((0, 0), np.int64))
    """runs×actions: how often each action was played."""

    def summary(self) -> dict[str, Any]:
        """The samples and the errors, with 95% confidence intervals.

        An error is a wrong answer from a run that is done. The mean is NaN unless every run is, since an
        average over the runs that finished, or over truncated ones, would be too low.
        """
        from scipy.special import betaincinv, stdtrit

        runs, errors = len(self.samples), int((self.done & ~self.correct).sum())
        mean = float(self.samples.mean()) if self.done.all() else math.nan
        radius = (
            stdtrit(runs - 1, 0.975) * self.samples.std(ddof=1) / math.sqrt(runs) if runs > 1 else math.nan
        )
        median = float(np.median(np.where(self.done, self.samples, np.inf)))
        return {
            "runs": runs,
            "unfinished": int((~self.done).sum()),
            "mean_samples": mean,
            "mean_interval": (float(mean - radius), float(mean + radius)),
            "median_samples": median if median < math.inf else math.nan,
            "mean_spent": float(self.spent.mean()) if self.done.all() and len(self.spent) else math.nan,
            "errors": errors,
            "error_rate": errors / runs,
            "error_interval": (  # Clopper and Pearson's.
                float(betaincinv(errors, runs - errors + 1, 0.025)) if errors else 0.0,
                float(betaincinv(errors + 1, runs - errors, 0.975)) if errors < runs else 1.0,
            ),
        }

    def __repr__(self) -> str:
        summary = self.summary()
        samples = f"{summary['unfinished']} unfinished at max_samples or the budget"
        if not summary["unfinished"]:
            radius = summary["mean_interval"][1] - summary["mean_samples"]
            samples = f"{summary['mean_samples']:,.0f}{f' ± {radius:,.0f}' if radius >= 0 else ''} samples"
        errors = f"{summary['errors']} wrong (rate at most {summary['error_interval'][1]:.2g})"
        rule = f"rule={self.rule!r}, proven={self.proven}, delta={self.delta:g}"
        return f"Simulation({summary['runs']} runs, {samples}, {errors}, {rule})"


def simulate(
    means: Any,
    *,
    noise: Noise,
    problem: Problem | None = None,
    minimize: Any = False,
    delta: float = 0.05,
    sampler: Any = "auto",
    stopping: Any = "proven",
    backend: Any = "auto",
    items: bool | str | None = None,
    item_weights: Any = None,
    generalize: bool = False,
    design: Design | None = None,
    costs: Any = None,
    budget: float | None = None,
    runs: int = 100,
    max_samples: int | None = None,
    seed: Any = 0,
    draw: Any = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Simulation:
    """Run the learner of `identify`, with the same settings, on samples around known means or on a table.

    Args:
        means: The K×d true means. With `items`, a finished table: K×N×d, or a data frame or a path with a
            row for each arm and item, all of whose columns of numbers are objectives.
        noise: What the learner assumes.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance of certifying a wrong answer.
        sampler: As for `identify`. Each run gets its own copy of an object.
        stopping: As for `identify`.
        backend: As for `identify`.
        items: `True` replays the table as a pool. `"endless"` draws its items with replacement.
        item_weights: As for `identify`.
        generalize: As for `identify`. The table stands for the law, and each run draws N items from it.
        design: As for `identify`.
        costs: As for `identify`.
        budget: Where a run is ended unfinished, before its samples cost more than this.
        runs: How many runs.
        max_samples: Where a run is ended unfinished. Without it, tied arms are sampled for ever.
        seed: An integer or a `Generator`. It gives the same runs whatever the workers.
        draw: The true law: a noise model, or a function `draw(k, rng)` that returns a sample of arm k. By
            default it is `noise`, with independent objectives unless that has a covariance. Under a design,
            a play draws each of its arms anew, and keeps the objectives that it measures.
        workers: How many cores to use; by default, all.
        executor: Any `concurrent.futures` executor, such as Dask's `client.get_executor()`.
        progress: Whether to draw a bar on stderr.

    Examples:
        >>> simulation = po.simulate([[9, 0], [0, 9], [-9, -9]], noise=po.Gaussian(1), runs=2, workers=1)
        >>> simulation.answers, simulation.summary()["errors"]
        (((0, 1), (0, 1)), 0)
    """
    replay = None if items is None or items is False else Replay.of(means)
    table, runs = replay or as_means(means), as_count(runs, "runs")
    if replay and draw is not None:
        raise TypeError("with items the results come from the table, so there is no draw")
    limit = None if max_samples is None else as_count(max_samples, "max_samples", 0)
    workers = None if workers is None else as_count(workers, "workers")
    if executor is not None and (workers is not None or not isinstance(executor, Executor)):
        raise TypeError("executor must be a concurrent.futures.Executor, and cannot be given with workers")
    arms, objectives = table.values.shape[0], table.values.shape[-1]
    settings = Settings.of(
        table.arms or arms,
        table.objectives or objectives,
        noise=noise,
        problem=problem,
        minimize=minimize,
        delta=delta,
        sampler=sampler,
        stopping=stopping,
        backend=backend,
        seed=seed,
        items=replay and replay.items(items),
        item_weights=item_weights,
        generalize=generalize,
        costs=costs,
        design=design,
    )
    rule = Learner(settings).rule
    true_means = replay.means(settings) if replay else table.values
    trial = Trial(settings, replay or _true_law(true_means, settings, draw), limit, as_budget(budget))
    outcomes = _gather(trial, runs, workers, executor, progress)
    plays = np.array([outcome.counts for outcome in outcomes])
    is_right = functools.cache(functools.partial(_is_right, settings.problem, true_means))
    return Simulation(
        samples=plays.sum(axis=1),
        done=np.array([outcome.done for outcome in outcomes]),
        correct=np.array([is_right(outcome.answer) for outcome in outcomes]),
        counts=np.array(list(map(settings.sources.counts, plays))),
        answers=tuple(outcome.answer for outcome in outcomes),
        rule=rule.name.partition("/")[0],
        proven=rule.proven,
        delta=settings.delta,
        spent=np.array([outcome.spent for outcome in outcomes]),
        plays=plays,
    )


def _gather(
    trial: Trial, runs: int, workers: int | None, executor: Executor | None, progress: bool
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    numbers = range(runs)
    source = (
        on_cores(trial, numbers, workers) if executor is None else on_executor(trial.runs, numbers, executor)
    )
    with Bar(progress, "Simulating") as bar, closing(source):
        for outcome in source:
            outcomes.append(outcome)
            bar.show(len(outcomes), runs, f"{len(outcomes):,} of {runs:,} runs")
    return outcomes


def _true_law(means: Floats, settings: Settings, draw: Any) -> Any:
    """A function `draw(k, rng)`, or the environment that a noise model fixes."""
    settings.noise.check_means(means)
    if callable(draw) and not isinstance(draw, type):
        return draw
    arms, objectives = settings.shape
    model = settings.model if draw is None else draw
    law = resolve_noise(model, settings.arms or arms, settings.objectives or objectives)
    if not law.fixes_law:
        raise ValueError(
            f"{'noise' if draw is None else 'draw'} fixes no law to sample from. Pass draw=Gaussian(sigma), "
            "draw=Bernoulli() or a function draw(k, rng)"
        )
    return new_environment(means, law, settings.noise)


def _is_right(problem: Problem, means: Floats, answer: Any) -> bool:
    if is_stock_front(problem):  # Under ε its right answers are too many to list.
        front, tolerated = problem._extremes(means)
        member = np.isin(np.arange(len(means)), answer)
        return bool((front <= member).all() and (member <= tolerated).all())
    if type(problem) is TopM:  # So are these.
        first, member = problem._oriented(means)[:, 0], np.isin(np.arange(len(means)), answer)
        return bool(first[~member].max(initial=-np.inf) - first[member].min() <= problem.epsilon)
    return any(answer == right for right in problem.answers(means.copy()))
