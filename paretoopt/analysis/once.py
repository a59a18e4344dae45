"""A table looked at once, through classical simultaneous intervals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paretoopt.analysis.doubts import advice_on, notes_on
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.choice import is_exact, method_for
from paretoopt.analysis.region import Region
from paretoopt.analysis.samples import Samples
from paretoopt.analysis.statuses import any_of_front, arm_statuses
from paretoopt.analysis.verdict import Verdict
from paretoopt.inputs import answer_names
from paretoopt.learning.differences import Differences, Scale, scales_of
from paretoopt.learning.result import History, Result
from paretoopt.learning.settings import Settings
from paretoopt.problems import BeatsControl, ConstrainedParetoFront, ParetoSubset, Thresholding
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.problems.resolve import is_built_in
from paretoopt.tables.sheet import ParsedTable
from paretoopt_solvers.arrays import Floats, Ints


def look_once(table: ParsedTable, settings: Settings, pooled: bool) -> Result:
    noise = settings.noise
    samples = Samples(table, noise)
    region = Region(samples, settings, pooled)
    noisy = sum(not is_exact(score.weights, noise) for score in samples.objectives)
    level = Level(settings.delta / max(noisy, 1), settings.shape[0])
    singles = [method_for(score, level, noise, pooled) for score in samples.objectives]
    means = np.clip(np.transpose([method.centres for method in singles]), noise.low, noise.high)
    low, high = np.clip(
        np.transpose([method.means() for method in singles], (1, 2, 0)), noise.low, noise.high
    )
    verdict = _verdict(region, means, settings)
    rates = tuple(c for c, family in enumerate(noise.families) if family.binary)
    scales = scales_of(settings.problem, settings.shape[1], settings.objectives, rates)
    return Result(
        answer=verdict.answer,
        answer_names=answer_names(verdict.answer, settings.arms),
        samples=int(samples.counts.sum()),
        counts=samples.counts,
        means=means,
        low=low,
        high=high,
        done=not verdict.open,
        proven=not verdict.open and not region.caveats,
        rule="once",
        delta=settings.delta,
        open=verdict.open,
        status=verdict.status,
        log_evidence=None,
        remaining=0,
        advice=advice_on(region, settings) if verdict.open else None,
        arms=settings.arms,
        objectives=settings.objectives,
        history=History(np.empty(0, np.int64), np.empty((0, 1))),
        problem=settings.problem,
        facts=verdict.facts,
        notes=(*table.notes, *notes_on(table, samples, region, settings, pooled)),
        method=_described(region, in_blocks=table.block is not None),
        _rates=rates,
        _own_differences=_OfRegion(region, scales, verdict.rivals, settings) if region.compared else None,
    )


def _verdict(region: Region, means: Floats, settings: Settings) -> Verdict:
    problem = settings.problem
    if is_built_in(problem):
        if isinstance(problem, ParetoFront | ConstrainedParetoFront | Thresholding | BeatsControl):
            return arm_statuses(region, settings)
        if isinstance(problem, ParetoSubset):
            return any_of_front(arm_statuses(region, settings), problem.k)
    from paretoopt.analysis.tree import refute_tree  # It loads the oracle and CVXPY.

    return refute_tree(region, means, settings)


def _described(region: Region, in_blocks: bool) -> str:
    """The methods, what they assume, and how far their level can be trusted."""
    compared, limited = (
        [m for m in methods if not m.exact.all()] for methods in (region.compared, region.limited)
    )
    names = dict.fromkeys([*(m.name for m in compared), *(m.name_for_means for m in limited)])
    if not names:
        return "One look, at values that are declared to be exact."
    laws = dict.fromkeys(method.assumes for method in (*compared, *limited))
    units = "the blocks are independent draws" if in_blocks else "all samples are independent"
    caveats = region.caveats
    return (
        f"One look, with {' and '.join(names)}, and Bonferroni's correction. "
        f"This assumes that the sample sizes were fixed beforehand, that {units}, and that the values are "
        f"{' or, by objective, '.join(laws)}. "
        + (
            f"The level is approximate: {'; '.join(caveats)}."
            if caveats
            else "The verdict's level is exact or conservative."
        )
    )


class _OfRegion(Differences):
    """The very intervals that the verdict rests on, turned back into the objectives' own signs."""

    def __init__(self, region: Region, objectives: Sequence[Scale], rivals: Ints, settings: Settings) -> None:
        self._methods: list[tuple[Method, float]] = []
        scales = []
        for method, weights in zip(region.compared, region.contrasts.compared, strict=True):
            terms = [(objectives[c], weights[c]) for c in np.flatnonzero(weights).tolist()]
            if len(terms) == 1 and abs(terms[0][1]) == 1:
                self._methods.append((method, terms[0][1]))
                scales.append(terms[0][0])
            else:
                self._methods.append((method, 1.0))
                name = " ".join(f"{weight:+.4g}·{scale.name}" for scale, weight in terms)
                scales.append(Scale(name.removeprefix("+"), 1.0))
        self._rivals = rivals
        super().__init__(region.arms, scales, settings.problem)

    @property
    def rivals(self) -> Ints:
        return self._rivals

    def between(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        columns = []
        for method, sign in self._methods:
            first, second = (a, b) if sign > 0 else (b, a)
            columns.append(
                [
                    method.estimates(first, second)[0],
                    method.lower(first, second),
                    -method.lower(second, first),
                ]
            )
        gaps, low, high = np.transpose(columns, (1, 2, 0)) + 0.0
        return gaps, low, high
