"""The checks of a list of observations against the noise model."""

from typing import NamedTuple

import numpy as np

from paretoopt.noise.family import OwnLaws
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.notes import order, shape, ties, wording
from paretoopt.notes.column import Column, Finding
from paretoopt_solvers.arrays import Floats, Ints


class _Model(NamedTuple):
    """What the checks need to know of one objective's noise model."""

    gaussian: bool
    spelling: wording.Spelling


def _model(noise: ResolvedNoise, c: int) -> _Model:
    """Where σ differs between the arms, the spelling has the greatest, since a flag's list takes one."""
    family = noise.families[c]
    if family.gaussian:
        return _Model(
            True, wording.gaussian(noise.sigma[:, c].max()) if family.known_scale else wording.UNKNOWN
        )
    if isinstance(family, OwnLaws):
        return _Model(False, wording.Spelling(repr(family.family), "MODEL"))
    if family.poisson:
        return _Model(False, wording.POISSON)
    if family.binary:
        return _Model(False, wording.BERNOULLI)
    return _Model(False, wording.bounded(f"{family.low:.12g}", f"{family.high:.12g}", clip=family.clip))


def long_tail(column: Column) -> Finding | None:
    return shape.skew(column) or shape.heavy_tails(column) or shape.outlier(column)


def not_gaussian(column: Column) -> list[Finding | None]:
    if few := ties.few_values(column):
        return [few] if few.kind == "binary" else [few, ties.constant(column)]
    tail = ties.atom(column) or long_tail(column)
    return [ties.constant(column), tail, shape.spread(column)]


def _not_in_random_order(column: Column) -> list[Finding | None]:
    """An arm that drifts is autocorrelated too, which needs no second note."""
    trend, serial = order.trend(column), order.autocorrelation(column)
    if trend is None or serial is None:
        return [trend, serial]
    explained = not len(trend.arms) or np.isin(serial.arms, trend.arms).all()
    return [trend] if explained else [trend, serial]


def _findings(column: Column, model: _Model) -> list[Finding]:
    """Copies would set off most of the other checks, so they hide them."""
    if copies := ties.repeats(column):
        return [copies, *filter(None, [ties.constant(column)] if model.gaussian else [])]
    findings = not_gaussian(column) if model.gaussian else []
    if model.spelling == wording.POISSON:
        findings.append(shape.dispersion(column))
    return list(filter(None, findings + _not_in_random_order(column)))


def find_notes(arms: Ints, values: Floats, noise: ResolvedNoise) -> tuple[str, ...]:
    """A sentence for each sign of misfit in n observations, given in the order in which they were made.

    Args:
        arms: The position of each observation's arm.
        values: The n×d observations, before any clipping. NaN marks an objective that was not measured.
        noise: The model that they should fit. Its entries with σ = 0 are exempt.
    """
    by_arm = np.argsort(arms, kind="stable")
    objectives = noise.sigma.shape[1]
    found, mended = [], []
    for c in range(objectives):
        model, findings = _model(noise, c), []
        rows = by_arm[(noise.sigma[arms[by_arm], c] != 0) & ~np.isnan(values[by_arm, c])]
        if len(rows):
            counted = np.clip(values[rows, c], noise.low[c], noise.high[c])
            findings = _findings(Column(arms[rows], counted, noise.sigma[:, c], objectives), model)
        found += [(finding, c) for finding in findings]
        mends = (wording.MODEL_FOR[finding.kind] for finding in findings if finding.kind in wording.MODEL_FOR)
        mended.append(next(mends, model.spelling))
    # Every note gives the same model, which mends all the objectives at once.
    spelled = wording.spell_noise(mended, noise.objectives)
    return tuple(wording.sentence(finding, c, noise.objectives, noise.arms, spelled) for finding, c in found)
