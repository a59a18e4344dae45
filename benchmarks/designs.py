"""Samples and times of the learner under designs, and of the published game.

    python benchmarks/designs.py [PART ...] [--mf-grad CHECKOUT --peer-python PYTHON]

MF-GRAD is run from a checkout of github.com/riccardopoiani/adv-mf-bai, by a Python that has its requirements.
"""

import itertools
import math
import re
import subprocess
import sys
import tempfile
import time

import cvxpy as cp
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

import paretoopt as po
from figures import main, scaled
from paretoopt.problems import BestArm, TopM

UNIT = po.Gaussian(1)
FIDELITIES = np.array(
    [
        [0.947, 0.773, 0.881, 0.828, 0.849],
        [0.853, 0.871, 0.852, 0.837, 0.840],
        [0.816, 0.905, 0.821, 0.835, 0.850],
        [0.910, 1.059, 1.008, 0.975, 0.986],
    ]
)
"""From Poiani, Degenne, Kaufmann, Metelli and Restelli (2024), as are the prices and the biases."""


class BestAtTopFidelity(po.Problem):
    def answer(self, means):
        return int(means[:, -1].argmax())

    def alternatives(self, lam, answer):
        return po.any_of(lam[k, -1] >= lam[answer, -1] for k in range(lam.shape[0]) if k != answer)

    def domain(self, lam):
        biases = [0.1, 0.08, 0.05, 0.025]
        return po.all_of(cp.abs(lam[:, m] - lam[:, -1]) <= bias for m, bias in enumerate(biases))


class BestTree(po.Problem):
    """The arms are edges. A tree is not the best if another edge beats one on the cycle that it closes."""

    def __init__(self, edges):
        self.edges = edges

    def _graph(self, chosen, lengths):
        graph = np.zeros((np.max(self.edges) + 1,) * 2)
        graph[tuple(np.transpose(self.edges)[:, chosen])] = lengths
        return graph

    def answer(self, means):
        tree = minimum_spanning_tree(self._graph(slice(None), means.max() + 1 - means[:, 0])).toarray()
        return tuple(k for k, (u, v) in enumerate(self.edges) if tree[u, v] or tree[v, u])

    def alternatives(self, lam, answer):
        swaps = []
        for inside in answer:
            apart = np.isinf(
                shortest_path(self._graph([k for k in answer if k != inside], 1), directed=False)
            )
            across = [k for k, edge in enumerate(self.edges) if apart[edge] and k != inside]
            swaps += [lam[k, 0] >= lam[inside, 0] for k in across]
        return po.any_of(swaps)


def spanning_trees(edges):
    """A set of nodes − 1 edges is a tree if its incidence matrix, less one node, is regular."""
    incidence = np.zeros((len(edges), np.max(edges) + 1))
    np.put_along_axis(incidence, np.array(edges), [1, -1], axis=1)
    subsets = np.array(list(itertools.combinations(range(len(edges)), np.max(edges))))
    return subsets[np.abs(np.linalg.det(incidence[subsets][:, :, 1:])) > 0.5].tolist()


def column(means):
    return np.array(means, float)[:, None]


def timed(means, runs, **settings):
    """A simulation, and its CPU seconds once the kernels are loaded."""
    po.simulate(means, runs=1, max_samples=200, workers=1, **settings)
    start = time.process_time()
    simulation = po.simulate(means, runs=runs, workers=1, **settings)
    return simulation, time.process_time() - start


def errors(simulation):
    return f"{(~simulation.correct).sum()} wrong of {len(simulation.correct)}"


def covboost(options):
    """The front of COV-BOOST at delta = 0.1."""
    trial, runs = po.datasets.covboost(), scaled(options, 200)
    whole, whole_time = timed(trial.means, runs, noise=trial.noise, delta=0.1)
    apart, apart_time = timed(
        trial.means, runs, noise=trial.noise, delta=0.1, design=po.Design.by_objective()
    )
    yield "assays, in whole samples", 3 * whole.samples, errors(whole)
    yield "assays, by objective", apart.samples, errors(apart)
    ratio = (apart_time / apart.samples.sum()) / (whole_time / whole.samples.sum())
    yield "time for a sample, over the plain front's", ratio, ""


