"""Whole runs err no more often than δ, where a careless rule would."""

import numpy as np
import pytest

import paretoopt as po
from support.learners import FRONT, MEANS, learner_of, tell_many


class Inflating:
    """Samples the arm whose luck is least, so that a lucky streak of the other stays in the evidence."""

    def allocate(self, state):
        luck = np.abs(state.means[:, 0]) * np.sqrt(state.counts)
        return np.where(np.arange(len(luck)) == luck.argmin(), 1.0, 0.05)


@pytest.mark.parametrize("noise", [po.Gaussian(1), po.Gaussian("unknown")], ids=repr)
def test_a_sampler_cannot_inflate_the_crossings(noise):
    """The arms are equal, so any run that ends is wrong."""
    settings = {"noise": noise, "draw": po.Gaussian(1), "delta": 0.3, "sampler": Inflating(), "workers": 1}
    runs = po.simulate(np.zeros((2, 1)), runs=40, max_samples=100, **settings)
    assert 0 < runs.done.mean() <= 0.3
    assert not runs.correct[runs.done].any()


def test_ten_objectives_break_the_heuristic_and_not_the_default():
    means, settings = [[0.0] * 10, [0.04] * 10], {"noise": po.Gaussian(1), "delta": 0.1, "workers": 1}
    default = po.simulate(means, runs=20, **settings)
    heuristic = po.simulate(means, runs=20, stopping="heuristic", **settings)
    assert default.done.all()
    assert default.summary()["errors"] <= 2
    assert heuristic.summary()["errors"] >= 7


def test_observations_that_nobody_asked_for_keep_adding_evidence():
    learner, rng = learner_of(delta=1e-6), np.random.default_rng(1)
    for _ in range(3):
        learner.ask()
    while not learner.done:
        arms = rng.integers(5, size=50)
        tell_many(learner, arms, MEANS[arms] + 0.5 * rng.standard_normal((50, 2)))
    assert learner.result().answer == FRONT
    assert learner.samples < 2500
