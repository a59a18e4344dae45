"""`simulate` on a finished table."""

import itertools

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.simulation.simulate import _is_right
from support.items import FRONT, UNIT, table_of

TABLE = table_of(items=80)
FRAME = pd.DataFrame(
    {"model": np.repeat(list("abcd"), 80), "item": [f"q{n}" for n in range(80)] * 4}
    | dict(zip("xy", TABLE.reshape(-1, 2).T, strict=True))
)
SETTINGS = {"noise": UNIT, "items": True, "runs": 2, "workers": 1}


@pytest.mark.parametrize(
    "more", [{}, {"budget": 30, "costs": "y"}, {"design": po.Design.by_objective()}], ids=str
)
def test_a_run_is_that_of_identify(more):
    simulation = po.simulate(FRAME, **SETTINGS | more)
    seed = int(np.random.default_rng(np.random.SeedSequence(0, spawn_key=(1,))).integers(2**63))

    def evaluate(k, *rest):
        return TABLE[k, rest[-1]][rest[:-1]]

    result = po.identify(evaluate, 4, ["x", "y"], noise=UNIT, items=80, seed=seed, **more)
    assert simulation.counts[1].tolist() == result.counts.tolist()
    assert (simulation.answers[1], simulation.spent[1]) == (result.answer, pytest.approx(result.spent))


@pytest.mark.parametrize("more", [{}, {"items": "endless"}, {"generalize": True}], ids=str)
def test_an_array_is_replayed(more):
    simulation = po.simulate(table_of(items=600), **SETTINGS | more)
    assert (simulation.answers, simulation.done.all(), simulation.correct.all()) == ((FRONT,) * 2, True, True)
    assert simulation.samples.max() < 4 * 600


def test_the_truth_is_weighted_and_tied_as_a_pool_has_it():
    table = [[0.1, 0.2, 1.0], [0.3, 0.0, 1.0]]
    for weights, answer in ((None, (0, 1)), ([2, 1, 1], (1,))):
        simulation = po.simulate(table, item_weights=weights, **SETTINGS)
        assert (simulation.answers[0], simulation.correct.all()) == (answer, True)


def test_equal_laws_stay_open_for_items_like_these():
    table = np.random.default_rng(0).permuted(np.tile(np.arange(60) < 30, (2, 1)), axis=1)
    settings = SETTINGS | {"runs": 30, "delta": 0.2, "problem": po.problems.BestArm()}
    assert po.simulate(table, generalize=True, **settings).done.sum() <= 6


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        (FRAME.drop(85), {}, "arm 'b' has no row for item 'q5'"),
        (pd.concat([FRAME, FRAME[3:4]]), {}, "rows 4 and 321"),
        (FRAME.assign(x=FRAME["x"].where(FRAME.index != 9)), {}, "row 10 lacks"),
        (FRAME.assign(x=FRAME["x"].where(FRAME.index != 9, 2)), {}, "item 'q9'"),
        (TABLE[0, 0], {}, "arms × items"),
        (TABLE, {"items": 80}, "must be True"),
        (TABLE, {"draw": po.Bernoulli()}, "no draw"),
    ],
)
def test_a_fault_is_named(table, more, message):
    with pytest.raises((TypeError, ValueError), match=message):
        po.simulate(table, **SETTINGS | more)


def test_a_top_m_is_judged_without_listing_every_right_answer():
    problem, means = po.problems.TopM(20, epsilon=0.5), np.linspace(1, 0.4, 60)[:, None]
    assert _is_right(problem, means, tuple(range(30, 50)))
    assert not _is_right(problem, means, tuple(range(31, 51)))
    problem, means = po.problems.TopM(3, epsilon=0.25, minimize=True), np.arange(6)[:, None] / 8
    right = [answer for answer in itertools.combinations(range(6), 3) if _is_right(problem, means, answer)]
    assert right == sorted(problem.answers(means))
