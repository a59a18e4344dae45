"""How often clean data gets a note, and how often each fault does. Every table is seeded."""

from collections.abc import Callable

import numpy as np

import paretoopt as po
from figures import scaled
from paretoopt.noise.resolved import resolve_noise
from paretoopt.notes.checks import find_notes
from timing import repeated

UNKNOWN, KNOWN = po.Gaussian("unknown"), po.Gaussian(1.0)
SHAPES = [
    # Arms, objectives, rows an arm, tables.
    (2, 1, 2, 1000),
    (3, 1, 9, 1000),
    (1000, 2, 2, 400),
    (200, 2, 8, 400),
    (5, 2, 20, 1000),
    (50, 2, 60, 400),
    (3, 1, 1000, 500),
    (2, 1, 100_000, 20),
]
ROUNDINGS: dict[str, Callable] = {
    "exact": lambda x: x,
    "to σ/3": lambda x: (3 * x).round() / 3,
    "to σ, about 100": lambda x: (100 + x).round(),
}


def notes_of(table, noise):
    """The notes on a K×n×d table."""
    arms, rows, objectives = table.shape
    resolved = resolve_noise(noise, arms, objectives)
    return find_notes(np.repeat(np.arange(arms), rows), table.reshape(-1, objectives), resolved)


def noted(draw, noise, tables):
    rng = np.random.default_rng(0)
    return [bool(notes_of(draw(rng), noise)) for _ in range(tables)]


def clean(options):
    """Rounded Gaussian tables, of which half declare their σ: the share with a note"""
    for seed, (arms, objectives, rows, tables) in enumerate(SHAPES):
        rng, found = np.random.default_rng(seed), []
        for n in range(scaled(options, tables)):
            table = rng.normal(3 * rng.normal(size=(arms, 1, objectives)), size=(arms, rows, objectives))
            noise = KNOWN if n % 2 else UNKNOWN
            found.append([bool(notes_of(rounded(table), noise)) for rounded in ROUNDINGS.values()])
        for rounding, column in zip(ROUNDINGS, np.transpose(found), strict=True):
            yield f"{arms} arms, {objectives} objectives, {rows:,} rows, {rounding}", column


def adaptive(options):
    """Runs of `identify`, whose choice of arms and whose end depend on the data: the share with a note"""
    instances = {"2 arms": [[0.0], [0.5]], "4 arms": [[1, 4], [3, 3], [4, 1], [2, 2.2]]}
    for name, means in instances.items():
        for noise in KNOWN, UNKNOWN:
            rng, table = np.random.default_rng(0), np.array(means)

            def sample(k, rng=rng, table=table):
                return table[k] + rng.standard_normal(table.shape[1])

            runs = range(scaled(options, 200))
            results = [po.identify(sample, *table.shape, noise=noise, max_samples=1500, seed=n) for n in runs]
            yield f"{name}, {noise}", [bool(result.notes) for result in results]


def ranged(options):
    """Draws that fit a model with a range, in 3 arms of 200 rows: the share with a note"""
    size = (3, 200, 1)
    laws = {
        "Bernoulli(0.5)": (po.Bernoulli(), lambda rng: rng.random(size) < 0.5),
        "Bernoulli(0.02)": (po.Bernoulli(), lambda rng: rng.random(size) < 0.02),
        "sevenths": (po.Bounded(0, 1), lambda rng: rng.binomial(7, rng.random((3, 1, 1)), size) / 7),
        "prices": (po.Bounded(0, 99), lambda rng: rng.choice([0, 4.99, 9.5, 19.99, 74.25], size)),
        "counts": (po.Bounded(0, 500), lambda rng: np.minimum(rng.lognormal(2, 1.5, size).round(), 500)),
        "often 0 or 1": (po.Bounded(0, 1), lambda rng: rng.normal(0.5, 0.6, size).clip(0, 1)),
    }
    for name, (noise, draw) in laws.items():
        yield name, noted(lambda rng, draw=draw: 1.0 * draw(rng), noise, scaled(options, 500))


