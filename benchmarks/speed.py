"""Time paretoopt beside its peers, on the same inputs and through the public calls.

Without a peer, the closed form is compared with our other backends. Times are CPU time, inputs change from
call to call, and the values on the two sides of a ratio must agree. See docs/performance.md.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import paretoopt as po

TRIAL = po.datasets.covboost()
UNIT_TRIAL = TRIAL.means / TRIAL.noise.sigma  # The authors' code takes unit variances.
PUBLISHED_64_BY_5 = 1420.0


@dataclass
class Timing:
    """Seconds for one call or one round, in each of several repeats."""

    seconds: np.ndarray

    def __str__(self):
        median = np.median(self.seconds)
        unit, name = (1, "s") if median >= 1 else (1e-3, "ms") if median >= 1e-3 else (1e-6, "µs")
        return f"{float(format(median / unit, '.3g')):,g} {name}"

    def ratio(self, ours):
        low, middle, high = np.percentile(np.divide.outer(self.seconds, ours.seconds), [10, 50, 90])
        digits = 0 if middle >= 30 else 1
        return f"{middle:,.{digits}f}× ({low:,.{digits}f} to {high:,.{digits}f})"


class PeerError(Exception):
    pass


def report(work, ours, beside=None, theirs=None):
    comparison = f"{beside}: {theirs} | {theirs.ratio(ours)}" if theirs else " | "
    print(f"| {work} | {ours} | {comparison} |", flush=True)


def time_ours(oracle, inputs, seconds=0.4):
    """Each repeat is a pass over all the inputs."""
    values = [oracle(means, weights).value for means, weights in inputs]
    passes, end = [], time.process_time() + seconds
    while len(passes) < 3 or time.process_time() < end:
        start = time.process_time()
        for means, weights in inputs:
            oracle(means, weights)
        passes.append((time.process_time() - start) / len(inputs))
    return Timing(np.array(passes)), values


def time_slow(value_of, inputs, expected, seconds):
    """Each repeat is one input: as many as time allows."""
    calls = []
    for (means, weights), value in zip(inputs, expected, strict=True):
        start = time.process_time()
        found = value_of(means, weights)
        calls.append(time.process_time() - start)
        np.testing.assert_allclose(found, value, rtol=1e-6)
        if sum(calls) > seconds:
            break
    return Timing(np.array(calls))


def sphere(rng, p, d):
    """p points of which none dominates another."""
    points = np.abs(rng.normal(size=(p, d)))
    return 10 * points / np.linalg.norm(points, axis=1, keepdims=True)


def family(kind, p, d, count=20):
    """A front of p arms and one more arm, which every front arm dominates. Weights sum to 1."""
    rng, inputs = np.random.default_rng([p, d]), []
    while len(inputs) < count:
        means, weights = np.vstack([sphere(rng, p, d), -rng.uniform(0, 1, d)]), rng.uniform(0.5, 1.5, p + 1)
        if kind == "ties":
            means[:p] = distinct_with_sum(rng, p, d)
        if kind == "heavy":  # Each rival is barely ahead in two objectives, so passing them all is cheap.
            means[p], weights[p] = 0.0, 30.0
            for row in means[:p]:
                row[rng.choice(d, 2, replace=False)] = rng.uniform(1e-4, 2e-4, 2)
                row *= 10 / np.linalg.norm(row)
        elif kind != "even":
            weights[p] = po.best_response(means[:p], weights[:p]).value / 1000
        if kind == "even" or po.best_response(means, weights).piece.label == "add":
            inputs.append((means, weights / weights.sum()))
    return inputs


def distinct_with_sum(rng, p, d):
    """Small integer points with one sum: a front that is full of ties."""
    points = np.unique(rng.multinomial(d + 1, np.full(d, 1 / d), 50 * p), axis=0)
    return rng.permutation(points)[:p]


def around(means, jitter, count=50):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(len(means), 5.0), count)
    return [(means + jitter * rng.normal(size=means.shape), w) for w in weights]


def oracles(options):
    """Each instance, beside the authors' code or else beside `osqp`."""
    cases = [("COV-BOOST", around(UNIT_TRIAL, 0.01), "nd")]
    if options.snw:
        cases.append(("snw.csv", around(np.loadtxt(options.snw, delimiter=";")[:, 3:] * [-1, 1], 1e-6), "nd"))
    kinds = {
        "even": "a removal wins",
        "light": "an addition wins",
        "heavy": "the added arm is heavy",
        "ties": "ties",
    }
    cases += [
        (f"16 on the front, d = 5, {words}", family(kind, 16, 5), "nd") for kind, words in kinds.items()
    ]
    cases += [
        (f"64 on the front, d = 5, {words}", family(kind, 64, 5), "published")
        for kind, words in kinds.items()
    ]
    cases += [
        (f"4,096 on the front, d = 2, {kinds[kind]}", family(kind, 4096, 2, 4), "2d")
        for kind in ("even", "light")
    ]
    for work, inputs, peer in cases:
        ours, values = time_ours(po.Oracle(), inputs)
        if peer == "published":
            report(work, ours, "published, not run", Timing(np.array([PUBLISHED_64_BY_5])))
        elif options.peer:
            try:
                theirs = time_slow(authors(peer), inputs, values, options.seconds)
            except PeerError as error:
                report(f"{work} (the authors' code raises {error})", ours)
            else:
                report(work, ours, "the authors' code", theirs)
        elif peer == "nd":
            osqp = po.Oracle(backend="osqp")
            osqp(*inputs[0])
            report(
                work, ours, "osqp", time_slow(lambda *a, o=osqp: o(*a).value, inputs, values, options.seconds)
            )
        else:
            report(work, ours)
    rng = np.random.default_rng(0)
    crowd = np.vstack([sphere(rng, 300, 3), sphere(rng, 99_700, 3) * rng.uniform(0, 0.8, (99_700, 1))])
    crowds = around(rng.permutation(crowd), 1e-3, 2)
    report(
        f"100,000 arms, {len(po.pareto_front(crowds[0][0]))} on the front, d = 3",
        time_ours(po.Oracle(), crowds)[0],
    )


