"""The oracle as a sampler calls it: the best response to the learner's current answer."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.protocols import Rule
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.oracle.best_response import refute
from paretoopt.oracle.question import make_task
from paretoopt.oracle.response import BestResponse
from paretoopt.problems.pareto_front import plain_front
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.backends.closed_form.backend import ClosedForm
from paretoopt_solvers.backends.closed_form.search import FrontSearch, nearest_alternative, new_search
from paretoopt_solvers.backends.newton.backend import Newton
from paretoopt_solvers.backends.newton.nearest import nearest
from paretoopt_solvers.backends.newton.tree import RangedTree, tree_of
from paretoopt_solvers.jit import jit, jit_dispatch, jit_helper


class FrontOracle(NamedTuple):
    """The closed form, for callers that stay compiled."""

    search: FrontSearch
    member: Bools
    """The decision's own array, so it always holds the current answer."""


class TreeOracle(NamedTuple):
    """The `newton` backend on the alternative of one answer, for callers that stay compiled."""

    tree: RangedTree
    alternative: Floats


def front_search(settings: Settings) -> FrontSearch | None:
    """The closed form's search, if it serves these settings."""
    front = plain_front(settings.question, settings.shape[1])
    if front is None or settings.noise.cov is not None or not settings.noise.has_divergence:
        return None
    divergence = settings.noise.divergence
    return new_search(divergence, *front) if divergence.features <= ClosedForm.features else None


class Oracle:
    """The oracle of any problem, on any backend."""

    def __init__(self, rule: Rule, statistics: ArmStatistics) -> None:
        self._rule, self._statistics = rule, statistics
        self._chooser = rule.settings.new_chooser()
        noise = rule.settings.noise
        served = self._chooser is None and noise.has_divergence and Newton.serves(noise.divergence)
        self._has_trees = served and front_search(rule.settings) is None

    def __call__(self, means: Floats, weights: Floats) -> BestResponse | None:
        """The best response; None until every arm has an observation and every variance an estimate."""
        divergence = self._rule.divergence(self._statistics) if self._statistics.counts.all() else None
        if divergence is None:
            return None
        means = np.minimum(np.maximum(means, divergence.low), divergence.high)
        answer = self.answer()
        return refute(self._rule.settings.question, answer, means, weights, divergence, self._chooser)

    def answer(self) -> Any:
        """The answer that it refutes."""
        return self._rule.answer(self._statistics)

    def compiled(self) -> FrontOracle | None:
        """The same oracle for kernels, where the closed form serves."""
        if not self._rule.marks_front or self._chooser is not None:
            return None
        search = front_search(self._rule.settings)
        return None if search is None else FrontOracle(search, self._rule.decision.member)

    def until_look(self) -> TreeOracle | None:
        """The same oracle for kernels, where `newton` serves. It holds until the next look."""
        rule, statistics = self._rule, self._statistics
        if not (self._has_trees and statistics.counts.all()):
            return None
        divergence, means = rule.settings.noise.divergence, rule.decision.means
        if rule.divergence(statistics) is not divergence:
            return None
        union = make_task(rule.settings.question, self.answer(), means, np.ones(len(means)), divergence).union
        return TreeOracle(tree_of(union, divergence), np.empty(means.shape)) if union.polyhedral else None


@jit_dispatch
def respond(oracle: Any, means: Floats, weights: Floats, gradient: Floats) -> float:
    """The value of the best response. Where it is positive and finite, `gradient` is filled too.

    In Python the oracle is any function from means and weights to a `BestResponse`, or to None.
    """
    response = oracle(means, weights)
    if response is None:
        return 0.0
    if response.value < math.inf:
        gradient[:] = response.gradient
    return response.value


@respond.register(FrontOracle)
@jit
def _respond(oracle: FrontOracle, means: Floats, weights: Floats, gradient: Floats) -> float:
    value = nearest_alternative(oracle.search, means, weights, oracle.member)
    for arm in range(len(gradient)):
        gradient[arm] = oracle.search.gradient[arm]
    return value


@respond.register(TreeOracle)
@jit_helper
def _respond_on_tree(oracle: TreeOracle, means: Floats, weights: Floats, gradient: Floats) -> float:
    return nearest(oracle.tree, means, weights, oracle.alternative, gradient)[0]
