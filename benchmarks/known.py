"""Earlier results, measured costs and `generalize`, on real tables: what each saves or costs."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import paretoopt as po
from figures import main, scaled
from items import read

TABLES = {"swebench": "resolved", "lcb_generation": "pass1"}
BEST = {"noise": po.Bounded(0, 1), "problem": po.problems.BestArm()}
FRONT = {"noise": po.Bounded(0, [1, 3.5]), "minimize": [1]}


def close_pairs(options, table, runs):
    """Random pairs from the upper half of a table that are 2 to 8 points apart."""
    means = table.mean(axis=1)
    upper = np.argsort(-means)[: len(means) // 2]
    pairs = [(a, b) for a in upper for b in upper if 0.02 <= abs(means[a] - means[b]) <= 0.08]
    return np.random.default_rng(0).choice(pairs, scaled(options, runs))


def long_frame(table, objectives=("score",)):
    arms, items = np.indices(table.shape[:2]).reshape(2, -1)
    values = dict(zip(objectives, table.reshape(len(arms), -1).T, strict=True))
    return pd.DataFrame({"arm": np.char.add("m", arms.astype(str)), "item": items, **values})


def histories(others, old, new, rng):
    """What else is known, by name."""
    return {
        "no history": others[:0],
        "the other models": others,
        "their items shuffled": others[:, rng.permutation(len(old))],
        # They agree with the known arm throughout, so each item looks certain.
        "copies of the known arm": np.tile(old, (5, 1)),
        # They disagree among themselves just where the two arms agree.
        "a history that points away": np.where(old == new, rng.random(others.shape) < 0.5, old),
    }


def newcomer(options):
    """A newcomer against a known arm, δ = 0.05: the share of the items on which it is run"""
    for file, column in TABLES.items():
        table, shares, wrong = read(options, file, [column])[..., 0], {}, {}
        for seed, (old, new) in enumerate(close_pairs(options, table, 100)):
            others, rng = np.delete(table, [old, new], axis=0), np.random.default_rng(seed)
            for name, history in histories(others, table[old], table[new], rng).items():
                result = po.identify(
                    lambda k, item, own=table[new]: own[item],
                    ["m0", "new"],
                    ["score"],
                    items=table.shape[1],
                    known=long_frame(np.vstack([table[old], history])),
                    seed=seed,
                    **BEST,
                )
                shares.setdefault(name, []).append(result.spent / table.shape[1])
                wrong[name] = wrong.get(name, 0) + (result.answer != table[[old, new]].mean(axis=1).argmax())
        for name, values in shares.items():
            ratio = np.mean(values) / np.mean(shares["no history"])
            yield (
                f"{file}, {name}",
                values,
                f"{ratio:.2f} of no history; wrong in {wrong[name]} of {len(values)}",
            )


def dollars(options):
    """The front of swebench, δ = 0.05: the share of the whole table's dollars that is spent"""
    table = read(options, "swebench", ["resolved", "cost"])
    frame, names = long_frame(table, ("resolved", "cost")), [f"m{k}" for k in range(len(table))]

    def spent(seed, alone=None, **settings):
        paid = []

        def evaluate(k, item):
            paid.append(table[k, item, 1])
            return table[k, item]

        settings["known"] = alone and frame[frame["arm"] != alone]
        po.identify(
            evaluate, names, ["resolved", "cost"], items=table.shape[1], seed=seed, **FRONT, **settings
        )
        return sum(paid) / table[..., 1].sum()

    seeds = range(scaled(options, 30))
    yield "costs ignored", [spent(seed) for seed in seeds], ""
    yield "costs measured", [spent(seed, costs="cost") for seed in seeds], ""
    alone = [
        sum(spent(seed, name, delta=0.05 / len(table)) for name in names)
        for seed in range(scaled(options, 4))
    ]
    yield "each model alone, with all the others known", alone, "and δ shared evenly"


def generalize(options):
    """The same pairs for items like these, δ = 0.05: the share that is settled"""
    for file, column in TABLES.items():
        table = read(options, file, [column])[..., 0]
        pairs = [table[pair] for pair in close_pairs(options, table, 100)]
        settings = {"items": table.shape[1], "generalize": True, **BEST}
        settled = [
            po.identify(lambda k, item, own=pair: own[k, item], 2, 1, seed=seed, **settings).done
            for seed, pair in enumerate(pairs)
        ]
        yield file, settled, ""
        yield (
            "  a paired t test, with one look at all items",
            [ttest_rel(*pair).pvalue < 0.1 for pair in pairs],
            "",
        )
    rng, twice = np.random.default_rng(0), []
    for seed in range(scaled(options, 200)):
        runs = rng.random((2, table.shape[1])) < table.mean(axis=0)
        twice.append(po.identify(lambda k, item, own=runs: own[k, item], 2, 1, seed=seed, **settings).done)
    yield "two runs of one random model", twice, "either may be certified at δ"


def add_arguments(parser):
    parser.add_argument("--data", type=Path, help="a folder with the tables that docs/samples.md names")


if __name__ == "__main__":
    main(__doc__, (newcomer, dollars, generalize), add_arguments)
