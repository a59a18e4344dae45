"""Translate a declaration into the tree that backends solve."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap
from cvxpy.constraints import Equality, Inequality, NonNeg, Zero

from paretoopt.model.checking import check_copies
from paretoopt.model.declaration import Declaration, Entries, Group
from paretoopt.model.elimination import MAX_PIECES, Eliminator
from paretoopt.model.ellipsoids import ellipsoids_of
from paretoopt.model.kinks import Bounder, written_out
from paretoopt.model.linear import NotPolyhedral, Reader
from paretoopt.model.nodes import NotFinite, at_most_zero, both
from paretoopt.model.pairing import MAX_ROWS
from paretoopt.model.piecewise import MAX_FACETS, Form, as_form
from paretoopt.model.redundancy import essential
from paretoopt.model.variables import unknowns, with_attributes
from paretoopt_solvers.lifting import MAX_CHOICES
from paretoopt_solvers.pruning.expand import count_below
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Node, Row, collapsed


def translate(declaration: Declaration, lam: cp.Variable, domain: Declaration | None = None) -> Node:
    """Rows over λ wherever a declaration is piecewise linear, and its own constraints where it is curved.

    An auxiliary variable that the `domain` mentions too has the same value in both.
    """
    found = unknowns(declaration)
    if domain is None or found.variables.keys() & unknowns(domain).variables.keys() <= {id(lam)}:
        domain = None
    else:
        found = unknowns(Group((declaration, domain), some=False))
    variables = [variable for variable in found.variables.values() if variable is not lam]
    if variables and id(lam) not in found.variables:
        raise ValueError(
            f"the declaration has the variable {variables[0]}, but never uses the lam that it is given. Any "
            'other variable is auxiliary, and means "for some value of it"'
        )
    translator = _Translator(lam, variables, list(found.parameters.values()))
    root = translator.tree(declaration)
    if domain is not None:
        root = translator.eliminator.given(root, translator.tree(domain))
    return _independent(translator.eliminator.without_variables(root) if variables else root)


def _independent(node: Node, alone: bool = True) -> Node:
    """The tree with no equality that others imply. A node that is `alone` is in no larger intersection."""
    if isinstance(node, Row | Convex):
        is_equality = isinstance(node, Row) and node.equal
        return essential(AllOf((node,))).children[0] if alone and is_equality else node
    children = tuple(_independent(child, isinstance(node, AnyOf)) for child in node.children)
    node = type(node)(children, node.label, node.arm, node.tie_flips) if children else node
    return essential(node) if alone and isinstance(node, AllOf) else node


class _Translator:
    """Makes trees whose rows may hold auxiliary variables, at the flat positions after those of λ."""

    def __init__(
        self, lam: cp.Variable, variables: list[cp.Variable], parameters: list[cp.Parameter]
    ) -> None:
        self._lam, self._size, self._variables = lam, lam.size, variables
        self._reader = Reader([lam, *variables])
        self._constants = {id(parameter): cp.Constant(copy(parameter.value)) for parameter in parameters}
        starts = np.cumsum([0, *(variable.size for variable in variables)]).tolist()
        auxiliary = cp.Variable(starts[-1], name="auxiliary") if variables else None
        self._auxiliary, self._starts = auxiliary, starts
        self._bounder = Bounder(lam.size + starts[-1])
        self.eliminator = Eliminator(lam, auxiliary)

    def tree(self, declaration: Declaration) -> Node:
        mentioned = unknowns(declaration).variables if self._variables else {}
        return self._node(with_attributes(declaration, [v for v in self._variables if id(v) in mentioned]))

    def _node(self, item: Declaration) -> Node:
        kind = AnyOf if item.some else AllOf
        if isinstance(item, Group):
            return collapsed(kind(tuple(map(self._node, item.items)), item.label, item.arm))
        try:
            entries = self._entries(item)
        except NotFinite:
            raise ValueError(
                f"the constraint {item.constraint} has a NaN or an infinite coefficient"
            ) from None
        if len(entries) == 1 and item.arm is None and not item.tie_flips:
            return entries[0]
        return collapsed(kind(tuple(entries), None, item.arm, item.tie_flips))

    def _entries(self, item: Entries) -> list[Node]:
        """One node for each entry of a constraint, in row order, or one for them all."""
        constraint = item.constraint
        if self._constants and unknowns(item).parameters:
            check_copies(constraint)
            constraint = constraint.tree_copy(self._constants)
        equal = isinstance(constraint, Equality | Zero)
        if not (equal or isinstance(constraint, Inequality | NonNeg)):
            _check_curved(constraint, item)
            if item.some or item.strict:
                raise ValueError(f"any_entry and strict need a constraint with <= or >=; got {constraint}")
            return [self._curved(constraint, self._reader.touched(constraint), False)]
        if equal and item.strict:
            raise ValueError(f"strict needs an inequality; got {constraint}")
        excess = -constraint.args[0] if isinstance(constraint, NonNeg) else constraint.expr
        try:
            forms = list(map(as_form, self._reader.read(excess).ravel()))
        except NotPolyhedral:
            _check_curved(constraint, item)
            return [self._curved(*part, item.strict) for part in self._parts(excess, equal, item)]
        has_auxiliary = self._has_auxiliary(constraint)
        if equal:
            if has_auxiliary:
                _check_shapes(item.constraint)
            return [self._equality(form, excess, n) for n, form in enumerate(forms)]
        if all(form.is_plain for form in forms):
            return [written_out(form, item.strict) for form in forms]
        if not has_auxiliary and constraint.is_dcp():
            return self._convex(forms, self._parts(excess, equal, item), item.strict)
        return [self._inequality(form, excess, n, item.strict) for n, form in enumerate(forms)]

    def _has_auxiliary(self, constraint: Any) -> bool:
        """CVXPY's own list goes by serial numbers, which can collide once a problem has been pickled."""
        return bool(self._variables and unknowns(Entries(constraint)).variables.keys() - {id(self._lam)})

    def _parts(self, excess: Any, equal: bool, item: Entries) -> list[tuple[Any, tuple[int, ...]]]:
        """A constraint and the positions that it touches: whole, or by entries if each is judged alone."""
        if not (item.some or item.strict) or excess.size == 1:
            return [(excess == 0 if equal else excess <= 0, self._reader.touched(excess))]
        places = np.ndenumerate(self._reader.supports(excess))
        return [(excess[place] <= 0, tuple(sorted(support))) for place, support in places]

    def _curved(self, constraint: Any, entries: tuple[int, ...], strict: bool) -> Convex:
        """The leaf of a curved constraint, with parts of the one vector in place of the user's variables."""
        ellipsoids = ellipsoids_of(constraint, self._reader)
        if self._auxiliary is not None:
            values = {}
            for variable, start in zip(self._variables, self._starts, strict=False):
                is_used = any(start <= n - self._size < start + variable.size for n in entries)
                flat = self._auxiliary[start : start + variable.size] if is_used else np.zeros(variable.size)
                value = cp.reshape(flat, variable.shape, order="C")
                if variable.is_nonneg() or variable.is_nonpos():  # The DCP rules may rely on the sign.
                    value = nonneg_wrap(value) if variable.is_nonneg() else nonpos_wrap(value)
                values[id(variable)] = value
            constraint = constraint.tree_copy(values)
        return Convex(constraint, entries, strict, ellipsoids=ellipsoids)

    def _convex(
        self, forms: list[Form], parts: list[tuple[Any, tuple[int, ...]]], strict: bool
    ) -> list[Node]:
        """A convex constraint that is not plain stays one leaf, so that a learner refutes it as a whole."""
        bodies = [self._tree(form.merged(), strict, MAX_FACETS) for form in forms]
        bodies = [both(bodies)] if len(parts) == 1 else bodies
        return [
            self.eliminator.projection(body, constraint, entries=entries, strict=strict, is_convex=True)
            for body, (constraint, entries) in zip(bodies, parts, strict=True)
        ]

    def _tree(self, form: Form, strict: bool, most: int) -> Node:
        return written_out(form, strict) if form.facets <= most else self._bounder.at_most_zero(form, strict)

    def _equality(self, form: Form, excess: Any, place: int) -> Node:
        if not form.kinks:
            return at_most_zero(form.terms, form.constant, True, False)
        return both(
            [self._inequality(form, excess, place, False), self._inequality(-form, -excess, place, False)]
        )

    def _inequality(self, form: Form, excess: Any, place: int, strict: bool) -> Node:
        """Where `form`, which is the entry of `excess` at a flat place, is at most 0."""
        form = form.merged()
        # Written out, a union can take bets. A long convex sum gains nothing from its many rows.
        most = MAX_FACETS if form.is_convex and not form.is_plain else MAX_ROWS
        tree = self._tree(form, strict, most)
        if form.facets <= most or self._has_auxiliary(excess <= 0):
            return tree
        if 1 < count_below(tree, {}) <= MAX_PIECES:
            return self.eliminator.without_variables(tree)
        constraint = cp.vec(excess, order="C")[place] <= 0
        write_out = partial(written_out, form, strict) if form.facets <= MAX_CHOICES else None
        return self.eliminator.projection(tree, constraint, strict=strict, write_out=write_out)


def _check_curved(constraint: Any, item: Entries) -> None:
    """A constraint that goes to CVXPY must be convex, and mean the same in a copy."""
    if type(constraint).__name__ == "FiniteSet" or not constraint.is_dcp():
        raise ValueError(
            f"the constraint {item.constraint} is not convex by CVXPY's DCP rules, nor piecewise linear; "
            "write it as an any_of of convex constraints"
        )
    check_copies(constraint)


def _check_shapes(equality: Any) -> None:
    """`lam == X @ theta`, with one objective and a vector θ, would make all the means equal."""
    size = equality.shape[0] if equality.shape else 1
    if size > 1 and equality.shape == (size, size) and all(side.size < size**2 for side in equality.args):
        raise ValueError(
            f"the constraint {equality} compares a column with a vector, so it ties each entry to all the "
            "others. Use lam[:, 0], or give the variable the shape (n, 1)"
        )
