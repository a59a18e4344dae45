"""The true law of a simulation, as a map from standard normal noise."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paretoopt.noise.family import Family, OwnLaws
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline

GAUSSIAN, BERNOULLI, POISSON = range(3)
LARGE_MEAN = 1e4
"""Above this, a Poisson quantile comes from its expansion, which is off by less than 10⁻⁵ of a count."""


class Environment(NamedTuple):
    kinds: Ints
    """The law of each objective."""
    means: Floats
    factors: Floats
    """K×d×d: a Gaussian sample is the mean plus this times the noise."""
    cuts: Floats
    """The noise below which a Bernoulli outcome is 1, or the chance of a Poisson count up to its mode."""


@dataclass(frozen=True, eq=False)
class OwnEnvironment:
    """A function `draw(k, rng)` that takes some objectives from the user's families."""

    environment: Environment
    families: dict[int, Family]

    def __call__(self, arm: int, rng: np.random.Generator) -> Floats:
        means = self.environment.means[arm]
        values = np.empty(len(means))
        if len(self.families) < len(means):
            draw(self.environment, arm, rng.standard_normal(len(means)), values)
        for c, family in self.families.items():
            values[c] = family.draw(means[c], rng)
        return values


def new_environment(
    means: Floats, law: ResolvedNoise, assumed: ResolvedNoise
) -> Environment | OwnEnvironment:
    """Draw from `law`, with independent objectives where it leaves their dependence open.

    Raises:
        ValueError: If it gives samples that the `assumed` noise rules out.
    """
    law.check_means(means)
    kinds = np.array([BERNOULLI if f.binary else POISSON if f.poisson else GAUSSIAN for f in law.families])
    factors = np.ascontiguousarray(law.divergence.factors)
    _check_support(means, law, assumed)
    if assumed.exact_directions is not None and np.abs(assumed.exact_directions @ factors).max() > 1e-6:
        raise ValueError("draw gives samples that leave the range of the covariance in noise")
    cuts = np.full(means.shape, np.nan)
    if (kinds != GAUSSIAN).any():
        from scipy.special import ndtri, pdtr

        rates, counts = means[:, kinds == BERNOULLI], means[:, kinds == POISSON]
        cuts[:, kinds == BERNOULLI] = ndtri(rates)
        cuts[:, kinds == POISSON] = pdtr(np.floor(counts), counts)
    environment = Environment(kinds.astype(np.int64), means, factors, cuts)
    own = {c: laws.family for c, laws in enumerate(law.families) if isinstance(laws, OwnLaws)}
    return OwnEnvironment(environment, own) if own else environment


def _check_support(means: Floats, law: ResolvedNoise, assumed: ResolvedNoise) -> None:
    for c, (drawn, allowed) in enumerate(zip(law.families, assumed.families, strict=True)):
        varies = law.sigma[:, c] != 0
        if isinstance(drawn, OwnLaws):  # Its samples are told, and checked then.
            continue
        if drawn.binary:
            possible = not allowed.impossible(np.array([0.0, 1.0])).any()
        elif drawn.poisson:
            possible = allowed.low <= 0 and allowed.high == math.inf
        else:
            unlimited = allowed.low == -math.inf and allowed.high == math.inf
            possible = (unlimited or not varies.any()) and not allowed.impossible(means[:, c]).any()
        if not possible or (varies & (assumed.sigma[:, c] == 0)).any():
            raise ValueError(f"draw gives values in objective {c} that noise says cannot happen")


@jit_inline
def _poisson_quantile(mean: float, up_to_mode: float, noise: float) -> float:
    """The count at which the Poisson distribution function reaches Φ(noise), by a walk from the mode."""
    if mean > LARGE_MEAN:  # The expansion of Cornish and Fisher.
        root = math.sqrt(mean)
        return np.floor(mean + root * noise + (2 + noise**2) / 6 - noise * (2 + noise**2) / (72 * root))
    count = np.floor(mean)
    mass = math.exp(count * math.log(max(mean, 1.0)) - mean - math.lgamma(count + 1))
    missing = 0.5 * math.erfc(-noise / math.sqrt(2)) - up_to_mode
    while count > 0 and missing <= -mass and mass > 1e-18:
        missing += mass
        mass *= count / mean
        count -= 1
    while missing > 0 and mass > 1e-18:
        count += 1
        mass *= mean / count
        missing -= mass
    return count


@jit_inline
def draw(environment: Environment, arm: int, noise: Floats, values: Floats) -> None:
    """Fill `values` with the sample of an arm that this standard normal noise gives."""
    for c in range(len(noise)):
        if environment.kinds[c] == GAUSSIAN:
            deviation = 0.0
            for n in range(len(noise)):
                deviation += environment.factors[arm, c, n] * noise[n]
            values[c] = environment.means[arm, c] + deviation
        elif environment.kinds[c] == BERNOULLI:
            values[c] = noise[c] < environment.cuts[arm, c]
        else:
            values[c] = _poisson_quantile(environment.means[arm, c], environment.cuts[arm, c], noise[c])


@jit
def draw_rows(environment: Environment, arms: Ints, noise: Floats) -> Floats:
    """A sample of each of these arms, from a row of noise each."""
    values = np.empty(noise.shape)
    for row in range(len(arms)):
        draw(environment, arms[row], noise[row], values[row])
    return values
