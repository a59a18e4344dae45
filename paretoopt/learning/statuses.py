"""Which arms are in the answer and which are out, from what is certified of them (Lemma 15).

"In" claims that some right answer holds the arm, and "out" that some right answer leaves it out. A study
reads what is `Shown` from its book, and `analyze` from its intervals.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from paretoopt.inputs import is_position
from paretoopt.learning.settings import Settings
from paretoopt.model.problem import Problem
from paretoopt.problems import BeatsControl, BestArm, FeasibleBestArm, Thresholding, TopM
from paretoopt.problems.resolve import is_built_in
from paretoopt_solvers.arrays import Bools

Status = tuple[str, ...]
MOST_COMPARISONS = 20_000
"""Beyond this many, an arm that is in gets one fact, and not one for each rival."""


class Shown(NamedTuple):
    """What is certified of each arm and of each pair. The K×K tables may be dense or sparse."""

    met: Bools
    """It meets all the requirements: the limits, the threshold, or the lead over the control."""
    missed: Bools
    """It misses one, or is the control."""
    escapes: Any = None
    """[a, b], for a ≠ b: b misses a requirement, or does not beat a by the tolerance."""
    dominates: Any = None
    """[a, b]: a dominates b. Only the fronts read this."""


def places(problem: Problem) -> int | None:
    """How many arms the answer takes from the top of one ranking; None if it is not of that kind."""
    if isinstance(problem, TopM):
        return problem.m
    return 1 if isinstance(problem, BestArm | FeasibleBestArm) else None


def sides(problem: Problem, shown: Shown, in_play: Bools) -> tuple[Bools, Bools]:
    """The arms that are shown to be in, and to be out. With a tie or a tolerance, an arm may be both."""
    met, missed = shown.met & in_play, shown.missed | ~in_play
    if isinstance(problem, Thresholding | BeatsControl):
        return met, missed
    if (room := places(problem)) is not None:
        out = missed | (_count(shown.escapes.T, met) >= room)
        return met & (_threats(shown.escapes, ~missed) < room), out
    out = missed | (_count(shown.dominates.T, met) > 0)
    return met & ~out & (_threats(shown.escapes, ~out) == 0), out


def _count(table: Any, among: Bools) -> Any:
    """For each row, how many of these columns are marked."""
    return table @ among.astype(np.float32)


def _threats(escapes: Any, rivals: Bools) -> Any:
    """For each arm, how many other arms among the rivals it is not shown to escape."""
    return rivals.sum() - rivals - _count(escapes, rivals)


def members(answer: Any, arms: int) -> Bools:
    """The arms that an answer lists, if it is an arm or a collection of arms."""
    listed = answer if isinstance(answer, tuple | frozenset) else (answer,)
    return np.isin(np.arange(arms), [k for k in listed if is_position(k)])


def status_of(answer: Hashable, inside: Bools | bool, out: Bools | bool, settings: Settings) -> Status:
    """An arm gets only the status of its own side of the answer, so the two never disagree."""
    member = members(answer, settings.shape[0])
    cases = [~settings.in_play, member & inside, ~member & out]
    return tuple(np.select(cases, ["retired", "in", "out"], "open").tolist())


def status_as_a_whole(answer: Hashable, certified: bool, settings: Settings) -> Status | None:
    """The statuses that an answer alone gives. A problem of the user's own has none."""
    return status_of(answer, certified, certified, settings) if is_built_in(settings.problem) else None
