"""Time declarations under Bernoulli and Poisson noise, against `cvxpy` and against Gaussian noise.

python benchmarks/divergences.py [--runs 1000]
"""

import argparse
import os
import time

import numpy as np

import paretoopt as po

RATES = np.array([[0.5], [0.45], [0.43], [0.4]])
"""The first instance of Garivier and Kaufmann (2016)."""


class Maximin(po.Problem):
    """The best move of a game tree whose leaves are the arms, three to a move."""

    def answer(self, means):
        return int(means.reshape(-1, 3).min(axis=1).argmax())

    def alternatives(self, lam, answer):
        moves = [lam[first : first + 3, 0] for first in range(0, lam.shape[0], 3)]
        rivals = moves[:answer] + moves[answer + 1 :]
        return po.any_of(rival >= moves[answer][leaf] for rival in rivals for leaf in range(3))


def questions():
    rng = np.random.default_rng(0)
    leaves = np.array([0.45, 0.5, 0.55, 0.35, 0.4, 0.6, 0.3, 0.47, 0.52])[:, None]
    yield "best arm of 4", po.problems.BestArm(), RATES
    yield "best arm of 20", po.problems.BestArm(), rng.uniform(0.1, 0.9, (20, 1))
    yield "top 3 of 10", po.problems.TopM(3), rng.uniform(0.1, 0.9, (10, 1))
    yield "thresholding 10", po.problems.Thresholding(0.5), rng.uniform(0.1, 0.9, (10, 1))
    yield "maximin 3×3", Maximin(), leaves
    yield "cone front 6×2", po.ParetoFront(cone=po.cone_from_angle(120)), rng.uniform(0.1, 0.9, (6, 2))


def seconds_a_call(oracle, means, budget=0.3):
    """The least of three means over changing weights, in CPU time. Compiling is left out."""
    weights = np.random.default_rng(1).uniform(1, 10, (50, len(means)))
    oracle(means, weights[0])
    best = np.inf
    for _ in range(3):
        start, calls = time.process_time(), 0
        while (spent := time.process_time() - start) < budget / 3:
            oracle(means, weights[calls % len(weights)])
            calls += 1
        best = min(best, spent / calls)
    return best


def time_calls():
    print("| Question | Noise | A call | Over the Gaussian call | `cvxpy` over it |\n|---|---|---|---|---|")
    for name, problem, means in questions():
        gaussian = seconds_a_call(po.Oracle(problem=problem), means)
        for noise in (po.Bernoulli(), po.Poisson()):
            fast, slow = (po.Oracle(problem=problem, noise=noise, backend=b) for b in ("auto", "cvxpy"))
            even = np.ones(len(means))
            assert np.isclose(fast(means, even).value, slow(means, even).value, rtol=1e-6, atol=0)
            call, conic = seconds_a_call(fast, means), seconds_a_call(slow, means)
            print(f"| {name} | {noise} | {call * 1e6:.0f} µs | {call / gaussian:.1f} | {conic / call:,.0f} |")


def time_runs(runs, samplers):
    print(f"\n| Sampler | CPU seconds for {runs:,} runs | Mean samples | Errors |\n|---|---|---|---|")
    settings = {"noise": po.Bernoulli(), "problem": po.problems.BestArm(), "stopping": "heuristic"}
    for sampler in samplers:
        po.simulate(RATES, delta=0.1, sampler=sampler, runs=1, **settings)
        start = time.process_time()
        summary = po.simulate(RATES, delta=0.1, sampler=sampler, runs=runs, workers=1, **settings).summary()
        spent = time.process_time() - start
        print(
            f"| `{sampler}` | {spent:.0f} | {summary['mean_samples']:,.0f} | {summary['errors']} |",
            flush=True,
        )


if __name__ == "__main__":
    os.environ["PARETOOPT_JIT"] = "always"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--samplers", nargs="*", default=["auto", "track-and-stop"])
    options = parser.parse_args()
    time_calls()
    time_runs(options.runs, options.samplers)
