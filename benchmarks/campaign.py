"""Hold a backend against exact arithmetic on hard small cases, and against SCIP on larger ones.

The errors are plain relative errors of the value, with no allowance for rounding. The curved cases hold the
default backend against `cvxpy`, which works in floats too, so there a difference that rounding explains is
counted apart. A part fails if an error is above the tolerance, or if a solver fails.
"""

import math
from collections import Counter
from fractions import Fraction

import cvxpy as cp
import numpy as np

import paretoopt as po
from figures import scaled
from paretoopt.complexity.membership import contains
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.oracles import with_cell_weights
from paretoopt.verification.precision import Precision
from paretoopt.verification.scenarios import Balls, BoundedLeader, Leader, Lenses
from paretoopt.verification.setting import Setting
from timing import Seconds, timed

SMALL = [(1, 2), *((arms, d) for arms in range(2, 8) for d in range(1, 5)), *[(4, 3), (5, 4), (6, 2)] * 3]
VARIANTS = ("plain", "plain", "plain", "directions", "epsilon", "per-arm σ", "σ = 0", "covariance")


def variant(name, shape):
    """A problem and a noise model that the closed form takes."""
    rng, d = np.random.default_rng(shape), shape[1]
    sigma = 10 ** rng.uniform(-0.5, 0.5, shape)
    factor = np.eye(d) + rng.uniform(-0.6, 0.6, (d, d))
    return {
        "covariance": (po.ParetoFront(), po.Gaussian(cov=factor @ factor.T)),
        "plain": (po.ParetoFront(), None),
        "directions": (po.ParetoFront([0]), po.Gaussian(sigma[0] ** 4)),
        "epsilon": (po.ParetoFront(epsilon=rng.uniform(0, 1, d)), None),
        "per-arm σ": (po.ParetoFront(), po.Gaussian(sigma)),
        "σ = 0": (po.ParetoFront(), po.Gaussian(sigma * (np.arange(d) > 0) * (rng.random(shape) > 0.1))),
    }[name]


def small_cases(rng, count):
    settings = {(name, shape): Setting(*variant(name, shape)) for name in VARIANTS for shape in SMALL}
    families = [family for family in FAMILIES if family != "random"]
    for n in range(count):
        shape = SMALL[rng.integers(len(SMALL))]
        setting = settings[VARIANTS[rng.integers(len(VARIANTS))], shape]
        yield (setting.problem, setting.noise), *setting.draw(rng, families[n % len(families)], shape)


