"""What drawing cases needs of a user's noise: where it is defined, and a form of it without names."""

from __future__ import annotations

import math
from typing import Any

from paretoopt.noise.family import OwnLaws
from paretoopt.noise.laws import Laws
from paretoopt.noise.models import Bounded, Gaussian, Poisson
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.own_divergence import OwnDivergence


def range_of(own: OwnDivergence, low: float, high: float) -> tuple[float, float]:
    """The stated range of a user's divergence, narrowed to the means at which it is defined."""

    def is_defined(mean: float) -> bool:
        try:
            own.check(mean)
        except (ValueError, ArithmeticError):
            return False
        return True

    stated = [end for end in (low, high) if math.isfinite(end)]
    sizes = [sign * size for size in (1e-4, 0.5, 0.999, 1.5, 9.99, 99.9, 1e3, 1e7) for sign in (1, -1)]
    near = [end + size * min(high - low, 1.0) for end in stated for size in (1e-4, -1e-4)]
    probes = sorted(mean for mean in (0.0, *stated, *near, *sizes) if low <= mean <= high)
    defined = [mean for mean in probes if is_defined(mean)]
    if not defined:
        own.check(probes[len(probes) // 2])
    return low if defined[0] == probes[0] else defined[0], high if defined[-1] == probes[-1] else defined[-1]


def by_position(law: ResolvedNoise) -> Any:
    """A noise model with the same divergence that uses no names, and no row for each arm unless it must."""

    def shared(values: Floats) -> Floats:
        return values[0] if (values == values[0]).all() else values

    if law.cov is not None:
        return Gaussian(cov=shared(law.cov))
    if law.divergence.quadratic.all():
        return Gaussian(shared(law.sigma))

    def model(laws: Laws, sigma: Floats) -> Any:
        if isinstance(laws, OwnLaws):
            return laws.family
        return (
            Poisson()
            if laws.poisson
            else Bounded(laws.low, laws.high)
            if laws.ranged
            else Gaussian(shared(sigma))
        )

    return list(map(model, law.families, law.sigma.T))
