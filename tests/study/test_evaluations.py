"""`identify` with several evaluations in flight."""

import itertools
import shutil
import signal
import threading
from concurrent.futures import BrokenExecutor, Executor, Future

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.study import evaluations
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


def test_dask_evaluates_equal_calls_afresh(tmp_path):
    distributed = pytest.importorskip("distributed")

    def sample(k):
        return np.random.default_rng().normal(k)

    where = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "local_directory": str(tmp_path),
    }
    where["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, **where) as client:
        result = po.identify(
            sample, 2, 1, noise=po.Gaussian("unknown"), max_samples=12, executor=client.get_executor()
        )
    assert result.samples == 12
    assert np.isfinite(result.low).all(), "equal samples would leave the variance without a bound"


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


def test_a_declared_score_stands_for_a_failure_and_says_so(tmp_path, caplog):
    on_items(
        lambda k, item: TABLE[k, item] if k else 1 / 0,
        failed=[0, 0.5],
        max_samples=4,
        storage=tmp_path / "s.db",
    )
    assert told(tmp_path / "s.db").iloc[0, 2:4].tolist() == [0, 0.5]
    assert "ZeroDivisionError" in caplog.text
    with pytest.raises(ValueError, match="failed must be a possible sample"):
        on_items(print, failed=[0, 2])


def test_ctrl_c_returns_at_once_and_what_was_running_is_still_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluations, "GRACE", 0.0)
    calls, together, returned = [], threading.Barrier(3, timeout=60), threading.Event()

    def evaluate(k, item):
        calls.append((k, item))
        if len(calls) <= 3:
            together.wait()
            assert returned.wait(60)
        return TABLE[k, item]

    wait = evaluations.Evaluations._wait

    def interrupted(self):
        monkeypatch.setattr(evaluations.Evaluations, "_wait", wait)
        while len(calls) < 3:
            returned.wait(0.01)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(evaluations.Evaluations, "_wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        on_items(evaluate, workers=3, storage=tmp_path / "s.db")
    returned.set()
    assert on_items(evaluate, storage=tmp_path / "s.db", max_samples=5).samples == len(calls) == 5


def test_an_evaluation_that_hangs_stops_the_others_from_spending_without_end(monkeypatch):
    monkeypatch.setattr(evaluations, "LEAD", 5)
    calls, released, wait = [], threading.Event(), evaluations.Evaluations._wait

    def evaluate(k, item):
        calls.append((k, item))
        if (k, item) == (0, 0):
            assert released.wait(60)
            assert len(calls) == 10
        return TABLE[k, item]

    def wait_or_release(self):
        if len(self._jobs) == 1:
            released.set()
        return wait(self)

    monkeypatch.setattr(evaluations.Evaluations, "_wait", wait_or_release)
    assert po.identify(evaluate, 4, 2, noise=UNIT, items="endless", workers=2, max_samples=30).samples == 30


class Backwards(Executor):
    """Finishes each four calls in reverse. The nth returns n."""

    def __init__(self):
        self.futures = []

    def submit(self, *arguments):
        self.futures.append(Future())
        if len(self.futures) % 4 == 0:
            for n in range(len(self.futures), len(self.futures) - 4, -1):
                self.futures[n - 1].set_result(n)
        return self.futures[-1]


def test_samples_that_share_no_items_are_told_as_asked_and_a_crash_loses_none_that_waited(
    tmp_path, monkeypatch
):
    hold, settings = evaluations.Evaluations._hold, {"noise": po.Gaussian(100), "max_samples": 4}

    def hold_and_copy(self, job):
        hold(self, job)
        shutil.copy(tmp_path / "s.db", tmp_path / "crashed.db")

    def last_first(self):
        self._finished.get()
        return list(self._jobs.values())[self._running - 1]

    monkeypatch.setattr(evaluations.Evaluations, "_hold", hold_and_copy)
    executor = Backwards()
    monkeypatch.setattr(evaluations.Evaluations, "_wait", last_first)
    po.identify(print, 2, 1, executor=executor, workers=4, storage=tmp_path / "s.db", **settings)
    assert told(tmp_path / "s.db")["0"].tolist() == [1, 2, 3, 4]
    monkeypatch.undo()
    for path in tmp_path / "crashed.db", tmp_path / "s.db":
        po.identify(lambda k: 1, 2, 1, storage=path, **settings)
        assert sorted(told(path)["0"]) == [1, 2, 3, 4]


def test_an_executor_that_breaks_loses_nothing_that_it_had_finished(tmp_path):
    """A pool of processes refuses all work once one of them is killed."""
    calls = []

    class Breaks(evaluations.AtOnce):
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

    on_items(evaluate, executor=evaluations.AtOnce(), workers=3, max_samples=6, storage=tmp_path / "s.db")
    assert stored == [0, 0, 0, 3, 3, 3]
