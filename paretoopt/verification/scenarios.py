"""The problems and noise models of the conformance suite: each feature, and each awkward kind of union."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from paretoopt.model.problem import Problem
from paretoopt.model.sets import all_of, any_entry, any_of, strict
from paretoopt.noise.models import Bernoulli, Bounded, Gaussian, Poisson
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.verification.setting import Shape
from paretoopt_solvers.arrays import Floats


class Leader(Problem):
    """The best arm in the first objective."""

    def answer(self, means: Floats) -> int:
        return int(means[:, 0].argmax())

    def alternatives(self, lam: Any, answer: int) -> Any:
        return any_of(lam[k, 0] >= lam[answer, 0] for k in range(lam.shape[0]) if k != answer)


class StructuredLeader(Leader):
    """The means lie on a line, stated twice over, and in a box that leaves some pieces empty."""

    def domain(self, lam: Any) -> Any:
        bend = lam[2:] - 2 * lam[1:-1] + lam[:-2]
        return [bend == 0, 2 * bend == 0, lam[0, 0] >= 1, lam[1, 0] <= 0.5]


class Tangle(Problem):
    """Nested choices, with an equality, repeated and opposed rows, and pieces that are empty."""

    def answer(self, means: Floats) -> None:
        return None

    def alternatives(self, lam: Any, answer: None) -> Any:
        gap, total = lam[0, 0] - lam[1, 0], lam[0, 1] + 3 * lam[2, 1]
        inner = any_of([total == 2, all_of([any_entry(lam[2] <= -3), lam[1, 1] >= 1]), any_of([])])
        return any_of(
            [
                all_of([gap >= 1, gap <= -1]),
                all_of([gap >= 2, 2 * gap >= 4, inner, all_of([])]),
                all_of([gap >= -3, gap <= -3, lam[1] >= lam[2], lam[2, 0] >= lam[0, 0] + 1]),
            ]
        )


class Trivial(Problem):
    """The alternative is everything if arm 0 leads, and else a piece that is empty."""

    def answer(self, means: Floats) -> bool:
        return bool(means[0, 0] > means[1, 0])

    def alternatives(self, lam: Any, answer: bool) -> Any:
        return all_of([] if answer else [lam[0, 0] >= lam[1, 0] + 1, lam[1, 0] >= lam[0, 0]])


class Affordable(Problem):
    """The arms whose second objective is at most 0 and whose first is at least 0."""

    def answer(self, means: Floats) -> tuple[bool, ...]:
        return tuple(((means[:, 0] >= 0) & (means[:, 1] <= 0)).tolist())

    def alternatives(self, lam: Any, answer: tuple[bool, ...]) -> Any:
        return any_of(
            any_of([strict(arm[0] <= 0), strict(arm[1] >= 0)])
            if inside
            else all_of([arm[0] >= 0, arm[1] <= 0])
            for arm, inside in ((lam[k], inside) for k, inside in enumerate(answer))
        )


class Balls(Problem):
    """Some arm is within 1 of the point (3, 3)."""

    def answer(self, means: Floats) -> None:
        return None

    def alternatives(self, lam: Any, answer: None) -> Any:
        import cvxpy as cp

        return any_of(cp.norm(lam[k] - 3) <= 1 for k in range(lam.shape[0]))


class Lenses(Problem):
    """Ellipsoids that cut each other and some rows. One piece is empty, and one is not bounded."""

    def answer(self, means: Floats) -> None:
        return None

    def alternatives(self, lam: Any, answer: None) -> Any:
        import cvxpy as cp

        first, second = lam[0], lam[1]
        tilted = cp.quad_form(first - second - 1, np.array([[2.0, 1.25], [1.25, 1.0]]))
        return any_of(
            [
                all_of([cp.norm(first - 3) <= 1, cp.sum_squares(first - [4, 2]) <= 1.5, first[0] <= 3.25]),
                all_of([cp.norm(second) <= 1, cp.norm(second - [2, 1]) <= 1]),
                all_of([tilted <= 0.125, any_entry(second >= 2.25), first[0] + second[1] == 6]),
            ]
        )


class BoundedLeader(Leader):
    """The means lie in a ball, which may or may not be in the way."""

    def domain(self, lam: Any) -> Any:
        import cvxpy as cp

        return [cp.sum_squares(lam) - 2 * cp.sum(lam[0]) <= 1.5]


class Scenario(NamedTuple):
    problem: Problem
    noise: Any
    shapes: tuple[Shape, ...]
    by_cell: bool = False


_SIGMAS = [[0.5, 3.0, 1.0], [2.0, 0.4, 1.0], [1.0, 1.0, 6.0], [0.3, 2.0, 0.7]]
_COVARIANCES = [[[1.0, rho], [rho, 4.0]] for rho in (1.5, -1.75, 0.0, 2.0)]
_FRONT = ParetoFront()

SCENARIOS = {
    "front": Scenario(_FRONT, None, ((4, 3), (4, 2), (1, 2), (3, 1), (4, 4))),
    "directions": Scenario(ParetoFront([1]), Gaussian([0.01, 30.0]), ((4, 2),)),
    "epsilon": Scenario(ParetoFront(epsilon=[0.5, 0.0]), None, ((4, 2),)),
    "cone": Scenario(ParetoFront(cone=[[2, -1], [1, 1], [-1, 3]]), None, ((3, 2),)),
    "declared": Scenario(Leader(), None, ((4, 2), (1, 1))),
    "domain": Scenario(StructuredLeader(), None, ((4, 1),)),
    "nested": Scenario(Tangle(), None, ((3, 2),)),
    "trivial": Scenario(Trivial(), None, ((2, 1),)),
    "per-arm-noise": Scenario(_FRONT, Gaussian(_SIGMAS), ((4, 3),)),
    "exact-objectives": Scenario(_FRONT, Gaussian([1.0, 0.0]), ((4, 2),)),
    "strict": Scenario(Affordable(), Gaussian([1.0, 0.0]), ((3, 2),)),
    "covariance": Scenario(_FRONT, Gaussian(cov=[[1.0, -1.5], [-1.5, 4.0]]), ((4, 2),)),
    "singular covariance": Scenario(_FRONT, Gaussian(cov=_COVARIANCES), ((4, 2),)),
    "bernoulli": Scenario(_FRONT, Bernoulli(), ((3, 2),)),
    "poisson": Scenario(Leader(), Poisson(), ((3, 1),)),
    "mixed": Scenario(_FRONT, [Gaussian(2.0), Bounded(-1, 4)], ((3, 2),)),
    "nonlinear": Scenario(Balls(), None, ((2, 2),)),
    "ellipsoids": Scenario(Lenses(), Gaussian(cov=[[1.0, -1.5], [-1.5, 4.0]]), ((2, 2),)),
    "curved domain": Scenario(BoundedLeader(), Bounded(-1, 4), ((2, 1),)),
    "weights by cell": Scenario(_FRONT, None, ((3, 2), (3, 3)), by_cell=True),
    "mixed, by cell": Scenario(_FRONT, [Gaussian(2.0), Bounded(-1, 4)], ((3, 2),), by_cell=True),
}
