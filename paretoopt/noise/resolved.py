"""A noise model spelled out for K arms and d objectives."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from paretoopt.inputs import Names, as_names, in_order, is_labelled, mention
from paretoopt.noise.covariance import exact_directions, factorise
from paretoopt.noise.laws import Laws, Moments
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.own_divergence import OwnDivergence

Axis: TypeAlias = tuple[int, Names]
"""The number of the arms or of the objectives, and their names."""


class Model(ABC):
    """What a user passes as `noise=`."""

    @abstractmethod
    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        """The model for all the objectives. The result needs no names."""

    def _resolve_one(self, arms: Axis) -> ResolvedNoise:
        """The model for one objective, where a list gives one for each."""
        return self._resolve(arms, (1, None))

    def _arguments(self) -> dict[str, Any]:
        """The JSON data from which the class makes this model again. Stored studies hold it.

        It is passed to the class by keyword, so an argument that is left out falls back to its default.
        """
        return {}


Noise: TypeAlias = Model | Sequence[Model] | Mapping[Any, Model]


@dataclass(frozen=True, eq=False)
class ResolvedNoise:
    """What is assumed of each sample."""

    families: tuple[Laws, ...]
    """One for each objective."""
    sigma: Floats
    """K×d: the standard deviation if it is known, high − low for a range, 1 where the mean fixes the
    spread, and else NaN. 0 marks an entry that is measured exactly."""
    independent: bool = False
    """Whether the objectives of one sample are asserted to be independent."""
    cov: Floats | None = None
    """K×d×d, if the samples are jointly Gaussian and correlated."""
    arms: Names = None
    objectives: Names = None

    @cached_property
    def low(self) -> Floats:
        return np.array([family.low for family in self.families])

    @cached_property
    def high(self) -> Floats:
        return np.array([family.high for family in self.families])

    @cached_property
    def gaussian(self) -> Bools:
        return np.array([family.gaussian for family in self.families])

    @cached_property
    def ranged(self) -> Bools:
        return np.array([family.ranged for family in self.families])

    @cached_property
    def unknown_sigma(self) -> Bools:
        """Marks the objectives that are Gaussian with an unknown σ."""
        return np.array([family.gaussian and not family.known_scale for family in self.families])

    @cached_property
    def groups(self) -> list[tuple[Laws, Any]]:
        """Each distinct family, with an index of its objectives."""
        distinct = list(dict.fromkeys(self.families))
        if len(distinct) == 1:
            return [(distinct[0], slice(None))]
        return [(one, np.flatnonzero([family == one for family in self.families])) for one in distinct]

    @cached_property
    def known_gaussian(self) -> bool:
        """Whether every objective is Gaussian with a known σ."""
        return all(family.gaussian and family.known_scale for family in self.families)

    @cached_property
    def jointly_known(self) -> bool:
        """Whether the means fix the joint law of a sample."""
        return self.known_gaussian and (self.independent or self.cov is not None or len(self.families) == 1)

    @cached_property
    def sub_gaussian(self) -> bool:
        """Whether every objective is Gaussian or has a range, as the evidence from all the data needs."""
        return all(family.gaussian or family.ranged for family in self.families)

    @cached_property
    def has_divergence(self) -> bool:
        """Whether the oracle can charge for moving a mean."""
        return all(family.has_divergence and family.known_scale for family in self.families)

    @cached_property
    def own_divergences(self) -> dict[int, OwnDivergence]:
        """The user's divergences, by objective."""
        return {c: family.own_divergence for c, family in enumerate(self.families) if family.own_divergence}

    @property
    def fixes_law(self) -> bool:
        """Whether `simulate` can draw from it, given the means."""
        return all(family.fixes_law for family in self.families)

    @cached_property
    def divergence(self) -> Divergence:
        """What the oracle charges. Where the dependence is unknown, it adds the objectives' costs."""
        if not self.has_divergence:
            raise ValueError(
                "this needs the noise's scale, which the model leaves open. Pass your estimate as "
                "noise=Gaussian(sigma=...): a number, d values or K×d values"
            )
        factor = None if self.cov is None else factorise(self.cov)
        return Divergence(self.sigma, self.low, self.high, factor, self.cov, own=self.own_divergences)

    @cached_property
    def exact_directions(self) -> Floats | None:
        """K×d×d: the combinations of noisy objectives that a singular covariance gives no variance.

        Each is a row, whose terms have unit size. The other rows are 0.
        """
        directions = None if self.cov is None else exact_directions(self.cov)
        return directions if directions is not None and directions.any() else None

    def of_objective(self, c: int) -> ResolvedNoise:
        """The model of one objective alone. It is named by its position if it has no name."""
        name = self.objectives[c] if self.objectives else str(c)
        return ResolvedNoise((self.families[c],), self.sigma[:, [c]], arms=self.arms, objectives=(name,))

    def covariance_along(self, axes: Floats) -> Floats:
        """K×m×m: the covariance of `axes` times a sample, where the joint law is known.

        The variances are raised by 10⁻¹² of their terms', so that only a row with no noisy term is exact.
        """
        variances = self.sigma**2
        cov = variances[:, :, None] * np.eye(len(self.families)) if self.cov is None else self.cov
        rounding = 1e-12 * (variances @ (axes**2).T)
        return np.ascontiguousarray(axes @ cov @ axes.T + rounding[:, :, None] * np.eye(len(axes)))

    @cached_property
    def limited(self) -> bool:
        """Whether some finite outcome is impossible, or is clipped."""
        return not all(family.gaussian for family in self.families)

    def clipped(self, values: Floats) -> Floats:
        """n×d outcomes as they count."""
        return (
            values
            if self._clips is None
            else np.where(self._clips, np.clip(values, self.low, self.high), values)
        )

    @cached_property
    def _clips(self) -> Bools | None:
        clips = np.array([family.clip for family in self.families])
        return clips if clips.any() else None

    def impossible(self, values: Floats) -> Bools:
        """Which of n×d finite outcomes the model says cannot happen."""
        impossible = np.empty(values.shape, bool)
        for family, columns in self.groups:
            impossible[:, columns] = family.impossible(values[:, columns])
        return impossible

    def check_means(self, means: Floats) -> None:
        """Refuse K×d means outside the support."""
        outside = (means < self.low) | (means > self.high)
        if outside.any():
            k, c = np.argwhere(outside)[0]
            raise ValueError(
                f"the mean of {mention('arm', k, self.arms)}, {mention('objective', c, self.objectives)} is "
                f"{means[k, c]}, outside the noise model's range [{self.low[c]:g}, {self.high[c]:g}]"
            )
        for c, own in self.own_divergences.items():
            for mean in np.unique(means[:, c]):
                own.check(mean)

    def log_factors(self, objectives: Ints, *arguments: Floats) -> Floats:
        """`Laws.log_factors`, for outcomes in these objectives."""
        if len(self.groups) == 1:
            return self.families[0].log_factors(*arguments)
        paid = np.empty(len(objectives))
        for family, columns in self.groups:
            own = np.isin(objectives, columns)
            paid[own] = family.log_factors(*(argument[own] for argument in arguments))
        return paid

    def stake_limits(self, centres: Floats) -> tuple[Floats, Floats]:
        """`Laws.stake_limits`, for K×d centres."""
        least, most = np.empty(centres.shape), np.empty(centres.shape)
        for family, columns in self.groups:
            least[:, columns], most[:, columns] = family.stake_limits(centres[:, columns])
        return least, most

    def guess_variances(self, counts: Ints, means: Floats, scatters: Floats) -> Floats:
        """K×d guesses at the variance of one sample."""
        variances = np.empty(means.shape)
        for family, columns in self.groups:
            variances[:, columns] = family.guess_variances(self._moments(counts, means, scatters, columns))
        return variances

    def intervals(self, counts: Ints, means: Floats, scatters: Floats, delta: float) -> tuple[Floats, Floats]:
        """K×d bounds that, with probability 1 − δ, all hold at all times (Theorem 5)."""
        level = math.log(means.size) - math.log(delta)
        low, high = np.empty(means.shape), np.empty(means.shape)
        for family, columns in self.groups:
            moments = self._moments(counts, means, scatters, columns)
            low[:, columns], high[:, columns] = family.intervals(moments, level)
        unseen = counts.reshape(len(means), -1) == 0
        return np.where(unseen, self.low, low), np.where(unseen, self.high, high)

    def _moments(self, counts: Ints, means: Floats, scatters: Floats, columns: Any) -> Moments:
        """There is a count for each arm, or for each cell."""
        at_least_one = np.maximum(counts, 1.0).reshape(len(means), -1)
        if at_least_one.shape[1] > 1:
            at_least_one = at_least_one[:, columns]
        return Moments(at_least_one, means[:, columns], scatters[:, columns], self.sigma[:, columns])


