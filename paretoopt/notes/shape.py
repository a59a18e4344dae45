"""Tails, skew and spread that the noise model does not allow."""

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, stdtr

from paretoopt.notes.column import LEVEL, Column, Finding
from paretoopt_solvers.arrays import Bools, Floats

# With enough rows any misfit is significant. These are the least that get a note.
_SKEWNESS = 0.7
_EXCESS_KURTOSIS = 1.0
SPREAD = 1.3

_PAIRS = 5
_ROUGHNESS = 10
"""The tail of the χ² law is multiplied by this, since that of the dispersion of few events is heavier."""


def outlier(column: Column) -> Finding | None:
    """Grubbs' test: an arm's farthest value, against the mean and the spread of its other values."""
    n = np.maximum(column.counts, 3)
    squares = np.maximum.reduceat(column.residuals**2, column.starts)
    # Both are in units of the arm's standard deviation. Rounding can hide a step of the others' spread.
    distance = np.sqrt(squares * n / (n - 1))
    step = column.step / np.maximum(column.sd, 1e-6 * column.step)
    spread = np.sqrt(np.maximum(n - distance**2, 0) / (n - 2) + step**2)
    t = distance / np.maximum(spread, 1e-6)
    found = column.significant(2 * n * stdtr(n - 2, -t), column.counts > 2)
    if not len(found):
        return None
    first = found[0]
    rows = slice(column.starts[first], column.starts[first] + n[first])
    value = column.values[rows][np.abs(column.residuals[rows]).argmax()]
    seen = f"has a heavy tail, with {value:g} far from the rest of its {n[first]:,} rows"
    return Finding("tail", column.arms[found], seen)


def skewness_z(skewness: Floats, n: Floats) -> Floats:
    """D'Agostino's transformation of the sample skewness to a standard normal, for n ≥ 8."""
    scaled = skewness * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    kurtosis = 3 * (n**2 + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w_squared = np.sqrt(2 * (kurtosis - 1)) - 1
    return np.arcsinh(scaled * np.sqrt((w_squared - 1) / 2)) / np.sqrt(np.log(w_squared) / 2)


def kurtosis_z(kurtosis: Floats, n: Floats) -> Floats:
    """Anscombe and Glynn's transformation of the sample kurtosis to a standard normal, for n ≥ 20."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    scaled = (kurtosis - 3 * (n - 1) / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n**2 - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    denominator = np.maximum(1 + scaled * np.sqrt(2 / (a - 4)), 0.1)  # Below it, the tails are very light.
    return (1 - 2 / (9 * a) - np.cbrt((1 - 2 / a) / denominator)) / np.sqrt(2 / (9 * a))


def _moment(
    column: Column, z: Floats, size: Floats, tested: Bools, least: float, text: str
) -> Finding | None:
    """The arms whose moment is significant and at least `least`, or else all of them by Stouffer's sum."""
    found = column.significant(ndtr(-z), tested & (size >= least))
    if len(found):
        return Finding("tail", column.arms[found], text.format(size[found[0]]))
    if not tested.any():
        return None
    mean, together = size[tested].mean(), z[tested].sum() / np.sqrt(tested.sum())
    if mean >= least and ndtr(-together) < column.level:
        return Finding("tail", column.arms[:0], text.format(mean))
    return None


def skew(column: Column) -> Finding | None:
    """A long tail on one side."""
    n, tested = np.maximum(column.counts, 8.0), column.varies & (column.counts >= 8)
    skewness = column.sums(column.residuals**2 * column.residuals) / n
    z = skewness_z(skewness, n)
    right = _moment(column, z, skewness, tested, _SKEWNESS, "has a heavy upper tail, with skewness {:.1f}")
    text = "has a heavy lower tail, with skewness -{:.1f}"
    return right or _moment(column, -z, -skewness, tested, _SKEWNESS, text)


def heavy_tails(column: Column) -> Finding | None:
    """Long tails on either side."""
    n, tested = np.maximum(column.counts, 20.0), column.varies & (column.counts >= 20)
    kurtosis = column.sums(np.square(column.residuals**2)) / n
    text = "has heavy tails, with excess kurtosis {:.1f}"
    return _moment(column, kurtosis_z(kurtosis, n), kurtosis - 3, tested, _EXCESS_KURTOSIS, text)


def spread(column: Column) -> Finding | None:
    """The χ² test of the variance against a declared σ, for each arm and for all together."""
    freedom = column.counts - 1
    if np.isnan(column.sigma).any() or not freedom.any():
        return None
    ratio = np.minimum(column.sd, 1e100 * column.sigma) / column.sigma
    scatter = freedom * ratio**2
    found = column.significant(chdtrc(np.maximum(freedom, 1), scatter), ratio >= SPREAD)
    if len(found):
        sd, sigma = column.sd[found[0]], column.sigma[found[0]]
        seen = f"has a standard deviation of {sd:.3g}, where sigma is declared as {sigma:.3g}"
        return Finding("spread", column.arms[found], seen)
    pooled = np.sqrt(scatter.sum() / freedom.sum())
    if pooled >= SPREAD and chdtrc(freedom.sum(), scatter.sum()) < column.level:
        seen = f"has a standard deviation of {pooled:.2g} times the declared sigma"
        return Finding("spread", column.arms[:0], seen)
    return None


def dispersion(column: Column) -> Finding | None:
    """Fisher's test of the variance of counts against their mean, for each arm and for all together.

    Its χ² law is rough for rare events, so an arm is tested once a few pairs of them should share a row.
    """
    means = column.sums(column.values) / column.counts
    freedom = np.where(column.counts * means**2 >= 2 * _PAIRS, column.counts - 1, 0)
    if not freedom.any():
        return None
    ratio = column.sd**2 / np.where(freedom > 0, means, np.inf)
    p_values = _ROUGHNESS * chdtrc(np.maximum(freedom, 1), freedom * ratio)
    found = column.significant(p_values, ratio >= SPREAD**2)
    if len(found):
        return Finding(
            "dispersion", column.arms[found], f"has a variance of {ratio[found[0]]:.3g} times its mean"
        )
    pooled = freedom @ ratio / freedom.sum()
    if pooled >= SPREAD**2 and _ROUGHNESS * chdtrc(freedom.sum(), freedom @ ratio) < column.level:
        return Finding("dispersion", column.arms[:0], f"has a variance of {pooled:.3g} times its mean")
    return None


def unequal_spread(scatters: Floats, freedom: Floats, objectives: int) -> Finding | None:
    """The F test of each arm's variance against the others'."""
    others, others_freedom = scatters.sum() - scatters, freedom.sum() - freedom
    tested = np.flatnonzero((freedom > 0) & (others_freedom > 0) & (scatters > 0))
    if not len(tested):
        return None
    variances = scatters[tested] / freedom[tested]
    ratios = variances / np.maximum(others[tested] / others_freedom[tested], 1e-12 * variances)
    p_values = np.where(ratios >= SPREAD**2, fdtrc(freedom[tested], others_freedom[tested], ratios), 1.0)
    found = np.argsort(p_values)[: np.count_nonzero(p_values < LEVEL / objectives / len(tested))]
    if not len(found):
        return None
    seen = f"has {np.sqrt(ratios[found[0]]):.2g} times the standard deviation of the others"
    return Finding("spread", tested[found], seen)
