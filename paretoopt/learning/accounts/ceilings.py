"""The σ² at which a Gaussian cell's own factor is charged: the declared one, or a bound on an unknown one."""

from __future__ import annotations

import math

import numpy as np

from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, cell_counts, scatters
from paretoopt.learning.variance import VARIANCE_SHARE, gaussian_bound
from paretoopt.problems.pareto_front import plain_front
from paretoopt_solvers.arrays import Floats


class Ceilings:
    """Bounds are paid for only if a row could add an objective of unknown σ to another, with no symmetry."""

    def __init__(self, settings: Settings) -> None:
        noise, objectives = settings.noise, settings.shape[1]
        self._declared = np.where(noise.gaussian, np.nan_to_num(noise.sigma**2, nan=math.inf), math.nan)
        mixes = objectives > 1 and not noise.independent and plain_front(settings.problem, objectives) is None
        self._unknown = np.flatnonzero(noise.unknown_sigma & (mixes and settings.items is None)).tolist()
        self.share = VARIANCE_SHARE if self._unknown else 0.0
        """The part of δ with which some bound may ever fail (Lemma 1)."""
        self._delta = settings.delta

    def __call__(self, statistics: ArmStatistics) -> Floats:
        """K×d: inf where there is no bound, and NaN where the noise is not Gaussian."""
        if not self._unknown:
            return self._declared
        ceilings, squares = self._declared.copy(), scatters(statistics)
        for arm, counts in enumerate(np.broadcast_to(cell_counts(statistics), squares.shape).tolist()):
            # Each arm's share goes by its position, so it stays as it is when arms are added.
            level = math.log((arm + 1) * (arm + 2) * len(self._unknown) / self.share) - math.log(self._delta)
            for c in self._unknown:
                ceilings[arm, c] = gaussian_bound(counts[c], squares.item(arm, c), level)
        return ceilings
