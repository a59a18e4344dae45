"""Finished tables: what `analyze` settles on real data, how often it errs, and how long it takes.

python benchmarks/tables.py [settled] [errors] [speed] [--data FOLDER] [--runs N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import beta, ttest_rel

import paretoopt as po
from paretoopt.problems import BeatsControl, BestArm, ConstrainedParetoFront, Thresholding
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request


def row(title, result):
    counts = (result.status.count(status) for status in ("in", "out", "open"))
    print(
        f"| {title} | {' | '.join(map(str, counts))} | {result.proven} | {len(result.notes)} |",
        *result.notes,
        sep="\n    ",
    )


def settled(folder):
    print("| Table | In | Out | Open | Proven | Notes |")
    soybean = {"arm": "gen", "objectives": ["yield", "oil"]}
    row("Soybean", po.analyze(folder / "soybean.tsv", **soybean))
    row(
        "Soybean, blocked and pooled", po.analyze(folder / "soybean.tsv", **soybean, block="env", pooled=True)
    )
    alpaca = {"arm": "model", "objectives": ["win", "chars"], "minimize": ["chars"]}
    row("AlpacaEval", po.analyze(folder / "alpacaeval_12.csv", **alpaca))
    row("AlpacaEval, blocked", po.analyze(folder / "alpacaeval_12.csv", **alpaca, block="item"))
    ranges = po.Bounded(0, [1, 5000])
    row("… within ranges", po.analyze(folder / "alpacaeval_12.csv", **alpaca, block="item", noise=ranges))
    search = pd.read_csv(folder / "optuna_digits.csv")
    for seeds in (10, 20, 60):
        first = search[search.seed.isin(np.unique(search.seed)[:seeds])]
        for title, design in (("", {}), (", once", {"once": True}), (", blocked", {"block": "seed"})):
            result = po.analyze(first, arm="arm", objectives=["acc", "nodes"], minimize=["nodes"], **design)
            row(f"Optuna, {seeds} seeds{title}", result)
    automl = {
        "arm": "framework",
        "objectives": ["acc", "duration"],
        "minimize": ["duration"],
        "failed": {"acc": 0},
        "noise": [po.Bounded(0, 1), po.Gaussian("unknown")],
    }
    row("AutoML, by task", po.analyze(folder / "amlb_results.csv", **automl, block="task"))
    row(
        "AutoML, by task and fold",
        po.analyze(folder / "amlb_results.csv", **automl, block=["task", "fold"], folds=10),
    )

    gates = pd.DataFrame(
        {"arm": ["gate_30", "gate_40"], "users": [44700, 45489], "retention_7": [8502, 8279]}
    )
    right = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [40, 5, 300, 155], axis=0)
    items = pd.DataFrame({"arm": ["A", "B"] * 500, "item": np.arange(1000) // 2, "right": right.ravel()})
    for title, result in (
        ("Cookie Cats", po.analyze(gates, count="users")),
        ("40 against 5 of 500 items", po.analyze(items, block="item")),
    ):
        row(title, result)
        print("  in points:", (100 * result.differences[["difference", "low", "high"]]).round(2).values[0])


def folds_as_independent(folder, runs=1000):
    """A permutation test of paired t on every fold of every task, as if those were independent blocks.

    The frameworks' names are permuted within each task, so that none is better on tasks at large.
    """
    table = pd.read_csv(folder / "amlb_results.csv").fillna({"acc": 0})
    scores = table.pivot_table("acc", ["task", "fold"], "framework").dropna()
    tasks, rng, (a, b) = scores.index.codes[0], np.random.default_rng(0), np.triu_indices(scores.shape[1], 1)
    wrong = 0
    for _ in range(runs):
        names = rng.random((tasks.max() + 1, scores.shape[1])).argsort(axis=1)
        permuted = np.take_along_axis(scores.to_numpy(), names[tasks], axis=1)
        wrong += ttest_rel(permuted[:, a], permuted[:, b]).pvalue.min() < 0.05 / len(a)
    print(f"AutoML, with each fold as a block of its own: a false lead in {wrong / runs:.0%} of permutations")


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


def errors(runs, delta=0.05):
    print(f"| Design | Some interval or fact is wrong, in {runs:,} tables at δ = {delta} |")
    for title, (draw, options) in designs(np.random.default_rng(0)).items():
        wrong = 0
        for _ in range(runs):
            table = draw()
            objectives = [name for name in table if name.startswith("x")]
            result = po.analyze(table, arm="arm", objectives=objectives, delta=delta, **options)
            differences = result.differences
            wrong += bool(result.facts or (differences.low > 0).any() or (differences.high < 0).any())
        low, high = np.nan_to_num(
            beta.ppf([0.025, 0.975], [wrong, wrong + 1], [runs - wrong + 1, runs - wrong])
        )
        print(f"| {title} | {wrong / runs:.1%} ({low:.1%} to {high:.1%}) |", flush=True)


def least_time(function, *arguments, **keywords):
    times = []
    for _ in range(2):
        start = time.process_time()
        function(*arguments, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def speed(folder):
    rng, path = np.random.default_rng(0), folder / "large.csv"
    columns = {"arm": "arm", "objectives": [f"x{c}" for c in range(30)]}
    blocked, pooled = {"block": "block"}, {"pooled": True}
    ways = {"once": {"once": True}, "pooled": pooled, "blocked": blocked, "both": blocked | pooled}
    table_of(rng.normal(rng.normal(size=(1000, 1, 30)), size=(1000, 40, 30))).round(4).to_csv(
        path, index=False
    )
    ours, theirs = least_time(read_table, path, Request(**columns)), least_time(pd.read_csv, path)
    print(
        f"1,000 arms, 30 objectives, 40,000 rows. Reading: {ours:.2f} s; by pandas.read_csv: {theirs:.2f} s"
    )

    def report(title, options):
        seconds = least_time(po.analyze, path, **columns, **options)
        print(f"| {title} | {seconds:.2f} s | {seconds / ours:.1f} | {seconds / theirs:.0f} |", flush=True)

    for title, options in ways.items():
        report(title, options)
    example = Path(__file__).parents[1] / "tests" / "data" / "field_trial.csv"
    command = [
        sys.executable,
        "-m",
        "paretoopt",
        "analyze",
        example,
        "--block",
        "field",
        "--minimize",
        "days",
    ]
    for flags in ([], ["--pooled"]):
        start = sum(os.times()[2:4])
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        subprocess.run([*command, *flags], check=True, capture_output=True, env=empty_cache)
        print(f"The example with an empty cache, {flags}: {sum(os.times()[2:4]) - start:.2f} s")
    report("many looks", {})


def growth():
    """Ten times the rows should take about ten times as long, and four times the pairs four times."""
    rng = np.random.default_rng(0)

    def seconds(arms, rows, options):
        table = table_of(rng.normal(rng.normal(size=(arms, 1, 2)), size=(arms, rows, 2)))
        table["site"] = rng.integers(50, size=len(table))
        return least_time(po.analyze, table, arm="arm", objectives=["x0", "x1"], **options)

    print("| | 10⁶ rows over 10⁵ | 1,000 arms over 500 |")
    for title, options in (("once", {"once": True}), ("blocked", {"block": "block"}), ("many looks", {})):
        by_rows = seconds(4, 250_000, options) / seconds(4, 25_000, options)
        by_arms = seconds(1000, 20, options) / seconds(500, 20, options)
        print(f"| {title} | {by_rows:.1f} | {by_arms:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="settled, errors or speed; by default all")
    parser.add_argument("--data", type=Path, help="the folder with the tables that docs/samples.md lists")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # The reader says how it took each table.
    parts = options.parts or ["settled", "errors", "speed"]
    if "settled" in parts:
        if options.data is None:
            parser.error("settled needs --data")
        settled(options.data)
        folds_as_independent(options.data)
    if "errors" in parts:
        errors(options.runs)
    if "speed" in parts:
        with tempfile.TemporaryDirectory() as folder:
            speed(Path(folder))
        growth()


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
