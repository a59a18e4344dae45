"""A family of laws that the user defines by its divergence."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.noise.laws import Laws, Moments
from paretoopt.noise.resolved import Axis, Model, ResolvedNoise
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.own_divergence import OwnDivergence


class Family(Model):
    """The base class for a noise model of your own. Pass an instance of your subclass as `noise=`.

    It serves the oracle, T*, `verify` and the stops that are not proven. The objectives' costs are added.

    Examples:
        >>> import cvxpy as cp
        >>> class Squared(po.Family):
        ...     def divergence(self, mean, lam):
        ...         return cp.square(lam - mean)
        >>> round(po.best_response([[2], [0]], [1, 1], noise=Squared()).value, 4)  # Both move by 1.
        2.0
    """

    low: float = -math.inf
    """The least possible outcome, and so the least possible mean."""
    high: float = math.inf
    """The greatest."""

    @abstractmethod
    def divergence(self, mean: float, lam: Any) -> Any:
        """The cost of moving one mean to each entry of `lam`, as a CVXPY expression that is convex in it."""

    def draw(self, mean: float, rng: np.random.Generator) -> float:
        """One outcome of the law with this mean. Only `simulate` and `compare` need it."""
        raise NotImplementedError(f"{type(self).__name__} defines no draw(mean, rng)")

    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        name, low, high = type(self).__name__, float(self.low), float(self.high)
        if not low < high:
            raise ValueError(f"{name}.low must be below {name}.high; got {low} and {high}")
        laws = OwnLaws(self, low, high, OwnDivergence(self.divergence, f"{name}.divergence"))
        return ResolvedNoise((laws,) * objectives[0], np.ones((arms[0], objectives[0])))

    def __repr__(self) -> str:
        held = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(held)})"


@dataclass(frozen=True, eq=False)
class OwnLaws(Laws):
    """A divergence does not say how likely large deviations are, so there is no fair bet to place."""

    family: Family
    low: float
    high: float
    own_divergence: OwnDivergence

    @property
    def fixes_law(self) -> bool:
        return type(self.family).draw is not Family.draw

    def log_factors(self, stakes: Floats, centres: Floats, values: Floats, variances: Floats) -> Floats:
        raise TypeError(f"{self.family!r} has no fair bet")

    def guess_variances(self, moments: Moments) -> Floats:
        return (moments.scatters + 1) / moments.counts