def authors(kind):
    from pareto_2d import PC2d
    from pareto_nd import PCnd

    def value_of(means, weights):
        try:
            with np.errstate(all="ignore"):
                return (PC2d if kind == "2d" else PCnd)(means).get_cost(weights)[0]
        except Exception as error:
            raise PeerError(type(error).__name__) from error

    return value_of


def extensions(options):
    """ε, a covariance and Bernoulli noise at K = 20, d = 3, beside the plain closed form and `cvxpy`."""
    inputs = around(UNIT_TRIAL, 0.01)
    plain = time_ours(po.Oracle(), inputs)[0]
    for work, settings, given in (
        ("ε = 0.1", {"problem": po.ParetoFront(epsilon=0.1)}, inputs),
        ("correlation 0.5", {"noise": po.Gaussian(cov=(np.eye(3) + 1) / 2)}, inputs),
        ("Bernoulli", {"noise": po.Bernoulli()}, [(means / 15, weights) for means, weights in inputs]),
    ):
        ours, values = time_ours(po.Oracle(**settings), given)
        slow = po.Oracle(backend="cvxpy", **settings)
        slow(*given[0])
        theirs = time_slow(lambda *a, o=slow: o(*a).value, given, values, options.seconds)
        report(
            f"COV-BOOST, {work}; beside the plain front, {ours.ratio(plain)} the time", ours, "cvxpy", theirs
        )


def our_rounds(**settings):
    def seconds(seed, runs):
        start = time.process_time()
        runs = po.simulate(
            TRIAL.means, noise=TRIAL.noise, delta=0.1, runs=runs, seed=seed, workers=1, **settings
        )
        return (time.process_time() - start) / runs.samples.sum()

    seconds(0, 1)
    return Timing(np.array([seconds(seed, 10) for seed in range(5)]))


def ask_and_tell(stopping):
    def seconds(seed):
        noise = np.random.default_rng(seed).normal(size=(8000, 3)) * TRIAL.noise.sigma
        study = po.Study(20, 3, noise=TRIAL.noise, delta=1e-6, stopping=stopping)
        start = time.process_time()
        for error in noise:
            arm = study.ask()
            study.tell(arm, TRIAL.means[arm] + error)
        return (time.process_time() - start) / len(noise)

    return Timing(np.array([seconds(seed) for seed in range(6)][1:]))


