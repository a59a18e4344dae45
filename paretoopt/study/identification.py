"""Sample until the answer is certified."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.inputs import as_budget, as_count, as_vector, is_position
from paretoopt.learning.learner import Learner
from paretoopt.learning.progress import Bar
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import new_statistics
from paretoopt.learning.validation import Validator
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Noise
from paretoopt.notes.checks import find_notes
from paretoopt.study.evaluations import AtOnce, Evaluations
from paretoopt.study.ledger import open_ledger
from paretoopt.study.observations import labels
from paretoopt.study.study import Study
from paretoopt_solvers.arrays import Floats

IN_FLIGHT = 16
"""How many samples an executor is given at a time, by default."""


def identify(
    sample: Callable[..., Any],
    arms: Any,
    objectives: Any,
    *,
    noise: Noise,
    problem: Problem | None = None,
    minimize: Any = False,
    delta: float = 0.05,
    sampler: Any = "auto",
    stopping: Any = "proven",
    backend: Any = "auto",
    items: int | str | None = None,
    costs: Any = None,
    budget: float | None = None,
    max_samples: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    failed: Any = None,
    seed: Any = None,
    storage: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Result:
    """Sample arms until the answer is known, with a chance of at most δ that it is wrong.

    Args:
        sample: Takes an arm's position and returns one new observation: d numbers, or a mapping by name.
            With `items` it takes the arm and the item.
        arms: A count, or a list of names.
        objectives: A count, or a list of names.
        noise: What may be assumed of each sample. The guarantee rests on it, so it has no default.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance of certifying a wrong answer.
        sampler: `"auto"`, `"game"`, `"track-and-stop"`, `"top-two"`, `"ape"`, `"uniform"`, K fixed shares, or
            an object with `allocate(state)`. The guarantee holds for any.
        stopping: `"proven"`, or a proved rule by name: `"accounts"`, `"arm-by-arm"` or `"general"`. With no
            guarantee: `"heuristic"`, which stops when the best response costs ln((1 + ln t)/δ), or a function
            `stopping(samples, delta)` that gives another threshold.
        backend: What makes every best response that the learner needs, as for `Oracle`.
        items: Compare the arms on the same items, so that what they share cancels. A number is the size of
            a pool, such as a test set, and the question is about the means over it. `"endless"` gives the
            items 0, 1, 2, …, such as seeds. No arm is evaluated twice on an item.
        costs: The price of one sample of each arm. The run then spends as little as it can.
        budget: Give up, with `done=False`, before the samples cost more than this. Without `costs` each is 1.
        max_samples: Give up after this many, with `done=False`. Without it, tied arms are sampled for ever.
        workers: How many samples are taken at a time: on so many threads, or on the `executor`.
        executor: Any `concurrent.futures` executor, such as Dask's `client.get_executor()`. It is given 16
            samples at a time, unless `workers` says otherwise.
        failed: The d values that count for a sample whose function raises. Without them, that ends the call.
        seed: An integer or a `Generator`, for the order of a pool and for a sampler that draws at random.
        storage: A SQLite file that keeps every observation. The same call resumes it.
        progress: Whether to draw a bar on stderr.
    """
    if not callable(sample):
        raise TypeError(f"sample must be a function from an arm's position to its values; got {sample!r}")
    limit = None if max_samples is None else as_count(max_samples, "max_samples", 0)
    most = as_budget(budget)
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(f"executor must be a concurrent.futures.Executor; got {executor!r}")
    workers = as_count((IN_FLIGHT if executor else 1) if workers is None else workers, "workers")
    settings = Settings.of(
        arms,
        objectives,
        noise=noise,
        problem=problem,
        minimize=minimize,
        delta=delta,
        sampler=sampler,
        stopping=stopping,
        backend=backend,
        seed=seed,
        items=items,
        costs=costs,
    )
    in_turn = executor is None and workers == 1
    if in_turn and storage is None and items is None and failed is None:
        return _run(Learner(settings), sample, limit, most, progress)
    failed = None if failed is None else _checked_failure(failed, settings)
    study = Study._of(open_ledger(settings, storage, same_seed=is_position(seed)))
    _check_arms(study, settings)
    study.budget = most
    runner = executor or (AtOnce() if in_turn else ThreadPoolExecutor(workers))
    try:
        with Bar(progress) as bar:
            Evaluations(study, sample, runner, workers, limit, failed).run(bar)
    finally:
        if executor is None:
            runner.shutdown(wait=False)
    return study.result() if in_turn else _with_late_samples(study)


def _run(
    learner: Learner, sample: Callable[[int], Any], limit: int | None, budget: float, progress: bool
) -> Result:
    """Sample until done, and keep the observations for the notes."""
    arms, values = array("q"), bytearray()
    with Bar(progress) as bar:
        while (
            not learner.done and learner.samples != limit and (budget == math.inf or learner.within(budget))
        ):
            arm = learner.ask()
            _, row = learner.validator.one(arm, sample(arm))
            learner.tell_checked(arm, row)
            arms.append(arm)
            values += row.tobytes()
            bar.follow(learner)
    table = np.frombuffer(values).reshape(-1, learner.settings.shape[1])
    return replace(learner.result(), notes=find_notes(np.asarray(arms), table, learner.settings.noise))


def _checked_failure(failed: Any, settings: Settings) -> Floats:
    values = as_vector(failed, settings.shape[1], settings.objectives, "failed")
    try:
        return Validator(settings.noise, new_statistics(*settings.shape)).one(0, values)[1]
    except ValueError as error:
        raise ValueError(f"failed must be a possible sample: {error}") from None


def _check_arms(study: Study, settings: Settings) -> None:
    arms = study._settings["arms"]
    if labels(arms) != labels(settings.arms or settings.shape[0]):
        raise ValueError(f"arms were added to the stored study, so pass them all: arms={arms!r:.300}")


def _with_late_samples(study: Study) -> Result:
    """The result, counting the samples that were under way when it was certified, as they are paid for."""
    result = study.result()
    with study._ledger.current() as learner:
        low, high = learner.intervals()
        late = {"samples": learner.samples, "counts": learner.counts, "spent": learner.spent}
        return replace(result, means=learner.means, low=low, high=high, **late)  # type: ignore[arg-type]
