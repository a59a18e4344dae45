"""The evidence that each arm is in or out, from comparisons of pairs of arms (Theorem 2)."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt.learning.decision import NONE, Decision, growth
from paretoopt.learning.protocols import assess
from paretoopt.learning.rules.arm_by_arm.comparison import Prior, Side, log_add, log_evidence
from paretoopt.learning.rules.arm_by_arm.pilot import (
    Pilot,
    escape_odds,
    fresh_evidence,
    new_pilot,
    try_to_end,
    witness_weight,
)
from paretoopt.learning.scores import (
    Scores,
    are_twins,
    new_scores,
    positions,
    set_scores,
    squared_error,
    widest_direction,
    z_score,
)
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.variance import TRUNCATION, VarianceModel, bound_variances, new_variance_model, proxy
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

SCALES = 6
"""The priors on all the data have the widths σ, σ/2, …, σ/32."""
JOINT = 0.1
"""The part of a claim's weight that goes to evidence from several objectives or rivals at once."""


class Claims(NamedTuple):
    axes: Floats
    """m×d: turns means into scores."""
    margin: Floats
    tolerant: bool
    model: VarianceModel
    """The noise of the scores."""
    dimensions: int
    """d if the joint law of a sample is known, and else 0."""
    covariance: Floats
    """K×m×m of the scores; empty unless they are correlated."""
    log_share: float
    """The logarithm of the part of δ that the bounds on the variances leave."""
    log_all: float
    """The logarithm of the weight of one arm's evidence from all the data."""
    log_fresh: float
    """That of the weight of the evidence after the pilot; −inf if there is no pilot."""
    pilot: Pilot
    now: Scores
    objective: Ints
    """For each claim, the objective of the comparison on which it rests."""


def new_claims(settings: Settings, share: float) -> Claims:
    """`share` is the part of δ for the evidence after the pilot."""
    problem, noise = settings.problem, settings.noise
    assert isinstance(problem, ParetoFront)
    arms, objectives = settings.shape
    margin, axes = problem._margin(objectives), problem._axes(objectives)
    columns = len(axes)
    model = new_variance_model(noise, settings.delta)
    covariance = np.empty((0, 0, 0))
    if noise.cov is not None or problem.cone is not None:
        covariance = noise.covariance_along(axes)
        model = model._replace(variance=np.einsum("kcc->kc", covariance).copy(), width=np.zeros(columns))
    log_share = model.log_share - (2 * TRUNCATION if model.width.any() else 0.0)
    return Claims(
        axes=np.array(axes, order="C"),
        margin=np.array(margin),
        tolerant=bool(margin.any()),
        model=model,
        dimensions=objectives if noise.jointly_known else 0,
        covariance=covariance,
        log_share=log_share,
        log_all=log_share + math.log((1 - share) / arms),
        log_fresh=log_share + math.log(share) if share else -math.inf,
        pilot=new_pilot(arms, columns),
        now=new_scores(arms, columns),
        objective=np.zeros(arms, np.int64),
    )


@jit_inline
def _all_samples(rule: Claims, arm: int, c: int, cap: float) -> Side:
    """An arm's side of a comparison on all the data."""
    count = rule.now.counts[arm]
    variance = rule.now.variances[arm, c]
    known = rule.model.variance[arm, c]
    unit = variance if math.isnan(known) else known
    return Side(count, proxy(count, variance, rule.model.width[c], cap), 1.0, unit)


@jit_helper
def _leads(
    rule: Claims, a: int, b: int, c: int, margin: float, log_all: float, log_fresh: float, cap: float
) -> float:
    """The weighted evidence, from all the data and from the fresh, that a + margin leads b in objective c."""
    cap = cap if rule.model.width[c] > 0 else math.inf
    # A prior in units of an unknown σ cannot lean to one side: that would need a lower bound on σ too.
    lead = 0.0 if math.isnan(rule.model.variance[a, c]) else math.sqrt(2.0)
    prior = Prior(lead=lead, across=1.0, ratio=0.5, scales=SCALES)
    gap = rule.now.means[a, c] - rule.now.means[b, c] + margin
    upper, lower = _all_samples(rule, a, c, cap), _all_samples(rule, b, c, cap)
    evidence = log_all + log_evidence(gap, upper, lower, prior, cap, 1)
    if log_fresh > -math.inf:
        fresh = fresh_evidence(rule.pilot, rule.now, a, b, c, margin, rule.model.width[c], cap)
        evidence = log_add(evidence, log_fresh + fresh)
    return evidence


