"""What the learner asks of a stopping rule and of a sampler. It never asks which one it has."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from paretoopt.learning.advice import advice
from paretoopt.learning.asks import Asks
from paretoopt.learning.decision import Decision, new_decision
from paretoopt.learning.differences import Intervals
from paretoopt.learning.facts import Fact
from paretoopt.learning.observations import Observations
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics, best_guess, scatters
from paretoopt.learning.variance import bounded_divergence
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit_dispatch

if TYPE_CHECKING:
    from paretoopt.learning.planner import Planner

T = TypeVar("T")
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


def packed(kind: Any, records: Sequence[Any]) -> Arrays:
    """A list of dataclasses as arrays: each field joined along its first axis, and the lengths."""
    arrays = {}
    for name in (field.name for field in fields(kind)) if records else ():
        parts = [getattr(record, name) for record in records]
        if np.ndim(parts[0]) == 0:
            arrays[name] = np.array(parts)
        else:
            arrays[name], arrays[f"{name}.lengths"] = np.concatenate(parts), np.array(list(map(len, parts)))
    return arrays


def unpacked(kind: type[T], saved: Arrays) -> list[T]:
    """The inverse of `packed`. Last fields that were not saved take their defaults."""

    def parts(name: str) -> list[Any]:
        if f"{name}.lengths" not in saved:
            return saved[name].tolist()
        return np.split(saved[name], saved[f"{name}.lengths"].cumsum()[:-1])

    columns = [parts(field.name) for field in fields(kind) if field.name in saved]  # type: ignore[arg-type]
    return [kind(*record) for record in zip(*columns, strict=True)]


class Sampler(Part, ABC):
    """Says which arms to sample. No guarantee depends on it."""

    explores = True
    """Whether an arm with very few samples goes first, whatever the plan."""
    uses_oracle = False
    """Whether `plan` calls the oracle. If not, it may be given None."""
    literal = True
    """Whether a block has just the counts that it plans. If not, each arm of an open row gets a sample."""

    def start_block(self) -> None:
        """The oracle's rows may be others from now on."""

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
    literal: bool = False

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
    """Says when to stop, and with what answer. Its guarantee must hold for any sampler.

    A study stores a rule's state. A rule whose state changes its meaning needs a new number in its name.
    """

    name: ClassVar[str]
    """Such as "general/1". The part before the slash is what `stopping=` takes."""
    proven: ClassVar[bool]
    """Whether the manual proves that it errs with probability at most δ."""
    plans_blocks = False
    """Whether it gives the sampler an oracle of its own, in place of that of the whole alternative."""
    budget = math.inf
    """The most that the run may cost, as of the last plan."""
    marks_front = False
    """Whether `decision.member` holds the answer."""

    def __init__(self, settings: Settings, claims: int = 1) -> None:
        """Raise `ValueError` if the rule does not serve these settings."""
        self.settings = settings
        self.decision = new_decision(settings.shape, claims, settings.delta, settings.sources.count)
        self.asks = Asks(settings)
        self.spending = Spending(settings)

    def own_sampler(self) -> Sampler | None:
        """What `sampler="auto"` means under this rule; None for top-two."""
        return None

    def plan(self, planner: Planner, statistics: ArmStatistics) -> bool:
        """Add to the planned asks, and say whether that has changed the evidence or what it rests on."""
        self.asks.planned.append(planner.next_arm(statistics, self.decision))
        return False

    def obstacle(self) -> str | None:
        """Why there will be no more asks, though the run is not done."""
        return None

    def has_block_waiting(self) -> bool:
        """Whether results have come that it can weigh only once it has planned again."""
        return False

    def cancelled(self, statistics: ArmStatistics) -> None:
        """Some pending asks have been withdrawn."""

    def admit(
        self, told: Observations, together: bool, statistics: ArmStatistics, look: Callable[[], None] | None
    ) -> Iterable[Observations]:
        """New observations in parts. Each is recorded and observed before the next is made.

        Without a `look` they are only recalled, and nothing may be decided.
        """
        return (told,)

    def observe(self, told: Observations) -> None:
        """See new observations, if counts and moments are not enough. The arrays may be kept."""

    def take_over(self, earlier: Self, statistics: ArmStatistics) -> None:
        """Go on from the rule that ran before an arm was added or retired, and which is then of no use."""
        raise ValueError(
            f"no arm can be added or retired under the rule {self.name.partition('/')[0]!r}, whose evidence "
            'is about a fixed set of arms. That takes a study with stopping="accounts"'
        )

    def intervals(self, statistics: ArmStatistics) -> tuple[Floats, Floats]:
        """K×d bounds on the means that, with probability 1 − δ, all hold at all times."""
        noise, delta = self.settings.noise, self.settings.delta
        return noise.intervals(statistics.counts, statistics.means, scatters(statistics), delta)

    def paired_intervals(self, statistics: ArmStatistics) -> Intervals | None:
        """Bounds that take the place of `intervals`, and that bound differences too."""
        return None

    def advice(self, claim: Claim, statistics: ArmStatistics) -> str | None:
        """Why the weakest claim may never be settled, if there is a sign of that."""
        return advice(claim, statistics, self.settings)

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
