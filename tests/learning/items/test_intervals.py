"""Theorem 8: the paired intervals hold at all times, whatever becomes of the asks."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.observations import Observations
from support.items import UNIT, drive, study_of, table_of
from support.learners import learner_of

DELTA = 0.3


def misses(items, noise, trouble, seed):
    """Whether any interval ever misses. The arms are equal, and arm 0's bad results have the trouble."""
    rng = np.random.default_rng(seed)
    table = 1.0 * (rng.random((2, 2000 if items == "endless" else items, 1)) < 0.5)
    table[1] = rng.permutation(table[0]) if items != "endless" else table[1]
    truth = np.full(2, 0.5) if items == "endless" else table.mean(axis=(1, 2))
    if noise is not UNIT:
        table = 0.5 + rng.standard_normal((1, 2000, 1)) + 0.5 * rng.standard_normal(table.shape)
    learner, late = learner_of(truth[:, None], noise=noise, items=items, delta=DELTA, seed=seed), []
    for size in (10, 30, 60, 100, 100):
        asks = []
        while not learner.done and len(asks) < size and (ask := learner.next_ask()) is not None:
            learner.hand_out(ask)
            asks.append(ask)
        bad = [pair for pair in asks if pair[0] == 0 and table[pair] < 0.5 and trouble != "none"]
        come, late = [pair for pair in asks if pair not in bad] + late, bad * (trouble == "late")
        if come:
            arms, numbers = np.transpose(come)
            learner.record(Observations(arms, table[arms, numbers], numbers), together=True)
        if trouble == "cancelled":
            learner.cancel(bad)
        result = learner.result()
        (difference,) = result.differences.itertuples()
        low, high = np.append(result.low, difference.low), np.append(result.high, difference.high)
        if ((low > np.append(truth, 0) + 1e-12) | (high < np.append(truth, 0) - 1e-12)).any():
            return True
    assert trouble != "none" or learner.done or difference.high - difference.low < 0.9
    return False


@pytest.mark.parametrize("trouble", ["none", "late", "lost", "cancelled"])
@pytest.mark.parametrize(
    ("items", "noise"),
    [(400, UNIT), ("endless", UNIT), ("endless", po.Gaussian(0.1))],
    ids=["pool", "endless", "understated sigma"],
)
def test_the_intervals_seldom_ever_miss(items, noise, trouble):
    assert np.mean([misses(items, noise, trouble, seed) for seed in range(7)]) <= DELTA


@pytest.mark.parametrize(("items", "noise"), [(5000, UNIT), ("endless", po.Gaussian("unknown"))], ids=str)
def test_a_difference_is_bounded_more_closely_than_its_means_allow(items, noise):
    table = table_of([[0.5], [0.5]], items=5000, shared=0.45, own=0.01)
    study = study_of(table, items=items, noise=noise, delta=1e-3)
    for _ in range(10):
        arms, numbers = np.transpose(study.ask(300))
        study.tell(arms, table[arms, numbers], item=numbers)
    result = study.result()
    (difference,) = result.differences.itertuples()
    assert difference.low < 0 < difference.high < difference.low + 0.7 * (result.high - result.low).sum()
    assert (result.high - result.low).max() < 0.15


def test_a_pools_intervals_close_on_its_exact_means():
    table = table_of([[0.5], [0.5]], items=12, own=0.3)
    table[1] = table[0, ::-1]
    study = study_of(table)
    drive(study, table)
    for end in study.result().low, study.result().high:
        assert end == pytest.approx(table.mean(axis=1))
