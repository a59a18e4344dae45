"""Ways in which a rule that bets could void δ, though every bet is fair."""

import dataclasses

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.designs import actions
from paretoopt.learning.designs.batches import Batch
from paretoopt.learning.observations import Observations
from paretoopt.problems import Thresholding
from support.bets import Record
from support.learners import Declared, drive, learner_of, sampler_of, tell_batch, tell_many

CLOSE = np.array([[0.2, 0.0], [0.0, 0.2], [0.0, 0.0]])


class InOrder(Batch):
    """Keeps the order, so that two batches can differ in one known place."""

    def __init__(self, told, *arguments):
        super().__init__(told, *arguments)
        self._values = told.values[np.argsort(told.arms, kind="stable")]


@pytest.mark.parametrize("problem", [po.ParetoFront(), Declared()], ids=["front", "tree"])
@pytest.mark.parametrize("noise", [po.Gaussian(1), po.Gaussian("unknown")], ids=["known", "unknown"])
@pytest.mark.parametrize("way", ["asked", "asked ahead", "unasked", "in order", 2, 7, 60])
def test_no_bet_depends_on_a_sample_that_it_is_settled_on(problem, noise, way, monkeypatch):
    """A sample is moved. All is the same up to and with the block that takes it, and differs afterwards."""
    values = CLOSE[:, None] + np.random.default_rng(0).standard_normal((3, 90, 2))
    monkeypatch.setattr(actions, "Batch", InOrder)

    def blocks(values):
        learner = learner_of(CLOSE, problem=problem, noise=noise, delta=1e-9, seed=0)
        record, (numbers, arms) = Record(learner), np.divmod(np.arange(90), 3)
        if way == "in order":
            tell_many(learner, arms, values[arms, numbers])
        elif isinstance(way, int):
            for rows in np.split(np.arange(90), range(way, 90, way)):
                tell_batch(learner, arms[rows], values[arms[rows], numbers[rows]])
        else:
            flight = [learner.ask() for _ in range(7 * (way == "asked ahead"))]
            for arm in arms.tolist():
                flight.append(arm if way == "unasked" else learner.ask())
                arm = flight.pop(0)
                learner.tell(arm, values[arm, learner.counts[arm]])
        return record

    plain = blocks(values)
    last = len(plain.placed) * 2 // 3
    block, moved = plain.placed[last].block, values.copy()
    moved[block.arms, block.items] += np.linspace(0.5, 1, len(block.arms))[:, None]
    same, other = plain.fixed(), blocks(moved).fixed()
    assert same[: last + 1] == other[: last + 1]
    assert same != other


@pytest.mark.parametrize("tell", [tell_many, tell_batch])
def test_a_bet_whose_samples_do_not_come_stays_open_and_keeps_its_credit(tell):
    means = np.array([[0.3], [0.0]])
    learner = learner_of(means, noise=po.Gaussian(1), delta=1e-9, seed=0)
    record, book = Record(learner), learner.rule.wagers.book
    drive(learner, lambda arm: means[arm], 200)
    for _ in range(10):
        tell(learner, [0] * 20, np.full((20, 1), 0.3))
    waiting = [one for one in record.placed if (one.block.items >= learner.counts[one.block.arms]).any()]
    assert waiting
    assert all(one.order in book.orders and (one.order.log_factors == -np.inf).all() for one in waiting)
    assert book.reserve <= 1 - waiting[0].order.limits.sum() + 1e-12


def test_the_question_cannot_be_changed_once_a_learner_has_it():
    problem = po.ParetoFront()
    learner = learner_of(CLOSE, problem=problem, seed=0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        learner.settings.delta = 0.5
    problem.epsilon = 10.0
    drive(learner, sampler_of(CLOSE), 30)
    assert not learner.done
    assert learner.settings.problem.epsilon == 0


class OwnThresholding(Thresholding):
    """The learner holds a user's own problem, and no copy of it."""


def test_a_problem_that_changes_inherits_no_account_for_another_row():
    means, problem = np.array([[1.0], [0.0]]), OwnThresholding(0.0)
    learner = learner_of(means, problem=problem, seed=0)
    drive(learner, lambda arm: means[arm], 200)
    assert [str(fact) for fact in learner.result().facts] == ["the mean objective 0 of arm 0 is above 0"]
    problem.threshold = 0.9999
    drive(learner, lambda arm: means[arm], 200)
    assert not learner.done
    assert [str(fact) for fact in learner.result().facts] == ["the mean objective 0 of arm 1 is below 0.9999"]


def test_the_order_and_the_units_of_a_batch_do_not_count():
    rng, arms = np.random.default_rng(0), np.arange(300) % 3
    values = np.round(CLOSE[arms] + rng.standard_normal((300, 2)), 1)

    def evidence(order, unit=1):
        learner = learner_of(CLOSE, noise=po.Gaussian(unit), seed=0)
        tell_batch(learner, arms[order], unit * values[order])
        return learner.rule.wagers.book.accounts()[1]

    told = evidence(np.arange(300))
    assert told.any()
    assert evidence(np.argsort(values[:, 0])).tolist() == told.tolist()
    assert evidence(rng.permutation(300)).tolist() == told.tolist()
    assert evidence(np.arange(300), unit=1000) == pytest.approx(told)


def shuffled(values, seed=0, samples=0):
    """The values of two arms, in the order in which the rule gets them."""
    batch = Batch(Observations(np.repeat([0, 1], values.shape[1]), values.reshape(-1, 1)), 2, seed, samples)
    return batch.take(batch.left)[1].reshape(values.shape)


def test_a_shuffle_is_independent_for_each_arm_batch_and_seed():
    values = np.tile(np.sort(np.random.default_rng(0).standard_normal(1000)), (2, 1))
    orders = [values[0], *shuffled(values), *shuffled(values, samples=2000), *shuffled(values, seed=1)]
    assert (np.sort(orders) == values[0]).all()
    assert np.abs(np.corrcoef(orders) - np.eye(7)).max() < 0.15


def test_under_one_seed_sorted_batches_come_out_as_independent_draws():
    batches = np.sort(np.random.default_rng(0).standard_normal((1000, 2, 4)))
    draws = np.array([shuffled(values).ravel() for values in batches])
    assert np.abs(draws.mean(axis=0)).max() < 0.15
    assert np.abs(np.cov(draws.T) - np.eye(8)).max() < 0.2
