"""The commonest call of the oracle in one kernel: plain numbers, their own front, and Gaussian noise.

A small search takes less time than the objects around it, so a task and a solution are made only on demand.
"""

from __future__ import annotations

import math
from functools import lru_cache, partial

import numpy as np

from paretoopt.oracle.question import Default, Question, are_valid
from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.closed_form.backend import ClosedForm
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.backends.closed_form.metric import Metric, new_metric
from paretoopt_solvers.backends.closed_form.search import FrontSearch, nearest_alternative
from paretoopt_solvers.jit import jit, same_types

FEATURES = frozenset({"per-arm-noise", "exact-objectives"})
"""Those of independent Gaussian objectives, whose means need no check but that they are finite."""
MOST_ARMS = 63
"""The front comes back as the bits of one integer. With more arms, the search takes most of a call."""


class Shortcut:
    """The closed form, for tables of one shape with no names."""

    def __init__(self, question: Question) -> None:
        assert question.front is not None
        self._question, self._sign = question, np.array(question.front[0])
        self._shape = question.divergence.sigma.shape
        self._metric = new_metric(question.divergence, *question.front)

    @staticmethod
    def serves(question: Question) -> bool:
        divergence = question.divergence
        small = len(divergence.sigma) <= MOST_ARMS
        return small and question.front is not None and divergence.features <= FEATURES

    def respond(self, means: Floats, weights: Floats) -> BestResponse | None:
        """None if the numbers are not valid or the value is not finite, which the general path explains."""
        means, weights = means.copy(), weights.copy()
        alternative, gradient = np.empty(self._shape), np.empty(len(means))
        value, front = _respond(self._metric, self._sign, means, weights, alternative, gradient)
        if not value < math.inf:
            return None
        response = object.__new__(BestResponse)
        fields = response.__dict__
        fields["value"] = value
        fields["alternative"] = alternative
        fields["gradient"] = gradient
        fields["answer"] = _set_bits(front)
        fields["exact"] = None
        fields["_solve_again"] = partial(_solve, self._question, means, weights)
        return response


def _solve(question: Question, means: Floats, weights: Floats) -> BestResponse:
    task, answer = question.task(means, weights, Default.ANSWER)
    return BestResponse(task, ClosedForm().solve(task), answer, ClosedForm.name)


@lru_cache(maxsize=1024)
def _set_bits(number: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(number.bit_length()) if number >> bit & 1)


@same_types
@jit
def _respond(
    metric: Metric, sign: Floats, means: Floats, weights: Floats, alternative: Floats, gradient: Floats
) -> tuple[float, int]:
    """The value, or NaN for numbers that are not valid; and the front, with a bit for each arm."""
    if not are_valid(means, weights):
        return math.nan, 0
    arms = len(means)
    member = np.empty(arms, np.bool_)
    mark_front(means, sign, member)
    front = 0
    for arm in range(arms):
        front |= int(member[arm]) << arm
    piece = np.empty(arms + 3, np.int64)
    search = FrontSearch(metric, alternative, gradient, piece[arms:], piece[:arms])
    return nearest_alternative(search, means, weights, member), front
