"""How long T* and a run take under a design."""

import importlib
import itertools
import sys
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

import paretoopt as po
from characteristic_time import certified
from figures import peer, scaled
from questions import column
from timing import Seconds, timed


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


def trees(options):
    """The best spanning tree of 8 nodes and 20 edges, with every tree as an action, δ = 0.01"""
    rng = np.random.default_rng(0)
    pairs = list(itertools.combinations(range(8), 2))
    edges = [pairs[n] for n in np.sort(rng.choice(len(pairs), 20, replace=False))]
    means, problem, actions = column(*rng.permutation(20) / 10), BestTree(edges), spanning_trees(edges)
    members = np.eye(20)[actions].sum(axis=1)
    yield "trees", len(actions)
    po.characteristic_time(means, problem=problem, rtol=0.5)
    for name, terms in {
        "free shares": {},
        "with prices": {"costs": members @ rng.uniform(1, 10, 20)},
        "each edge in 10% of the plays": {"constraints": lambda w: [members.T @ w >= 0.1]},
    }.items():
        seconds, t = timed(po.characteristic_time, means, problem=problem, design=po.Design(actions, **terms))
        yield f"T*, {name}", Seconds(seconds), certified(t)
    settings = {"noise": po.Gaussian(1), "problem": problem, "design": po.Design(actions), "delta": 0.01}
    po.simulate(means, runs=1, max_samples=200, workers=1, **settings)
    seconds, runs = timed(po.simulate, means, runs=scaled(options, 3), workers=1, **settings)
    yield "a simulated run", Seconds(seconds / len(runs.samples)), f"{runs.samples.mean():,.0f} plays"
    seconds, result = timed(po.identify, lambda a: rng.normal(means[actions[a]]), 20, 1, seed=0, **settings)
    yield "a run of identify", Seconds(seconds), f"{result.samples:,} plays"


def by_objective(options):
    """A simulated sample of COV-BOOST, δ = 0.1"""
    trial = po.datasets.covboost()

    def a_sample(design):
        run = partial(po.simulate, trial.means, noise=trial.noise, delta=0.1, design=design, workers=1)
        run(runs=1)
        seconds, runs = timed(run, runs=scaled(options, 20))
        return Seconds(seconds / runs.samples.sum())

    whole, apart = a_sample(None), a_sample(po.Design.by_objective())
    yield "one assay", apart, f"{apart.over(whole)} a whole sample's"


class BestVertex(po.Problem):
    """The best of some vertices, each a weighting of the arms. It is wrong once a neighbour is as good."""

    def __init__(self, vertex, neighbours):
        self.steps = np.array(neighbours) - vertex

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return cp.max(self.steps @ lam) >= 0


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


def beside_carlsson(authors, means, matrix, bounds):
    """Their question is the best mixture of arms that meets the constraints, which each play must meet too.

    Both sides are given that mixture and its neighbours, so only the search for T* is timed, five times.
    Theirs is a local search, run from random starts as their scripts do, and also from even shares with a
    tight tolerance. Errors are against our lower bound. Last comes their own game's value at our w*.
    """
    vertex, polytope = authors.get_policy(means, matrix, bounds)
    neighbours = authors.compute_neighbors(vertex, polytope["A"], polytope["b"], polytope["slack"])
    design = po.Design(constraints=lambda w: [matrix @ w <= bounds])
    even = authors.project_on_feasible(np.full(len(means), 1 / len(means)), polytope["A"], polytope["b"])

    def ours(**settings):
        return po.characteristic_time(
            means, problem=BestVertex(vertex, neighbours), design=design, **settings
        )

    def theirs(**settings):
        limits = {"allocation_A": polytope["A"], "allocation_b": polytope["b"]}
        try:
            value = authors.solve_game(means, vertex, neighbours, **limits, **settings)[1]
        except ValueError:  # Their search says that it has failed.
            return np.nan
        return 1 / value if value else np.inf

    t = ours()
    np.random.seed(0)
    for name, solve in {
        "ours": lambda: ours().value,
        "ours, rtol=0.01": lambda: ours(rtol=0.01).value,
        "theirs, random start": theirs,
        "theirs, even start": partial(theirs, x0=even, tol=1e-10),
    }.items():
        seconds, values = np.array([timed(solve) for _ in range(5)]).T
        yield f"{len(means)} arms, {name}", Seconds(seconds), f"error {np.median(values / t.lower - 1):.1e}"
    value = 1 / authors.best_response(t.weights, means, vertex, neighbours)[0]
    yield f"{len(means)} arms, T*", t.value, f"their game at our w* differs by {value / t.value - 1:.1e}"


def carlsson(options):
    """T* of the best mixture under linear constraints, beside Carlsson and others (2024)"""
    if checkout := peer(options, "constraint-pure-exploration"):
        sys.path.append(str(checkout))
        for instance in constrained_instances():
            yield from beside_carlsson(importlib.import_module("constraint_explore"), *instance)
