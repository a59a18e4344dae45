"""Read a piecewise-linear CVXPY expression by evaluating it on symbols.

CVXPY's own reductions take about a millisecond for each constraint, and add variables for `abs` and `max`.
A learner compiles thousands of small constraints, so they are read here from the expression tree.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.transpose import transpose
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.axis_atom import AxisAtom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.expressions.leaf import Leaf

from paretoopt.model.checking import ATOM_SCALES, Checker, Point, check_atom, coordinates
from paretoopt.model.piecewise import Form, as_form, largest, magnitude, smallest, sum_largest, total


class NotPolyhedral(Exception):
    """The expression is curved."""


def _sliced(atom: Any, value: Any) -> Any:
    """CVXPY keeps each slice as a range, in which a negative stop means before the start of the axis."""
    return value[
        tuple(slice(s.start, None if s.stop is None or s.stop < 0 else s.stop, s.step) for s in atom.key)
    ]


_Join = Callable[[Sequence[Any]], Any]
"""Makes one entry out of several."""


def _joined(join: _Join, lines: Any) -> Any:
    """The join of each line of a matrix."""
    result = np.empty(len(lines), dtype=object)
    result[:] = [join(line) for line in lines.tolist()]
    return result


def along(join: _Join, atom: Any, value: Any) -> Any:
    """The joins over an atom's axes, flat."""
    axis = getattr(atom, "axis", None)
    axes = range(value.ndim) if axis is None else sorted(np.atleast_1d(axis) % value.ndim)
    lines = np.moveaxis(value, axes, range(value.ndim - len(axes), value.ndim))
    return _joined(join, lines.reshape(atom.size, -1))


def _across(join: _Join, atom: Any, *values: Any) -> Any:
    """The joins over an atom's arguments, entry by entry and flat."""
    return _joined(join, np.stack([np.broadcast_to(value, atom.shape).ravel() for value in values], axis=1))


def _multiplied(a: Any, b: Any) -> Any:
    if a.dtype == b.dtype == object:
        raise NotPolyhedral
    return a * b


def _divided(a: Any, b: Any) -> Any:
    if b.dtype == object:
        raise NotPolyhedral
    return a / b


def _matrix_product(a: Any, b: Any) -> Any:
    if not (a.ndim and b.ndim) or a.dtype == b.dtype:
        return _multiplied(a, b)
    if max(a.ndim, b.ndim) > 2:
        return a @ b
    rows, columns = a.reshape(-1, a.shape[-1]).tolist(), b.reshape(len(b), -1).T.tolist()
    if a.dtype == object:
        return [total(row, column) for row in rows for column in columns]
    return [total(column, row) for row in rows for column in columns]


def _running_max(atom: Any, value: Any) -> Any:
    lines = value.ravel() if atom.axis is None else np.moveaxis(value, atom.axis, -1)
    result = np.empty(lines.shape, dtype=object)
    for *line, last in np.ndindex(lines.shape):
        result[(*line, last)] = sum_largest(lines[tuple(line)][: last + 1].tolist(), 1)
    return result if atom.axis is None else np.moveaxis(result, -1, atom.axis)


def _sorted_product(atom: Any, value: Any, weights: Any) -> Form:
    """With the weights in falling order, each drop between them weighs a sum of the largest entries."""
    if weights.dtype == object:
        raise NotPolyhedral
    entries = value.ravel().tolist()
    falling = np.sort(np.pad(weights.ravel(), (0, value.size - weights.size)))[::-1]
    drops = [(count, drop) for count, drop in enumerate(-np.diff(falling), 1) if drop]
    return total(entries) * falling[-1] + total(sum_largest(entries, count) * drop for count, drop in drops)


_magnitudes = np.vectorize(magnitude, otypes=[object])

_RULES: dict[Any, Any] = {
    index: _sliced,
    special_index: lambda atom, value: value[atom.key],
    transpose: lambda atom, value: np.transpose(value, atom.axes),
    Sum: lambda atom, value: along(total, atom, value),
    broadcast_to: lambda atom, value: np.broadcast_to(value, atom.shape),
    AddExpression: lambda atom, *values: reduce(np.add, values),
    NegExpression: lambda atom, value: -value,
    Promote: lambda atom, value: np.full(atom.shape, value.item(), dtype=object),
    cp.multiply: lambda atom, a, b: _multiplied(a, b),
    DivExpression: lambda atom, a, b: _divided(a, b),
    MulExpression: lambda atom, a, b: _matrix_product(a, b),
    cp.abs: lambda atom, value: _magnitudes(value),
    cp.maximum: lambda atom, *values: _across(largest, atom, *values),
    cp.minimum: lambda atom, *values: _across(smallest, atom, *values),
    cp.max: lambda atom, value: along(largest, atom, value),
    cp.min: lambda atom, value: along(smallest, atom, value),
    cp.norm_inf: lambda atom, value: along(largest, atom, _magnitudes(value)),
    cp.norm1: lambda atom, value: along(total, atom, _magnitudes(value)),
    cp.sum_largest: lambda atom, value: along(lambda line: sum_largest(line, atom.k), atom, value),
    cp.cummax: _running_max,
    cp.dotsort: _sorted_product,
}


