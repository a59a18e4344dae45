"""Small pieces of work on each kind of kernel. Each returns a list of its results."""

from functools import partial

import cvxpy as cp
import numpy as np

import paretoopt as po
from paretoopt.learning.learner import Learner
from paretoopt.learning.settings import Settings

MEANS = np.array([[0.9, 0.2], [0.6, 0.6], [0.2, 0.9], [0.3, 0.3]])
COVARIANCE = 0.04 * np.array([[1, 0.5], [0.5, 1]])


class Structured(po.ParetoFront):
    """A domain of equalities and an inequality, both of which `MEANS` satisfy."""

    def domain(self, lam):
        return [lam[1] == 2 * lam[3], lam[2, 0] <= lam[0, 1] + 0.01]


class InBall(po.ParetoFront):
    def domain(self, lam):
        return [cp.norm(lam, "fro") <= 1]


def responses(arms, objectives, noise, problem=None, count=8):
    """Most arms lie on a sphere and a heavy one below it. Some weights are 0, and some means tie."""
    rng, oracle, found = np.random.default_rng(0), po.Oracle(noise=noise, problem=problem), []
    for n in range(count):
        means = 0.2 + rng.random((arms, objectives))
        means /= 1.1 * np.linalg.norm(means, axis=1, keepdims=True)
        weights = 10 ** rng.uniform(-2, 2, arms)
        means[0], weights[0] = 0.15, 10.0 ** (2 * n - 14)
        if n % 3 == 2:
            means, weights[1] = means.round(1), 0.0
        response = oracle(means, weights)
        found += [response.value, response.alternative, response.gradient, response.stats.pieces]
    return found


def learning(noise, draw=None, samples=120, **settings):
    rng, learner = np.random.default_rng(1), Learner(Settings.of(*MEANS.shape, noise=noise, **settings))
    found = []
    while not learner.done and learner.samples < samples:
        arm = learner.ask()
        learner.tell(arm, draw(arm, rng) if draw else MEANS[arm] + 0.2 * rng.standard_normal(2))
        found += [arm, learner.decision.evidence.copy(), learner.decision.demand.copy()]
    result = learner.result()
    return [*found, result.answer, result.log_evidence, result.remaining, result.low, result.high]


def outcomes(arm, rng):
    return (rng.random(2) < MEANS[arm]).astype(float)


def simulation(**settings):
    runs = po.simulate(MEANS, noise=po.Gaussian(0.2), runs=1, max_samples=300, **settings)
    return [runs.counts, runs.answers]


def shared_items():
    table = np.clip(MEANS[:, None] + 0.05 * np.random.default_rng(0).standard_normal((4, 30, 2)), 0, 1)
    settings = {"noise": po.Bounded(0, 1), "items": 30, "costs": [1, 2, 3, 4], "max_samples": 80, "seed": 0}
    result = po.identify(lambda arm, item: table[arm, item], 4, 2, **settings)
    return [result.counts, result.log_evidence, result.history.log_evidence, result.remaining]


GAUSSIAN = po.Gaussian(0.2)
ALL = {
    "front": partial(responses, 8, 4, GAUSSIAN),
    "staircase": partial(responses, 40, 2, GAUSSIAN),
    "rates": partial(responses, 6, 3, po.Bernoulli()),
    "rates with a margin": partial(responses, 4, 2, po.Bernoulli(), po.ParetoFront(epsilon=0.01)),
    "covariance": partial(responses, 6, 2, po.Gaussian(cov=COVARIANCE)),
    "equalities": partial(responses, 4, 2, GAUSSIAN, Structured(), count=2),
    "ellipsoids": partial(responses, 3, 2, po.Gaussian(cov=COVARIANCE), InBall(), count=3),
    "newton": partial(responses, 4, 2, [po.Bernoulli(), po.Poisson()], Structured(), count=4),
    "accounts": partial(learning, GAUSSIAN),
    "accounts, correlated": partial(learning, po.Gaussian(cov=COVARIANCE)),
    "accounts, unknown sigma": partial(learning, po.Gaussian("unknown"), samples=200),
    "accounts, rates": partial(learning, po.Bernoulli(), outcomes),
    "accounts, declared": partial(learning, GAUSSIAN, problem=po.problems.TopM(2)),
    "accounts, in a domain": partial(learning, GAUSSIAN, problem=Structured(), samples=60),
    "accounts, with costs": partial(learning, GAUSSIAN, costs=[1, 7, 0.3, 2]),
    "shared items": shared_items,
    "accounts, by the game": partial(learning, GAUSSIAN, sampler="game", problem=po.ParetoFront(epsilon=0.3)),
    "ape": partial(learning, GAUSSIAN, stopping="heuristic", sampler="ape"),
    "general": partial(learning, GAUSSIAN, stopping="general", sampler="track-and-stop", samples=30),
    "heuristic": partial(learning, GAUSSIAN, stopping="heuristic", sampler="game"),
    "simulation": simulation,
    "simulation in one kernel": partial(simulation, stopping="heuristic"),
}
