"""`best_response` keeps its set-up for settings that it has seen, and never uses that of other settings."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from support.declared import Escape

MEANS, WEIGHTS = np.array([[0.2, 0.9], [0.7, 0.4], [0.1, 0.3]]), np.array([1.0, 2.0, 3.0])
ESCAPE = Escape(np.eye(2))
SETTINGS = [
    dict,
    lambda: {"minimize": True},
    lambda: {"minimize": [1]},
    lambda: {"noise": po.Gaussian([1, 2])},
    lambda: {"noise": po.Gaussian([2, 1])},
    lambda: {"noise": [po.Gaussian(3), po.Bounded(0, 2)]},
    lambda: {"noise": {1: po.Gaussian(3), 0: po.Bounded(0, 2)}},
    lambda: {"problem": po.ParetoFront(epsilon=0.1)},
    lambda: {"problem": po.problems.TopM(1)},
    lambda: {"problem": po.problems.TopM(2)},
    lambda: {"problem": ESCAPE},
]


def is_fresh(**settings):
    found, expected = po.best_response(MEANS, WEIGHTS, **settings), po.Oracle(**settings)(MEANS, WEIGHTS)
    return (found.value, found.answer) == (expected.value, expected.answer)


@pytest.mark.parametrize("settings", SETTINGS)
def test_equal_settings_are_set_up_once(settings, monkeypatch):
    assert is_fresh(**settings())
    expected = po.best_response(MEANS, WEIGHTS, **settings()).value
    monkeypatch.delattr(importlib.import_module("paretoopt.oracle.best_response"), "Question")
    assert po.best_response(MEANS.tolist(), WEIGHTS, **settings()).value == expected


def test_what_is_changed_in_place_is_read_again_and_spoils_nothing():
    problem, noise, minimize = po.problems.TopM(1), [po.Gaussian(5), po.Gaussian(7)], [0]
    settings = {"problem": problem, "noise": noise, "minimize": minimize}
    first = po.best_response(MEANS, WEIGHTS, **settings).value
    problem.m = 2
    assert is_fresh(**settings)
    noise[0] = po.Gaussian(0.5)
    assert is_fresh(**settings)
    minimize[0] = 1
    assert is_fresh(**settings)
    as_before = {"problem": po.problems.TopM(1), "noise": [po.Gaussian(5), po.Gaussian(7)], "minimize": [0]}
    assert po.best_response(MEANS, WEIGHTS, **as_before).value == first
    longer = (
        np.vstack([MEANS, [9, 9]]),
        [*WEIGHTS, 1],
    )  # A new shape is set up from the settings that were kept.
    assert po.best_response(*longer, **as_before).value == po.Oracle(**as_before)(*longer).value


def test_the_users_problem_and_family_may_change_too():
    class Scaled(po.Family):
        factor = 1.0

        def divergence(self, mean, lam):
            return self.factor * cp.square(lam - mean)

    problem, family = Escape(np.eye(2)), Scaled()
    first = po.best_response(MEANS, WEIGHTS, problem=problem).value
    problem.cone[0, 1] = 1.0
    changed = po.best_response(MEANS, WEIGHTS, problem=problem).value
    assert first != changed == po.best_response(MEANS, WEIGHTS, problem=Escape(problem.cone.copy())).value
    first = po.best_response([0, 1], [1, 1], noise=family).value
    Scaled.factor = 3.0
    assert po.best_response([0, 1], [1, 1], noise=family).value == pytest.approx(3 * first)


def test_a_setting_that_only_equals_a_good_one_is_still_refused():
    po.best_response(MEANS, WEIGHTS, minimize=[1])
    with pytest.raises(TypeError, match="not bools"):
        po.best_response(MEANS, WEIGHTS, minimize=[True])


def test_threads_get_what_they_would_get_alone():
    rng = np.random.default_rng(0)
    calls = [(rng.random((3 + n % 3, 2)).round(1), SETTINGS[n % len(SETTINGS)]()) for n in range(200)]

    def bits(respond, means, **settings):
        response = respond(means, np.ones(len(means)), **settings)
        return response.value, response.alternative.tolist()

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda call: bits(po.best_response, call[0], **call[1]), calls))
    assert found == [bits(po.Oracle(**settings), means) for means, settings in calls]
