"""The proved rule that weighs all the data at once, on its own share of δ, beside the accounts.

It needs no bet to be placed beforehand, so it covers first samples, noise that has no fair bet, and evidence
that no single set holds.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.learning.protocols import Arrays, Part, Rule, prefixed, under
from paretoopt.learning.rules.accounts.book import Book, give_away
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.arm_by_arm.rule import ArmByArm
from paretoopt.learning.rules.general.rule import General
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics

FRONT_SHARE, PILOT_SHARE = 0.2, 0.25
"""The part of δ for the arm-by-arm rule, and the part of that for the samples after its pilot."""
GENERAL_SHARE = 0.15
"""The part for the general rule, where the other does not serve."""
LEADS = 1e-20
"""At this δ or less, what these rules pay for their priors hardly counts, and `auto` samples for them."""
SPACING, WIDE_SPACING = 0.25, 2.0
"""The most by which the samples grow between two looks, as a rule and when they are to be seldom."""


class AllData(Part):
    def __init__(self, settings: Settings) -> None:
        self.rule: Rule
        self._front: ArmByArm | None = None
        if ArmByArm.serves(settings):
            own = replace(settings, delta=FRONT_SHARE * settings.delta, rule={"pilot": PILOT_SHARE})
            self.rule = self._front = ArmByArm(own)
        else:
            self.rule = General(replace(settings, delta=GENERAL_SHARE * settings.delta))
        self.delta = self.rule.settings.delta
        self.leads = settings.delta <= LEADS
        self.next_look = np.zeros(1, np.int64)
        self._accounts_delta = settings.delta - self.delta
        self._funded = np.zeros(1, bool)

    def look(self, statistics: ArmStatistics, seldom: bool = False) -> None:
        """Weigh all the data, and say when to do so again: `seldom`, if looks are dear and the end is far."""
        decision, samples = self.rule.assess(statistics), statistics.samples.item()
        if self.looks_often:
            self.next_look[0] = decision.next_look.item()
        else:
            spacing = WIDE_SPACING if seldom else SPACING
            self.next_look[0] = samples + min(decision.demand.sum() / 4, spacing * samples)

    @property
    def looks_often(self) -> bool:
        """Whether it is as likely as the accounts to end the run, and so keeps to its own looks."""
        return self.leads or self._funded.item()

    def fund_pilot(self, book: Book) -> None:
        """Move most of the reserve to the evidence after the pilot, once, unless the pilot is over."""
        if self._front is not None and not (self._funded.item() or self._front.claims.pilot.ended.item()):
            self._funded[0] = True
            self._front.fund_pilot(give_away(book, POLICY.to_pilot) * self._accounts_delta / self.delta)

    def state(self) -> dict[str, Any]:
        return {"next_look": self.next_look, "funded": self._funded}

    def save(self) -> Arrays:
        return {**super().save(), **prefixed("rule", self.rule.save())}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self.rule.restore(under("rule", saved))
