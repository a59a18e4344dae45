"""`simulate`: its laws, its workers and its summary."""

import _thread
import math
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import binomtest

import paretoopt as po
from support.learners import FRONT, MEANS, NOISE


def simulate(means=MEANS, **settings):
    return po.simulate(means, **{"noise": NOISE, "runs": 6, "workers": 1} | settings)


def test_a_seed_gives_the_same_runs_on_threads():
    expected = simulate(stopping="heuristic").counts
    np.testing.assert_array_equal(simulate(stopping="heuristic", workers=2).counts, expected)


def test_a_seed_gives_the_same_runs_on_any_workers_and_executors():
    expected = simulate(seed=3).counts
    np.testing.assert_array_equal(simulate(seed=3, workers=None).counts, expected)
    np.testing.assert_array_equal(simulate(seed=3, runs=3, workers=2).counts, expected[:3])
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_array_equal(simulate(seed=3, workers=None, executor=executor).counts, expected)
    assert not np.array_equal(simulate(seed=4).counts, expected)
    first, second = (simulate(seed=np.random.default_rng(1)).counts for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("kind", ["sigma", "cov"])
def test_the_order_of_a_users_arrays_in_memory_changes_nothing(kind):
    """Some kernels keep the types of their first call, and would misread an array in another order."""
    sigma = np.random.default_rng(0).uniform(0.2, 1.0, np.shape(MEANS))
    table = sigma if kind == "sigma" else sigma[:, :, None] * sigma[:, None, :] * (np.eye(2) + 1) / 2
    by_rows = simulate(noise=po.Gaussian(**{kind: table}), runs=2)
    by_columns = simulate(noise=po.Gaussian(**{kind: np.asfortranarray(table)}), runs=2)
    np.testing.assert_array_equal(by_columns.counts, by_rows.counts)


def local_problem():
    class Lowest(po.Problem):
        def answer(self, means):
            return int(means[:, 0].argmin())

        def alternatives(self, lam, answer):
            return po.any_of(lam[k, 0] <= lam[answer, 0] for k in range(lam.shape[0]) if k != answer)

    return Lowest()


def test_a_users_problem_runs_in_other_processes():
    expected = simulate(problem=local_problem())
    np.testing.assert_array_equal(simulate(problem=local_problem(), workers=2).counts, expected.counts)
    assert expected.answers == (4,) * 6


def test_what_cannot_be_sent_to_a_process_runs_here(monkeypatch):
    monkeypatch.setattr("paretoopt.simulation.workers.PATIENCE", 0.0)
    lock = threading.Lock()

    def draw(arm, rng):
        with lock:
            return MEANS[arm] + 0.5 * rng.standard_normal(2)

    np.testing.assert_array_equal(simulate(draw=draw, workers=None).counts, simulate(draw=draw).counts)


def test_a_draw_function_runs_inside_joblibs_multiprocessing_backend():
    import joblib

    def draw(arm, rng):
        return MEANS[arm] + 0.5 * rng.standard_normal(2)

    with joblib.parallel_config("multiprocessing"):
        runs = simulate(draw=draw, runs=3, workers=2)
    np.testing.assert_array_equal(runs.counts, simulate(draw=draw, runs=3).counts)


def test_a_declared_problem_runs_with_no_compiler():
    call = "po.simulate([[2], [0], [1]], noise=po.Gaussian(), problem=po.problems.TopM(2), runs=2).counts"
    command = [sys.executable, "-c", f"import paretoopt as po; print({call}.tolist())"]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == (str(eval(call).tolist()), "")


def test_a_users_problem_runs_on_dask(tmp_path):
    from dask.distributed import Client, LocalCluster

    expected = simulate(problem=local_problem())
    where = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    where["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **where) as cluster, Client(cluster) as client:
        runs = simulate(problem=local_problem(), workers=None, executor=client.get_executor())
    np.testing.assert_array_equal(runs.counts, expected.counts)


@pytest.mark.parametrize("stopping", ["proven", "heuristic"])
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_run_that_never_would(workers, stopping):
    simulate(stopping=stopping)
    threads = set(threading.enumerate())
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        simulate(np.zeros((5, 2)), workers=workers, stopping=stopping, delta=1e-9)
    deadline = time.monotonic() + 30
    while set(threading.enumerate()) - threads and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not set(threading.enumerate()) - threads


@pytest.mark.parametrize("stopping", ["heuristic", "proven"])
def test_memory_does_not_grow_with_the_length_of_a_run(stopping, monkeypatch):
    monkeypatch.setattr("paretoopt.learning.accounts.policy.POLICY.longest_block", 2000)
    simulate(stopping=stopping)
    peaks = []
    for length in (50_000, 400_000):
        tracemalloc.start()
        simulate(np.zeros((3, 2)), runs=1, stopping=stopping, max_samples=length, delta=1e-9)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] + 300_000


def test_unfinished_runs_are_never_averaged_in():
    limit = int(np.median(simulate(runs=20).samples))
    runs = simulate(runs=20, max_samples=limit)
    assert 0 < runs.summary()["unfinished"] == (~runs.done).sum() < 20
    assert (runs.samples[~runs.done] == limit).all()
    assert math.isnan(runs.summary()["mean_samples"])
    assert "unfinished" in repr(runs)


def test_the_summary_has_confidence_intervals(capsys):
    runs = simulate([[0.0], [0.02]], delta=0.9, runs=30, progress=True)
    summary = runs.summary()
    assert summary["errors"] == sum(answer != (1,) for answer in runs.answers) > 0
    assert summary["error_interval"] == pytest.approx(tuple(binomtest(summary["errors"], 30).proportion_ci()))
    radius = 2.0452 * runs.samples.std(ddof=1) / math.sqrt(30)
    assert summary["mean_interval"][1] == pytest.approx(runs.samples.mean() + radius, rel=1e-4)
    assert "30 of 30 runs" in capsys.readouterr().err


def test_any_right_answer_is_correct():
    runs = simulate([[1, 1], [0.8, 0.8]], problem=po.ParetoFront(epsilon=0.4), runs=30)
    assert set(runs.answers) == {(0,), (0, 1)}
    assert runs.correct.all()


@pytest.mark.parametrize(
    ("noise", "draw", "message"),
    [
        (po.Gaussian("unknown"), None, "noise fixes no law"),
        (po.Bounded(0, 1), None, "noise fixes no law"),
        (po.Bounded(0, 1), po.Bounded(0, 1), "draw fixes no law"),
        (po.Bounded(0, 1), po.Gaussian(1), "cannot happen"),
        (po.Gaussian(0), po.Bernoulli(), "cannot happen"),
        (po.Bounded(0, 0.55), po.Gaussian(0), "outside"),
        (po.Bernoulli(), lambda arm, rng: [0.5], "0 or 1"),
    ],
)
def test_a_law_that_cannot_be_simulated_is_refused(noise, draw, message):
    with pytest.raises(ValueError, match=message):
        simulate([[0.4], [0.6]], noise=noise, draw=draw)


@pytest.mark.parametrize("settings", [{"runs": 0}, {"workers": 0}, {"executor": 2}, {"seed": -1}], ids=str)
def test_bad_settings_are_named(settings):
    with pytest.raises((ValueError, TypeError), match=next(iter(settings))):
        simulate(**settings)


def test_perfectly_correlated_bernoulli_objectives_keep_the_error_rate():
    """The arms are equal, so it is wrong to say that one dominates."""
    draw = lambda arm, rng: [float(rng.random() < 0.3)] * 4  # noqa: E731
    runs = simulate(
        np.full((2, 4), 0.3), noise=po.Bernoulli(), draw=draw, delta=0.2, runs=40, max_samples=600
    )
    assert runs.summary()["errors"] <= 0.2 * 40


def test_rare_events_are_not_taken_for_constants_when_sigma_is_unknown():
    runs = simulate([[0.01], [0.02]], noise=po.Gaussian("unknown"), draw=po.Bernoulli(), runs=40)
    assert runs.summary()["errors"] <= 2


def test_a_skewed_bounded_law_keeps_the_error_rate():
    """The better arm nearly always gives less."""
    draw = lambda arm, rng: [0.05 if arm == 0 else float(rng.random() < 0.1)]  # noqa: E731
    runs = simulate([[0.05], [0.1]], noise=po.Bounded(0, 1), draw=draw, delta=0.2, runs=20)
    assert runs.done.all()
    assert runs.summary()["errors"] <= 0.2 * 20


def test_rare_events_need_far_fewer_samples_than_the_worst_variance():
    rates = [[0.020, 0.030], [0.030, 0.020], [0.015, 0.015], [0.024, 0.012]]
    exact, worst = (
        simulate(rates, noise=noise, delta=0.1, runs=3) for noise in (po.Bernoulli(), po.Gaussian(0.5))
    )
    assert exact.correct.all()
    assert exact.samples.mean() < worst.samples.mean() / 4


def test_rates_of_exactly_zero_and_one_are_learnt():
    runs = simulate([[1, 0], [0, 1], [0, 0]], noise=po.Bernoulli(), problem=po.ParetoFront(epsilon=0.2))
    assert (runs.done & runs.correct).all()


def test_a_list_of_models_is_learnt():
    noise = [po.Gaussian("unknown"), po.Bernoulli()]
    runs = simulate([[1, 0.2], [0, 0.8], [-1, 0.4]], noise=noise, draw=[po.Gaussian(1), po.Bernoulli()])
    assert runs.answers == ((0, 1),) * 6


def test_knowing_the_correlation_saves_samples():
    known = po.Gaussian(cov=[[1, -0.8, 0], [-0.8, 1, 0], [0, 0, 1]])
    means, unknown = [[0.2, 0.2, 0], [0, 0, 2]], po.Gaussian(1, independent=False)
    with_it, without = (simulate(means, noise=noise, draw=known, runs=12) for noise in (known, unknown))
    assert with_it.correct.all()
    assert with_it.samples.mean() < without.samples.mean() / 2


def test_a_frame_of_means_lends_its_names():
    import pandas as pd

    means = pd.DataFrame(MEANS * [1, -1], list("abcde"), ["gain", "cost"])
    runs = simulate(means, noise=po.Gaussian({"cost": 0.5, "gain": 0.5}), minimize=["cost"])
    assert runs.answers == (FRONT,) * 6
