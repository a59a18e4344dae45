"""Intervals for the differences between arms, and the rival that decides each arm."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from paretoopt.inputs import Names, is_position
from paretoopt.learning.grounds import Grounds
from paretoopt.model.problem import Problem
from paretoopt.problems import (
    BeatsControl,
    BestArm,
    ConstrainedParetoFront,
    FeasibleBestArm,
    Thresholding,
    TopM,
)
from paretoopt.problems.directed import signs
from paretoopt_solvers.arrays import Bools, Floats, Ints

MOST_ROWS = 10_000
"""If all pairs would take more rows than this, each arm is listed beside its rival alone."""
FEW_ARMS = 4
"""A report or a picture shows all pairs of up to so many arms."""
NO_RIVAL = -1


@dataclass(frozen=True)
class Scale:
    """What a difference is measured in: an objective, or a row of a cone."""

    name: str | int
    sign: float = 0.0
    """1 if higher is better, −1 if lower is, and 0 if the problem does not say."""
    is_rate: bool = False


class Differences(ABC):
    """Intervals that all hold together. None is worked out before it is asked for."""

    def __init__(self, arms: int, scales: Sequence[Scale], problem: Problem) -> None:
        self.scales = tuple(scales)
        self._arms = arms
        self._problem = problem
        self._grounds = Grounds((), (), ["open"] * arms, None)

    def resting_on(self, grounds: Grounds) -> Self:
        """The same intervals, with the rivals that these facts and claims name."""
        differences = copy.copy(self)
        differences._grounds = grounds
        return differences

    @abstractmethod
    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        """The estimate of a − b and its two bounds, with a row for each pair and a column for each scale."""

    @abstractmethod
    def _closest(self, arm: int, among: list[int]) -> int:
        """The arm's closest rival among these or, if there are none, among all arms; or `NO_RIVAL`."""

    @cached_property
    def rivals(self) -> Ints:
        """For each arm, the other arm of the comparison that settled it or keeps it open, or `NO_RIVAL`."""
        return np.array([self._rival(arm) for arm in range(self._arms)])

    def _rival(self, arm: int) -> int:
        named = [] if isinstance(self._problem, BeatsControl) else self._grounds.rivals(arm)
        return named[0] if len(named) == 1 else self._closest(arm, named)

    def certified(self, a: Ints, b: Ints, gaps: Floats) -> Bools:
        """Where a fact certifies the sign of a difference, even if its interval holds 0."""
        return np.zeros(gaps.shape, bool)

    def shown(self) -> tuple[Ints, Ints]:
        """The pairs for a person to read."""
        return self._all_pairs() if self._arms <= FEW_ARMS else self._beside_rivals()

    def columns(self, arms: Names) -> dict[str, Any]:
        """The columns of `Result.differences`."""
        too_many = self._arms * (self._arms - 1) // 2 * len(self.scales) > MOST_ROWS
        a, b = self._beside_rivals() if too_many else self._all_pairs()
        names = np.array(arms or range(self._arms), object)
        return {
            "a": names[a].repeat(len(self.scales)).tolist(),
            "b": names[b].repeat(len(self.scales)).tolist(),
            "objective": [scale.name for scale in self.scales] * len(a),
            **dict(zip(("difference", "low", "high"), map(np.ravel, self.between(a, b)), strict=True)),
        }

    def _all_pairs(self) -> tuple[Ints, Ints]:
        if isinstance(self._problem, BeatsControl):
            return self._beside_rivals()
        a, b = np.triu_indices(self._arms, 1)
        return a, b

    def _beside_rivals(self) -> tuple[Ints, Ints]:
        arms = np.flatnonzero(self.rivals != NO_RIVAL)
        return arms, self.rivals[arms]


def ranked_objectives(problem: Problem, objectives: int) -> list[int]:
    """The objectives in which a problem compares arms with each other; all of them if it does not say."""
    if isinstance(problem, BestArm | FeasibleBestArm | TopM):
        return [0]
    return (
        problem._compared(objectives) if isinstance(problem, ConstrainedParetoFront) else [*range(objectives)]
    )