def authors_rounds():
    """A whole run of theirs takes minutes, so the noise is divided by 8. Their first K rounds are free."""
    from track_and_stop import track_and_stop

    def seconds(seed):
        np.random.seed(seed)
        start = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            samples = track_and_stop(8 * UNIT_TRIAL, np.log(10), T=2043 / 64, silent=True)[2]
        return (time.process_time() - start) / (samples - len(UNIT_TRIAL))

    return Timing(np.array([seconds(seed) for seed in range(3)]))


def ape_rounds(program):
    numbers = [*TRIAL.means.shape, 5, 0.1, *TRIAL.means.ravel(), *TRIAL.noise.sigma**2]
    done = subprocess.run(
        [program], input=" ".join(map(str, numbers)), capture_output=True, text=True, check=True
    )
    samples, seconds = np.loadtxt(io.StringIO(done.stdout)).T
    return Timing(seconds / samples)


def rounds(options):
    peers = {"the authors' learner": authors_rounds()} if options.peer else {}
    for work, measure, settings in (
        ("Simulated round, default proved stop", our_rounds, {}),
        ("Simulated round, heuristic stop", our_rounds, {"stopping": "heuristic"}),
        ("The same, with `game`", our_rounds, {"stopping": "heuristic", "sampler": "game"}),
        ("`ask` and `tell` in memory", ask_and_tell, {"stopping": "proven"}),
    ):
        ours = measure(**settings)
        if options.ape:  # It is timed again beside each row, since a machine's speed drifts.
            peers["APE in C++"] = ape_rounds(options.ape)
        for name, theirs in peers.items() or [(None, None)]:
            report(work, ours, name, theirs)


def cores(_):
    def elapsed(workers):
        start = time.perf_counter()
        po.simulate(
            TRIAL.means, noise=TRIAL.noise, delta=0.1, stopping="heuristic", runs=200, workers=workers
        )
        return time.perf_counter() - start

    one, two = np.array([(elapsed(1), elapsed(2)) for _ in range(4)][1:]).T
    report("200 heuristic runs on two cores, by the clock", Timing(two), "one core", Timing(one))


def plot(path):
    import matplotlib.pyplot as plt

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    sizes, counts, rng = 2 ** np.arange(1, 8), 10 ** np.arange(1, 6), np.random.default_rng(0)
    for d in range(2, 9):
        times = [time_ours(po.Oracle(), family("light", p, d, 8), 0.05)[0] for p in sizes]
        left.loglog(sizes, [np.median(t.seconds) for t in times], marker=".", label=f"d = {d}")
        times = [time_ours(po.Oracle(), around(rng.normal(size=(k, d)), 1e-3, 2), 0.05)[0] for k in counts]
        right.loglog(counts, [np.median(t.seconds) for t in times], marker=".")
    left.set(xlabel="arms on the front, p", ylabel="seconds for a call", title="An addition wins")
    right.set(xlabel="arms, K", title="Standard normal means")
    left.legend()
    figure.savefig(path, dpi=110)


def main():
    parts = {part.__name__: part for part in (oracles, extensions, rounds, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer", type=Path, help="a checkout of elise-crepon/sequential-pareto-learning-experiments"
    )
    parser.add_argument("--ape", type=Path, help="a program that runs APE from cyrille-kone/psips")
    parser.add_argument("--snw", type=Path, help="snw.csv, from Bilkent-CYBORG/VOPy")
    parser.add_argument("--plot", type=Path, help="where to draw the cost against p and against K")
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to time a slow side")
    parser.add_argument("--only", choices=parts, nargs="*", default=list(parts))
    options = parser.parse_args()
    if options.peer:
        if not (options.peer / "pareto_nd.py").is_file():
            parser.error(f"{options.peer} has no pareto_nd.py")
        sys.path.insert(0, str(options.peer))
    print("| Work | paretoopt | Beside | Times faster (10% to 90%) |\n|---|---|---|---|")
    for name in options.only:
        parts[name](options)
    if options.plot:
        plot(options.plot)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
