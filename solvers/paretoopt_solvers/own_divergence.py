"""A divergence that the user has written in CVXPY: checked, evaluated and differentiated."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Floats

_STENCIL = np.arange(-2.0, 3.0)
_STEPS = 4.0 ** np.arange(-30, 31)
"""The units of a mean are unknown, so differences are taken at all these steps, and one is chosen."""
_BEND = 1e-6
"""The second difference that is aimed at. Its step is a thousandth of a standard deviation."""
_ROUNDING = 1e-9
"""A cost of this size may stand for 0."""


@dataclass(frozen=True, eq=False)
class OwnDivergence:
    """`function(mean, lam)` takes one mean and a CVXPY vector, and gives the cost of each entry."""

    function: Callable[[float, Any], Any]
    name: str

    def expression(self, mean: float, lam: Any) -> Any:
        """The costs of a CVXPY vector. Raises an error that names the cause if they are no divergence."""
        import cvxpy as cp

        with np.errstate(all="ignore"):
            costs = self.function(np.float64(mean), lam)
        if not isinstance(costs, cp.Expression):
            raise TypeError(f"{self.name} must return a CVXPY expression in lam; got {costs!r}")
        if costs.shape != lam.shape:
            raise ValueError(
                f"{self.name} must work entry by entry, but it gives the shape {costs.shape} for a lam of "
                f"the shape {lam.shape}"
            )
        if not costs.is_convex():
            raise ValueError(
                f"{self.name} must be convex in lam by CVXPY's rules, but at the mean {mean:g} it is {costs}"
            )
        return costs

    def values(self, mean: float, points: Floats) -> Floats:
        """The cost of each point; inf outside the domain of the expression."""
        import cvxpy as cp

        costs = self.expression(mean, cp.Variable(len(points), name="lam", value=points))
        with np.errstate(all="ignore"):
            values = np.array(costs.value, float)
            for condition in costs.domain:
                if condition.shape == values.shape:
                    values[condition.violation() > 0] = np.inf
        return np.where(np.isnan(values), np.inf, values)

    def check(self, mean: float) -> None:
        """Refuse a mean that costs something to keep, or that a small move would make cheaper."""
        near = 1e-3 * (abs(mean) or 1.0)
        kept, *moved = self.values(mean, mean + np.array([0.0, -near, near]))
        rounding = _ROUNDING * (1 + abs(mean))
        if not abs(kept) <= rounding:
            hint = "" if mean else ". Where 0·ln 0 is to be 0, write cp.kl_div or cp.rel_entr"
            raise ValueError(
                f"{self.name} must be 0 where lam is the mean, but at {mean:g} it is {kept:g}{hint}"
            )
        if min(moved) < -rounding:
            raise ValueError(f"{self.name} must not be negative, but near {mean:g} it is {min(moved):g}")

    def derivatives(self, mean: float, point: float) -> tuple[float, float]:
        """The slope and the curvature at a point, by central differences; NaN where it is not smooth."""
        steps = _STEPS[1e3 * np.spacing(abs(point)) < _STEPS]
        costs = self.values(mean, (point + steps[:, None] * _STENCIL).ravel()).reshape(-1, len(_STENCIL))
        inside = np.isfinite(costs).all(axis=1)
        steps, costs = steps[inside], costs[inside]
        bends = costs @ np.array([0, 1, -2, 1, 0])
        clear = np.flatnonzero(bends >= _BEND * (1 + costs[:, 2]))
        # A step that reaches far towards the edge of the domain would spoil the slope.
        if not len(clear) or not 0 < (line := clear[0]) < len(steps) - 2:
            return math.nan, math.nan
        curvatures = (bends / steps**2)[line - 1 : line + 2]
        if not np.allclose(curvatures, curvatures[1], rtol=0.01, atol=0):  # There is a kink.
            return math.nan, math.nan
        slope = costs[line] @ np.array([1, -8, 0, 8, -1]) / (12 * steps[line])
        return float(slope), float(curvatures[1])
