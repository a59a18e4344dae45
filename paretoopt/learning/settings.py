"""The settings of a learner, checked and resolved once."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.inputs import (
    Names,
    as_costs,
    as_count,
    as_fraction,
    as_names,
    is_position,
    mention,
    position_of,
)
from paretoopt.learning.variance import check_scale
from paretoopt.model.problem import Problem
from paretoopt.noise.resolved import Noise, ResolvedNoise, resolve_noise
from paretoopt.problems.in_play import InPlay
from paretoopt.problems.resolve import resolve_problem
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.registry import Chooser, load

ENDLESS = "endless"
MAX_POOL = 10_000_000
"""A block may draw every item of a pool."""
MAX_OBJECTIVES = 1_000
MAX_MEANS = 1_000_000
"""Arms times objectives."""


@dataclass(frozen=True, eq=False)
class Settings:
    """What `identify`, `Study`, `simulate` and the command all ask for. Make one with `Settings.of`."""

    shape: tuple[int, int]
    """K and d."""
    arms: Names
    objectives: Names
    model: Noise
    """The noise as it was given."""
    noise: ResolvedNoise
    problem: Problem
    delta: float
    sampler: Any
    stopping: Any
    backend: Any
    seed: int
    rule: Mapping[str, Any]
    """The rule's name and options, where a stored study or the caller fixes them."""
    items: int | str | None = None
    """The size of the pool of items that the arms share, or `ENDLESS`; None if they share none."""
    costs: Floats | None = None
    """The price of one sample of each arm, if any was given."""
    retired: tuple[int, ...] = ()
    changed: bool = False
    """Whether an arm has been added or retired."""

    @classmethod
    def of(
        cls,
        arms: Any,
        objectives: Any,
        *,
        noise: Any,
        problem: Any = None,
        minimize: Any = False,
        delta: float = 0.05,
        sampler: Any = "auto",
        stopping: Any = "proven",
        backend: Any = "auto",
        seed: Any = None,
        rule: Mapping[str, Any] | None = None,
        items: Any = None,
        costs: Any = None,
    ) -> Settings:
        """The arguments are those of `identify`."""
        rows, arm_names = as_names(arms, "arms")
        columns, objective_names = as_names(objectives, "objectives")
        is_new = not rule  # What an earlier release stored opens, whatever the limits are now.
        if is_new:
            check_size(rows, columns)
        settings = cls(
            shape=(rows, columns),
            arms=arm_names,
            objectives=objective_names,
            model=noise,
            noise=resolve_noise(noise, arm_names or rows, objective_names or columns),
            problem=resolve_problem(problem, minimize, objective_names or columns, arm_names or rows),
            delta=as_fraction(delta, "delta"),
            sampler=sampler,
            stopping=stopping,
            backend=backend,
            seed=as_entropy(seed),
            rule=dict(rule or {}),
            items=_as_items(items),
            costs=None if costs is None else as_costs(costs, rows, arm_names),
        )
        if is_new and settings.items is not None:
            check_scale(settings.noise)
        if settings.names_backend:
            load(backend)
        return settings

    @cached_property
    def prices(self) -> Floats:
        """The price of one sample of each arm, which is 1 without `costs`."""
        return np.ones(self.shape[0]) if self.costs is None else self.costs

    def cost_of(self, counts: Ints) -> float:
        """What so many samples of each arm cost. It is rounded to 15 digits, so three at 0.1 cost 0.3."""
        return float(f"{math.fsum(counts * self.prices):.15g}")

    def affords(self, counts: Ints, budget: float) -> bool:
        """Whether so many samples of each arm fit in a budget. An excess that is only rounding does."""
        return bool(counts @ self.prices <= budget * (1 + 1e-13))

    @cached_property
    def in_play(self) -> Bools:
        """Marks the arms that are not retired."""
        return ~np.isin(np.arange(self.shape[0]), self.retired)

    @cached_property
    def question(self) -> Problem:
        """The problem, asked of the arms in play."""
        if not self.retired:
            return self.problem
        return InPlay(self.problem, self.in_play, self.noise.low, self.noise.high)

    def without(self, arm: Any) -> Settings:
        """The settings once this arm is retired."""
        arm = position_of(arm, self.shape[0], self.arms, "retire")
        if arm in self.retired:
            raise ValueError(f"{mention('arm', arm, self.arms)} is already retired")
        if self.in_play.sum() == 1:
            raise ValueError(f"{mention('arm', arm, self.arms)} is the last arm in play, so it must stay")
        return replace(self, retired=(*self.retired, arm), changed=True)

    def with_arm(self, name: str | None, cost: Any) -> Settings:
        """The settings once an arm is added after the others."""
        if self.arms is None and name is not None:
            raise ValueError(f"the study's arms have no names, so the new one takes none; got {name!r}")
        if self.arms is not None and not isinstance(name, str):
            raise TypeError(f"the study's arms have names, so the new one needs one; got {name!r}")
        if self.arms is not None and name in self.arms:
            raise ValueError(f"the study already has an arm {name!r}; the new one needs another name")
        if cost is None and self.costs is not None:
            raise ValueError("the study's arms have costs, so the new one needs its cost")
        costs = None if cost is None else [*self.prices, cost]
        return self.with_arms([*self.arms, name] if self.arms else self.shape[0] + 1, costs, self.retired)

    def with_arms(self, arms: Any, costs: Any, retired: tuple[int, ...]) -> Settings:
        """The settings after any changes. `arms` and `costs` begin with the present ones."""
        rows, names = as_names(arms, "arms")
        try:
            noise = resolve_noise(self.model, arms, self.objectives or self.shape[1])
        except ValueError:
            raise ValueError(
                "no arm can be added, as the noise model is given arm by arm and says nothing of a new one"
            ) from None
        return replace(
            self,
            shape=(rows, self.shape[1]),
            arms=names,
            noise=noise,
            costs=None if costs is None else as_costs(costs, rows, names),
            retired=retired,
            changed=True,
        )

    @property
    def names_backend(self) -> bool:
        """Whether one backend is to make every best response."""
        return not (isinstance(self.backend, str) and self.backend == "auto")

    def new_chooser(self) -> Chooser | None:
        """The `chooser` for `refute`. Each part of a learner keeps its own."""
        return Chooser(self.backend) if self.names_backend else None


