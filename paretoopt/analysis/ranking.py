"""Questions that name the top of one ranking: the best arm, the best feasible one and the best m."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from paretoopt.analysis.region import Region
from paretoopt.analysis.requirements import Requirements, score_fact
from paretoopt.analysis.verdict import Verdict
from paretoopt.learning.differences import closest_rivals
from paretoopt.learning.facts import Fact, arm_name, distinct
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.statuses import Shown, members, places, sides, status_of
from paretoopt.problems import FeasibleBestArm
from paretoopt_solvers.arrays import Bools, Floats

CANDIDATES = 16
"""How many of the answers that are right at the estimates are tried. That costs nothing in δ."""
MOST_LEADS = 5_000
"""Beyond this many, an arm that has a status gets one fact, and not one for each rival."""


class _Ranking:
    """Which arms are shown to escape which. A pair gets its interval only once that is needed."""

    def __init__(self, region: Region, settings: Settings) -> None:
        self._settings, (self._method,) = settings, region.compared
        self._score, self._margin = region.contrasts.compared[0], region.contrasts.margins.item()
        self.required = Requirements(region, settings)
        self._tried = np.eye(region.arms, dtype=bool)
        self.escapes = np.zeros_like(self._tried)

    def compare(self, upper: Bools, lower: Bools) -> None:
        """Find out which of the first arms are at least as good as which of the second, up to ε."""
        method, block = self._method, np.ix_(upper, lower)
        rows, columns = np.nonzero(~self._tried[block])
        a, b = np.flatnonzero(upper)[rows], np.flatnonzero(lower)[columns]
        self._tried[block] = True
        self.escapes[a, b] = method.exceeds(a, b, -self._margin) | self._is_tied(a, b)

    def _is_tied(self, a: Any, b: Any) -> Any:
        method = self._method
        return method.exact[a] & method.exact[b] & (method.centres[a] - method.centres[b] == -self._margin)

    def unsettled(self, answer: Hashable) -> Bools:
        """The arms of the comparisons and of the requirements that this answer still lacks."""
        member = members(answer, len(self.escapes))
        rivals = ~member & ~self.required.missed
        if answer is None:
            return rivals
        self.compare(member, rivals)
        lacking = ~self.escapes[np.ix_(member, rivals)]
        arms = member & ~self.required.met
        arms[member] |= lacking.any(axis=1)
        arms[rivals] |= lacking.any(axis=0)
        return arms

    def sides(self, escapes: Bools) -> tuple[Bools, Bools]:
        shown = Shown(self.required.met, self.required.missed, escapes)
        return sides(self._settings.problem, shown, self._settings.in_play)

    def facts(self, member: Bools, status: tuple[str, ...]) -> Iterator[Fact]:
        """The leads across the line and, for a status that those do not give, the leads on its own side."""
        required, inside, out = self.required, np.array(status) == "in", np.array(status) == "out"
        across = self.escapes & member[:, None] & ~member & ~required.missed
        in_by_those, out_by_those = self.sides(across)
        used = across | (self.escapes & ((inside & ~in_by_those)[:, None] | (out & ~out_by_those)))
        for arm in np.flatnonzero(member | required.missed | used.any(axis=1)).tolist():
            yield from required.facts(arm)
        if used.sum() > MOST_LEADS:
            ranked = inside | (out & ~required.missed)
            yield from (self._summary(arm, member[arm]) for arm in np.flatnonzero(ranked).tolist())
            return
        for a, b in np.argwhere(used).tolist():
            yield score_fact(self._score, a, b, -self._margin, self._is_tied(a, b), self._settings)

    def _summary(self, arm: int, inside: bool) -> Fact:
        name, room = arm_name(arm, self._settings), places(self._settings.problem)
        other = "other feasible arm" if isinstance(self._settings.problem, FeasibleBestArm) else "other arm"
        if inside:
            few = f"no {other} beats" if room == 1 else f"fewer than {room} {other}s beat"
            return Fact((arm,), _text=f"{few} {name}{' by more than the tolerance' * bool(self._margin)}")
        some = f"some {other} is" if room == 1 else f"{room} {other}s are"
        within = ", up to the tolerance" * bool(self._margin)
        return Fact((arm,), _text=f"{some} at least as good as {name}{within}")


def top_of_ranking(region: Region, means: Floats, settings: Settings) -> Verdict:
    """The first answer whose arms are all shown to escape all the others, or else the best guess."""
    problem, ranking = settings.problem, _Ranking(region, settings)
    answers = list(islice(problem.answers(means), CANDIDATES))
    answer = next((one for one in answers if not ranking.unsettled(one).any()), answers[0])
    unsettled, member = ranking.unsettled(answer), members(answer, region.arms)
    inside, out = ranking.sides(ranking.escapes)
    # A status may also rest on arms of its own side.
    ranking.compare(member & ~inside, member)
    ranking.compare(~member, ~member & ~out)
    status = status_of(answer, *ranking.sides(ranking.escapes), settings)
    arms = tuple(np.flatnonzero(unsettled).tolist())
    claims = (Claim("answer", arms, math.nan, settings.arms),) if arms else ()
    leads = region.compared[0].leads(0.0, np.zeros_like(ranking.escapes))[0]
    rivals = closest_rivals(np.nan_to_num(np.fmin(leads, np.inf)), problem, answer)
    return Verdict(answer, claims, distinct(ranking.facts(member, status)), rivals, status)