def closest_rivals(leads: Floats, problem: Problem, answer: Hashable, of: Ints | None = None) -> Ints:
    """For each arm, or each `of` these, the one that comes closest to beating it, or does so most plainly.

    `leads[a, b]` is the least lead of a over b in any score, in standard errors; −inf if a is no rival.
    Where the answer is the top of one ranking, an arm's rival is the nearest on the other side of that line.
    """
    arms = np.arange(len(leads))
    of = arms if of is None else of
    if isinstance(problem, BeatsControl):
        return np.where(of == problem.control, NO_RIVAL, problem.control)
    if isinstance(problem, Thresholding):
        return np.full(len(of), NO_RIVAL)
    leads = np.where(arms[:, None] == of, -np.inf, leads)
    if isinstance(problem, BestArm | TopM) or (isinstance(problem, FeasibleBestArm) and is_position(answer)):
        member = np.isin(arms, np.array(answer))
        leads = np.where(member[:, None] != member[of], -np.abs(leads), -np.inf)
    return np.where(leads.max(axis=0) > -np.inf, leads.argmax(axis=0), NO_RIVAL)


def scales_of(problem: Problem, objectives: int, names: Names, rates: Sequence[int]) -> list[Scale]:
    """A scale for each objective."""
    directions = signs(problem, objectives)
    return [
        Scale(names[c] if names else c, 0.0 if directions is None else directions[c], c in rates)
        for c in range(objectives)
    ]


class Intervals(ABC):
    """Bounds on the means and on their differences that, with probability 1 − δ, all hold at all times."""

    means: Floats | None = None
    """K×d estimates, where the plain means of the results would be biased."""

    @property
    @abstractmethod
    def of_means(self) -> tuple[Floats, Floats]:
        """K×d each."""

    @abstractmethod
    def of_differences(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        """As `Differences.between`."""


class OfMeans(Differences):
    """The differences that intervals for the K×d means allow, unless there are `paired` ones."""

    def __init__(
        self,
        intervals: tuple[Floats, Floats, Floats],
        scales: Sequence[Scale],
        problem: Problem,
        answer: Hashable,
        retired: Sequence[int],
        paired: Intervals | None = None,
    ) -> None:
        """`intervals` holds the means, their lower bounds and their upper bounds."""
        self._means, self._low, self._high = intervals
        self._answer, self._paired = answer, paired
        self._retired = list(retired)
        super().__init__(len(self._means), scales, problem)

    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        if self._paired is not None:
            return self._paired.of_differences(a, b)
        return self._means[a] - self._means[b], self._low[a] - self._high[b], self._high[a] - self._low[b]

    def certified(self, a: Ints, b: Ints, gaps: Floats) -> Bools:
        shown = [self._grounds.shows(a.item(n), b.item(n), c, gap) for (n, c), gap in np.ndenumerate(gaps)]
        return np.array(shown, bool).reshape(gaps.shape)

    def _closest(self, arm: int, among: list[int]) -> int:
        leads = self._leads_over(arm)
        if among:
            return among[int(np.abs(leads[among]).argmin())]
        return closest_rivals(leads[:, None], self._problem, self._answer, np.array([arm])).item()

    def _leads_over(self, arm: int) -> Floats:
        """Each arm's least lead over this one. The widths of the intervals stand in for standard errors."""
        leads = np.full(self._arms, np.inf)
        for c in ranked_objectives(self._problem, len(self.scales)):
            scores = self._means[:, c] * (self.scales[c].sign or 1.0)
            widths = self._high[:, c] - self._low[:, c]
            with np.errstate(divide="ignore", invalid="ignore"):
                leads = np.fmin(leads, (scores - scores[arm]) / (widths + widths[arm]))
        leads = np.nan_to_num(leads, posinf=0.0)
        leads[self._retired] = -np.inf
        return leads
