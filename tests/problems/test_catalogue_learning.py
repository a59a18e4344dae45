"""The catalogue and the structured examples, through verification, T* and the learner."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import paretoopt as po
from paretoopt.problems import BestArm, ParetoSubset, Thresholding, TopM
from support.catalogue import each_problem

MEANS = np.array([[0.8, 0.7], [0.3, 0.1], [-0.4, 0.2], [-0.9, -0.6], [0.2, 0.9]])
EXAMPLES = Path(__file__).parents[2] / "examples"


def learn(means, problem, sigma, runs=10, delta=0.1):
    result = po.simulate(
        means, problem=problem, noise=po.Gaussian(sigma), delta=delta, runs=runs, max_samples=10**5, workers=1
    )
    assert result.done.all()
    assert result.correct.mean() >= 1 - delta
    return result


@each_problem
@pytest.mark.parametrize("shape", [(2, 2), (4, 2)])
def test_its_answer_and_its_alternatives_agree(problem, shape):
    assert po.verify_problem(problem, shape=shape, cases=12).ok


@each_problem
def test_it_has_a_characteristic_time_and_is_learnt(problem):
    noise = po.Gaussian(0.3)
    hardness = po.characteristic_time(MEANS, problem=problem, noise=noise)
    assert hardness.converged
    proof = po.best_response(
        MEANS, hardness.weights, problem=problem, noise=noise, answer=hardness.answer, backend="rational"
    )
    assert 1 / proof.value == pytest.approx(hardness.value, rel=1e-5)
    assert learn(MEANS, problem, 0.3).samples.mean() > hardness.value * 0.8 * np.log(9)  # T*·kl(δ, 1 − δ)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [(BestArm(), 8 / 2**2), (BestArm(1.0), 8 / 3**2), (TopM(1), 8 / 2**2), (Thresholding(1.5), 8 + 8 / 9)],
    ids=repr,
)
def test_known_characteristic_times(problem, expected):
    assert po.characteristic_time([[2], [0]], problem=problem).value == pytest.approx(expected, rel=1e-5)


def test_equally_easy_answers_do_not_keep_a_run_going():
    assert len(set(learn([[1], [1], [1], [0]], BestArm(0.3), 1).answers)) > 1
    assert set(learn([[0.3, 0], [0, 0.3], [-1, -1]], ParetoSubset(1), 1).answers) == {(0,), (1,)}


def test_the_learner_settles_on_the_easiest_answer():
    """Arm 0 is the furthest from the others, but so noisy that it would take far longer to prove."""
    means, sigma = np.array([[3, 0], [0, 3.2], [0.3, 2.9]]), np.array([[60, 60], [0.3, 0.3], [0.3, 0.3]])
    problem = ParetoSubset(1)
    hardness = po.characteristic_time(means, problem=problem, noise=po.Gaussian(sigma))
    assert problem.answer(means) == (0,) != hardness.answer
    assert (0,) not in learn(means, problem, sigma, runs=5).answers


@pytest.mark.parametrize("name", ["linear_structure", "lipschitz_structure"])
def test_structure_lowers_the_characteristic_time_and_the_samples(name):
    example = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    means, (plain, structured) = example["MEANS"], example["PROBLEMS"].values()
    assert po.verify_problem(structured, shape=means.shape, cases=12).ok
    without, within = (po.characteristic_time(means, problem=each) for each in (plain, structured))
    assert within.converged
    assert within.upper < without.lower / 4
    learn(means, structured, 1)
    more, fewer = (learn(means, each, 1, runs=2, delta=1e-30).samples for each in (plain, structured))
    assert fewer.mean() < more.mean() / 2

    noisy = means + np.random.default_rng(0).normal(size=means.shape)
    found, expected = (
        po.best_response(noisy, np.ones(len(means)), problem=structured, backend=backend)
        for backend in ("active-set", "miqp")
    )
    assert found.value == pytest.approx(expected.value, rel=1e-6)
