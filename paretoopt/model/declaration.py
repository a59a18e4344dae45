"""A declaration as plain data: a tree of CVXPY constraints, which `sets` builds and `translate` reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Entries:
    """Where all the entries of one constraint hold or, if `some`, at least one."""

    constraint: Any
    some: bool = False
    strict: bool = False
    arm: int | None = None
    tie_flips: bool = False
    """The Pareto front's marks, as on the compiled nodes."""


@dataclass(frozen=True, eq=False)
class Group:
    """Where all the items hold or, if `some`, at least one."""

    items: tuple[Declaration, ...]
    some: bool
    label: str | None = None
    arm: int | None = None
    depth: int = 1


Declaration = Entries | Group


def constraints(item: Declaration) -> Iterator[Any]:
    """Every CVXPY constraint of a declaration."""
    if isinstance(item, Entries):
        yield item.constraint
    else:
        for child in item.items:
            yield from constraints(child)