def revenue(rng, rows=60):
    return np.array([500.0 * (rng.random((rows, 1)) < 0.01), rng.normal(3, 0.3, (rows, 1))])


def autoregressive(rng, correlation, rows):
    table = rng.normal(size=(2, rows, 1))
    for row in range(1, rows):
        table[:, row] = correlation * table[:, row - 1] + np.sqrt(1 - correlation**2) * table[:, row]
    return table


def drifting(rng, rise, arms, rows):
    return rng.normal(np.linspace(0, rise, arms * rows)).reshape(arms, rows, 1)


def clustered(rng, between):
    return rng.normal(rng.normal(0, between, (2, 10, 1)).repeat(40, axis=1))


def copies(rng):
    return rng.normal(size=(2, 8, 1)).repeat(25, axis=1)


FAULTS: dict[str, tuple] = {
    "500 in 1% of rows and else 0, against N(3, 0.3); 60 rows": (UNKNOWN, revenue),
    "Lognormal, 30 rows": (UNKNOWN, lambda rng: rng.lognormal(size=(2, 30, 1))),
    "Exponential, 60 rows": (UNKNOWN, lambda rng: rng.exponential(size=(2, 60, 1))),
    "Student's t with 3 degrees of freedom, 100 rows": (UNKNOWN, lambda rng: rng.standard_t(3, (2, 100, 1))),
    "Ratings from 1 to 5, 30 rows": (UNKNOWN, lambda rng: 1.0 * rng.integers(1, 6, (2, 30, 1))),
    "Twice the declared σ, 10 rows": (KNOWN, lambda rng: rng.normal(0, 2, (2, 10, 1))),
    "100 rows of A, then 100 of B, rising 8σ throughout": (UNKNOWN, lambda rng: drifting(rng, 8, 2, 100)),
    "The same, rising 2σ": (UNKNOWN, lambda rng: drifting(rng, 2, 2, 100)),
    "20 arms in turn, 10 rows each, rising 20σ": (UNKNOWN, lambda rng: drifting(rng, 20, 20, 10)),
    "Autocorrelation 0.5, 50 rows": (UNKNOWN, lambda rng: autoregressive(rng, 0.5, 50)),
    "10 clusters of 40 rows, whose means vary by σ/2": (UNKNOWN, lambda rng: clustered(rng, 0.5)),
    "8 results, each 25 times in a row": (UNKNOWN, copies),
    "The same, shuffled and with 2 decimals": (
        UNKNOWN,
        lambda rng: rng.permuted(copies(rng), axis=1).round(2),
    ),
    "200 draws from 8 results": (
        UNKNOWN,
        lambda rng: rng.permuted(copies(rng).repeat(9, 1), axis=1)[:, :200],
    ),
}


def faults(options):
    """Faults in two arms and one objective, unless said: the share with a note"""
    tables = scaled(options, 300)
    for name, (noise, draw) in FAULTS.items():
        yield name, noted(draw, noise, tables)
    for noise in UNKNOWN, KNOWN, po.Gaussian(0.3):
        rng = np.random.default_rng(0)
        results = [
            po.identify(lambda k, rng=rng: revenue(rng, 1)[k, 0], 2, 1, noise=noise, max_samples=2000, seed=n)
            for n in range(tables)
        ]
        remark = f"a median of {np.median([result.samples for result in results]):.0f} samples"
        yield f"The first fault in `identify`, {noise}", [bool(result.notes) for result in results], remark


def seconds(options):
    """The notes on 10 arms and 2 objectives"""
    for rows in 1000, 10_000, 100_000:
        table = np.random.default_rng(0).normal(size=(10, rows, 2))
        yield f"{10 * rows:,} rows", repeated(3, notes_of, table, UNKNOWN)
