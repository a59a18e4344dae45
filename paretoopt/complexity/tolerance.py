"""The easiest right answer of an ε-front, without trying every subset of the arms that ε tolerates.

An alternative in which arm i is undominated refutes every answer that leaves i out, and one in which i is
beaten by ε refutes every answer that holds it. So the planes found for one answer also bound others, and
branch and bound decides the optional arms one by one. While arm i is undecided, a plane g against "in" and a
plane g' against "out" give max(g, g')·n ≥ 1, which holds either way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from itertools import product

import numpy as np

from paretoopt.complexity.planes import Bounds
from paretoopt.complexity.probe import alternative_of, planes_of
from paretoopt.complexity.spending import Spending
from paretoopt.complexity.units import ArmUnits
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.divergence import RANK_TOLERANCE, Divergence

MAX_NODES = 1_000
MAX_ARMS = 2_000
"""Each alternative is compared pair by pair, so the time grows with the cube of the arms."""

Decided = dict[int, bool]
"""For some of the optional arms, whether the answer holds them."""


class SubsetSearch:
    """Calls `attempt` on the answers that may be the easiest."""

    def __init__(
        self,
        problem: ParetoFront,
        means: Floats,
        units: ArmUnits,
        spending: Spending,
        attempt: Callable[[Hashable], Bounds],
    ) -> None:
        if len(means) > MAX_ARMS:
            raise ValueError(
                f"T* under a tolerance that leaves many right answers takes at most {MAX_ARMS:,} arms; got "
                f"{len(means):,}. Leave out epsilon, or the arms that are clearly dominated"
            )
        self._problem, self._means, self._attempt = problem, means, attempt
        self._units, self._spending = units, spending
        self._front, self._tolerated = problem._extremes(means)
        self._optional: list[int] = np.flatnonzero(self._tolerated & ~self._front).tolist()
        self._always: list[Floats] = []
        self._against: dict[tuple[int, bool], list[Floats]] = {
            (arm, held): [] for arm in self._optional for held in (False, True)
        }
        self._tried: set[tuple[int, ...]] = set()
        self._best = math.inf

    def run(self, rtol: float) -> float:
        """Returns a lower bound on T* of every answer that was not attempted."""
        for held in (True, False):
            self._try(dict.fromkeys(self._optional, held))
        stack: list[tuple[float, Decided]] = [(0.0, {})]
        lower = math.inf
        for _ in range(MAX_NODES):
            if not stack:
                break
            decided = stack.pop()[1]
            bound, counts = self._relax(decided)
            if bound >= self._best / (1 + rtol):
                lower = min(lower, bound)
                continue
            free = [arm for arm in self._optional if arm not in decided]
            values = {arm: [self._weakest(arm, held, counts) for held in (False, True)] for arm in free}
            likely = {arm: inside > outside for arm, (outside, inside) in values.items()}
            arm = min(free, key=lambda arm: max(values[arm]), default=None)
            if (arm is None or max(values[arm]) >= 1) and self._try(decided | likely):
                stack.append((bound, decided))
            elif arm is not None:
                by_arm = np.bincount(self._units.arms, counts)
                arm = max(free, key=lambda arm: by_arm[arm] * (1 - min(max(values[arm]), 1.0)))
                stack += [(bound, decided | {arm: held}) for held in (not likely[arm], likely[arm])]
        return min([lower, *(bound for bound, _ in stack)])

    def _try(self, decided: Decided) -> bool:
        """Attempt this answer and file its planes, unless that has been done."""
        answer = tuple(sorted([*np.flatnonzero(self._front).tolist(), *(k for k in decided if decided[k])]))
        if answer in self._tried:
            return False
        self._tried.add(answer)
        bounds = self._attempt(answer)
        self._best = min(self._best, bounds.upper)
        for j, plane in enumerate(planes_of(bounds.alternatives, len(self._units.arms)).toarray()):
            lam = alternative_of(bounds.alternatives, j, self._means, self._units.arms)
            undominated, beaten = _statuses(self._problem, self._means, lam, self._units.divergence)
            if (undominated & ~self._tolerated).any() or (beaten & self._front).any():
                self._always.append(plane)
                continue
            for (arm, held), planes in self._against.items():
                if (beaten if held else undominated)[arm]:
                    planes.append(plane)
        return True

    def _weakest(self, arm: int, held: bool, counts: Floats) -> float:
        """The least g·n among the planes against this claim."""
        return min((float(plane @ counts) for plane in self._against[arm, held]), default=math.inf)

    def _relax(self, decided: Decided) -> tuple[float, Floats]:
        """A lower bound on T* of every answer that agrees with these decisions, and its counts."""
        planes = self._always + [plane for claim in decided.items() for plane in self._against[claim]]
        for arm in set(self._optional) - set(decided):
            pairs = product(self._against[arm, False], self._against[arm, True])
            planes += [np.maximum(*pair) for pair in pairs]
        if not planes or not all(plane.any() for plane in planes):
            return math.inf if planes else 0.0, np.zeros(len(self._units.arms))
        bound, _, spent = self._spending.least(np.array(planes), 1e-10)
        return bound, self._spending.on_units(spent)


def _statuses(
    problem: ParetoFront, means: Floats, lam: Floats, divergence: Divergence
) -> tuple[Bools, Bools]:
    """The arms that are undominated at λ, and those beaten by ε. A tie counts only where it can be broken."""
    d = lam.shape[1]
    cone = np.eye(d) if problem.cone is None else problem.cone * problem._signs(d)
    spread = np.linalg.norm(cone @ divergence.factors, axis=2)
    movable = spread > RANK_TOLERANCE * divergence.sigma @ np.abs(cone.T)
    moved = problem._scores(lam)
    rounding = 4 * np.spacing(np.abs(lam) @ np.abs(cone.T))
    blur = movable * (1e-9 * np.abs(moved - problem._scores(means)) + rounding)
    lead = (moved + blur)[:, None] - (moved - blur)
    itself = np.eye(len(lam), dtype=bool)
    undominated = ((lead > 0).any(axis=2) | itself).all(axis=1)
    return undominated, ((lead >= problem._margin(d)).all(axis=2) & ~itself).any(axis=0)
