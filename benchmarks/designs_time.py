"""T* under a design, warm, in CPU seconds: on many actions, and beside Carlsson and others (2024).

python benchmarks/designs_time.py --carlsson constraint-pure-exploration
"""

import argparse
import importlib
import itertools
import os
import sys
import time
from functools import partial

import cvxpy as cp
import numpy as np

import paretoopt as po


class BestVertex(po.Problem):
    """The best of some vertices, each a weighting of the arms. It is wrong once a neighbour is as good."""

    def __init__(self, vertex, neighbours):
        self.steps = np.array(neighbours) - vertex

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return cp.max(self.steps @ lam) >= 0


def timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def spanning_trees(rng, nodes=8, size=20):
    pairs = rng.permutation(list(itertools.combinations(range(nodes), 2)))[:size]
    edges = (np.eye(nodes)[pairs[:, 0]] - np.eye(nodes)[pairs[:, 1]])[:, 1:]
    sets = np.array(list(itertools.combinations(range(size), nodes - 1)))
    return sets[np.abs(np.linalg.det(edges[sets])) > 0.5]


def many_actions():
    rng = np.random.default_rng(0)
    trees, means = spanning_trees(rng), rng.uniform(size=20)
    members = np.eye(20)[trees].sum(axis=1)
    best = members[(members @ means).argmax()]
    problem = BestVertex(best, members[np.abs(members - best).sum(axis=1) == 2])
    designs = {
        "free": {},
        "with prices": {"costs": members @ rng.uniform(1, 10, 20)},
        "each edge in 10% of the plays": {"constraints": lambda w: [members.T @ w >= 0.1]},
    }
    po.characteristic_time(means, problem=problem, rtol=0.5)
    print(f"{f'{len(trees):,} spanning trees':32}{'T*':>16}{'gap':>10}{'seconds':>9}")
    for name, settings in designs.items():
        t, seconds = timed(
            lambda settings=settings: po.characteristic_time(
                means, problem=problem, design=po.Design(trees, **settings)
            )
        )
        print(f"{name:32}{t.value:16.10g}{t.upper / t.lower - 1:10.1e}{seconds:9.2f}")


def constrained_instances():
    """Means, and A·w ≤ b. The first is theirs; in the others, each third of the arms has a cap."""
    yield (
        np.array([1, 0.5, 0.4, 0.95, 0.8]),
        np.array([[1.0, 1, 0, 0, 0], [0, 0, 1, 1, 0]]),
        np.array([0.5, 0.5]),
    )
    rng = np.random.default_rng(0)
    for arms in (6, 12, 24, 48):
        yield rng.uniform(size=arms), np.tile(np.eye(3), arms // 3), np.array([0.3, 0.4, 0.5])


def beside_carlsson(peer, means, matrix, bounds):
    """Their question is the best mixture of arms that meets the constraints, which each play must meet too.

    Both sides are given that mixture and its neighbours, so only the search for T* is timed, five times.
    Theirs is a local search, run from random starts as their scripts do, and also from even shares with a
    tight tolerance. Errors are against our lower bound. Last comes their own game's value at our w*.
    """
    vertex, polytope = peer.get_policy(means, matrix, bounds)
    neighbours = peer.compute_neighbors(vertex, polytope["A"], polytope["b"], polytope["slack"])
    design = po.Design(constraints=lambda w: [matrix @ w <= bounds])
    even = peer.project_on_feasible(np.full(len(means), 1 / len(means)), polytope["A"], polytope["b"])

    def ours(**settings):
        return po.characteristic_time(
            means, problem=BestVertex(vertex, neighbours), design=design, **settings
        )

    def theirs(**settings):
        limits = {"allocation_A": polytope["A"], "allocation_b": polytope["b"]}
        try:
            value = peer.solve_game(means, vertex, neighbours, **limits, **settings)[1]
        except ValueError:  # Their search says that it has failed.
            return np.nan
        return 1 / value if value else np.inf

    t = ours()
    row = f"{len(means):4}{t.value:12.8g}"
    np.random.seed(0)
    for solve in (
        lambda: ours().value,
        lambda: ours(rtol=0.01).value,
        theirs,
        partial(theirs, x0=even, tol=1e-10),
    ):
        values, seconds = np.array([timed(solve) for _ in range(5)]).T
        row += f"{np.median(values / t.lower - 1):11.1e}{np.median(seconds):7.3f}"
    print(f"{row}{1 / peer.best_response(t.weights, means, vertex, neighbours)[0] / t.value - 1:11.1e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--carlsson", help="a checkout of github.com/e-carlsson/constraint-pure-exploration")
    checkout = parser.parse_args().carlsson
    if checkout:
        sys.path.append(checkout)
        print(
            f"{'':16}{'ours':>18}{'ours, rtol=0.01':>18}{'theirs':>18}{'theirs, tight':>18}{'at our w*':>11}"
        )
        print(f"{'arms':4}{'T*':>12}" + f"{'error':>11}{'s':>7}" * 4 + f"{'error':>11}")
        for instance in constrained_instances():
            beside_carlsson(importlib.import_module("constraint_explore"), *instance)
    many_actions()


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
