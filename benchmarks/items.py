"""Shared items, costs and budgets: what they save, how often they err, and what the library's own time is."""

import json
import math
import resource
import runpy

import numpy as np
import pandas as pd

import paretoopt as po
from figures import data, peer, scaled, wrong_in
from timing import Seconds, timed

TRIAL = po.datasets.covboost()
UNIT_RANGE = po.Bounded(0, 1)
BEST = {"problem": po.problems.BestArm(), "noise": UNIT_RANGE}
WORK = {
    "swebench, the best": ("swebench", ["resolved"], BEST),
    "lcb_generation, the best": ("lcb_generation", ["pass1"], BEST),
    "lcb_execution, the best": ("lcb_execution", ["pass1"], BEST),
    "swebench, the front": (
        "swebench",
        ["resolved", "cost"],
        {"noise": po.Bounded(0, [1, 3.5]), "minimize": [1]},
    ),
    "alpacaeval_12, the front": (
        "alpacaeval_12",
        ["win", "chars"],
        {"noise": po.Bounded(0, [1, 5000]), "minimize": [1]},
    ),
}


def read(options, name, columns):
    """A K×N×d table, from a file with the columns model and item."""
    frame = pd.read_csv(data(options, f"{name}.csv")).sort_values(["model", "item"])
    return frame[columns].to_numpy(float).reshape(frame["model"].nunique(), -1, len(columns))


def drive(study, evaluate, in_flight=1, delay=lambda arm, values, rng: rng.exponential(), limit=np.inf):
    """Keep so many evaluations in flight, each ending after its delay. One whose delay is inf is lost.

    Returns the evaluations made of each arm.
    """
    rng, now, flight, made = np.random.default_rng(0), 0.0, [], []
    while not study.done and len(made) < limit:
        asks = study.ask(in_flight - len(flight))
        for arm, item in asks:
            values = evaluate(arm, item)
            if (end := now + delay(arm, values, rng)) < math.inf:
                flight.append((end, arm, item, values))
            made.append(arm)
        if not (flight or asks):
            break
        if flight:
            now, arm, item, values = flight.pop(min(range(len(flight)), key=lambda n: flight[n][0]))
            study.tell(arm, values, item=item)
    return np.bincount(made)


def in_batches(study, table, size):
    made = 0
    while not study.done:
        arms, items = np.transpose(study.ask(size))
        study.tell(arms, table[arms, items], item=items)
        made += len(arms)
    return made


