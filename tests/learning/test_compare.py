"""`compare` is a table of `simulate`."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from support.learners import MEANS, NOISE

EASY = 2 * MEANS


def compare(means=EASY, **settings):
    return po.compare(means, **{"noise": NOISE, "runs": 3, "workers": 1} | settings)


def test_each_row_is_a_simulation_on_the_same_seed():
    samplers = {"even": "uniform", "mine": [3, 3, 3, 2, 1]}
    stoppings = {"proved": "proven", "flat": lambda samples, delta: -math.log(delta)}
    table = compare(samplers=samplers, stoppings=stoppings, deltas=[0.1, 0.01], seed=4)
    hardness = po.characteristic_time(EASY, noise=NOISE).value
    assert len(table.drop_duplicates(["sampler", "stopping", "delta"])) == len(table) == 8
    for row in table.itertuples():
        chosen = {"sampler": samplers[row.sampler], "stopping": stoppings[row.stopping], "delta": row.delta}
        summary = po.simulate(EASY, noise=NOISE, runs=3, workers=1, seed=4, **chosen).summary()
        assert (row.samples, row.low, row.high) == (summary["mean_samples"], *summary["mean_interval"])
        assert (row.errors, row.unfinished) == (summary["errors"], 0)
        kl = (1 - 2 * row.delta) * math.log(1 / row.delta - 1)
        assert row.bound == pytest.approx(hardness * kl, rel=1e-3)
    legend = po.plots.comparison(table).get_legend()
    assert len(legend.get_texts()) == 5


def test_an_executor_gives_the_same_table():
    settings = {"samplers": ["auto", "game"], "stoppings": ["proven", "heuristic"]}
    with ThreadPoolExecutor(2) as executor:
        table = compare(workers=None, executor=executor, **settings)
    pd.testing.assert_frame_equal(table.drop(columns="seconds"), compare(**settings).drop(columns="seconds"))
    assert [bar.get_width() for bar in po.plots.comparison(table).patches] == table["samples"].tolist()


def test_a_frame_lends_its_names():
    means = pd.DataFrame(EASY * [1, -1], list("abcde"), ["gain", "cost"])
    named = compare(means, noise=po.Gaussian({"cost": 0.5, "gain": 0.5}), minimize=["cost"])
    assert named["bound"].item() == pytest.approx(compare()["bound"].item(), rel=1e-3)
    assert named["errors"].item() == 0


def test_the_bound_is_that_of_the_true_law_where_there_is_one():
    unknown = po.Gaussian("unknown")
    assert compare(noise=unknown, draw=NOISE)["bound"].item() == compare()["bound"].item()
    assert math.isnan(compare(noise=unknown, draw=lambda arm, rng: rng.normal(EASY[arm]))["bound"].item())


def test_tied_arms_give_no_mean():
    table = compare(np.zeros((2, 1)), deltas=[1e-9], max_samples=50)
    assert (table["unfinished"].item(), table["bound"].item()) == (3, math.inf)
    assert math.isnan(table["samples"].item())
    assert "3 unfinished" in po.plots.comparison(table).get_yticklabels()[0].get_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampler": "game"}, "samplers="),
        ({"samplers": []}, "samplers is empty"),
        ({"samplers": ["auto", "best"]}, "unknown sampler"),
        ({"stoppings": [lambda *_: 1, lambda *_: 2]}, "name them in a mapping"),
        ({"deltas": [0.1, 2]}, "delta"),
    ],
)
def test_a_mistake_shows_before_any_run(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(draw=lambda arm, rng: pytest.fail("sampled"), **settings)
