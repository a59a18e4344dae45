"""What a learner has found."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.arranging import arranged
from paretoopt.inputs import Names, mention
from paretoopt.learning.differences import Differences, Intervals, OfMeans, scales_of
from paretoopt.learning.facts import Fact, scoped
from paretoopt.learning.grounds import Grounds
from paretoopt.learning.phrases import Phrases, phrases_for
from paretoopt.learning.statuses import members
from paretoopt.model.problem import Problem
from paretoopt.problems.best_arm import BestArm
from paretoopt.problems.directed import signs
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.problems.top_m import TopM
from paretoopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Claim:
    """Something that the data do not settle yet. It prints as a sentence."""

    kind: str
    """Either "in" or "out", about `arms[0]`; or "answer", about the answer as a whole."""
    arms: tuple[int, ...]
    """The arm and the rival on which the claim rests, or the arms that the cheapest alternative moves."""
    log_evidence: float
    _names: Names = field(default=None, repr=False, compare=False)
    _phrases: Phrases = field(default=Phrases(), repr=False, compare=False)

    def __str__(self) -> str:
        arms = [mention("arm", arm, self._names) for arm in self.arms]
        if self.kind == "answer":
            listed = ", ".join(arms[:6]) + (f" and {len(arms) - 6} more" if len(arms) > 6 else "")
            return f"the answer holds, which rests on {listed}" if arms else "the answer holds"
        if len(arms) == 1:
            return f"{arms[0]} is {self.kind}"
        return f"{arms[0]} is {self.kind}: {self._phrases.because[self.kind == 'out'].format(arms[1])}"


@dataclass(frozen=True, eq=False)
class History:
    """The evidence at about every tenth of the run's growth. A claim needs ln(1/δ)."""

    samples: Ints
    log_evidence: Floats
    """A row for each entry of `samples`, and a column for each arm, or one for the whole answer."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An answer, and how far it can be trusted.

    Examples:
        >>> prices = [3, 2, 5]  # They are exact, so one sample of each settles it.
        >>> result = po.identify(lambda arm: [prices[arm]], 3, 1, noise=po.Gaussian(0), minimize=True)
        >>> result.answer, result.status, result.samples, result.proven
        ((1,), ('out', 'in', 'out'), 3, True)
    """

    answer: Hashable
    """Only a best guess unless `done`."""
    answer_names: Any
    """The answer by name, if the arms have names and the answer is an arm or a tuple of arms."""
    samples: int
    """The number of samples, or under a design of plays."""
    counts: Ints
    """The results of each arm. They are K×d if a design measures objectives apart."""
    means: Floats
    """K×d; NaN for an arm with no observation."""
    low: Floats
    high: Floats
    """K×d intervals that, with probability 1 − δ, all hold at all times, or else at the one look."""
    done: bool
    proven: bool
    """True only when done, by a proved rule or by intervals whose level is exact or conservative, and under
    a noise model that was declared, or is that of 0 and 1, and that the data do not refute."""
    rule: str
    """The stopping rule: "accounts", "general" or "heuristic". From `analyze` it is "once" or
    "many-looks"."""
    delta: float
    open: tuple[Claim, ...]
    """The claims not yet settled, the weakest first."""
    status: tuple[str, ...] | None
    """For each arm "in", "out", "open" or "retired". The chance that any "in" or "out" is ever wrong is at
    most δ. "In" claims that some right answer holds the arm, and "out" that some right answer leaves it
    out. Both agree with `answer`. None for a problem of your own, and under a heuristic rule."""
    log_evidence: Floats | None
    """For each arm, the evidence that settles it at ln(1/δ). Only a run for `ParetoFront` has this."""
    remaining: int
    """A heuristic guess at the samples still needed. It takes no gap to be below its standard error, so it
    is too low where arms are close, and a true tie needs infinitely many. It is 0 at one look."""
    advice: str | None
    """What to do, if the run may never end."""
    arms: Names
    objectives: Names
    history: History
    problem: Problem
    """The question that was asked, with its directions and its tolerance."""
    facts: tuple[Fact, ...] = ()
    """The certified inequalities that the answer or the statuses rest on. A heuristic stop has none."""
    notes: tuple[str, ...] = ()
    """Signs that the data does not fit the noise model. In a study they make `proven` false. From
    `analyze` they say how the intervals were changed for it."""
    method: str | None = None
    """From `analyze`: one sentence on what the verdict rests on."""
    approximate: bool = False
    """From `analyze`: whether the level of its statuses and facts is only approximate, done or not."""
    remaining_by_arm: Floats | None = None
    """From `analyze`: each arm's part of `remaining`."""
    _rates: tuple[int, ...] = ()
    """The objectives whose differences are told in percentage points."""
    _own_differences: Differences | None = None
    """Intervals that are narrower than those which `low` and `high` allow."""
    _paired: Intervals | None = None
    spent: float = math.nan
    """What the samples cost: their number, unless there are `costs`."""
    remaining_cost: float = math.nan
    """What the `remaining` samples would cost. It is as rough a guess."""
    retired: tuple[int, ...] = ()
    """The arms that a study has taken out of the question."""
    failures: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """For each arm, how many of its calls raised and took the values of `failed`."""
    plays: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """How often each action of a design was played; under `by_objective`, action k·d + c. Else `counts`."""
    scope: str | None = None
    """What the verdict and the facts are about: "on these 500 items", as they were run, or "on items like
    these". `analyze` may also say "on blocks like these", "on units like these" or "on these 4 blocks". It
    is None where samples are drawn apart, and the verdict is about the laws that they come from."""
    full_samples: int | None = None
    """The samples that it would take to run every arm in play on every item; None without a pool."""
    full_cost: float | None = None
    """What all of those would cost, in the units of `spent`. With measured costs it is an estimate."""
    reused: int = 0
    """How many of `samples` came from `known`. They cost nothing, and are no part of `spent`."""

    def __post_init__(self) -> None:
        if not len(self.plays):
            vars(self)["plays"] = self.counts
        if not len(self.failures):
            vars(self)["failures"] = np.zeros(len(self.counts), np.int64)
        if self.notes and self.method is None:
            vars(self)["proven"] = False
        if math.isnan(self.spent):
            vars(self).update(spent=float(self.samples), remaining_cost=float(self.remaining))
        vars(self)["open"] = tuple(replace(claim, _phrases=self._phrases) for claim in self.open)
        vars(self)["facts"] = scoped(self.facts, self.scope)

    @cached_property
    def _phrases(self) -> Phrases:
        return phrases_for(self.problem, self.arms, self.epsilon is not None)

    @cached_property
    def _members(self) -> Bools:
        return members(self.answer, len(self.means))

    @property
    def _lists_arms(self) -> bool:
        """Whether the answer puts each arm in or out, which that of a user's own problem need not."""
        return self._phrases != Phrases() or bool(self._members.any())

    @cached_property
    def _standing(self) -> tuple[str, ...]:
        """The statuses or, without any, what the answer as a whole says of each arm."""
        whole = np.where(self._members, "in", "out") if self.done else ["open"] * len(self.means)
        return self.status or tuple("retired" if k in self.retired else str(s) for k, s in enumerate(whole))

    @cached_property
    def _grounds(self) -> Grounds:
        claims = [
            claim.arms for claim in self.open if claim.kind != "answer" and claim.arms[-1] not in self.retired
        ]
        return Grounds(self.facts, claims, self._standing, signs(self.problem, self.means.shape[1]))

    @property
    def _has_prices(self) -> bool:
        return self.spent != self.samples - self.reused

    @cached_property
    def _differences(self) -> Differences:
        scales = scales_of(self.problem, self.means.shape[1], self.objectives, self._rates)
        intervals = (self.means, self.low, self.high)
        differences = self._own_differences or OfMeans(
            intervals, scales, self.problem, self.answer, self.retired, self._paired
        )
        return differences.resting_on(self._grounds)

    @property
    def differences(self) -> Any:
        """A data frame of intervals that hold together: `a`, `b`, `objective`, `difference`, `low`, `high`.

        The difference is the mean of a less that of b, in the objective's own units and sign. Every pair is
        listed once. With a control, or beyond 10,000 rows, each arm is set beside the rival that decides it.
        On shared items they are paired. In a study, an interval may hold 0 where a lead is certified.

        Examples:
            >>> result = po.identify(lambda arm: [3 * arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
            >>> result.differences[["a", "b", "difference"]].to_numpy().tolist()
            [['old', 'new', -3.0]]
        """
        import pandas as pd

        return pd.DataFrame(self._differences.columns(self.arms))

    @property
    def epsilon(self) -> Floats | None:
        """The tolerance in each objective; None if the question has none."""
        if not isinstance(self.problem, ParetoFront | BestArm | TopM):
            return None
        epsilon = arranged(self.problem.epsilon, [(self.means.shape[1], self.objectives)], "epsilon")
        return epsilon if epsilon.any() else None

    @property
    def within_tolerance(self) -> tuple[int, ...]:
        """The arms of the answer that, going by the means, are in it only thanks to the tolerance.

        This is not certified: one of them may be on the true front, and another arm of the answer may not.
        """
        seen = self.counts.reshape(len(self.counts), -1).all(axis=1)
        sampled = np.setdiff1d(np.flatnonzero(seen), np.array(self.retired, int))
        if self.epsilon is None or len(sampled) < getattr(self.problem, "m", 1):
            return ()
        exact = sampled[np.atleast_1d(np.array(self.problem.answer(self.means[sampled]), int))]
        listed = np.intersect1d(np.array(self.answer, int), sampled)
        return tuple(np.setdiff1d(listed, exact).tolist())

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page. It replaces no file but an earlier report.

        Examples:
            >>> import pathlib, tempfile
            >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     result.report(path := pathlib.Path(folder, "trial.html"))
            ...     path.exists()
            True
        """
        from paretoopt import reports

        reports.save_page(self, path)

    def _repr_html_(self) -> str:
        from paretoopt import reports

        return reports.as_html(self)

    def __str__(self) -> str:
        """The table and the verdict, as the command prints them."""
        from paretoopt import reports

        return reports.as_text(self)

    def __repr__(self) -> str:
        shown = {"answer": repr(self.answer if self.answer_names is None else self.answer_names)}
        if self.epsilon is not None:
            shown["epsilon"] = repr(self.epsilon.tolist() if np.ptp(self.epsilon) else self.epsilon.item(0))
            within = tuple(self.arms[arm] if self.arms else arm for arm in self.within_tolerance)
            shown["within_tolerance"] = repr(within)
        shown |= {name: repr(getattr(self, name)) for name in ("samples", "done", "proven", "rule")}
        shown["delta"] = f"{self.delta:g}"
        if self.scope:
            shown["scope"] = repr(self.scope)
        if self._has_prices:
            shown["spent"] = f"{self.spent:g}"
        if self.failures.any():
            failing = np.flatnonzero(self.failures).tolist()
            shown["failures"] = repr(
                {self.arms[k] if self.arms else k: self.failures.item(k) for k in failing}
            )
        if self.open:
            more = f" and {len(self.open) - 1} more" if len(self.open) > 1 else ""
            shown["open"] = repr(str(self.open[0])) + more
        if self.advice:
            shown["advice"] = repr(self.advice)
        text = ", ".join(f"{name}={value}" for name, value in shown.items())
        return f"Result({text}, notes={self.notes!r})" if self.notes else f"Result({text})"
