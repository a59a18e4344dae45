"""Time large problems, each beside a small or a plain one, in CPU time through the public calls.

python benchmarks/size.py [PART ...] --moscore MOSCORE_Python --moscore-python PYTHON --noc psips/src/noc.hpp
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy.io import loadmat

import paretoopt as po

MOSCORE = """
import json, sys, time
import numpy as np
from allocate import allocate
from utils import create_allocation_problem
means, cov = json.load(sys.stdin)
start = time.process_time()
covariances = dict.fromkeys(range(len(means)), np.array(cov))
systems = create_allocation_problem(dict(enumerate(map(tuple, means))), covariances)
shares = allocate("SCORE", systems)[0]
print(json.dumps([time.process_time() - start, list(map(float, shares))]))
"""


def timed(function, *arguments, **settings):
    start = time.process_time()
    result = function(*arguments, **settings)
    return time.process_time() - start, result


def with_memory(function, *arguments, **settings):
    """The most megabytes that a call holds, in Python and in kernels."""
    tracemalloc.start()
    function(*arguments, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def correlated(d, correlation=0.5):
    return np.full((d, d), correlation) + (1 - correlation) * np.eye(d)


def covariance(options):
    """Each call has new means, so it is the first for its answer."""
    rng = np.random.default_rng(0)
    for arms in (200, 500):
        inputs = [(rng.normal(size=(arms, 10)), rng.uniform(0.5, 1.5, arms)) for _ in range(11)]
        noise = po.Gaussian(cov=correlated(10))
        plain, ours = (
            np.median([timed(po.best_response, *given, noise=each)[0] for given in inputs])
            for each in (None, noise)
        )
        memory = with_memory(po.best_response, *inputs[0], noise=noise)
        print(f"{arms}×10, correlated: {ours * 1e3:.1f} ms, {ours / plain:.1f} times none; {memory:.1f} MB")


def moscore(options):
    """The first of MOSCORE's own instances with 500 arms, in which smaller is better."""
    if options.moscore:
        stored = loadmat(options.moscore / "TimingData" / "FixedProblems3D10.mat", simplify_cells=True)
        place = [len(means) for means in stored["objs"][0]].index(500)
        means, cov = stored["objs"][0][place], correlated(3, stored["corrs"][0][place])
    else:
        means, cov = np.random.default_rng(0).normal(size=(500, 3)), correlated(3)
    settings = {"noise": po.Gaussian(cov=cov), "minimize": True}
    po.characteristic_time(means, rtol=0.5, **settings)
    ours, t = timed(po.characteristic_time, means, rtol=1e-2, **settings)
    print(f"T* of 500×3, correlated: {ours:.2f} s, certified to {t.upper / t.lower - 1:.1e}")
    if options.moscore:
        done = subprocess.run(
            [options.moscore_python, "-c", MOSCORE],
            input=json.dumps([means.tolist(), cov.tolist()]),
            cwd=options.moscore / "Python",
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        theirs, shares = json.loads(done.stdout.splitlines()[-1])
        needed = sum(shares) / po.best_response(means, shares, **settings).value
        print(
            f"MOSCORE: {theirs:.2f} s, {theirs / ours:.1f} times ours; its shares: {needed / t.value:.2f} T*"
        )


def many_arms(options):
    rng = np.random.default_rng(0)
    po.characteristic_time(rng.normal(size=(200, 3)), rtol=0.5)
    base = None
    for arms in (2_000, 20_000):
        seconds, t = timed(po.characteristic_time, rng.normal(size=(arms, 3)))
        base = base or seconds
        gap = t.upper / t.lower - 1
        print(
            f"T* of {arms:,}×3: {seconds:.1f} s, {seconds / base:.1f} times the first, certified to {gap:.1e}"
        )


def identify(options):
    """The noise is so large that no run ends before its 20,000 samples."""

    def run(arms, d, samples, delta):
        rng = np.random.default_rng(0)
        means, errors = rng.normal(size=(arms, d)), iter(10 * rng.normal(size=(samples, d)))
        settings = {"noise": po.Gaussian(10), "delta": delta, "max_samples": samples}
        return po.identify(lambda k: means[k] + next(errors), arms, d, **settings)

    for delta in (0.05, 1e-300):
        run(20, 3, 1_000, delta)
        small, large = (timed(run, *shape, 20_000, delta)[0] for shape in ((20, 3), (200, 10)))
        print(
            f"identify at δ = {delta:g}: 20×3 takes {small:.2f} s and 200×10 {large:.2f} s, "
            f"{large / small:.1f} times"
        )


def top_m(options):
    """The best five and the better half, from 20 samples of each arm, by `analyze` and by a study."""
    import pandas as pd

    def one_look(table, problem):
        po.analyze(table, arm="arm", objectives=["x"], problem=problem, once=True)

    def one_batch(table, problem):
        study = po.Study(table.arm.nunique(), 1, noise=po.Gaussian(0.5), problem=problem, seed=0)
        study.tell(table.arm.to_numpy(), table[["x"]].to_numpy())

    def seconds(look, arms, m):
        rng, arm = np.random.default_rng(0), np.tile(np.arange(arms), 20)
        table = pd.DataFrame({"arm": arm, "x": rng.normal(rng.normal(size=arms)[arm], 0.5)})
        return timed(look, table, po.problems.TopM(m or arms // 2))[0]

    for look, sizes in ((one_look, (20, 100)), (one_batch, (20,))):
        seconds(look, 10, 3)
        for arms, m in itertools.product(sizes, (5, None)):
            small, large = seconds(look, arms, m), seconds(look, 10 * arms, m)
            name = f"TopM({m or 'K/2'}), {look.__name__.replace('_', ' ')}"
            print(f"{name}: {10 * arms:,} arms take {large:.2f} s, {large / small:.1f} times {arms} arms")


def linear_in(features, kind):
    class Linear(kind):
        def domain(self, lam):
            return [lam == features @ cp.Variable((features.shape[1], lam.shape[1]))]

    return Linear()


def least_squares(features, means, weights):
    """The evidence for the best arm of a linear bandit."""
    inverse = np.linalg.inv(features.T * weights @ features)
    fitted = features @ (inverse @ (features.T @ (weights * means)))
    best = fitted.argmax()
    leads = features[best] - features
    variances = (leads @ inverse * leads).sum(axis=1)
    variances[best] = np.nan
    return np.nanmin((fitted[best] - fitted) ** 2 / variances) / 2


def linear(options):
    rng = np.random.default_rng(0)
    for instance in range(4):  # The first instance loads the kernels, and is not shown.
        features = rng.normal(size=(300, 5))
        means, problem = features @ rng.normal(size=5), linear_in(features, po.problems.BestArm)
        seconds, t = timed(po.characteristic_time, means, problem=problem)
        oracle, weights = po.Oracle(problem=problem), rng.uniform(0.5, 1.5, (200, 300))
        oracle(means, weights[0])
        ours, values = timed(list, (oracle(means, w).value for w in weights))
        plain = timed(list, (po.best_response(means, w, problem=problem) for w in weights))[0]
        formula, expected = timed(list, (least_squares(features, means, w) for w in weights))
        np.testing.assert_allclose(values, expected, rtol=1e-8)
        if instance:
            print(
                f"300 arms, 5 features: the formula takes {formula / 200 * 1e6:.0f} µs, an Oracle "
                f"{ours / formula:.1f} times that and best_response {plain / formula:.1f}; T* takes "
                f"{seconds:.2f} s with compiling the declaration, certified to {t.upper / t.lower - 1:.1e}"
            )


def noc(options):
    """The network-on-chip designs, at the noise and the δ of the code that holds them."""
    if not options.noc:
        return
    source = options.noc.read_text()

    def table(name):
        written = re.search(rf"{name} = (.*?);", source, re.DOTALL)[1]
        return np.array(json.loads(re.sub(r"\.(?!\d)", ".0", written).replace("{", "[").replace("}", "]")))

    means, features = table("NOC_MEANS"), table("NOC_FEATURES")
    settings = {"noise": po.Gaussian(0.5**0.5), "delta": 0.1, "runs": 1, "workers": 1}
    for name, kind in (("linear", linear_in), ("no structure", lambda *_: po.ParetoFront())):
        po.simulate(means[:30], problem=kind(features[:30], po.ParetoFront), max_samples=300, **settings)
        for seed in range(options.runs):  # Each has a new problem, so it compiles its own declarations.
            seconds, run = timed(
                po.simulate, means, problem=kind(features, po.ParetoFront), seed=seed, **settings
            )
            print(f"NoC, {name}: {run.samples[0]:,} samples in {seconds:.1f} s, right: {run.correct[0]}")


def main():
    parts = {part.__name__: part for part in (covariance, moscore, many_arms, identify, top_m, linear, noc)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; all by default")
    parser.add_argument("--moscore", type=Path, help="a checkout of HunterResearch/MOSCORE_Python")
    parser.add_argument("--moscore-python", default=sys.executable, help="a Python with cvxopt and pymoso")
    parser.add_argument("--noc", type=Path, help="src/noc.hpp of cyrille-kone/psips")
    parser.add_argument("--runs", type=int, default=5, help="how many runs on the NoC data")
    options = parser.parse_args()
    os.environ.setdefault("PARETOOPT_JIT", "always")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
