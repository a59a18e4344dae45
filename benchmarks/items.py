"""Shared items, costs and budgets: what they save, how often they err, and what the library's own time is."""

import argparse
import json
import math
import os
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import paretoopt as po
from samples import TRIAL, mean_of, scaled

UNIT_RANGE = po.Bounded(0, 1)


def drive(study, evaluate, in_flight=1, delay=lambda values, rng: rng.exponential(), limit=np.inf):
    """Keep so many evaluations in flight, each ending after its delay. Returns those made of each arm."""
    rng, now, flight, made = np.random.default_rng(0), 0.0, [], []
    while not study.done and len(made) < limit:
        for arm, item in study.ask(in_flight - len(flight)):
            values = evaluate(arm, item)
            flight.append((now + delay(values, rng), arm, item, values))
            made.append(arm)
        now, arm, item, values = flight.pop(min(range(len(flight)), key=lambda n: flight[n][0]))
        study.tell(arm, values, item=item)
    return np.bincount(made)


def on_table(table, items, seed, in_flight=1, **settings):
    """A run on a K×N×d table, as a pool or with its items drawn with replacement."""
    draws = np.random.default_rng([seed, 1]).integers(table.shape[1], size=10**6)
    study = po.Study(len(table), table.shape[2], items=items, seed=seed, **settings)
    made = drive(study, lambda k, item: table[k, draws[item] if items == "endless" else item], in_flight)
    return made, study.result().answer


def language_models(options):
    if options.alpacaeval is None:
        print("Language models: skipped, as --alpacaeval was not given")
        return
    frame = pd.read_csv(options.alpacaeval).sort_values(["model", "item"])
    table = frame[["win", "chars"]].to_numpy().reshape(frame["model"].nunique(), -1, 2)
    settings = {"noise": po.Bounded(0, [1, 5000]), "minimize": [1]}
    front = po.pareto_front(table.mean(axis=1), minimize=[1])
    print(f"Language models, δ = 0.05: evaluations, where all take {table[..., 0].size:,}")
    for name, items, in_flight, runs in (
        ("a pool", table.shape[1], 1, 40),
        ("a pool, 16 in flight", table.shape[1], 16, 40),
        ("drawn with replacement", "endless", 1, 24),
    ):
        outcomes = [on_table(table, items, n, in_flight, **settings) for n in range(scaled(options, runs))]
        wrong = sum(answer != front for _, answer in outcomes)
        made = mean_of([made.sum() for made, _ in outcomes])
        print(f"  {name:30}{made:>18}  wrong in {wrong} of {len(outcomes)}", flush=True)


def random_table(rng, arms, items, objectives=2):
    """Outcomes in [0, 1]: a logistic function of the arm's skill, the item's ease and noise."""
    skill, ease = rng.normal(0, 1, (arms, 1, objectives)), rng.normal(0, 1, (1, items, objectives))
    return 1 / (1 + np.exp(-skill - ease - rng.normal(0, 1, (arms, items, objectives))))


def prices(options):
    print("Prices spread a hundredfold, δ = 0.05: what is spent, over the same when they are ignored")
    rng, spent = np.random.default_rng(0), {"no items": [], "a pool": [], "endless items": []}
    for n in range(scaled(options, 60)):
        costs = rng.permutation(np.geomspace(1, 100, 6))
        means, table = rng.normal(0, 1, (6, 2)), random_table(rng, 6, 1000)
        tolerant = {"problem": po.ParetoFront(epsilon=0.1), "noise": po.Gaussian(1), "runs": 5, "workers": 1}
        runs = (po.simulate(means, costs=given, seed=n, **tolerant) for given in (costs, None))
        spent["no items"].append([(one.counts @ costs).mean() for one in runs])
        for name, items in (("a pool", 1000), ("endless items", "endless")):
            settings = {"noise": UNIT_RANGE, "problem": po.ParetoFront(epsilon=0.03)}
            runs = (on_table(table, items, n, costs=given, **settings) for given in (costs, None))
            spent[name].append([made @ costs for made, _ in runs])
    for name, pairs in spent.items():
        priced, ignored = np.transpose(pairs)
        each = mean_of(priced / ignored, 3)
        print(f"  {name:30}in all {priced.sum() / ignored.sum():.3f}, by instance {each}")


