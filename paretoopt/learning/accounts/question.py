"""What the accounts rule asks of a problem."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Self

from paretoopt.learning.accounts.book import Standing
from paretoopt.learning.accounts.equalities import Equalities
from paretoopt.learning.accounts.rows import Estimates, Wanted
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Findings, Part
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.union import Row


class Question(Part, ABC):
    """Knows which refuted sets settle which answer. It writes what is settled into the rule's decision."""

    needs_implications = True
    """False if the descent itself uses what the facts imply, and `rows_of` serves any key at any time."""
    combines = True
    """Whether it may want a combination of the rows of a piece."""

    def __init__(self, settings: Settings, decision: Decision) -> None:
        self.settings, self.decision = settings, decision

    @abstractmethod
    def descend(self, standing: Standing, estimates: Estimates) -> Wanted:
        """Choose an answer, set the decision's evidence and `done`, and return what is left to refute."""

    @abstractmethod
    def conclude_exactly(self, standing: Standing, estimates: Estimates) -> None:
        """End with the problem's answer at means that are all exact, whatever the bets have said."""

    @abstractmethod
    def rows_of(self, key: int) -> tuple[Row, ...]:
        """The rows whose intersection is a set that the last descent wanted; none if the set is curved."""

    def equalities(self, estimates: Estimates) -> Equalities | None:
        """Those that the true means are known to satisfy."""
        return None

    def take_over(self, earlier: Self) -> None:
        """Keep what still holds of the question before an arm was added or retired, besides the book."""

    @abstractmethod
    def answer(self, means: Floats) -> Hashable:
        """The answer as of the last descent or, before any, at these means."""

    @abstractmethod
    def findings(self, wagers: Wagers, settings: Settings, statistics: ArmStatistics) -> Findings:
        """What is known as of the last descent. An entry whose σ is 0 in `settings` has its exact mean."""
