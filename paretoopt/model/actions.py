"""A design resolved for K arms and d objectives. Cell (k, c) has the flat position k·d + c."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.arranging import arranged
from paretoopt.inputs import Names, as_costs, as_names, mention, position_of
from paretoopt.model.compile import compiled, compiled_domain
from paretoopt.model.design import Design, Entry
from paretoopt.model.problem import Problem
from paretoopt.model.shares import AllowedShares
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.union import Node, leaves


@dataclass(frozen=True, eq=False)
class Actions:
    """What each action measures and costs, and the shares that the actions may get."""

    shape: tuple[int, int]
    """K and d."""
    kind: str
    """Under "arms" action k is arm k, under "cells" action k·d + c is that cell, and else it is "listed"."""
    starts: Ints
    cells: Ints
    """Action a measures `cells[starts[a]:starts[a + 1]]`, and its values are told in that order."""
    prices: Floats
    allowed: AllowedShares | None = None
    """None if the shares are free."""
    arms: Names = None
    objectives: Names = None

    def __len__(self) -> int:
        return len(self.prices)

    def cells_of(self, action: int) -> Ints:
        return self.cells[self.starts[action] : self.starts[action + 1]]

    @cached_property
    def incidence(self) -> Any:
        """A sparse actions × K·d matrix, with a 1 where an action measures a cell."""
        from scipy.sparse import csr_array

        size = len(self), self.shape[0] * self.shape[1]
        return csr_array((np.ones(len(self.cells)), self.cells, self.starts), shape=size, copy=True)

    @cached_property
    def arm_incidence(self) -> Any:
        """A sparse actions × K matrix: how many objectives of each arm an action measures."""
        from scipy.sparse import csr_array

        entries = np.ones(len(self.cells)), self.cells // self.shape[1], self.starts
        matrix = csr_array(entries, shape=(len(self), self.shape[0]), copy=True)
        matrix.sum_duplicates()
        return matrix

    @cached_property
    def whole_arms(self) -> bool:
        """Whether an action that measures any objective of an arm always measures them all."""
        return self.kind == "arms" or bool((self.arm_incidence.data == self.shape[1]).all())

    @cached_property
    def usable(self) -> Bools:
        """The actions that the constraints let have a share."""
        return np.ones(len(self), bool) if self.allowed is None else self.allowed.centre > 0

    @cached_property
    def measured(self) -> Bools:
        """K×d: the cells that some usable action measures."""
        return self.cell_counts(self.usable) > 0

    def cell_counts(self, plays: Any) -> Floats:
        """K×d: how often each cell is measured, given the plays or the share of each action."""
        each = np.repeat(np.ravel(plays), np.diff(self.starts))
        return np.bincount(self.cells, each, self.shape[0] * self.shape[1]).astype(float).reshape(self.shape)

    def mention_cell(self, cell: int) -> str:
        arm, objective = divmod(int(cell), self.shape[1])
        words = mention("arm", arm, self.arms)
        return (
            f"{mention('objective', objective, self.objectives)} of {words}" if self.shape[1] > 1 else words
        )

    def check_settles(self, problem: Problem) -> None:
        """Refuse a design that never measures an arm which the question is about and no domain speaks of."""
        unseen = set(np.flatnonzero(~self.measured.any(axis=1)).tolist())
        if not unseen:
            return
        unseen -= self._arms_in(compiled_domain(problem, self.shape).root)
        if unseen:
            some_means = np.linspace(0.9, 0.1, self.measured.size).reshape(self.shape)
            unseen &= self._arms_in(compiled(problem, self.shape, problem.answer(some_means)).root)
        if unseen:
            arm = min(unseen)
            barred = self.arm_incidence[:, [arm]].nnz > 0
            cause = "its constraints give no share to any action that" if barred else "none of its actions"
            raise ValueError(
                f"the design can never settle the question: {cause} measures "
                f"{mention('arm', arm, self.arms)}, and the problem has no domain that ties it to the others"
            )

    def _arms_in(self, node: Node) -> set[int]:
        return {entry // self.shape[1] for leaf in leaves(node) for entry in leaf.entries}


def resolve_design(design: Design | Actions | None, arms: Any, objectives: Any, costs: Any = None) -> Actions:
    """The actions of a design, given the arms and the objectives as counts or names.

    `costs` are prices by arm. An action then costs the sum over the arms that it measures. Actions that are
    resolved already are returned as they are.
    """
    if isinstance(design, Actions):
        return design
    design = Design() if design is None else design
    if not isinstance(design, Design):
        raise TypeError(f"design must be a paretoopt.Design; got {design!r}")
    if costs is not None and design.costs is not None:
        raise ValueError("prices are given twice, in the design and as costs=; give them all in the design")
    axes = as_names(arms, "arms"), as_names(objectives, "objectives")
    (size, arm_names), (d, objective_names) = axes
    share_axes: list[tuple[int, Names]]
    if design.actions is not None:
        kind, share_axes = "listed", [(len(design.actions), None)]
        starts, cells = _listed_cells(design.actions, *axes)
    else:
        kind, share_axes = ("cells", list(axes)) if design.apart else ("arms", [axes[0]])
        starts, cells = np.arange(0, size * d + 1, 1 if design.apart else d), np.arange(size * d)
    prices = arranged(1.0 if design.costs is None else design.costs, share_axes, "the design's costs")
    allowed = None if design.constraints is None else AllowedShares(design.constraints, prices.shape)
    actions = Actions((size, d), kind, starts, cells, prices.ravel(), allowed, arm_names, objective_names)
    if costs is not None:
        by_arm = as_costs(costs, size, arm_names)
        actions.prices[:] = by_arm if kind == "arms" else actions.arm_incidence.sign() @ by_arm
    return actions


def _listed_cells(
    actions: Iterable[tuple[Entry, ...]], arms: tuple[int, Names], objectives: tuple[int, Names]
) -> tuple[Ints, Ints]:
    d = objectives[0]
    known: dict[Entry, range] = {}
    starts, cells = [0], []
    for n, action in enumerate(actions):
        own: list[int] = []
        for entry in action:
            if entry not in known:
                known[entry] = _cells_in(entry, arms, objectives, f"action {n}")
            own += known[entry]
        if len(set(own)) < len(own):
            arm = next(cell for cell in own if own.count(cell) > 1) // d
            raise ValueError(f"action {n} measures {mention('arm', arm, arms[1])} twice")
        cells += own
        starts.append(len(cells))
    return np.array(starts), np.array(cells)


def _cells_in(entry: Entry, arms: tuple[int, Names], objectives: tuple[int, Names], what: str) -> range:
    d = objectives[0]
    if not isinstance(entry, tuple):
        first = d * position_of(entry, *arms, f"{what}, for an arm,")
        return range(first, first + d)
    cell = d * position_of(entry[0], *arms, f"{what}, for an arm,")
    cell += position_of(entry[1], *objectives, f"{what}, for an objective,")
    return range(cell, cell + 1)
