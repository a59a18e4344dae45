"""Ctrl-C at any moment raises `KeyboardInterrupt`, loses nothing, and leaves the process working."""

import itertools
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paretoopt as po
from support.items import UNIT


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def interrupted_at(step, action):
    """Run an action, with Ctrl-C at this step of Python. Return the exception, or the number of steps."""
    steps = itertools.count()

    def trace(frame, event, argument):
        if next(steps) == step:
            sys.settrace(None)
            ctrl_c()
        return trace

    handler, tracer = signal.getsignal(signal.SIGINT), sys.gettrace()
    try:
        sys.settrace(trace)
        action()
    except KeyboardInterrupt as error:
        return error  # Its traceback keeps every frame alive, as a notebook's does.
    finally:
        sys.settrace(tracer)
        assert signal.getsignal(signal.SIGINT) is handler
    count = next(steps)
    assert not 0 <= step < count, f"Ctrl-C at step {step} was swallowed"
    return count


def moments(action, count):
    """So many steps, spread over an action that has been warmed up."""
    action()
    return np.linspace(0, interrupted_at(-1, action) - 10, count).astype(int).tolist()


def from_another_thread(action):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(action).result(60)


@pytest.mark.parametrize("way", [{}, {"workers": 3}, {"items": "endless", "workers": 3}])
def test_at_any_moment_of_identify(way, tmp_path):
    files, calls, errors = itertools.count(), [], []

    def sample(*ask):
        calls.append(ask)
        return 0.5

    def identify(path, samples=5):
        return po.identify(sample, 2, 1, noise=UNIT, storage=path, max_samples=samples, **way)

    for step in moments(lambda: identify(tmp_path / f"{next(files)}.db"), 12):
        path = tmp_path / f"{next(files)}.db"
        calls.clear()
        errors.append(interrupted_at(step, lambda path=path: identify(path)))
        stored = from_another_thread(lambda path=path: identify(path, 0).samples)
        made = len(calls)
        # In the caller's thread, Ctrl-C may cut off the function itself.
        assert stored == made or (not way and stored == made - 1)
        assert identify(path).samples == 5 == stored + len(calls) - made
    assert sum(isinstance(error, KeyboardInterrupt) for error in errors) > 6


@pytest.mark.parametrize("stored", [False, True])
def test_at_any_moment_of_a_study_call(stored, tmp_path):
    study = po.Study(2, 1, noise=UNIT, storage=tmp_path / "s.db" if stored else None)
    errors = []

    def calls():
        study.cancel(study.ask())
        study.tell([0, 1], [0.5, 0.5])

    for step in moments(calls, 60):
        before = study.spent
        errors.append(interrupted_at(step, calls))
        assert from_another_thread(lambda: study.spent) in (before, before + 2)
    assert sum(isinstance(error, KeyboardInterrupt) for error in errors) > 30


def test_while_a_file_is_made_and_while_much_is_stored(tmp_path):
    files = itertools.count()

    def fill(path):
        po.Study(2, 1, noise=UNIT, storage=path).tell([0, 1] * 600, np.full(1200, 0.5))

    for step in moments(lambda: fill(tmp_path / f"{next(files)}.db"), 10):
        path = tmp_path / f"{next(files)}.db"
        interrupted_at(step, lambda path=path: fill(path))
        assert po.Study(2, 1, noise=UNIT, storage=path).spent in (0, 1200)


def test_inside_submit(tmp_path):
    calls = []

    class Interrupted(ThreadPoolExecutor):
        def submit(self, *arguments):
            future = super().submit(*arguments)
            future.result()
            if len(calls) == 3:
                ctrl_c()
            return future

    settings = {"noise": UNIT, "storage": tmp_path / "s.db"}
    with Interrupted(2) as executor, pytest.raises(KeyboardInterrupt):
        po.identify(lambda k: calls.append(k) or 0.5, 2, 1, executor=executor, **settings)
    assert po.identify(print, 2, 1, max_samples=0, **settings).samples == len(calls) == 3


def test_the_call_returns_at_once_and_what_was_running_is_still_recorded(tmp_path):
    calls, returned = [], threading.Event()
    together = threading.Barrier(3, action=ctrl_c, timeout=60)

    def evaluate(k, item):
        calls.append((k, item))
        if len(calls) <= 3:
            together.wait()
            assert returned.wait(60)
        return 0.5

    settings = {"noise": UNIT, "items": 50, "storage": tmp_path / "s.db"}
    with pytest.raises(KeyboardInterrupt):
        po.identify(evaluate, 2, 1, workers=3, **settings)
    returned.set()
    assert po.identify(evaluate, 2, 1, max_samples=5, **settings).samples == len(calls) == 5


@pytest.mark.parametrize("workers", [1, 2])
def test_a_call_that_ctrl_c_makes_fail_is_not_scored(workers, tmp_path):
    numbers = itertools.count()

    def sample(k):
        if next(numbers) == 6:
            try:
                ctrl_c()
                time.sleep(0.1)
            finally:
                raise ChildProcessError("the program was interrupted")
        return 0.5

    settings = {"noise": UNIT, "failed": [0], "storage": tmp_path / "s.db"}
    with pytest.raises(KeyboardInterrupt):
        po.identify(sample, 2, 1, workers=workers, **settings)
    assert not po.identify(sample, 2, 1, max_samples=0, **settings).failures.any()


def test_a_long_step_is_interrupted_even_if_it_swallows_the_exception():
    class Endless:
        def allocate(self, state):
            try:
                ctrl_c()
                while True:
                    time.sleep(0.01)
            except KeyboardInterrupt:
                return 0

    with pytest.raises(KeyboardInterrupt):
        po.identify(lambda k: 0.5, 2, 1, noise=UNIT, sampler=Endless(), max_samples=50)


def test_a_handler_of_the_programs_own_is_called_and_may_let_the_run_go_on():
    heard = []
    earlier = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        result = po.identify(lambda k: ctrl_c() or 0.5, 2, 1, noise=UNIT, max_samples=4)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert result.samples == len(heard) == 4
