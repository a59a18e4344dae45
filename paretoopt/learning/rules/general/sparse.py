"""From the oracle's value to evidence for an answer, by a prior under which few arms move."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.rules.prior import WIDTHS, prior_samples, subset_cost
from paretoopt.learning.rules.response import Weighed
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.variance import TRUNCATION, VarianceModel, proxy
from paretoopt.model.compile import compiled
from paretoopt.model.problem import Problem
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.oracle.best_response import refute
from paretoopt.oracle.response import BestResponse
from paretoopt.problems.pareto_front import ParetoFront, is_stock_front
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.settle import settle
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import AllOf, Convex, Node, Row, Union


class Reach(NamedTuple):
    arms: int
    """No piece constrains more arms than this."""
    objectives: tuple[int, ...]
    """No piece constrains any other objective."""


def reach_of(union: Union) -> Reach:
    if "reach" not in union.cache:
        most, entries = _reach(union.root, union.shape[1])
        union.cache["reach"] = Reach(most, tuple(sorted({entry % union.shape[1] for entry in entries})))
    return union.cache["reach"]


def front_reach(problem: ParetoFront, answer: Any, shape: tuple[int, int]) -> Reach:
    """The same without compiling. A removal constrains two arms, and an addition one more than the answer."""
    if shape[0] == 1:
        return Reach(0, ())
    objectives = np.flatnonzero(problem._axes(shape[1]).any(axis=0))
    return Reach(len(answer) + 1 if len(answer) < shape[0] else 2, tuple(objectives.tolist()))


def _reach(node: Node, objectives: int) -> tuple[int, set[int]]:
    """A bound on the arms in one piece below a node, and all the entries in any."""
    if isinstance(node, Row | Convex):
        return len({entry // objectives for entry in node.entries}), set(node.entries)
    below = [_reach(child, objectives) for child in node.children]
    entries = set().union(*(entries for _, entries in below))
    if isinstance(node, AllOf):
        return min(sum(most for most, _ in below), len({entry // objectives for entry in entries})), entries
    return max((most for most, _ in below), default=0), entries


def _shrink(
    model: VarianceModel, counts: Floats, sigma: Floats, paid: Floats, stake: float, cap: float
) -> tuple[Floats, Floats, Floats]:
    """Each arm's weight N²/(N + ρ), the σ that go with it, and its penalty for the objectives that are paid.

    An entry's martingale is at least exp(N²(μ̂ − μ)²/2(V + ρ·unit))/√(1 + V/(ρ·unit)), V being the proxy
    (Lemma 3).
    """
    n, noisy, ranged = counts[:, None], sigma > 0, model.width > 0
    rho = prior_samples(counts, noisy @ paid, stake)[:, None]
    information, effective = n * noisy, sigma.copy()
    if ranged.any():
        unit = model.variance[:, ranged]
        information[:, ranged] = proxy(n, sigma[:, ranged] ** 2, model.width[ranged], cap) / unit
        effective[:, ranged] = np.sqrt(unit * (information[:, ranged] + rho) / (n + rho))
    penalties = (0.5 * np.log1p(information / rho) + TRUNCATION * ranged) @ paid
    return counts * counts / (counts + rho[:, 0]), effective, penalties


@dataclass(frozen=True, eq=False)
class SparseMixture:
    """The statistic of Theorem 3, whose prior is paid only for the arms and objectives of one piece."""

    problem: Problem
    noise: ResolvedNoise
    model: VarianceModel
    level: float
    chooser: Chooser | None
    ignores_domain: bool = False

    def __call__(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        arms, objectives = means.shape
        counts = statistics.counts.astype(float)
        moved, columns = self._reach(answer, (arms, objectives))
        if self.noise.cov is not None or not columns:
            moved, columns = max(moved, 1), tuple(range(objectives))
        paid = np.zeros(objectives)
        paid[list(columns)] = 1.0
        # Objectives multiply if their joint law is known. Otherwise they are averaged.
        copies = 1 if self.noise.jointly_known else len(columns)
        choices = subset_cost(moved, arms) + moved * math.log(WIDTHS) - self.model.log_share
        if self.noise.cov is None:
            choices += subset_cost(len(columns), objectives)
        threshold = copies * (self.level + choices)
        # Any cap and any stake are valid. The cap must clear the penalties; the stake only tunes the priors.
        cap = threshold + moved * len(columns) * (0.5 * math.log1p(counts.max()) + 1)
        stake = (threshold + moved * len(columns)) / min(moved, 3)
        weights, sigma, penalties = _shrink(self.model, counts, divergence.sigma, paid, stake, cap)
        ranged = self.model.width.any()
        if ranged:
            divergence = Divergence.gaussian(sigma)
        response = self._refute(answer, means, weights, divergence)
        value = min(response.value, cap) if ranged and response.value < math.inf else response.value
        return Weighed((value - np.sort(penalties)[-moved:].sum()) / copies - choices, response)

    def _reach(self, answer: Hashable, shape: tuple[int, int]) -> Reach:
        if is_stock_front(self.problem):
            return front_reach(self.problem, answer, shape)
        return reach_of(self._union(answer, shape))

    def _union(self, answer: Hashable, shape: tuple[int, int]) -> Union:
        union = compiled(self.problem, shape, answer)
        if not self.ignores_domain:
            return union
        return union.cache.setdefault("without domain", Union(union.without_domain, shape, union.variable))

    def _refute(
        self, answer: Hashable, means: Floats, weights: Floats, divergence: Divergence
    ) -> BestResponse:
        if not self.ignores_domain:
            return refute(self.problem, answer, means, weights, divergence, self.chooser)
        union = settle(self._union(answer, (means.shape[0], means.shape[1])), means, divergence)
        task = Task(np.array(means, order="C"), weights, divergence, lambda: union)
        solution, backend = (self.chooser or Chooser("auto")).solve(task)
        return BestResponse(task, solution, answer, backend)