def ege(checkout, means, variances):
    """The authors' two algorithms, from the cells of their notebook. Each says whether a run was right."""
    names = runpy.run_path(str(checkout / "utils.py"))
    arms, objectives = means.shape
    bandit = names["GaussianBandit"](arms_means=means, arms_scale=np.diag(variances))
    names |= {"math": math, "inf": 2.0**31, "K": arms, "D": objectives, "arms": np.arange(arms)}
    names |= {"bandit": bandit, "S_star": set(po.pareto_front(means))}
    for cell in json.loads((checkout / "main.ipynb").read_text())["cells"]:
        if "def ege_s" in (source := "".join(cell["source"])):
            exec(source, names)
    return {"EGE-SR": names["ege_sr"], "EGE-SH": names["ege_sh"]}


def fixed_budget(options, budget=5000):
    print(f"COV-BOOST at a budget of {budget:,}: the share of right best guesses, with its 95% interval")
    means, sigma, runs = np.asarray(TRIAL.means), TRIAL.noise.sigma, scaled(options, 400)

    def show(name, right):
        low, high = binomtest(int(sum(right)), runs).proportion_ci()
        print(f"  {name:30}{np.mean(right):.3f} ({low:.3f} to {high:.3f}) in {runs} runs", flush=True)

    def guess(seed):
        rng = np.random.default_rng(seed)
        return po.identify(
            lambda k: rng.normal(means[k], sigma), *means.shape, noise=TRIAL.noise, budget=budget, seed=seed
        ).answer

    show("paretoopt", [guess(seed) == po.pareto_front(means) for seed in range(runs)])
    if options.ege is None:
        print("  EGE: skipped, as --ege was not given")
        return
    # EGE compares gaps across objectives, so their units matter to it.
    for units, scale in ("as measured", 1.0), ("in units of σ", sigma):
        for name, is_right in ege(options.ege, means / scale, (sigma / scale) ** 2).items():
            show(f"{name}, {units}", [is_right(seed, budget) for seed in range(runs)])


def errors(options):
    print("Near ties between arms correlated at 0.99, δ = 0.3, 16 in flight, cut off at 1,500 evaluations")
    delays = {
        "random delays": lambda values, rng: rng.exponential(),
        "bad is slow": lambda v, rng: 50 ** -v[0],
    }
    for name, items, noise in (
        ("a pool", 600, UNIT_RANGE),
        ("endless, bounded", "endless", UNIT_RANGE),
        ("endless, yes or no", "endless", po.Bernoulli()),
        ("endless, Gaussian", "endless", po.Gaussian("unknown")),
    ):
        for timing, delay in delays.items():
            wrong, runs = 0, scaled(options, 100)
            for seed in range(runs):
                rng = np.random.default_rng(seed)
                shape = (3, 600 if items == 600 else 1600, 1)
                table = 0.5 + 0.1 * (rng.normal(size=shape[1:]) + 0.1 * rng.normal(size=shape))
                table = table if noise is not UNIT_RANGE else np.clip(table, 0.01, 0.99)
                if items == 600:
                    table -= table.mean(axis=1, keepdims=True) - table.mean()
                table[0] += 1e-6
                if isinstance(noise, po.Bernoulli):
                    table = 1.0 * (table > 0.5)
                study = po.Study(3, 1, noise=noise, items=items, delta=0.3, seed=seed)
                drive(study, lambda k, item, table=table: table[k, item], 16, delay, limit=1500)
                status = study.result().status
                wrong += status[0] == "out" or "in" in status[1:]
            print(f"  {name + ', ' + timing:40}a wrong status in {wrong} of {runs}", flush=True)


def own_time(options):
    print("100 arms and 10,000 items: the library's processor time for each evaluation")
    table = random_table(np.random.default_rng(0), 100, 10_000)
    for name, settings in (
        ("the front", {}),
        ("the front, 16 threads", {"workers": 16}),
        ("the best five", {"problem": po.problems.TopM(5)}),
    ):
        start = time.process_time()
        result = po.identify(
            lambda k, item: table[k, item], 100, 2, noise=UNIT_RANGE, items=10_000, seed=0, **settings
        )
        each = (time.process_time() - start) / result.samples
        print(f"  {name:30}{each * 1e3:.3f} ms, over {result.samples:,} evaluations", flush=True)


PARTS = {part.__name__: part for part in (language_models, prices, fixed_budget, errors, own_time)}

if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--alpacaeval", help="a CSV file with the columns model, item, win and chars")
    parser.add_argument("--ege", type=Path, help="a checkout of cyrille-kone/ege")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of runs")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        PARTS[name](options)
