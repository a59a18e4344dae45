"""What the open rows still need, and the best response over them, against which every sampler plans."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paretoopt.learning.accounts.book import Book
from paretoopt.learning.accounts.policy import FIRST_WEALTH, HOPE, MARGIN, POLICY
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms, hopeful, sums
from paretoopt.learning.sources import Sources
from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import Solution, Task
from paretoopt_solvers.union import AnyOf, Row, Union

MOST_DOUBT = 5.0
"""Under a budget, a row that is more standard errors from its bound than this weighs no less."""

FIRM = 1e6
"""A source that no action measures weighs so many times the heaviest, so that no best response moves it."""


@dataclass(frozen=True, eq=False)
class Needs:
    """Row r is likely to be refuted by n more results of each source with Σ loads/n ≤ 1, over its parts."""

    terms: Terms
    estimates: Estimates
    z_scores: Floats
    """Each row's gap, in standard errors."""
    shortfalls: Floats
    """The logarithm of the factor by which its wealth must still grow."""
    loads: Floats

    @property
    def prices(self) -> Floats:
        return self.estimates.costs

    @cached_property
    def roots(self) -> Floats:
        """For each row, the square root of `costs`."""
        return self.terms.by_row_of_parts(np.sqrt(self.loads * self.prices[self.terms.part_sources]))

    @cached_property
    def costs(self) -> Floats:
        """What each row would cost on its own."""
        return self.roots**2

    def demand(self) -> Floats:
        """For each source, the results that its dearest row would take of it."""
        terms, demand = self.terms, np.zeros(len(self.prices))
        alone = np.sqrt(self.loads / self.prices[terms.part_sources]) * self.roots[terms.part_rows]
        np.maximum.at(demand, terms.part_sources, alone)
        return demand

    def aimed(self, pending: Ints, doubt: float | None) -> Needs:
        """The same rows, needing what the next block is to give them.

        The guesses are rough, so the rows go by a power of what they look to cost. If a
        budget leaves only a guess, the rows go by exp(−doubt·z²), as the doubtful ones could still change it.
        """
        costs = np.maximum(self.costs, 1e-100)
        if doubt is not None:
            aims = np.exp(-doubt * np.clip(self.z_scores, 0.0, MOST_DOUBT) ** 2)
        else:
            aims = costs**POLICY.focus
        if pending.any():  # A row that the pending asks may well refute can wait.
            covered = 1 / (
                self.terms.by_row_of_parts(self.loads / (pending[self.terms.part_sources] + 1e-9)) + 0.01
            )
            aims = aims / (1 + (POLICY.wait * covered) ** 2)
        return replace(self, loads=self.loads * (aims / costs)[self.terms.part_rows])


def needs_of(terms: Terms, book: Book, estimates: Estimates) -> Needs:
    errors = np.maximum(terms.errors, 1e-300)
    z_scores = np.minimum(np.maximum(terms.gaps / np.sqrt(errors), -1e3), 1e4)
    wealth = np.maximum(book.likely_balances(terms.keys), FIRST_WEALTH)
    shortfalls = np.maximum(book.level - np.log(wealth), 0.0) + MARGIN
    # By what factor each row's precision must grow.
    growth = np.minimum(2 * shortfalls / hopeful(z_scores, HOPE) ** 2, 1e6)
    rows = terms.part_rows
    return Needs(terms, estimates, z_scores, shortfalls, terms.part_variances / errors[rows] * growth[rows])


class OpenRows:
    """The oracle of the accounts: the cheapest change of the means that makes an open row true.

    Each row is moved to where its gap is the hopeful guess, scaled by what its account still lacks. The
    nearest row has a closed form, which is used unless a backend is named.
    """

    def __init__(
        self, needs: Needs | None, answer: Callable[[], Hashable], chooser: Chooser | None, sources: Sources
    ) -> None:
        """`needs` is None while there are no rows to aim at."""
        self.needs, self._answer, self._chooser, self.sources = needs, answer, chooser, sources

    def answer(self) -> Hashable:
        return self._answer()

    def __call__(self, means: Floats, weights: Floats) -> BestResponse | None:
        """The rows are placed by the estimates of the last look, so `means` is not read.

        The weights and the gradient go by action.
        """
        if self.needs is None:
            return None
        rows, sources = self._rows, self.sources
        weights = sources.weights(np.array(weights, float))
        if not sources.all_measured:
            weights = np.minimum(weights, FIRM * weights[sources.measured].max())
        shaped = weights if sources.whole_arms else weights.reshape(sources.shape)
        task = Task(rows.means, shaped, rows.divergence, lambda: rows.union)
        solution, backend = (
            self._chooser.solve(task) if self._chooser else (rows.nearest(weights), "closed-form")
        )
        if solution.alternative is not None and not (sources.one_to_one and sources.whole_arms):
            sigma = np.where(rows.divergence.sigma > 0, rows.divergence.sigma, np.inf)
            costs = ((solution.alternative - rows.means) / sigma) ** 2 / 2
            gradient = sources.by_action(costs.reshape(sources.count, -1).sum(axis=1)) * sources.usable
            solution = Solution(solution.value, solution.alternative, gradient)
        return BestResponse(task, solution, rows.answer, backend)

    @cached_property
    def _rows(self) -> _MovedRows:
        assert self.needs is not None
        return _MovedRows(self.needs, self.answer())


class _MovedRows:
    """The open rows as a union. Each part's variance is scaled to its load, and each gap to √2."""

    def __init__(self, needs: Needs, answer: Hashable) -> None:
        self.answer, self.means = answer, needs.estimates.means
        self.divergence = Divergence.gaussian(np.sqrt(needs.estimates.variances))
        self._needs, terms = needs, needs.terms
        scales = np.sqrt(needs.loads / np.bincount(terms.parts, terms.deviations**2))
        self._coefficients = terms.coefficients * scales[terms.parts]

    def nearest(self, weights: Floats) -> Solution:
        terms = self._needs.terms
        weights = np.maximum(weights, 1e-50 * weights.max() + 1e-100)
        variances = self._needs.loads / weights[terms.part_sources]
        totals = terms.by_row_of_parts(variances)
        row = totals.argmax()
        own = slice(*terms.rows.searchsorted((row, row + 1)))
        cells = terms.arms[own], terms.objectives[own]
        moves = (
            self._coefficients[own]
            * self.divergence.sigma[cells]
            / weights[terms.sources[own]]
            * (math.sqrt(2) / totals[row])
        )
        alternative = self.means.copy()
        alternative[cells] += moves * self.divergence.sigma[cells]
        return Solution(1 / totals[row], alternative, sums(terms.sources[own], moves**2 / 2, len(weights)))

    @cached_property
    def union(self) -> Union:
        terms, (arms, objectives) = self._needs.terms, self.means.shape
        entries = terms.arms * objectives + terms.objectives
        bounds = terms.by_row(self._coefficients * self.means.take(entries)) + math.sqrt(2)
        in_order = np.lexsort((entries, terms.rows))
        rows = (
            Row(
                tuple(entries[own].tolist()),
                tuple(self._coefficients[own].tolist()),
                bounds.item(terms.rows[own[0]]),
            )
            for own in np.split(in_order, np.flatnonzero(np.diff(terms.rows)) + 1)
        )
        return Union(AnyOf(tuple(rows)), (arms, objectives))
