"""One descent: choose each arm's claim, settle those that are shown, and list the rows that are wanted."""

import math

import numpy as np

from paretoopt.learning.accounts.book import Standing, log_evidence
from paretoopt.learning.accounts.front.needs import easiest_dominator, easiest_escape
from paretoopt.learning.accounts.front.state import (
    Front,
    lead_gap,
    lead_key,
    read_scores,
    read_scores_by_cell,
)
from paretoopt.learning.accounts.rows import (
    Estimates,
    RowArrays,
    Rows,
    Wanted,
)
from paretoopt.learning.decision import NONE, Decision
from paretoopt.learning.scores import (
    positions,
    squared_error,
)
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.jit import jit, jit_helper, jit_inline, same_types
from paretoopt_solvers.jit.signals import heed_signals


@same_types
@jit
def descend_front(
    front: Front, standing: Standing, estimates: Estimates, decision: Decision, escapes: int
) -> tuple[RowArrays, Ints, Floats]:
    """Choose each open arm's claim, settle those that are shown, and list the rows that the others need.

    The arms that are claimed to be in share room for about `escapes` rows. The rest wait their turn.
    """
    if len(front.efforts):
        read_scores_by_cell(front, estimates)
    else:
        read_scores(front, estimates)
    columns = len(front.margin)
    direction = np.empty(columns)
    leading = _empirical_front(front.scores.means, front.settled, decision.member)
    _choose_claims(front, standing, decision, leading, positions(leading), direction)
    members = positions(decision.member)
    open_members = open_others = 0
    for arm in range(len(front.settled)):
        if not front.settled[arm]:
            open_members += decision.member[arm]
            open_others += not decision.member[arm]
    room = min(max(escapes // max(open_members, 1), 1), len(members))
    most = open_members * room + open_others * columns
    width = 2 * front.axes.shape[1]
    rows = Rows(
        np.zeros(most + 1, np.int64), np.empty(most * width, np.int64), np.empty(most * width), np.empty(most)
    )
    wanted = Wanted(rows, np.empty(most, np.int64), np.empty(most))
    count = np.zeros(1, np.int64)
    for arm in range(len(front.settled)):
        if not front.settled[arm] and not decision.member[arm]:
            _want_out(front, standing, decision, arm, wanted, count, direction)
    decision.done[0] = True
    work = 0
    for arm in range(len(front.settled)):
        if not front.settled[arm] and decision.member[arm]:
            work = heed_signals(work + len(front.settled) * columns**2)
            # Where room is short each arm starts with the next, so that the rows are spread over all arms.
            first = arm if room < len(members) else 0
            _want_in(front, standing, decision, arm, first, room, wanted, count, direction)
        decision.done[0] &= front.settled[arm]
    size = count[0]
    terms = rows.starts[size]
    arrays = rows.starts[: size + 1], rows.entries[:terms], rows.coefficients[:terms], rows.bounds[:size]
    return arrays, wanted.keys[:size], wanted.gaps[:size]


@jit_helper
def _empirical_front(scores: Floats, settled: Bools, member: Bools) -> Bools:
    """Mark the front of the arms that are not settled as out."""
    arms, columns = scores.shape
    in_play = np.empty((arms, columns))
    for arm in range(arms):
        out = settled[arm] and not member[arm]
        for c in range(columns):
            in_play[arm, c] = -math.inf if out else scores[arm, c]
    leading = np.empty(arms, np.bool_)
    mark_front(in_play, np.ones(columns), leading)
    return leading


@jit_inline
def _choose_claims(
    front: Front, standing: Standing, decision: Decision, leading: Bools, leaders: Ints, direction: Floats
) -> None:
    """Claim the empirical front to be in, and any other arm to be out unless ε makes "in" easier to show."""
    work = 0
    for arm in range(len(leading)):
        if front.settled[arm]:
            continue
        work = heed_signals(work + len(leaders) * len(front.margin))
        decision.member[arm] = leading[arm]
        if not leading[arm]:
            out_need, decision.rival[arm] = easiest_dominator(front, standing, arm, leaders)
            in_need = 0.0 if front.tolerant else math.inf
            for rival in leaders:
                if in_need < out_need:
                    in_need += easiest_escape(front, standing, arm, rival, direction)[0]
            decision.member[arm] = in_need < out_need


@jit_inline
def _want_out(
    front: Front,
    standing: Standing,
    decision: Decision,
    arm: int,
    wanted: Wanted,
    count: Ints,
    direction: Floats,
) -> None:
    """List the scores in which the arm's rival is not yet shown to lead it. With none left, it is out."""
    rival = decision.rival[arm]
    if rival == NONE:
        decision.evidence[arm] = -math.inf
        return
    evidence = math.inf
    for c in range(len(front.margin)):
        if squared_error(front.scores, arm, c) + squared_error(front.scores, rival, c) > 0:
            key = lead_key(front, rival, arm, c, False)
            evidence = min(evidence, log_evidence(standing, key))
            if log_evidence(standing, key) < standing.level:
                _add_row(
                    front,
                    rival,
                    arm,
                    c,
                    False,
                    direction,
                    key,
                    lead_gap(front, rival, arm, c, False),
                    wanted,
                    count,
                )
    _set_evidence(front, standing, decision, arm, evidence)


@jit_inline
def _want_in(
    front: Front,
    standing: Standing,
    decision: Decision,
    arm: int,
    first: int,
    room: int,
    wanted: Wanted,
    count: Ints,
    direction: Floats,
) -> None:
    """List an escape from each rival that is claimed to be in. Those claimed to be out will need none.

    Only `room` rows are listed, from the rival `first` on. The evidence is the least over all rivals.
    """
    evidence, hardest, full = math.inf, -1.0, count[0] + room
    for place in range(first, first + len(front.settled)):
        rival = place % len(front.settled)
        if rival == arm or (front.settled[rival] and not decision.member[rival]):
            continue
        if not decision.member[rival] and hardest > 0:
            continue
        need, c, gap = easiest_escape(front, standing, arm, rival, direction)
        key = lead_key(front, arm, rival, c, True)
        if need == 0:
            shown = log_evidence(standing, key)
            evidence = min(evidence, shown if shown >= standing.level else math.inf)
        elif decision.member[rival]:
            evidence = min(evidence, log_evidence(standing, key))
            if need < math.inf and count[0] < full:
                _add_row(front, arm, rival, c, True, direction, key, gap, wanted, count)
            if need > hardest:
                hardest, decision.rival[arm] = need, rival
        else:  # It waits for the rival to be shown out.
            evidence = min(
                evidence, decision.evidence[rival] - decision.level + standing.level, standing.level - 1e-9
            )
            decision.rival[arm] = rival
    _set_evidence(front, standing, decision, arm, evidence)


@jit_inline
def _set_evidence(front: Front, standing: Standing, decision: Decision, arm: int, log_wealth: float) -> None:
    front.settled[arm] = log_wealth >= standing.level
    decision.evidence[arm] = decision.level + (log_wealth - standing.level)


@jit_inline
def _add_row(
    front: Front,
    a: int,
    b: int,
    c: int,
    tolerant: bool,
    direction: Floats,
    key: int,
    gap: float,
    wanted: Wanted,
    count: Ints,
) -> None:
    """List the row uᵀ(b − a) ≥ uᵀ·margin in the scores. u is score c alone or, for c = m, `direction`."""
    rows, row = wanted.rows, count[0]
    columns, objectives = front.axes.shape
    if c < columns:
        for score in range(columns):
            direction[score] = 1.0 if score == c else 0.0
    term = rows.starts[row]
    first, end = (c, c + 1) if c < columns else (0, columns)
    for objective in range(objectives):
        coefficient = 0.0
        for score in range(first, end):
            coefficient += direction[score] * front.axes[score, objective]
        if coefficient != 0:
            rows.entries[term], rows.coefficients[term] = a * objectives + objective, -coefficient
            term += 1
    for own in range(rows.starts[row], term):
        rows.entries[term] = rows.entries[own] + (b - a) * objectives
        rows.coefficients[term] = -rows.coefficients[own]
        term += 1
    rows.starts[row + 1] = term
    rows.bounds[row] = 0.0
    if tolerant:
        for score in range(columns):
            rows.bounds[row] += direction[score] * front.margin[score]
    wanted.keys[row], wanted.gaps[row] = key, gap
    count[0] += 1
