"""A design says what can be measured: the actions, their prices, and the shares that they may get."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paretoopt.arranging import as_setting, numbers_in
from paretoopt.inputs import is_frame, is_position
from paretoopt.json_data import plain

Key = int | str
Entry = Key | tuple[Key, Key]
"""An arm, or an (arm, objective) pair."""


class Design:
    """The ways in which the arms can be sampled. With no arguments, a whole arm at a time.

    Args:
        actions: For each action, a list of what one play of it measures: arms, or (arm, objective) pairs, by
            position or name. With none listed, the actions are the arms.
        costs: The price of one play of each action; 1 by default.
        constraints: A function from w, a CVXPY vector with each action's share of the plays, to a list of
            convex constraints on it.

    Examples:
        A play of both arms costs no more than a play of one, so it gets the whole share.

        >>> design = po.Design([[0], [1], [0, 1]])
        >>> po.characteristic_time([[1], [0]], design=design).weights.round(2).tolist()
        [0.0, 0.0, 1.0]
    """

    def __init__(
        self,
        actions: Iterable[Any] | None = None,
        *,
        costs: Any = None,
        constraints: Callable[[Any], Any] | None = None,
    ) -> None:
        if constraints is not None and not callable(constraints):
            raise TypeError(
                "a design's constraints must be a function of the shares, such as "
                f"`lambda w: [w >= 0.05]`; got {constraints!r}"
            )
        self.actions = None if actions is None else _as_actions(actions)
        self.costs = None if costs is None else as_setting(costs, "the design's costs")
        self.constraints = constraints
        self.apart = False
        """Whether each objective of each arm is an action."""
        if self.costs is not None and (least := numbers_in(self.costs).min(initial=1.0)) <= 0:
            raise ValueError(f"the design's costs must be positive; got {least}")

    @classmethod
    def by_objective(cls, costs: Any = None, *, constraints: Callable[[Any], Any] | None = None) -> Design:
        """Each objective of each arm is measured apart.

        Args:
            costs: The price of one measurement: for each objective, in order or by name, or K×d.
            constraints: As for `Design`, but w is K×d.

        Examples:
            >>> design = po.Design.by_objective(costs=[1, 10])
            >>> study = po.Study(2, ["cheap", "dear"], noise=po.Gaussian(1), design=design)
            >>> study.tell(0, {"dear": 0.3})
            1
            >>> study.spent
            10.0
        """
        design = cls(costs=costs, constraints=constraints)
        design.apart = True
        return design

    def to_json(self) -> dict[str, Any]:
        """The design as JSON data. Constraints are code, so it says only whether there are any.

        Examples:
            >>> po.Design([[0, 1], [1, 2]]).to_json()["actions"]
            [[0, 1], [1, 2]]
        """
        return {
            "actions": plain(self.actions),
            "by_objective": self.apart,
            "costs": plain(self.costs),
            "constrained": self.constraints is not None,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], constraints: Callable[[Any], Any] | None = None) -> Design:
        """The design that `to_json` wrote. If it had constraints, they must be given again.

        Examples:
            >>> po.Design.from_json(po.Design([[0, 1], [1, 2]]).to_json())
            Design([[0, 1], [1, 2]])
        """
        if data["constrained"] and constraints is None:
            raise ValueError("the design has constraints, which are code and not stored; pass design= again")
        if data["by_objective"]:
            return cls.by_objective(data["costs"], constraints=constraints)
        return cls(data["actions"], costs=data["costs"], constraints=constraints)

    def __repr__(self) -> str:
        parts = []
        if self.actions is not None:
            few = len(self.actions) <= 12
            parts.append(repr(list(map(list, self.actions))) if few else f"<{len(self.actions):,} actions>")
        if self.costs is not None:
            parts.append(f"costs={plain(self.costs) if numbers_in(self.costs).size <= 12 else '…'}")
        if self.constraints is not None:
            parts.append("constraints=…")
        return f"Design{'.by_objective' if self.apart else ''}({', '.join(parts)})"


def _is_list(value: Any) -> bool:
    """Whether a value holds items in an order that the user chose."""
    unordered = isinstance(value, str | bytes | set | frozenset | Mapping) or is_frame(value)
    return isinstance(value, Iterable) and not unordered


def _as_actions(actions: Any) -> tuple[tuple[Entry, ...], ...]:
    if not _is_list(actions):
        raise TypeError(f"a design's actions must be a list of lists; got {type(actions).__name__}")
    listed = tuple(_as_action(action, n) for n, action in enumerate(actions))
    if not listed:
        raise ValueError("a design must have at least one action")
    return listed


def _as_action(action: Any, n: int) -> tuple[Entry, ...]:
    if not _is_list(action):
        raise TypeError(
            f"action {n} must be a list of arms or of (arm, objective) pairs, in the order in which their "
            f"values are told; got {action!r}"
        )
    entries = tuple(entry if type(entry) is int else _as_entry(entry, n) for entry in action)
    if not entries:
        raise ValueError(f"action {n} measures nothing")
    return entries


def _as_entry(entry: Any, n: int) -> Entry:
    keys = list(entry) if _is_list(entry) else [entry]
    if len(keys) != 1 + _is_list(entry) or not all(isinstance(key, str) or is_position(key) for key in keys):
        raise TypeError(
            f"action {n} must list arms or (arm, objective) pairs, by position or name; it has {entry!r}"
        )
    arm, *objective = (str(key) if isinstance(key, str) else int(key) for key in keys)
    return (arm, objective[0]) if objective else arm