def large_cases(rng, count):
    """8 to 16 arms on the front, in 3 to 5 objectives, and dominated arms that are cheap enough to add."""
    kinds = ("light arms", "all dominate", "lopsided", "ties")
    for n in range(count):
        p, d, kind = (
            (16, 5, kinds[n // 5 % 4])
            if n % 5 == 0
            else (rng.integers(8, 17), rng.integers(3, 6), kinds[n % 4])
        )
        front = np.abs(rng.normal(size=(p, d)))
        front /= np.linalg.norm(front, axis=1, keepdims=True)
        inside = (
            front[:3] * rng.uniform(0, 0.8, (3, 1))
            if kind != "all dominate"
            else -rng.uniform(0, 0.1, (1, d))
        )
        means = np.vstack([front, inside])
        weights = np.r_[10 ** rng.uniform(3, 4, p), 10 ** rng.uniform(-0.5, 1.5, len(inside))]
        if kind == "lopsided":
            weights *= 10 ** rng.uniform(-2.5, 2.5, len(means))
        yield (None, None), np.round(20 * means) if kind == "ties" else means, weights, kind


class Twins(Leader):
    """Another arm is close to the leader: the pieces are cylinders."""

    def alternatives(self, lam, answer):
        return po.any_of(cp.norm(lam[k] - lam[answer]) <= 0.3 for k in range(lam.shape[0]) if k != answer)


class FrontInBalls(po.ParetoFront):
    def domain(self, lam):
        return [cp.norm(lam - 1, axis=1) <= 1.5]


class BoundedLinear(Leader):
    """A linear model whose parameter lies in a ball."""

    def domain(self, lam):
        theta, angles = cp.Variable(2), np.linspace(0.1, 1.3, lam.shape[0])
        return [lam[:, 0] == np.c_[np.cos(angles), np.sin(angles)] @ theta, cp.norm(theta - 1) <= 1.2]


def curved_cases(rng, count):
    """A quarter have weights by cell, and some have means outside the domain."""
    problems = Balls(), Lenses(), BoundedLeader(), Twins(), FrontInBalls(), BoundedLinear()
    noises = [variant(name, (3, 2))[1] for name in ("plain", "per-arm σ", "covariance")]
    noises += [po.Gaussian([[1, 0], [2, 1], [0, 0.5]]), po.Gaussian(cov=[[1, 2], [2, 4]])]
    noises += [po.Bounded(-2, 6), [po.Poisson(), po.Gaussian(2)]]
    settings = [Setting(problem, noise) for problem in problems for noise in noises]
    families = list(FAMILIES)
    while count:
        setting = settings[rng.integers(len(settings))]
        case = setting.draw(rng, families[count % len(families)], (3, 2), stray=True)
        if rng.random() < 0.25:
            (case,) = with_cell_weights([case], rng)
        task = setting.task(case.means, case.weights, setting.answer(case.means))
        if setting.reaches_domain(task):
            count -= 1
            yield setting, task


def relative_error(got, reference):
    expected = reference.value if reference.exact is None else reference.exact
    if expected in (0, math.inf) or got == math.inf:
        return 0.0 if got == expected else math.inf
    return float(abs(Fraction(got) / Fraction(expected) - 1))


def compare(cases, reference, tolerance):
    """The closed form against a reference."""
    oracles, errors, outcomes, seconds, failures = {}, [], Counter(), [], []
    for (problem, noise), means, weights, _ in cases:
        key = id(problem), id(noise)
        if key not in oracles:
            oracles[key] = [
                po.Oracle(problem=problem, noise=noise, backend=name) for name in ("closed-form", reference)
            ]
        try:
            got = oracles[key][0](means, weights)
            spent, expected = timed(oracles[key][1], means, weights)
            seconds.append(spent)
            error, detail = relative_error(got.value, expected), f"{got.value!r}, not {expected.value!r}"
            outcomes[f"won by '{got.piece.label}'" if 0 < got.value < math.inf else "0 or inf"] += 1
        except po.SolverError as failure:
            error, detail = math.inf, failure
        errors.append(error)
        if error > tolerance:
            failures.append(f"{detail}\n  {problem} {noise}\n  {means.tolist()}, {weights.tolist()}")
    yield from summary(errors, outcomes, failures, tolerance)
    yield f"a call of {reference}", Seconds(seconds), f"at most {Seconds(max(seconds))}"


def summary(errors, outcomes, failures, tolerance):
    yield "cases", len(errors), f"the worst error is {max(errors):.1e}"
    yield from sorted(outcomes.items())
    yield "failures", len(failures), f"at a tolerance of {tolerance:g}"
    assert not failures, "\n".join(failures)


def is_rounding(got, expected, task):
    """Whether four roundings of the means explain a difference. Many means lie on a sphere, up to those.

    A value of 0 needs no reference if its alternative is in the set, and moves nothing that has a weight.
    """
    precision = Precision(task.means, task.divergence, 0.0, task.by_cell)
    is_free = got.value == 0 and not task.terms(got.alternative)[task.weights > 0].any()
    if is_free and contains(task.union, got.alternative[None], precision.blur(got.alternative))[0]:
        return True
    return abs(got.value - expected.value) <= precision.slack(max(got.value, expected.value), task.weights)


def compare_curved(cases, tolerance):
    """The default backend against `cvxpy`."""
    oracles, errors, outcomes, failures = {}, [], Counter(), []
    for setting, task in cases:
        problem, noise, means, weights = setting.problem, setting.noise, task.means, task.weights
        key, name = id(setting), type(problem).__name__
        if key not in oracles:
            oracles[key] = [
                po.Oracle(problem=problem, noise=noise, backend=each) for each in ("auto", "cvxpy")
            ]
        try:
            expected = oracles[key][1](means, weights)
        except po.SolverError:
            outcomes["left out, as cvxpy could not decide"] += 1
            continue
        try:
            got = oracles[key][0](means, weights)
            error, detail = relative_error(got.value, expected), f"{got.value!r}, not {expected.value!r}"
            if error > 1e-9 and is_rounding(got, expected, task):
                error = 0.0
                outcomes["differ by what rounding explains"] += 1
            outcomes[f"solved by {got.stats.backend}"] += 1
            outcomes["0 or inf"] += not 0 < got.value < math.inf
        except po.SolverError as failure:
            error, detail = math.inf, failure
        errors.append(error)
        if error > tolerance:
            failures.append(f"{detail}\n  {name} {noise}\n  {means.tolist()}, {weights.tolist()}")
    return summary(errors, outcomes, failures, tolerance)


def small(options):
    """The closed form against exact arithmetic, on hard small cases"""
    return compare(small_cases(np.random.default_rng(0), scaled(options, 10_000)), "rational", 1e-9)


def large(options):
    """The closed form against SCIP, with 8 to 16 arms on the front"""
    return compare(large_cases(np.random.default_rng(0), scaled(options, 50)), "miqp", 1e-6)


def curved(options):
    """The default backend against `cvxpy`, on curved sets"""
    return compare_curved(curved_cases(np.random.default_rng(0), scaled(options, 300)), 1e-6)
