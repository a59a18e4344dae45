"""Every atom of the installed CVXPY, found by program, is read right or refused."""

import contextlib
import importlib
import inspect
import itertools
import pkgutil

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.atoms.atom import Atom

from paretoopt.model.checking import Misread
from paretoopt.model.linear import Reader
from paretoopt.model.sets import as_declaration
from paretoopt.model.translate import translate
from paretoopt_solvers.pruning.expand import violation
from paretoopt_solvers.union import Union

pytestmark = pytest.mark.filterwarnings("ignore")

SHAPE = (2, 2)
MATRIX = np.array([[2.0, -0.5], [-0.5, 1.0]])
WIDE = np.array([[1.0, 2.0, 0.5], [3.0, -1.0, 0.25]])


def discovered():
    """Each public function and each class that makes an atom, in any module of `cvxpy.atoms`."""
    found = {}
    for module in pkgutil.walk_packages(cp.atoms.__path__, "cvxpy.atoms."):
        for name, value in vars(importlib.import_module(module.name)).items():
            is_atom = inspect.isclass(value) and issubclass(value, Atom) and not inspect.isabstract(value)
            is_function = inspect.isfunction(value) and value in vars(cp).values()
            if (is_atom or is_function) and value.__module__ == module.name:
                found[f"{module.name.removeprefix('cvxpy.atoms.')}.{name}"] = value
    return found


ATOMS = discovered()


def operands(lam):
    """What is tried for each argument, until CVXPY accepts a call."""
    unknown = [lam, lam[0], lam[1, 0], lam + lam.T + 6 * np.eye(2), lam[:, :1], cp.vec(lam, order="C")[1:]]
    unknown += [WIDE.T @ lam, WIDE.T @ lam @ WIDE[::-1]]
    known = [MATRIX, np.array([3.0, 1.0]), 2, 0.5, 1, 0, (2, 2), (4,), (slice(1, 2), slice(0, 2)), [1, 0]]
    return [*unknown, [lam[0], -lam[1]], [[lam, 2 * lam]], *known]


OPTIONS = {
    "axis": [0, 1],
    "keepdims": [True],
    "order": ["C", "F"],
    "k": [1, 2],
    "p": [1, 3, 0.5, "inf"],
    "axes": [(1, 0)],
    "M": [0.25],
    "ddof": [1],
    "strict": [True],
}
"""Values for the optional arguments of these names, tried one at a time."""


def hermitian(lam):
    return cp.hermitian_wrap((lam + lam.T) / 2)


SPECIAL = {
    "einsum": lambda lam: cp.einsum("ij,jk->ki", lam, MATRIX),
    "broadcast_to": lambda lam: cp.broadcast_to(lam[:, :1], (2, 3)),
    "Promote": lambda lam: cp.promote(lam[0, 1], (3,)),
    "partial_trace": lambda lam: cp.partial_trace(cp.kron(MATRIX, lam), (2, 2), 0),
    "partial_transpose": lambda lam: cp.partial_transpose(cp.kron(MATRIX, lam), (2, 2), 1),
    "quantum_cond_entr": lambda lam: cp.quantum_cond_entr(hermitian(cp.kron(MATRIX, lam)), (2, 2)),
    "quantum_rel_entr": lambda lam: cp.quantum_rel_entr(hermitian(lam), MATRIX),
    "von_neumann_entr": lambda lam: cp.von_neumann_entr(hermitian(lam)),
}
"""Calls that trial does not find."""


def support_function(lam):
    inner = cp.Variable(2)
    return cp.suppfunc(inner, [cp.norm(inner) <= 1])(lam[0])


def of_booleans(name, count):
    return lambda lam: getattr(cp.logic, name)(*(cp.Variable(boolean=True) for _ in range(count)))


REFUSED = {
    "And": of_booleans("And", 2),
    "Or": of_booleans("Or", 2),
    "Xor": of_booleans("Xor", 2),
    "Not": of_booleans("Not", 1),
    "gmatmul": lambda lam: cp.gmatmul(MATRIX, cp.Variable(2, pos=True)),
    "perspective": lambda lam: cp.perspective(cp.sum_squares(lam), cp.Variable(nonneg=True)),
    "SuppFuncAtom": support_function,
}
"""Atoms that need variables of their own."""
INTERNAL = {"LogicExpression", "_NaryLogicExpression", "SymbolicQuadForm"}
"""Two base classes and a step of CVXPY's own compiler. None of them has a value."""


