"""An oracle's later calls on small arrays take a shortcut, and must give what its first one gives."""

import pickle

import numpy as np
import pytest

import paretoopt as po

MEANS, WEIGHTS = np.array([[0.0, 1.0], [1.0, 0.0], [-1.0, -1.0]]), np.array([1.0, 2.0, 3.0])


def all_of(response):
    arrays = response.alternative.tolist(), response.gradient.tolist()
    details = response.exact, response.baseline, response.answer_names, vars(response.stats)
    return repr(response), response.value, *arrays, *details, response.piece.leaves, response.piece.phi


def warm_oracle(**settings):
    oracle = po.Oracle(**settings)
    oracle(MEANS, WEIGHTS)
    return oracle


@pytest.mark.parametrize("arms", [2, 9, 63, 64])
@pytest.mark.parametrize(
    "settings",
    [{}, {"minimize": [1]}, {"noise": po.Gaussian([0.5, 0, 2])}, {"problem": po.ParetoFront(epsilon=0.2)}],
)
def test_it_agrees_with_the_general_path(arms, settings):
    rng, oracle = np.random.default_rng(arms), po.Oracle(**settings)
    for call in range(6):
        means, weights = rng.normal(size=(3, arms)).T.round(1), rng.random(2 * arms)[::2]
        means[-1] = -5, 0, 5
        response, expected = oracle(means, weights), po.Oracle(**settings)(means, weights)
        assert ("_solve_again" in vars(response)) == (call > 0 and arms < 64)
        means[:], weights[:] = 0, 0
        assert all_of(pickle.loads(pickle.dumps(response))) == all_of(response) == all_of(expected)


@pytest.mark.parametrize(
    ("means", "weights"),
    [
        (MEANS * np.nan, WEIGHTS),
        (MEANS, -WEIGHTS),
        (MEANS, WEIGHTS[:2]),
        (MEANS, MEANS),
        (MEANS * 1e200, WEIGHTS),
    ],
)
def test_bad_numbers_get_the_same_errors(means, weights):
    with pytest.raises((ValueError, po.SolverError)) as expected:
        po.Oracle()(means, weights)
    with pytest.raises(expected.type) as found:
        warm_oracle()(means, weights)
    assert str(found.value) == str(expected.value)


def test_it_yields_to_an_answer_a_backend_and_a_changed_problem():
    assert warm_oracle()(MEANS, WEIGHTS, answer=(0,)).value == 0
    assert warm_oracle(backend="active-set")(MEANS, WEIGHTS).stats.backend == "active-set"
    problem = po.ParetoFront()
    oracle = warm_oracle(problem=problem)
    problem.minimize = True
    assert oracle(MEANS, WEIGHTS).answer == po.best_response(MEANS, WEIGHTS, problem=problem).answer == (2,)


@pytest.mark.parametrize(
    ("means", "weights"),
    [(MEANS.tolist(), [1, 2, 3]), (MEANS.astype(int), (1.0, 2, 3)), ([3, 1.5, 2], WEIGHTS.astype("float32"))],
)
def test_lists_whole_numbers_and_vectors_take_it_too(means, weights):
    oracle = po.Oracle()
    expected, response = oracle(np.array(means, float), WEIGHTS), oracle(means, weights)
    assert "_solve_again" in vars(response)
    assert all_of(response) == all_of(expected)
