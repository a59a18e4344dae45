"""`identify` with several calls in flight."""

import itertools
import resource
import sqlite3
import threading
import time
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.study import runner
from support.executors import AtOnce, dask_client
from support.items import FRONT, UNIT, table_of

TABLE = table_of()


def on_items(evaluate, **settings):
    return po.identify(evaluate, 4, 2, noise=UNIT, items=300, seed=0, **settings)


def told(path):
    po.Study.load(path).export(path.with_suffix(".csv"))
    return pd.read_csv(path.with_suffix(".csv"))


def test_so_many_evaluations_run_at_once_and_all_are_counted(capsys):
    calls, together = [], threading.Barrier(5, timeout=60)

    def evaluate(k, item):
        calls.append((k, item))
        if len(calls) <= 5:
            together.wait()
        return TABLE[k, item]

    result = on_items(evaluate, workers=5, progress=True)
    assert (result.answer, result.proven) == (FRONT, True)
    assert result.samples == result.spent == len(calls) == len(set(calls))
    assert "samples" in capsys.readouterr().err


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with dask_client(tmp_path_factory.mktemp("dask")) as client:
        yield client.get_executor()


def test_dask_evaluates_equal_calls_afresh(dask):
    def sample(k):
        return np.random.default_rng().normal(k)

    result = po.identify(sample, 2, 1, noise=po.Gaussian("unknown"), max_samples=12, executor=dask)
    assert result.samples == 12
    assert np.isfinite(result.low).all(), "equal samples would leave the variance without a bound"


def test_on_dask_the_calls_that_run_beside_one_that_raises_are_recorded(dask, tmp_path):
    def evaluate(k, item):
        if (k, item) == (0, 0):
            raise ZeroDivisionError
        time.sleep(0.3)
        (tmp_path / f"{k}-{item}.ran").touch()
        return [0.5]

    with pytest.raises(ZeroDivisionError):
        po.identify(
            evaluate,
            2,
            1,
            noise=UNIT,
            items="endless",
            executor=dask,
            workers=8,
            max_samples=8,
            storage=tmp_path / "s.db",
        )
    assert po.Study.load(tmp_path / "s.db").spent == len(list(tmp_path.glob("*.ran"))) == 7


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("fault", [ZeroDivisionError, KeyboardInterrupt, "not a number"])
def test_a_failure_ends_the_call_and_a_second_call_repeats_nothing_else(fault, workers, tmp_path):
    finished, failed, numbers = [], [], itertools.count()

    def evaluate(k, item):
        if next(numbers) == 9:
            failed.append((k, item))
            if isinstance(fault, str):
                return [np.nan, 0]
            raise fault
        finished.append((k, item))
        return TABLE[k, item]

    with pytest.raises(ValueError if isinstance(fault, str) else fault):
        on_items(evaluate, workers=workers, storage=tmp_path / "s.db")
    study = po.Study.load(tmp_path / "s.db")
    assert study.spent == len(finished)
    assert failed[0] in study.pending
    result = on_items(evaluate, workers=workers, storage=tmp_path / "s.db", max_samples=25)
    assert result.samples == len(finished) == len(set(finished)) == 25
    assert failed[0] in finished


def test_a_call_that_hangs_stops_the_others_from_spending_without_end(monkeypatch):
    monkeypatch.setattr(runner, "LEAD", 5)
    calls, full, seen = [], threading.Event(), []

    def sample(k):
        calls.append(k)
        if len(calls) == 10:
            full.set()
        if k == 0 and not seen:
            seen.append(None)
            assert full.wait(60)
            time.sleep(0.2)
            seen.append(len(calls))
        return 0.5

    assert po.identify(sample, 4, 1, noise=UNIT, workers=2, max_samples=30).samples == 30
    assert seen == [None, 10]


class FirstEndsLast(Executor):
    """The nth call returns n. The first does so only once `may_end` says it may."""

    def __init__(self, may_end):
        self.may_end, self.count = may_end, 0

    def submit(self, *arguments):
        future, self.count = Future(), self.count + 1
        if self.count == 1:
            threading.Thread(target=self.end, args=(future,)).start()
        else:
            future.set_result(self.count)
        return future

    def end(self, future):
        for _ in range(100):
            time.sleep(0.05)
            if self.may_end():
                break
        future.set_result(1)


