"""How often `analyze` certifies a lead that is false, and how often one that is true, on awkward tables."""

import functools
from unittest import mock

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import paretoopt as po
from figures import data, scaled
from tables import analyze

ONCE, MANY = {"once": True}, {"once": False}


def arms_of(*samples, **columns):
    """A table with the rows of each arm in turn."""
    arm = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    return pd.DataFrame({"arm": arm, "y": np.concatenate(samples), **columns})


def analyzed(table, **settings):
    return analyze(table, **{"arm": "arm", "objectives": ["y"]} | settings)


def has_lead(result):
    differences = result._differences.columns(None)
    return bool((differences["low"] > 0).any() or (differences["high"] < 0).any())


def outcomes(draw, tables, settings, counted=has_lead):
    rng = np.random.default_rng(0)
    return [counted(analyzed(draw(rng), **settings)) for _ in range(tables)]


def autoregressive(rng, correlation, rows):
    return lfilter([1], [1, -correlation], rng.normal(size=(2, rows + 100)))[:, 100:]


def skewed(rows):
    return lambda rng: arms_of(rng.lognormal(size=rows), rng.normal(np.exp(0.5), 0.4, rows))


def equal_cases(options):
    """Each with its name, a way to draw it and the level that it must keep, if one is set."""
    cases = {
        "Gaussian, 10 rows": (lambda rng: arms_of(*rng.normal(size=(2, 10))), 0.07),
        "Lognormal(0, 1) against a Gaussian of σ 0.4, 10 rows": (skewed(10), 0.10),
        "… 30 rows": (skewed(30), 0.08),
        "5% of 200 rows are exponential with mean 20, against N(1, 0.5)": (
            lambda rng: arms_of((rng.random(200) < 0.05) * rng.exponential(20, 200), rng.normal(1, 0.5, 200)),
            0.08,
        ),
        "Autocorrelation 0.8, 100 rows": (lambda rng: arms_of(*autoregressive(rng, 0.8, 100)), 0.08),
        "Two halves of one random walk of 300 steps": (
            lambda rng: arms_of(*rng.normal(size=300).cumsum().reshape(2, -1)),
            0.08,
        ),
        "Autocorrelation 0.5, 30 rows": (lambda rng: arms_of(*autoregressive(rng, 0.5, 30)), None),
        "Five arms of 30 rows, two of them lognormal": (
            lambda rng: arms_of(*rng.lognormal(size=(2, 30)), *rng.normal(np.exp(0.5), 0.4, (3, 30))),
            None,
        ),
    }
    yield from cases.items()
    trace = pd.read_csv(data(options, "gzip_trace.csv")).ms.to_numpy()

    def two_runs(rng, rows):
        return arms_of(*trace[rng.integers(len(trace) - 2 * rows) :][: 2 * rows].reshape(2, rows))

    for rows, limit in (200, 0.15), (50, None):
        yield f"Two runs of {rows} timings in a row", (functools.partial(two_runs, rows=rows), limit)


def equal(options):
    """Equal means: the share of tables with a false lead"""
    for title, (draw, limit) in equal_cases(options):
        for looks, settings in ("one look", ONCE), ("many looks", MANY):
            leads = outcomes(draw, scaled(options, 1000), settings)
            yield f"{title}, {looks}", leads, limit and f"at most {limit:.0%}"


def apart(rows, gap):
    return lambda rng: arms_of(*rng.normal([[gap], [0]], size=(2, rows)))


