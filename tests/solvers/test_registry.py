import math
import re
from pathlib import Path

import cvxpy as cp
import pytest

import paretoopt as po
from support.declared import Declared
from support.families import Counts

MEANS = [[0.2, 0.9], [0.7, 0.4], [0.1, 0.3]]
SETTINGS = {
    "Pareto front, with or without ε": {"problem": po.ParetoFront(epsilon=0.1)},
    "… with σ by arm, or σ = 0": {"noise": po.Gaussian([[1, 0], [2, 0], [3, 1]])},
    "… with a covariance": {"noise": po.Gaussian(cov=[[1, 0.5], [0.5, 1]])},
    "… with a cone": {"problem": po.ParetoFront(cone=po.cone_from_angle(120))},
    "… with Bernoulli or bounded objectives": {"noise": [po.Bernoulli(), po.Gaussian()]},
    "Polyhedral declaration, Gaussian noise": {"problem": po.problems.BestArm()},
    "… with Poisson objectives": {"noise": po.Poisson()},
    "… with Bernoulli, bounded or Poisson noise": {"problem": po.problems.BestArm(), "noise": po.Bernoulli()},
    "Any problem under a `Family` of your own": {"noise": Counts()},
    "Balls and ellipsoids": {"problem": Declared(lambda lam: cp.norm(lam[0] - lam[1]) <= 0.1)},
    "Other curved sets": {"problem": Declared(lambda lam: cp.norm(lam[0] - lam[1], 3) <= 0.1)},
}


@pytest.mark.parametrize("row", SETTINGS)
def test_the_manuals_table_of_backends(row):
    page = (Path(__file__).parents[2] / "docs" / "backends.md").read_text(encoding="utf-8")
    table = {cells[1].strip(): cells[2:-1] for line in page.splitlines() if len(cells := line.split("|")) > 8}
    names = re.findall(r"`(.+?)`", "".join(table["Problem and noise"]))
    assert {"auto", *names} == set(po.solvers.available())
    expected = po.best_response(MEANS, [1, 2, 3], **SETTINGS[row])
    for name, cell in zip(names, table[row], strict=True):
        assert (cell.strip() == "auto") == (name == expected.stats.backend)
        if cell.strip():
            assert po.best_response(MEANS, [1, 2, 3], backend=name, **SETTINGS[row]).value == pytest.approx(
                expected.value, rel=1e-6
            )
        else:
            with pytest.raises(
                po.SolverError, match=f"'{name}' does not accept.*Try '{expected.stats.backend}'"
            ):
                po.best_response(MEANS, [1, 2, 3], backend=name, **SETTINGS[row])


class Careless:
    name = "careless"

    def __init__(self, value):
        self.value = value

    def accepts(self, task):
        return True

    def solve(self, task):
        return po.solvers.Solution(self.value)


def test_a_backend_is_not_offered_a_feature_that_it_does_not_declare():
    assert po.best_response(MEANS, [1, 2, 3], backend=Careless(math.inf)).stats.backend == "careless"
    with pytest.raises(po.SolverError, match="does not handle bernoulli"):
        po.best_response(MEANS, [1, 2, 3], backend=Careless(math.inf), noise=po.Bernoulli())


@pytest.mark.parametrize("value", [math.nan, -1.0, 1.0])
def test_a_value_without_a_point_is_refused(value):
    with pytest.raises(po.SolverError, match="'careless' gave the value"):
        po.best_response(MEANS, [1, 2, 3], backend=Careless(value))


def test_the_characteristic_time_takes_every_response_from_its_backend(monkeypatch):
    expected = po.characteristic_time(MEANS).value
    monkeypatch.delattr("paretoopt_solvers.backends.closed_form.backend.ClosedForm.solve")
    for backend in ("osqp", po.solvers.ActiveSet()):
        assert po.characteristic_time(MEANS, backend=backend).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("gap", [1e-9, 1e-10, 1e-11])
def test_auto_falls_back_on_rows_that_are_nearly_parallel(gap):
    """The two rows cross at (2, −1), and the wedge between them lies beyond."""
    wedge = Declared(lambda lam: po.all_of([lam[0] @ [1, 1] >= 1, lam[0] @ [1, 1 + gap] <= 1 - gap]))
    assert po.best_response([[0, 0]], [1], problem=wedge).value == pytest.approx(2.5, rel=1e-4)
    assert po.characteristic_time([[0, 0]], problem=wedge).value == pytest.approx(0.4, rel=1e-4)


def test_only_auto_goes_on_when_a_backend_gives_up(monkeypatch):
    def give_up(self, task):
        raise po.SolverError("it is tired")

    expected = po.best_response(MEANS, [1, 2, 3]).value
    monkeypatch.setattr("paretoopt_solvers.backends.closed_form.backend.ClosedForm.solve", give_up)
    response = po.Oracle()(MEANS, [1, 2, 3])
    assert (response.value, response.stats.backend) == (pytest.approx(expected), "active-set")
    with pytest.raises(po.SolverError, match="tired"):
        po.Oracle(backend="closed-form")(MEANS, [1, 2, 3])
    for backend in ("newton.backend.Newton", "high_precision.backend.HighPrecision", "conic.backend.Cvxpy"):
        monkeypatch.setattr(f"paretoopt_solvers.backends.{backend}.solve", give_up)
    with pytest.raises(po.SolverError, match=r"(?s)closed-form: it is tired.*cvxpy: it is tired"):
        po.best_response(MEANS, [1, 2, 3], noise=po.Bernoulli())


@pytest.mark.parametrize("unit", [1e-200, 1e-10, 1e200])
def test_the_unit_of_a_row_does_not_matter(unit):
    def value(bound, noise):
        problem = Declared(lambda lam: unit * lam[0, 0] >= unit * bound)
        return po.best_response([[0.5]], [1], problem=problem, noise=noise).value

    assert value(1, po.Bernoulli()) == math.inf
    assert value(0.9, po.Bernoulli()) == pytest.approx(math.log(25 / 9) / 2)
    assert value(1, po.Gaussian()) == pytest.approx(0.125)


@pytest.mark.parametrize("backend", ["auto", "osqp", "cvxpy", "miqp", "rational"])
def test_a_decimal_limit_has_one_reading(backend):
    """Arm 1 must reach arm 0's 0.1, which puts it exactly on the limit."""
    settings = {"noise": po.Gaussian([[0, 0], [1, 0]]), "backend": backend}
    problem = po.problems.FeasibleBestArm([0.3, 0.3], 0.06)
    for second, value in ((0.1, 0.005), (0.1001, math.inf)):
        response = po.best_response([[0.1, 0.1], [0, second]], [1, 1], problem=problem, **settings)
        assert response.value == pytest.approx(value)
