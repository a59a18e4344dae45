"""How long large problems take, each beside a small or a plain one."""

import itertools
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
from scipy.io import loadmat

import paretoopt as po
from characteristic_time import certified
from figures import peer, say, scaled
from questions import LinearBestArm
from timing import Seconds, beside, timed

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
    """The front under a covariance, on new means and so for a new answer in each call"""
    rng = np.random.default_rng(0)
    for arms in (200, 500):
        inputs = [(rng.normal(size=(arms, 10)), rng.uniform(0.5, 1.5, arms)) for _ in range(11)]
        noise = po.Gaussian(cov=correlated(10))
        plain, ours = (
            Seconds([timed(po.best_response, *given, noise=each)[0] for given in inputs])
            for each in (None, noise)
        )
        memory = with_memory(po.best_response, *inputs[0], noise=noise)
        yield f"{arms}×10", ours, f"{ours.over(plain)} that with no covariance; {memory:.1f} MB"


def moscore(options):
    """T* of MOSCORE's own first instance with 500 arms, which is correlated, to rtol=1e-2"""
    if not (checkout := peer(options, "MOSCORE_Python")):
        return
    stored = loadmat(checkout / "TimingData" / "FixedProblems3D10.mat", simplify_cells=True)
    place = [len(means) for means in stored["objs"][0]].index(500)
    means, cov = stored["objs"][0][place], correlated(3, stored["corrs"][0][place])
    settings = {"noise": po.Gaussian(cov=cov), "minimize": True}
    po.characteristic_time(means, rtol=0.5, **settings)
    seconds, t = timed(po.characteristic_time, means, rtol=1e-2, **settings)
    yield "500×3", Seconds(seconds), certified(t)
    given, patience = json.dumps([means.tolist(), cov.tolist()]), scaled(options, 15)
    try:
        printed = subprocess.check_output(
            [sys.executable, "-c", MOSCORE], input=given, cwd=checkout / "Python", text=True, timeout=patience
        )
    except subprocess.TimeoutExpired:
        say(options.part, f"MOSCORE had not ended after {patience} s")
        return
    theirs, shares = json.loads(printed.splitlines()[-1])
    needed = sum(shares) / po.best_response(means, shares, **settings).value
    yield "MOSCORE's shares, over T*", needed / t.value, beside("its time", Seconds(theirs), Seconds(seconds))


def many_arms(options):
    """T* of many arms with standard normal means"""
    rng = np.random.default_rng(0)
    po.characteristic_time(rng.normal(size=(200, 3)), rtol=0.5)
    for arms in (2_000, 20_000):
        seconds, t = timed(po.characteristic_time, rng.normal(size=(arms, 3)))
        yield f"{arms:,}×3", Seconds(seconds), certified(t)


def identify(options):
    """`identify` for 20,000 samples, whose noise is so large that no run ends sooner"""

    def run(arms, d, samples, delta):
        rng = np.random.default_rng(0)
        means, errors = rng.normal(size=(arms, d)), iter(10 * rng.normal(size=(samples, d)))
        settings = {"noise": po.Gaussian(10), "delta": delta, "max_samples": samples}
        return po.identify(lambda k: means[k] + next(errors), arms, d, **settings)

    for delta in (0.05, 1e-300):
        run(20, 3, 1_000, delta)
        small, large = (Seconds(timed(run, *shape, 20_000, delta)[0]) for shape in ((20, 3), (200, 10)))
        yield f"200×10, δ = {delta:g}", large, f"{large.over(small)} the {small} of 20×3"


def top_m(options):
    """The best five and the better half, from 20 samples of each arm, by `analyze` and by a study"""

    def one_look(table, problem):
        po.analyze(table, arm="arm", objectives=["x"], problem=problem, once=True)

    def one_batch(table, problem):
        study = po.Study(table.arm.nunique(), 1, noise=po.Gaussian(0.5), problem=problem, seed=0)
        study.tell(table.arm.to_numpy(), table[["x"]].to_numpy())

    def seconds(look, arms, m):
        rng, arm = np.random.default_rng(0), np.tile(np.arange(arms), 20)
        table = pd.DataFrame({"arm": arm, "x": rng.normal(rng.normal(size=arms)[arm], 0.5)})
        return Seconds(timed(look, table, po.problems.TopM(m or arms // 2))[0])

    for look, sizes in ((one_look, (20, 100)), (one_batch, (20,))):
        seconds(look, 10, 3)
        for arms, m in itertools.product(sizes, (5, None)):
            small, large = seconds(look, arms, m), seconds(look, 10 * arms, m)
            name = f"TopM({m or 'K/2'}), {look.__name__.replace('_', ' ')}"
            yield f"{name}, {10 * arms:,} arms", large, f"{large.over(small)} the {small} of {arms} arms"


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
    """A linear best arm of 300 arms and 5 features, on three instances"""
    rng, times = np.random.default_rng(0), []
    for _ in range(4):
        features = rng.normal(size=(300, 5))
        means, problem = features @ rng.normal(size=5), LinearBestArm(features)
        hardness, _ = timed(po.characteristic_time, means, problem=problem)
        oracle, weights = po.Oracle(problem=problem), rng.uniform(0.5, 1.5, (200, 300))
        oracle(means, weights[0])
        ours, values = timed(list, (oracle(means, w).value for w in weights))
        plain, _ = timed(list, (po.best_response(means, w, problem=problem) for w in weights))
        formula, expected = timed(list, (least_squares(features, means, w) for w in weights))
        np.testing.assert_allclose(values, expected, rtol=1e-8)
        times.append([hardness, ours / 200, plain / 200, formula / 200])
    hardness, ours, plain, formula = map(Seconds, np.transpose(times[1:]))  # The first loads the kernels.
    for name, seconds in ("a call of an Oracle", ours), ("a call of best_response", plain):
        yield name, seconds, f"{seconds.over(formula)} the least-squares formula in NumPy"
    yield "T*, with compiling the declaration", hardness
