"""The Pareto front's tree, descended without compiling it (Lemma 8).

An arm is out once some rival is shown to lead it in every score. It is in once, for each rival that is not
out, it is shown to lead in some score, with the tolerance added.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from paretoopt.learning.accounts.book import Standing, log_evidence
from paretoopt.learning.accounts.policy import PIECE_PRICE
from paretoopt.learning.accounts.question import Question
from paretoopt.learning.accounts.rows import (
    Estimates,
    RowArrays,
    Rows,
    Wanted,
    honest_gap,
    precision_needed,
)
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt.learning.decision import NONE, Decision
from paretoopt.learning.protocols import Findings
from paretoopt.learning.rules.statuses import front_findings
from paretoopt.learning.scores import (
    Scores,
    are_twins,
    new_scores,
    positions,
    set_scores,
    squared_error,
    widest_direction,
)
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.jit import jit, jit_helper, jit_inline, same_types
from paretoopt_solvers.jit.signals import heed_signals
from paretoopt_solvers.union import Row


class Front(NamedTuple):
    axes: Floats
    """m×d: turns means into scores."""
    margin: Floats
    tolerant: bool
    scores: Scores
    covariance: Floats
    """K×m×m of the scores, if it is known and not diagonal; else empty."""
    pairs: bool
    """Whether a combination of scores can say more than the best of them, as under a known joint law."""
    settled: Bools
    """The arms whose status is certified. `decision.member` says which it is, and no longer changes.
    A retired arm counts as out."""
    costs: Floats
    efforts: Floats
    """Where objectives are measured apart, K×m: Σ|a|·σ·√price over the cells of a score. Else empty."""


class FrontQuestion(Question):
    needs_implications = False

    def __init__(self, settings: Settings, decision: Decision) -> None:
        super().__init__(settings, decision)
        problem, noise = settings.problem, settings.noise
        assert isinstance(problem, ParetoFront)
        arms, objectives = settings.shape
        margin = np.array(problem._margin(objectives), float)
        axes = np.array(problem._axes(objectives), float, order="C")
        covariance = np.empty((0, 0, 0))
        covaries = noise.cov is not None or problem.cone is not None
        if noise.jointly_known and covaries and settings.sources.whole_arms:
            covariance = noise.covariance_along(axes)
        pairs = len(axes) > 1 and (len(covariance) > 0 or (noise.independent and problem.cone is None))
        self.front = Front(
            axes=axes,
            margin=margin,
            tolerant=bool(margin.any()),
            scores=new_scores(arms, len(axes)),
            covariance=covariance,
            pairs=pairs,
            settled=~settings.in_play,
            costs=np.ones(settings.sources.count),
            efforts=np.empty((0 if settings.sources.whole_arms else arms, len(axes))),
        )
        decision.member[:] = settings.in_play
        decision.evidence[~settings.in_play] = math.inf

    def descend(self, standing: Standing, estimates: Estimates) -> Wanted:
        self.front.costs[:] = estimates.costs
        rows, keys, gaps = _descend(self.front, standing, estimates, self.decision)
        return Wanted(Rows(*rows), keys, gaps)

    def conclude_exactly(self, standing: Standing, estimates: Estimates) -> None:
        self.front.settled[:] = ~self.settings.in_play
        self.descend(standing, estimates)

    def rows_of(self, key: int) -> tuple[Row, ...]:
        """The inverse of `_key`."""
        columns, objectives = self.front.axes.shape
        number, with_margin = divmod(key - 1, 2)
        pair, c = divmod(number, columns + 1)
        total = (math.isqrt(8 * pair + 1) - 1) // 2
        b = pair - total * (total + 1) // 2
        signs = sorted([(total - b, -1.0), (b, 1.0)])
        rows = []
        for score in range(columns) if c == columns else (c,):
            axis = [(n, weight) for n, weight in enumerate(self.front.axes[score].tolist()) if weight]
            entries = tuple(arm * objectives + n for arm, _ in signs for n, _ in axis)
            coefficients = tuple(sign * weight for _, sign in signs for _, weight in axis)
            rows.append(
                Row(entries, coefficients, self.front.margin.item(score) * (with_margin or c == columns))
            )
        return tuple(rows)

    def take_over(self, earlier: Self) -> None:
        """An arm stays in unless one is added, and out while its dominators lead into play (Lemma 11)."""
        before, in_play = earlier.decision, self.settings.in_play
        arms = len(before.member)
        outside = earlier.front.settled & ~before.member & earlier.settings.in_play
        rivals = before.rival.copy()
        for retired in np.flatnonzero(outside & ~in_play[:arms]):
            rivals[rivals == retired] = rivals[retired]
        inside = earlier.front.settled & before.member & (arms == len(in_play))
        kept = np.flatnonzero(in_play[:arms] & (inside | (outside & in_play[rivals])))
        self.front.settled[kept] = True
        self.decision.member[:arms] &= before.member
        self.decision.rival[kept] = rivals[kept]
        self.decision.evidence[kept] = before.evidence[kept]

    def answer(self, means: Floats) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.decision.member).tolist())

    def findings(self, wagers: Wagers, settings: Settings, statistics: ArmStatistics) -> Findings:
        refuted = set(wagers.book.refuted_keys().tolist())

        def leads(a: int, b: int, c: int, tolerant: bool) -> bool:
            return _key(self.front, a, b, c, tolerant) in refuted

        return front_findings(self.decision, self.decision.evidence.copy(), settings, statistics, leads)

    def state(self) -> dict[str, Any]:
        return {"settled": self.front.settled}


@jit_inline
def _key(front: Front, a: int, b: int, c: int, tolerant: bool) -> int:
    """The account that shows a to lead b in score c, or for c = m in some score, with or without ε."""
    columns = len(front.margin)
    pair = (a + b) * (a + b + 1) // 2 + b  # Cantor's numbering, which stays as it is when an arm is added.
    with_margin = tolerant and c < columns and front.margin[c] > 0
    return 1 + 2 * (pair * (columns + 1) + c) + (1 if with_margin else 0)


@jit_inline
def _gap(front: Front, a: int, b: int, c: int, tolerant: bool) -> float:
    return front.scores.means[a, c] - front.scores.means[b, c] + (front.margin[c] if tolerant else 0.0)


@jit_inline
def _lead_need(front: Front, standing: Standing, a: int, b: int, c: int, tolerant: bool) -> float:
    """A guess at the cost of showing a to lead b in score c; 0 if that is shown.

    Where both are exact, a tie is enough to dominate, and is not enough to escape.
    """
    scores, gap = front.scores, _gap(front, a, b, c, tolerant)
    error = squared_error(scores, a, c) + squared_error(scores, b, c)
    if error == 0:
        return 0.0 if gap > 0 or (gap == 0 and not tolerant) else math.inf
    if len(front.efforts):
        variance = (front.efforts[a, c] + front.efforts[b, c]) ** 2
    else:
        variance = _unit_variance(front, a, scores.variances[a, c], b, scores.variances[b, c])
    return variance * precision_needed(standing, _key(front, a, b, c, tolerant), gap, error)


@jit_inline
def _unit_variance(front: Front, a: int, of_a: float, b: int, of_b: float) -> float:
    """The variance of a difference for a unit of cost shared out at best, from that of a sample of each."""
    return (math.sqrt(of_a * front.costs[a]) + math.sqrt(of_b * front.costs[b])) ** 2


@jit_inline
def _easiest_dominator(front: Front, standing: Standing, arm: int, rivals: Ints) -> tuple[float, int]:
    """The least need of showing that one of the rivals dominates the arm, and that rival."""
    least, easiest = math.inf, NONE
    for rival in rivals:
        need = math.inf if are_twins(front.scores, rival, arm) else 0.0
        for c in range(len(front.margin)):
            if need < least:
                need += _lead_need(front, standing, rival, arm, c, False)
        if need < least:
            least, easiest = need, rival
    return least, easiest


@jit_inline
def _easiest_escape(
    front: Front, standing: Standing, arm: int, rival: int, direction: Floats
) -> tuple[float, int, float]:
    """The least need of showing that the rival does not beat the arm, the score that takes, and its gap.

    The score is m if a combination is best, which is then left in `direction`.
    """
    scores, columns = front.scores, len(front.margin)
    if are_twins(scores, arm, rival):
        return 0.0, 0, 0.0
    least, easiest = math.inf, 0
    for c in range(columns):
        need = _lead_need(front, standing, arm, rival, c, True)
        if need < least:
            least, easiest = need, c
    if least > 0 and front.pairs:
        gap, own, theirs = widest_direction(scores, front.covariance, arm, rival, front.margin, direction)
        error = own / scores.counts[arm] + theirs / scores.counts[rival]
        used = 0
        for weight in direction:
            used += weight > 0
        gap = honest_gap(gap, error, used)
        precision = precision_needed(standing, _key(front, arm, rival, columns, True), gap, error)
        if len(front.efforts):
            effort = 0.0
            for c in range(columns):
                effort += direction[c] * (front.efforts[arm, c] + front.efforts[rival, c])
            variance = effort**2
        else:
            variance = _unit_variance(front, arm, own, rival, theirs)
        need = PIECE_PRICE * precision * variance
        if precision == 0 or (used > 1 and need < least):
            return need, columns, gap
    return least, easiest, _gap(front, arm, rival, easiest, True)


@same_types
@jit
def _descend(
    front: Front, standing: Standing, estimates: Estimates, decision: Decision
) -> tuple[RowArrays, Ints, Floats]:
    """Choose each open arm's claim, settle those that are shown, and list the rows that the others need."""
    if len(front.efforts):
        _set_scores_by_cell(front, estimates)
    else:
        _set_scores(front, estimates)
    columns = len(front.margin)
    direction = np.empty(columns)
    leading = _empirical_front(front.scores.means, front.settled, decision.member)
    _choose_claims(front, standing, decision, leading, positions(leading), direction)
    members = positions(decision.member)
    most = 0
    for arm in range(len(front.settled)):
        if not front.settled[arm]:
            most += len(members) if decision.member[arm] else columns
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
            _want_in(front, standing, decision, arm, wanted, count, direction)
        decision.done[0] &= front.settled[arm]
    size = count[0]
    terms = rows.starts[size]
    arrays = rows.starts[: size + 1], rows.entries[:terms], rows.coefficients[:terms], rows.bounds[:size]
    return arrays, wanted.keys[:size], wanted.gaps[:size]


