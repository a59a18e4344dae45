"""What the accounts rule asks of a problem."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Self

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Findings, Part, Rule
from paretoopt.learning.rules.accounts.book import Book
from paretoopt.learning.rules.accounts.design import Equalities
from paretoopt.learning.rules.accounts.rows import Estimates, Wanted
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Bools, Floats


class Question(Part, ABC):
    """Knows which refuted sets settle which answer. It writes what is settled into the rule's decision."""

    equalities: Equalities | None = None
    """Those that the true means are known to satisfy."""
    uses_subspace = True
    """Whether many equalities may be replaced by the coordinates that they leave free."""
    combines = True
    """Whether it may want a combination of the rows of a piece."""

    def __init__(self, settings: Settings, decision: Decision) -> None:
        self.settings, self.decision = settings, decision

    @abstractmethod
    def descend(self, book: Book, estimates: Estimates) -> Wanted:
        """Choose an answer, set the decision's evidence and `done`, and return what is left to refute."""

    @abstractmethod
    def accept(self, rule: Rule, statistics: ArmStatistics) -> None:
        """Take over what another proved rule has just settled."""

    @abstractmethod
    def take_over(self, earlier: Self, book: Book, means: Floats) -> Book:
        """Keep what still holds of the question before an arm was added or retired, and return the book."""

    def know_exactly(self, arms: Bools) -> None:
        """From now on, take the means of these arms as exact."""
        noise = self.settings.noise
        sigma = np.where(arms[:, None], 0.0, noise.sigma)
        self.settings = replace(self.settings, noise=replace(noise, sigma=sigma))

    def conclude_exactly(self, book: Book, estimates: Estimates) -> None:
        """End with the problem's answer at means that are all exact."""
        self.descend(book, estimates)

    @abstractmethod
    def answer(self, statistics: ArmStatistics) -> Hashable:
        """The answer as of the last descent."""

    @abstractmethod
    def evidence(self) -> Floats:
        """For each claim, the better of the two rules' evidence."""

    @abstractmethod
    def findings(self, book: Book, statistics: ArmStatistics) -> Findings:
        """What is known as of the last descent."""
