import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.verification.scenarios import Affordable, Leader, StructuredLeader


class Front(po.Problem):
    """The Pareto front, declared afresh, with switches for mistakes."""

    def __init__(self, mistake=None):
        self.mistake = mistake

    def answer(self, means):
        return po.pareto_front(means)

    def alternatives(self, lam, answer):
        outside = [i for i in range(lam.shape[0]) if i not in answer]
        margin = {"margin too wide": 0.02, "margin too narrow": -0.02}.get(self.mistake, 0)
        pairs = [(i, j) for i in answer for j in answer if i != j]
        removals = [lam[j] >= lam[i] + margin for i, j in pairs[self.mistake == "forgets one removal" :]]
        rivals = answer[self.mistake == "forgets one rival" :]
        additions = [po.all_of(po.any_entry(lam[i] >= lam[k]) for k in rivals) for i in outside]
        if self.mistake == "one objective for all rivals":
            columns = range(lam.shape[1])
            additions = [po.all_of(lam[i, c] >= lam[k, c] for k in answer) for i in outside for c in columns]
        strays = {"a far piece": [lam[0, 0] >= lam[1, 0] + 50], "a flat piece": [lam[0, 0] == 0.5]}
        return po.any_of(
            removals + additions * (self.mistake != "no additions") + strays.get(self.mistake, [])
        )


@pytest.mark.parametrize(
    ("problem", "noise"),
    [
        (Front(), None),
        (po.ParetoFront([0], epsilon=0.3), None),
        (po.ParetoFront(cone=[[2, -1], [1, 1], [-1, 3]]), po.Gaussian(cov=[[1, 1], [1, 1]])),
        (po.ParetoFront(), po.Gaussian([1, 0])),
        (po.ParetoFront(), po.Gaussian(0)),
        (po.ParetoFront(), po.Bernoulli()),
        (Affordable(), po.Gaussian([1, 0])),
        (StructuredLeader(), po.Gaussian([1, 0])),
    ],
)
def test_right_declarations_pass(problem, noise):
    report = po.verify_problem(problem, noise=noise, cases=8)
    assert (report.ok, report.skipped, report.counterexample) == (True, 0, None)


@pytest.mark.parametrize(
    ("mistake", "check"),
    [
        ("no additions", "missing piece"),
        ("forgets one removal", "missing piece"),
        ("one objective for all rivals", "missing piece"),
        ("margin too wide", "missing piece"),
        ("margin too narrow", "extra piece"),
        ("forgets one rival", "extra piece"),
        ("a far piece", "extra piece"),
        ("a flat piece", "extra piece"),
    ],
)
def test_each_mistake_is_found_and_its_test_fails(mistake, check):
    problem = Front(mistake)
    report = po.verify_problem(problem, shape=(4, 2), cases=12)
    small = report.counterexample
    assert {failure.check for failure in report.failures} == {check}
    assert small.expected == problem.answer(small.means)
    assert (problem.answer(small.got) == small.expected) == (check == "extra piece")
    names = {"problem": problem}
    exec(str(small), names)
    with pytest.raises(AssertionError):
        names[f"test_{check.replace(' ', '_')}"]()


def test_a_missing_strict_shows_only_where_an_objective_is_exact():
    assert po.verify_problem(Front(), shape=(3, 2), cases=10).ok
    assert (
        po.verify_problem(Front(), shape=(3, 2), noise=po.Gaussian([1, 0])).counterexample.check
        == "extra piece"
    )


def test_several_right_answers_must_be_listed():
    class Tolerant(Leader):
        def alternatives(self, lam, answer):
            return po.any_entry(lam[:, 0] >= lam[answer, 0] + 0.5)

    class Listed(Tolerant):
        def answers(self, means):
            yield from np.flatnonzero(means[:, 0] > means[:, 0].max() - 0.5).tolist()

    class Contradictory(Listed):
        def answer(self, means):
            return -1

    assert po.verify_problem(Tolerant(), shape=(3, 1), cases=5).counterexample.check == "missing piece"
    assert po.verify_problem(Listed(), shape=(3, 1), cases=5).ok
    assert po.verify_problem(Contradictory(), shape=(3, 1), cases=1).counterexample.check == "answers"


@pytest.mark.parametrize(("budget", "mentioned"), [(10, True), (-3000, True), (10, False), (3000, False)])
def test_a_forgotten_budget_far_from_the_origin(budget, mentioned):
    class Forgetful(Leader):
        def answer(self, means):
            return super().answer(means) if means[:, 1].min() <= budget else None

        def alternatives(self, lam, answer):
            if answer is None:
                return po.any_entry(lam[:, 1] <= budget) if mentioned else po.any_of([])
            return super().alternatives(lam, answer)

    assert po.verify_problem(Forgetful(), shape=(3, 2), cases=8).counterexample.check == "missing piece"


def test_directions_by_name():
    means, lam = (pd.DataFrame({"cost": cost}) for cost in ([1, 2], [2, 1]))
    assert po.verify_problem(po.ParetoFront(), minimize=["cost"], cases=[(means, lam)]).ok
    with pytest.raises(TypeError, match="its own directions"):
        po.verify_problem(Leader(), minimize=True)


def test_only_the_domain_counts():
    class Neighbours(Leader):
        """Right only for concave means, where a local maximum is the maximum."""

        def alternatives(self, lam, answer):
            return po.any_of(lam[k, 0] >= lam[answer, 0] for k in (answer - 1, answer + 1) if 0 <= k < 4)

    class Concave(Neighbours):
        def domain(self, lam):
            return [cp.diff(lam[:, 0], 2) <= 0]

    class Impossible(Neighbours):
        def domain(self, lam):
            return [lam[0, 0] >= 1, lam[0, 0] <= 0]

    assert not po.verify_problem(Neighbours(), shape=(4, 1), cases=5).ok
    assert po.verify_problem(Concave(), shape=(4, 1), cases=10).ok
    report = po.verify_problem(Impossible(), shape=(4, 1), cases=2)
    assert (report.ok, report.failures, report.skipped) == (False, (), 2)


@pytest.mark.parametrize(
    ("radius", "checks"), [(1.0, set()), (0.9, {"missing piece"}), (1.1, {"extra piece"})]
)
def test_curved_pieces_far_from_the_origin(radius, checks):
    class Near(po.Problem):
        def answer(self, means):
            return bool(np.linalg.norm(means[0] - 30) <= 1)

        def answers(self, means):
            yield from {self.answer(means), True}

        def alternatives(self, lam, answer):
            return po.any_of([] if answer else [cp.norm(lam[0] - 30) <= radius])

    assert {failure.check for failure in po.verify_problem(Near(), shape=(1, 2), cases=2).failures} == checks


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"problem": Leader}, TypeError, "instance"),
        ({"shape": 3}, ValueError, "pair"),
        ({"cases": 0}, ValueError, "at least 1"),
        ({"cases": [([[1]], [[1, 2]])]}, ValueError, "equal shapes"),
    ],
)
def test_bad_input(settings, error, message):
    with pytest.raises(error, match=message):
        po.verify_problem(**{"problem": Leader()} | settings)
