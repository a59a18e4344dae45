"""The rule for declared problems."""

import functools
import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.special import logsumexp

import paretoopt as po
from paretoopt.learning.rules.general.sparse import front_reach, reach_of
from paretoopt.learning.rules.prior import subset_cost
from paretoopt.model.compile import compiled
from paretoopt_solvers.pruning.expand import expand
from support import learners
from support.learners import FRONT, MEANS, NOISE, Declared, drive, sampler_of, tell_batch
from support.martingales import discrete_cgf, gaussian_cgf, log_arm, log_mean, log_mixture

RHOS = 4.0 ** np.arange(8)
FEATURES = np.vander(np.linspace(0, 1, 6), 2)
identify = functools.partial(po.identify, stopping="general")
simulate = functools.partial(po.simulate, stopping="general")
learner_of = functools.partial(learners.learner_of, stopping="general")


class LinearBest(po.problems.BestArm):
    def domain(self, lam):
        return [null_space(FEATURES.T).T @ lam == 0]


class BoxedBest(po.problems.BestArm):
    def domain(self, lam):
        return [cp.abs(lam) <= 5]


def told(observed, counts, **settings):
    learner = learner_of(observed, **settings)
    tell_batch(learner, np.repeat(range(len(counts)), counts), np.repeat(observed, counts, axis=0))
    return learner


def subsets(among):
    for size in range(1, among + 1):
        for subset in itertools.combinations(range(among), size):
            yield list(subset), -subset_cost(size, among)


@pytest.mark.parametrize("name", ["independent", "covariance", "dependent", "bounded"])
def test_a_wrong_answers_evidence_stays_below_the_martingale(name):
    """The data put arm 0 on the front, though arm 1 dominates it."""
    truth = np.array([[0.3, 0.3], [0.301, 0.301], [0.1, 0.9]])
    observed, counts = truth + np.array([[0.1, 0.06], [-0.05, 0.07], [0, 0]]), np.array([2000, 3000, 500])
    cov = np.array([[0.2, 0.1], [0.1, 0.2]]) if name == "covariance" else 0.2 * np.eye(2)
    noise = {"dependent": po.Gaussian(0.2**0.5, independent=False), "bounded": po.Bounded(0, 1)}
    learner = learner_of(truth, noise=noise.get(name, po.Gaussian(cov=cov)), problem=Declared())
    rows = [np.arange(n)[:, None] < np.round(n * means) for n, means in zip(counts, observed, strict=True)]
    tell_batch(learner, np.repeat(range(3), counts), np.vstack(rows))
    deviations = counts[:, None] * (learner.statistics.means - truth)

    def entry(k, c):
        rate, unit = truth[k, c], 0.25 if name == "bounded" else 0.2
        cgf = discrete_cgf([0, 1], [1 - rate, rate]) if name == "bounded" else gaussian_cgf(0.2)
        priors = [np.eye(1) / (rho * unit) for rho in RHOS]
        return log_mean([log_mixture(deviations[k, [c]], [counts[k]], [cgf], np.zeros(1), p) for p in priors])

    def arm(k, columns):
        return log_mean(
            [log_arm(deviations[k, columns], counts[k], cov[np.ix_(columns, columns)], r) for r in RHOS]
        )

    entries, terms = np.array([[entry(k, c) for c in range(2)] for k in range(3)]), []
    for (arms, weight), (columns, other) in itertools.product(subsets(3), subsets(2)):
        if name in noise:
            terms.append(weight + other + log_mean(entries[np.ix_(arms, columns)].sum(axis=0)))
        elif name == "independent" or len(columns) == 2:
            terms.append(weight + other * (name == "independent") + sum(arm(k, columns) for k in arms))
    assert learner.answer == (0, 1, 2)
    assert learner.decision.evidence[0] <= logsumexp(terms)
    assert learner.decision.evidence[0] > -20


def test_evidence_within_a_linear_domain_stays_below_its_martingale():
    """The true slope is just below 0, and the data say that it is positive and not quite straight."""
    truth, counts = FEATURES @ [[-1e-6], [1.0]], np.array([300, 20, 50, 10, 40, 500])
    observed = FEATURES @ [[0.4], [0.75]] + np.array([[0], [0.3], [-0.2], [0.5], [-0.1], [0]])
    learner = told(observed, counts, problem=LinearBest())
    basis = np.linalg.qr(FEATURES)[0]
    score, information = basis.T @ (counts * (observed - truth)[:, 0] / 0.5), basis.T * counts @ basis
    terms = [
        score @ np.linalg.solve(information + rho * np.eye(2), score) / 2
        - np.linalg.slogdet(np.eye(2) + information / rho)[1] / 2
        for rho in RHOS
    ]
    assert learner.answer == 5
    assert 0.9 * log_mean(terms) - 2 < learner.decision.evidence[0] <= log_mean(terms) - math.log(2)


