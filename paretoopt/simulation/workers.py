"""Spread runs over threads, processes or an executor. The outcomes come back in order."""

from __future__ import annotations

import pickle
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from functools import partial

from paretoopt.simulation.trial import Outcome, Trial
from paretoopt_solvers.jit import repeated

Outcomes = Generator[Outcome, None, None]

PATIENCE = 10.0
"""Processes take seconds to start, so they start only for work that would take longer than this."""
BATCHES = 256
"""Runs are sent away in about this many batches."""


def on_executor(work: Callable[[range], list[Outcome]], numbers: range, executor: Executor) -> Outcomes:
    futures = [executor.submit(work, batch) for batch in _batches(numbers)]
    try:
        for future in futures:
            while not future.done():  # On some systems a wait with no timeout does not hear Ctrl-C.
                wait([future], timeout=0.1)
            yield from future.result()
    finally:
        for future in futures:
            future.cancel()


def on_cores(trial: Trial, numbers: range, workers: int | None) -> Outcomes:
    if workers == 1 or len(numbers) == 1:
        return (trial.run(number) for number in numbers)
    return (_on_threads if trial.stays_compiled() else _on_processes)(trial, numbers, workers)


def _on_threads(trial: Trial, numbers: range, workers: int | None) -> Outcomes:
    """Kernels release the GIL. A thread hears no Ctrl-C, so the runs watch a flag."""
    import joblib

    halt = threading.Event()
    pool = ThreadPoolExecutor(workers or joblib.cpu_count())
    try:
        yield from on_executor(partial(trial.runs, halt=halt), numbers, pool)
    finally:
        halt.set()
        pool.shutdown(wait=False)


def _on_processes(trial: Trial, numbers: range, workers: int | None) -> Outcomes:
    """The first run compiles what the others will load, and the next tell how long the rest will take."""
    import joblib

    with repeated(len(numbers)):
        first = trial.run(numbers[0])
    yield first
    start = time.perf_counter()
    rest = numbers[1:]
    while workers is None and rest:
        yield trial.run(rest[0])
        rest = rest[1:]
        if (time.perf_counter() - start) * len(rest) > PATIENCE * (len(numbers) - len(rest) - 1):
            break
    if not rest:
        return
    # The backend is named, as a caller's own may be one that cannot hand back results as they come.
    parallel = joblib.Parallel(workers or -1, backend="loky", return_as="generator")
    try:
        for outcomes in parallel(joblib.delayed(trial.runs)(batch) for batch in _batches(rest)):
            rest = rest[len(outcomes) :]
            yield from outcomes
    except pickle.PicklingError:
        if workers is not None:
            raise
        yield from map(trial.run, rest)  # Nobody asked for processes, so go on without them.


def _batches(numbers: range) -> list[range]:
    size = -(-len(numbers) // BATCHES)
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
