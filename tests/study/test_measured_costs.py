"""Costs that each call measures."""

import numpy as np
import pytest

import paretoopt as po

RNG = np.random.default_rng(0)
RIGHT = RNG.random((2, 2000)) < [[0.7], [0.6]]
DOLLARS = RNG.uniform(0.5, 1.5, (2, 2000)) * [[0.02], [1.0]]
SETTINGS = {
    "objectives": ["right", "dollars"],
    "noise": [po.Bernoulli(), po.Bounded(0, 1.5)],
    "problem": po.problems.BestArm(),
    "costs": "dollars",
    "items": 2000,
    "seed": 0,
}


def run(**settings):
    paid = []

    def evaluate(k, item=None):
        item = len(paid) if item is None else item
        paid.append(DOLLARS[k, item])
        return RIGHT[k, item], DOLLARS[k, item]

    return po.identify(evaluate, 2, **SETTINGS | settings), sum(paid)


@pytest.mark.parametrize("more", [{}, {"items": None}, {"sampler": "game"}], ids=str)
def test_the_cheap_arm_gets_the_calls_and_what_is_spent_is_their_sum(more):
    result, paid = run(budget=25, **more)
    assert result.spent == pytest.approx(paid)
    assert result.counts[0] > 2 * result.counts[1]


@pytest.mark.parametrize("workers", [1, 8])
def test_a_budget_holds_back_the_most_that_a_call_can_cost(workers, tmp_path):
    result, paid = run(budget=4, workers=workers, storage=tmp_path / "s.db")
    assert 2.5 < paid <= 4
    assert not result.done
    study = po.Study.load(tmp_path / "s.db")
    assert study.spent == pytest.approx(paid)
    with pytest.raises(RuntimeError, match=r"budget=4.* 1\.5"):
        study.ask()
    later, more = run(storage=tmp_path / "s.db", budget=6)
    assert later.spent == pytest.approx(paid + more)
    assert 4.5 < later.spent <= 6


@pytest.mark.parametrize(
    "cost", [po.Bounded(0, 0.6, clip=True), po.Gaussian("unknown")], ids=["clipped", "no range"]
)
def test_a_call_counts_at_what_it_cost_whatever_its_range(cost):
    result, paid = run(noise=[po.Bernoulli(), cost], budget=10, workers=4)
    assert result.spent == pytest.approx(paid)
    assert 8 < paid < 10 + 1.5


@pytest.mark.parametrize("cost", [po.Gaussian(0), po.Gaussian("unknown")], ids=["exact", "no range"])
def test_a_cheap_arms_calls_do_not_vouch_for_a_dear_ones(cost):
    settings = SETTINGS | {"noise": [po.Bernoulli(), cost], "budget": 5, "workers": 8}
    result = po.identify(lambda k, item: (item % 2, (0.01, 0.1, 2)[k]), 3, **settings)
    assert 2 < result.spent <= 5


def test_an_added_arm_measures_its_cost_too(tmp_path):
    study = po.Study(2, **SETTINGS, storage=tmp_path / "s.db")
    study.tell(0, [1, 0.25], item=0)
    with pytest.raises(ValueError, match="takes no cost"):
        study.add(cost=1)
    study.tell(study.add(), [1, 0.5], item=0)
    again = po.Study(3, **SETTINGS, storage=tmp_path / "s.db")
    assert (again.spent, again.settings["costs"]) == (0.75, "dollars")


@pytest.mark.parametrize(
    ("more", "message"),
    [({"costs": "euros"}, r"\['right', 'dollars'\]"), ({"design": po.Design.by_objective()}, "no design")],
)
def test_what_cannot_be_meant_is_refused(more, message):
    with pytest.raises(ValueError, match=message):
        run(**more)
