"""A compiled declaration as arrays, with an account for each of its leaves and of its pieces."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.accounts.rows import Rows
from paretoopt.learning.decision import NONE
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.subspace import Subspace, equalities_in, subspace_of
from paretoopt_solvers.union import EVERYTHING, AllOf, AnyOf, Convex, Leaf, Lifted, Node, Piece, Row, Union
from paretoopt_solvers.union import leaves as leaves_of

MOST_CASES = 64
"""A domain that is a union helps the bets if it has no more convex pieces than this."""


class Nodes(NamedTuple):
    """An and/or tree, each node after its children. A leaf is an intersection with no children."""

    is_union: Bools
    starts: Ints
    """The children of node n are `children[starts[n]:starts[n + 1]]`."""
    children: Ints
    sets: Ints
    """The convex set that contains the node, and that has an account; or `NONE`."""


class Sets(NamedTuple):
    """Intersections of leaves."""

    keys: Ints
    starts: Ints
    leaves: Ints
    """Those of set s are `leaves[starts[s]:starts[s + 1]]`."""


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Nodes
    sets: Sets
    members: dict[int, list[Leaf]]
    """The leaves of each set, by its key."""
    rows: Rows
    """A row for each leaf, the domain's inequalities last. That of a curved leaf is left to be filled."""
    domain_rows: int
    curved: list[tuple[int, int, Convex]]
    """The row and the key of each curved leaf, and the leaf."""
    domain: Node
    size: int
    """K·d."""
    variable: Any

    @cached_property
    def equalities(self) -> tuple[Floats, Floats] | None:
        """The domain's equalities E·λ = e, dense."""
        rows = tuple(equalities_in(self.domain))
        return Piece(rows).matrix(self.size)[:2] if rows else None

    @cached_property
    def subspace(self) -> Subspace | None:
        """Their solutions, if they leave few coordinates free."""
        return subspace_of(self.domain, self.size)


def tree_of(union: Union) -> Tree:
    if "accounts" not in union.cache:
        union.cache["accounts"] = _Builder().build(union)
    return union.cache["accounts"]


def conjuncts(node: Node) -> Iterator[Node]:
    """The nodes whose intersection this is, with each equality as two inequalities."""
    if isinstance(node, Row) and node.equal:
        yield Row(node.entries, node.coefficients, node.bound)
        yield Row(node.entries, tuple(-a for a in node.coefficients), -node.bound)
    elif isinstance(node, AllOf) or (isinstance(node, AnyOf) and len(node.children) == 1):
        for child in node.children:
            yield from conjuncts(child)
    else:
        yield node


def key_of(leaves: Sequence[Leaf]) -> int:
    """The account of an intersection of leaves: a hash of what they say, so that answers can share it."""
    said = sorted({repr(_content(leaf)) for leaf in leaves})
    return 1 + (int.from_bytes(hashlib.blake2b(repr(said).encode(), digest_size=8).digest()) >> 2)


def _content(part: Any) -> Any:
    if isinstance(part, Row):
        said = [int(n) for n in part.entries], [float(a) for a in part.coefficients], float(part.bound) + 0.0
        return ("=", *said) if part.equal else said
    if isinstance(part, Lifted) and part.constraint is None:
        return "for some", _content(part.body)
    if isinstance(part, AnyOf | AllOf):
        return type(part).__name__, _content(part.children)
    if isinstance(part, Convex):
        return _content(part.constraint)
    if hasattr(part, "toarray") or isinstance(part, np.ndarray):
        return (part if isinstance(part, np.ndarray) else part.toarray()).tolist()
    if isinstance(part, list | tuple):
        return [_content(item) for item in part]
    if not hasattr(part, "args"):
        return part
    if not part.args:  # A constant of CVXPY, or the variable.
        return part.shape, None if part.variables() else _content(part.value)
    is_constraint = hasattr(part, "violation")  # Its data ends with a serial number.
    data = part.get_data()[:-1] if is_constraint else part.get_data()
    return type(part).__name__, _content(data), _content(part.args)


