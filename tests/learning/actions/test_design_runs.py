"""Whole runs under designs."""

import itertools

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.trades import trade
from paretoopt.learning.rules.accounts import DeclaredQuestion
from paretoopt.problems import BestArm, TopM

MEANS = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, -0.6]])
LINE = np.linspace(0, 2, 4)[:, None]
RING = po.Design([[(k - 1) % 4, k] for k in range(4)])
MIXED = po.Design([[0, 1], [(2, 1), 1], [(2, 0), (0, 1)]], costs=[2, 1.5, 1])
UNIT = po.Gaussian(1)


def simulate(means, design, **options):
    defaults = {"noise": UNIT, "runs": 2, "workers": 1, "max_samples": 20_000}
    return po.simulate(means, design=design, **defaults | options)


class Fidelities(po.Problem):
    """The best arm in the last column, which is within 0.1 of the first."""

    def answer(self, means):
        return int(means[:, -1].argmax())

    def alternatives(self, lam, answer):
        return po.any_of(lam[k, -1] >= lam[answer, -1] for k in range(lam.shape[0]) if k != answer)

    def domain(self, lam):
        return cp.abs(lam[:, 0] - lam[:, -1]) <= 0.1


class Collinear(BestArm):
    def domain(self, lam):
        return lam[0, 0] + lam[2, 0] == 2 * lam[1, 0]


@pytest.mark.parametrize("design", [po.Design.by_objective([1, 3]), MIXED, po.Design([[0, 1], [2, 1]])])
@pytest.mark.parametrize(
    ("noise", "draw"),
    [
        (po.Gaussian(cov=[[1, 0.6], [0.6, 1]]), None),
        (po.Gaussian("unknown"), UNIT),
        (po.Gaussian([1, 0]), None),
        ([po.Bernoulli(), po.Poisson()], None),
    ],
)
def test_any_noise_finds_the_front(design, noise, draw):
    means = (MEANS + 1.2) / 2.4 if isinstance(noise, list) else MEANS
    runs = simulate(means, design, noise=noise, draw=draw, runs=1)
    assert runs.done.all()
    assert runs.correct.all()
    assert runs.samples[0] == runs.plays.sum()


@pytest.mark.parametrize("sampler", ["auto", "game", "track-and-stop", "uniform", [1, 1, 2, 4]])
def test_samplers_plan_over_the_actions(sampler):
    runs = simulate(LINE, RING, problem=BestArm(), sampler=sampler)
    assert runs.done.all()
    assert runs.correct.all()
    np.testing.assert_array_equal(runs.counts, runs.plays + np.roll(runs.plays, -1, axis=1))


def test_a_design_of_the_arms_is_the_plain_run():
    plain = simulate(MEANS, None, costs=[1, 2, 3])
    np.testing.assert_array_equal(simulate(MEANS, po.Design(costs=[1, 2, 3])).counts, plain.counts)


@pytest.mark.parametrize("sampler", ["auto", "game", "track-and-stop"])
def test_a_dear_action_of_no_use_gets_next_to_nothing(sampler):
    design = po.Design([[0], [1], [2], [3], [0, 1, 2, 3]], costs=[1, 1, 1, 1, 100])
    runs = simulate(LINE / 2, design, problem=BestArm(), sampler=sampler)
    assert runs.done.all()
    assert 100 * runs.plays[:, -1].sum() < 0.1 * runs.spent.sum()


def test_many_actions_need_not_all_be_played():
    design = po.Design(list(itertools.combinations(range(12), 4)))
    runs = simulate(3.0 * (np.arange(12) < 4)[:, None], design, problem=TopM(4))
    assert runs.correct.all()
    assert runs.samples.max() < 60


@pytest.mark.parametrize(
    ("sampler", "constraints", "excess"),
    [
        ("game", lambda w: [w >= 0.2], lambda w: 0.2 - w.min()),
        ("auto", lambda w: [w[3] <= 0.1, w[0] == w[1]], lambda w: max(w[3] - 0.1, abs(w[0] - w[1]))),
        ("auto", lambda w: [cp.norm(w - 0.25) <= 0.1], lambda w: np.linalg.norm(w - 0.25) - 0.1),
    ],
)
def test_the_shares_approach_the_allowed_ones(constraints, excess, sampler):
    design = po.Design(constraints=constraints)
    runs = simulate(LINE / 2, design, problem=BestArm(), delta=1e-3, runs=1, sampler=sampler)
    assert runs.done.all()
    assert runs.correct.all()
    assert excess(runs.plays[0] / runs.samples[0]) < 0.01


def test_compare_bounds_the_plays_of_a_design():
    options = {"noise": UNIT, "problem": BestArm(), "runs": 1, "workers": 1}
    every = po.compare(LINE, design=po.Design([[0, 1, 2, 3]], costs=[7]), **options)
    gap = LINE[3, 0] - LINE[2, 0]
    assert every["bound"][0] == pytest.approx(4 / gap**2 * 0.9 * np.log(19), rel=1e-3)
    assert every["spent"][0] == 7 * every["samples"][0]


def test_a_barred_action_is_never_played():
    design = po.Design([[0, 1, 2, 3], [0, 1], [2, 3]], constraints=lambda w: [w[0] == 0])
    runs = simulate(LINE, design, problem=BestArm())
    assert runs.done.all()
    assert not runs.plays[:, 0].any()


def test_a_cheap_fidelity_stands_in_for_a_dear_one(monkeypatch):
    monkeypatch.setattr(f"{DeclaredQuestion.__module__}.trade", trade.py_func)  # It is slow to compile.
    means = np.array([[0.05, 0.0], [0.2, 0.25], [1.0, 1.05]])
    runs = simulate(means, po.Design.by_objective([1, 100]), problem=Fidelities())
    assert runs.done.all()
    assert runs.correct.all()
    assert runs.counts[:, :, 1].max() == 1
    cheap_only = simulate(means, po.Design([[(k, 0)] for k in range(3)]), problem=Fidelities())
    assert cheap_only.done.all()
    assert cheap_only.correct.all()


def test_a_cell_that_is_needed_and_never_measured_is_named():
    design = po.Design([[0], [(1, 0)]])
    result = po.identify(
        lambda a: [[5, 5], 0][a], 2, 2, noise=po.Gaussian([1, 0]), design=design, max_samples=50
    )
    assert not result.done
    assert "objective 1 of arm 1, which no action" in result.advice


def test_an_arm_that_is_never_measured_follows_from_the_domain():
    runs = simulate(LINE[:3], po.Design([[0], [1]]), problem=Collinear())
    assert runs.done.all()
    assert runs.answers == (2, 2)


@pytest.mark.parametrize(
    "options", [{"design": MIXED}, {"design": None, "costs": [1, 2, 2], "stopping": "heuristic"}]
)
@pytest.mark.parametrize("draw", [None, lambda k, rng: rng.normal(MEANS[k] / 20)])
@pytest.mark.usefixtures("uncompiled_loop")
def test_a_budget_ends_a_simulated_run(options, draw):
    runs = simulate(MEANS / 20, budget=100, draw=draw, **options)
    assert not runs.done.any()
    assert ((runs.spent > 98) & (runs.spent <= 100)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stopping": "heuristic"}, 'stopping must be "proven"'),
        ({"sampler": "ape"}, "takes no design"),
        ({"sampler": "top-two"}, "cannot find the best of listed"),
        ({"items": "endless"}, "items"),
        ({"design": po.Design([[0, 1]])}, "never settle"),
    ],
)
def test_what_a_design_does_not_serve_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        po.Study(3, 2, noise=UNIT, **{"design": MIXED} | options)