def four_arms(rng):
    means = np.repeat([[0.8, 0.3], [0.6, 0.6], [0.3, 0.8], [0.4, 0.4]], 150, axis=0)
    return pd.DataFrame(rng.normal(means, 0.4), columns=["x", "y"]).assign(arm=np.arange(600) // 150)


def unequal(options):
    """Unequal means: the share that is settled"""

    def settled(result):
        return 1 - result.status.count("open") / 4

    def rates(rng):
        return arms_of(*1 * (rng.random((2, 3000)) < [[0.24], [0.19]]))

    statuses = MANY | {"objectives": ["x", "y"]}
    cases = {
        "10 rows, 1.5σ apart, one look": (apart(10, 1.5), ONCE, has_lead, 0.82),
        "100 rows, 0.45σ apart, one look": (apart(100, 0.45), ONCE, has_lead, 0.87),
        "… many looks": (apart(100, 0.45), MANY, has_lead, 0.5),
        "… with σ declared": (apart(100, 0.45), MANY | {"noise": po.Gaussian(1)}, has_lead, None),
        "Rates of 24% and 19%, 3,000 rows, many looks": (rates, MANY, has_lead, None),
        "Statuses of four arms, 150 rows, many looks": (four_arms, statuses, settled, 0.55),
    }
    for title, (draw, settings, counted, least) in cases.items():
        yield (
            title,
            outcomes(draw, scaled(options, 1000), settings, counted),
            least and f"at least {least:.0%}",
        )


def users(rng):
    visits = 1 + rng.poisson(rng.gamma(2, 10, 600))
    return arms_of(*rng.binomial(visits, rng.beta(1, 4, 600)).reshape(2, -1), visits=visits)


def folds(rng):
    """Two equally good classifiers, which are each right on their own items of one data set of 200."""
    right = rng.random((2, 200)) < 0.8
    scores = [right[:, rng.permutation(200)].reshape(2, 10, 20).mean(axis=2) for _ in range(10)]
    return arms_of(*np.hstack(scores), fold=np.tile(np.arange(100), 2))


def stores(rng):
    sales = rng.normal(size=(40, 1)) + rng.normal(size=4) + rng.normal(0, 0.5, (40, 4))
    store, week = np.indices((40, 4)).reshape(2, -1)
    return arms_of(*sales.reshape(2, -1), store=store, week=week)


def tasks(rng):
    """The first model's mean is 0.797, and so is the second's."""
    chances = [np.where(rng.random(10) < 0.1, 0.05, 0.88).repeat(100), np.full(1000, 0.797)]
    return arms_of(*1 * (rng.random((2, 1000)) < chances), task=np.tile(np.arange(1000) // 100, 2))


def counted_tasks(rng):
    return tasks(rng).groupby(["arm", "task"], as_index=False).y.sum()


def seeds(rng):
    """Each run of an arm has an effect of its own, on all 50 items."""
    scores = rng.normal(size=(6, 1)) + rng.normal(0, 0.5, (6, 50))
    return arms_of(*scores.reshape(2, -1), seed=np.arange(300) // 50 % 3, item=np.arange(300) % 50)


def crashes(rng):
    """Both means are 0.855."""
    return arms_of(
        np.where(rng.random(10) < 0.05, np.nan, rng.normal(0.9, 0.01, 10)), rng.normal(0.855, 0.01, 10)
    )


def designs(options):
    """Equal means in tables with counts, folds, blocks or units: the share with a false lead"""
    cases = {
        "600 users, each with a rate of their own, `count`": (users, {"count": "visits"}),
        "10 × 10 folds, `block`, `folds`": (folds, {"block": "fold", "folds": 10}),
        "40 stores seen in 4 weeks, `block`": (stores, {"block": "week"}),
        "… and `unit`": (stores, {"block": "week", "unit": "store"}),
        "… `unit` alone": (stores, ONCE | {"unit": "store"}),
        "… neither": (stores, ONCE),
        "10 tasks of 100 items, a tenth of them hard for one model, `block`": (tasks, {"block": "task"}),
        "… as counts": (counted_tasks, {"block": "task", "count": 100}),
        "3 seeds on 50 items, with the items as `block`": (seeds, {"block": "item"}),
        "Three Gaussian arms of 2, 2 and 30 rows": (
            lambda rng: arms_of(*np.split(rng.normal(size=34), [2, 4])),
            ONCE,
        ),
        "A crash in 5% of 10 runs, `failed` and a range": (
            crashes,
            ONCE | {"failed": 0, "noise": po.Bounded(0, 1)},
        ),
    }
    for title, (draw, settings) in cases.items():
        yield title, outcomes(draw, scaled(options, 1000), settings)


def looks(options):
    """Equal means, looked at 35 times as they grow to 100 rows: the share with a false lead at some look"""
    cases = {
        "`Poisson()`, rates 5 and 5.001": (lambda rng: rng.poisson([[5], [5.001]], (2, 100)), po.Poisson()),
        "Undeclared, Gaussian": (lambda rng: rng.normal(size=(2, 100)), None),
        "0 or 1": (lambda rng: 1 * (rng.random((2, 100)) < 0.3), None),
    }
    for title, (draw, noise) in cases.items():
        rng, sizes = np.random.default_rng(0), [*range(2, 20), *range(20, 101, 5)]
        tables = (draw(rng) for _ in range(scaled(options, 100)))
        wrong = [any(has_lead(analyzed(arms_of(*y[:, :n]), noise=noise)) for n in sizes) for y in tables]
        yield title, wrong


def clean_table(rng, arms, rows, gap):
    """Gaussian, with two columns that mean nothing."""
    values = rng.normal(gap * np.arange(arms)[:, None], size=(arms, rows))
    site, lot = (rng.choice(list(names), values.size) for names in ("ab", "abcdefgh"))
    return arms_of(*values, site=site, lot=lot, seed=np.tile(np.arange(rows), arms))


def clean(options):
    """Clean Gaussian tables: the share that pays for the safeguards

    A verdict is lost if more arms are settled once the checks, or the widening for skew, are taken out.
    """
    no_checks = mock.patch("paretoopt.analysis.dependence.signs.Signs.regroupings", return_value=())
    no_skew = mock.patch("paretoopt.analysis.methods.gaussian.skew_allowance", return_value=0.0)
    cases = {
        "2 arms, 10 rows": ((2, 10, 1.5), ONCE),
        "2 arms, 100 rows, many looks": ((2, 100, 0.45), MANY),
        "5 arms, 30 rows": ((5, 30, 0.8), ONCE),
        "5 arms, 30 blocks": ((5, 30, 0.8), {"block": "seed"}),
    }
    for title, (shape, settings) in cases.items():
        rng, found = np.random.default_rng(0), []
        for _ in range(scaled(options, 1000)):
            look = functools.partial(analyzed, clean_table(rng, *shape), **settings)
            result = look()
            unsettled = result.status.count("open")
            found.append([bool(result.notes)])
            for patch in (no_checks, no_skew):
                with patch:
                    found[-1].append(unsettled > 0 and unsettled > look().status.count("open"))
        noted, by_check, by_skew = np.transpose(found)
        yield f"{title}: any note", noted
        yield f"{title}: lost to a check", by_check
        yield f"{title}: lost to the widening for skew", by_skew
