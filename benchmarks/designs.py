"""What the learner spends under designs."""

import itertools
import math
import re
import subprocess
import sys
import tempfile

import cvxpy as cp
import numpy as np

import paretoopt as po
from figures import peer, scaled, wrong_in
from paretoopt.problems import BestArm, TopM
from questions import column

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


def simulate(options, runs, means, **settings):
    return po.simulate(means, runs=scaled(options, runs), workers=1, **settings)


def covboost(options):
    """The assays that the front of COV-BOOST takes, δ = 0.1"""
    trial = po.datasets.covboost()
    for name, design, assays in ("by objective", po.Design.by_objective(), 1), ("in whole samples", None, 3):
        runs = simulate(options, 200, trial.means, noise=trial.noise, delta=0.1, design=design)
        yield name, assays * runs.samples, wrong_in(~runs.correct)


def literature(options):
    """Plays at δ = 0.01, beyond those that it takes to see every arm, over T*·ln(1/δ)"""
    ring = po.Design([[(k - 1) % 5, (k + 1) % 5] for k in range(5)])
    triples = po.Design(itertools.combinations(range(8), 3))
    floor = po.Design(constraints=lambda w: [w >= 0.05])
    for name, means, problem, design, hardness, first in [
        ("the ring", np.linspace(0, 1, 5), BestArm(), ring, 128, 3),
        ("the semi-bandit", [1, 0.9, 0.8, 0.5, 0.4, 0.3, 0.2, 0], TopM(3), triples, 50.964, 3),
        ("the fairness floor", np.linspace(0, 4, 10), BestArm(), floor, 67.5, 10),
    ]:
        runs = simulate(options, 200, column(*means), noise=UNIT, problem=problem, design=design, delta=0.01)
        yield name, (runs.samples - first) / hardness / math.log(100), wrong_in(~runs.correct)


def fidelities(options):
    """What is spent on four arms at five fidelities, δ = 0.01"""
    design = po.Design.by_objective([0.05, 0.1, 0.2, 0.4, 5])
    settings = {"noise": po.Gaussian(math.sqrt(0.1)), "problem": BestAtTopFidelity(), "design": design}
    runs = simulate(options, 100, FIDELITIES, delta=0.01, **settings)
    yield "with a proof", runs.spent, wrong_in(~runs.correct)
    yield "of that, on the top fidelity", 5 * runs.counts[:, :, -1].sum(axis=1)
    if checkout := peer(options, "adv-mf-bai"):
        for rate, config in ("theory", "grad_cfg_1"), ("0.25", "grad_cfg_2"):
            spent = [mf_grad(checkout, config) for _ in range(scaled(options, 10))]
            yield f"MF-GRAD, rate {rate}, heuristic stop", spent, f"{len(spent)} runs, which are not seeded"


def mf_grad(checkout, config):
    """What one run of the authors' script spends."""
    flags = f"--algo MF-GRAD --delta 0.01 --env-cfg configs/cfg4x5.yml --algo-cfg configs/grad/{config}.yml"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-Wignore", "run.py", *flags.split(), "--results-dir", folder]
        printed = subprocess.check_output(command, cwd=checkout, text=True)
    return float(re.search(r"'mean': ([\d.]+)", printed)[1])