def literature(options):
    """Plays at delta = 0.01, beyond those that it takes to see every arm, over T* ln(1/delta)."""
    ring = po.Design([[(k - 1) % 5, (k + 1) % 5] for k in range(5)])
    triples = po.Design(itertools.combinations(range(8), 3))
    floor = po.Design(constraints=lambda w: [w >= 0.05])
    for name, means, problem, design, hardness, first in [
        ("the ring", np.linspace(0, 1, 5), BestArm(), ring, 128, 3),
        ("the semi-bandit", [1, 0.9, 0.8, 0.5, 0.4, 0.3, 0.2, 0], TopM(3), triples, 50.964, 3),
        ("the fairness floor", np.linspace(0, 4, 10), BestArm(), floor, 67.5, 10),
    ]:
        for sampler, runs in (("auto", 200), ("game", 30)):
            settings = {"noise": UNIT, "problem": problem, "design": design, "sampler": sampler}
            simulation = po.simulate(
                column(means), runs=scaled(options, runs), delta=0.01, workers=1, **settings
            )
            yield (
                f"{name}, {sampler}",
                (simulation.samples - first) / hardness / math.log(100),
                errors(simulation),
            )


def fidelities(options):
    """What is spent on four arms at five fidelities, at delta = 0.01."""
    design = po.Design.by_objective([0.05, 0.1, 0.2, 0.4, 5])
    settings = {"noise": po.Gaussian(math.sqrt(0.1)), "problem": BestAtTopFidelity(), "design": design}
    simulation, seconds = timed(FIDELITIES, scaled(options, 200), delta=0.01, **settings)
    yield (
        "with a proof",
        simulation.spent,
        f"{errors(simulation)}, {seconds / len(simulation.spent):.2f} s a run",
    )
    yield "of that, on the top fidelity", 5 * simulation.counts[:, :, -1].sum(axis=1), ""
    for rate, config in (("theory", "grad_cfg_1"), ("0.25", "grad_cfg_2")) if options.mf_grad else ():
        spent = [_mf_grad(options, config) for _ in range(scaled(options, 20))]
        yield f"MF-GRAD, rate {rate}, heuristic stop", spent, ""


def _mf_grad(options, config):
    with tempfile.TemporaryDirectory() as folder:
        command = [
            options.peer_python,
            "run.py",
            "--algo",
            "MF-GRAD",
            "--delta",
            "0.01",
            "--results-dir",
            folder,
        ]
        command += ["--env-cfg", "configs/cfg4x5.yml", "--algo-cfg", f"configs/grad/{config}.yml"]
        printed = subprocess.run(
            command, cwd=options.mf_grad, capture_output=True, text=True, check=True
        ).stdout
    return float(re.search(r"'mean': ([\d.]+)", printed)[1])


def trees(options):
    """The best spanning tree of 8 nodes and 20 edges, with every tree as an action, at delta = 0.01."""
    rng = np.random.default_rng(0)
    pairs = list(itertools.combinations(range(8), 2))
    edges = [pairs[n] for n in np.sort(rng.choice(len(pairs), 20, replace=False))]
    means, problem = column(rng.permutation(20) / 10), BestTree(edges)
    design = po.Design(spanning_trees(edges))
    settings = {"noise": UNIT, "problem": problem, "design": design, "delta": 0.01}
    runs = [timed(means, 1, seed=seed, **settings) for seed in range(scaled(options, 5))]
    yield "plays", [simulation.samples[0] for simulation, _ in runs], f"of {len(design.actions):,} trees"
    yield "seconds for a simulated run", [seconds for _, seconds in runs], ""
    start = time.process_time()
    result = po.identify(lambda a: rng.normal(means[list(design.actions[a])]), 20, 1, seed=0, **settings)
    yield "seconds for a run of identify", time.process_time() - start, f"{result.samples:,} plays"


def published_game(options):
    """Samples for the best arm under the heuristic stop, at delta = 0.01."""
    for name, means in [
        ("1, .85, .8, .7", [1, 0.85, 0.8, 0.7]),
        ("1 and 19 at 0.5", [1] + [0.5] * 19),
        ("1, 0.9 and 18 at 0", [1, 0.9] + [0] * 18),
    ]:
        for sampler in ("optimistic-game", "game"):
            settings = {"noise": UNIT, "sampler": sampler, "stopping": "heuristic", "delta": 0.01}
            simulation = po.simulate(column(means), runs=scaled(options, 40), workers=1, **settings)
            yield f"{name}, {sampler}", simulation.samples, errors(simulation)


def add_arguments(parser):
    parser.add_argument("--mf-grad", metavar="CHECKOUT", help="run MF-GRAD beside ours")
    parser.add_argument("--peer-python", default=sys.executable, help="the Python that runs it")


if __name__ == "__main__":
    main(__doc__, [covboost, literature, fidelities, trees, published_game], add_arguments)