@jit_helper
def _leads_jointly(rule: Claims, a: int, b: int) -> float:
    """The evidence J(a, b) of Theorem 2, that a + ε leads b along some direction u ≥ 0."""
    counts = rule.now.counts
    gap, of_a, of_b = widest_direction(
        rule.now, rule.covariance, a, b, rule.margin, np.empty(len(rule.margin))
    )
    floor = 1e-12 * (of_a + of_b)  # Both arms' martingales are paid for, even if u leaves one of them still.
    upper = Side(counts[a], counts[a] * (of_a + floor), 1.0, of_a + floor)
    lower = Side(counts[b], counts[b] * (of_b + floor), 1.0, of_b + floor)
    prior = Prior(lead=0.0, across=1.0, ratio=0.5, scales=SCALES)
    return log_evidence(gap, upper, lower, prior, math.inf, rule.dimensions)


@jit_inline
def _widest_escape(rule: Claims, arm: int, rival: int) -> tuple[float, int]:
    """The largest z by which the arm + ε leads the rival, and its objective."""
    widest, objective = -math.inf, 0
    for c in range(len(rule.margin)):
        z = z_score(rule.now, arm, rival, c, rule.margin[c], -math.inf)
        if z > widest:
            widest, objective = z, c
    if widest == -math.inf and are_twins(rule.now, arm, rival):
        widest = math.inf
    return widest, objective


@jit_helper
def _evidence_in(rule: Claims, arm: int, log_fresh: float, cap: float) -> tuple[float, int, int]:
    """The evidence that no rival beats the arm by ε, with the rival and the objective that limit it.

    It is in_i of Theorem 2: the least over the rivals, of a mean over the objectives.
    """
    arms, columns = rule.now.means.shape
    log_all = rule.log_all + math.log((1 - JOINT) / columns)
    nearest, least_z = NONE, math.inf
    for rival in range(arms):
        z = _widest_escape(rule, arm, rival)[0]
        if rival != arm and z < least_z:
            nearest, least_z = rival, z
    if nearest == NONE:
        return math.inf, NONE, 0
    least, weakest, objective = math.inf, nearest, 0
    for n in range(arms):
        rival = (nearest + n) % arms
        z, widest = _widest_escape(rule, arm, rival)
        if rival == arm or z == math.inf:
            continue
        if _leads(rule, arm, rival, widest, rule.margin[widest], log_all, -math.inf, cap) >= least:
            continue
        evidence, total = -math.inf, 0.0
        for c in range(columns):
            total += escape_odds(rule.pilot, arm, rival, c, rule.margin[c])
        for c in range(columns):
            weight = log_fresh + math.log(escape_odds(rule.pilot, arm, rival, c, rule.margin[c]) / total)
            evidence = log_add(evidence, _leads(rule, arm, rival, c, rule.margin[c], log_all, weight, cap))
        if rule.dimensions and columns > 1 and z > 0:
            evidence = log_add(evidence, rule.log_all + math.log(JOINT) + _leads_jointly(rule, arm, rival))
        if evidence < least:
            least, weakest, objective = evidence, rival, widest
    return least, weakest, objective


@jit_inline
def narrowest_lead(rule: Claims, rival: int, arm: int) -> tuple[float, int]:
    """The least z by which the rival leads the arm, and its objective; −inf if it trails in any."""
    for c in range(len(rule.margin)):
        if rule.now.means[rival, c] < rule.now.means[arm, c]:
            return -math.inf, c
    narrowest, objective = math.inf, 0
    for c in range(len(rule.margin)):
        z = z_score(rule.now, rival, arm, c, 0.0, math.inf)
        if z < narrowest:
            narrowest, objective = z, c
    if narrowest == math.inf and are_twins(rule.now, arm, rival):
        narrowest = -math.inf
    return narrowest, objective