def resolve_noise(noise: Any, arms: Any, objectives: Any) -> ResolvedNoise:
    """Spell out a model, or one model for each objective. Arms and objectives are counts or names.

    Examples:
        >>> po.resolve_noise(po.Gaussian({"cost": 0, "gain": 2}), 2, ["gain", "cost"]).sigma.tolist()
        [[2.0, 0.0], [2.0, 0.0]]
    """
    rows, columns = as_names(arms, "arms"), as_names(objectives, "objectives")
    if is_labelled(noise):
        noise = in_order(noise, *columns, "noise")
    if not isinstance(noise, list | tuple):
        return replace(as_model(noise)._resolve(rows, columns), arms=rows[1], objectives=columns[1])
    if len(noise) != columns[0]:
        raise ValueError(f"noise lists {len(noise)} models for {columns[0]} objectives")
    parts = [as_model(model)._resolve_one(rows) for model in noise]
    families = tuple(part.families[0] for part in parts)
    return ResolvedNoise(
        families, np.hstack([part.sigma for part in parts]), arms=rows[1], objectives=columns[1]
    )


def as_model(noise: Any) -> Model:
    if not isinstance(noise, Model):
        raise TypeError(
            "noise must be Gaussian(...), Bernoulli(), Bounded(low, high), Poisson(), an instance of your "
            f"own Family, or a list with one of them for each objective; got {noise!r}"
        )
    return noise