@pytest.mark.parametrize(
    "problem",
    [
        Declared(),
        po.problems.TopM(2),
        po.problems.Thresholding(0.3),
        po.problems.ParetoSubset(1),
        BoxedBest(),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_reach_covers_every_piece(problem):
    union = compiled(problem, MEANS.shape, problem.answer(MEANS))
    pieces = [{entry for leaf in piece.leaves for entry in leaf.entries} for piece in expand(union)]
    assert reach_of(union).arms == max(len({entry // 2 for entry in piece}) for piece in pieces)
    assert set(reach_of(union).objectives) == {entry % 2 for piece in pieces for entry in piece}


@pytest.mark.parametrize("settings", [{}, {"epsilon": 0.1}, {"cone": [[1, 0, 1], [0, 0, 1]]}], ids=str)
def test_the_reach_of_the_front_is_that_of_its_declaration(settings):
    problem = po.ParetoFront(**settings)
    for arms, answer in [(1, (0,)), (2, (1,)), (2, (0, 1)), (5, (0, 2, 3)), (4, (0, 1, 2, 3))]:
        assert front_reach(problem, answer, (arms, 3)) == reach_of(compiled(problem, (arms, 3), answer))


def test_a_problem_of_two_methods_is_learnt():
    class BestOnFirstObjective(po.Problem):
        def answer(self, means):
            return int(means[:, 0].argmax())

        def alternatives(self, lam, answer):
            return po.any_of(lam[k, 0] >= lam[answer, 0] for k in range(lam.shape[0]) if k != answer)

    result = identify(sampler_of(MEANS), list("abcde"), 2, noise=NOISE, problem=BestOnFirstObjective())
    assert (result.answer, result.answer_names, result.proven, result.rule) == (0, "a", True, "general")
    assert result.status is result.log_evidence is None


def test_a_bad_declaration_is_refused_before_any_sample_is_spent():
    class Concave(Declared):
        def alternatives(self, lam, answer):
            return cp.square(lam[0, 0]) >= 1

    with pytest.raises(ValueError, match="convex"):
        identify(lambda arm: pytest.fail("sampled"), 3, 2, noise=NOISE, problem=Concave())


def test_answer_is_not_called_while_the_oracle_shows_that_it_holds():
    calls = []

    class Counting(Declared):
        def answer(self, means):
            calls.append(means)
            return super().answer(means)

        def answers(self, means):
            yield self.answer(means)

    result = identify(sampler_of(MEANS), 5, 2, noise=NOISE, problem=Counting())
    assert result.answer == FRONT
    assert len(calls) < 50 < result.samples / 10


def test_of_several_right_answers_the_easiest_is_proved():
    class AnyPositive(po.Problem):
        def answer(self, means):
            return next(self.answers(means))

        def answers(self, means):
            yield from np.flatnonzero(means[:, 0] > 0).tolist() or [None]

        def alternatives(self, lam, answer):
            return po.any_entry(lam[:, 0] >= 0) if answer is None else lam[answer, 0] <= 0

    runs = simulate(
        [[0.02], [0.03], [-1], [0.3]], noise=po.Gaussian(1), problem=AnyPositive(), runs=10, workers=1
    )
    assert runs.answers == (3,) * 10
    assert runs.correct.all()
    assert runs.samples.max() < 2 / 0.03**2 * math.log(20)  # The lower bound for the next easiest answer.


def test_equally_easy_answers_do_not_make_it_flip_for_ever():
    problem = po.problems.BestArm(epsilon=0.3)
    runs = simulate(np.zeros((4, 1)), noise=NOISE, problem=problem, runs=8, max_samples=5000, workers=1)
    assert runs.done.all()
    assert len(set(runs.answers)) > 1


@pytest.mark.parametrize("noise", [NOISE, po.Gaussian("unknown")], ids=repr)
def test_a_domain_is_learnt_from_means_outside_it(noise):
    means = FEATURES @ [[0.5], [0.0]]
    runs = simulate(means, noise=noise, draw=NOISE, problem=LinearBest(), runs=4, workers=1)
    free = simulate(means, noise=noise, draw=NOISE, problem=po.problems.BestArm(), runs=4, workers=1)
    assert runs.answers == (5,) * 4
    assert runs.samples.mean() < free.samples.mean() / 2


def test_the_answer_is_that_of_the_domains_nearest_point():
    observed = np.array([[0.0], [0.2], [0.4], [3.0], [0.8], [1.0]])
    assert told(observed, [50, 50, 50, 1, 50, 50], problem=LinearBest()).answer == 5


def test_a_useless_domain_costs_little():
    observed, counts = np.linspace(0, -3, 30)[:, None] - 0.3 * (np.arange(30)[:, None] > 0), [200] * 30
    free, boxed = (told(observed, counts, problem=p).decision for p in (po.problems.BestArm(), BoxedBest()))
    assert boxed.evidence[0] == pytest.approx(free.evidence[0] - math.log(2))


def test_a_direction_without_noise_is_neither_guessed_nor_decided_by_rounding():
    opposed = po.Gaussian(cov=[[1, -1], [-1, 1]])
    one = simulate([[5, 5]], noise=opposed, problem=po.problems.Thresholding(1.0), runs=2, workers=1)
    assert one.answers == ((0,), (0,))
    on_the_budget = po.problems.FeasibleBestArm([-1, 1], 1)

    def draw(arm, rng):
        return np.round(rng.normal(2 - arm) * 2**20) / 2**20 + np.array([0, 1])

    settings = {"noise": po.Gaussian(cov=np.ones((2, 2))), "draw": draw, "max_samples": 200, "workers": 1}
    assert simulate([[2, 3], [1, 2]], problem=on_the_budget, runs=6, **settings).summary()["errors"] == 0


def test_it_serves_a_cone_under_unknown_dependence():
    problem = po.ParetoFront(epsilon=0.3, cone=po.cone_from_angle(120))
    settings = {"noise": po.Gaussian(0.5, independent=False), "problem": problem}
    learner = learner_of(**settings)
    drive(learner, sampler_of(MEANS))
    assert learner.result().rule == "general"
    assert learner.answer in set(problem.answers(MEANS))


@pytest.mark.parametrize("among", [1, 2, 7])
def test_the_prior_over_subsets_sums_to_one(among):
    total = sum(math.comb(among, size) * math.exp(-subset_cost(size, among)) for size in range(1, among + 1))
    assert total == pytest.approx(1)
