"""Piecewise-linear functions of the means and of the auxiliary variables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

MAX_FACETS = 256
"""A convex sum of maxima is written out as rows if it has no more than these."""


class Form:
    """An affine function, plus multiples of kinks.

    `terms` has the coefficients by flat position: those of λ first, and then the auxiliary variables.
    """

    __slots__ = ("constant", "kinks", "terms")

    def __init__(self, terms: dict[int, float], constant: float, kinks: Kinks = ()) -> None:
        self.terms, self.constant, self.kinks = terms, constant, kinks

    def __add__(self, other: Form | float) -> Form:
        if not isinstance(other, Form):
            return Form(self.terms, self.constant + other, self.kinks)
        terms = self.terms | other.terms
        if len(terms) < len(self.terms) + len(other.terms):
            for n in self.terms.keys() & other.terms.keys():
                terms[n] += self.terms[n]
        return Form(terms, self.constant + other.constant, self.kinks + other.kinks)

    def __mul__(self, by: float) -> Form:
        if by == 0:
            return Form({}, 0.0)
        kinks = tuple((by * weight, kink) for weight, kink in self.kinks) if self.kinks else ()
        return Form({n: by * a for n, a in self.terms.items()}, by * self.constant, kinks)

    def __neg__(self) -> Form:
        return self * -1.0

    def __truediv__(self, by: float) -> Form:
        return self * (1 / by if by else math.nan)

    __radd__ = __add__
    __rmul__ = __mul__

    @property
    def facets(self) -> int:
        """How many affine functions it is made of, once every kink is written out."""
        return math.prod(kink.facets for _, kink in self.kinks)

    @property
    def is_convex(self) -> bool:
        """Whether it is the largest of its facets."""
        return all(weight > 0 and kink.is_convex for weight, kink in self.kinks)

    @property
    def is_plain(self) -> bool:
        """Whether it is convex, made of plain maxima, and no sum of them has too many facets."""
        if len(self.kinks) > 1 and self.facets > MAX_FACETS:
            return False
        return all(weight > 0 and kink.is_plain for weight, kink in self.kinks)

    @property
    def support(self) -> frozenset[int]:
        """The positions that it may depend on."""
        return frozenset(self.terms).union(*(kink.support for _, kink in self.kinks))

    def merged(self) -> Form:
        """The same function, with each kink once."""
        weights: dict[Kink, float] = {}
        for weight, kink in self.kinks:
            weights[kink] = weights.get(kink, 0.0) + weight
        return Form(self.terms, self.constant, tuple((w, kink) for kink, w in weights.items() if w))


class Kink:
    """The largest of some functions or, given `take`, the sum of that many of the largest."""

    def __init__(self, options: Sequence[Form | float], take: int | None = None) -> None:
        self.options, self.take = tuple(map(as_form, options)), take

    def choices(self) -> Iterator[Form]:
        """The functions of which it is the largest."""
        return iter(self.options) if self.take is None else map(total, combinations(self.options, self.take))

    @cached_property
    def facets(self) -> int:
        by_taken = [1] + [0] * (self.take or 1)
        for option in self.options:
            facets = option.facets
            for taken in range(len(by_taken) - 1, 0, -1):
                by_taken[taken] += by_taken[taken - 1] * facets
        return by_taken[-1]

    @cached_property
    def is_convex(self) -> bool:
        return all(option.is_convex for option in self.options)

    @cached_property
    def is_plain(self) -> bool:
        return self.take is None and all(option.is_plain for option in self.options)

    @cached_property
    def support(self) -> frozenset[int]:
        return frozenset().union(*(option.support for option in self.options))


Kinks = tuple[tuple[float, Kink], ...]
"""Each with its coefficient, which is not zero."""


def as_form(value: Form | float) -> Form:
    return value if isinstance(value, Form) else Form({}, float(value))


def total(values: Iterable[Form | float], weights: Iterable[float] | None = None) -> Form:
    """A weighted sum, in time that is linear in its terms."""
    values = list(values)
    terms: dict[int, float] = {}
    constant = 0.0
    kinks: list[tuple[float, Kink]] = []
    for value, by in zip(values, [1.0] * len(values) if weights is None else weights, strict=True):
        if by != 0:
            form = as_form(value)
            for n, a in form.terms.items():
                terms[n] = terms.get(n, 0.0) + by * a
            constant += by * form.constant
            kinks += ((by * weight, kink) for weight, kink in form.kinks)
    return Form(terms, constant, tuple(kinks))


def largest(values: Sequence[Form | float]) -> Form:
    """A maximum within a maximum is spliced in, so a chain of any length stays flat."""
    options: list[Form] = []
    for form in map(as_form, values):
        weight, kink = form.kinks[0] if len(form.kinks) == 1 else (0.0, None)
        if kink is not None and (weight, kink.take, form.terms, form.constant) == (1, None, {}, 0):
            options += kink.options
        else:
            options.append(form)
    return options[0] if len(options) == 1 else Form({}, 0.0, ((1.0, Kink(options)),))


def smallest(values: Sequence[Form | float]) -> Form:
    return -largest([-value for value in values])


def magnitude(value: Form | float) -> Form:
    return largest([value, -value])


def sum_largest(values: Sequence[Form | float], count: float) -> Form:
    """A count that is not whole takes that share of the next largest."""
    whole, share = divmod(min(float(count), len(values)), 1.0)
    parts = ((1 - share, int(whole)), (share, int(whole) + 1))
    return Form({}, 0.0, tuple((weight, Kink(values, take)) for weight, take in parts if weight and take))
