"""Say why a run may never end."""

from __future__ import annotations

import numpy as np

from paretoopt.inputs import mention
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, cell_counts, scatters
from paretoopt.noise.resolved import ResolvedNoise

CLOSE, ENOUGH = 4.0, 20
"""Two arms may be tied if they are within this many standard errors, after this many samples of one."""


def advice(claim: Claim, statistics: ArmStatistics, settings: Settings) -> str | None:
    """Why the weakest claim may never be settled, if there is a sign of that."""
    unknown = np.array([not family.known_scale for family in settings.noise.families])
    constant = ~statistics.squares.any(axis=0) & (statistics.origin == statistics.origin[0]).all(axis=0)
    if (unknown & constant).any() and statistics.counts.min() > 1:
        objective = mention("objective", int((unknown & constant).argmax()), settings.objectives)
        return (
            f"{objective} has had the same value in every sample, so its noise cannot be estimated: "
            "leave it out, or give it sigma 0 or a range"
        )
    if len(claim.arms) != 2 or not _may_be_tied(list(claim.arms), statistics, settings.noise):
        return None
    first, second = (mention("arm", arm, settings.arms) for arm in sorted(claim.arms))
    remedy = (
        "a tolerance, epsilon=, or a larger one" if hasattr(settings.problem, "epsilon") else "a tolerance"
    )
    return (
        f"{first} and {second} are too close to tell apart so far. If they are tied, no number of samples "
        f"will do: that takes a new experiment with {remedy}"
    )


def _may_be_tied(pair: list[int], statistics: ArmStatistics, noise: ResolvedNoise) -> bool:
    counts = cell_counts(statistics)[pair]
    if counts.max() < ENOUGH or not counts.all():
        return False
    known = [family.gaussian and family.known_scale for family in noise.families]
    variances = np.where(known, noise.sigma[pair] ** 2, scatters(statistics)[pair] / counts)
    close = np.ptp(statistics.means[pair], axis=0) ** 2 <= CLOSE**2 * (variances / counts).sum(axis=0)
    return bool((close & noise.sigma[pair].any(axis=0)).any())
