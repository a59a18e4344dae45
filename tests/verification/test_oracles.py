import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.verification.setting import Setting
from paretoopt_solvers.backends.rational.backend import Rational
from support.hand_oracles import MISTAKES, best_response, without_additions

LARGE = np.array([[k, -k] for k in range(15)] + [[-1, -15]], float), np.arange(1.0, 17)
"""Too large for `rational`."""


def run_pasted(source, **names):
    exec(source, names)
    next(test for name, test in names.items() if name.startswith("test_"))()


def test_a_right_oracle_passes():
    report = po.verify(best_response, cases=66)
    assert (report.ok, bool(report), report.failures, report.skipped, report.counterexample) == (
        True,
        True,
        (),
        0,
        None,
    )


SOLVED = {}


@pytest.fixture
def shared_references(monkeypatch):
    """Every mistake meets the same seeded cases of the plain front, so each is solved exactly only once."""
    solve = Rational.solve

    def solve_once(self, task):
        key = task.means.shape, task.means.tobytes(), task.weights.tobytes()
        if key not in SOLVED:
            SOLVED[key] = solve(self, task)
        return SOLVED[key]

    monkeypatch.setattr(Rational, "solve", solve_once)


@pytest.mark.usefixtures("shared_references")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_caught_by_default_and_shrunk(mistake):
    oracle = lambda means, weights: best_response(means, weights, mistake).value  # noqa: E731
    report = po.verify(oracle, cases=66)  # They are the first of the default cases.
    small = report.counterexample
    assert not report.ok
    assert len(small.means) <= 4
    assert small.expected == po.best_response(small.means, small.weights, backend="rational").value
    assert small.got == oracle(small.means, small.weights) != small.expected
    with pytest.raises(AssertionError):
        run_pasted(str(small), oracle=oracle)
    run_pasted(str(small), oracle=lambda means, weights: best_response(means, weights).value)


def test_a_counterexample_has_round_numbers_and_imports_its_oracle():
    small = po.verify(without_additions, cases=10).counterexample
    assert (sorted(small.means.tolist()), small.weights.tolist()) == ([[0], [1]], [1, 1])
    with pytest.raises(AssertionError):
        run_pasted(str(small))


def test_shrinking_keeps_to_the_same_crash():
    def oracle(means, weights):
        assert len(means) > 1
        return 1 // (len(means) < 3)

    assert po.verify(oracle, cases=[(np.eye(5), np.ones(5))]).counterexample.means.shape == (3, 1)


def altered(change):
    def oracle(means, weights):
        result = best_response(means, weights)
        return result if result.alternative is None else change(means, result)

    return oracle


def overwrite(means, result):
    means += 1
    return result


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda means, r: 1 / 0, "crash"),
        (lambda means, r: math.nan, "nan"),
        (lambda means, r: (r.value, means * math.nan), "nan"),
        (lambda means, r: None, "reply"),
        (lambda means, r: (r.value, r.alternative.ravel()), "reply"),
        (lambda means, r: r.value * (1 + 1e-5), "value"),
        (lambda means, r: (r.value, means + 0.999 * (r.alternative - means)), "membership"),
        (lambda means, r: (r.value, means + 1.001 * (r.alternative - means)), "cost"),
        (lambda means, r: SimpleNamespace(**vars(r) | {"gradient": 2 * r.gradient}), "gradient"),
        (lambda means, r: SimpleNamespace(value=r.value, gradient=r.gradient / 2), "supergradient"),
        (lambda means, r: SimpleNamespace(value=r.value, answer=()), "answer"),
        (overwrite, "arguments"),
    ],
)
def test_each_check_finds_its_fault_and_the_run_goes_on(change, check):
    oracle = altered(change)
    report = po.verify(oracle, cases=5, families=["additions"], shapes=[(3, 2)])
    assert [failure.check for failure in report.failures] == [check] * 5
    assert report.counterexample.means.shape == (3, 2)
    with pytest.raises(AssertionError):
        run_pasted(str(report.counterexample), oracle=oracle)


@pytest.mark.parametrize(
    ("oracle", "check"),
    [
        (lambda means, w: po.best_response(means, w / w.sum()).value, "homogeneity"),
        (lambda means, w: np.linalg.norm(w), "concavity"),
        (lambda means, w: w[0], "arm permutation"),
        (lambda means, w: po.best_response(means * [1, 2], w).value, "objective permutation"),
        (lambda means, w: -1.0, "value"),
    ],
)
def test_properties_are_checked_where_no_reference_decides(oracle, check):
    class Declined(po.ParetoFront):
        """The closed form takes no subclass."""

    case = [[3, 0], [0, 1], [-2, -2]], [1, 2, 3]
    report = po.verify(oracle, problem=Declined(), cases=[case], reference="closed-form")
    assert [failure.check for failure in report.failures] == [check]


def test_a_run_that_decides_nothing_is_not_ok():
    report = po.verify("auto", cases=[LARGE], reference="rational")
    assert (report.ok, report.failures, report.skipped) == (False, (), 1)
    assert "more than the 20,000" in str(report)
    assert "miqp (1)" in str(po.verify("auto", cases=[LARGE]))


def test_what_a_backend_declines_is_skipped_and_it_is_not_its_own_reference():
    assert po.verify("closed-form", problem=po.problems.BestArm(), cases=3).skipped == 3
    assert "References: miqp (3)" in str(po.verify("rational", cases=3))