@jit_inline
def _set_scores(front: Front, estimates: Estimates) -> None:
    set_scores(front.scores, estimates.counts, estimates.means, front.axes)
    for arm in range(len(front.settled)):
        for score in range(len(front.axes)):
            deviation = 0.0
            for c in range(front.axes.shape[1]):
                deviation += abs(front.axes[score, c]) * math.sqrt(estimates.variances[arm, c])
            known = len(front.covariance) > 0
            front.scores.variances[arm, score] = (
                front.covariance[arm, score, score] if known else deviation**2
            )


@jit_inline
def _set_scores_by_cell(front: Front, estimates: Estimates) -> None:
    """Each cell has its own count. So an arm's is given as 1, and its variances are its squared errors."""
    arms, objectives = estimates.means.shape
    set_scores(front.scores, estimates.counts[:arms], estimates.means, front.axes)
    for arm in range(arms):
        front.scores.counts[arm] = 1.0
        for score in range(len(front.axes)):
            error = effort = 0.0
            for c in range(objectives):
                variance = front.axes[score, c] ** 2 * estimates.variances[arm, c]
                error += variance / estimates.counts[arm * objectives + c]
                effort += math.sqrt(variance * front.costs[arm * objectives + c])
            front.scores.variances[arm, score], front.efforts[arm, score] = error, effort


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
            out_need, decision.rival[arm] = _easiest_dominator(front, standing, arm, leaders)
            in_need = 0.0 if front.tolerant else math.inf
            for rival in leaders:
                if in_need < out_need:
                    in_need += _easiest_escape(front, standing, arm, rival, direction)[0]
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
            key = _key(front, rival, arm, c, False)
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
                    _gap(front, rival, arm, c, False),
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
    wanted: Wanted,
    count: Ints,
    direction: Floats,
) -> None:
    """List an escape from each rival that is claimed to be in. Those claimed to be out will need none."""
    evidence, hardest = math.inf, -1.0
    for rival in range(len(front.settled)):
        if rival == arm or (front.settled[rival] and not decision.member[rival]):
            continue
        if not decision.member[rival] and hardest > 0:
            continue
        need, c, gap = _easiest_escape(front, standing, arm, rival, direction)
        key = _key(front, arm, rival, c, True)
        if need == 0:
            shown = log_evidence(standing, key)
            evidence = min(evidence, shown if shown >= standing.level else math.inf)
        elif decision.member[rival]:
            evidence = min(evidence, log_evidence(standing, key))
            if need < math.inf:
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
