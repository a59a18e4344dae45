"""The characteristic time T*: every δ-correct learner needs about T*·ln(1/δ) samples."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from paretoopt.complexity.membership import tied_arms
from paretoopt.complexity.planes import Bounds, bound_time
from paretoopt.complexity.probe import Probe, alternative_of
from paretoopt.complexity.spending import spending_on
from paretoopt.complexity.tolerance import SubsetSearch
from paretoopt.complexity.units import units_of
from paretoopt.inputs import as_fraction, as_means, mention
from paretoopt.model.actions import Actions, resolve_design
from paretoopt.model.compile import compiled_domain
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.oracle.question import Question
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.moves import Moves
from paretoopt_solvers.registry import Chooser

MAX_ANSWERS = 1_000
"""How many right answers are tried one by one."""
MAX_ENTRIES = 250_000_000
"""The most numbers in `alternatives`: 2 GB."""
FEW_OPTIONAL = 3
"""Up to this many optional arms, every answer of an ε-front is tried."""


@dataclass(frozen=True, eq=False, repr=False)
class CharacteristicTime:
    """T*, with bounds that can be checked."""

    value: float
    """T*, as attained by `weights`, and so equal to `upper`. It is inf if means are tied.

    With costs, it and its bounds are amounts spent, not numbers of samples."""
    weights: Floats
    """w*: the share of the samples for each arm, with or without costs.

    Under a design it is the share of the plays for each action, and K×d under `Design.by_objective`."""
    answer: Hashable
    """The right answer that is easiest to prove."""
    lower: float
    upper: float
    converged: bool
    """Whether the bounds are within `rtol` of each other. They are valid either way."""
    mixture: Floats
    """n shares q. `answer` takes at least 1 / max_k Σ_j q_j·KL(μ_k, alternatives[j, k])/costs[k].

    Under a design, the maximum is over its actions, or its allowed shares of them."""
    tied: tuple[int, ...]
    """If T* is infinite, the arms whose ties make it so."""
    _means: Floats
    _witness: Moves
    _arm_of_unit: Ints
    _actions: Actions

    @cached_property
    def alternatives(self) -> Floats:
        """n×K×d means at which `answer` is wrong. n grows with K, so they are written out only on demand."""
        shape = (len(self.mixture), *self._means.shape)
        if math.prod(shape) > MAX_ENTRIES:
            raise ValueError(
                f"the alternatives would hold {math.prod(shape):,} numbers, and the limit is "
                f"{MAX_ENTRIES:,}; read them one at a time, with alternative(j)"
            )
        alternatives = np.empty(shape)
        for j in range(len(alternatives)):
            alternatives[j] = self.alternative(j)
        return alternatives

    def alternative(self, j: int) -> Floats:
        """`alternatives[j]`, without the others."""
        return alternative_of(self._witness, range(len(self.mixture))[j], self._means, self._arm_of_unit)

    def least_samples(self, delta: float) -> float:
        """`lower`·kl(δ, 1−δ), which no method with this risk beats on average. With costs it is an amount."""
        return lower_bound(self.lower, as_fraction(delta, "delta"))

    def __repr__(self) -> str:
        parts = [f"value={self.value:.8g}", f"answer={self.answer!r}"]
        if self.tied:
            parts.append(f"tied: {', '.join(mention('arm', k, self._actions.arms) for k in self.tied)}")
        if not self.converged:
            parts.append(f"not converged: at least {self.lower:.8g}")
        return f"CharacteristicTime({', '.join(parts)})"


def characteristic_time(
    means: Any,
    *,
    problem: Problem | None = None,
    noise: Any = None,
    backend: Any = "auto",
    minimize: Any = None,
    costs: Any = None,
    design: Design | Actions | None = None,
    rtol: float = 1e-6,
) -> CharacteristicTime:
    """T* = 1 / max f(w) over the allocations w and the right answers, f being the best response's value.

    Args:
        means: K×d, with a row for each arm and a column for each objective.
        problem: The question; `ParetoFront()` by default.
        noise: What fixes KL; `Gaussian(1)` by default. The costs of objectives whose dependence is
            unknown are added, as if they were independent.
        backend: What makes every best response: a name from `paretoopt.solvers.available()`, or an object.
        minimize: For a built-in problem: `True`, or the objectives in which smaller is better.
        costs: The price of one sample of each arm, as a sequence or by name. T* is then the least spending
            for each unit of ln(1/δ), and `weights` are still shares of the samples.
        design: What can be measured, and at what prices; whole arms by default.
        rtol: How close the bounds must be.

    Examples:
        >>> time = po.characteristic_time([[1], [0]])  # 8σ²/gap², with half of the samples each.
        >>> round(time.value, 3), time.weights.round(2).tolist()
        (8.0, [0.5, 0.5])
    """
    rtol = as_fraction(rtol, "rtol")
    table = as_means(means)
    values = table.values
    actions = resolve_design(design, table.arms or len(values), table.objectives or values.shape[1], costs)
    question = Question(problem, minimize, noise, table)
    question.law.check_means(values)
    problem = question.problem
    actions.check_settles(problem)
    units = units_of(actions, question.divergence)
    spending = spending_on(actions, units.incidence)
    chooser = Chooser(backend)
    found: dict[Hashable, Bounds] = {}

    def probe(answer: Hashable) -> Probe:
        any_backend, free = backend in ("auto", "closed-form"), np.zeros(len(values), bool)
        return Probe(question, answer, values, units, spending, chooser, any_backend, free)

    def attempt(answer: Hashable) -> Bounds:
        cutoff = min((bounds.upper for bounds in found.values()), default=math.inf)
        found[answer] = bound_time(probe(answer), rtol, cutoff)
        return found[answer]

    even = spending.on_units(spending.even)
    answers = list(islice(problem.answers(values.copy()), MAX_ANSWERS + 1))
    if not answers:
        raise ValueError(f"{type(problem).__name__}.answers yields no answer at these means")
    if is_stock_front(problem) and len(answers) > 2**FEW_OPTIONAL:
        untried = SubsetSearch(problem, values, units, spending, attempt).run(rtol)
    else:
        untried = 0.0 if len(answers) > MAX_ANSWERS else math.inf
        for answer in sorted(answers, key=lambda answer: -probe(answer).respond(even).value):
            attempt(answer)

    answer = min(found, key=lambda answer: found[answer].upper)
    best = found[answer]
    lower = min(untried, *(bounds.lower for bounds in found.values()))
    plays = best.weights / actions.prices
    tied: tuple[int, ...] = ()
    if best.upper == math.inf:
        if (lam := probe(answer).blind_spot()) is not None:
            cell = np.where(actions.measured, 0.0, np.abs(lam - values)).argmax()
            raise ValueError(
                "the design can never settle the question at these means: the answer turns on "
                f"{actions.mention_cell(int(cell))}, which it never measures"
            )
        wrong = probe(answer).task(even).union
        tied = tied_arms(wrong, compiled_domain(problem, (len(values), values.shape[1])), values)
    return CharacteristicTime(
        value=best.upper,
        weights=(plays / plays.sum()).reshape(values.shape if actions.kind == "cells" else -1),
        answer=answer,
        lower=float(lower),
        upper=best.upper,
        converged=bool(best.upper <= lower * (1 + rtol)),
        mixture=best.mixture,
        tied=tied,
        _means=values,
        _witness=best.alternatives,
        _arm_of_unit=units.arms,
        _actions=actions,
    )


def lower_bound(time: float, delta: float) -> float:
    """The fewest samples, on average, of any method that errs at most δ < ½ of the time.

    It is T*·kl(δ, 1−δ), the bound of Garivier and Kaufmann (2016), where `time` is T*.
    """
    return time * (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta)) if delta < 0.5 else 0.0
