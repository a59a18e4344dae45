"""Read a curved constraint as an intersection of ellipsoids, if it is one.

Each 2-norm and each sum of squares gets a flat position of its own, after those of the variables. The rest of
the constraint is then read as an affine function of them all.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.power import Power, PowerApprox
from cvxpy.atoms.pnorm import Pnorm, PnormApprox
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Inequality
from scipy.linalg import lapack

from paretoopt.model.checking import TOLERANCE, Point, coordinates, numeric
from paretoopt.model.linear import NotPolyhedral, Reader, along, applied
from paretoopt.model.piecewise import Form, as_form, total
from paretoopt_solvers.union import Ellipsoid, Row
from paretoopt_solvers.waiting import interruptibly

SCALES = (1e-9, 1.0, -1e6)
"""Of the points at which a reading is checked."""
LEAST_SQUARE = 1e-6
"""A squared radius below this share of the terms that cancel in it has lost too many digits."""


class _Other(Exception):
    """The constraint is some other set."""


class _Length(NamedTuple):
    """The 2-norm of some affine functions, or its square."""

    lines: list[Form]
    squared: bool


class _Reading(NamedTuple):
    """The function weight·(‖lines‖ᵖ − radiusᵖ)."""

    lines: list[Form]
    radius: float
    power: int
    weight: float


def ellipsoids_of(constraint: Any, reader: Reader) -> tuple[Ellipsoid, ...]:
    """One for each entry of a convex constraint; none unless all of them are ellipsoids of positive radius.

    Nor are there any if the reading does not have CVXPY's values at random points. CVXPY then solves it.
    """
    if isinstance(constraint, cp.SOC):
        radius, vectors = constraint.args
        constraint = cp.norm(vectors, 2, axis=constraint.axis if vectors.ndim > 1 else None) <= radius
    if isinstance(constraint, Inequality):
        with contextlib.suppress(_Other, NotPolyhedral), np.errstate(all="ignore"):
            lengths = _LengthReader(reader)
            readings = [lengths.reading(as_form(form)) for form in lengths.forms(constraint.expr).flat]
            for scale in SCALES:
                _check(constraint.expr, readings, reader, Point(coordinates(reader.positions, scale)))
            return tuple(Ellipsoid(tuple(map(as_line, each.lines)), each.radius) for each in readings)
    return ()


def as_line(form: Form) -> Row:
    """An affine function as a line of an ellipsoid."""
    entries = tuple(sorted(n for n in form.terms if form.terms[n]))
    return Row(entries, tuple(float(form.terms[n]) for n in entries), -float(form.constant))


class _LengthReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lengths: dict[int, _Length] = {}
        """By flat position."""

    def forms(self, expression: Any) -> Any:
        """As `Reader.read`, with a position for each length."""
        if expression.is_affine():
            return self._reader.read(expression)
        kind, values = type(expression), [self.forms(argument) for argument in expression.args]
        if kind in (Pnorm, PnormApprox) and expression.p == 2:
            forms = along(partial(self._length, squared=False), expression, values[0])
        elif kind is cp.quad_over_lin and values[1].dtype != object and values[1].item() > 0:
            forms = along(self._length, expression, values[0]) / values[1].item()
        elif kind in (Power, PowerApprox) and expression.p.value == 2:
            forms = [self._length([form]) for form in values[0].flat]
        elif kind is QuadForm and values[1].dtype != object:
            sign, factor = interruptibly(values[1].size, _factor, values[1].reshape(values[0].size, -1))
            forms = [self._length([total(values[0].flat, row) for row in factor.tolist()]) * sign]
        else:
            return applied(expression, values)
        return np.asarray(forms, dtype=object).reshape(expression.shape)

    def _length(self, entries: Sequence[Any], squared: bool = True) -> Form:
        position = self._reader.positions + len(self._lengths)
        lines = [line for entry in entries for line in self._lines(as_form(entry))]
        self._lengths[position] = _Length(lines, squared)
        return Form({position: 1.0}, 0.0)

    def _split(self, form: Form) -> tuple[list[tuple[float, _Length]], Form]:
        """The lengths in a form, each with its weight, and the affine rest."""
        if form.kinks:
            raise _Other
        terms = {n: a for n, a in form.terms.items() if a}
        lengths = [(terms.pop(n), self._lengths[n]) for n in list(terms) if n in self._lengths]
        return lengths, Form(terms, form.constant)

    def _lines(self, form: Form) -> list[Form]:
        """The lines whose squares add up to the square of a form."""
        lengths, rest = self._split(form)
        if not lengths:
            return [rest]
        weight, length = lengths[0]
        if len(lengths) > 1 or length.squared or rest.terms or rest.constant:
            raise _Other
        return [line * weight for line in length.lines]

    def reading(self, form: Form) -> _Reading:
        """The ellipsoid in which a form is at most 0."""
        lengths, rest = self._split(form)
        if not lengths or not all(weight > 0 for weight, _ in lengths):
            raise _Other
        if all(length.squared for _, length in lengths):
            lines = [line * math.sqrt(weight) for weight, length in lengths for line in length.lines]
            reading = _Reading(*_completed(lines, rest), 2, 1.0)
        elif len(lengths) == 1 and not rest.terms:
            weight, length = lengths[0]
            reading = _Reading(length.lines, -rest.constant / weight, 1, weight)
        else:
            raise _Other
        if not (reading.lines and 0 < reading.radius < math.inf):
            raise _Other
        return reading


def _factor(matrix: Any) -> tuple[float, Any]:
    """A sign and a matrix R for which a semidefinite matrix is sign·RᵀR. R is diagonal if the matrix is."""
    sign = -1.0 if matrix.trace() < 0 else 1.0
    units = np.sqrt(np.where(matrix.diagonal() == 0, 1.0, np.abs(matrix.diagonal())))
    triangle, pivots, rank, _ = lapack.dpstrf(sign * (matrix + matrix.T) / 2 / units / units[:, None])
    return sign, np.triu(triangle)[:rank, np.argsort(pivots)] * units


def _completed(lines: list[Form], rest: Form) -> tuple[list[Form], float]:
    """Complete the square: the lines and the radius r for which ‖lines‖² + rest is ‖new lines‖² − r²."""
    square, size = -rest.constant, abs(rest.constant)
    if rest.terms:
        columns = sorted(set(rest.terms).union(*(line.terms for line in lines)))
        matrix = np.array([[line.terms.get(n, 0.0) for line in lines] for n in columns])
        half = np.array([rest.terms.get(n, 0.0) for n in columns]) / 2
        units = np.linalg.norm(matrix, axis=1)
        if not (units.all() and np.isfinite(units).all() and np.isfinite(half).all()):
            raise _Other
        matrix, half = matrix / units[:, None], half / units
        shift = interruptibly(matrix.size, np.linalg.lstsq, matrix, half)[0]
        if np.abs(matrix @ shift - half).max() > 1e-13 * np.linalg.norm(shift):  # It is a paraboloid.
            raise _Other
        terms = shift * (shift + 2 * np.array([line.constant for line in lines]))
        square, size = square + terms.sum(), size + np.abs(terms).sum()
        lines = [line + part for line, part in zip(lines, shift.tolist(), strict=True)]
    if not square > LEAST_SQUARE * size:
        raise _Other
    return lines, math.sqrt(square)


def _check(expression: Any, readings: list[_Reading], reader: Reader, point: Point) -> None:
    """Raise `_Other` unless the readings have CVXPY's values of an expression at a point."""

    def value(part: Any) -> Any:
        if part.is_affine():
            return point.values(reader.read(part))
        return numeric(part, [value(argument) for argument in part.args])

    for (lines, radius, power, weight), expected in zip(readings, value(expression).flat, strict=True):
        length, size = (np.linalg.norm(list(map(measure, lines))) for measure in (point.value, point.size))
        error = weight * (length**power - radius**power) - expected
        if not abs(error) <= TOLERANCE * weight * (size**power + radius**power) < math.inf:
            raise _Other
