"""The and/or tree that a piecewise-linear inequality means.

f + c·max(g₁, g₂) ≤ 0 holds where f + c·g ≤ 0 for every g if c > 0, and for some g if c < 0. Writing that out
gives as many rows as the function has facets, which for a sum of maxima is exponential. There, each kink gets
an auxiliary variable that bounds it, and the tree stays as small as the expression.
"""

from __future__ import annotations

from collections.abc import Iterator

from paretoopt.model.nodes import at_most_zero, both, either, members
from paretoopt.model.piecewise import Form, Kink, total
from paretoopt_solvers.union import AllOf, Node, collapsed


def written_out(form: Form, strict: bool) -> Node:
    """Where a function is at most 0, with a row for each of its facets."""
    if not form.kinks:
        return at_most_zero(form.terms, form.constant, False, strict)
    if form.is_convex:
        rows = (at_most_zero(facet.terms, facet.constant, False, strict) for facet in _facets(form))
        return collapsed(AllOf(tuple(rows)))
    # A union within an intersection multiplies the pieces, so unions are opened as early as can be.
    form = form.merged()
    if not form.kinks:
        return written_out(form, strict)
    place = min(range(len(form.kinks)), key=lambda n: (form.kinks[n][0] > 0, form.kinks[n][1].is_convex))
    join = both if form.kinks[place][0] > 0 else either
    return join(written_out(option, strict) for option in _opened(form, place))


def _opened(form: Form, place: int) -> Iterator[Form]:
    """The function with each choice of one kink in its stead."""
    weight, kink = form.kinks[place]
    rest = Form(form.terms, form.constant, form.kinks[:place] + form.kinks[place + 1 :])
    return (choice * weight + rest for choice in kink.choices())


def _facets(form: Form) -> Iterator[Form]:
    stack = [form]
    while stack:
        form = stack.pop()
        if form.kinks:
            stack += reversed(list(_opened(form, 0)))
        else:
            yield form


class Bounder:
    """Gives kinks their auxiliary variables, at the flat positions from `first` on."""

    def __init__(self, first: int) -> None:
        self.end = first
        """The first position that is still unused."""
        self._bounds: dict[tuple[Kink, bool], Form] = {}
        self._definitions: list[Node] = []
        """The bounds of the present function's kinks, and the rows that make them bounds."""

    def at_most_zero(self, form: Form, strict: bool) -> Node:
        """Where a function is at most 0, for some values of new variables."""
        self._bounds, self._definitions = {}, []
        row = self._row(form, strict=strict)
        return both([row, *self._definitions])

    def _variable(self) -> Form:
        self.end += 1
        return Form({self.end - 1: 1.0}, 0.0)

    def _row(self, form: Form, *, equal: bool = False, strict: bool = False) -> Node:
        affine = self._above(form)
        return at_most_zero(affine.terms, affine.constant, equal, strict)

    def _above(self, form: Form) -> Form:
        """An affine function that is at least this one, and that its variables can bring down to it."""
        bounds = (self._bound(kink, weight > 0) * weight for weight, kink in form.merged().kinks)
        return total([Form(form.terms, form.constant), *bounds])

    def _bound(self, kink: Kink, upper: bool) -> Form:
        if (kink, upper) not in self._bounds:
            self._bounds[kink, upper] = self._upper_bound(kink) if upper else self._lower_bound(kink)
        return self._bounds[kink, upper]

    def _upper_bound(self, kink: Kink) -> Form:
        """The sum of the k largest is the least k·t + Σ max(g − t, 0) over the levels t."""
        level = self._variable()
        if kink.take in (None, 1):
            self._define([self._row(option + -level) for option in kink.options])
            return level
        excesses = [self._variable() for _ in kink.options]
        for option, excess in zip(kink.options, excesses, strict=True):
            self._define([self._row(option + -level + -excess), self._row(-excess)])
        return total([level * kink.take, *excesses])

    def _lower_bound(self, kink: Kink) -> Form:
        """The sum of the k largest is at least that of any k, which are marked with a 1."""
        if kink.take in (None, 1):
            level = self._variable()
            self._define([either([self._row(level + -option) for option in kink.options])])
            return level
        shares, marks = ([self._variable() for _ in kink.options] for _ in range(2))
        for option, share, mark in zip(kink.options, shares, marks, strict=True):
            taken = both([self._row(-mark + 1.0), self._row(share + -option)])
            left = both([self._row(mark), self._row(share)])
            self._define([self._row(-mark), self._row(mark + -1.0), either([taken, left])])
        self._define([self._row(total(marks) + -kink.take, equal=True)])
        return total(shares)

    def _define(self, nodes: list[Node]) -> None:
        self._definitions += members(AllOf, nodes)
