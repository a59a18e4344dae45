"""A sampler of the user's own."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.inputs import Table, is_position, position_of
from paretoopt.learning.decision import Decision, until_look
from paretoopt.learning.oracle import Oracle
from paretoopt.learning.protocols import Sampler
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.model.problem import overrides
from paretoopt.oracle.response import BestResponse
from paretoopt.weights import as_weights
from paretoopt_solvers.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class State:
    """What a sampler sees, once every arm has been observed."""

    counts: Ints
    """The samples of each arm, or under a design the plays of each action, pending asks included."""
    means: Floats
    answer: Hashable
    """The learner's answer at its last look."""
    _oracle: Oracle = field(repr=False)
    _seed: int = field(repr=False)
    _fitted: Floats = field(repr=False)
    """The means or, under a domain, its nearest point as of the last look."""

    def best_response(self, weights: Any) -> BestResponse | None:
        """The best response to `answer`, or under the default rule to what is left of it; None at first."""
        return self._oracle(self._fitted, _as_shares(weights, self.means, self.counts))

    @cached_property
    def rng(self) -> np.random.Generator:
        """Randomness that follows from the learner's seed."""
        return np.random.default_rng([self._seed, int(self.counts.sum())])


def _as_shares(given: Any, means: Floats, counts: Ints) -> Floats:
    """A weight for each action. Where there is one for each cell, they may come as K×d."""
    by_cell = len(counts) == means.size > len(means) and np.shape(given) == means.shape
    return as_weights(np.ravel(given) if by_cell else given, Table(np.zeros((len(counts), 1))))


class Custom(Sampler):
    """Plans by an object whose `allocate(state)` gives the next arm, or shares until the next look."""

    explores = False
    uses_oracle = True

    def __init__(self, settings: Settings) -> None:
        self._own, self._seed = settings.sampler, settings.seed % 2**63
        self._settings, self._has_domain = settings, overrides(settings.problem, "domain")
        if isinstance(self._own, type) or not callable(getattr(self._own, "allocate", None)):
            raise TypeError(
                f"sampler must be a name, K shares, or an object with allocate(state); got {self._own!r}"
            )

    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: Oracle, shares: Floats) -> int:
        settings = self._settings
        if settings.design is None and not statistics.counts[settings.in_play].all():
            shares[:] = (statistics.counts == 0) & settings.in_play
            return 1
        counts = statistics.counts + statistics.pending
        fitted = (decision if self._has_domain else statistics).means.copy()
        choice = self._own.allocate(
            State(counts, statistics.means.copy(), oracle.answer(), oracle, self._seed, fitted)
        )
        what = f"{type(self._own).__name__}.allocate"
        if is_position(choice):
            shares[:] = np.arange(len(shares)) == position_of(choice, len(shares), None, what)
            return 1
        try:
            shares[:] = _as_shares(choice, statistics.means, counts)
        except (TypeError, ValueError) as error:
            message = f"{what} must return an arm's position or a share for each arm: {error}"
            raise type(error)(message) from None
        return int(until_look(statistics, decision))
