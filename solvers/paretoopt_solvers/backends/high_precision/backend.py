"""Fractions decide whether a piece costs nothing or is out of reach, and decimals solve the others.

Those are solved until the optimality conditions hold to 1e-24 of the cost.
It searches as `rational` does, and shares nothing with `newton` or `cvxpy`.
"""

from __future__ import annotations

import decimal
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.backends.high_precision.interior import DIGITS, Decimals, Program, minimise
from paretoopt_solvers.backends.rational.algebra import ZERO
from paretoopt_solvers.backends.rational.backend import piece_sizes, search
from paretoopt_solvers.backends.rational.program import ROUNDING, ExactTask, HalfSpace, Optimum
from paretoopt_solvers.task import Solution, SolverError, Task

MAX_ENTRIES = 64
"""The largest K·d."""
MAX_PIECES = 20_000
MAX_ROWS = 32
"""The most rows in one piece."""
NEAREST = Fraction(1, 2**100)
"""A mean that is held within rounding of an end, or within this share of its distance, is held there."""


class HighPrecision:
    """Solves a union of polyhedra with Bernoulli, bounded or Poisson objectives, to about 20 digits."""

    name = "decimal"
    features = frozenset({"per-arm-noise", "exact-objectives", "bernoulli", "poisson"})
    takes_cells = True

    def accepts(self, task: Task) -> bool:
        if task.divergence.features.isdisjoint({"bernoulli", "poisson"}):
            raise SolverError("it is for objectives that are not all Gaussian")
        _refuse_above(MAX_ENTRIES, task.means.size, "means")
        if not task.features <= self.features:
            return False
        pieces, rows = piece_sizes(task.union.root)
        _refuse_above(MAX_PIECES, pieces, "pieces")
        _refuse_above(MAX_ROWS, rows, "rows in one piece")
        return True

    def solve(self, task: Task) -> Solution:
        with decimal.localcontext(decimal.Context(prec=DIGITS)):
            exact = _KlTask(task)
            best, solved = search(exact, task.union.root)
        if best is None:
            return Solution(math.inf, pieces=solved)
        moved = [float(mean + best.move.get(n, ZERO)) for n, mean in enumerate(exact.means)]
        alternative = np.clip(np.reshape(moved, task.means.shape), task.divergence.low, task.divergence.high)
        return Solution(float(best.value), alternative, pieces=solved)


def _refuse_above(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise SolverError(f"it takes at most {limit:,} {what}")


class _End(NamedTuple):
    """An end of an entry's range."""

    space: HalfSpace
    barrier: Fraction
    """The weight of the logarithm of the distance from it in the cost."""
    margin: Fraction
    """How far from it a point of finite cost must be."""


class _KlTask(ExactTask):
    """As an `ExactTask`, it has unit weights and variances, and tells which half-spaces meet."""

    def __init__(self, task: Task) -> None:
        self._task, self._objectives = task, task.means.shape[1]
        means, sigma = [*map(Fraction, task.means.flat)], task.divergence.sigma.ravel()
        self._sigma = [*map(Fraction, sigma)]
        self._paid = [*map(Fraction, task.cell_weights.flat)]
        ones = [Fraction(1)] * len(means)
        super().__init__(means, ones, [{n: ones[n]} if sigma[n] else {} for n in range(len(means))])
        free = [{} if self._paid[n] else line for n, line in enumerate(self.covariance)]
        self._weightless = ExactTask(means, ones, free)
        """The same, if only the entries of weight 0 may move."""

    def solve(self, spaces: Sequence[HalfSpace]) -> Optimum | None:
        entries = sorted({n for space in spaces for n in space.normal if self._sigma[n]})
        ends = [end for n in entries for end in self._ends(n)]
        closed = [end.space for end in ends]
        if (point := super().solve([*spaces, *closed])) is None:
            return None
        firm = [space.widened() if point.widened else space._replace(rounding_error=ZERO) for space in spaces]
        if (free := self._weightless.solve(firm + closed)) is not None:
            return Optimum(ZERO, {}, free.move, enforced=spaces)
        inner = [end.space._replace(gap=end.space.gap + end.margin) for end in ends]
        if not all(space.holds(point.move) for space in inner) and super().solve(firm + inner) is None:
            return None
        moving = [space for space in firm if not space.normal.keys().isdisjoint(entries)]
        value, x = minimise(self._program(entries, moving, ends))
        return Optimum(
            Fraction(value), {}, dict(zip(entries, map(Fraction, x), strict=True)), enforced=spaces
        )

    def _ends(self, n: int) -> Iterable[_End]:
        divergence, c = self._task.divergence, n % self._objectives
        for sign, end in ((1, divergence.low[c]), (-1, divergence.high[c])):
            if math.isfinite(end):
                distance = sign * (self.means[n] - Fraction(end))
                barrier = self._paid[n] * distance / self._sigma[n]
                margin = min(NEAREST * distance + ROUNDING * abs(Fraction(end)), distance / 2)
                yield _End(
                    HalfSpace({n: Fraction(sign)}, -distance, ZERO), barrier, margin if barrier else ZERO
                )

    def _program(self, entries: list[int], spaces: list[HalfSpace], ends: list[_End]) -> Program:
        divergence, d = self._task.divergence, self._objectives
        rows = [_of_unit_size(space) for space in spaces] + [end.space for end in ends]
        quadratic = (
            self._paid[n] / self._sigma[n] ** 2 if divergence.quadratic[n % d] else ZERO for n in entries
        )
        return Program(
            quadratic=_decimals(quadratic),
            linear=_decimals(self._paid[n] if divergence.poisson[n % d] else ZERO for n in entries),
            matrix=np.array([_decimals(row.normal.get(n, ZERO) for n in entries) for row in rows]),
            bound=_decimals(row.gap for row in rows),
            barrier=_decimals([ZERO] * len(spaces) + [end.barrier for end in ends]),
        )


def _of_unit_size(space: HalfSpace) -> HalfSpace:
    size = max(map(abs, space.normal.values()))
    return HalfSpace({n: a / size for n, a in space.normal.items()}, space.gap / size, ZERO)


def _decimals(numbers: Iterable[Fraction]) -> Decimals:
    return np.array([Decimal(number.numerator) / number.denominator for number in numbers], object)
