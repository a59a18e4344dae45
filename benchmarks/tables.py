"""Finished tables: what `analyze` settles on real data, how often it errs, and how long it takes."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import paretoopt as po
from figures import data, scaled
from paretoopt.problems import BeatsControl, BestArm, ConstrainedParetoFront, Thresholding
from timing import repeated


def analyze(table, **settings):
    """`po.analyze`, without the reader's remarks on how it took the table."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return po.analyze(table, **settings)


def row(title, table, **settings):
    result = analyze(table, **settings)
    arms, inside, outside = len(result.status), result.status.count("in"), result.status.count("out")
    remark = f"of {arms}: {inside} in and {outside} out; proven: {result.proven}; notes: {len(result.notes)}"
    if arms == 2:
        lead, low, high = 100 * result.differences[["difference", "low", "high"]].to_numpy()[0]
        remark += f"; a lead of {lead:.2f} points ({low:.2f} to {high:.2f})"
    return title, inside + outside, remark


def settled(options):
    """The arms that `analyze` settles in real tables, δ = 0.05"""
    gates = {"arm": ["gate_30", "gate_40"], "users": [44700, 45489], "retention_7": [8502, 8279]}
    yield row("Cookie Cats", pd.DataFrame(gates), count="users")
    right = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [40, 5, 300, 155], axis=0)
    items = pd.DataFrame({"arm": ["A", "B"] * 500, "item": np.arange(1000) // 2, "right": right.ravel()})
    yield row("40 against 5 of 500 items", items, block="item")

    soybean = {"table": data(options, "soybean.tsv"), "arm": "gen", "objectives": ["yield", "oil"]}
    yield row("Soybean", **soybean)
    yield row("Soybean, blocked and pooled", **soybean, block="env", pooled=True)

    alpaca = {"arm": "model", "objectives": ["win", "chars"], "minimize": ["chars"]}
    alpaca["table"] = data(options, "alpacaeval_12.csv")
    yield row("AlpacaEval", **alpaca)
    yield row("AlpacaEval, blocked", **alpaca, block="item")
    yield row("… within ranges", **alpaca, block="item", noise=po.Bounded(0, [1, 5000]))

    search = pd.read_csv(data(options, "optuna_digits.csv"))
    optuna = {"arm": "arm", "objectives": ["acc", "nodes"], "minimize": ["nodes"]}
    for seeds in (10, 20, 60):
        first = search[search.seed.isin(np.unique(search.seed)[:seeds])]
        for title, design in (("", {}), (", once", {"once": True}), (", blocked", {"block": "seed"})):
            yield row(f"Optuna, {seeds} seeds{title}", first, **optuna, **design)

    automl = {
        "table": data(options, "amlb_results.csv"),
        "arm": "framework",
        "objectives": ["acc", "duration"],
        "minimize": ["duration"],
        "failed": {"acc": 0},
        "noise": [po.Bounded(0, 1), po.Gaussian("unknown")],
    }
    yield row("AutoML, by task", **automl, block="task")
    yield row("AutoML, by task and fold", **automl, block=["task", "fold"], folds=10)


def folds(options):
    """A permutation test of paired t on AutoML, as if every fold of every task were an independent block

    The frameworks' names are permuted within each task, so that none is better on tasks at large.
    """
    table = pd.read_csv(data(options, "amlb_results.csv")).fillna({"acc": 0})
    scores = table.pivot_table("acc", ["task", "fold"], "framework").dropna()
    tasks, rng, (a, b) = scores.index.codes[0], np.random.default_rng(0), np.triu_indices(scores.shape[1], 1)
    wrong = []
    for _ in range(scaled(options, 1000)):
        names = rng.random((tasks.max() + 1, scores.shape[1])).argsort(axis=1)
        permuted = np.take_along_axis(scores.to_numpy(), names[tasks], axis=1)
        wrong.append(ttest_rel(permuted[:, a], permuted[:, b]).pvalue.min() < 0.05 / len(a))
    yield "a false lead", wrong


ARMS = 5


def table_of(values, keep=None):
    """From arms × blocks × objectives."""
    arm, block = np.indices(values.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(values.reshape(len(arm), -1)).rename(columns=lambda c: f"x{c}")
    return table.assign(arm=arm, block=block)[slice(None) if keep is None else keep]


def designs(rng):
    """In each table all arms are equal, and on every limit, so that any fact at all is false."""
    sizes, spreads = np.array([3, 4, 6, 10, 20]), np.array([4, 2, 1, 1, 0.5])[:, None, None]
    uneven = (np.arange(20) < sizes[:, None]).ravel()

    def gaussian(rows, objectives=1):
        return rng.normal(size=(ARMS, rows, objectives))

    def in_blocks(rows, objectives=1, scale=1.0):
        return scale * gaussian(rows, objectives) + 3 * rng.normal(size=(rows, objectives))

    def holes():
        return np.arange(ARMS * 12) % 7 > 1

    def rates(rows, chance):
        return 1.0 * (rng.random((ARMS, rows, 1)) < chance)

    pooled, blocked, once = {"pooled": True}, {"block": "block"}, {"once": True}
    guardrail = ConstrainedParetoFront([0, 1], 0, on=[0])
    return {
        "Tukey, one-way": (lambda: table_of(gaussian(6)), pooled),
        "… 3 to 20 rows an arm": (lambda: table_of(gaussian(20), uneven), pooled),
        "Tukey, two-way, two objectives": (lambda: table_of(in_blocks(6, 2)), pooled | blocked),
        "Two-way, incomplete blocks": (lambda: table_of(in_blocks(12), holes()), pooled | blocked),
        "Paired t, unequal variances": (lambda: table_of(in_blocks(8, scale=spreads)), blocked),
        "… incomplete blocks": (lambda: table_of(in_blocks(12, scale=spreads), holes()), blocked),
        "Welch, 10 rows an arm": (lambda: table_of(spreads * gaussian(10)), once),
        "… 3 to 20, the fewest the noisiest": (lambda: table_of(spreads * gaussian(20), uneven), once),
        "Fisher": (lambda: table_of(rates(200, 0.3)), once),
        "McNemar": (lambda: table_of(rates(200, rng.random((200, 1)))), blocked),
        "Poisson": (lambda: table_of(rng.poisson(3, (ARMS, 20, 1))), once | {"noise": po.Poisson()}),
        "A range, skewed": (
            lambda: table_of(rng.beta(0.1, 1, (ARMS, 60, 1))),
            once | {"noise": po.Bounded(0, 1)},
        ),
        "A cone, blocked": (
            lambda: table_of(in_blocks(8, 2)),
            blocked | {"problem": po.ParetoFront(cone=po.cone_from_angle(120))},
        ),
        "A guardrail, blocked": (lambda: table_of(in_blocks(8, 2)), blocked | {"problem": guardrail}),
        "A threshold": (lambda: table_of(spreads * gaussian(5)), once | {"problem": Thresholding(0)}),
        "A control, by Dunnett's method": (
            lambda: table_of(gaussian(6)),
            pooled | {"problem": BeatsControl(0)},
        ),
        "The best arm, pooled": (lambda: table_of(gaussian(6, 2)), pooled | {"problem": BestArm()}),
    }


def errors(options):
    """Five equal arms at one look, δ = 0.05: the share of tables in which some interval or fact is wrong"""
    for title, (draw, settings) in designs(np.random.default_rng(0)).items():
        wrong = []
        for _ in range(scaled(options, 1000)):
            table = draw()
            objectives = [name for name in table if name.startswith("x")]
            result = analyze(table, arm="arm", objectives=objectives, **settings)
            differences = result.differences
            wrong.append(bool(result.facts or (differences.low > 0).any() or (differences.high < 0).any()))
        yield title, wrong


WAYS = {"once": {"once": True}, "many looks": {}, "blocked": {"block": "block"}}


def speed(options):
    """`analyze` on a CSV file of 1,000 arms, 30 objectives and 40,000 rows, reading included"""
    rng, columns = np.random.default_rng(0), {"arm": "arm", "objectives": [f"x{c}" for c in range(30)]}
    table = table_of(rng.normal(rng.normal(size=(1000, 1, 30)), size=(1000, 40, 30))).round(4)
    analyze(table[:120], **columns)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        table.to_csv(path, index=False)
        theirs = repeated(5, pd.read_csv, path)
        for title, settings in WAYS.items():
            ours = repeated(1, analyze, path, **columns, **settings)
            yield title, ours, f"{ours.over(theirs)} the {theirs} of read_csv"


def growth(options):
    """`analyze` on ten times the rows, and on four times the pairs of arms"""
    rng = np.random.default_rng(0)

    def seconds(arms, rows, settings):
        table = table_of(rng.normal(rng.normal(size=(arms, 1, 2)), size=(arms, rows, 2)))
        table["site"] = rng.integers(50, size=len(table))
        return repeated(scaled(options, 3), analyze, table, arm="arm", objectives=["x0", "x1"], **settings)

    for title, settings in WAYS.items():
        large, small = seconds(4, 250_000, settings), seconds(4, 25_000, settings)
        yield f"10⁶ rows, {title}", large, f"{large.over(small)} that of 10⁵"
        large, small = seconds(1000, 20, settings), seconds(500, 20, settings)
        yield f"1,000 arms, {title}", large, f"{large.over(small)} that of 500"
