"""Which method serves a score. The design, the model and the checks decide, and no lead's size does."""

from __future__ import annotations

import numpy as np

from paretoopt.analysis.assumptions import MANY_UNITS, Assumed, assumptions
from paretoopt.analysis.dependence.regrouping import Regrouping
from paretoopt.analysis.dependence.signs import Signs
from paretoopt.analysis.methods.base import Level, Method, Widest
from paretoopt.analysis.methods.clusters import Clustered, Stratified
from paretoopt.analysis.methods.gaussian import KnownVariance, Paired, Pooled, Student, Welch
from paretoopt.analysis.methods.mixtures import CountMixtures, GaussianMixtures, RangeMixtures
from paretoopt.analysis.methods.ranges import Betting
from paretoopt.analysis.methods.rates import Events, Fisher, McNemar
from paretoopt.analysis.samples import Rows, Samples, Score
from paretoopt.learning.settings import Settings
from paretoopt.noise.laws import Laws
from paretoopt.notes import wording
from paretoopt.notes.column import Finding
from paretoopt_solvers.arrays import Floats


class Chooser:
    """The methods for one table."""

    def __init__(self, samples: Samples, settings: Settings, declared: bool, pooled: bool) -> None:
        self._samples, self._table, self._settings = samples, samples.table, settings
        self._declared = declared
        self.assumed = assumptions(samples, settings, declared, pooled)
        self._signs = Signs(samples, settings.noise, self.assumed)
        self._seen: dict[tuple[bytes, bool], list[Regrouping]] = {}

    def is_exact(self, weights: Floats) -> bool:
        """Whether a score is declared to have no noise in any arm, so that it needs no share of δ."""
        return bool(self._signs.exact_arms(weights).all())

    def method(self, weights: Floats, level: Level, *, of_means: bool, control: int | None = None) -> Method:
        """The model's own method, widened by one more for each sign that the rows are not independent."""
        score = self._samples.score(weights)
        if self.is_exact(weights):
            return KnownVariance(score, level, np.zeros(len(score.means)))
        involved = np.flatnonzero(weights).tolist()
        assumed = [self.assumed[c] for c in involved]
        rows = self._samples.rows(score)
        key = (weights / weights[involved[0]] + 0.0).tobytes(), of_means
        if key not in self._seen:
            self._seen[key] = list(self._signs.regroupings(score, rows, of_means))

        def note(finding: Finding, outcome: str) -> str:
            seen = wording.seen(finding, involved[0], self._settings.objectives, self._settings.arms)
            return f"{seen}{', in a weighted sum' * (len(involved) > 1)}, so {outcome}."

        methods = [self._of_design(score, level, rows) or self._of_model(score, level, assumed, control)]
        if isinstance(methods[0], Student) and self._table.failures.keys() & involved:
            # Folds and units get t intervals, which do not allow for a failure that has not come yet.
            families = [self._settings.noise.families[c] for c in involved]
            if all(family.ranged for family in families):
                methods.append(Betting(score, level, *_range_of(score, families)))
        notes = [sentence for one in assumed for sentence in one.notes]
        for one in self._seen[key]:
            method = (Stratified if one.strata else Clustered)(score, level, rows, one.labels)
            # The first method gives the estimates. A lead that is reversed within strata is no best guess.
            reverses = one.strata and method.leads(0.0, score.means[:, None] < score.means)[1].any()
            methods.insert(0 if reverses else len(methods), method)
            notes.append(note(one.finding, one.outcome))
        if zeros := self._signs.only_zeros(score, rows):
            outcome = (
                "a rare outcome may be yet to come, and it has no interval. Give the objective a range with "
                "noise=Bounded(LOW, HIGH, clip=True) (--noise clipped:LOW:HIGH), or if it is exact, sigma 0"
            )
            notes.append(note(zeros, outcome))
        unknown = np.isin(np.arange(len(score.means)), zeros.arms if zeros else ())
        return Widest(methods, unknown, notes) if notes or len(methods) > 1 else methods[0]

    def _of_design(self, score: Score, level: Level, rows: Rows) -> Method | None:
        """The method that the table's form calls for, where that is not the noise model's own."""
        table, involved = self._table, np.flatnonzero(score.weights).tolist()
        if table.unit is not None and (table.block is not None or table.summaries is not None):
            return Clustered(score, level, rows, table.unit[rows.index])
        if rows.block is not None:
            return (
                Stratified(score, level, rows, rows.block)
                if self._signs.is_counted_rate(score, rows)
                else None
            )
        bare = any(map(self._samples.is_bare, involved))
        if bare and (len(involved) > 1 or self._signs.bare_variances(involved[0], rows) is None):
            return Clustered(score, level, rows, np.arange(len(rows.arm)))
        return None

    def _of_model(self, score: Score, level: Level, assumed: list[Assumed], control: int | None) -> Method:
        families = [one.family for one in assumed if one.family is not None]
        declared = len(families) == len(assumed)
        gaussian = declared and all(family.gaussian for family in families)
        if declared and score.overlap == 1 and (method := self._exact_method(score, level, families)):
            return method
        if all(one.pooled for one in assumed):
            pooled = Pooled(score, level, control, np.any([one.noisy for one in assumed], axis=0))
            pooled.proved &= gaussian
            return pooled
        if score.blocked is not None:
            return Paired(score, level, gaussian)
        if gaussian and level.many_looks and score.alike:
            return GaussianMixtures(score, level, None)
        return Welch(score, level, gaussian)

    def _exact_method(self, score: Score, level: Level, families: list[Laws]) -> Method | None:
        """The method of a model that leaves no variance to estimate, if there is one."""
        alone = score.blocked is None
        single = families[0] if len(families) == 1 else None
        if alone and all(family.gaussian and family.known_scale for family in families):
            kind = GaussianMixtures if level.many_looks else KnownVariance
            return kind(score, level, self._declared_variances(score.weights))
        if alone and single and single.poisson:
            return (CountMixtures if level.many_looks else Events)(score, level)
        if not all(family.ranged for family in families):
            return None
        if single and single.binary and not level.many_looks and self._table.unit is None:
            if alone:
                return Fisher(score, level)
            if score.cell_sizes == (1, 1):
                return McNemar(score, level)
            few_tasks = self._signs.blocks_are_tasks and score.own.counts.min() < MANY_UNITS
            if self._table.summaries is not None and not (self._declared or few_tasks):
                return None  # Counted rates that were not declared are taken as they come.
        bets = RangeMixtures if alone and level.many_looks else Betting
        return bets(score, level, *_range_of(score, families))

    def _declared_variances(self, weights: Floats) -> Floats:
        """For each arm, the variance of a weighted sum, or the most that any dependence allows."""
        noise = self._settings.noise
        if noise.jointly_known:
            return noise.covariance_along(weights[None])[:, 0, 0]
        return (noise.sigma[:, weights != 0] @ np.abs(weights[weights != 0])) ** 2


def _range_of(score: Score, families: list[Laws]) -> tuple[float, float]:
    """The least and the greatest value of a score whose objectives have these ranges."""
    limits = np.array([[family.low, family.high] for family in families])
    ends = limits * score.weights[score.weights != 0, None]
    return ends.min(axis=1).sum(), ends.max(axis=1).sum()