@jit_helper
def _evidence_out(
    rule: Claims, arm: int, front: Ints, log_fresh: float, cap: float
) -> tuple[float, int, int]:
    """The evidence that some rival dominates the arm, with the rival and the objective that give most of it.

    It is out_i of Theorem 2: a mean over the rivals, of the least over the objectives.
    """
    arms, columns = rule.now.means.shape
    log_all = rule.log_all + math.log((1 - JOINT) / (arms - 1))
    total = strongest = -math.inf
    witness, objective = NONE, 0
    for rival in front:
        z, narrowest = narrowest_lead(rule, rival, arm)
        if z == -math.inf:
            continue
        weight = log_fresh
        if weight > -math.inf:
            weight += math.log(witness_weight(rule.pilot, arm, rival, rule.margin))
        least, weakest = math.inf, narrowest
        for n in range(columns):
            c = (narrowest + n) % columns
            if z_score(rule.now, rival, arm, c, 0.0, math.inf) < math.inf:
                evidence = _leads(rule, rival, arm, c, 0.0, log_all, weight, cap)
                if evidence < least:
                    least, weakest = evidence, c
        total = log_add(total, least)
        if least > strongest or witness == NONE:
            strongest, witness, objective = least, rival, weakest
    return total, witness, objective


@assess.register(Claims)
@jit
def assess_claims(rule: Claims, statistics: ArmStatistics, decision: Decision) -> None:
    """Make the stronger claim about each arm, and weigh its evidence."""
    pilot = rule.pilot
    arms, columns = rule.now.means.shape
    set_scores(rule.now, statistics.counts, statistics.means, rule.axes)
    bound_variances(rule.model, statistics, rule.now.variances)
    mark_front(rule.now.means, np.ones(columns), decision.member)
    front = positions(decision.member)
    for arm in range(arms):
        decision.demand[arm] = 0.0
    # Any cap is valid. This one clears every penalty and weight, so that a claim can still pass.
    cap = decision.level - rule.log_all + math.log(arms * columns * (1.0 + statistics.samples[0])) + 4
    log_fresh = rule.log_fresh if pilot.ended[0] else -math.inf
    work = 0
    for arm in pilot.order:
        work = heed_signals(work + columns * (100 * arms if decision.member[arm] else len(front)))
        # A claim's fresh weight is the pilot's chance of it and of all the claims before it.
        if_in = log_fresh + np.log(pilot.inside[arm])
        if_out = log_fresh + np.log(1 - pilot.inside[arm])
        claim = (-math.inf, NONE, 0)
        if not decision.member[arm]:
            claim = _evidence_out(rule, arm, front, if_out, cap)
        if decision.member[arm] or (rule.tolerant and _is_tolerated(rule, arm, front)):
            other = _evidence_in(rule, arm, if_in, cap)
            if decision.member[arm] or other[0] > claim[0]:
                decision.member[arm] = True
                claim = other
        decision.evidence[arm], decision.rival[arm], rule.objective[arm] = claim
        if claim[0] < decision.level:
            add_demand(rule, decision, arm, statistics.samples[0] / arms)
        log_fresh = if_in if decision.member[arm] else if_out
    if rule.log_fresh > -math.inf and not pilot.ended[0]:
        try_to_end(pilot, rule.now, front, rule.margin, rule.tolerant)


@jit_inline
def _is_tolerated(rule: Claims, arm: int, front: Ints) -> bool:
    """Whether, going by the means, no arm of the front beats this one by ε."""
    tolerated = True
    for rival in front:
        tolerated = tolerated and _widest_escape(rule, arm, rival)[0] > 0
    return tolerated


@jit_inline
def add_demand(rule: Claims, decision: Decision, arm: int, average: float) -> None:
    """Add what an open claim needs to the demand, shared as its two arms share the comparison's variance."""
    rival, c = decision.rival[arm], rule.objective[arm]
    counts = rule.now.counts
    own, theirs = squared_error(rule.now, arm, c), squared_error(rule.now, rival, c)
    if not 0 < own + theirs < math.inf:
        decision.demand[arm if own >= theirs else rival] += decision.level + 1
        return
    z = z_score(rule.now, arm, rival, c, rule.margin[c] * decision.member[arm], 0.0)
    share = own / (own + theirs)
    cost = z * z / 2
    doubling = 1 / (share**2 / counts[arm] + (1 - share) ** 2 / counts[rival])
    # A gap that noise still hides might be as narrow as any other, however few samples it has had.
    samples = growth(decision, decision.evidence[arm], cost) * max(doubling, average / (1 + cost) ** 2)
    decision.demand[arm] += samples * share
    decision.demand[rival] += samples * (1 - share)
