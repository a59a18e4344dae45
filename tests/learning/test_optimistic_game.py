"""The published game, against its definition."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.samplers.optimistic import optimistic_gains
from paretoopt.noise.resolved import resolve_noise
from support.learners import learner_of


@pytest.mark.parametrize(
    ("noise", "grid"),
    [(po.Gaussian(0.7), (-4, 4)), (po.Bernoulli(), (0, 1)), (po.Poisson(), (0, 6))],
)
def test_a_gain_is_the_greatest_divergence_over_the_interval(noise, grid):
    divergence = resolve_noise(noise, 3, 1).divergence
    means, alternative = np.array([[0.0], [0.5], [0.9]]), np.array([[0.3], [0.5], [0.6]])
    radii, slow = np.array([0.3, 0.05, 0.01]), np.array([0.3, 0.05, 0.01])
    for point in np.linspace(*grid, 3001):
        table = np.full((3, 1), point)
        within = divergence.terms(means, table) <= radii
        slow = np.maximum(slow, within * divergence.terms(table, alternative))
    np.testing.assert_allclose(optimistic_gains(divergence, means, alternative, radii), slow, rtol=0.03)


@pytest.mark.parametrize(("stopping", "sigma"), [("heuristic", 1), ("proven", "unknown")])
def test_it_samples_the_close_arms_most(stopping, sigma):
    means, options = [[1.0], [0.5], [-2.0]], {"sampler": "optimistic-game", "stopping": stopping}
    runs = po.simulate(
        means, noise=po.Gaussian(sigma), draw=po.Gaussian(1), delta=1e-4, runs=1, workers=1, **options
    )
    assert runs.done.all()
    assert runs.correct.all()
    assert runs.counts[0, 2] < 0.75 * runs.counts[0, :2].min()


def test_each_answer_has_a_game_that_is_stored():
    options = {"sampler": "optimistic-game", "stopping": "heuristic", "delta": 1e-9, "seed": 0}
    learner, copy, rng = learner_of(**options), learner_of(**options), np.random.default_rng(0)
    for _ in range(40):
        learner.tell(learner.ask(), rng.normal(size=2))
    saved = learner.save()
    assert len(saved["sampler.answers"]) > 1
    copy.restore(saved)
    assert [copy.ask() for _ in range(20)] == [learner.ask() for _ in range(20)]
