"""T* under a design, against convex programs that are written out directly, and by its own certificate."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

import paretoopt as po
from paretoopt.complexity.spending import ConstrainedSpending
from paretoopt.model.actions import resolve_design
from paretoopt.problems import BestArm, TopM

RING = [[(k - 1) % 5, (k + 1) % 5] for k in range(5)]
EIGHT = [1, 0.9, 0.8, 0.5, 0.4, 0.3, 0.2, 0]
TREES = sorted(set(itertools.combinations(range(6), 3)) - {(0, 1, 3), (0, 2, 4), (1, 2, 5), (3, 4, 5)})


class NoSwaps(po.Problem):
    """The answer is wrong once the second arm of some pair catches up with the first."""

    def __init__(self, pairs):
        self.pairs = tuple(pairs)

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return po.any_of(lam[b] >= lam[a] for a, b in self.pairs)


def least_spending(design, means, pieces, on_plays=None):
    """T* under unit Gaussian noise, as one conic program. A piece lists pairs (a, b) of cells with λ_b ≥ λ_a.

    By duality, a piece costs the most that y·gaps − Σ pull²/2n can be over y ≥ 0, where each pair pulls its
    two cells together with the force y.
    """
    means = np.reshape(means, (len(means), -1))
    actions = resolve_design(design, *means.shape)
    owners, highs, lows = np.array([(j, *pair) for j, piece in enumerate(pieces) for pair in piece]).T
    moved, places = np.unique(np.r_[highs, lows] + np.tile(owners, 2) * means.size, return_inverse=True)
    plays, forces, paid = cp.Variable(len(actions)), cp.Variable(len(owners)), cp.Variable(len(moved))
    counts = actions.incidence.T[moved % means.size] @ plays
    pulls = summing(places) @ cp.hstack([forces, -forces])
    gains = summing(owners) @ cp.multiply(forces, means.flat[highs] - means.flat[lows])
    constraints = [
        plays >= 0,
        forces >= 0,
        cp.SOC(paid + counts, cp.vstack([2 * pulls, paid - counts])),  # paid ≥ pull²/n
        gains - summing(moved // means.size) @ paid / 2 >= 1,
        *(on_plays(plays) if on_plays else ()),
    ]
    return cp.Problem(cp.Minimize(actions.prices @ plays), constraints).solve(solver="CLARABEL")


def summing(groups):
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


@pytest.mark.parametrize(
    ("means", "pairs", "design", "on_plays", "known"),
    [
        (np.linspace(0, 1, 5), [(4, k) for k in range(4)], po.Design(RING), None, 128),
        (
            np.linspace(0, 1, 5),
            [(4, k) for k in range(4)],
            po.Design(RING, costs=[1, 9, 2, 30, 1]),
            None,
            None,
        ),
        (
            EIGHT,
            list(itertools.product(range(3), range(3, 8))),
            po.Design(itertools.combinations(range(8), 3)),
            None,
            50.964,
        ),
        (
            np.linspace(0, 4, 10),
            [(9, k) for k in range(9)],
            po.Design(constraints=lambda w: [w >= 0.05]),
            lambda n: [n >= 0.05 * cp.sum(n)],
            67.5,
        ),
        (
            np.linspace(0, 1, 5),
            [(4, k) for k in range(4)],
            po.Design(
                RING, costs=[1, 2, 3, 2, 1], constraints=lambda w: [cp.norm(w - 0.2) <= 0.3, w[1] == 0]
            ),
            lambda n: [cp.norm(n - 0.2 * cp.sum(n)) <= 0.3 * cp.sum(n), n[1] == 0],
            None,
        ),
        (
            [1, 0.8, 0.3, 0.6, 0.5, 0.1],
            [(0, 3), (1, 3), (0, 2), (4, 2), (0, 5), (1, 5), (4, 5)],
            po.Design(TREES),
            None,
            142.854,
        ),
    ],
    ids=["ring", "priced ring", "semi-bandit", "floor", "ball and a barred action", "spanning trees"],
)
def test_one_objective_agrees_with_a_direct_program(means, pairs, design, on_plays, known):
    t = po.characteristic_time(means, problem=NoSwaps(pairs), design=design)
    assert t.converged
    assert t.value == pytest.approx(
        least_spending(design, means, [[pair] for pair in pairs], on_plays), rel=1e-5
    )
    assert known is None or t.value == pytest.approx(known, rel=1e-5)


def test_fifty_linear_arms_agree_with_a_direct_program():
    """A lead y·θ has the variance min Σ p²/n over the ways to write y as Σ p·x."""
    rng = np.random.default_rng(0)
    theta, poor = np.r_[1, [0.9] * 4, [0.8] * 5, rng.uniform(-1, 0, 10)], rng.normal(size=(400, 20))
    poor /= np.linalg.norm(poor, axis=1, keepdims=True)
    features = np.vstack([np.eye(20)[:10], poor[poor @ theta <= 0.5][:40]])

    class Linear(BestArm):
        def domain(self, lam):
            return [lam == features @ cp.Variable((20, 1))]

    leads, unit = features[0] - features[1:], 1000  # Counts in thousands keep the program well scaled.
    counts, parts, paid = cp.Variable((1, 50)), cp.Variable((49, 50)), cp.Variable((49, 50))
    n, p, variances = (cp.vec(each, order="C") for each in (np.ones((49, 1)) @ counts, parts, paid))
    constraints = [
        parts @ features == leads / (leads @ theta)[:, None] / unit**0.5,
        cp.SOC(variances + n, cp.vstack([2 * p, variances - n])),  # paid ≥ p²/n
        cp.sum(paid, axis=1) <= 1 / 2,
    ]
    direct = unit * cp.Problem(cp.Minimize(cp.sum(counts)), constraints).solve(solver="CLARABEL")
    assert po.characteristic_time(features @ theta, problem=Linear()).value == pytest.approx(direct, rel=1e-5)


def test_a_curved_set_with_prices_over_four_decades():
    rng = np.random.default_rng(3)
    for _ in range(4):
        means, prices = np.sort(rng.uniform(size=4)), 10 ** rng.uniform(-2, 2, 4)
        design = po.Design(costs=prices, constraints=lambda w: [cp.sum_squares(w) <= 0.325])
        t = po.characteristic_time(means, design=design)
        assert t.converged
        assert t.weights @ t.weights <= 0.325 + 1e-7


def test_a_solver_that_stalls_leaves_the_bounds_so_far(monkeypatch):
    least, calls = ConstrainedSpending.least, itertools.count()

    def stalling(*arguments):
        if next(calls) == 2:
            raise po.SolverError("stalled")
        return least(*arguments)

    monkeypatch.setattr(ConstrainedSpending, "least", stalling)
    t = po.characteristic_time(np.linspace(0, 4, 10), design=po.Design(constraints=lambda w: [w >= 0.05]))
    assert not t.converged
    assert t.lower < 67.5 + 1e-6 < t.upper


def test_covboost_by_objective_agrees_with_a_direct_program():
    trial, design = po.datasets.covboost(), po.Design.by_objective()
    t = po.characteristic_time(trial.means, noise=trial.noise, design=design)
    removals = [[(3 * a + c, 3 * b + c) for c in range(3)] for a, b in itertools.permutations(t.answer)]
    additions = [
        [(3 * a + c, 3 * k + c) for a, c in zip(t.answer, phi, strict=True)]
        for k in set(range(20)) - set(t.answer)
        for phi in itertools.product(range(3), repeat=len(t.answer))
    ]
    direct = least_spending(design, np.divide(trial.means, trial.noise.sigma), removals + additions)
    assert t.weights.shape == (20, 3)
    assert t.value == pytest.approx(direct, rel=1e-5)
    assert t.value == pytest.approx(2845.21, rel=1e-5)


def test_fidelities_agree_with_a_direct_program():
    """Two arms meet at a level x at full fidelity, and each cell pays for what its bias cannot cover. A grid
    of x makes that a linear program."""
    bias, prices = np.array([0.1, 0.08, 0.05, 0.025, 0]), [0.05, 0.1, 0.2, 0.4, 5]
    means = np.array(
        [
            [0.947, 0.773, 0.881, 0.828, 0.849],
            [0.853, 0.871, 0.852, 0.837, 0.840],
            [0.816, 0.905, 0.821, 0.835, 0.850],
            [0.910, 1.059, 1.008, 0.975, 0.986],
        ]
    )

    class Biased(NoSwaps):
        def alternatives(self, lam, answer):
            return super().alternatives(lam[:, -1], answer)

        def domain(self, lam):
            return [cp.abs(lam[:, c] - lam[:, -1]) <= bias[c] for c in range(4)]

    costs = np.maximum(np.abs(means - np.linspace(0.84, 0.99, 600)[:, None, None]) - bias, 0) ** 2 / 0.2
    planes = np.vstack([costs * np.isin(range(4), [k, 3])[:, None] for k in range(3)]).reshape(-1, 20)
    direct = linprog(np.tile(prices, 4), -planes, -np.ones(len(planes))).fun
    problem, noise = Biased((3, k) for k in range(3)), po.Gaussian(0.1**0.5)
    t = po.characteristic_time(means, problem=problem, noise=noise, design=po.Design.by_objective(prices))
    assert t.value == pytest.approx(direct, rel=1e-4)
    assert t.value == pytest.approx(20.0745, rel=1e-5)


def test_an_unmeasured_arm_of_a_linear_model():
    features = np.array([[1, 0], [0, 1], [np.cos(0.1), np.sin(0.1)]])

    class Linear(BestArm):
        def domain(self, lam):
            return [lam == features @ cp.Variable((2, 1))]

    t = po.characteristic_time(features[:, 0], problem=Linear(), design=po.Design([[0], [1]]))
    lead = features[0] - features[2]  # Elfving's formula, for the one contrast that is hard.
    assert t.value == pytest.approx(2 * (np.abs(lead).sum() / lead[0]) ** 2, rel=1e-6)


def test_of_thousands_of_actions_the_certificate_covers_all():
    means, sets = np.linspace(1, 0, 14), list(itertools.combinations(range(14), 5))
    prices = np.random.default_rng(0).uniform(1, 2, len(sets))
    t = po.characteristic_time(means, problem=TopM(5), design=po.Design(sets, costs=prices))
    incidence = np.eye(14)[np.array(sets)].sum(axis=1)
    loads = incidence @ (t.mixture @ (t.alternatives[:, :, 0] - means) ** 2 / 2) / prices
    attained = t.weights @ prices / po.best_response(means, t.weights @ incidence, problem=TopM(5)).value
    assert t.converged
    assert (1 / loads.max(), attained) == pytest.approx((t.lower, t.upper), rel=1e-9)


def test_rates_and_a_tolerance_by_objective():
    means, prices = np.array([[0.8, 0.3], [0.3, 0.8], [0.2, 0.5]]), np.array([1.0, 5.0])
    settings = {"noise": po.Bernoulli(), "problem": po.ParetoFront(epsilon=0.15)}
    t = po.characteristic_time(means, design=po.Design.by_objective(prices), **settings)
    lam = t.alternatives
    kl = means * np.log(means / lam) + (1 - means) * np.log((1 - means) / (1 - lam))
    exact = po.best_response(means, t.weights, answer=t.answer, backend="decimal", **settings)
    assert t.converged
    assert 1 / (np.tensordot(t.mixture, kl, 1) / prices).max() == pytest.approx(t.value, rel=1e-5)
    assert (t.weights * prices).sum() / exact.value == pytest.approx(t.value, rel=1e-8)


def test_the_search_over_tolerated_arms_finds_the_easiest_answer():
    class EveryAnswer(po.ParetoFront):
        pass

    means = [[1, 1], [0.9, 0.5], [0.6, 0.8], [0.3, 0.95], [0.7, 0.2]]
    design = po.Design([[0, 1], [2, 3], [4], [(0, 0), (4, 1)]])
    found, tried = (
        po.characteristic_time(means, problem=kind(epsilon=0.45), design=design, rtol=1e-2)
        for kind in (po.ParetoFront, EveryAnswer)
    )
    assert found.converged
    assert found.value == pytest.approx(tried.value, rel=1e-2)


@pytest.mark.parametrize("price", [0.9, 0.01])
def test_a_cheap_correlated_objective_serves_as_a_control_variate(price):
    """Double sampling costs (√((1 − ρ²)(1 − price)) + ρ·√price)² of what whole samples do, if price < ρ²."""
    noise = po.Gaussian(cov=[[1, 0.8], [0.8, 1]])
    design = po.Design([[0], [1], [(0, 1)], [(1, 1)]], costs=[1, 1, price, price])
    t = po.characteristic_time([[1, 0], [0, 0]], problem=BestArm(), noise=noise, design=design)
    assert t.converged
    assert t.value == pytest.approx(
        8 if price > 0.5 else 8 * (0.6 * (1 - price) ** 0.5 + 0.8 * price**0.5) ** 2, rel=1e-5
    )


def test_a_design_is_refused_only_if_the_answer_turns_on_what_it_never_measures():
    means, design = [[1, 1], [0, 0]], po.Design([[0], [(1, 0)]])
    assert po.characteristic_time(means, problem=BestArm(), design=design).value == pytest.approx(8)
    with pytest.raises(ValueError, match="turns on objective 1 of arm 1, which it never measures"):
        po.characteristic_time(means, design=design)
    with pytest.raises(ValueError, match="none of its actions measures arm 1"):
        po.characteristic_time(means, design=po.Design([[0]]))
    assert po.characteristic_time([[1, 1], [1, 0]], problem=BestArm(), design=design).tied == (0, 1)
