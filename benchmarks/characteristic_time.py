"""How long T* takes on instances of an ordinary size."""

import numpy as np

import paretoopt as po
from timing import Seconds, timed


def certified(t):
    return f"T* = {t.value:,.10g}, certified to {t.upper / t.lower - 1:.1e}"


def cases():
    trial, rng = po.datasets.covboost(), np.random.default_rng(0)
    rates = rng.uniform(0.1, 0.9, (20, 3))
    yield "COV-BOOST", trial.means, po.ParetoFront(), trial.noise
    yield "COV-BOOST, ε = 2", trial.means, po.ParetoFront(epsilon=2), trial.noise
    yield "COV-BOOST, top 5", trial.means, po.problems.TopM(5), trial.noise
    yield "20 × 3 rates", rates, po.ParetoFront(), po.Bernoulli()
    yield "10 rates, best arm", rates[:10], po.problems.BestArm(), po.Bernoulli()
    yield "1,000 × 3 normal means", rng.normal(size=(1000, 3)), po.ParetoFront(), None


def instances(options):
    """T* of small instances"""
    for name, means, problem, noise in cases():
        po.characteristic_time(means[:6], problem=problem, noise=noise, rtol=0.5)
        seconds, t = timed(po.characteristic_time, means, problem=problem, noise=noise)
        yield name, Seconds(seconds), certified(t)
