"""Remove the auxiliary variables from a tree, so that it speaks of the means alone.

"For some t" passes into each child of a union, and into each group of an intersection that shares no variable
with the rest. A group's equalities are solved, and its inequalities are paired. What is curved in a variable,
or would grow too large, keeps its variables inside a `Projection`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from paretoopt.model.ellipsoids import as_line
from paretoopt.model.equalities import solved
from paretoopt.model.nodes import at_most_zero, both, either, members, rebuilt
from paretoopt.model.pairing import net, paired
from paretoopt.model.piecewise import Form
from paretoopt.model.projection import Projection
from paretoopt_solvers.pruning.expand import count_below
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Ellipsoid, Node, Row, leaves

MAX_PIECES = 256
"""Up to this many, the pieces of unions that share a variable are taken one by one."""


class Eliminator:
    """The auxiliary variables take the flat positions after those of `lam`.

    Curved leaves are written in `lam` and in the vector `auxiliary`, which holds the user's variables.
    """

    def __init__(self, lam: cp.Variable, auxiliary: cp.Variable | None) -> None:
        self._lam, self._auxiliary, self._size = lam, auxiliary, lam.size

    def without_variables(self, node: Node) -> Node:
        """The λ that lie in a node for some values of the variables."""
        if not self._variables(node):
            return node
        if isinstance(node, AnyOf):
            return rebuilt(node, map(self.without_variables, node.children))
        parts, label = self._conjuncts(node)
        return both(map(self._group_without_variables, self._groups(parts)), label)

    def given(self, node: Node, known: Node) -> Node:
        """A node, with as much of `known` as ties their shared variables to λ.

        Where `known` holds for some values of the variables, this holds for some exactly if both do for the
        same ones.
        """
        values, rest = self._solved(self._conjuncts(known)[0])
        node = self._substituted(node, values)
        shared = self._variables(node)
        groups = (both(group) for group in self._groups(rest))
        return both([node, *(group for group in groups if shared & self._variables(group))])

    def projection(self, node: Node, constraint: Any = None, **marks: Any) -> Projection:
        """A node as one leaf, which keeps its variables. `constraint` may state the same set without them."""
        variables = sorted(self._variables(node))
        curved = any(isinstance(leaf, Convex) and self._variables(leaf) for leaf in leaves(node))
        own = cp.Variable(len(variables), name="auxiliary") if curved else None
        places = {n: Form({self._size + place: 1.0}, 0.0) for place, n in enumerate(variables)}
        entries = tuple(sorted({n for leaf in leaves(node) for n in leaf.entries if n < self._size}))
        marks.setdefault("entries", entries)
        marks.setdefault("is_convex", count_below(node, {}) == 1)
        body = self._substituted(node, places, own)
        return Projection(constraint, body=body, count=len(variables), auxiliary=own, **marks)

    def _variables(self, node: Node) -> set[int]:
        return {n for leaf in leaves(node) for n in leaf.entries if n >= self._size}

    def _conjuncts(self, node: Node) -> tuple[list[Node], str | None]:
        """The nodes whose intersection this is, and the first label on the way to them."""
        if not isinstance(node, AllOf) or not self._variables(node):
            return list(members(AllOf, [node])), None
        below = [self._conjuncts(child) for child in node.children]
        labels = (label for label in (node.label, *(label for _, label in below)) if label is not None)
        return [part for parts, _ in below for part in parts], next(labels, None)

    def _groups(self, parts: Sequence[Node]) -> Iterator[list[Node]]:
        """The parts, in groups that share no variable."""
        linked = DisjointSet(range(len(parts)))
        first_use: dict[int, int] = {}
        for place, part in enumerate(parts):
            for variable in self._variables(part):
                linked.merge(place, first_use.setdefault(variable, place))
        return ([parts[place] for place in sorted(group)] for group in linked.subsets())

    def _group_without_variables(self, parts: list[Node]) -> Node:
        if len(parts) == 1 and (isinstance(parts[0], AnyOf) or not self._variables(parts[0])):
            return self.without_variables(parts[0])
        values, rest = self._solved(parts)
        if values:
            return self.without_variables(both(rest))
        if (node := paired(parts, self._size)) is not None:
            return node
        unions = [part for part in parts if isinstance(part, AnyOf)]
        if len(unions) == 1 or (unions and math.prod(count_below(node, {}) for node in unions) <= MAX_PIECES):
            others = [part for part in parts if part is not unions[0]]
            options = (self.without_variables(both([child, *others])) for child in unions[0].children)
            return either(options, unions[0].label)
        return self.projection(both(parts)).decided(self._lam)

    def _solved(self, parts: Sequence[Node]) -> tuple[dict[int, Form], list[Node]]:
        """The variables that the equalities among the parts fix, and the parts without those variables."""
        rows = [part for part in parts if isinstance(part, Row) and part.equal and self._variables(part)]
        if not rows:
            return {}, list(parts)
        values, left = solved(rows, self._size)
        used = set(rows)
        return values, left + [self._substituted(part, values) for part in parts if part not in used]

    def _substituted(self, node: Node, values: Mapping[int, Form], auxiliary: Any = None) -> Node:
        """A node with affine functions in place of variables. Those may be in another `auxiliary` vector."""
        if values.keys().isdisjoint(self._variables(node)):
            return node
        if isinstance(node, AnyOf | AllOf):
            return rebuilt(node, (self._substituted(child, values, auxiliary) for child in node.children))
        if isinstance(node, Convex):
            return self._curved(node, values, self._auxiliary if auxiliary is None else auxiliary)
        shortfall = _shortfall(node, values)
        return at_most_zero(shortfall.terms, shortfall.constant, node.equal, node.strict)

    def _curved(self, leaf: Convex, values: Mapping[int, Form], auxiliary: cp.Variable) -> Node:
        """A curved leaf with an affine function in place of some of its entries."""
        forms = _forms(leaf.entries, values)
        assert self._auxiliary is not None
        size = self._size
        matrix = sparse.dok_array((self._auxiliary.size, size + auxiliary.size))
        value: Any = np.zeros(self._auxiliary.size)
        for n, form in zip(leaf.entries, forms, strict=True):
            if n >= size:
                value[n - size] = form.constant
                for column, a in form.terms.items():
                    matrix[n - size, column] = a
        value = cp.Constant(value)
        columns = matrix.tocsc()
        for block, vector in (
            (columns[:, :size], cp.vec(self._lam, order="C")),
            (columns[:, size:], auxiliary),
        ):
            if block.nnz:
                value = value + block @ vector
        entries = tuple(sorted({n for form in forms for n in form.terms}))
        ellipsoids = tuple(
            Ellipsoid(tuple(as_line(_shortfall(line, values)) for line in each.lines), each.radius)
            for each in leaf.ellipsoids
        )
        constraint = leaf.constraint.tree_copy({id(self._auxiliary): value})
        curved = Convex(constraint, entries, leaf.strict, ellipsoids=ellipsoids)
        if entries:
            return curved
        excess = curved.excess(self._lam, np.zeros(self._lam.shape))
        return at_most_zero({}, excess, False, leaf.strict)


def _forms(entries: tuple[int, ...], values: Mapping[int, Form]) -> list[Form]:
    return [values.get(n) or Form({n: 1.0}, 0.0) for n in entries]


def _shortfall(row: Row, values: Mapping[int, Form]) -> Form:
    """A row's bound less its terms, with affine functions in place of variables."""
    sums: dict[int, list[float]] = defaultdict(list)
    constants = [row.bound]
    for form, coefficient in zip(_forms(row.entries, values), row.coefficients, strict=True):
        constants.append(-coefficient * form.constant)
        for n, a in form.terms.items():
            sums[n].append(-coefficient * a)
    return Form({n: net(parts) for n, parts in sums.items()}, net(constants))
