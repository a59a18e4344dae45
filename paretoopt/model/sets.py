"""The words of a declaration: unions and intersections of CVXPY constraints."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from paretoopt.model.declaration import Declaration, Entries, Group

MAX_DEPTH = 200
"""How often `any_of` and `all_of` may alternate. Walks over the tree recurse, and Python limits that."""


@dataclass(frozen=True, eq=False, repr=False)
class DeclaredSet:
    """A set of means. Join it by `|` and `&`, and print it to see its tree and how many pieces it has."""

    declaration: Declaration

    def __repr__(self) -> str:
        from paretoopt.model.describe import describe  # It loads CVXPY, which the closed form never needs.

        return describe(self.declaration)

    def __bool__(self) -> bool:
        raise TypeError("a declaration has no truth value; join with `|` and `&`, not `or` and `and`")

    def __or__(self, other: Any) -> DeclaredSet:
        return any_of([self, _operand(other, "|")])

    def __ror__(self, other: Any) -> DeclaredSet:
        return any_of([_operand(other, "|"), self])

    def __and__(self, other: Any) -> DeclaredSet:
        return all_of([self, _operand(other, "&")])

    def __rand__(self, other: Any) -> DeclaredSet:
        return all_of([_operand(other, "&"), self])


def _operand(item: Any, operator: str) -> Declaration:
    try:
        return as_declaration(item, f"`{operator}`")
    except TypeError as error:
        raise TypeError(
            f"{error}. It binds more tightly than <= and >=, so bracket each constraint"
        ) from None


def any_of(items: Iterable[Any], label: str | None = None) -> DeclaredSet:
    """The union of CVXPY constraints, or of other `any_of` and `all_of`. With none, the empty set.

    A piece takes the outermost `label` on its path.

    Examples:
        >>> class Inside(po.Problem):
        ...     def answer(self, means):
        ...         return bool(0 < means[0, 0] < 5)
        ...
        ...     def alternatives(self, lam, answer):
        ...         x = lam[0, 0]
        ...         return po.any_of([x <= 0, x >= 5]) if answer else po.all_of([x >= 0, x <= 5])
        >>> po.best_response([[4]], [1], problem=Inside()).alternative.round(6).tolist()  # The nearer end.
        [[5.0]]
    """
    return DeclaredSet(_group(items, label, some=True))


def all_of(items: Iterable[Any], label: str | None = None) -> DeclaredSet:
    """The intersection of CVXPY constraints, or of other `any_of` and `all_of`. With none, everything.

    Examples:
        >>> class SomeAboveOne(po.Problem):
        ...     def answer(self, means):
        ...         return bool((means > 1).any())
        ...
        ...     def alternatives(self, lam, answer):
        ...         return po.all_of([lam[0] <= 1, lam[1] <= 1]) if answer else po.any_entry(lam >= 1)
        >>> po.best_response([[2], [3]], [1, 1], problem=SomeAboveOne()).alternative.round(6).tolist()
        [[1.0], [1.0]]
    """
    return DeclaredSet(_group(items, label, some=False))


def any_entry(constraint: Any) -> DeclaredSet:
    """Where at least one entry of a vector constraint holds. A bare constraint means all of its entries.

    Examples:
        >>> class AllAboveOne(po.Problem):
        ...     def answer(self, means):
        ...         return bool((means > 1).all())
        ...
        ...     def alternatives(self, lam, answer):
        ...         return po.any_entry(lam <= 1) if answer else lam >= 1
        >>> po.best_response([[2], [3]], [1, 1], problem=AllAboveOne()).alternative.round(6).tolist()
        [[1.0], [3.0]]
    """
    return DeclaredSet(replace(_entries(constraint, "any_entry"), some=True))


def strict(constraint: Any) -> DeclaredSet:
    """An inequality that is solved as its closure, but must hold strictly where it cannot move (σ = 0).

    With it, two arms at exactly the same price do not count as each beating the other.

    Examples:
        >>> class Affordable(po.Problem):
        ...     def answer(self, means):
        ...         return bool(means[0, 0] <= 5)
        ...
        ...     def alternatives(self, lam, answer):
        ...         return po.strict(lam[0, 0] >= 5) if answer else lam[0, 0] <= 5
        >>> po.best_response([[5]], [1], problem=Affordable(), noise=po.Gaussian(0)).value  # Exactly 5 is.
        inf
    """
    return DeclaredSet(replace(_entries(constraint, "strict"), strict=True))


def as_declaration(item: Any, where: str) -> Declaration:
    if isinstance(item, DeclaredSet):
        return item.declaration
    if isinstance(item, Declaration):
        return item
    from cvxpy import Constraint

    if isinstance(item, Constraint):
        return Entries(item)
    advice = "; wrap several in any_of or all_of" if isinstance(item, Iterable) else ""
    shown = f"[{', '.join(map(str, item))}]" if isinstance(item, list | tuple) else str(item)
    raise TypeError(
        f"{where} needs CVXPY constraints on lam, such as lam[0, 0] >= lam[1, 0]; got the "
        f"{type(item).__name__} {shown}{advice}"
    )


def _group(items: Any, label: Any, *, some: bool) -> Group:
    """An unlabelled group within one of its own kind is spliced in, so a chain of any length stays flat."""
    where = "any_of" if some else "all_of"
    if not isinstance(items, Iterable):
        raise TypeError(
            f"{where} takes an iterable of constraints; got {items}. For at least one entry of a vector "
            "constraint, use any_entry"
        )
    if label is not None and not isinstance(label, str):
        raise TypeError(f"{where} takes one iterable and a label, which must be a string; got {label}")
    flat: list[Declaration] = []
    for item in (as_declaration(item, where) for item in items):
        if isinstance(item, Group) and (item.some, item.label, item.arm) == (some, None, None):
            flat += item.items
        else:
            flat.append(item)
    depth = 1 + max((item.depth for item in flat if isinstance(item, Group)), default=0)
    if depth > MAX_DEPTH:
        raise ValueError(f"any_of and all_of may alternate at most {MAX_DEPTH} times on one path")
    return Group(tuple(flat), some, label, depth=depth)


def _entries(constraint: Any, where: str) -> Entries:
    declared = as_declaration(constraint, where)
    if not isinstance(declared, Entries):
        raise TypeError(f"{where} takes one constraint, not an any_of or all_of")
    return declared
