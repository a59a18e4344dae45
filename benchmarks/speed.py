"""The oracle and a round of learning, beside the peers, on the same inputs and through the public calls.

Inputs change from call to call, and the values on the two sides of a ratio must agree.
"""

import contextlib
import io
import subprocess
import sys

import numpy as np

import paretoopt as po
from figures import Missing, data, peer, scaled
from studies import ask_and_tell
from timing import Seconds, beside, time_backend, time_calls, time_slow, timed

AUTHORS = "sequential-pareto-learning-experiments"
"""The code of Crepon, Garivier and Koolen (2024)."""
TRIAL = po.datasets.covboost()
UNIT_TRIAL = TRIAL.means / TRIAL.noise.sigma  # The authors' code takes unit variances.
PUBLISHED_64_BY_5 = Seconds(1420.0)
KINDS = {
    "even": "a removal wins",
    "light": "an addition wins",
    "heavy": "the added arm is heavy",
    "ties": "ties",
}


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


def authors(checkout, in_the_plane):
    """Their general oracle, or that for two objectives, as a function that gives the value."""
    sys.path.insert(0, str(checkout))
    from pareto_2d import PC2d
    from pareto_nd import PCnd

    def value_of(means, weights):
        with np.errstate(all="ignore"):
            return (PC2d if in_the_plane else PCnd)(means).get_cost(weights)[0]

    return value_of


def oracles(options):
    """A call of the oracle for a front, beside the code of Crepon, Garivier and Koolen"""
    checkout = peer(options, AUTHORS)

    def figure(name, inputs, in_the_plane=False):
        ours, values = time_calls(options, po.Oracle(), inputs)
        if checkout is None:
            return name, ours
        theirs = time_slow(options, authors(checkout, in_the_plane), inputs, values, seconds=3)
        return name, ours, beside("theirs", theirs, ours)

    yield figure("COV-BOOST", around(UNIT_TRIAL, 0.01))
    for kind in ("even", "light", "heavy"):
        yield figure(f"16 on the front, d = 5, {KINDS[kind]}", family(kind, 16, 5))
    for kind, words in KINDS.items():
        ours, _ = time_calls(options, po.Oracle(), family(kind, 64, 5))
        yield f"64 on the front, d = 5, {words}", ours, beside("published, not run", PUBLISHED_64_BY_5, ours)
    yield figure("4,096 on the front, d = 2, a removal wins", family("even", 4096, 2, 4), in_the_plane=True)
    rng = np.random.default_rng(0)
    crowd = np.vstack([sphere(rng, 300, 3), sphere(rng, 99_700, 3) * rng.uniform(0, 0.8, (99_700, 1))])
    crowds = around(rng.permutation(crowd), 1e-3, 2)
    front = po.pareto_front(crowds[0][0])
    yield f"100,000 arms, {len(front)} on the front, d = 3", time_calls(options, po.Oracle(), crowds)[0]
    networks = np.loadtxt(data(options, "snw.csv"), delimiter=";")[:, 3:] * [-1, 1]
    yield figure("206 sorting networks", around(networks, 1e-6))


def extensions(options):
    """ε, a covariance and Bernoulli noise on COV-BOOST, beside the plain front and `cvxpy`"""
    inputs = around(UNIT_TRIAL, 0.01)
    plain, _ = time_calls(options, po.Oracle(), inputs)
    for name, settings, given in (
        ("ε = 0.1", {"problem": po.ParetoFront(epsilon=0.1)}, inputs),
        ("correlation 0.5", {"noise": po.Gaussian(cov=(np.eye(3) + 1) / 2)}, inputs),
        ("Bernoulli", {"noise": po.Bernoulli()}, [(means / 15, weights) for means, weights in inputs]),
    ):
        ours, values = time_calls(options, po.Oracle(**settings), given)
        theirs = time_backend(options, po.Oracle(backend="cvxpy", **settings), given, values)
        yield name, ours, f"{ours.over(plain)} the plain front's", beside("cvxpy", theirs, ours)


