"""Keep the counts in fixed proportions."""

from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision, until_look
from paretoopt.learning.protocols import CompiledSampler, Sampler, plan
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.tracking import catch_up
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.jit import jit_helper


class Fixed(NamedTuple):
    weights: Floats


def uniform(settings: Settings) -> Sampler:
    arms = settings.sources.actions
    return CompiledSampler(Fixed(np.full(arms, 1 / arms)), literal=True)


def are_shares(sampler: Any) -> bool:
    """Whether a `sampler=` that is no name is a collection, and not an object with `allocate`."""
    return hasattr(sampler, "__len__") and not hasattr(sampler, "allocate")


def shares(settings: Settings) -> Sampler:
    """The user's own proportions. Every arm gets a first sample, and no other is added to them."""
    if settings.changed and len(settings.sampler) < settings.shape[0]:
        raise ValueError("no arm can be added, as the sampler's fixed shares give it none")
    weights = settings.by_action(settings.sampler, "sampler")
    if weights.min() < 0 or not weights.any():
        raise ValueError(f"the shares of sampler must not be negative, nor all 0; got {weights.tolist()}")
    return CompiledSampler(Fixed(weights / weights.sum()), explores=False, literal=True)


@plan.register(Fixed)
@jit_helper
def _plan(sampler: Fixed, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
    horizon = until_look(statistics, decision)
    catch_up(statistics, sampler.weights, horizon, shares)
    return horizon
