"""What each sampler aims at."""

import math

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.samplers.game import hedge, new_game
from support.learners import (
    FRONT,
    MEANS,
    NOISE,
    Declared,
    drive,
    learner_of,
    sampler_of,
    tell_many,
)

THREE_DOMINATORS = [[1, 9, 9], [9, 1, 9], [9, 9, 1], [0, 0, 0]]


@pytest.mark.parametrize("sampler", ["auto", "game", "track-and-stop", "top-two", "ape"])
@pytest.mark.parametrize(
    "settings", [{}, {"stopping": "heuristic"}, {"noise": po.Gaussian("unknown")}], ids=str
)
def test_a_sampler_finds_the_front_and_spares_the_easy_arm(sampler, settings):
    result = po.identify(
        sampler_of(MEANS), 5, 2, **{"noise": NOISE, "sampler": sampler, "delta": 1e-4} | settings
    )
    assert (result.answer, result.done) == (FRONT, True)
    assert result.counts[4] < result.counts[1] / 2


def test_a_tie_between_others_does_not_starve_an_unlucky_best_arm():
    means = np.array([[0.3], [0], [0], [0], [0]])
    learner = learner_of(means, noise=po.Gaussian(1), delta=1e-3)
    tell_many(learner, [0] * 60, np.full((60, 1), -0.4))
    drive(learner, sampler_of(means, 1.0), 8000)
    assert (learner.answer, learner.done) == ((0,), True)


def test_uniform_keeps_the_counts_level():
    result = po.identify(sampler_of(MEANS), 5, 2, noise=NOISE, sampler="uniform")
    assert np.ptp(result.counts) <= 2


@pytest.mark.parametrize("sampler", ["auto", "game", "track-and-stop", "top-two"])
def test_a_tiny_delta_costs_little_more_than_the_lower_bound(sampler):
    """One dominator at a time would need 1.63 times the bound."""
    settings = {"noise": po.Gaussian(5), "delta": 1e-300, "runs": 1, "workers": 1}
    runs = po.simulate(THREE_DOMINATORS, sampler=sampler, **settings)
    bound = po.characteristic_time(THREE_DOMINATORS, noise=po.Gaussian(5)).value * math.log(1e300)
    assert runs.correct.all()
    assert 0.9 < runs.samples.mean() / bound < 1.3


@pytest.mark.parametrize("sampler", ["game", "track-and-stop", "top-two"])
def test_an_oracle_sampler_approaches_the_best_weights_of_a_declared_problem(sampler):
    result = po.identify(lambda arm: MEANS[arm], 5, 2, noise=NOISE, problem=Declared(), sampler=sampler)
    value = po.best_response(MEANS, result.counts / result.samples, noise=NOISE).value
    assert value * po.characteristic_time(MEANS, noise=NOISE).value > 0.75


def test_adahedge_keeps_its_regret_bound():
    rng, game, earned = np.random.default_rng(0), new_game(4), 0.0
    gains = rng.random((2000, 4)) * [1, 1, 0.9, 0.5]
    gains[::2, 0], gains[1::2, 1] = 0, 0  # Following the leader would lose here.
    for gain in gains:
        earned += game.weights @ gain
        hedge(game, gain, 1.0)
    assert gains.sum(axis=0).max() - earned <= 2 * game.gap[0] <= math.sqrt(2000 * math.log(4)) + 4


class Challenger:
    def allocate(self, state):
        response = state.best_response(state.counts)
        assert response.answer == state.answer
        return state.counts * response.gradient


@pytest.mark.parametrize("problem", [None, Declared()], ids=["front", "declared"])
def test_a_users_sampler_can_call_the_oracle(problem):
    result = po.identify(sampler_of(MEANS), 5, 2, noise=NOISE, problem=problem, sampler=Challenger())
    assert (result.answer, result.proven) == (FRONT, True)
    assert result.counts[4] < result.counts[1] / 2


def test_a_users_sampler_is_obeyed():
    class Stubborn:
        def allocate(self, state):
            return 2

    result = po.identify(sampler_of(MEANS), 5, 2, noise=NOISE, sampler=Stubborn(), max_samples=300)
    assert result.counts.tolist() == [1, 1, 296, 1, 1]


@pytest.mark.parametrize("choice", [7, [1, 2], [1, 1, 1, 1, -1], None])
def test_a_users_bad_choice_is_named(choice):
    class Lost:
        def allocate(self, state):
            return choice

    with pytest.raises((ValueError, TypeError), match=r"Lost\.allocate"):
        po.identify(sampler_of(MEANS), 5, 2, noise=NOISE, sampler=Lost())
