"""A polyhedral piece as a least-distance problem of unit size, and the check of a solver's answer to it.

Solvers' tolerances are absolute, while costs near 1e-8 and weights over nine decades are ordinary here. So
λ_k = μ_k + size·L_k z_k/√w_k, each row has unit length, and `size` makes the largest violation 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.divergence import RANK_TOLERANCE
from paretoopt_solvers.task import Solution, Task
from paretoopt_solvers.union import Piece, Row
from paretoopt_solvers.waiting import interruptibly

TOLERANCE = 1e-10
"""How far, relative to the point's size, a certified point may be from feasible and from optimal."""


class Guess(NamedTuple):
    """A solver's point, and the multipliers of the rows."""

    point: Floats
    duals: Floats


@dataclass(frozen=True, eq=False)
class Whitened:
    """Minimise ½‖z[charged]‖² subject to matrix·z ≥ bounds. The other entries of z have weight 0."""

    matrix: Floats
    bounds: Floats
    equal: Bools
    charged: Bools
    size: float
    """0 if the means lie in the piece, and inf if a row that cannot move is violated."""
    arms: Ints
    steps: Floats
    """For each arm in `arms`, the move of L_k⁻¹λ_k for a unit of z."""
    used: Bools
    """Which of those arms' directions appear in a row, and so are entries of z."""

    def solution(self, point: Floats, task: Task, piece: Piece) -> Solution:
        moves = np.zeros(self.used.shape)
        moves[self.used] = point
        moves *= self.steps[:, None]
        lam, gradient = task.means.copy(), np.zeros(len(task.means))
        lam[self.arms] += np.einsum("kcj,kj->kc", task.divergence.factors[self.arms], moves)
        gradient[self.arms] = 0.5 * (moves**2).sum(axis=1)
        return Solution(float(task.weights @ gradient), lam, gradient, piece, 1)


def whiten(piece: Piece, task: Task) -> Whitened:
    """The rows of a piece under a Gaussian divergence."""
    rows = [leaf for leaf in piece.leaves if isinstance(leaf, Row)]
    objectives = task.means.shape[1]
    arms = np.array(sorted({n // objectives for row in rows for n in row.entries}), np.int64)
    raw, excess = np.zeros((len(rows), len(arms), objectives)), np.empty(len(rows))
    place = {arm: n for n, arm in enumerate(arms.tolist())}
    for r, row in enumerate(rows):
        terms = list(zip(row.entries, row.coefficients, strict=True))
        excess[r] = math.fsum([row.bound, *(-g * task.means.item(n) for n, g in terms)])
        for n, g in terms:
            raw[r, place[n // objectives], n % objectives] = g
    equal = np.array([row.equal for row in rows], bool)
    blocks = np.einsum("rkc,kcj->rkj", raw, task.divergence.factors[arms])
    reach = np.einsum("rkc,kc->rk", np.abs(raw), task.divergence.sigma[arms])
    blocks[np.linalg.norm(blocks, axis=2) <= RANK_TOLERANCE * reach] = 0.0
    weights = task.weights[arms]
    steps = np.where(weights > 0, weights, weights[weights > 0].min() if weights.any() else 1.0) ** -0.5
    used = blocks.any(axis=0)
    matrix = (blocks * steps[:, None])[:, used]
    lengths = np.linalg.norm(matrix, axis=1)
    violations = np.where(equal, np.abs(excess), excess)
    moves = lengths > 0
    size = (violations[moves] / lengths[moves]).max(initial=0.0)
    if (violations[~moves] > 0).any():
        size = math.inf
    unit = size if 0 < size < math.inf else 1.0
    charged = np.broadcast_to(weights[:, None] > 0, used.shape)[used]
    matrix = matrix[moves] / lengths[moves, None]
    bounds = excess[moves] / lengths[moves] / unit
    return Whitened(matrix, bounds, equal[moves], charged, float(size), arms, steps * unit, used)


def certify(problem: Whitened, guess: Guess) -> Floats | None:
    """The optimum to rounding, if the rows that a guess holds tight give a point that meets KKT.

    The guess is only good to the solver's tolerance, so a few rows may have to join or leave. Entries of
    weight 0 move no more than they must, if that can be had.
    """
    tight = problem.equal | (guess.duals > np.maximum(problem.matrix @ guess.point - problem.bounds, 0.0))
    starts = [np.zeros(len(guess.point))]
    if not problem.charged.all():
        starts.append(guess.point)
    for start in starts:
        active = tight.copy()
        for _ in range(8 + 3 * len(active)):
            point, duals = interruptibly(problem.matrix.size, _on_rows, problem, active, start)
            slack = (problem.matrix @ point - problem.bounds) / max(1.0, float(np.abs(point).max()))
            missed = np.where(problem.equal, np.abs(slack), -slack)
            loose = np.where(active & ~problem.equal, slack, 0.0)
            negative = np.where(problem.equal, 0.0, -duals) / max(float(np.abs(duals).max()), 1e-300)
            if loose.max() > TOLERANCE:  # The tight rows contradict each other.
                active[loose.argmax()] = False
            elif negative.max() > TOLERANCE:
                active[negative.argmax()] = False
            elif missed.max() <= TOLERANCE:
                return point
            elif active[missed.argmax()]:
                break
            else:
                active[missed.argmax()] = True
    return None


def _on_rows(problem: Whitened, active: Bools, start: Floats) -> tuple[Floats, Floats]:
    """The optimum and its multipliers when the active rows are equalities and the others are dropped."""
    charged = problem.charged
    point = np.where(charged, 0.0, start)
    duals = np.zeros(len(active))
    paid, free = problem.matrix[active][:, charged], problem.matrix[active][:, ~charged]
    bounds = problem.bounds[active]
    # Only the combinations of rows in which the free entries cancel constrain the others.
    left, singular, _ = np.linalg.svd(free)
    binding = left[:, int((singular > 1e-12).sum()) :].T
    inverse = _pseudoinverse(binding @ paid)
    point[charged] = inverse @ (binding @ bounds)
    duals[active] = binding.T @ (inverse.T @ point[charged])
    point[~charged] += _pseudoinverse(free) @ (bounds - problem.matrix[active] @ point)
    return point, duals


def _pseudoinverse(matrix: Floats) -> Floats:
    """With an absolute cut-off, as the rows had unit length before they were combined."""
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    kept = singular > 1e-13
    return (right[kept].T / singular[kept]) @ left[:, kept].T
