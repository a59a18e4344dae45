"""Hold a backend against exact arithmetic on hard small cases, and against SCIP on larger ones.

    python benchmarks/campaign.py --small 100000 --large 500 --curved 5000

The errors are plain relative errors of the value, with no allowance for rounding. The curved cases hold the
default backend against `cvxpy`, which works in floats too, so there a difference that rounding explains is
counted apart. It exits with 1 if an error is above the tolerance, or if a solver fails.
"""

import argparse
import math
import os
import statistics
import sys
import time
from collections import Counter
from fractions import Fraction

import cvxpy as cp
import numpy as np

import paretoopt as po
from paretoopt.noise.resolved import resolve_noise
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.oracles import with_cell_weights
from paretoopt.verification.precision import Precision
from paretoopt.verification.scenarios import Balls, BoundedLeader, Leader, Lenses
from paretoopt.verification.setting import Setting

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
        if setting.reaches_domain(setting.task(case.means, case.weights, setting.answer(case.means))):
            count -= 1
            yield (setting.problem, setting.noise), *case


def relative_error(got, reference):
    expected = reference.value if reference.exact is None else reference.exact
    if expected in (0, math.inf) or got == math.inf:
        return 0.0 if got == expected else math.inf
    return float(abs(Fraction(got) / Fraction(expected) - 1))


def compare(cases, backend, reference, tolerance):
    """Print a table by family, and return how many cases failed."""
    oracles, errors, outcomes, seconds, failed = {}, {}, Counter(), {}, 0
    for (problem, noise), means, weights, family in cases:
        key = id(problem), id(noise)
        if key not in oracles:
            oracles[key] = [
                po.Oracle(problem=problem, noise=noise, backend=name) for name in (backend, reference)
            ]
        try:
            got, start = oracles[key][0](means, weights), time.process_time()
            expected = oracles[key][1](means, weights)
            seconds.setdefault((len(got.answer), means.shape[1]), []).append(time.process_time() - start)
            error, detail = relative_error(got.value, expected), f"{got.value!r}, not {expected.value!r}"
            outcomes[family, got.piece.label if 0 < got.value < math.inf else "degenerate"] += 1
        except po.SolverError as failure:
            error, detail = math.inf, failure
        errors.setdefault(family, []).append(error)
        if error > tolerance:
            failed += 1
            print(f"FAILED: {detail}\n  {problem} {noise}\n  {means.tolist()}, {weights.tolist()}")
    print(
        f"\n{backend} against {reference}: {failed} of {sum(map(len, errors.values())):,} above {tolerance:g}"
    )
    print(f"{'family':14}{'cases':>8}{'add':>8}{'remove':>8}{'0 or inf':>10}{'worst error':>13}")
    for family, found in errors.items():
        add, remove, degenerate = (outcomes[family, label] for label in ("add", "remove", "degenerate"))
        print(f"{family:14}{len(found):8,}{add:8,}{remove:8,}{degenerate:10,}{max(found):13.1e}")
    if times := seconds.get((16, 5)):
        spread = f"median {statistics.median(times):.2f} s, at most {max(times):.2f} s"
        print(f"{reference} with 16 on the front and d = 5, {len(times)} cases: {spread}")
    return failed


def is_rounding(got, expected, means, weights, noise):
    """Whether four roundings of the means explain a difference. Many means lie on a sphere, up to those."""
    divergence = resolve_noise(noise or po.Gaussian(), *means.shape).divergence
    by_cell = weights.ndim == 2
    precision = Precision(means, divergence.apart if by_cell else divergence, 0.0, by_cell)
    return abs(got - expected) <= precision.slack(max(got, expected), weights)


def compare_curved(cases, tolerance):
    """Print a table by problem, and return how many cases failed."""
    oracles, errors, outcomes, failed = {}, {}, Counter(), 0
    for (problem, noise), means, weights, _ in cases:
        key, name = (id(problem), id(noise)), type(problem).__name__
        if key not in oracles:
            oracles[key] = [
                po.Oracle(problem=problem, noise=noise, backend=each) for each in ("auto", "cvxpy")
            ]
        try:
            expected = oracles[key][1](means, weights)
        except po.SolverError:
            outcomes[name, "undecided"] += 1
            continue
        try:
            got = oracles[key][0](means, weights)
            error, detail = relative_error(got.value, expected), f"{got.value!r}, not {expected.value!r}"
            if error > 1e-9 and is_rounding(got.value, expected.value, means, weights, noise):
                error = 0.0
                outcomes[name, "rounding"] += 1
            outcomes[name, got.stats.backend] += 1
            outcomes[name, "0 or inf"] += not 0 < got.value < math.inf
        except po.SolverError as failure:
            error, detail = math.inf, failure
        errors.setdefault(name, []).append(error)
        if error > tolerance:
            failed += 1
            print(f"FAILED: {detail}\n  {name} {noise}\n  {means.tolist()}, {weights.tolist()}")
    print(f"\nauto against cvxpy: {failed} of {sum(map(len, errors.values())):,} above {tolerance:g}")
    columns = "active-set", "newton", "cvxpy", "0 or inf", "rounding", "undecided"
    print(f"{'problem':14}{'cases':>8}{''.join(f'{column:>12}' for column in columns)}{'worst error':>13}")
    for name, found in errors.items():
        counts = "".join(f"{outcomes[name, column]:12,}" for column in columns)
        print(f"{name:14}{len(found):8,}{counts}{max(found):13.1e}")
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", default="closed-form")
    parser.add_argument("--small", type=int, default=10_000, help="cases against exact arithmetic")
    parser.add_argument("--large", type=int, default=50, help="cases against SCIP")
    parser.add_argument("--curved", type=int, default=500, help="curved cases against CVXPY")
    parser.add_argument("--rtol", type=float, default=1e-9, help="the tolerance against exact arithmetic")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    small, large, curved = np.random.default_rng(options.seed).spawn(3)
    failed = 0
    if options.small:
        failed += compare(small_cases(small, options.small), options.backend, "rational", options.rtol)
    if options.large:
        failed += compare(large_cases(large, options.large), options.backend, "miqp", 1e-6)
    if options.curved:
        failed += compare_curved(curved_cases(curved, options.curved), 1e-6)
    sys.exit(failed > 0)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
