"""Sample until the answer is certified."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

from paretoopt.inputs import as_budget, as_count, as_vector, is_position, mention
from paretoopt.learning.progress import Bar
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import new_statistics
from paretoopt.learning.validation import Validator
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Noise
from paretoopt.study.known import read_known, take_known
from paretoopt.study.opening import open_ledger
from paretoopt.study.runner import Runner
from paretoopt.study.session import Session
from paretoopt_solvers import interrupts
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
    items: Any = None,
    item_weights: Any = None,
    generalize: bool = False,
    known: Any = None,
    design: Design | None = None,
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
            With `items` it takes the arm and the item. It may be `async`.
        arms: A count, or a list of names.
        objectives: A count, or a list of names.
        noise: What may be assumed of each sample. The guarantee rests on it, so it has no default.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance of certifying a wrong answer.
        sampler: `"auto"`, `"game"`, `"optimistic-game"`, `"track-and-stop"`, `"top-two"`, `"ape"`,
            `"uniform"`, fixed shares, or an object with `allocate(state)`. The guarantee holds for any.
        stopping: `"proven"`, or a proved rule by name: `"accounts"` or `"general"`. With no
            guarantee: `"heuristic"`, which stops when the best response costs ln((1 + ln t)/δ), or a function
            `stopping(samples, delta)` that gives another threshold.
        backend: What makes every best response that the learner needs, as for `Oracle`.
        items: Compare the arms on the same items, so that what they share cancels. A list of ids, strings or
            integers, or their number, is a pool such as a test set. The question is then about the means over
            it. `"endless"` gives the items 0, 1, 2, …, such as seeds. No arm is evaluated twice on an item.
        item_weights: A positive weight for each item of a pool, in their order or by id. The means are then
            weighted ones.
        generalize: Ask about items like those of the pool, which must be independent draws. If they run out,
            the question stays open.
        known: Earlier results, as a data frame or a path: a row for each arm and item, with the objectives.
            Those of the study's arms count as told, and cost nothing. The others only help to predict.
        design: What can be measured, if not whole arms in any shares. Under `Design.by_objective`, `sample`
            takes an arm, an objective and, in a pool, an item, and returns a number. With listed actions it
            takes an action's position, and returns a row for each of its arms and a number for each pair.
        costs: The price of one sample of each arm, or the name of the objective that measures what a call
            cost. The run then spends as little as it can.
        budget: Give up, with `done=False`, before the samples cost more than this. Without `costs` each is 1.
        max_samples: Give up after this many, with `done=False`. Without it, tied arms are sampled for ever.
        workers: How many samples are taken at a time: on so many threads, or on the `executor`.
        executor: Any `concurrent.futures` executor, such as Dask's `client.get_executor()`. It is given 16
            samples at a time, unless `workers` says otherwise.
        failed: The d values that count for a sample whose function raises. Without them, that ends the call.
            Each noisy objective needs a range. An arm that only ever raises ends the call all the same.
        seed: An integer or a `Generator`, for the draws from a pool and for a sampler that draws at random.
            Leave it out in a real study: it then comes from entropy, and is stored.
        storage: A SQLite file that keeps every observation. The same call resumes it.
        progress: Whether to draw a bar on stderr.

    Examples:
        >>> rng, means = np.random.default_rng(0), [[9, 0], [0, 9], [-9, -9]]
        >>> result = po.identify(lambda arm: rng.normal(means[arm]), ["a", "b", "c"], 2, noise=po.Gaussian(1))
        >>> result.answer_names, result.done
        (('a', 'b'), True)
    """
    if not callable(sample):
        raise TypeError(f"sample must be a function from an arm's position to its values; got {sample!r}")
    limit = math.inf if max_samples is None else as_count(max_samples, "max_samples", 0)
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
        item_weights=item_weights,
        generalize=generalize,
        costs=costs,
        design=design,
    )
    earlier = None if known is None else read_known(known, settings)
    failed = None if failed is None else _checked_failure(failed, settings)
    with interrupts.held(), Bar(progress) as bar:
        ledger = open_ledger(settings, storage, same_seed=is_position(seed))
        if earlier is not None:
            take_known(ledger, earlier)
        ledger.unshared = storage is None
        session = Session(ledger, settings, bar)
        ledger.set_budget(most)
        # On a thread, an awaited call outlives Ctrl-C, and is recorded when it ends.
        on_threads = executor is None and (workers > 1 or inspect.iscoroutinefunction(sample))
        threads = ThreadPoolExecutor(workers) if on_threads else None
        executor = executor or threads
        try:
            Runner(session, sample, executor, workers, limit, failed).run()
        finally:
            if threads is not None:
                threads.shutdown(wait=False)
        return session.result(late=executor is not None)


def _checked_failure(failed: Any, settings: Settings) -> Floats:
    """The values of `failed`. Mixed with failures, outcomes stay in a range, but follow no other model."""
    if not settings.asks_for_arms:
        raise ValueError(
            "failed= gives the values of a whole arm, so it takes no design with other actions. Let your "
            "function catch the error, and return the values that are to count"
        )
    for c, family in enumerate(settings.noise.families):
        if not family.ranged and settings.noise.sigma[:, c].any():
            raise ValueError(
                f"failed= needs a range for {mention('objective', c, settings.objectives)}. Rare failures do "
                "not fit its noise model, so an arm that crashes could be certified before its first crash. "
                "Give it Bounded(low, high), with clip=True if it has no hard limits"
            )
    values = as_vector(failed, settings.shape[1], settings.objectives, "failed")
    try:
        return Validator(settings.noise, new_statistics(*settings.shape)).one(0, values)[1]
    except ValueError as error:
        raise ValueError(f"failed must be a possible sample: {error}") from None
