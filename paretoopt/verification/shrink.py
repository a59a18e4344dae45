"""Shrink a failing case to few arms and round numbers, by greedy steps that keep it failing."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from paretoopt.verification.report import Failure
from paretoopt.verification.setting import significant
from paretoopt_solvers.arrays import Floats

MAX_TRIES = 500


Pair = tuple[Floats, Floats]


def shrink(
    failure: Failure,
    pair: Pair,
    candidates: Callable[[Floats, Floats], Iterator[Pair]],
    examine: Callable[[Floats, Floats], Failure | None],
) -> Failure:
    """The failure of the simplest pair of arrays found on which `examine` still gives one."""
    tried: set[tuple[bytes, bytes]] = set()
    while True:
        for first, second in candidates(*pair):
            key = first.tobytes(), second.tobytes()
            if key in tried or _size(first, second) >= _size(*pair):
                continue
            if len(tried) == MAX_TRIES:
                return failure
            tried.add(key)
            simpler = np.ascontiguousarray(first) + 0.0, second + 0.0
            if (found := examine(*simpler)) is not None:
                failure, pair = found, simpler
                break
        else:
            return failure


def _size(means: Floats, other: Floats) -> tuple[int, int, int, float]:
    numbers = [*means.ravel().tolist(), *other.ravel().tolist()]
    written = sum(len(repr(x + 0.0).removesuffix(".0")) for x in numbers)
    return len(means), means.size, written, sum(map(abs, numbers))


def simpler_points(means: Floats, lam: Floats) -> Iterator[Pair]:
    for both in _simplified(np.vstack([means, lam])):
        yield both[: len(means)], both[len(means) :]


def simpler_cases(means: Floats, weights: Floats) -> Iterator[Pair]:
    arms, d = means.shape
    if arms > 1:
        yield from ((np.delete(means, k, axis=0), np.delete(weights, k, axis=0)) for k in range(arms))
    for c in range(d if d > 1 else 0):
        yield np.delete(means, c, axis=1), np.delete(weights, c, axis=1) if weights.ndim == 2 else weights
    yield means, np.ones(weights.shape)
    if weights.any():
        yield means, significant(weights / weights[weights > 0].min(), 1).round()
    for simpler in _simplified(means):
        yield simpler, weights
    for simpler in _simplified(weights, move=False):
        yield means, simpler


def _simplified(values: Floats, *, move: bool = True) -> Iterator[Floats]:
    """Rounder arrays: all entries at once, and then one at a time. `move` allows a shift and a new scale."""
    if move:
        offsets = values - values.min(axis=0)
        yield np.array([np.unique(column, return_inverse=True)[1] for column in values.T], float).T
        for top in (3, 9, 30, 99):
            yield (offsets / (offsets.max() or 1.0) * top).round()
        yield offsets
    yield values.round()
    for digits in (1, 2, 3, 5, 8, 12):
        yield significant(values, digits)
    for place, value in np.ndenumerate(values):
        rounded = [significant(np.array(value), digits).item() for digits in (1, 2, 4, 8)]
        for simpler in (0.0, 1.0, round(value / 2, 0), round(value, 0), *rounded):
            changed = values.copy()
            changed[place] = simpler
            yield changed
