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
    as_fraction,
    as_names,
    as_vector,
    is_position,
    mention,
    position_of,
)
from paretoopt.learning.items import Items
from paretoopt.learning.sources import Sources
from paretoopt.learning.variance import check_scale
from paretoopt.model.actions import Actions, resolve_design
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.noise.resolved import Noise, ResolvedNoise, resolve_noise
from paretoopt.problems.in_play import InPlay
from paretoopt.problems.resolve import resolve_problem
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.registry import Chooser, load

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
    items: Items | None = None
    """None if the arms share none."""
    history: Floats | None = None
    """In a pool, N×d: how easy other arms found each item. It only helps to predict."""
    costs: Floats | None = None
    """The price of one sample of each arm, if any was given."""
    cost_objective: int | None = None
    """The objective that measures what each call cost, if there is one."""
    retired: tuple[int, ...] = ()
    changed: bool = False
    """Whether an arm has been added or retired."""
    design: Actions | None = None
    """None if the actions are the arms, in any shares."""
    design_data: Mapping[str, Any] | None = None
    """That design as it was given, in JSON data."""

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
        item_weights: Any = None,
        generalize: Any = False,
        costs: Any = None,
        design: Design | None = None,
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
            items=Items.of(items, item_weights, generalize),
            costs=None if costs is None or isinstance(costs, str) else as_costs(costs, rows, arm_names),
            cost_objective=_as_cost_objective(costs, objective_names),
        )
        if is_new and settings.items is not None:
            check_scale(settings.noise)
            settings = replace(settings, items=settings.items.shuffled(settings.seed))
        if settings.names_backend:
            load(backend)
        return settings if design is None else settings._under(design)

    def _under(self, design: Design) -> Settings:
        """The same settings with a design."""
        if self.cost_objective is not None:
            raise ValueError("costs that each call measures take no design, which has prices of its own")
        actions = resolve_design(
            design, self.arms or self.shape[0], self.objectives or self.shape[1], self.costs
        )
        if actions.kind == "arms" and actions.allowed is None:
            return self if design.costs is None else replace(self, costs=actions.prices)
        if self.items is not None and (self.items.generalize or actions.kind != "cells" or actions.allowed):
            raise ValueError(
                "with items, the only design is Design.by_objective, with no constraints and on a pool: "
                "give items the size of the pool, and leave out generalize"
            )
        actions.check_settles(self.problem)
        sources, noise = Sources.of_design(actions), self.noise
        if not (sources.whole_arms and sources.all_measured):
            # A covariance is of use only for arms that are sampled whole, so just its variances are kept.
            apart = sources.keeps_objectives_apart and self.items is None
            noise = replace(noise, cov=None, independent=apart or (noise.independent and noise.cov is None))
        return replace(self, design=actions, design_data=design.to_json(), noise=noise)

    @cached_property
    def sources(self) -> Sources:
        return (
            Sources.of_arms(self.shape, self.prices)
            if self.design is None
            else Sources.of_design(self.design)
        )

    @property
    def by_objective(self) -> bool:
        """Whether users know action k·d + c as the pair (k, c)."""
        return self.design is not None and self.design.kind == "cells"

    @property
    def asks_for_arms(self) -> bool:
        """Whether the actions are the arms."""
        return self.design is None or self.design.kind == "arms"

    @property
    def has_prices(self) -> bool:
        return self.costs is not None or self.cost_objective is not None or bool(np.ptp(self.prices))

    @cached_property
    def playable(self) -> Bools:
        """Marks the actions that may be asked for."""
        return self.in_play if self.design is None else self.design.usable

    def action_at(self, action: Any) -> int:
        """A checked action, from its position or, if it is an arm, its name."""
        if self.asks_for_arms:
            return position_of(action, self.shape[0], self.arms, "cancel")
        if not is_position(action):
            raise TypeError(f"an action must be its position in the design, as ask() gives; got {action!r}")
        if not 0 <= action < self.sources.actions:
            raise ValueError(f"there is no action {action}: they run from 0 to {self.sources.actions - 1}")
        return int(action)

    def as_asked(self, ask: Any) -> Any:
        """An ask as users see it."""
        if self.items is None:
            return divmod(ask, self.shape[1]) if self.by_objective else ask
        action = divmod(ask[0], self.shape[1]) if self.by_objective else (ask[0],)
        return (*action, self.items.id(ask[1]))

    def mention_pair(self, pair: tuple[int, int]) -> str:
        assert self.items is not None
        return f"{self.mention_action(pair[0])} on item {self.items.id(pair[1])!r}"

    def mention_action(self, action: int) -> str:
        if self.design is None or self.asks_for_arms:
            return mention("arm", action, self.arms)
        return self.design.mention_cell(action) if self.by_objective else f"action {action}"

    def entry_sizes(self, action: int) -> list[int]:
        """How many values each entry of an action has: d for an arm, and 1 for a pair."""
        if self.design_data is None or self.design_data["actions"] is None:
            return [self.sources.width]
        return [
            1 if isinstance(entry, list) else self.shape[1] for entry in self.design_data["actions"][action]
        ]

    def by_action(self, values: Any, what: str) -> Floats:
        """A checked number for each action. Under `by_objective` they may be K×d."""
        if self.by_objective and np.shape(values) == self.shape:
            values = np.ravel(values)
        return as_vector(values, self.sources.actions, self.arms if self.asks_for_arms else None, what)

    @cached_property
    def prices(self) -> Floats:
        """The price of one play of each action, which is 1 without `costs`."""
        if self.design is not None:
            return self.design.prices
        return np.ones(self.shape[0]) if self.costs is None else self.costs

    def cost_of(self, counts: Ints) -> float:
        """What so many plays of each action cost. It is rounded to 15 digits, so three at 0.1 cost 0.3."""
        return float(f"{math.fsum(counts * self.prices):.15g}")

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
        self._check_changeable()
        arm = position_of(arm, self.shape[0], self.arms, "retire")
        if arm in self.retired:
            raise ValueError(f"{mention('arm', arm, self.arms)} is already retired")
        if self.in_play.sum() == 1:
            raise ValueError(f"{mention('arm', arm, self.arms)} is the last arm in play, so it must stay")
        return replace(self, retired=(*self.retired, arm), changed=True)

    def with_arm(self, name: str | None, cost: Any) -> Settings:
        """The settings once an arm is added after the others."""
        self._check_changeable()
        if self.arms is None and name is not None:
            raise ValueError(f"the study's arms have no names, so the new one takes none; got {name!r}")
        if self.arms is not None and not isinstance(name, str):
            raise TypeError(f"the study's arms have names, so the new one needs one; got {name!r}")
        if self.arms is not None and name in self.arms:
            raise ValueError(f"the study already has an arm {name!r}; the new one needs another name")
        if cost is not None and self.cost_objective is not None:
            raise ValueError("this study's costs are measured by each call, so the new arm takes no cost")
        if cost is None and self.costs is not None:
            raise ValueError("the study's arms have costs, so the new one needs its cost")
        costs = None if cost is None else [*self.prices, cost]
        return self.with_arms([*self.arms, name] if self.arms else self.shape[0] + 1, costs, self.retired)

    def _check_changeable(self) -> None:
        if self.design is not None:
            raise ValueError(
                "no arm can be added or retired under a design, whose actions and constraints are stated for "
                "the arms that the study began with"
            )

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
            costs=None if costs is None or isinstance(costs, str) else as_costs(costs, rows, names),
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


def _as_cost_objective(costs: Any, objectives: Names) -> int | None:
    if not isinstance(costs, str):
        return None
    if costs not in (objectives or ()):
        raise ValueError(
            f"costs={costs!r} must name the objective that measures what a call cost, but the objectives "
            + (f"are {list(objectives)}" if objectives else "have no names")
        )
    return (objectives or ()).index(costs)


def as_entropy(seed: Any) -> int:
    """One integer from an integer, a `Generator` or None."""
    if is_position(seed):
        if seed < 0:
            raise ValueError(f"seed must not be negative; got {seed}")
        return int(seed)
    if seed is not None and not isinstance(seed, np.random.Generator):
        raise TypeError(f"seed must be an integer, a numpy Generator or None; got {seed!r}")
    return int(np.random.default_rng(seed).integers(2**63))
