"""Hold what was read from a declaration against CVXPY's own values of it, at random points.

This catches an atom that the reader misunderstands, such as one of a later CVXPY or of a user's own.

A piecewise-linear expression must have CVXPY's value at two points. If it does not, each of its atoms is
tested alone, so that rounding in a badly scaled sum is no ground for a refusal. An atom that is read only
because it calls itself affine must be so, and each atom of a curved constraint must keep its value when it is
copied. An ellipsoid that does not have CVXPY's values is left to CVXPY.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from paretoopt.model.piecewise import Form, Kink

_SCALES = (1.0, -1e6)
"""Of the points for a whole expression. At the larger one, no ordinary constant hides a part of a maximum."""
ATOM_SCALES = (1e-9, 1e-3, 1.0, -1.0, 1e3, -1e3, 1e9)
"""Of the points for an atom that is known only by its own word that it is affine."""
TOLERANCE = 1e-11
"""The share of a sum's terms by which rounding may change it."""
_UNDERFLOW = 1e-290


class Misread(ValueError):
    """An atom would not be solved as what it computes."""


def _refusal(atom: Any, reason: str = "at a random point its value is not that of what was read") -> Misread:
    return Misread(
        f"a declaration cannot use the atom {type(atom).__name__}, as in {atom}: {reason}. Write the "
        "constraint with other atoms"
    )


@functools.lru_cache(maxsize=64)
def coordinates(size: int, scale: float) -> list[float]:
    """A random point. It is seeded, so that a declaration is refused always or never."""
    return (scale * np.random.default_rng(size).normal(size=size)).tolist()


class Point:
    """The values of forms at one point, which has a coordinate for each flat position."""

    def __init__(self, at: Sequence[float]) -> None:
        self._at = at
        self._values: dict[Kink, float] = {}
        self._sizes: dict[Kink, float] = {}

    def value(self, form: Form | float) -> float:
        if not isinstance(form, Form):
            return float(form)
        value, at = float(form.constant), self._at
        for n, coefficient in form.terms.items():
            value += coefficient * at[n]
        for weight, kink in form.kinks:
            if kink not in self._values:
                self._values[kink] = sum(sorted(map(self.value, kink.options))[-(kink.take or 1) :])
            value += weight * self._values[kink]
        return value

    def size(self, form: Form | float) -> float:
        """The value with every term taken as positive. Rounding errors are in proportion to it."""
        if not isinstance(form, Form):
            return abs(form)
        size = abs(form.constant) + sum(abs(a * self._at[n]) for n, a in form.terms.items())
        for weight, kink in form.kinks:
            if kink not in self._sizes:
                self._sizes[kink] = sum(map(self.size, kink.options))
            size += abs(weight) * self._sizes[kink]
        return size

    def values(self, forms: Any) -> Any:
        if forms.dtype != object:
            return forms
        return np.array([self.value(form) for form in forms.flat]).reshape(forms.shape)


def check_atom(atom: Any, forms: Any, arguments: Sequence[Any], point: Point) -> None:
    """Raise `Misread` unless an atom's forms have the value that CVXPY works out from its arguments."""
    inputs = [point.values(argument) for argument in arguments]
    read, expected = point.values(forms).ravel(), numeric(atom, inputs).ravel()
    if _are_close(read.tolist(), expected.tolist()):
        return
    # Terms may have cancelled within the atom, which may add its constants or multiply by them.
    unknowns = [point.size(form) for part in arguments if part.dtype == object for form in part.flat]
    constants = [np.abs(part[np.isfinite(part)]).max(initial=0) for part in arguments if part.dtype != object]
    constant = max(constants, default=0)
    cancelled = np.max(unknowns, initial=0) * max(constant, 1) + constant
    sizes = np.array([point.size(form) for form in forms.flat]) + cancelled
    is_wrong = ~(np.abs(read - expected) <= TOLERANCE * sizes + _UNDERFLOW)
    if (is_wrong & np.isfinite(sizes)).any():
        raise _refusal(atom)


class Checker:
    """Checks the expressions of one declaration. `read` gives the forms of any part of them."""

    def __init__(self, read: Callable[[Any], Any], positions: int) -> None:
        self._read = read
        self._points = [Point(coordinates(positions, scale)) for scale in _SCALES]
        self._values: dict[int, list[Any]] = {}
        """By the id of an expression, CVXPY's value of it at each point."""

    def check(self, expression: Any) -> None:
        """Raise `Misread` if an expression's forms do not have its values."""
        forms = self._read(expression).ravel().tolist()
        for point, expected in zip(self._points, self._evaluated(expression), strict=True):
            if not _are_close(map(point.value, forms), expected.ravel().tolist()):
                self._check_atoms(expression, point)

    def _evaluated(self, expression: Any) -> list[Any]:
        if id(expression) not in self._values:
            forms = self._read(expression)
            if forms.dtype != object or not expression.args:
                values = [point.values(forms) for point in self._points]
            else:
                by_point = zip(*map(self._evaluated, expression.args), strict=True)
                values = [numeric(expression, list(inputs)) for inputs in by_point]
            self._values[id(expression)] = values
        return self._values[id(expression)]

    def _check_atoms(self, expression: Any, point: Point) -> None:
        """Find the atom to blame for a difference. If there is none, it was rounding: x + 1e9 - 1e9."""
        stack, seen = [expression], set()
        while stack:
            part = stack.pop()
            if part.args and id(part) not in seen and self._read(part).dtype == object:
                seen.add(id(part))
                check_atom(part, self._read(part), list(map(self._read, part.args)), point)
                stack += part.args


def check_copies(constraint: Any) -> None:
    """Raise `Misread` unless each atom of a constraint computes the same once it is copied.

    Values take the place of parameters, and of the variables of a curved constraint, in copies of it.
    """
    known: dict[int, tuple[Any, Any]] = {}

    def copy_and_value(part: Any) -> tuple[Any, Any]:
        if isinstance(part, cp.Variable):  # Most atoms are defined where their arguments are positive.
            value = np.abs(coordinates(part.size, 1.0)).reshape(part.shape) * (-1 if part.is_nonpos() else 1)
            return cp.Constant(value), value
        if not part.args:
            return part, part.value
        for argument in part.args:
            if id(argument) not in known:
                known[id(argument)] = copy_and_value(argument)
        copies, inputs = zip(*(known[id(argument)] for argument in part.args), strict=True)
        try:
            copy = part.copy(list(copies))
        except Exception as error:  # Atoms refuse their arguments with errors of every kind.
            raise _refusal(part, "CVXPY cannot put other values in the place of its variables") from error
        value = _where_defined(part, inputs)
        if not np.allclose(_where_defined(copy, inputs), value, rtol=1e-9, atol=0, equal_nan=True):
            raise _refusal(part)
        return copy, value

    with np.errstate(all="ignore"):
        for side in constraint.args:
            copy_and_value(side)


def _where_defined(atom: Any, inputs: Sequence[Any]) -> Any:
    try:
        return numeric(atom, list(inputs))
    except ValueError:  # Such as a matrix that is not positive definite.
        return np.full(atom.shape, np.nan)


def numeric(atom: Any, inputs: list[Any]) -> Any:
    value = atom.numeric(inputs)
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value).reshape(atom.shape)


def _are_close(read: Iterable[float], expected: Iterable[float]) -> bool:
    return all(map(functools.partial(math.isclose, rel_tol=TOLERANCE), read, expected))
