"""Drive learners in tests."""

import numpy as np

import paretoopt as po
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt_solvers.backends.active_set.backend import ActiveSet

MEANS = np.array([[1.0, 0.0], [0.6, 0.6], [0.0, 1.0], [0.2, 0.1], [-1.0, -1.0]])
FRONT = (0, 1, 2)
NOISE = po.Gaussian(0.5)


class Declared(po.ParetoFront):
    """A subclass is never taken for its parent, so it is known by its declaration alone."""


class Counting(ActiveSet):
    """A backend that counts its best responses."""

    calls = 0

    def solve(self, task):
        self.calls += 1
        return super().solve(task)


def sampler_of(means, sigma=0.5, seed=0):
    rng, means = np.random.default_rng(seed), np.asarray(means, dtype=float)
    return lambda arm: means[arm] + sigma * rng.standard_normal(means.shape[1])


def learner_of(means=MEANS, **settings):
    return Learner(Settings.of(*np.shape(means), **{"noise": NOISE} | settings))


def drive(learner, sample, rounds=10**6):
    """The arms that it asks for, until it is done."""
    arms = []
    while not learner.done and len(arms) < rounds:
        arms.append(learner.ask())
        learner.tell(arms[-1], sample(arms[-1]))
    return arms


def tell_many(learner, arms, values):
    """As so many tells, in this order."""
    learner.record(Observations(*learner.validator.many(arms, values)))


def tell_batch(learner, arms, values):
    learner.record(Observations(*learner.validator.many(arms, values)), together=True)


def tell_pair(learner, table, pair):
    arm, item = pair
    learner.record(Observations(np.array([arm]), table[arm, item][None], np.array([item])))
