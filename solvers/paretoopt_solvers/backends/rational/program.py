"""The nearest point of a polyhedron, in fractions, with its optimality conditions checked.

Arm k moves by Σ_k v_k, at the cost ½ w_k v_kᵀ Σ_k v_k. Writing the move through the pull v_k needs no
square root and no inverse, so the covariance may be singular.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from paretoopt_solvers.backends.rational.algebra import ZERO, Matrix, Vector, criss_cross
from paretoopt_solvers.task import SolverError
from paretoopt_solvers.union import Row

SparseVector = dict[int, Fraction]
"""A vector over the entries of λ; those left out are zero."""

ROUNDING = Fraction(1, 2**50)
"""Four times the precision of a float, as `active-set` allows."""


def dot(a: SparseVector, b: SparseVector) -> Fraction:
    terms = [value * b[entry] for entry, value in a.items() if entry in b]
    return sum(terms[1:], terms[0]) if terms else ZERO


def combine(terms: Iterable[tuple[Fraction, SparseVector]]) -> SparseVector:
    """Σ factor·vector."""
    total: SparseVector = {}
    for factor, vector in terms:
        if factor:
            for entry, value in vector.items():
                total[entry] = total[entry] + factor * value if entry in total else factor * value
    return {entry: value for entry, value in total.items() if value}


class HalfSpace(NamedTuple):
    """The moves with normal·move ≥ gap."""

    normal: SparseVector
    gap: Fraction
    rounding_error: Fraction
    """How much of the gap may come from writing decimal numbers as floats."""

    def holds(self, move: SparseVector) -> bool:
        return dot(self.normal, move) >= self.gap

    def widened(self) -> HalfSpace:
        return HalfSpace(self.normal, self.gap - self.rounding_error, ZERO)


class Optimum(NamedTuple):
    value: Fraction
    pull: SparseVector
    move: SparseVector
    widened: bool = False
    """Whether the half-spaces met only once each was widened by its rounding error."""
    enforced: Sequence[HalfSpace] = ()
    """Half-spaces that count as satisfied, where the move is only close to the optimum."""

    def satisfies(self, space: HalfSpace) -> bool:
        return space in self.enforced or (space.widened() if self.widened else space).holds(self.move)


class ExactTask:
    """The means, weights and covariances of one task, as fractions."""

    def __init__(self, means: Vector, weights: Vector, covariance: list[SparseVector]) -> None:
        """Each has an item for every entry of λ; `covariance` holds the lines of the block-diagonal Σ."""
        self.means, self.weights, self.covariance = means, weights, covariance
        self._half_spaces: dict[Row, tuple[HalfSpace, ...]] = {}

    def half_spaces(self, row: Row) -> tuple[HalfSpace, ...]:
        """A row in terms of λ − μ: one half-space, or two for an equality."""
        if row not in self._half_spaces:
            normal = dict(zip(row.entries, map(Fraction, row.coefficients), strict=True))
            terms = [Fraction(row.bound), *(-a * self.means[entry] for entry, a in normal.items())]
            gap, error = sum(terms, ZERO), ROUNDING * sum(map(abs, terms))
            opposite = [HalfSpace({e: -a for e, a in normal.items()}, -gap, error)] if row.equal else []
            self._half_spaces[row] = (HalfSpace(normal, gap, error), *opposite)
        return self._half_spaces[row]

    def _times_covariance(self, vector: SparseVector) -> SparseVector:
        return combine((value, self.covariance[entry]) for entry, value in vector.items())

    def _per_weight(self, vector: SparseVector) -> SparseVector:
        return {entry: value / self.weights[entry] for entry, value in vector.items() if self.weights[entry]}

    def solve(self, spaces: Sequence[HalfSpace]) -> Optimum | None:
        """The cheapest move with A·move ≥ h, or None if there is none. Either is proved before it is given.

        With multipliers y, an arm of positive weight has the pull A_kᵀy / w_k. An arm of weight 0 has any
        pull u⁺ − u⁻, and needs Σ_k A_kᵀy = 0. That is a linear complementarity problem in (y, u⁺, u⁻).

        Half-spaces that miss each other by no more than rounding, such as x ≥ 0.1 and 0.3x + 0.03 ≤ 0.06,
        are taken to touch, as every other backend takes them.
        """
        reaches = [self._times_covariance(space.normal) for space in spaces]
        pulls = [self._per_weight(space.normal) for space in spaces]
        free = sorted({entry for reach in reaches for entry in reach if not self.weights[entry]})
        loose = [{entry: Fraction(sign)} for entry in free for sign in (1, -1)]
        matrix: Matrix = [[dot(reach, pull) for pull in pulls + loose] for reach in reaches]
        matrix += [[-dot(reach, pull) for reach in reaches] + [ZERO] * len(loose) for pull in loose]
        feasible, z = criss_cross(matrix, [-space.gap for space in spaces] + [ZERO] * len(loose))

        y = z[: len(spaces)]
        force = combine(zip(y, reaches, strict=True))
        dual_gain = sum(multiplier * space.gap for multiplier, space in zip(y, spaces, strict=True))
        _require(all(multiplier >= 0 for multiplier in y), "a multiplier is negative")
        if not feasible:
            _require(not force and dual_gain > 0, "Farkas's lemma does not show the piece to be empty")
            if dual_gain > sum(share * space.rounding_error for share, space in zip(y, spaces, strict=True)):
                return None
            optimum = self.solve([space.widened() for space in spaces])
            return optimum and optimum._replace(widened=True)
        pull = combine(zip(z, pulls + loose, strict=True))
        move = self._times_covariance(pull)
        weighted = {entry: self.weights[entry] * step for entry, step in move.items() if self.weights[entry]}
        _require(all(space.holds(move) for space in spaces), "the point is outside the piece")
        _require(weighted == force, "the point is not stationary")
        _require(dot(weighted, pull) == dual_gain, "the duality gap is not zero")
        return Optimum(Fraction(dual_gain, 2), pull, move)


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise SolverError(f"The 'rational' backend could not prove its result: {otherwise}.")
