"""Costs and budgets."""

import numpy as np
import pytest

import paretoopt as po
from support.items import UNIT, table_of
from support.studies import ARMS, OBJECTIVES, SETTINGS, draws, new_study

COSTS = [0.1, 2.5, 0.7, 1.0]


@pytest.mark.parametrize("sampler", ["auto", "top-two", "game", "track-and-stop"])
def test_two_arms_are_sampled_in_inverse_proportion_to_the_roots_of_their_prices(sampler):
    settings = {"noise": po.Gaussian(1), "sampler": sampler, "runs": 1, "workers": 1, "max_samples": 400}
    runs = po.simulate([[0.01], [0.0]], costs=[1, 25], delta=1e-6, **settings)
    assert runs.counts[0, 0] / runs.counts[0, 1] == pytest.approx(5, rel=0.25)
    assert runs.spent == runs.counts @ [1, 25]


def test_of_two_rivals_the_cheap_one_is_used_to_show_an_arm_out():
    table = table_of([[0.9, 0.52], [0.52, 0.9], [0.45, 0.45]], items=2000, own=0.01, shared=0.05)
    for costs, dear in ([1, 100, 1], 1), ([100, 1, 1], 0):
        result = po.identify(lambda k, i: table[k, i], 3, 2, noise=UNIT, items="endless", costs=costs)
        assert result.counts[dear] < result.counts[1 - dear] / 2


@pytest.mark.parametrize("more", [{}, {"workers": 4}, {"workers": 4, "items": "endless"}])
def test_a_run_ends_on_its_budget_with_a_guess_and_the_cost_of_finishing(more):
    sample, calls = draws(), []

    def counted(k, item=None):
        calls.append(k)
        return sample(k)

    result = po.identify(counted, ARMS, OBJECTIVES, costs=COSTS, budget=12, **SETTINGS | more)
    assert 12 - max(COSTS) < result.spent <= 12
    assert result.spent == pytest.approx(np.take(COSTS, calls).sum())
    assert (result.done, len(result.status), bool(result.answer)) == (False, 4, True)
    assert min(COSTS) < result.remaining_cost / result.remaining < max(COSTS)


def test_pending_asks_count_and_the_budget_is_stored_until_it_is_replaced(tmp_path):
    study = new_study(tmp_path / "s.db", costs=dict(zip(ARMS, COSTS, strict=True)), budget=3)
    assert study.ask(10) == [0, 1]
    study = po.Study.load(tmp_path / "s.db")
    with pytest.raises(RuntimeError, match="budget=3"):
        study.ask(1)
    study.cancel([0, 1])
    assert study.ask(1)
    study.budget = 4.35
    po.Study.load(tmp_path / "s.db").ask(10)
    assert study.pending == (0, 1, 2, 3)
    assert new_study(tmp_path / "s.db", costs=COSTS).budget == 4.35
    assert new_study(tmp_path / "s.db", costs=COSTS, budget=np.inf).budget is None
    with pytest.raises(ValueError, match="costs="):
        new_study(tmp_path / "s.db")


def test_a_resumed_run_does_not_take_pending_samples_that_a_lower_budget_lacks(tmp_path):
    new_study(tmp_path / "s.db").ask(10)
    result = po.identify(draws(), ARMS, OBJECTIVES, budget=3, storage=tmp_path / "s.db", **SETTINGS)
    assert result.spent == result.samples == 3


@pytest.mark.parametrize("budget", [-1, float("nan"), "10", True])
def test_a_bad_budget_is_refused_before_a_file_is_made(budget, tmp_path):
    with pytest.raises((TypeError, ValueError), match="budget must be"):
        new_study(tmp_path / "s.db", budget=budget)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("more", [{}, {"workers": 2}, {"items": 50}])
@pytest.mark.parametrize(
    ("price", "budget", "samples"), [(0.1, 0.3, 3), (0.07, 1.4, 20), (0.1, 0.2999999, 2)]
)
def test_a_budget_is_spent_to_its_last_decimal(price, budget, samples, more):
    settings = {"noise": UNIT, "costs": [price] * 3, "budget": budget}
    result = po.identify(lambda *ask: 0.5, 3, 1, **settings, **more)
    assert result.samples == len(po.Study(3, 1, **settings).ask(100)) == samples
    assert result.spent <= budget


def test_a_budget_of_nothing_refuses_to_ask_after_tells_too():
    study = po.Study(2, 1, noise=po.Gaussian(1), budget=0)
    study.tell([0, 1], [1, 2])
    with pytest.raises(RuntimeError, match="budget=0"):
        study.ask()
