"""The heuristic stop, and any rule's answer, on declarations that are not plain."""

import numpy as np
import pytest
from scipy.linalg import null_space

import paretoopt as po
from support.learners import NOISE, learner_of, tell_batch, tell_many

ANGLES = np.linspace(0, 2 * np.pi, 30, endpoint=False)
CIRCLE = np.c_[np.cos(ANGLES), np.sin(ANGLES)]


class BestOnCircle(po.problems.BestArm):
    def domain(self, lam):
        return [null_space(CIRCLE.T).T @ lam == 0]


def test_the_cost_of_reaching_the_domain_is_no_evidence():
    """The noise alone puts 30 means about 14 away from the plane, which is over the threshold."""
    observed = CIRCLE[:, :1] + np.random.default_rng(0).standard_normal((30, 1))
    learner = learner_of(observed, noise=po.Gaussian(1), problem=BestOnCircle(), stopping="heuristic")
    tell_batch(learner, range(30), observed)
    fitted = CIRCLE @ np.linalg.lstsq(CIRCLE, observed)[0]
    ratio = po.best_response(fitted, np.ones(30), problem=BestOnCircle()).value
    assert (learner.answer, learner.done) == (fitted.argmax(), False)
    assert learner.decision.evidence[0] == pytest.approx(ratio - np.log(1 + np.log(30)))


@pytest.mark.parametrize("sampler", ["uniform", "auto", "game"])
def test_a_linear_domain_is_learnt_with_few_errors(sampler):
    settings = {"problem": BestOnCircle(), "stopping": "heuristic", "sampler": sampler, "delta": 0.01}
    runs = po.simulate(CIRCLE[:, :1], noise=po.Gaussian(0.3), runs=4, max_samples=3000, workers=1, **settings)
    assert (runs.done & runs.correct).all()
    assert runs.samples.mean() > 100


class TwoClusters(po.Problem):
    """Which arms are high, if the high ones share a mean and so do the low ones. The pieces leave gaps."""

    def answer(self, means):
        return tuple(np.flatnonzero(means[:, 0] > means[:, 0].mean()).tolist())

    def alternatives(self, lam, answer):
        arms = range(lam.shape[0])
        splits = [tuple(k for k in arms if bits >> k & 1) for bits in range(1, 2 ** len(arms) - 1)]
        return po.any_of(self._split(lam[:, 0], list(high)) for high in splits if high != answer)

    def _split(self, lam, high):
        low = [k for k in range(lam.shape[0]) if k not in high]
        return po.all_of([lam[high] == lam[high[0]], lam[low] == lam[low[0]], lam[high[0]] >= lam[low[0]]])


@pytest.mark.parametrize("stopping", ["proven", "general", "heuristic"])
def test_the_answer_follows_the_data_where_the_pieces_leave_gaps(stopping):
    """The first samples point to the wrong clusters, and the later means lie in no piece."""
    means = np.array([[1.0], [1.1], [0.0], [0.1]])
    learner = learner_of(means, noise=NOISE, problem=TwoClusters(), stopping=stopping)
    tell_many(learner, range(4), [[0.6], [0.4], [0.6], [0.4]])
    assert learner.answer == (0, 2)
    arms = np.tile(range(4), 300)
    tell_many(learner, arms, means[arms])
    assert learner.result().answer == (0, 1)
    assert learner.done
