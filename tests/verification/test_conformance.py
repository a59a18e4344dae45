import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import paretoopt as po
from paretoopt.verification.scenarios import SCENARIOS
from paretoopt_solvers.backends.rational.backend import Rational
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import AllOf, AnyOf, Piece, Row, Union
from support.plugin import install_example


@pytest.mark.parametrize(
    ("backend", "cases", "scenarios"),
    [
        ("closed-form", 6, 11),
        ("active-set", 11, 14),
        ("osqp", 6, 14),
        ("newton", 6, 7),
        ("cvxpy", 2, 21),
        ("miqp", 4, 14),
        ("rational", 4, 14),
    ],
)
def test_our_backends_conform(backend, cases, scenarios):
    report = po.solvers.check_backend(backend, cases=cases)
    assert report.ok, str(report)
    assert (report.cases, report.cases - report.skipped) == (cases * len(SCENARIOS), cases * scenarios)


class Broken:
    """A right backend behind a fault. It takes no range and nothing curved."""

    name = "broken"
    features = Rational.features

    def __init__(self, before=lambda task: task, after=lambda task, solution: solution):
        self.before, self.after = before, after

    def accepts(self, task):
        return True

    def solve(self, task):
        return self.after(task, replace(Rational().solve(self.before(task)), exact=None))


def with_rows(change):
    def rewritten(node):
        if isinstance(node, AllOf | AnyOf):
            return replace(node, children=tuple(map(rewritten, node.children)))
        return change(node)

    def before(task):
        union = Union(rewritten(task.union.root), task.union.shape)
        return po.solvers.Task(task.means, task.weights, task.divergence, lambda: union)

    return before


def scribble(task, solution):
    task.weights[:] += 1
    return solution


def one_buffer():
    buffers = {}

    def after(task, solution):
        if solution.alternative is not None:
            buffer = buffers.setdefault(task.means.shape, np.empty(task.means.shape))
            buffer[:] = solution.alternative
            solution.alternative = buffer
        return solution

    return after


def give_up_if_empty(task, solution):
    if solution.value == math.inf:
        raise po.SolverError("infeasible")
    return solution


@pytest.mark.parametrize(
    ("backend", "check", "scenario"),
    [
        (Broken(with_rows(lambda row: row._replace(equal=False))), "value", "nested"),
        (Broken(with_rows(lambda row: row._replace(bound=0.0))), "value", "epsilon"),
        (
            Broken(lambda t: replace(t, divergence=Divergence.gaussian(t.divergence.sigma[::-1]))),
            "value",
            "per-arm-noise",
        ),
        (Broken(after=give_up_if_empty), "crash", "trivial"),
        (Broken(after=scribble), "protocol", "front"),
        (Broken(after=one_buffer()), "protocol", "cone"),
        (Broken(after=lambda task, solution: solution.value), "protocol", "front"),
        (Broken(after=lambda task, solution: replace(solution, exact=Fraction(-1))), "protocol", "front"),
        (Broken(after=lambda t, s: replace(s, piece=Piece((Row((0,), (1.0,), 1e9),)))), "protocol", "front"),
    ],
)
def test_broken_backends_do_not(backend, check, scenario):
    report = po.solvers.check_backend(backend, cases=3)
    assert not report.ok
    assert (check, scenario) in {(failure.check, failure.family.split(":")[0]) for failure in report.failures}
    assert str(report.counterexample).count("def test_") == 1


@pytest.mark.parametrize(("accepts", "checks"), [(False, set()), (None, {"protocol"})])
def test_a_backend_that_accepts_nothing_is_not_ok(accepts, checks):
    backend = Broken()
    backend.accepts = lambda task: accepts
    report = po.solvers.check_backend(backend, cases=1)
    assert not report.ok
    assert {failure.check for failure in report.failures} == checks


def test_a_misspelt_feature_and_a_mere_function_are_refused():
    backend = Broken()
    backend.features = {"covariances"}
    with pytest.raises(ValueError, match="covariances"):
        po.solvers.check_backend(backend)
    with pytest.raises(TypeError, match="accepts and solve"):
        po.solvers.check_backend(print)


def test_the_example_is_found_through_its_entry_point_and_conforms(tmp_path, monkeypatch):
    install_example(tmp_path, monkeypatch)
    assert "nnls" in po.solvers.available()
    assert po.best_response([[0, 1], [1, 0]], [1, 1], backend="nnls").value == pytest.approx(0.25)
    assert po.solvers.check_backend("nnls", cases=11).ok
