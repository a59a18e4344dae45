"""Compiling refuses an atom that it would misread, and nothing that it reads right."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.atoms.affine.wraps import Wrap
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt.model.compile import compiled
from paretoopt.model.linear import Reader
from support.declared import Declared


def compile_(declare):
    return compiled(Declared(declare), (2, 2), None)


@pytest.mark.parametrize("product", [cp.prod, lambda x: cp.cumprod(x)[-1]])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_product_of_means_is_refused(product, sign):
    problem = Declared(lambda lam: sign * product(lam[0]) <= sign * 0.5)
    with pytest.raises(ValueError, match="not convex"):
        po.best_response([[0.8, 0.8]], [1], problem=problem)


def calls_itself_affine(function):
    return type("later", (Wrap,), {"numeric": lambda self, values: function(values[0])})


@pytest.mark.parametrize(
    "function",
    [
        np.square,
        np.abs,
        np.sqrt,
        np.round,
        np.sort,
        np.cumprod,
        lambda x: np.minimum(x, 100),
        lambda x: x + 1e-12 * x**2,
        lambda x: np.where(np.abs(x) < 1e-6, 0, x),
    ],
)
@pytest.mark.parametrize(
    "place",
    [
        lambda later, lam: later(lam[0]) <= 1,
        lambda later, lam: 1e-20 * later(1e-20 * lam[0]) + lam[1] == 1e9,
        lambda later, lam: cp.maximum(later(lam[0]), 1e30) >= lam[1],
        lambda later, lam: cp.norm(later(lam[0])) <= 1,
        lambda later, lam: later(cp.Variable(2)) <= lam[0],
    ],
)
def test_an_atom_that_is_not_affine_as_it_says_is_refused(function, place):
    with pytest.raises(ValueError, match="cannot use the atom later"):
        compile_(lambda lam: place(calls_itself_affine(function), lam))


def test_a_new_atom_that_is_affine_is_read():
    later = calls_itself_affine(lambda x: 2 * x[::-1] + 1)
    problem = Declared(lambda lam: later(lam[0])[0] >= 7)
    assert po.best_response([[0, 0]], [1], problem=problem).value == pytest.approx(4.5)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_a_known_atom_whose_meaning_has_changed_is_refused(scale, monkeypatch):
    monkeypatch.setattr(cp.max, "numeric", lambda self, values: np.min(values[0]))
    with pytest.raises(ValueError, match="cannot use the atom max"):
        compile_(lambda lam: cp.max(scale * lam) >= scale)


class Forgetful(cp.exp):
    """Its copy loses the rate."""

    def __init__(self, x, rate=1):
        self.rate = rate
        super().__init__(x)

    def numeric(self, values):
        return np.exp(self.rate * values[0])


@pytest.mark.parametrize("bound", [2, cp.Parameter(value=2)])
def test_an_atom_that_changes_when_it_is_copied_is_refused(bound):
    with pytest.raises(ValueError, match="cannot use the atom Forgetful"):
        compile_(lambda lam: Forgetful(lam, rate=3) <= bound)


NUMBERS = st.builds(
    lambda sign, power: sign * 10.0**power,
    st.sampled_from([1, -1, 1 / 3]),
    st.sampled_from([0, 0, -3, 9, -9, 17, -17, 60, -60, 150, -150]),
)
STEPS = [
    lambda a, b, c: a + b,
    lambda a, b, c: c * a - c * b,
    lambda a, b, c: (a + c) - c,
    lambda a, b, c: a / c,
    lambda a, b, c: np.array([[c, -c], [1, c]]) @ a,
    lambda a, b, c: np.array([[c, -c], [1, 0]]) @ cp.hstack([a[0], a[0] + b[0] / c]),
    lambda a, b, c: cp.hstack([a[1], c]),
    lambda a, b, c: cp.cumsum(a) - cp.sum(b),
    lambda a, b, c: cp.convolve(np.array([c, -c]), a)[1:],
    lambda a, b, c: cp.maximum(a, b, c),
    lambda a, b, c: cp.minimum(a + c, b + c) - c,
    lambda a, b, c: cp.abs(a - c) - abs(c),
    lambda a, b, c: cp.cummax(a) - cp.sum_largest(b, 1.5),
    lambda a, b, c: cp.dotsort(a, np.array([c, 1 - c])) + b,
]


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9), NUMBERS), min_size=1, max_size=6))
def test_rounding_at_awkward_scales_is_no_ground_for_a_refusal(steps):
    lam = cp.Variable((2, 2))
    made = [lam[0], lam[1]]
    for step, other, constant in steps:
        made.append(step(made[-1], made[other % len(made)], constant))
    assert Reader([lam]).read(made[-1]).shape == (2,)
