"""Adaptive Pareto Exploration (Kone, Kaufmann and Richert, 2023), under any stopping rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import NONE, Decision
from paretoopt.learning.protocols import CompiledSampler, Sampler, plan
from paretoopt.learning.scores import Scores, new_scores, set_scores
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, committed
from paretoopt.learning.variance import VarianceModel, bound_variances, new_variance_model
from paretoopt.problems.pareto_front import plain_front
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.jit import jit, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

WIDENING = 1.1


class Ape(NamedTuple):
    axes: Floats
    margin: Floats
    model: VarianceModel
    now: Scores
    unit: Floats
    """Each objective's largest standard deviation, so that gaps in different objectives compare."""
    radius: Floats
    """One entry: the half-width of the intervals in standard errors. It grows whenever they would let APE
    stop, since the stopping rule has not."""


def ape(settings: Settings) -> Sampler:
    front = plain_front(settings.problem, settings.shape[1])
    if not settings.noise.sub_gaussian:
        raise ValueError('sampler="ape" needs Gaussian or bounded noise')
    if front is None:
        raise ValueError(f'sampler="ape" is for ParetoFront with no cone, not for {settings.problem!r}')
    sign, margin = front
    state = Ape(
        axes=np.diag(sign),
        margin=np.array(margin),
        model=new_variance_model(settings.noise, settings.delta),
        now=new_scores(*settings.shape),
        unit=np.ones(len(sign)),
        radius=np.array([math.sqrt(1 - 2 * math.log(settings.delta))]),
    )
    return CompiledSampler(state)


@jit_inline
def _nearest_rival(ape: Ape, arm: int, radius: float, tolerance: float) -> tuple[float, int]:
    """The least over the rivals of the arm's largest lead, plus `radius` standard errors; and that rival."""
    counts, scores, variances = ape.now
    least, nearest = math.inf, NONE
    for j in range(len(counts)):
        lead = -math.inf if j != arm else math.inf
        for c in range(len(ape.unit)):
            error = math.sqrt(variances[arm, c] / counts[arm] + variances[j, c] / counts[j])
            gap = scores[arm, c] - scores[j, c] + tolerance * ape.margin[c]
            lead = max(lead, (gap + radius * error) / ape.unit[c])
        if lead < least:
            least, nearest = lead, j
    return least, nearest


@plan.register(Ape)
@jit
def _plan_ape(ape: Ape, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
    """Of the likeliest arm not yet shown to be in and its likeliest dominator, take the less sampled."""
    set_scores(ape.now, statistics.counts, statistics.means, ape.axes)
    bound_variances(ape.model, statistics, ape.now.variances)
    ape.unit[:] = 0.0
    shares[:] = 0.0
    for arm in range(len(shares)):
        ape.now.counts[arm] = committed(statistics, arm)
        for c in range(len(ape.unit)):
            ape.unit[c] = max(ape.unit[c], math.sqrt(ape.now.variances[arm, c]), 1e-150)
            if ape.now.variances[arm, c] == math.inf or statistics.counts[arm] == 0:
                shares[:] = 1.0
                return len(shares)
    hope, leader = 0.0, NONE
    work = 0
    for arm in range(len(shares)):
        work = heed_signals(work + ape.now.means.size)
        upper = _nearest_rival(ape, arm, ape.radius[0], 0.0)[0]
        if upper > hope and _nearest_rival(ape, arm, -ape.radius[0], 1.0)[0] <= 0:
            hope, leader = upper, arm
    if leader == NONE:
        ape.radius[0] *= WIDENING
        return 1
    rival = _nearest_rival(ape, leader, -ape.radius[0], 0.0)[1]
    arm = leader if committed(statistics, leader) <= committed(statistics, rival) else rival
    shares[arm] = 1.0
    return 1 + committed(statistics, arm) // 32
