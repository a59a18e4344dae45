"""Samplers plan the blocks against the open rows, and `"proven"` picks the rule that serves."""

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.needs import OpenRows
from paretoopt.learning.accounts.tree import MOST_CASES
from paretoopt.learning.rules import TINY_DELTA
from paretoopt.learning.samplers import SAMPLERS
from paretoopt.problems import BestArm, TopM
from paretoopt_solvers.registry import Chooser
from support.items import UNIT, table_of
from support.learners import MEANS, Counting, drive, learner_of, sampler_of

TABLE = table_of([[0.8, 0.3], [0.3, 0.8], [0.2, 0.2]], items=400)
QUESTIONS = {
    "front": {},
    "cone": {"problem": po.ParetoFront(cone=[[1, 0.5], [0.25, 1]])},
    "correlated": {"noise": po.Gaussian(cov=[[0.3, 0.1], [0.1, 0.2]])},
    "an exact objective": {"noise": po.Gaussian([0.5, 0]), "problem": TopM(2), "costs": [1, 2, 3, 4, 5]},
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_closed_form_over_the_open_rows_is_a_backends_best_response(question):
    learner, rng = learner_of(delta=1e-6, seed=0, **QUESTIONS[question]), np.random.default_rng(0)
    drive(learner, sampler_of(MEANS, np.array([0.5, 0])), 40)
    needs, backend, sources = learner.rule._found.needs, Counting(), learner.settings.sources
    closed, solved = (OpenRows(needs, lambda: 0, chooser, sources) for chooser in (None, Chooser(backend)))
    for weights in 10 ** rng.uniform(-1, 1, (8, 5)):
        fast, slow = closed(MEANS, weights), solved(MEANS, weights)
        assert fast.value == pytest.approx(slow.value)
        np.testing.assert_allclose(fast.alternative, slow.alternative, atol=1e-7)
        np.testing.assert_allclose(fast.gradient, slow.gradient, atol=1e-7)
    assert backend.calls == 8


def identify(items, **settings):
    rng = np.random.default_rng(0)

    def sample(arm, item=None):
        return TABLE[arm, rng.integers(400) if item is None else item % 400]

    return po.identify(sample, 3, 2, noise=UNIT, items=items, seed=0, max_samples=1000, **settings)


@pytest.mark.parametrize("items", [None, 400, "endless"])
@pytest.mark.parametrize("sampler", ["auto", *SAMPLERS, [2, 2, 1]], ids=str)
def test_every_sampler_plans_the_blocks_of_every_design(sampler, items):
    result = identify(items, sampler=sampler)
    assert (result.answer, result.done, result.rule) == ((0, 1), True, "accounts")


@pytest.mark.parametrize("items", [None, 400, "endless"])
def test_the_blocks_have_the_samplers_shares(items):
    counts = po.identify(
        lambda arm, item=0: [0.5], 3, 1, noise=UNIT, items=items, sampler=[6, 3, 1], max_samples=300, seed=0
    ).counts
    assert counts / 300 == pytest.approx([0.6, 0.3, 0.1], abs=0.08)


@pytest.mark.parametrize("items", [None, 400, "endless"])
@pytest.mark.parametrize("sampler", ["game", "top-two", "track-and-stop"])
def test_a_named_backend_plans_the_blocks(sampler, items):
    backend = Counting()
    assert identify(items, sampler=sampler, backend=backend, delta=0.3).answer == (0, 1)
    assert backend.calls > 3


class Apart(BestArm):
    """The two arms are known to be at least 1 apart, either way."""

    def domain(self, lam):
        return po.any_of([lam[0, 0] - lam[1, 0] >= 1, lam[1, 0] - lam[0, 0] >= 1])


class LowOrHigh(po.Problem):
    """Whether the mean is above 0, if it is known to be either at least 0 or at most −1."""

    def answer(self, means):
        return bool(means[0, 0] > -0.5)

    def alternatives(self, lam, answer):
        return lam[0, 0] <= -0.05 if answer else lam[0, 0] >= 0

    def domain(self, lam):
        return po.any_of([lam[0, 0] >= 0, lam[0, 0] <= -1])


@pytest.mark.parametrize("items", [None, "endless"])
def test_a_domain_that_is_a_union_ends_a_run_that_needs_it(items):
    """The mean lies so near its alternative that thousands of samples would not end a run otherwise."""
    rng = np.random.default_rng(0)
    settings = {"noise": po.Bounded(-2, 2), "items": items, "max_samples": 300, "seed": 0}
    result = po.identify(lambda arm, item=0: rng.uniform(-1, 1, 1), 1, 1, problem=LowOrHigh(), **settings)
    assert (result.answer, result.done, result.rule) == (True, True, "accounts")


@pytest.mark.parametrize("best", [0, 1])
def test_a_union_is_used_whichever_piece_holds_the_means(best):
    means = np.eye(2)[best][:, None]
    runs = po.simulate(means, problem=Apart(), noise=po.Gaussian(2), delta=1e-3, runs=3, workers=1)
    assert runs.correct.all()


class ManyPieces(BestArm):
    def domain(self, lam):
        return po.any_of(po.all_of([lam[0, 0] >= n, lam[0, 0] <= n + 0.5]) for n in range(MOST_CASES + 1))


class Curved(BestArm):
    def domain(self, lam):
        return [cp.norm(lam[0]) <= 5]


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({}, "accounts"),
        ({"problem": Apart()}, "accounts"),
        ({"problem": Curved()}, "accounts"),
        ({"problem": ManyPieces()}, "general"),
        ({"problem": ManyPieces(), "stopping": "accounts"}, "accounts"),
        ({"delta": 10 * TINY_DELTA}, "accounts"),
        ({"delta": TINY_DELTA}, "general"),
        ({"delta": TINY_DELTA, "noise": po.Poisson()}, "accounts"),
        ({"delta": TINY_DELTA, "noise": UNIT, "items": 10}, "accounts"),
        ({"delta": TINY_DELTA, "noise": UNIT, "items": "endless"}, "accounts"),
    ],
)
def test_proven_picks_the_general_rule_only_where_it_serves_and_is_better(settings, rule):
    assert learner_of(**settings).rule.name.partition("/")[0] == rule
