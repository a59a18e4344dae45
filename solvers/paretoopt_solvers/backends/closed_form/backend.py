"""The `closed-form` backend: the Pareto front, by compiled formulas that never build the union."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.backends.closed_form.correlated import (
    correlated_search,
    nearest_correlated,
    new_correlations,
)
from paretoopt_solvers.backends.closed_form.metric import new_metric
from paretoopt_solvers.backends.closed_form.moves import Moves, joined, list_moves, new_moves, selected
from paretoopt_solvers.backends.closed_form.search import (
    ARM,
    RIVAL,
    SOLVED,
    FrontSearch,
    nearest_alternative,
    search_under,
)
from paretoopt_solvers.jit import specialised
from paretoopt_solvers.task import Front, Solution, SolverError, Task
from paretoopt_solvers.union import Piece, Row


class ClosedForm:
    """The midpoint for removals; for additions, branch and bound over φ, or a sweep in two objectives."""

    name = "closed-form"
    features = frozenset({"per-arm-noise", "exact-objectives", "covariance", "bernoulli"})
    takes_cells = True

    def accepts(self, task: Task) -> bool:
        if task.front is None:
            raise SolverError("it solves only ParetoFront itself, with no cone")
        return True

    def solve(self, task: Task) -> Solution:
        front, divergence = task.front, task.divergence
        assert front is not None
        key = (self.name, front.sign.tobytes(), front.epsilon.tobytes())
        by_cell = task.by_cell
        weights = _arm_weights(task) if by_cell else task.weights
        # Under weights by cell the metric depends on them, so it cannot be kept.
        if (known := _search_for(task) if by_cell else divergence.cache.get(key)) is None:
            new_search, kernel = _search_for(task)
            nearest = specialised(kernel, new_search(), task.means, weights, front.member)
            known = divergence.cache[key] = new_search, nearest
        new_search, nearest = known
        search = new_search()
        value = nearest(search, task.means, weights, front.member)
        pieces = search.found.item(SOLVED)
        if value < math.inf:
            gradient = None if by_cell else search.gradient
            return Solution(value, search.alternative, gradient, partial(_piece, front, search), pieces)
        if math.isnan(value):
            raise SolverError(
                f"closed-form gave up after {pieces:,} pieces: too many rivals stand in one arm's way at "
                "nearly the same cost. 'miqp' may do better"
            )
        return Solution(math.inf, pieces=pieces)


def _arm_weights(task: Task) -> Floats:
    """The weights that the kernels take: the largest of each arm's. The metric has the rest."""
    return task.weights.max(axis=1) if task.by_cell else task.weights


def _search_for(task: Task) -> tuple[Callable[[], Any], Callable[..., float]]:
    """A function that makes a search for the task's noise, and the kernel that takes such a search."""
    assert task.front is not None
    parts = None
    if task.by_cell:
        whole = _arm_weights(task)[:, None]
        parts = np.divide(task.weights, whole, out=np.ones(task.means.shape), where=whole > 0)
    metric = new_metric(task.divergence, task.front.sign, task.front.epsilon, parts)
    if task.divergence.factor is None:
        return partial(search_under, metric), nearest_alternative
    correlations = new_correlations(metric, task.divergence.factor)
    return partial(correlated_search, metric, correlations), nearest_correlated


def cheap_moves(task: Task, asked: Bools, cutoff: float) -> Moves | None:
    """For each `asked` arm, the cheapest alternative in which its status is wrong, if it is below `cutoff`.

    It is None if a search gave up. Under weights by cell its `terms` mean nothing.
    """
    assert task.front is not None
    search = _search_for(task)[0]()
    search.alternative[:] = task.means
    arms, objectives = task.means.shape
    parts, place = [], 0
    while place < arms:
        moves = new_moves(arms, 8 * arms, objectives)
        count, place = list_moves(
            search, task.means, _arm_weights(task), task.front.member, asked, cutoff, place, moves
        )
        if count < 0:
            return None
        parts.append(selected(moves, np.arange(count)))
    return joined(parts)


def _piece(front: Front, search: FrontSearch) -> Piece:
    arm, rival = int(search.found[ARM]), int(search.found[RIVAL])
    objectives = len(front.sign)

    def leads(a: int, b: int, c: int, margin: float) -> Row:
        sign = float(front.sign[c]) * (1 if a < b else -1)
        return Row((min(a, b) * objectives + c, max(a, b) * objectives + c), (sign, -sign), margin)

    if rival >= 0:
        return Piece(
            tuple(leads(rival, arm, c, float(front.epsilon[c])) for c in range(objectives)), "remove"
        )
    phi = {k: int(search.phi[k]) for k in front.member.nonzero()[0].tolist()}
    return Piece(tuple(leads(arm, k, c, 0.0) for k, c in phi.items()), "add", arm, phi)
