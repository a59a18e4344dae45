"""`identify(failed=)`."""

import itertools
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
import pytest

import paretoopt as po
from support.command import run
from support.items import UNIT

WAYS = [{}, {"workers": 3}, {"items": 200}, {"items": "endless", "workers": 3}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s.db"


def identify(sample, **settings):
    return po.identify(sample, ["a", "b"], ["score"], **{"noise": UNIT, "failed": [0]} | settings)


def failing(calls_of_a):
    """A function for which the calls of arm a with these numbers raise."""
    numbers = itertools.count()
    return lambda k, item=None: 1 / 0 if k == 0 and next(numbers) in calls_of_a else 0.5


@pytest.mark.parametrize(
    "noise", [po.Gaussian("unknown"), po.Gaussian(1), po.Poisson(), [po.Gaussian([0, 1])]]
)
def test_an_objective_with_no_range_is_refused(noise, path):
    with pytest.raises(ValueError, match=r"needs a range for objective 0 \('score'\)"):
        identify(print, noise=noise, storage=path)
    assert not path.exists()


def test_values_outside_the_range_are_refused():
    with pytest.raises(ValueError, match="failed must be a possible sample"):
        identify(print, failed=[2])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("broken", "limit"), [({0}, None), ({1}, 4), ({0, 1}, None), ({0, 1}, 4)])
def test_an_arm_that_always_raises_stops_the_run_and_is_not_scored(way, broken, limit, path):
    paid = Counter()

    def sample(k, item=None):
        if k in broken:
            raise PermissionError("the key has expired")
        paid[k] += 1
        return 0.5

    with pytest.raises(PermissionError, match="expired"):
        identify(sample, storage=path, max_samples=limit, **way)
    study = po.Study.load(path)
    assert study.result().counts.tolist() == [paid[0], paid[1]]
    assert paid.total() < 40
    assert all(study.summary().pending.iloc[k] for k in broken)
    mended = identify(lambda k, item=None: 0.5, storage=path, max_samples=paid.total() + 10, **way)
    assert (mended.means == 0.5).all()
    assert not mended.failures.any()


def test_a_key_that_expired_between_two_runs_stops_the_second(path):
    identify(failing(()), storage=path, max_samples=6)
    with pytest.raises(ZeroDivisionError):
        identify(failing(range(10**6)), storage=path)
    assert po.Study.load(path).result().means.tolist() == [[0.5], [0.5]]


def test_the_last_item_of_a_pool_may_fail_in_a_run_of_its_own(path):
    def sample(k, item):
        return 1 / 0 if (k, item) == (0, 2) else 0.5

    study = po.Study(["a", "b"], ["score"], noise=UNIT, items=3, storage=path)
    study.tell([0, 0, 1, 1, 1], [0.5] * 5, item=[0, 1, 0, 1, 2])
    result = identify(sample, items=3, storage=path)
    assert (result.answer_names, result.failures.tolist()) == (("b",), [1, 0])


@pytest.mark.parametrize("way", WAYS)
def test_failures_are_scored_and_counted_even_before_the_first_success(way, path, caplog):
    result = identify(failing({0, 1, 4}), storage=path, max_samples=30, **way)
    assert result.failures.tolist() == po.Study.load(path).result().failures.tolist() == [3, 0]
    assert result.means[0, 0] * result.counts[0] == pytest.approx(0.5 * (result.counts[0] - 3))
    assert caplog.text.count("ZeroDivisionError") == 3


def test_one_early_failure_among_many_arms_does_not_stop_the_run():
    result = po.identify(failing({0}), 70, 1, noise=UNIT, failed=[0], max_samples=150)
    assert (result.samples, result.failures.sum()) == (150, 1)


def test_every_report_shows_the_failures(path):
    result = identify(failing({0, 2}), storage=path, max_samples=10)
    assert "failures={'a': 2}" in repr(result)
    assert f"a (2 of {result.counts[0]})" in run("study", "status", path).out
    assert "a (2 of" in run("study", "tell", path, "b", 0.25).out
    assert run("study", "add", path, "c", "--json").json["failures"] == [2, 0, 0]
    assert po.Study.load(path).summary().failures.tolist() == [2, 0, 0]
    assert "failures" not in str(identify(failing(()), max_samples=4))


def test_a_failure_keeps_the_exact_price_of_its_arm(path):
    score = failing({0, 2})
    settings = {"noise": [UNIT, po.Gaussian(0)], "failed": [0, 0], "max_samples": 12, "storage": path}
    result = po.identify(lambda k: [score(k), 3 + k], 2, ["score", "price"], **settings)
    assert result.failures.tolist() == [2, 0]
    po.Study.load(path).export(path.with_suffix(".csv"))
    assert set(pd.read_csv(path.with_suffix(".csv")).price) == {3, 4}


class ServiceError(Exception):
    """Like those of many clients, it cannot be unpickled."""

    def __init__(self, message, *, status):
        super().__init__(message)


def refuse(k):
    raise ServiceError("bad key", status=401)


def test_the_error_comes_back_from_another_process():
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool,
        pytest.raises((ServiceError, RuntimeError), match="bad key"),
    ):
        identify(refuse, executor=pool, workers=2)
