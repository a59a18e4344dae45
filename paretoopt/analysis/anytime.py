"""A table weighed by a stopping rule, so that the result holds however often it is looked at."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from paretoopt.learning.learner import Learner
from paretoopt.learning.result import Result
from paretoopt.learning.rules.arm_by_arm.rule import ArmByArm
from paretoopt.learning.rules.statuses import front_findings
from paretoopt.learning.settings import Settings
from paretoopt.notes.checks import find_notes
from paretoopt.tables.sheet import ParsedTable

_METHOD = (
    "This holds however often the table is looked at as it grows, and pays for that. If its size was fixed "
    "beforehand and this is the only look, once=True (--once) is the right choice, and settles more."
)


def weigh_anytime(table: ParsedTable, settings: Settings, wanted: int) -> tuple[Result, list[int]]:
    """The result and, if it is not done, the arms to sample next."""
    if np.isnan(table.values).any():
        raise ValueError(
            "some arm has more rows of one measure than of another, so they make no whole samples. "
            "One look takes them as they are: pass once=True (--once)"
        )
    learner = Learner(_with_rule(settings))
    learner.tell_batch(table.arm, table.values)
    findings = None
    if isinstance(learner.rule, ArmByArm) and not learner.done:
        # No sample has come since the look, so the rule need not weigh every pair of arms again.
        findings = front_findings(
            learner.decision, learner.decision.evidence.copy(), learner.settings, learner.statistics
        )
    # A single arm is certified before any row is read, and its result would show none of them.
    low, high = learner.intervals()
    result = replace(
        learner.result(findings),
        samples=learner.samples,
        counts=learner.counts,
        means=learner.means,
        low=low,
        high=high,
        notes=(*table.notes, *find_notes(table.arm, table.values, settings.noise)),
        method=_METHOD,
    )
    return result, [] if result.done else [int(learner.ask()) for _ in range(wanted)]


def _with_rule(settings: Settings) -> Settings:
    """A rule that weighs all the rows at once, whatever their order, where there is one."""
    if ArmByArm.serves(settings):  # Its pilot needs later data, which a finished table does not have.
        return replace(settings, stopping="arm-by-arm", rule={"pilot": 0.0})
    return replace(settings, stopping="general" if settings.noise.sub_gaussian else "proven")
