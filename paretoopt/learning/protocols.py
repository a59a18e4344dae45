"""What the learner asks of a stopping rule and of a sampler. It never asks which one it has."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from paretoopt.learning.decision import Decision, new_decision
from paretoopt.learning.facts import Fact
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, best_guess, scatters
from paretoopt.learning.variance import bounded_divergence
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit_dispatch

Arrays: TypeAlias = Mapping[str, np.ndarray]
"""A saved state."""


class Part:
    """A rule or a sampler. It saves and restores itself, so that a stored study opens quickly."""

    compiled: Any = None
    """A `NamedTuple` that stands for it in kernels; None if it needs Python."""

    def state(self) -> dict[str, Any]:
        """All that changes during a run: arrays, or named tuples of them, that are changed in place.

        Extend the parent's, as in `super().state() | {"low": self.low}`. Other values are not saved.
        """
        return {"compiled": self.compiled}

    def save(self) -> Arrays:
        return {name: array.copy() for name, array in arrays_in(self.state())}

    def restore(self, saved: Arrays) -> None:
        for name, array in arrays_in(self.state()):
            array[...] = saved[name]

    def extend(self, earlier: Self) -> None:
        """Take the state of a part that has the same arms, or all but the last ones."""
        before = dict(arrays_in(earlier.state()))
        for name, array in arrays_in(self.state()):
            array[: len(before[name])] = before[name]


def arrays_in(state: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of a state, each under its dotted path."""
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            yield name, value
        elif hasattr(value, "_asdict"):
            yield from arrays_in(prefixed(name, value._asdict()))


def prefixed(prefix: str, state: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in state.items()}


def under(prefix: str, saved: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}."): saved[name] for name in saved if name.startswith(f"{prefix}.")}


class Sampler(Part, ABC):
    """Says which arms to sample. No guarantee depends on it."""

    explores = True
    """Whether an arm with very few samples goes first, whatever the plan."""
    uses_oracle = False
    """Whether `plan` calls the oracle. If not, it is given None."""

    @abstractmethod
    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
        """Fill the K `shares` with numbers that are not negative, and return for how many asks they hold.

        A plan also ends at the next look. If all the shares are 0, the arms get equal ones.
        """


@jit_dispatch
def plan(sampler: Any, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
    """`Sampler.plan` in kernels. A compiled sampler registers its `NamedTuple` here."""
    raise NotImplementedError(f"{type(sampler).__name__} has no registered plan")


@dataclass
class CompiledSampler(Sampler):
    """A sampler that is a `NamedTuple` and a kernel registered with `plan`."""

    compiled: Any
    uses_oracle: bool = False
    explores: bool = True

    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
        return plan(self.compiled, statistics, decision, oracle, shares)


class Findings(NamedTuple):
    """A rule's part of a `Result`."""

    answer: Hashable
    open: tuple[Claim, ...]
    demand: Floats
    status: tuple[str, ...] | None = None
    log_evidence: Floats | None = None
    facts: tuple[Fact, ...] = ()


class Rule(Part, ABC):
    """Says when to stop, and with what answer. It must depend on the observations and the settings alone.

    A rule whose behaviour changes needs a new number in its name, as a stored study keeps its rule for life.
    """

    name: ClassVar[str]
    """Such as "arm-by-arm/1". The part before the slash is what `stopping=` takes."""
    proven: ClassVar[bool]
    """Whether the manual proves that it errs with probability at most δ."""
    options: ClassVar[Mapping[str, Any]] = {}
    """The defaults of what a study stores beside the name. `settings.rule` may override them."""
    marks_front = False
    """Whether `decision.member` holds the answer."""

    def __init__(self, settings: Settings, claims: int = 1) -> None:
        """Raise `ValueError` if the rule does not serve these settings."""
        self.settings = settings
        self.decision = new_decision(settings.shape, claims, settings.delta)

    def own_sampler(self) -> Sampler | None:
        """What `sampler="auto"` means under this rule; None for top-two."""
        return None

    def observe(self, arms: Ints, values: Floats, together: bool = False) -> None:
        """See n new observations, if counts and moments are not enough. The arrays may be kept.

        They come in the order in which they were made, unless they were told `together` as one batch.
        """

    def take_over(self, earlier: Self, statistics: ArmStatistics) -> None:
        """Go on from the rule that ran before an arm was added or retired, and which is then of no use."""
        raise ValueError(
            f"no arm can be added or retired under the rule {self.name.partition('/')[0]!r}, whose evidence "
            'is about a fixed set of arms. That takes a study with stopping="proven"'
        )

    def intervals(self, statistics: ArmStatistics) -> tuple[Floats, Floats]:
        """K×d bounds on the means that, with probability 1 − δ, all hold at all times."""
        noise, delta = self.settings.noise, self.settings.delta
        return noise.intervals(statistics.counts, statistics.means, scatters(statistics), delta)

    @abstractmethod
    def assess(self, statistics: ArmStatistics) -> Decision:
        """Look at the evidence: fill `self.decision`, and return it.

        Set its `evidence` and `demand`, and then call `conclude`. The means are as observed, also in an
        objective that is minimised, and are 0 for an arm with no observation.
        """

    def answer(self, statistics: ArmStatistics) -> Hashable:
        """The answer as of the last look."""
        return self.settings.problem.answer(best_guess(statistics, self.settings.noise))

    def divergence(self, statistics: ArmStatistics) -> Divergence | None:
        """What a sampler's oracle charges; None while the size of the noise has no estimate."""
        return bounded_divergence(self.settings.noise, self.settings.delta, statistics)

    def evidence(self, statistics: ArmStatistics) -> Floats:
        """For each claim, evidence that holds on its own."""
        return self.decision.evidence.copy()

    def findings(self, statistics: ArmStatistics) -> Findings:
        """What is known now. This must leave no trace in the rule."""
        decision = self.decision
        claims: tuple[Claim, ...] = ()
        if not decision.evidence.min(initial=math.inf) >= decision.level:
            arms = tuple(np.flatnonzero(decision.demand).tolist())
            claims = (Claim("answer", arms, float(decision.evidence.min()), self.settings.arms),)
        return Findings(self.answer(statistics), claims, decision.demand)

    def state(self) -> dict[str, Any]:
        return super().state() | {"decision": self.decision}


@jit_dispatch
def assess(rule: Any, statistics: ArmStatistics, decision: Decision) -> None:
    """Fill a decision's evidence and demand in kernels. A compiled rule registers its `NamedTuple` here."""
    raise NotImplementedError(f"{type(rule).__name__} has no registered assessment")
