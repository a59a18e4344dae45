"""What is assumed of each objective: the declared noise model, unless there is none or the data refute it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from paretoopt.analysis.samples import Rows, Samples
from paretoopt.learning.settings import Settings
from paretoopt.noise.bernoulli import Binary
from paretoopt.noise.bounded import Range
from paretoopt.noise.gaussian import UnknownVariance
from paretoopt.noise.laws import Laws
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.notes import checks, shape, wording
from paretoopt.notes.column import LEVEL, Column, Finding
from paretoopt_solvers.arrays import Bools, Floats

MANY_UNITS = 30
"""Fewer blocks or units than this can miss a rare kind of them, so a rate's means there keep their range."""
_FEW_NOISY = 0.1
"""If no greater share of the arms is too noisy to be pooled, the others still are."""


@dataclass(frozen=True, eq=False)
class Assumed:
    """Of one objective."""

    family: Laws | None
    """None if nothing is assumed of the law."""
    pooled: bool
    noisy: Bools
    """The arms that vary too much for the pooled variance."""
    notes: tuple[str, ...]


def assumptions(samples: Samples, settings: Settings, declared: bool, pooled: bool) -> list[Assumed]:
    """One for each objective. Only what is declared can be refuted, and only that gets a note."""
    return [_assumed(samples, c, settings, declared, pooled) for c in range(settings.shape[1])]


def _assumed(samples: Samples, c: int, settings: Settings, declared: bool, pooled: bool) -> Assumed:
    score, noise = samples.objectives[c], settings.noise
    family = _of_units(noise, c, samples) if declared else None
    noisy, notes = np.zeros(settings.shape[0], bool), []
    pooled = pooled and not (family is not None and family.ranged)

    def note(finding: Finding, outcome: str) -> None:
        notes.append(f"{wording.seen(finding, c, settings.objectives, settings.arms)}, so {outcome}.")

    if family is not None and (finding := _misfit(samples, c, family, noise)):
        note(finding, "its noise model was set aside")
        family = None
    if family is None and _is_rate(samples, c):
        return Assumed(Binary(0.0, 1.0), False, noisy, tuple(notes))
    if pooled and noise.sigma[:, c].all():
        if finding := _misfit(samples, c, UnknownVariance(), noise):
            note(finding, "its variance was not pooled")
            pooled = False
        elif finding := shape.unequal_spread(*score.spreads(), settings.shape[1]):
            noisy[finding.arms] = True
            pooled = noisy.mean() <= _FEW_NOISY
            note(finding, "such an arm keeps its own variance" if pooled else "its variance was not pooled")
    return Assumed(family, pooled, noisy, tuple(notes))


def _of_units(noise: ResolvedNoise, c: int, samples: Samples) -> Laws | None:
    """What the declared law of a row says of the mean of a unit's rows."""
    family = noise.families[c]
    if samples.table.unit is None or not noise.sigma[:, c].any():
        return family
    if family.ranged:
        return Range(family.low, family.high)
    return UnknownVariance() if family.gaussian else None


def _is_rate(samples: Samples, c: int) -> bool:
    """Whether every sample is 0 or 1. Many means of several such samples are taken as they come instead."""
    score, sums = samples.objectives[c], samples.table.summaries
    if sums is not None:
        return c in sums.rates
    if not samples.zero_or_one[c]:
        return False
    single = score.cell_sizes == (1, 1) and np.isin(samples.rows(score).values, (0, 1)).all()
    return bool(single or score.own.counts.min() < MANY_UNITS)


def column_of(rows: Rows, sigma: Floats, objectives: int) -> Column | None:
    """The values that a check looks at, arm by arm. With blocks they are residuals, in the blocks' order."""
    telling = sigma[rows.arm] != 0
    if rows.block is not None and rows.within_blocks:
        # A row that is alone in its block has no residual, and those of two arms mirror each other.
        telling &= (np.bincount(rows.block)[rows.block] > 1) & ((rows.arm == 0) | (len(sigma) > 2))
    kept = np.flatnonzero(telling)
    keys = rows.arm if rows.block is None else rows.arm * (rows.block.max() + 1) + rows.block
    kept = kept[np.argsort(keys[kept], kind="stable")]
    values = rows.values if rows.block is None else rows.residuals
    return Column(rows.arm[kept], values[kept], sigma, objectives) if len(kept) else None


def _misfit(samples: Samples, c: int, family: Laws, noise: ResolvedNoise) -> Finding | None:
    """The plainest sign that an objective's values are not from this family."""
    score, objectives = samples.objectives[c], len(noise.families)
    sigma = noise.sigma[:, c] if family.known_scale else np.where(noise.sigma[:, c] == 0, 0.0, np.nan)
    if not (family.gaussian or family.poisson) or not sigma.any():
        return None
    own = score.own
    flat = np.flatnonzero((own.scatters == 0) & (own.counts > 1) & np.isnan(sigma))
    if len(flat) and not samples.is_bare(c):
        return Finding("constant", flat, "shows no spread")
    if samples.table.summaries is not None:
        return _misfit_of_summaries(samples, c, family, sigma)
    rows = samples.rows(score)
    if (column := column_of(rows, sigma, objectives)) is None:
        return None
    if rows.block is not None:
        if not family.gaussian:
            return None
        if score.cell_sizes == (1, 1) and samples.zero_or_one[c] and len(rows.values) >= 8:
            return Finding("binary", column.arms[:0], "is always 0 or 1")
        found = checks.long_tail(column)
        return found and replace(found, seen=f"{found.seen}, in its residuals from the blocks")
    if family.poisson:
        return shape.dispersion(column)
    # With no spread anywhere, a declared σ is the only scale there is, and errs on the wide side.
    return next(filter(None, checks.not_gaussian(column)), None) if column.varies.any() else None


def _misfit_of_summaries(samples: Samples, c: int, family: Laws, sigma: Floats) -> Finding | None:
    """All that summaries can show is that they are rates, or that their spread is above the model's."""
    own, sums = samples.objectives[c].own, samples.table.summaries
    assert sums is not None
    if family.gaussian and c in sums.rates:
        return Finding("binary", np.empty(0, np.int64), "is a rate")
    if samples.table.block is not None or c in sums.bare or c in sums.rates:
        return None
    allowed = own.means if family.poisson else sigma**2
    tested = (allowed > 0) & (own.counts > 1)
    ratios = own.scatters / np.where(tested, allowed * (own.counts - 1), np.inf)
    p_values = chdtrc(np.maximum(own.counts - 1, 1), ratios * (own.counts - 1))
    found = np.flatnonzero((p_values < LEVEL / len(ratios)) & (ratios >= shape.SPREAD**2))
    if not len(found):
        return None
    return Finding("spread", found, f"has {ratios[found[0]]:.3g} times the variance that its model allows")
