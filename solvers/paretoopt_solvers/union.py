"""A union of convex sets, as an and/or tree over the entries of a K×d matrix λ.

Entry (k, c) has the flat position k·d + c, so the rows act on `lam.ravel()`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats


class Row(NamedTuple):
    """The half-space Σ coefficients·λ[entries] ≥ bound or, if `equal`, its boundary.

    `entries` is increasing and not empty, and no coefficient is zero. `strict` matters only where the row
    cannot move; such rows are decided before a backend sees the union, so backends ignore it.
    """

    entries: tuple[int, ...]
    coefficients: tuple[float, ...]
    bound: float
    equal: bool = False
    strict: bool = False


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The λ at which ‖u‖ ≤ radius, where u_i = Σ coefficients·λ[entries] − bound for the i-th of `lines`.

    The radius is positive. A line may have no entries, and the set need not be bounded.
    """

    lines: tuple[Row, ...]
    radius: float

    def moved(self, place: Callable[[tuple[int, ...]], tuple[int, ...]]) -> Ellipsoid:
        """The same set, with the entries of each line at other positions."""
        return Ellipsoid(
            tuple(line._replace(entries=place(line.entries)) for line in self.lines), self.radius
        )


@dataclass(frozen=True, eq=False)
class Convex:
    """A convex CVXPY constraint on `Union.variable` that has no rows, and the entries that it may touch."""

    constraint: Any
    entries: tuple[int, ...]
    strict: bool = False
    has_auxiliary: bool = False
    """Whether some of the entries stand for auxiliary variables."""
    ellipsoids: tuple[Ellipsoid, ...] = ()
    """If there are any, it is their intersection."""

    def at(self, variable: Any, value: Any) -> Any:
        """The constraint with a CVXPY expression in place of the variable."""
        return self.constraint.tree_copy({id(variable): value})

    def excess(self, variable: Any, lam: Floats) -> float:
        """By how much λ violates it, in its own units; negative strictly inside an inequality."""
        import cvxpy as cp

        with np.errstate(all="ignore"):
            if not isinstance(self.constraint, cp.constraints.Inequality):
                return float(np.max(self.at(variable, cp.Constant(lam)).violation()))
            if not all(condition.excess(variable, lam) <= 0 for condition in self._domain):
                return np.inf
            excess = float(np.max(_value(self.constraint.expr, variable, lam)))
        return np.inf if math.isnan(excess) else excess

    @cached_property
    def _domain(self) -> list[Convex]:
        """Where the two sides of an inequality are defined."""
        return [Convex(condition, self.entries) for condition in self.constraint.expr.domain]


def _value(expression: Any, variable: Any, lam: Floats) -> Any:
    """An expression's value at λ. Setting the variable's value is not safe in threads, and a copy is slow."""
    if expression is variable:
        return lam
    if not expression.args:
        return expression.value
    return expression.numeric([_value(argument, variable, lam) for argument in expression.args])


@dataclass(frozen=True, eq=False, kw_only=True)
class Lifted(Convex):
    """The λ that lie in `body` for some values of `count` auxiliary variables.

    In the body's rows those take the positions from K·d on. Backends never meet this leaf, since `lifting`
    puts the body in its place. To all else it is a constraint that has no rows: `constraint` states it in
    CVXPY, or is None if that takes auxiliary variables too.
    """

    body: Node
    count: int
    auxiliary: Any = None
    """The vector that stands for them in the body's curved leaves, if there are any."""
    is_convex: bool = True
    """False for a union with too many pieces to write out."""
    write_out: Callable[[], Node] | None = None
    """Gives such a union as a tree of rows over λ alone, if that is slow but possible."""


@dataclass(frozen=True, eq=False)
class _Branch:
    children: tuple[Node, ...]
    label: str | None = None
    arm: int | None = None
    """Set by the Pareto front alone: the added arm on an `AllOf`, the rival on an `AnyOf`."""
    tie_flips: bool = False
    """If no row below can move and all are tied, the node has the opposite truth: equal arms."""


class AnyOf(_Branch):
    """The union of its children; with none, the empty set."""


class AllOf(_Branch):
    """The intersection of its children; with none, everything."""


Leaf: TypeAlias = Row | Convex
Node: TypeAlias = Row | Convex | AnyOf | AllOf

NOTHING = AnyOf(())
EVERYTHING = AllOf(())


def is_nothing(node: Node) -> bool:
    return isinstance(node, AnyOf) and not node.children


def collapsed(node: AnyOf | AllOf) -> AnyOf | AllOf:
    """`NOTHING` if a node's children leave it no piece, so that no search meets a dead end; else the node."""
    empty = all if isinstance(node, AnyOf) else any
    return NOTHING if empty(map(is_nothing, node.children)) else node


def leaves(node: Node) -> Iterator[Leaf]:
    """Every row and convex constraint below a node, repeats included."""
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, Row | Convex):
            yield node
        else:
            stack.extend(reversed(node.children))


@dataclass(frozen=True, eq=False)
class Union:
    """A compiled declaration: the tree, and the shape of the λ that it constrains."""

    root: Node
    shape: tuple[int, int]
    variable: Any = None
    """The K×d `cvxpy.Variable` that the `Convex` leaves are written in."""
    domain: Node | None = None
    """The part of the tree that states what is known of the true means, if any."""
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Where a backend keeps what it derives from the tree, under a key of its own."""

    @cached_property
    def polyhedral(self) -> bool:
        return all(isinstance(leaf, Row) for leaf in leaves(self.root))

    @cached_property
    def ellipsoidal(self) -> bool:
        """Whether it is made of rows and ellipsoids alone."""
        return all(isinstance(leaf, Row) or leaf.ellipsoids for leaf in leaves(self.root))

    @cached_property
    def has_lifted(self) -> bool:
        return not self.polyhedral and any(isinstance(leaf, Lifted) for leaf in leaves(self.root))

    def with_root(self, root: Node) -> Union:
        """The union of a tree that was made from this one's, with the domain in the same place."""
        domain = root.children[1] if self.domain is not None and isinstance(root, AllOf) else None
        return Union(root, self.shape, self.variable, domain)

    @property
    def without_domain(self) -> Node:
        """The part of the tree that is not its domain."""
        return (
            self.root.children[0] if self.domain is not None and isinstance(self.root, AllOf) else self.root
        )

    @cached_property
    def domain_alone(self) -> Union | None:
        """The domain as a union of its own, if there is one."""
        if self.domain is None:
            return None
        return Union(collapsed(AllOf((EVERYTHING, self.domain))), self.shape, self.variable, self.domain)


@dataclass(frozen=True, eq=False)
class Piece:
    """One convex piece of a union: the intersection of its leaves."""

    leaves: tuple[Leaf, ...] = ()
    label: str | None = None
    """The outermost label above it in the tree: "remove" or "add" for the Pareto front."""
    arm: int | None = None
    """For an addition to the Pareto front, the arm."""
    phi: dict[int, int] | None = None
    """For an addition, the objective (with a cone, its row) in which the arm beats each front arm."""

    def matrix(self, size: int) -> tuple[Floats, Floats, Bools]:
        """The rows as dense (G, h, equal): G·λ ≥ h, with equality where marked. `size` is K·d."""
        rows = [leaf for leaf in self.leaves if isinstance(leaf, Row)]
        matrix = np.zeros((len(rows), size))
        for line, row in zip(matrix, rows, strict=True):
            line[list(row.entries)] = row.coefficients
        return matrix, np.array([row.bound for row in rows]), np.array([row.equal for row in rows], bool)
