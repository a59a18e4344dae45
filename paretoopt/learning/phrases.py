"""Each question's own words for its answer, and for an arm that is in it or out of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paretoopt.inputs import Names
from paretoopt.model.problem import Problem
from paretoopt.problems import (
    BeatsControl,
    BestArm,
    ConstrainedParetoFront,
    FeasibleBestArm,
    ParetoSubset,
    Thresholding,
    TopM,
)
from paretoopt.problems.pareto_front import ParetoFront


@dataclass(frozen=True)
class Phrases:
    """The defaults fit any problem. A pair has the words for an arm that is in, and for one that is out."""

    answer: str = "answer"
    """What follows "the" in a verdict."""
    noun: str = "answer"
    """What a wrong answer is a wrong one of."""
    statuses: tuple[str, str] = ("in", "out")
    """For a table."""
    groups: tuple[str, str] = ("in the answer", "not in it")
    """For a legend or a heading."""
    because: tuple[str, str] = ("it holds against {}", "it does not hold against {}")
    """What a status says of the arm and a rival."""
    claim: str = ""
    """What a right answer means."""


_FRONT = Phrases(
    "front",
    "front",
    ("front", "dominated"),
    ("on the front", "dominated"),
    ("{} does not dominate it", "{} dominates it"),
    "no arm listed is dominated, and every other is. To dominate an arm is to be as good in every objective, "
    "and better in one",
)
_PASSING = Phrases(noun="list", statuses=("passes", "fails"), groups=("passing", "failing"))
_BEATEN = ("{} does not beat it", "{} is at least as good")
_BEST = Phrases("best", "answer", ("best", "out"), ("the best", "not the best"), _BEATEN)


def phrases_for(problem: Problem, arms: Names, tolerant: bool) -> Phrases:
    """With a tolerance, an arm that is in need not be on the front itself, or the very best."""
    exact = _exact(problem, arms)
    if not tolerant or exact == Phrases():
        return exact
    if isinstance(problem, ParetoFront):
        order = "every objective" if problem.cone is None else "the cone's order"
        claim = f"no arm listed is beaten by the tolerance in {order}, and any other is dominated"
        outside, because = exact.groups[1], exact.because[1]
    else:
        beaten = "no arm beats it" if isinstance(problem, BestArm) else "no arm left out beats one listed"
        claim = f"{beaten} by more than the tolerance"
        outside, because = Phrases.groups[1], f"{exact.because[1]}, up to the tolerance"
    return replace(
        exact,
        noun="claim",
        statuses=("in", exact.statuses[1]),
        groups=(Phrases.groups[0], outside),
        because=("{} does not beat it by the tolerance", because),
        claim=claim,
    )


def _numbers(setting: Any) -> str:
    """One number, or one for each objective in their order."""
    values = ", ".join(f"{value:.15g}" for value in np.ravel(setting))
    return values if np.size(setting) == 1 else f"({values})"


def _exact(problem: Problem, arms: Names) -> Phrases:
    """A subclass keeps its parent's words, unless it declares another question."""
    if not type(problem).alternatives.__module__.startswith("paretoopt.problems."):
        return Phrases()
    match problem:
        case ParetoFront(cone=None):
            return _FRONT
        case ParetoFront():
            return replace(_FRONT, claim="in the cone's order, no arm listed is dominated, and any other is")
        case ConstrainedParetoFront():
            claim = "the arms listed are just those that keep the limits, and that no such arm dominates"
            return replace(_FRONT, groups=("on the front", "not on it"), claim=claim)
        case BestArm():
            return _BEST
        case FeasibleBestArm():
            return replace(_BEST, answer="best within the limits")
        case TopM(m=m):
            top = f"top {m}"
            return Phrases(top, "answer", (top, "out"), (f"in the {top}", f"not in the {top}"), _BEATEN)
        case Thresholding(threshold=threshold):
            claim = f"the arms listed are just those as good as {_numbers(threshold)} in every objective"
            return replace(_PASSING, answer="list of arms that meet the threshold", claim=claim)
        case BeatsControl(control=control, margin=margin):
            name = arms[int(control)] if arms else f"arm {control}"
            because = ("it passes against {}", "it fails against {}")
            claim = f"the arms listed are just those that lead it by {_numbers(margin)} or more throughout"
            return replace(
                _PASSING, answer=f"list of arms that pass against {name}", because=because, claim=claim
            )
        case ParetoSubset():
            return Phrases("choice from the front", groups=("chosen", "not chosen"))
    return Phrases()
