"""The cheapest point of a polyhedron under kl, by an interior-point method in decimal arithmetic.

The kl of a move is a linear term and a weighted logarithmic barrier at each end of the range. So the optimum
solves a weighted complementarity problem: each row's slack times its multiplier equals that row's weight,
which is 0 for a declared row. Call these functions in a context of `DIGITS` digits.
"""

from __future__ import annotations

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.task import SolverError

DIGITS = 160
ACCURACY = Decimal("1e-24")
"""The optimality conditions are met to this share of the cost."""
MAX_STEPS = 500

Decimals = np.ndarray[Any, np.dtype[np.object_]]


class Program(NamedTuple):
    """Minimise ½·quadratic·x² + linear·x − Σ barrier·ln(slack), with slack = matrix·x − bound ≥ 0.

    The cost is measured from x = 0, where it is least if the rows without a barrier are left out.
    """

    quadratic: Decimals
    linear: Decimals
    matrix: Decimals
    bound: Decimals
    barrier: Decimals


def minimise(program: Program) -> tuple[Decimal, Decimals]:
    """The least cost and its point, for a program whose least cost is positive and finite.

    It follows a path on which the residuals, a pull towards 0 and the excess of each product all shrink with
    one parameter. So it needs neither a feasible start nor a polyhedron with an interior.
    """
    quadratic, linear, matrix, bound, barrier = program
    reach = 10 * max(abs(bound))
    excess = max(quadratic) * reach**2 + max(linear) * reach + max(barrier)
    x, slack, dual = 0 * linear, reach + 0 * bound, (barrier + excess) / reach
    first_primal, first_dual = -bound - slack, linear - dual @ matrix
    left, length = Decimal(1), Decimal("0.9")
    for _ in range(MAX_STEPS):
        primal_residual = matrix @ x - bound - slack
        dual_residual = quadratic * x + linear - dual @ matrix
        error = (
            sum(abs(slack * dual - barrier)) + dual @ abs(primal_residual) + reach * sum(abs(dual_residual))
        )
        if error <= ACCURACY * _least_cost(program, x, slack):
            return _cost(program, x, slack), x

        aim = left * max(1 - length, Decimal("0.01"))
        pull = aim * excess / reach**2
        primal_residual -= aim * first_primal
        dual_residual += pull * x - aim * first_dual
        wanted = (barrier + aim * excess) / slack - dual
        ratio = dual / slack
        system = (matrix.T * ratio) @ matrix + np.diag(quadratic + pull)
        x_step = _solve(system, (wanted - ratio * primal_residual) @ matrix - dual_residual)
        slack_step = matrix @ x_step + primal_residual
        dual_step = wanted - ratio * slack_step

        fall = max(*(-slack_step / slack), *(-dual_step / dual)) / Decimal("0.995")
        length = 1 / max(fall, Decimal(1))
        x, slack, dual = x + length * x_step, slack + length * slack_step, dual + length * dual_step
        left += length * (aim - left)
    raise SolverError("The 'decimal' backend could not meet the optimality conditions of a piece.")


def _solve(matrix: Decimals, vector: Decimals) -> Decimals:
    """Gauss–Jordan elimination, which needs no pivoting for a positive definite matrix."""
    table = np.column_stack([matrix, vector])
    for line in range(len(vector)):
        pivot_line = table[line, line:] / table[line, line]
        table[:, line:] -= np.outer(table[:, line], pivot_line)
        table[line, line:] = pivot_line
    return table[:, -1]


def _least_cost(program: Program, x: Decimals, slack: Decimals) -> Decimal:
    """A lower bound on `_cost` that takes no logarithm, as t − 1 − ln t ≥ (t − 1)²/(2·max(t, 1))."""
    ends = program.barrier > 0
    ratios = slack[ends] / -program.bound[ends]
    curved = program.barrier[ends] @ ((ratios - 1) ** 2 / np.maximum(ratios, 1))
    return (program.quadratic @ x**2 + curved) / 2 + _slope(program) @ x


def _slope(program: Program) -> Decimals:
    """The slope of the cost at 0, which is 0 but for a mean at an end of its range."""
    ends = program.barrier > 0
    return program.linear + (program.barrier[ends] / program.bound[ends]) @ program.matrix[ends]


def _cost(program: Program, x: Decimals, slack: Decimals) -> Decimal:
    ends = program.barrier > 0
    ratios = slack[ends] / -program.bound[ends]
    curved = program.barrier[ends] @ np.array([t - 1 - t.ln() for t in ratios], object)
    return program.quadratic @ x**2 / 2 + curved + _slope(program) @ x