class _Builder:
    def __init__(self) -> None:
        self._leaves: dict[Leaf, int] = {}
        self._sets: dict[tuple[int, ...], int] = {}
        self._nodes: list[tuple[bool, list[int], int]] = []
        self._cases: list[list[Leaf]] = []

    def build(self, union: Union) -> Tree:
        domain = union.domain or EVERYTHING
        self._cases = cases_of(domain) or []
        self._add(union.without_domain)
        own = list(self._leaves)
        inequalities = _inequalities(domain)
        leaves = own + inequalities
        members = [[own[n] for n in numbers] for numbers in self._sets]
        keys = np.array(list(map(key_of, members)), np.int64)
        is_union, children, sets = zip(*self._nodes, strict=True)
        return Tree(
            nodes=Nodes(np.array(is_union), *_packed(children), np.array(sets, np.int64)),
            sets=Sets(keys, *_packed(list(self._sets))),
            members=dict(zip(keys.tolist(), members, strict=True)),
            rows=_as_rows(leaves),
            domain_rows=len(inequalities),
            curved=[(n, key_of([leaf]), leaf) for n, leaf in enumerate(leaves) if isinstance(leaf, Convex)],
            domain=domain,
            size=math.prod(union.shape),
            variable=union.variable,
        )

    def _add(self, node: Node) -> int:
        """Add a node after its children, and return its number."""
        parts = list(conjuncts(node))
        leaves = [part for part in parts if isinstance(part, Row | Convex)]
        if len(parts) == 1 and isinstance(parts[0], AnyOf):
            self._nodes.append((True, list(map(self._add, parts[0].children)), NONE))
        else:
            children = list(map(self._add, parts)) if len(parts) > 1 else []
            own_account = len(leaves) > 1 or (leaves and not children)
            self._nodes.append((False, children, self._set(leaves) if own_account else NONE))
            if own_account and len(self._cases) > 1:
                self._add_cases(leaves)
        return len(self._nodes) - 1

    def _add_cases(self, leaves: list[Leaf]) -> None:
        """Where the domain is a union, the last node is also refuted if it is so within each of its cases."""
        whole = len(self._nodes) - 1
        self._nodes += [(False, [], self._set(leaves + case)) for case in self._cases]
        self._nodes.append((True, list(range(whole + 1, len(self._nodes))), NONE))
        self._nodes.append((False, [whole, len(self._nodes) - 1], NONE))

    def _set(self, leaves: list[Leaf]) -> int:
        members = tuple(sorted({self._leaves.setdefault(leaf, len(self._leaves)) for leaf in leaves}))
        return self._sets.setdefault(members, len(self._sets))


def can_be_bet_on(union: Union) -> bool:
    """False if the bets would ignore some of a declaration, as it has too many pieces to write out."""
    whole = all(leaf.is_convex for leaf in leaves_of(union.root) if isinstance(leaf, Lifted))
    return whole and cases_of(union.domain or EVERYTHING) is not None


def cases_of(domain: Node) -> list[list[Leaf]] | None:
    """The convex pieces into which a domain's unions cut it; None if they are more than `MOST_CASES`."""

    def pieces(node: Node) -> Iterator[list[Leaf]]:
        if isinstance(node, AnyOf):
            return itertools.chain.from_iterable(map(pieces, node.children))
        if not isinstance(node, AllOf):
            return iter([[part for part in conjuncts(node) if isinstance(part, Row | Convex)]])
        choices = [list(itertools.islice(pieces(child), MOST_CASES + 1)) for child in node.children]
        return (list(itertools.chain(*choice)) for choice in itertools.product(*choices))

    unions = AllOf(tuple(part for part in conjuncts(domain) if isinstance(part, AnyOf)))
    cases = list(itertools.islice(pieces(unions), MOST_CASES + 1))
    return cases if len(cases) <= MOST_CASES else None


def _inequalities(domain: Node) -> list[Leaf]:
    """The leaves that hold in all of a domain, other than its equalities."""
    if isinstance(domain, AllOf):
        return [leaf for child in domain.children for leaf in _inequalities(child)]
    return [domain] if isinstance(domain, Convex) or (isinstance(domain, Row) and not domain.equal) else []


def _packed(lists: Sequence[Sequence[Any]], kind: type = np.int64) -> tuple[Ints, Any]:
    """Where each list starts, and all their items."""
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return starts, np.array([item for items in lists for item in items], kind)


def _as_rows(leaves: list[Leaf]) -> Rows:
    starts, entries = _packed([sorted(leaf.entries) for leaf in leaves])
    coefficients = [
        leaf.coefficients if isinstance(leaf, Row) else [0] * len(leaf.entries) for leaf in leaves
    ]
    bounds = [leaf.bound if isinstance(leaf, Row) else 0 for leaf in leaves]
    return Rows(starts, entries, _packed(coefficients, float)[1], np.array(bounds, float))