def simulated_rounds(options, **settings):
    settings |= {"noise": TRIAL.noise, "delta": 0.1, "workers": 1}
    po.simulate(TRIAL.means, runs=1, **settings)
    repeats = (
        timed(po.simulate, TRIAL.means, runs=10, seed=n, **settings) for n in range(scaled(options, 5))
    )
    return Seconds([seconds / runs.samples.sum() for seconds, runs in repeats])


def asked_rounds(options):
    def a_round(seed):
        errors = np.random.default_rng(seed).normal(0, TRIAL.noise.sigma, (8000, 3))
        return timed(ask_and_tell, po.Study(20, 3, noise=TRIAL.noise, delta=1e-6), errors)[0] / len(errors)

    return Seconds([a_round(seed) for seed in range(scaled(options, 5))][1:])


def authors_rounds(options, checkout):
    """A whole run of theirs takes minutes, so the noise is divided by 8. Their first K rounds are free."""
    sys.path.insert(0, str(checkout))
    from track_and_stop import track_and_stop

    def a_round(seed):
        np.random.seed(seed)
        with contextlib.redirect_stdout(io.StringIO()):
            seconds, run = timed(track_and_stop, 8 * UNIT_TRIAL, np.log(10), T=2043 / 64, silent=True)
        return seconds / (run[2] - len(UNIT_TRIAL))

    return Seconds([a_round(seed) for seed in range(scaled(options, 3))])


def ape_rounds(options, program):
    numbers = [*TRIAL.means.shape, scaled(options, 5), 0.1, *TRIAL.means.ravel(), *TRIAL.noise.sigma**2]
    printed = subprocess.check_output([program], input=" ".join(map(str, numbers)), text=True)
    samples, seconds = np.loadtxt(io.StringIO(printed)).T
    return Seconds(seconds / samples)


def rounds(options):
    """A round of learning on COV-BOOST, δ = 0.1, beside Track-and-Stop and APE"""
    peers = {}
    if checkout := peer(options, AUTHORS):
        peers["their Track-and-Stop"] = authors_rounds(options, checkout)
    if program := peer(options, "psips/ape"):
        peers["APE in C++"] = ape_rounds(options, program)
    for name, ours in {
        "simulated, with the defaults": simulated_rounds(options),
        "simulated, with the heuristic stop": simulated_rounds(options, stopping="heuristic"),
        "the same, with game": simulated_rounds(options, stopping="heuristic", sampler="game"),
        "ask and tell in memory": asked_rounds(options),
    }.items():
        yield name, ours, *(beside(label, theirs, ours) for label, theirs in peers.items())


def picture(options):
    """The time of a call against the size of the front and the number of arms, drawn in --plot"""
    if options.plot is None:
        raise Missing("--plot")
    import matplotlib.pyplot as plt

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    sizes, counts, rng = 2 ** np.arange(1, 8), 10 ** np.arange(1, 6), np.random.default_rng(0)

    def a_call(inputs):
        return time_calls(options, po.Oracle(), inputs, 0.03)[0]

    for d in (2, 3, 5, 8):
        by_front = [a_call(family("light", p, d, 8)) for p in sizes]
        left.loglog(sizes, [seconds.median for seconds in by_front], marker=".", label=f"d = {d}")
        yield f"d = {d}, {sizes[-1]} on the front", by_front[-1]
        by_arms = [a_call(around(rng.normal(size=(k, d)), 1e-3, 2)) for k in counts]
        right.loglog(counts, [seconds.median for seconds in by_arms], marker=".")
        yield f"d = {d}, {counts[-1]:,} arms", by_arms[-1]
    left.set(xlabel="arms on the front, p", ylabel="seconds for a call", title="An addition wins")
    right.set(xlabel="arms, K", title="Standard normal means")
    left.legend()
    figure.savefig(options.plot, dpi=110)
