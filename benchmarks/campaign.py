"""Hold a backend against exact arithmetic on hard small cases, and against SCIP on larger ones.

    python benchmarks/campaign.py --small 100000 --large 500

The errors are plain relative errors of the value, with no allowance for rounding. It exits with 1 if one is
above the tolerance, or if a solver fails.
"""

import argparse
import math
import os
import statistics
import sys
import time
from collections import Counter
from fractions import Fraction

import numpy as np

import paretoopt as po
from paretoopt.verification.families import FAMILIES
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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", default="closed-form")
    parser.add_argument("--small", type=int, default=10_000, help="cases against exact arithmetic")
    parser.add_argument("--large", type=int, default=50, help="cases against SCIP")
    parser.add_argument("--rtol", type=float, default=1e-9, help="the tolerance against exact arithmetic")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    small, large = np.random.default_rng(options.seed).spawn(2)
    failed = 0
    if options.small:
        failed += compare(small_cases(small, options.small), options.backend, "rational", options.rtol)
    if options.large:
        failed += compare(large_cases(large, options.large), options.backend, "miqp", 1e-6)
    sys.exit(failed > 0)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