class Sloped(po.problems.BestArm):
    def domain(self, lam):
        return [lam[1:] - lam[:-1] <= 0.3, lam[:-1] - lam[1:] <= 0.3]


@pytest.mark.parametrize(
    ("settings", "wrongly"),
    [
        ({"minimize": [1]}, {}),
        ({"problem": po.ParetoFront(epsilon=1e4)}, {"problem": po.ParetoFront(epsilon=1.001e4)}),
        ({"problem": po.ParetoFront(cone=[[4, 1], [1, 4]])}, {}),
        ({"problem": po.problems.Thresholding([500, 3])}, {"problem": po.problems.Thresholding([500.1, 3])}),
        ({"problem": Sloped()}, {"problem": po.problems.BestArm()}),
        ({"noise": po.Gaussian(cov=[[1, 0.5], [0.5, 1]])}, {}),
        ({"noise": po.Gaussian(np.arange(1, 15).reshape(7, 2))}, {"noise": po.Gaussian([7, 8])}),
        ({"noise": po.Gaussian([1, 0])}, {"noise": po.Gaussian([1, 1e-9])}),
        ({"noise": po.Bernoulli(), "shapes": [(2, 2)]}, {"noise": po.Gaussian(0.5)}),
        ({"noise": [po.Bounded(2, 5), po.Gaussian(3)], "shapes": [(2, 2)]}, {"noise": po.Gaussian(3)}),
    ],
)
def test_every_setting_passes_its_own_oracle_and_fails_a_near_miss(settings, wrongly):
    assert po.verify("auto", cases=11, **settings).ok
    wrong = po.Oracle(**wrongly)
    assert not po.verify(lambda means, weights: wrong(means, weights).value, cases=22, **settings).ok


def test_own_cases_may_have_names_that_the_settings_use():
    frame = pd.DataFrame({"gain": [3, 1, 0], "cost": [4, 1, 2]})
    settings = {"problem": po.ParetoFront(["cost"]), "noise": po.Gaussian({"cost": 2, "gain": 1})}
    by_position = po.Oracle(minimize=[1], noise=po.Gaussian([1, 2]))
    for oracle in ("auto", by_position):
        assert po.verify(oracle, cases=[(frame, [1, 2, 3])], **settings).ok
    with pytest.raises(ValueError, match="the same in every case"):
        po.verify("auto", cases=[(frame, [1, 2, 3]), (frame[["cost", "gain"]], [1, 2, 3])], **settings)


def test_exact_values_are_drawn_inside_the_domain():
    settings = {"problem": Sloped(), "noise": po.Gaussian([1, 0])}
    assert repr(po.verify("auto", cases=22, **settings)) == "Report(ok=True, cases=22, failures=0, skipped=0)"
    assert po.verify("auto", cases=[([[0, 0], [0, 1]], [1, 1])], **settings).skipped == 1


def test_a_pasted_test_carries_the_settings():
    settings = {"problem": po.problems.TopM(1), "noise": [po.Gaussian(1 / 3), po.Bounded(0, 1)]}
    source = str(po.verify(lambda means, weights: None, cases=1, **settings).counterexample)
    with pytest.raises(AssertionError):
        run_pasted(source, oracle=lambda means, weights: None)
    run_pasted(source, oracle="auto")


def test_an_oracle_may_refute_any_right_answer():
    problem = po.ParetoFront(epsilon=1.0)

    def easiest(means, weights):
        respond = partial(po.best_response, means, weights, problem=problem)
        return max((respond(answer=answer) for answer in problem.answers(means)), key=lambda r: r.value)

    assert po.verify(easiest, problem=problem, cases=22).ok


@pytest.mark.parametrize("family", ["additions", "dominators"])
def test_the_hard_families_end_in_additions(family):
    rng, setting = np.random.default_rng(0), Setting(None, None)
    labels = [po.best_response(*setting.draw(rng, family, (5, 3))[:2]).piece.label for _ in range(50)]
    assert labels.count("add") >= 35


def test_a_seed_repeats_a_run():
    runs = [po.verify(without_additions, cases=6, seed=seed).failures[0].means.tolist() for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"oracle": 3}, TypeError, "function of"),
        ({"oracle": "simplex"}, ValueError, "unknown backend"),
        ({"reference": "simplex"}, ValueError, "unknown backend"),
        ({"noise": po.Gaussian("unknown")}, ValueError, r"^this needs .* noise=Gaussian\(sigma="),
        ({"noise": po.Gaussian(np.ones((40, 2)))}, ValueError, "pass shapes="),
        ({"cases": 0}, ValueError, "at least 1"),
        ({"cases": 2.5}, TypeError, "cases must be"),
        ({"cases": []}, ValueError, "empty"),
        ({"cases": [([[1]], [1, 2])]}, ValueError, "weights"),
        ({"cases": [([[1]], [1])], "shapes": [(1, 1)]}, TypeError, "your own cases"),
        ({"shapes": (3, 2)}, ValueError, r"pair \(K, d\)"),
        ({"shapes": []}, ValueError, "empty"),
        ({"families": ["easy"]}, ValueError, "additions"),
        ({"rtol": -1}, ValueError, "rtol"),
    ],
)
def test_bad_input(settings, error, message):
    with pytest.raises(error, match=message):
        po.verify(**{"oracle": "auto"} | settings)
