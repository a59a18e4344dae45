"""How far two right results may differ: by `rtol`, and by what a few roundings of the means would change.

There is no absolute tolerance, which would pass any oracle on means in tiny units.
"""

from __future__ import annotations

import math

import numpy as np

from paretoopt.complexity.membership import rounding
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence

KL_ROUNDING = 16 * float(np.finfo(float).eps)
"""The Bernoulli kl is a difference of terms near 1, and the Poisson kl of terms near the mean."""


class Precision:
    def __init__(self, means: Floats, divergence: Divergence, rtol: float, by_cell: bool = False) -> None:
        self._by_cell = by_cell
        self._means, self._divergence, self.rtol = means, divergence, rtol
        terms = np.where(divergence.ranged, 1.0, np.abs(means).max(axis=0) * ~divergence.quadratic)
        self._floor = KL_ROUNDING * (terms.sum() + len(divergence.own))
        self._jitter = self._in_sigmas(rounding(means))

    def _in_sigmas(self, blur: Floats) -> Floats:
        """For each weight, the most that a change within `blur` can be in standard deviations."""
        unit = np.where(self._divergence.sigma > 0, self._divergence.sigma, 1.0)
        if self._by_cell:
            return blur / unit * (self._divergence.sigma > 0)
        inverse = np.abs(np.linalg.pinv(self._divergence.factors / unit[:, :, None]))
        return np.linalg.norm(inverse @ (blur / unit)[:, :, None], axis=(1, 2))

    def slack(self, value: float, weights: Floats) -> float:
        """The error allowed in a cost of this size. √(2·cost) is a distance, which rounding shifts."""
        if not math.isfinite(value):
            return 0.0
        shift = math.sqrt(np.vdot(weights, self._jitter**2))
        return (
            self.rtol * abs(value) + shift * (math.sqrt(2 * abs(value)) + shift) + self._floor * weights.sum()
        )

    def negligible(self, weights: Floats) -> float:
        """What passes for a cost of 0: `rtol` of what the lightest arm pays to close the smallest gap."""
        gaps = np.diff(np.sort(self._means, axis=0), axis=0)
        sigma = np.broadcast_to(self._divergence.sigma.max(axis=0), gaps.shape)
        real = (gaps > 0) & (sigma > 0)
        gap = float((gaps[real] / sigma[real]).min()) if real.any() else 1.0
        return self.rtol * gap**2 / 2 * (float(weights[weights > 0].min()) if weights.any() else 1.0)

    def blur(self, lam: Floats) -> Floats:
        """By how much each entry of an alternative may miss its place."""
        sigma = self._divergence.sigma.max(axis=0)
        farthest = (np.abs(lam - self._means)[:, sigma > 0] / sigma[sigma > 0]).max(initial=0.0)
        return self.rtol * farthest * sigma + rounding(np.abs(lam) + np.abs(self._means))

    def terms(self, lam: Floats) -> tuple[Floats, Floats]:
        """The least and the most that the divergence for each weight can be, given that λ is rounded."""
        means, divergence = self._means, self._divergence
        blur = rounding(np.abs(lam) + np.abs(means))
        inside = np.clip(lam, divergence.low, divergence.high)
        inside = np.where(divergence.sigma == 0, means, inside)
        lam = np.where(np.abs(inside - lam) <= self.blur(lam), inside, lam)
        if divergence.factor is not None:
            distance, shift = np.sqrt(2 * divergence.terms(means, lam)), self._in_sigmas(blur)
            return np.maximum(distance - shift, 0) ** 2 / 2, (distance + shift) ** 2 / 2
        nearer = lam - np.clip(lam - means, -blur, blur) * (divergence.sigma > 0)
        farther = np.clip(
            lam + np.copysign(blur, lam - means) * (divergence.sigma > 0), divergence.low, divergence.high
        )
        terms = divergence.cell_terms if self._by_cell else divergence.terms
        return terms(means, nearer) - self._floor, terms(means, farther) + self._floor
