"""What the descent knows of a front: each arm's scores, and the account of each lead between two arms."""

import math
from typing import NamedTuple

from paretoopt.learning.accounts.rows import (
    Estimates,
)
from paretoopt.learning.scores import (
    Scores,
    set_scores,
)
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.jit import jit_inline


class Front(NamedTuple):
    axes: Floats
    """m×d: turns means into scores."""
    margin: Floats
    tolerant: bool
    scores: Scores
    covariance: Floats
    """K×m×m of the scores, if it is known and not diagonal; else empty."""
    pairs: bool
    """Whether a combination of scores can say more than the best of them, as under a known joint law."""
    settled: Bools
    """The arms whose status is certified. `decision.member` says which it is, and no longer changes.
    A retired arm counts as out."""
    costs: Floats
    efforts: Floats
    """Where objectives are measured apart, K×m: Σ|a|·σ·√price over the cells of a score. Else empty."""


@jit_inline
def lead_key(front: Front, a: int, b: int, c: int, tolerant: bool) -> int:
    """The account that shows a to lead b in score c, or for c = m in some score, with or without ε."""
    columns = len(front.margin)
    pair = (a + b) * (a + b + 1) // 2 + b  # Cantor's numbering, which stays as it is when an arm is added.
    with_margin = tolerant and c < columns and front.margin[c] > 0
    return 1 + 2 * (pair * (columns + 1) + c) + (1 if with_margin else 0)


@jit_inline
def lead_gap(front: Front, a: int, b: int, c: int, tolerant: bool) -> float:
    return front.scores.means[a, c] - front.scores.means[b, c] + (front.margin[c] if tolerant else 0.0)


@jit_inline
def read_scores(front: Front, estimates: Estimates) -> None:
    set_scores(front.scores, estimates.counts, estimates.means, front.axes)
    for arm in range(len(front.settled)):
        for score in range(len(front.axes)):
            deviation = 0.0
            for c in range(front.axes.shape[1]):
                deviation += abs(front.axes[score, c]) * math.sqrt(estimates.variances[arm, c])
            known = len(front.covariance) > 0
            front.scores.variances[arm, score] = (
                front.covariance[arm, score, score] if known else deviation**2
            )


@jit_inline
def read_scores_by_cell(front: Front, estimates: Estimates) -> None:
    """Each cell has its own count. So an arm's is given as 1, and its variances are its squared errors."""
    arms, objectives = estimates.means.shape
    set_scores(front.scores, estimates.counts[:arms], estimates.means, front.axes)
    for arm in range(arms):
        front.scores.counts[arm] = 1.0
        for score in range(len(front.axes)):
            error = effort = 0.0
            for c in range(objectives):
                variance = front.axes[score, c] ** 2 * estimates.variances[arm, c]
                error += variance / estimates.counts[arm * objectives + c]
                effort += math.sqrt(variance * front.costs[arm * objectives + c])
            front.scores.variances[arm, score], front.efforts[arm, score] = error, effort
