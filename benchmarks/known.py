"""Earlier results, measured costs and `generalize`, on real tables: what each saves or costs."""

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import paretoopt as po
from figures import scaled, wrong_in
from items import drive, read

TABLES = {"swebench": "resolved", "lcb_generation": "pass1"}
BEST = {"noise": po.Bounded(0, 1), "problem": po.problems.BestArm()}
FRONT = {"noise": po.Bounded(0, [1, 3.5]), "minimize": [1]}


def close_pairs(options, table, runs):
    """Random pairs from the upper half of a table that are 2 to 8 points apart."""
    means = table.mean(axis=1)
    upper = np.argsort(-means)[: len(means) // 2]
    pairs = [(a, b) for a in upper for b in upper if 0.02 <= abs(means[a] - means[b]) <= 0.08]
    return np.random.default_rng(0).choice(pairs, scaled(options, runs))


def long_frame(scores):
    arms, items = np.indices(scores.shape).reshape(2, -1)
    return pd.DataFrame({"arm": np.char.add("m", arms.astype(str)), "item": items, "score": scores.ravel()})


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


def newcomer_in_release(options):
    """The release has no `known`. It runs both arms, and only the newcomer's calls are counted."""
    for file, column in TABLES.items():
        table, shares = read(options, file, [column]), []
        for seed, pair in enumerate(close_pairs(options, table[..., 0], 100)):
            study = po.Study(2, 1, items=table.shape[1], seed=seed, **BEST)
            shares.append(drive(study, lambda k, item, own=table[pair]: own[k, item])[1] / table.shape[1])
        yield f"{file}, the other models", shares


def newcomer(options):
    """A newcomer against a known arm, δ = 0.05: the share of the items on which it is run"""
    if options.as_release:
        yield from newcomer_in_release(options)
        return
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
                wrong.setdefault(name, []).append(result.answer != table[[old, new]].mean(axis=1).argmax())
        for name, values in shares.items():
            ratio = np.mean(values) / np.mean(shares["no history"])
            yield f"{file}, {name}", values, f"{ratio:.2f} of no history", wrong_in(wrong[name])


def dollars(options):
    """The front of swebench, δ = 0.05: the share of the whole table's dollars that is spent"""
    table = read(options, "swebench", ["resolved", "cost"])

    def spent(seed, **settings):
        paid = []

        def evaluate(k, item):
            paid.append(table[k, item, 1])
            return table[k, item]

        objectives = ["resolved", "cost"]
        po.identify(evaluate, len(table), objectives, items=table.shape[1], seed=seed, **FRONT, **settings)
        return sum(paid) / table[..., 1].sum()

    seeds = range(scaled(options, 20))
    ignored, measured = ([spent(seed, costs=costs) for seed in seeds] for costs in (None, "cost"))
    yield "costs ignored", ignored, f"{len(seeds)} runs"
    yield "costs measured", measured, f"{sum(measured) / sum(ignored):.3f} of that"


def generalize(options):
    """Close pairs, for items like these, δ = 0.05: the share that is settled"""
    for file, column in TABLES.items():
        table = read(options, file, [column])[..., 0]
        pairs = [table[pair] for pair in close_pairs(options, table, 100)]
        settings = {"items": table.shape[1], "generalize": True, **BEST}
        settled = [
            po.identify(lambda k, item, own=pair: own[k, item], 2, 1, seed=seed, **settings).done
            for seed, pair in enumerate(pairs)
        ]
        yield file, settled
        yield (
            "  a paired t test, with one look at all items",
            [ttest_rel(*pair).pvalue < 0.1 for pair in pairs],
        )
    rng, twice = np.random.default_rng(0), []
    for seed in range(scaled(options, 200)):
        runs = rng.random((2, table.shape[1])) < table.mean(axis=0)
        twice.append(po.identify(lambda k, item, own=runs: own[k, item], 2, 1, seed=seed, **settings).done)
    yield "two runs of one random model", twice, "either may be certified at δ"
