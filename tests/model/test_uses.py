"""The whole language through T*, the learners and the checks."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.model import translate


class Maximin(po.Problem):
    def __init__(self, inner=cp.min):
        self.inner = inner

    def answer(self, means):
        return int(means.min(axis=1).argmax())

    def alternatives(self, lam, answer):
        return po.any_of(
            cp.min(lam[k]) >= self.inner(lam[answer]) for k in range(lam.shape[0]) if k != answer
        )


class Large(po.Problem):
    """Whether the two largest means add up to more than 1. A convex set one way, and a union the other."""

    limit = 1.0

    def answer(self, means):
        return bool(np.sort(means.ravel())[-2:].sum() > 1)

    def alternatives(self, lam, answer):
        total = cp.sum_largest(lam, 2)
        return total <= self.limit if answer else total >= self.limit


class Spread(po.Problem):
    """Whether the means lie further than 0.2 from every constant. Only that can be certified."""

    def answer(self, means):
        return bool(np.linalg.norm(means - means.mean()) > 0.2)

    def alternatives(self, lam, answer):
        return cp.norm(lam - cp.Variable()) <= 0.2 if answer else po.all_of([])


class Unimodal(po.problems.BestArm):
    """The best arm has only its neighbours to beat, or those on these `sides`."""

    sides = (-1, 1)

    def alternatives(self, lam, answer):
        rivals = [answer + side for side in self.sides if 0 <= answer + side < lam.shape[0]]
        return po.any_of(lam[k] >= lam[answer] for k in rivals)

    def domain(self, lam):
        steps, places = cp.diff(lam[:, 0]), np.arange(lam.shape[0] - 1)
        return po.any_of(
            cp.multiply(np.where(places < peak, 1, -1), steps) >= 0 for peak in range(lam.shape[0])
        )


def changed(problem, **attributes):
    vars(problem).update(attributes)
    return problem


@pytest.mark.parametrize(
    ("problem", "shape", "fault"),
    [
        (Maximin(), (3, 2), None),
        (Maximin(cp.max), (3, 2), "missing piece"),
        (changed(Large(), limit=1.1), (3, 1), "piece"),
        (Unimodal(), (3, 1), None),
        (changed(Unimodal(), sides=(1,)), (3, 1), "missing piece"),
    ],
)
def test_verify_problem_tells_a_right_declaration_from_a_wrong_one(problem, shape, fault):
    report = po.verify_problem(problem, shape=shape, cases=2)
    assert report.ok if fault is None else fault in report.counterexample.check


def test_a_curved_set_with_a_variable_knows_its_points():
    means, inside, outside = [0, 0.5, 1], [5, 5.1, 5.2], [5, 5.1, 5.4]
    assert po.verify_problem(Spread(), cases=[(means, inside), (means, outside)]).ok
    lenient = changed(Spread(), answer=lambda means: bool(np.ptp(means) > 0.5))
    assert not po.verify_problem(lenient, cases=[(means, outside)]).ok


def test_the_references_take_a_set_that_keeps_its_variables():
    class Near(po.Problem):
        def answer(self, means):
            return None

        def alternatives(self, lam, answer):
            return cp.norm1(lam) <= 1

    report = po.verify("active-set", problem=Near(), shapes=[(9, 1)], cases=2, reference="miqp")
    assert report.ok
    assert not report.skipped


@pytest.mark.parametrize("noise", [po.Gaussian(0.5), po.Bernoulli()])
@pytest.mark.parametrize(
    ("problem", "means"),
    [(Maximin(), [[0.9, 0.8], [0.9, 0.1]]), (Large(), [0.9, 0.9, 0.1]), (Unimodal(), [0.2, 0.9, 0.1])],
)
def test_the_default_learner_finds_the_answer(problem, means, noise):
    runs = po.simulate(means, problem=problem, noise=noise, runs=1, workers=1, seed=0, max_samples=2000)
    assert runs.done.all()
    assert runs.correct.all()


def test_a_union_that_is_not_written_out_takes_no_bet_and_is_still_refuted(monkeypatch):
    """Its tangent at the nearest point would cut off the true means, and certify the wrong answer."""
    for limit in "MAX_ROWS", "MAX_PIECES":
        monkeypatch.setattr(translate, limit, 1)
    rng = np.random.default_rng(0)
    result = po.identify(
        lambda k: rng.normal(0, 0.5, 1),
        3,
        1,
        problem=Large(),
        noise=po.Gaussian(0.5),
        seed=0,
        max_samples=5000,
    )
    assert result.done
    assert result.answer is False

    study = po.Study(3, 1, problem=changed(Large(), answer=lambda means: False), noise=po.Gaussian(0.5))
    for _ in range(40):
        for arm, mean in enumerate([0.3, 0.3, 0.7]):
            study.tell(arm, [mean])
    assert not study.done


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, lambda values: dict(enumerate(values))])
def test_a_vector_of_means_is_one_objective(kind):
    means = kind([0.5, 1.5, 0.0])
    assert po.best_response(means, np.ones(3)).alternative.tolist() == [[1.0], [1.0], [0.0]]
    assert po.pareto_front(means) == (1,)
    assert po.characteristic_time(kind([0.0, 1.0])).value == pytest.approx(8)


def test_a_series_of_means_names_its_arms():
    response = po.best_response(pd.Series({"a": 0.0, "b": 1.0}), {"b": 3, "a": 1})
    assert (response.answer_names, response.value) == (("b",), pytest.approx(3 / 8))
