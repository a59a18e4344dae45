"""Guesses at the cost of showing that one arm dominates another, or escapes it. 0 means that it is shown."""

import math

from paretoopt.learning.accounts.book import Standing
from paretoopt.learning.accounts.front.state import Front, lead_gap, lead_key
from paretoopt.learning.accounts.policy import PIECE_PRICE
from paretoopt.learning.accounts.rows import (
    honest_gap,
    precision_needed,
)
from paretoopt.learning.decision import NONE
from paretoopt.learning.scores import (
    are_twins,
    squared_error,
    widest_direction,
)
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit_inline


@jit_inline
def _lead_need(front: Front, standing: Standing, a: int, b: int, c: int, tolerant: bool) -> float:
    """A guess at the cost of showing a to lead b in score c; 0 if that is shown.

    Where both are exact, a tie is enough to dominate, and is not enough to escape.
    """
    scores, gap = front.scores, lead_gap(front, a, b, c, tolerant)
    error = squared_error(scores, a, c) + squared_error(scores, b, c)
    if error == 0:
        return 0.0 if gap > 0 or (gap == 0 and not tolerant) else math.inf
    if len(front.efforts):
        variance = (front.efforts[a, c] + front.efforts[b, c]) ** 2
    else:
        variance = _unit_variance(front, a, scores.variances[a, c], b, scores.variances[b, c])
    return variance * precision_needed(standing, lead_key(front, a, b, c, tolerant), gap, error)


@jit_inline
def _unit_variance(front: Front, a: int, of_a: float, b: int, of_b: float) -> float:
    """The variance of a difference for a unit of cost shared out at best, from that of a sample of each."""
    return (math.sqrt(of_a * front.costs[a]) + math.sqrt(of_b * front.costs[b])) ** 2


@jit_inline
def easiest_dominator(front: Front, standing: Standing, arm: int, rivals: Ints) -> tuple[float, int]:
    """The least need of showing that one of the rivals dominates the arm, and that rival."""
    least, easiest = math.inf, NONE
    for rival in rivals:
        need = math.inf if are_twins(front.scores, rival, arm) else 0.0
        for c in range(len(front.margin)):
            if need < least:
                need += _lead_need(front, standing, rival, arm, c, False)
        if need < least:
            least, easiest = need, rival
    return least, easiest


@jit_inline
def easiest_escape(
    front: Front, standing: Standing, arm: int, rival: int, direction: Floats
) -> tuple[float, int, float]:
    """The least need of showing that the rival does not beat the arm, the score that takes, and its gap.

    The score is m if a combination is best, which is then left in `direction`.
    """
    scores, columns = front.scores, len(front.margin)
    if are_twins(scores, arm, rival):
        return 0.0, 0, 0.0
    least, easiest = math.inf, 0
    for c in range(columns):
        need = _lead_need(front, standing, arm, rival, c, True)
        if need < least:
            least, easiest = need, c
    if least > 0 and front.pairs:
        gap, own, theirs = widest_direction(scores, front.covariance, arm, rival, front.margin, direction)
        error = own / scores.counts[arm] + theirs / scores.counts[rival]
        used = 0
        for weight in direction:
            used += weight > 0
        gap = honest_gap(gap, error, used)
        precision = precision_needed(standing, lead_key(front, arm, rival, columns, True), gap, error)
        if len(front.efforts):
            effort = 0.0
            for c in range(columns):
                effort += direction[c] * (front.efforts[arm, c] + front.efforts[rival, c])
            variance = effort**2
        else:
            variance = _unit_variance(front, arm, own, rival, theirs)
        need = PIECE_PRICE * precision * variance
        if precision == 0 or (used > 1 and need < least):
            return need, columns, gap
    return least, easiest, lead_gap(front, arm, rival, easiest, True)
