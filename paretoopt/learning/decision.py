"""What a stopping rule has concluded at its last look."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline

NONE = -1
"""Stands for no arm, and in general for no position."""
SPARSEST, DENSEST = 1 / 48, 1 / 512
"""The share by which the samples grow between looks. Looks close up as the weakest claim nears its level."""


class Decision(NamedTuple):
    """A rule makes one claim for each arm, or a single one: its answer. It fills these arrays in place."""

    done: Bools
    """One entry: whether the answer is settled."""
    next_look: Ints
    """One entry: the number of samples at which the rule is to be asked again."""
    level: float
    """ln(1/δ), which the evidence of every claim must reach."""
    evidence: Floats
    """The logarithm, for each claim."""
    means: Floats
    """The empirical means that were looked at."""
    member: Bools
    """The arms in the answer, if it is a Pareto front."""
    rival: Ints
    """For a claim about an arm, the other arm of the comparison on which it rests, or `NONE`."""
    demand: Floats
    """A guess at how many more samples the open claims need of each arm, or under a design of each source."""


def new_decision(shape: tuple[int, int], claims: int, delta: float, sources: int | None = None) -> Decision:
    """The decision before any sample. The first look comes when each arm can have had one."""
    return Decision(
        done=np.zeros(1, bool),
        next_look=np.array([shape[0]], np.int64),
        level=-math.log(delta),
        evidence=np.full(claims, -math.inf),
        means=np.zeros(shape),
        member=np.ones(shape[0], bool),
        rival=np.full(claims, NONE, np.int64),
        demand=np.zeros(sources or shape[0]),
    )


@jit
def conclude(decision: Decision, statistics: ArmStatistics) -> None:
    """Stop if the evidence of every claim has reached the level, and say when to look again if not."""
    for arm in range(len(statistics.means)):
        for c in range(statistics.means.shape[1]):
            decision.means[arm, c] = statistics.means[arm, c]
    shortfall = 0.0
    decision.done[0] = True
    for evidence in decision.evidence:
        if not evidence >= decision.level:
            decision.done[0] = False
            shortfall = max(shortfall, decision.level - evidence)
    spacing = max(min((shortfall / 8) ** 2, SPARSEST), DENSEST)
    decision.next_look[0] = statistics.samples[0] + 1 + int(statistics.samples[0] * spacing)


@jit_inline
def until_look(statistics: ArmStatistics, decision: Decision) -> int:
    """The number of samples before the next look."""
    return decision.next_look[0] - statistics.samples[0]


@jit_inline
def growth(decision: Decision, evidence: float, cost: float) -> float:
    """By what share an open claim's samples must grow, if its evidence rises with its cost.

    The unit added to the cost stands for a gap of about one standard error, which noise may be hiding.
    The floor on the evidence keeps the share finite, and the 0.3 keeps a claim from creeping up to its level.
    """
    return (decision.level - max(evidence, -30.0) + 0.3) / (max(cost, evidence) + 1)


@jit_inline
def set_single_claim(
    decision: Decision, statistics: ArmStatistics, evidence: float, value: float, gradient: Floats
) -> None:
    """Set the evidence and the demand of a rule with one claim, from the best response at the counts."""
    decision.evidence[0] = evidence
    for arm in range(len(gradient)):
        moved = not 0 < value < math.inf or gradient[arm] > 0
        if moved and evidence < decision.level:
            decision.demand[arm] = max(statistics.counts[arm], 1) * growth(decision, evidence, value)
        else:
            decision.demand[arm] = 0.0