def on_table(table, items, seed, in_flight=1, batches=None, **settings):
    """A run on a K×N×d table, as a pool or with its items drawn with replacement."""
    draws = np.random.default_rng([seed, 1]).integers(table.shape[1], size=10**6)
    study = po.Study(len(table), table.shape[2], items=items, seed=seed, **settings)
    if batches:
        made = in_batches(study, table, table[..., 0].size // batches)
    else:
        made = drive(study, lambda k, item: table[k, draws[item] if items == "endless" else item], in_flight)
    return made, study.result().answer


def shares(options, name, runs, endless=False, **how):
    file, columns, settings = WORK[name]
    table = read(options, file, columns)
    problem = settings.get("problem") or po.ParetoFront(settings["minimize"])
    right = list(problem.answers(table.mean(axis=1)))
    items = "endless" if endless else table.shape[1]
    outcomes = [on_table(table, items, seed, **how, **settings) for seed in range(scaled(options, runs))]
    evaluations = np.array([np.sum(made) for made, _ in outcomes])
    remark = f"{evaluations.mean():,.0f} of {table[..., 0].size:,} evaluations"
    wrong = [answer not in right for _, answer in outcomes]
    return name, evaluations / table[..., 0].size, remark, wrong_in(wrong)


def pools(options):
    """The share of a table that is evaluated, one call at a time, δ = 0.05"""
    return (shares(options, name, 20) for name in WORK)


def in_flight(options):
    """The share of a table that is evaluated, with 16 calls in flight and exponential delays"""
    return (shares(options, name, 20, in_flight=16) for name in WORK)


def batches(options):
    """The share of a table that is evaluated, in batches of a tenth of it"""
    return (shares(options, name, 20, batches=10) for name in WORK)


def endless(options):
    """Items drawn with replacement: evaluations over the size of the table, δ = 0.05"""
    yield shares(options, "alpacaeval_12, the front", 20, endless=True)


def random_table(rng, arms, items, objectives=2):
    """Outcomes in [0, 1]: a logistic function of the arm's skill, the item's ease and noise."""
    skill, ease = rng.normal(0, 1, (arms, 1, objectives)), rng.normal(0, 1, (1, items, objectives))
    return 1 / (1 + np.exp(-skill - ease - rng.normal(0, 1, (arms, items, objectives))))


def prices(options):
    """Prices spread a hundredfold, δ = 0.05: what is spent, over the same when they are ignored"""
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
        yield name, priced / ignored, f"by instance; in all {priced.sum() / ignored.sum():.3f}"


def successive_halving(scores, budget, rng):
    """Karnin, Koren and Somekh (2013), with all arms on the same items, and earlier rounds' scores kept."""
    alive, order, seen = np.arange(len(scores)), rng.permutation(scores.shape[1]), 0
    for rounds_left in range(math.ceil(math.log2(len(scores))), 0, -1):
        more = min(budget // rounds_left // len(alive), len(order) - seen)
        seen, budget = seen + more, budget - more * len(alive)
        means = scores[np.ix_(alive, order[:seen])].mean(axis=1)
        alive = alive[np.lexsort((rng.random(len(alive)), -means))[: math.ceil(len(alive) / 2)]]
    return alive[0]


def ucb_e(scores, budget, rng):
    """Audibert, Bubeck and Munos (2010), with a = 1 and no item twice, as Zhou and others (2025) run it."""
    shuffled = rng.permuted(scores, axis=1)
    counts, sums = np.ones(len(scores), int), shuffled[:, 0].copy()
    for _ in range(budget - len(scores)):
        arm = np.where(counts < scores.shape[1], sums / counts + counts**-0.5, -np.inf).argmax()
        sums[arm] += shuffled[arm, counts[arm]]
        counts[arm] += 1
    return (sums / counts).argmax()


def tenth(options):
    """The share of best guesses within a point of the best, on a tenth of a table"""
    for name, (file, columns, settings) in list(WORK.items())[:3]:
        table, seeds = read(options, file, columns), range(scaled(options, 200))
        scores, budget = table[..., 0], table.size // 10
        good = scores.mean(axis=1) >= scores.mean(axis=1).max() - 0.01 - 1e-12

        def guess(seed, table=table, budget=budget, settings=settings):
            on_pool = {"items": table.shape[1], "budget": budget, "seed": seed}
            return po.identify(lambda k, item: table[k, item], len(table), 1, **on_pool, **settings).answer

        yield name, good[list(map(guess, seeds))]
        for method in () if options.as_release else (successive_halving, ucb_e):
            guesses = [method(scores, budget, np.random.default_rng(seed)) for seed in seeds]
            yield f"  {method.__name__}", good[guesses]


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
    """The share of right best guesses on COV-BOOST, at a budget of 5,000 samples"""
    means, sigma, seeds = np.asarray(TRIAL.means), TRIAL.noise.sigma, range(scaled(options, 400))

    def guess(seed):
        rng = np.random.default_rng(seed)
        return po.identify(
            lambda k: rng.normal(means[k], sigma), *means.shape, noise=TRIAL.noise, budget=budget, seed=seed
        ).answer

    yield "paretoopt", [guess(seed) == po.pareto_front(means) for seed in seeds]
    # EGE compares gaps across objectives, so their units matter to it.
    checkout = None if options.as_release else peer(options, "ege")
    for units, scale in (("as measured", 1.0), ("in units of σ", sigma)) if checkout else ():
        for name, is_right in ege(checkout, means / scale, (sigma / scale) ** 2).items():
            yield f"{name}, {units}", [bool(is_right(seed, budget)) for seed in seeds]


def errors(options):
    """Near ties at δ = 0.3, with 16 in flight and at most 1,000 evaluations: the share with a wrong status"""
    delays = {
        "bad is slow": lambda arm, values, rng: 500.0 if arm and values[0] < 0.5 else 1.0,
        "bad is lost": lambda arm, values, rng: (
            math.inf if arm and values[0] < 0.5 and rng.random() < 0.3 else 1.0
        ),
    }
    for name, items, noise in (
        ("a pool, yes or no", 400, po.Bernoulli()),
        ("endless, yes or no", "endless", po.Bernoulli()),
        ("endless, Gaussian", "endless", po.Gaussian("unknown")),
    ):
        for timing, delay in delays.items():
            wrong = []
            for seed in range(scaled(options, 100)):
                rng = np.random.default_rng(seed)
                table = rng.normal(0.5, 1, (2, 1000, 1))
                if items == 400:  # The first arm leads by one item.
                    table = rng.permuted(np.arange(400) < [[201], [200]], axis=1)[:, :, None] * 1.0
                elif isinstance(noise, po.Bernoulli):
                    table = 1.0 * (table > [[[0.5 - 1e-6]], [[0.5]]])
                else:
                    table[0] += 1e-6
                study = po.Study(2, 1, noise=noise, items=items, delta=0.3, seed=seed)
                # Only the second arm's results are late or lost by their values, which flatters it.
                drive(study, lambda k, item, table=table: table[k, item], 16, delay, limit=1000)
                wrong.append(study.result().status[0] == "out")
            yield f"{name}, {timing}", wrong


def own_time(options):
    """100 arms: the library's processor time for each evaluation"""
    rng = np.random.default_rng(0)
    skill = rng.normal(0, 1, (100, 2))
    on_table(random_table(rng, 3, 50), 50, 0, noise=UNIT_RANGE)  # Loads the kernels.
    for name, items, settings in (
        ("the front, 10⁴ items", 10**4, {}),
        ("the same, on 16 threads", 10**4, {"workers": 16}),
        ("the best five, 10⁴ items", 10**4, {"problem": po.problems.TopM(5)}),
        ("the front, 10⁶ items", 10**6, {}),
    ):
        ease = rng.normal(0, 1, (items, 2))

        def evaluate(arm, item, ease=ease):
            return 1 / (1 + np.exp(-skill[arm] - ease[item] - rng.normal(size=2)))

        limits = {"items": items, "max_samples": scaled(options, 200_000 if items > 10**4 else 40_000)}
        seconds, result = timed(po.identify, evaluate, 100, 2, noise=UNIT_RANGE, seed=0, **limits, **settings)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        remark = f"over {result.samples:,} evaluations; at most {peak:.0f} MB so far"
        yield name, Seconds(seconds / result.samples), remark
