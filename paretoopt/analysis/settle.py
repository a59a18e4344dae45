"""From a table to a result: its intervals refute the alternatives, at one look or at many."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paretoopt.analysis.explanation import advice_on, rests_on, scope_of
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.choice import Chooser
from paretoopt.analysis.next_samples import demand
from paretoopt.analysis.ranking import top_of_ranking
from paretoopt.analysis.region import Region
from paretoopt.analysis.samples import Samples
from paretoopt.analysis.statuses import any_of_front, arm_statuses
from paretoopt.analysis.units import by_units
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


def settle(
    table: ParsedTable, settings: Settings, *, declared: bool, pooled: bool, many_looks: bool
) -> Result:
    """`declared` says whether the noise model of the settings is the user's own."""
    values = settings.noise.clipped(table.values)
    zero_or_one = np.logical_and.reduce(np.isin(values, (0, 1)) | np.isnan(values))
    table = replace(table, values=values)
    if (sums := table.summaries) is not None:  # The spread of 0 and 1 follows from their mean.
        variances = np.abs(values * (1 - values)) * sums.counts / np.maximum(sums.counts - 1, 1)
        binary = [family.binary for family in settings.noise.families]
        table = replace(table, summaries=replace(sums, sds=np.where(binary, np.sqrt(variances), sums.sds)))
    averaged, unit_sizes = by_units(table)
    samples = Samples(averaged, zero_or_one, unit_sizes)
    chooser = Chooser(samples, settings, declared, pooled)
    region = Region(chooser, settings, many_looks)
    centres, means, low, high = _single_means(chooser, settings, many_looks, bool(region.limited))
    verdict = _verdict(region, centres, settings)
    needed = demand(region, verdict, samples.counts) if many_looks and verdict.open else np.zeros(region.arms)
    rates = tuple(c for c, one in enumerate(chooser.assumed) if one.family is not None and one.family.binary)
    scales = scales_of(settings.problem, settings.shape[1], settings.objectives, rates)
    notes = [note for method in (*region.compared, *region.limited) for note in method.notes]
    approximate = not region.proved or bool(table.notes)
    return Result(
        answer=verdict.answer,
        answer_names=answer_names(verdict.answer, settings.arms),
        samples=int(samples.counts.sum()),
        counts=samples.counts,
        means=means,
        low=low,
        high=high,
        done=not verdict.open,
        proven=not (verdict.open or approximate),
        approximate=approximate,
        rule="many-looks" if many_looks else "once",
        delta=settings.delta,
        open=verdict.open,
        status=verdict.status,
        log_evidence=None,
        remaining=int(needed.sum()),
        remaining_by_arm=needed,
        advice=advice_on(region, table, settings, many_looks) if verdict.open else None,
        arms=settings.arms,
        objectives=settings.objectives,
        history=History(np.empty(0, np.int64), np.empty((0, 1))),
        problem=settings.problem,
        facts=verdict.facts,
        notes=(*table.notes, *dict.fromkeys(notes)),
        method=rests_on(region, table, many_looks),
        scope=scope_of(region, table),
        _rates=rates,
        _own_differences=_OfRegion(region, scales, verdict.rivals, settings) if region.compared else None,
    )


def _single_means(chooser: Chooser, settings: Settings, many_looks: bool, limited: bool) -> Floats:
    """Four K×d arrays: the estimates that rank the arms, those that are shown, and the bounds on those.

    Where blocks are incomplete, the first are adjusted for them. The second are too, unless the objective
    has limits, near which a sum of effects makes no sense. The bounds are a family of their own.
    They get checks of their own only if single means are `limited` by the question.
    """
    axes = np.eye(settings.shape[1])
    noisy = sum(not chooser.is_exact(weights) for weights in axes)
    level = Level(settings.delta / max(noisy, 1), settings.shape[0], many_looks)
    columns = []
    for weights, assumed, declared in zip(axes, chooser.assumed, settings.noise.families, strict=True):
        method, family = chooser.method(weights, level, of_means=limited), assumed.family or declared
        plain = (
            not family.gaussian
            and method.score.blocked is not None
            and not method.score.blocked.layout.complete
        )
        shown = method.score.own.means if plain else method.centres
        columns.append(np.clip([method.centres, shown, *method.means()], family.low, family.high))
    return np.transpose(columns, (1, 2, 0))


def _verdict(region: Region, means: Floats, settings: Settings) -> Verdict:
    problem = settings.problem
    if is_built_in(problem):
        if isinstance(problem, ParetoFront | ConstrainedParetoFront | Thresholding | BeatsControl):
            return arm_statuses(region, settings)
        if isinstance(problem, ParetoSubset):
            return any_of_front(arm_statuses(region, settings), problem.k, settings)
        return top_of_ranking(region, means, settings)
    from paretoopt.analysis.tree import refute_tree  # It loads the oracle and CVXPY.

    return refute_tree(region, means, settings)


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

    def _closest(self, arm: int, among: list[int]) -> int:
        if not among or self._rivals[arm] in among:
            return int(self._rivals[arm])
        centres = self._methods[0][0].centres
        return among[int(np.abs(centres[among] - centres[arm]).argmin())]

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