def check_size(arms: int, objectives: int) -> None:
    """Refuse a question that would take too much memory."""
    if objectives > MAX_OBJECTIVES:
        raise ValueError(f"the limit is {MAX_OBJECTIVES:,} objectives; got {objectives:,}")
    if arms * objectives > MAX_MEANS:
        raise ValueError(f"the limit on arms × objectives is {MAX_MEANS:,}; got {arms:,} × {objectives:,}")


def _as_items(items: Any) -> int | str | None:
    if items is None or (isinstance(items, str) and items == ENDLESS):
        return items
    if isinstance(items, str) or hasattr(items, "__len__"):
        raise TypeError(
            'items must be the number of items in the pool, or "endless". An item is a position, with which '
            f"you index your own list; got {items!r:.60}"
        )
    count = as_count(items, "items")
    if count > MAX_POOL:
        raise ValueError(
            f'a pool holds at most {MAX_POOL:,} items; got {count:,}. Pass items="endless", and let each '
            "item be the seed of a random draw from your pool"
        )
    return count


def as_entropy(seed: Any) -> int:
    """One integer from an integer, a `Generator` or None."""
    if is_position(seed):
        if seed < 0:
            raise ValueError(f"seed must not be negative; got {seed}")
        return int(seed)
    if seed is not None and not isinstance(seed, np.random.Generator):
        raise TypeError(f"seed must be an integer, a numpy Generator or None; got {seed!r}")
    return int(np.random.default_rng(seed).integers(2**63))