def test_samples_that_share_no_items_are_told_as_asked_and_a_crash_loses_none_that_waited(tmp_path):
    path, copy, survivors = tmp_path / "s.db", tmp_path / "crashed.db", []
    settings = {"noise": po.Gaussian(100), "max_samples": 4}

    def a_crash_would_lose_none():
        copy.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        po.identify(lambda k: 1, 2, 1, storage=copy, **settings)
        survivors[:] = sorted(told(copy)["0"])
        return survivors == [1, 2, 3, 4]

    po.identify(
        print, 2, 1, executor=FirstEndsLast(a_crash_would_lose_none), workers=4, storage=path, **settings
    )
    assert survivors == [1, 2, 3, 4]
    po.identify(print, 2, 1, storage=path, **settings)
    assert told(path)["0"].tolist() == [1, 2, 3, 4]


def test_an_executor_that_breaks_loses_nothing_that_it_had_finished(tmp_path):
    """A pool of processes refuses all work once one of them is killed."""
    calls = []

    class Breaks(AtOnce):
        def submit(self, *arguments):
            if len(calls) == 6:
                raise BrokenExecutor("a worker was killed")
            return super().submit(*arguments)

    def evaluate(k, item):
        calls.append((k, item))
        return TABLE[k, item]

    with pytest.raises(BrokenExecutor):
        on_items(evaluate, executor=Breaks(), workers=4, storage=tmp_path / "s.db")
    assert po.Study.load(tmp_path / "s.db").spent == 6


def test_what_has_finished_is_on_the_disk_before_more_starts(tmp_path):
    stored = []

    def evaluate(k, item):
        stored.append(po.Study.load(tmp_path / "s.db").spent)
        return TABLE[k, item]

    on_items(evaluate, executor=AtOnce(), workers=3, max_samples=6, storage=tmp_path / "s.db")
    assert stored == [0, 0, 0, 3, 3, 3]


@pytest.mark.parametrize("more", [{}, {"workers": 3}, {"items": 50}, {"items": "endless", "workers": 3}])
def test_an_arm_that_is_added_from_outside_during_the_run_is_refused(more, tmp_path):
    path, calls, numbers = tmp_path / "s.db", [], itertools.count()

    def sample(k, item=None):
        calls.append(k)
        if next(numbers) == 5:
            po.Study.load(path).add("c")
        return 0.5

    with pytest.raises(ValueError, match=r"pass them all: arms=\['a', 'b', 'c'\]"):
        po.identify(sample, ["a", "b"], 1, noise=UNIT, storage=path, **more)
    assert set(calls) == {0, 1}
    assert po.Study.load(path).spent == len(calls)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_full_disk_says_what_is_stored_and_what_is_not(workers, tmp_path):
    path, calls, limits = tmp_path / "s.db", [], resource.getrlimit(resource.RLIMIT_FSIZE)

    def sample(k, item):
        calls.append(k)
        if len(calls) >= 20:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        return 0.5

    settings = {"noise": UNIT, "items": "endless", "workers": workers, "storage": path}
    try:
        with pytest.raises(OSError, match="the same call resumes") as raised:
            po.identify(sample, 2, 1, **settings)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    stored = int(po.Study.load(path).spent)
    assert stored > 10
    assert f"in the file: {stored}. Finished calls that could not be stored: {len(calls) - stored}." in str(
        raised.value
    )
    assert "as it was" not in str(raised.value)
    assert po.identify(lambda k, item: 0.5, 2, 1, max_samples=30, **settings).samples == 30


def test_in_a_notebook_progress_is_a_line_that_is_rewritten(monkeypatch, capsys, recwarn):
    shell = type("ZMQInteractiveShell", (), {})()  # Rich knows a notebook by this name.
    monkeypatch.setattr("builtins.get_ipython", lambda: shell, raising=False)
    po.identify(lambda k: time.sleep(0.03) or 0.5, 2, 1, noise=UNIT, max_samples=12, progress=True)
    lines = capsys.readouterr().err.split("\r")[1:]
    assert len(set(lines)) > 2
    assert "12 samples" in lines[-1]
    assert not [warning for warning in recwarn if "ipywidgets" in str(warning.message)]