def calls(atom, lam):
    """Expressions in λ that an atom makes from arguments of various kinds."""
    if atom.__name__ in SPECIAL:
        yield SPECIAL[atom.__name__](lam)
        return
    parameters = inspect.signature(atom).parameters.values()
    needed = sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
    counts = [needed] if needed else [1, 2]
    options = [{p.name: v} for p in parameters if p.default is not p.empty for v in OPTIONS.get(p.name, [])]
    accepted = []
    for arguments in itertools.chain(*(itertools.product(operands(lam), repeat=n) for n in counts)):
        if any(isinstance(argument, cp.Expression | list) for argument in arguments):
            accepted += [arguments] * (made(atom, arguments, {}, lam) is not None)
    for arguments in accepted[:: len(accepted) // 6 + 1]:
        yield made(atom, arguments, {}, lam)
    for option in options:
        expressions = (made(atom, arguments, option, lam) for arguments in accepted)
        yield from itertools.islice((e for e in expressions if e is not None), 1)


def domain(expression):
    """That of a convex or concave expression. Any other is refused, or is defined everywhere."""
    return expression.domain if expression.is_convex() or expression.is_concave() else []


def made(atom, arguments, options, lam):
    """The expression, if CVXPY accepts the call and can give its value and its domain."""
    with contextlib.suppress(Exception):
        expression = atom(*arguments, **options)
        domain(expression)
        if expression.variables() == [lam] and np.size(expression.value) == expression.size:
            return expression if expression.size else None
    return None


def values_at(expression, lam, point):
    """CVXPY's values, or None outside the expression's domain."""
    lam.value = point
    with contextlib.suppress(ValueError):
        values = np.asarray(expression.value, dtype=float).reshape(expression.shape)
        if np.isfinite(values).all() and all(condition.value(0.0) for condition in domain(expression)):
            return values
    return None


def holds(constraint, lam, point):
    union = Union(translate(as_declaration(constraint, ""), lam), SHAPE, lam)
    return violation(union.root, union, point, np.ones(SHAPE)) <= 0


def assert_read_right_or_refused(expression, lam, rng):
    """Just above and just below the expression's value, a bound on it must hold and fail."""
    for point in rng.normal(size=SHAPE) * 3, rng.uniform(0.1, 0.4, SHAPE) + 0.3 * np.eye(2):
        if (values := values_at(expression, lam, point)) is None:
            continue
        for sign in 1, -1:
            step = 1e-7 * (1 + np.abs(values))
            one_lower = np.where(np.arange(values.size) == rng.integers(values.size), -1, 1)
            try:
                assert holds(sign * expression <= sign * values + step, lam, point), expression
                lower = sign * values + step * one_lower.reshape(values.shape)
                assert not holds(sign * expression <= lower, lam, point), expression
            except Misread:
                raise
            except ValueError as error:
                assert "not convex" in str(error)  # noqa: PT017
                assert not (sign * expression).is_convex()
        moved = np.where(np.arange(point.size) == rng.integers(point.size), 0.05, 0).reshape(SHAPE)
        if (after := values_at(expression, lam, point + moved)) is not None:
            supports = Reader([lam]).supports(expression)[np.abs(after - values) > 1e-9]
            assert all(moved.argmax() in support for support in supports), expression


@pytest.mark.parametrize("name", ATOMS)
def test_an_atom_is_read_right_or_refused(name):
    rng = np.random.default_rng(list(name.encode()))
    lam = cp.Variable(SHAPE, name="lam", value=np.array([[0.5, 0.1], [0.1, 0.3]]))
    atom = ATOMS[name]
    if atom.__name__ in REFUSED:
        with pytest.raises(ValueError, match=f"cannot use the atom {atom.__name__}|not convex"):
            holds(REFUSED[atom.__name__](lam) <= lam[0, 0], lam, lam.value)
        return
    expressions = list(calls(atom, lam))
    assert bool(expressions) != (atom.__name__ in INTERNAL), "add a call of this atom to SPECIAL"
    for expression in expressions:
        assert_read_right_or_refused(expression, lam, rng)
