"""How fast a declared problem is solved by the `active-set` backend, through the public calls.

Every figure is CPU time. The means and weights change from call to call, every answer is compiled before
the clock starts unless a line says otherwise, and the values of the two sides of a ratio must agree.
"""

import argparse
import os
import time

import numpy as np

import paretoopt as po

TRIAL = po.datasets.covboost()
MEANS = np.asarray(TRIAL.means)


class UserFront(po.Problem):
    """The Pareto front as a user would declare it, with nothing to say what it is."""

    def answer(self, means):
        return po.pareto_front(means)

    def alternatives(self, lam, answer):
        outside = [i for i in range(lam.shape[0]) if i not in answer]
        removals = [lam[j] >= lam[i] for i in answer for j in answer if j != i]
        additions = [po.all_of(po.any_entry(lam[i] >= lam[k]) for k in answer) for i in outside]
        return po.any_of(removals + additions)


def nearby(means, weights, count, rng, jitter=0.002):
    return [
        (means + jitter * rng.normal(size=means.shape), weights * rng.uniform(0.5, 1.5, len(means)))
        for _ in range(count)
    ]


def timed(oracle, inputs, seconds):
    """The median time of a call over passes that fill `seconds`, and the values."""
    values = [oracle(*given).value for given in inputs]
    passes, start = [], time.process_time()
    while time.process_time() - start < seconds:
        before = time.process_time()
        for given in inputs:
            oracle(*given)
        passes.append((time.process_time() - before) / len(inputs))
    return float(np.median(passes)), np.array(values)


def against(backend, inputs, seconds, count=None, **settings):
    """The time of a call on `active-set`, and on another backend for the first `count` inputs."""
    ours, values = timed(po.Oracle(backend="active-set", **settings), inputs, seconds)
    theirs, expected = timed(po.Oracle(backend=backend, **settings), inputs[:count], seconds)
    np.testing.assert_allclose(values[:count], expected, rtol=1e-6)
    return ours, theirs


def catalogue(rng, seconds):
    print("The catalogue on COV-BOOST (K = 20, d = 3); target: 300 times faster than cvxpy")
    limits = [[0, 1, 0], [0, 0, 1]], [7.45, 4.85]
    for problem in (
        po.problems.BestArm(),
        po.problems.TopM(5),
        po.problems.Thresholding([9.0, 6.5, 4.2]),
        po.problems.FeasibleBestArm(*limits),
        po.problems.ConstrainedParetoFront(*limits),
        po.problems.ParetoSubset(2),
    ):
        inputs = nearby(MEANS, np.ones(20), 50, rng)
        ours, theirs = against("cvxpy", inputs, seconds, 2, problem=problem, noise=TRIAL.noise)
        name = type(problem).__name__
        print(f"  {name:24}{ours * 1e6:6.0f} µs   cvxpy {theirs * 1e3:6.0f} ms {theirs / ours:8.0f}×")


def other_noise(rng, seconds):
    print("The front on COV-BOOST; target: within 20 times of the plain closed form, 300 times cvxpy")
    inputs = nearby(MEANS, np.ones(20), 50, rng)
    plain, _ = timed(po.Oracle(noise=TRIAL.noise, backend="closed-form"), inputs, seconds)
    print(f"  {'plain closed form':24}{plain * 1e6:6.1f} µs")
    shared, roots = 0.5 + 0.5 * np.eye(3), rng.normal(size=(20, 3, 3))
    for name, settings in {
        "one covariance": {"noise": po.Gaussian(cov=shared)},
        "a covariance an arm": {"noise": po.Gaussian(cov=roots @ roots.transpose(0, 2, 1) + np.eye(3))},
        "a singular covariance": {"noise": po.Gaussian(cov=[[1, 1, 0], [1, 1, 0], [0, 0, 1]])},
        "a cone of 4 rows": {"problem": po.ParetoFront(cone=[[2, 0, 0], [0, 2, 0], [0, 0, 2], [1, 1, -1]])},
    }.items():
        ours, theirs = against("cvxpy", inputs, seconds, 1, **settings)
        print(f"  {name:24}{ours * 1e6:6.0f} µs {ours / plain:6.1f}× slower; {theirs / ours:6.0f}× cvxpy")


def user_front(name, inputs, seconds, noise=None):
    oracle = po.Oracle(problem=UserFront(), noise=noise, backend="active-set")
    start = time.process_time()
    oracle(*inputs[0])
    first = time.process_time() - start
    ours, values = timed(oracle, inputs, seconds)
    closed, expected = timed(po.Oracle(noise=noise, backend="closed-form"), inputs, seconds)
    np.testing.assert_allclose(values, expected, rtol=1e-9)
    print(
        f"  {name:24}{ours * 1e6:6.0f} µs {ours / closed:6.1f}× closed-form's time; "
        f"first call {first * 1e3:.0f} ms"
    )


def user_fronts(rng, seconds):
    print("A user's own front; targets: within 10 times of closed-form on COV-BOOST, 100 ms at p = 32, d = 4")
    user_front("COV-BOOST", nearby(MEANS, np.ones(20), 50, rng), seconds, TRIAL.noise)
    sphere = np.abs(rng.normal(size=(32, 4)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    below = rng.uniform(-0.3, 0.0, (8, 4))
    for name, weight in {"p = 32, a removal wins": 1.0, "p = 32, an addition wins": 1e-5}.items():
        weights = np.r_[np.ones(32), np.full(8, weight)]
        user_front(name, nearby(np.vstack([sphere, below]), weights, 10, rng, 1e-5), seconds)


class Undominated(po.Problem):
    """Could the last arm escape all the others? No removal bounds this search, so it is the hard case."""

    def answer(self, means):
        return len(means) - 1

    def alternatives(self, lam, answer):
        return po.all_of(po.any_entry(lam[answer] >= lam[k]) for k in range(answer))


def heavy_arm(rng, seconds):
    print("One heavy arm below 32 rivals, d = 4, and no other piece")
    sphere = np.abs(rng.normal(size=(32, 4)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    for depth in (0.0, 0.3, 3.0):
        inputs = nearby(np.vstack([sphere, np.full(4, -depth)]), np.r_[np.ones(32), 1e3], 2, rng, 1e-5)
        oracle = po.Oracle(problem=Undominated(), backend="active-set")
        ours, _ = timed(oracle, inputs, seconds)
        print(f"  at {-depth or 0:<21}{ours * 1e3:6.1f} ms {oracle(*inputs[0]).stats.pieces:8,} nodes")


def simulated(runs):
    print("A simulated round of the user's front on COV-BOOST, new answers compiled; target: 200 µs")
    settings = {"noise": TRIAL.noise, "delta": 0.1, "stopping": "general", "workers": 1}
    po.simulate(MEANS, problem=UserFront(), runs=1, max_samples=500, **settings)  # Loads the kernels.
    start = time.process_time()
    result = po.simulate(MEANS, problem=UserFront(), runs=runs, **settings)
    each = (time.process_time() - start) / result.samples.sum()
    print(
        f"  {each * 1e6:.1f} µs a round, over {runs} runs of {result.samples.mean():,.0f} samples on average"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time each figure")
    parser.add_argument("--runs", type=int, default=3, help="how many runs to simulate")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in (catalogue, other_noise, user_fronts, heavy_arm):
        part(np.random.default_rng(options.seed), options.seconds)
    simulated(options.runs)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