def _by_probing(atom: Any, *values: Any) -> Any:
    """Any other affine atom: find its matrix from its values at the unit vectors, and test that elsewhere."""
    base = [np.zeros(value.shape) if value.dtype == object else value for value in values]
    offset = _dense(atom.numeric(base)).reshape(atom.shape).flatten()
    rows = np.array([Form({}, constant) for constant in offset.tolist()], dtype=object)
    inputs, entries = list(values), list[Form]()
    for place, (probe, value) in enumerate(zip(base, values, strict=True)):
        if value.dtype == object:
            inputs[place] = _symbols(len(entries), value.shape)
            for n, entry in enumerate(value.flat):
                probe.flat[n] = 1.0
                column = _dense(atom.numeric(base)).reshape(atom.shape).ravel() - offset
                probe.flat[n] = 0.0
                for row in np.flatnonzero(column):
                    rows[row].terms[len(entries)] = float(column[row])
                entries.append(entry)
    for scale in ATOM_SCALES:
        check_atom(atom, rows, inputs, Point(coordinates(len(entries), scale)))
    return [total([entries[n] for n in row.terms], row.terms.values()) + row.constant for row in rows]


def applied(atom: Any, values: Sequence[Any]) -> Any:
    """The forms of a piecewise-linear atom, from those of its arguments."""
    rule = _RULES.get(type(atom))
    # Neither test is enough: `cumprod` is an `AffAtom`, and `And` calls itself affine.
    if rule is None and not (isinstance(atom, AffAtom) and atom.is_atom_affine()):
        raise NotPolyhedral
    return np.asarray((rule or _by_probing)(atom, *values), dtype=object).reshape(atom.shape)


def _symbols(first: int, shape: tuple[int, ...]) -> Any:
    """An array whose entries, in row order, are the flat positions from `first` on."""
    forms = [Form({first + n: 1.0}, 0.0) for n in range(math.prod(shape))]
    return np.array(forms, dtype=object).reshape(shape)


def _dense(value: Any) -> Any:
    value = value.toarray() if hasattr(value, "toarray") else value
    if np.iscomplexobj(value):
        raise NotPolyhedral
    return np.asarray(value, dtype=float)


_support = np.frompyfunc(lambda entry: as_form(entry).support, 1, 1)
_ENTRYWISE = (Elementwise, AddExpression, NegExpression, Promote, broadcast_to, cp.multiply, DivExpression)


class Reader:
    """Evaluates expressions to arrays of `Form`, each subexpression once.

    The entries of the variables take the flat positions from 0 on, each variable's in row order.
    """

    def __init__(self, variables: Iterable[cp.Variable]) -> None:
        # The expression is kept beside its value, so that its id is not used again.
        self._known: dict[int, tuple[Any, Any]] = {}
        first = 0
        for variable in variables:
            self._known[id(variable)] = variable, _symbols(first, variable.shape)
            first += variable.size
        self.positions = first
        self._checker = Checker(self._forms, first)

    def read(self, expression: Any) -> Any:
        """An array of the expression's shape: of floats if it is constant, else of objects.

        It is checked against CVXPY's values of the expression, and `Misread` is raised if they differ.
        """
        with np.errstate(all="ignore"):
            forms = self._forms(expression)
            self._checker.check(expression)
        return forms

    def _forms(self, expression: Any) -> Any:
        if id(expression) not in self._known:
            self._known[id(expression)] = expression, self._evaluate(expression)
        return self._known[id(expression)][1]

    def _evaluate(self, expression: Any) -> Any:
        if isinstance(expression, Leaf):
            return _dense(expression.value)
        values = [self._forms(argument) for argument in expression.args]
        if all(value.dtype != object for value in values):
            return _dense(expression.value).reshape(expression.shape)
        return applied(expression, values)

    def touched(self, item: Any) -> tuple[int, ...]:
        """The flat positions that an expression or a constraint may depend on."""
        parts = item.args if isinstance(item, cp.Constraint) else [item]
        return tuple(sorted(_union_of(map(self.supports, parts))))

    def supports(self, expression: Any) -> Any:
        """The same for each entry of an expression, as an array of sets."""
        if expression.is_affine():
            with contextlib.suppress(NotPolyhedral):
                return np.asarray(_support(self.read(expression)), dtype=object)
        parts = [self.supports(argument) for argument in expression.args]
        if isinstance(expression, _ENTRYWISE):
            return np.broadcast_to(np.asarray(reduce(np.bitwise_or, parts), dtype=object), expression.shape)
        if type(expression) in (index, special_index, transpose):
            moved = _RULES[type(expression)](expression, *parts)
            return np.asarray(moved, dtype=object).reshape(expression.shape)
        has_axis = isinstance(expression, AxisAtom) and expression.axis is not None
        if has_axis and expression.size < parts[0].size:
            joined = along(lambda line: frozenset().union(*line), expression, parts[0])
            joined = joined | _union_of(parts[1:])
            return np.asarray(joined).reshape(expression.shape)
        return np.full(expression.shape, _union_of(parts), dtype=object)


def _union_of(supports: Iterable[Any]) -> frozenset[int]:
    return frozenset().union(*(support for array in supports for support in array.flat))
