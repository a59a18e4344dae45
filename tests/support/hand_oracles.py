"""A Pareto oracle as a researcher might write it, with switches for the mistakes that such code makes."""

import itertools
import math
from types import SimpleNamespace

import numpy as np


def front_of(means):
    return [i for i, mean in enumerate(means) if not ((means >= mean).all(1) & (means > mean).any(1)).any()]


def pooled(values, weights):
    """The weighted mean; if nothing has weight, the first value."""
    return values[0] + (values - values[0]) @ weights / weights.sum() if weights.any() else values[0]


def removal(means, weights, i, j, mistake):
    lam = means.copy()
    for c in np.flatnonzero(means[i] > means[j]):
        shares = np.ones(2) if mistake == "plain midpoint" else weights[[i, j]]
        lam[[i, j], c] = pooled(means[[i, j], c], shares)
    return lam


def addition(means, weights, i, phi, mistake, columns):
    """`columns` keeps each objective's move, which many assignments share."""
    lam = means.copy()
    for c in set(phi.values()):
        rivals = tuple(k for k in phi if phi[k] == c)
        if (i, c, rivals) not in columns:
            columns[i, c, rivals] = passing(means[:, c], weights, i, rivals, mistake)
        lam[:, c] = columns[i, c, rivals]
    return lam


def passing(means, weights, i, rivals, mistake):
    """One objective, with arm i level with the rivals."""
    lam, group = means.copy(), [i]
    for k in sorted(rivals, key=lambda k: -means[k]):
        if means[k] > (means if mistake == "pools every rival" else lam)[i]:
            group.append(k)
            lam[group] = pooled(means[group], weights[group])
            if mistake == "moves only the added arm":
                lam[group] = np.r_[means[group].max(), means[group[1:]]]
    return lam


def assignments(means, i, front, mistake):
    if mistake == "greedy phi":
        return [{k: int((means[k] - means[i]).argmin()) for k in front}]
    if mistake == "one objective":
        return [dict.fromkeys(front, c) for c in range(means.shape[1])]
    rivals = [k for k in front if (means[k] >= means[i]).all()]
    rivals = rivals[:1] if mistake == "first dominator" else rivals
    choices = itertools.product(range(means.shape[1]), repeat=len(rivals))
    return [dict(zip(rivals, choice, strict=True)) for choice in choices]


def best_response(means, weights, mistake=None):
    if mistake == "normalised weights":
        weights = weights / (weights.sum() or 1)
    if mistake == "floor on the weights":
        weights = np.maximum(weights, 1e-4)
    if mistake == "single precision":
        means = means.astype(np.float32).astype(float)
    front = front_of(means)
    if mistake == "drops duplicates":
        front = [i for i in front if not (means[:i] == means[i]).all(1).any()]
    outside = [] if mistake == "no additions" else sorted(set(range(len(means))) - set(front_of(means)))
    candidates = [removal(means, weights, i, j, mistake) for i, j in itertools.permutations(front, 2)]
    columns = {}
    for i in outside:
        for phi in assignments(means, i, front, mistake):
            candidates.append(addition(means, weights, i, phi, mistake, columns))
    best = SimpleNamespace(value=math.inf, alternative=None, gradient=None)
    for lam in candidates:
        gradient = 0.5 * ((lam - means) ** 2).sum(axis=1)
        if weights @ gradient < best.value - (1e-9 if mistake == "absolute tolerance" else 0):
            best = SimpleNamespace(value=weights @ gradient, alternative=lam, gradient=gradient)
    return best


MISTAKES = [
    "no additions",
    "greedy phi",
    "one objective",
    "first dominator",
    "pools every rival",
    "moves only the added arm",
    "plain midpoint",
    "normalised weights",
    "floor on the weights",
    "absolute tolerance",
    "single precision",
    "drops duplicates",
]


def without_additions(means, weights):
    return best_response(means, weights, "no additions").value
