"""Hard inputs for the Pareto front, and a best response that is too plain to be wrong."""

import functools
import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr


def instance(seed, arms=6, objectives=3):
    """Means and weights at which additions often win, with ties and zero or lopsided weights in some."""
    rng = np.random.default_rng(seed)
    count, d = rng.integers(2, arms + 1), rng.integers(1, objectives + 1)
    size = rng.integers(1, count + 1)
    front = np.abs(rng.normal(size=(size, d)))
    front = 10 * front / np.linalg.norm(front, axis=1, keepdims=True)
    means = np.vstack([front, rng.uniform(-2, 4, (count - size, d))])
    if rng.random() < 0.3:
        means = np.round(means / 2)
    weights = np.exp(rng.normal(size=count))
    weights[size:] *= 10.0 ** rng.uniform(-4, 0)
    if rng.random() < 0.25:
        weights = 10.0 ** rng.uniform(-9, 0, count)
    if rng.random() < 0.15:
        weights[rng.integers(count)] = 0
    order = rng.permutation(count)
    return means[order], weights[order], rng


def plain_front(means):
    beaten = [any((other >= own).all() and (other > own).any() for other in means) for own in means]
    return tuple(k for k, out in enumerate(beaten) if not out)


def _pooled(values, stiffness):
    """min over x ≥ values[0] of ½s₀(x − v₀)² + Σ ½s(v − x)₊², by trying each set of the highest."""
    values = values - values[0]
    order = 1 + np.argsort(-values[1:])
    best = math.inf
    for size in range(len(values)):
        chosen = [0, *order[:size]]
        total = stiffness[chosen].sum()
        x = stiffness[chosen] @ values[chosen] / total if total else values.max()
        best = min(best, (stiffness[0] * x**2 + stiffness[1:] @ np.maximum(values[1:] - x, 0) ** 2) / 2)
    return best


def gaussian_value(means, weights, answer, sigma=1.0, epsilon=0.0, removals=True):
    """Every removal and all d^p additions. No σ may be 0."""
    count, d = means.shape
    stiffness, epsilon = weights[:, None] / np.broadcast_to(sigma, means.shape) ** 2, np.zeros(d) + epsilon

    def meet(c, lower, upper, margin):
        values = np.array([0.0, *(means[upper, c] - means[lower, c] + margin)])
        return _pooled(values, stiffness[[lower, *upper], c])

    return _over_pieces(meet, count, answer, epsilon, removals)


def bernoulli_value(means, weights, answer, epsilon=0.0):
    def kl(p, x):
        return max(rel_entr(p, x) + rel_entr(1 - p, 1 - x), 0.0)

    def meet(c, lower, upper, margin):
        def cost(x):
            terms = [(weights[lower], kl(means[lower, c], max(x, means[lower, c])))]
            terms += [(weights[k], kl(means[k, c], min(max(x - margin, 0), means[k, c]))) for k in upper]
            return sum(weight * term for weight, term in terms if weight)

        low, high = max(means[lower, c], margin), min(max([0, *means[upper, c] + margin]), 1)
        if high <= low:
            return cost(low)
        inner = minimize_scalar(cost, bounds=(low, high), method="bounded", options={"xatol": 1e-13}).fun
        return min(inner, cost(low), cost(high))

    return _over_pieces(meet, len(means), answer, np.zeros(means.shape[1]) + epsilon)


def _over_pieces(meet, count, answer, epsilon, removals=True):
    objectives, rivals = range(len(epsilon)), range(count) if epsilon.any() else answer
    costs = [
        sum(meet(c, j, [i], epsilon[c]) for c in objectives)
        for i in answer
        for j in rivals
        if removals and j != i
    ]
    passing = functools.cache(lambda c, i, sent: meet(c, i, list(sent), 0.0))
    for i in set(range(count)) - set(answer):
        for phi in itertools.product(objectives, repeat=len(answer)):
            sent = [tuple(k for k, to in zip(answer, phi, strict=True) if to == c) for c in objectives]
            costs.append(sum(passing(c, i, sent[c]) for c in objectives))
    return min(costs, default=math.inf)


def close(expected, rel):
    """With no absolute slack beyond underflow, unlike `pytest.approx`."""
    return pytest.approx(expected, rel=rel, abs=1e-24)
