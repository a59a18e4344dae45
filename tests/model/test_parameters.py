"""A CVXPY parameter is read at its current value, but a study keeps the one that it began with."""

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.model.compile import compiled
from support.declared import Declared

GLOBAL = cp.Parameter(name="level")


class Above(po.Problem):
    def __init__(self, level):
        self.level = cp.Parameter(value=level, name="level")

    def answer(self, means):
        return bool(means[0, 0] > self.level.value)

    def alternatives(self, lam, answer):
        return lam[0, 0] <= self.level if answer else lam[0, 0] >= self.level


class Within(Declared):
    def domain(self, lam):
        return [lam >= GLOBAL]


@pytest.mark.parametrize(
    "problem",
    [
        Declared(lambda lam: lam >= GLOBAL),
        Declared(lambda lam: GLOBAL * cp.abs(lam) >= cp.square(GLOBAL)),
        Declared(lambda lam: GLOBAL * cp.square(lam - GLOBAL - 1) <= GLOBAL),
        Declared(lambda lam: lam == cp.Variable(bounds=[GLOBAL, 9])),
        Within(lambda lam: lam >= 0),
    ],
)
def test_an_oracle_follows_a_parameter_that_is_no_attribute(problem):
    oracle = po.Oracle(problem=problem)
    for GLOBAL.value in 1, 3, 1:
        assert oracle([0], [1]).value == pytest.approx(GLOBAL.value**2 / 2)


def test_a_declaration_is_compiled_again_only_when_a_value_changes():
    problem = Above(1.0)
    problem.spare = cp.Variable()
    first = compiled(problem, (1, 1), True)
    problem.level.value, problem.spare.value = 1.0, 5.0
    assert compiled(problem, (1, 1), True) is first
    problem.level.value = 2.0
    assert compiled(problem, (1, 1), True).root.bound == -2


def test_a_response_keeps_the_value_that_it_was_given():
    centre = cp.Parameter(2, value=np.array([3.0, 0.0]))
    response = po.best_response([[0, 0]], [1], problem=Declared(lambda lam: cp.norm(lam[0] - centre) <= 1))
    centre.value[0] = 9
    assert response.piece.solve().value == pytest.approx(2)


def test_a_study_refuses_to_go_on_with_another_value(tmp_path):
    problem, path = Above(1.0), tmp_path / "study.db"
    study = po.Study(1, 1, noise=po.Gaussian(1), problem=problem, storage=path)
    study.tell(0, [1.5])
    problem.level.value = 2.0
    with pytest.raises(ValueError, match="parameter level has changed"):
        study.tell(0, [1.5])
    with pytest.raises(ValueError, match=r'"level": 1.0.* not .*"level": 2.0'):
        po.Study.load(path, problem=problem)
    problem.level.value = 1.0
    while not study.done:
        study.tell(study.ask(), [3.0])
    problem.level.value = 5.0
    assert study.result().answer is True
    assert str(study.result().facts[0]).endswith("above 1")
