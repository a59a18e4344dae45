"""How many samples the learner needs, and how often it errs. Every run is seeded, so the figures repeat."""

import functools
import math
import runpy
import sys
from pathlib import Path

import numpy as np

import paretoopt as po
import questions
from figures import peer, scaled, wrong_in
from timing import Seconds, timed

TRIAL = po.datasets.covboost()
EXAMPLES = Path(__file__).parents[1] / "examples"
UNIT = po.Gaussian(1)
UNKNOWN = {"noise": po.Gaussian("unknown"), "draw": UNIT}


def simulate(options, runs, means, **settings):
    defaults = {"noise": UNIT, "delta": 0.1, "workers": 1}
    return po.simulate(means, runs=scaled(options, runs), **defaults | settings)


def rules(options):
    """The release has a second proved rule for a front, and is given the better of the two."""
    return ("proven", "arm-by-arm") if options.as_release else ("proven",)


def figure(options, name, runs, means, unit=1.0, **settings):
    """The samples of each run, in `unit`s."""
    is_front = type(settings.get("problem") or po.ParetoFront()) is po.ParetoFront
    choices = rules(options) if is_front and not settings.keys() & {"stopping", "sampler"} else ("proven",)
    tried = [simulate(options, runs, means, **{"stopping": rule} | settings) for rule in choices]
    best = min(tried, key=lambda runs: runs.samples.mean())
    assert best.done.all()
    return name, best.samples / unit, wrong_in(~best.correct)


def trial(options):
    """COV-BOOST, δ = 0.1"""
    means, noise = TRIAL.means, TRIAL.noise
    yield figure(options, "defaults", 1000, means, noise=noise, stopping="proven")
    if options.as_release:
        return
    yield figure(options, "declared afresh", 50, means, noise=noise, problem=questions.UserFront())
    yield figure(
        options, "σ unknown", 200, means, noise=po.Gaussian("unknown"), draw=noise, stopping="proven"
    )
    yield figure(options, "heuristic stop", 1000, means, noise=noise, stopping="heuristic")


def run_time(options):
    """A simulated run on COV-BOOST, δ = 0.1"""
    for stopping in ("proven", "heuristic"):
        run = functools.partial(simulate, options, means=TRIAL.means, noise=TRIAL.noise, stopping=stopping)
        run(0)
        seconds, runs = timed(run, 100)
        if stopping == "proven":
            yield "a run with the defaults", Seconds(seconds / len(runs.samples))
        else:
            yield "a round with the heuristic stop", Seconds(seconds / runs.samples.sum())


def samplers(options):
    """Each sampler on COV-BOOST, δ = 0.1"""
    for stopping in ("proven", "heuristic"):
        for sampler in ("game", "top-two", "track-and-stop", "ape", "uniform"):
            settings = {"noise": TRIAL.noise, "sampler": sampler, "stopping": stopping}
            yield figure(options, f"{sampler}, {stopping}", 100, TRIAL.means, **settings)


def linear(options):
    """A linear best arm of 50 arms in 20 dimensions, after Tirinzoni and Degenne (2022), δ = 0.01"""
    rng = np.random.default_rng(0)
    theta = np.r_[1, [0.9] * 4, [0.8] * 5, rng.uniform(-1, 0, 10)]
    others = rng.normal(size=(400, 20))
    others /= np.linalg.norm(others, axis=1, keepdims=True)
    features = np.vstack([np.eye(20)[:10], others[others @ theta <= 0.5][:40]])
    settings = {"problem": questions.LinearBestArm(features), "delta": 0.01}
    for sampler, stopping in (("game", "heuristic"), ("top-two", "heuristic"), ("auto", "proven")):
        name = f"{sampler}, {stopping}"
        yield figure(options, name, 20, features @ theta, sampler=sampler, stopping=stopping, **settings)


def catalogue(options):
    """The catalogue and the examples, δ = 0.1"""
    means = np.array([[0.8, 0.7], [0.5, 0.1], [-0.4, 0.2], [-0.9, -0.6], [0.2, 0.9]])
    problems = (
        po.problems.BestArm(),
        po.problems.TopM(2),
        po.problems.Thresholding(0.4),
        po.problems.FeasibleBestArm([0, 1], 0.5),
        po.problems.ConstrainedParetoFront([0, 1], 0.5, minimize=[1]),
        po.problems.ParetoSubset(1),
    )
    instances = [(type(problem).__name__, problem, means) for problem in problems]
    for name in ("linear", "lipschitz"):
        example = runpy.run_path(str(EXAMPLES / f"{name}_structure.py"))
        instances += [
            (f"{name}: {label}", one, example["MEANS"]) for label, one in example["PROBLEMS"].items()
        ]
    for name, problem, means in instances:
        hardness = po.characteristic_time(means, problem=problem).value
        yield figure(options, f"{name}, T* {hardness:.1f}", 200, means, problem=problem)


def literature(options):
    """Questions from the literature, δ = 0.01: samples over T*·ln(1/δ)"""
    for noise, instances in ((UNIT, questions.GAUSSIAN), (po.Bernoulli(), questions.BERNOULLI)):
        for name, (problem, means) in instances.items():
            hardness = po.characteristic_time(means, problem=problem, noise=noise, rtol=1e-3).value
            settings = {"problem": problem, "noise": noise, "delta": 0.01, "unit": hardness * math.log(100)}
            runs = 10 if isinstance(problem, questions.ArmsInDisc) else 100
            yield figure(options, f"{name}, T* {hardness:.0f}", runs, means, **settings)


def beta(arm, rng):
    """Beta laws with the means 0.52 and 0.5, and a standard deviation of 0.05."""
    mean = (0.52, 0.5)[arm]
    size = mean * (1 - mean) / 0.05**2 - 1
    return rng.beta(mean * size, (1 - mean) * size, 1)


def noises(options):
    """Other noise, δ = 0.1 unless said"""
    problem, rates = questions.BERNOULLI["Bernoulli best arm"]
    yield figure(options, "Bernoulli best arm", 200, rates, problem=problem, noise=po.Bernoulli())
    yield figure(
        options,
        "Beta laws, δ = 0.05",
        100,
        [[0.52], [0.5]],
        noise=po.Bounded(0, 1),
        draw=beta,
        delta=0.05,
        stopping="proven",
    )
    yield figure(options, "σ unknown, 2 arms, δ = 0.05", 400, [[2], [0]], delta=0.05, **UNKNOWN)
    yield figure(
        options, "σ unknown, 5 arms, δ = 0.05", 200, [[1], [0], [0], [0], [0]], delta=0.05, **UNKNOWN
    )
    rare = [[0.020, 0.030], [0.030, 0.020], [0.015, 0.015], [0.024, 0.012]]
    yield figure(options, "rare events", 200, rare, noise=po.Bernoulli())
    yield figure(
        options, "the same, taken as Gaussian(0.5)", 50, rare, noise=po.Gaussian(0.5), draw=po.Bernoulli()
    )
    known, means = po.Gaussian(cov=[[1, -0.8, 0], [-0.8, 1, 0], [0, 0, 1]]), [[0.2, 0.2, 0], [0, 0, 2]]
    yield figure(options, "correlation −0.8", 200, means, noise=known)
    yield figure(
        options, "the same, taken as unknown", 200, means, noise=po.Gaussian(1, independent=False), draw=known
    )


def told(means, stopping, seed, arms_of, together=False):
    """The samples after which a study that is never asked is done. It is told them singly, or by the 100."""
    rng = np.random.default_rng(seed)
    study = po.Study(*means.shape, noise=UNIT, delta=0.1, stopping=stopping, seed=seed)
    for start in range(0, 10**7, 100):
        arms = arms_of(start + np.arange(100), rng)
        values = rng.normal(means[arms])
        for arm, row in [(arms, values)] if together else zip(arms.tolist(), values, strict=True):
            study.tell(arm, row)
        if study.done:
            return study.result().samples
    raise AssertionError("the study did not end")


def one_batch(means, stopping, seed):
    """The size of the smallest batch, on a grid of 10% steps, that alone settles the front."""
    noise, size = np.random.default_rng(seed).standard_normal((20_000, *means.shape)), 20
    while True:
        study = po.Study(*means.shape, noise=UNIT, delta=0.1, stopping=stopping, seed=seed)
        study.tell(np.tile(range(len(means)), size), (means + noise[:size]).reshape(-1, means.shape[1]))
        if study.done:
            return size * len(means)
        size = math.ceil(1.1 * size)


def classes(options):
    """Classes of front, δ = 0.1"""
    rng, ratios = np.random.default_rng(2718), []
    while len(ratios) < scaled(options, 100):
        means = rng.uniform(0, 3, (rng.choice([3, 6, 12, 24]), rng.choice([2, 3, 5])))
        if (hardness := po.characteristic_time(means, rtol=1e-2).value) <= 5000:
            runs = po.simulate(means, noise=UNIT, delta=0.1, runs=4, seed=len(ratios), workers=1)
            ratios.append(runs.samples.mean() / hardness)
    yield f"{len(ratios)} random instances, in units of T*", ratios
    for gap in (0.5, 1.5, 3.0):
        yield figure(options, f"199 equal arms, {gap:g}σ behind one", 100, [[gap]] + [[0.0]] * 199)
    many = np.random.default_rng(0).uniform(0, 12, (200, 3))
    yield figure(options, "200 arms, 3 objectives, ε = 0.5", 10, many, problem=po.ParetoFront(epsilon=0.5))
    yield figure(options, "a staircase of 30", 30, [[0.4 * k, -0.4 * k] for k in range(30)])
    yield figure(options, "leads in five objectives each", 100, [[0.15] * 5 + [0] * 5, [0] * 5 + [0.15] * 5])
    fine = {"noise": po.Gaussian(0.2), "stopping": "proven"}
    yield figure(options, "a gap of 0.001, σ = 0.2", 100, [[0.001], [0.0]], **fine)
    yield figure(options, "the same among 200 arms", 40, [[0.001], [0.0]] + [[-0.2]] * 198, **fine)


def unasked(options):
    """A front of five arms in a study that is never asked, δ = 0.1"""
    five = np.array([[1.0, 0.0], [0.6, 0.6], [0.0, 1.0], [0.2, 0.1], [-1.0, -1.0]])
    for name, run in {
        "tells in turn": functools.partial(told, arms_of=lambda steps, rng: steps % 5),
        "tells at random": functools.partial(told, arms_of=lambda steps, rng: rng.integers(5, size=100)),
        "tells in the ratio 1:2:3:4:5": functools.partial(
            told, arms_of=lambda steps, rng: rng.choice(5, 100, p=np.arange(1, 6) / 15)
        ),
        "batches of 100 at random": functools.partial(
            told, arms_of=lambda steps, rng: rng.integers(5, size=100), together=True
        ),
        "one batch": one_batch,
    }.items():
        seeds = range(scaled(options, 20 if run is one_batch else 100))
        samples = min(([run(five, rule, seed) for seed in seeds] for rule in rules(options)), key=sum)
        yield name, samples, f"{len(seeds)} runs"


def asymptotics(options):
    """δ = 1e-300: samples over T*·ln(1/δ)"""
    three = [[1, 9, 9], [9, 1, 9], [9, 9, 1], [0, 0, 0]]
    for name, means, noise, problem in (
        ("COV-BOOST", TRIAL.means, TRIAL.noise, None),
        ("three dominators", three, po.Gaussian(5), None),
        ("three dominators, declared afresh", three, po.Gaussian(5), questions.UserFront()),
        ("a best arm of five", questions.column(1, 0.7, 0.4, 0.2, -0.2), UNIT, po.problems.BestArm()),
    ):
        bound = po.characteristic_time(means, noise=noise).value * math.log(1e300)
        yield figure(
            options, name, 10, means, bound, noise=noise, problem=problem, delta=1e-300, stopping="proven"
        )


def errors(options):
    """Near ties at δ = 0.3, cut off at 20,000 samples: the share of wrong answers"""
    tie = [[0.0], [0.001]]
    for name, means, settings in (
        ("two arms 0.001 apart", tie, {}),
        ("the same, σ unknown", tie, UNKNOWN),
        ("the same, as BestArm", tie, {"problem": po.problems.BestArm()}),
        ("the same, sampled by the game", tie, {"sampler": "game"}),
        ("rates 0.3 and 0.301", [[0.3], [0.301]], {"noise": po.Bernoulli()}),
        ("two arms 0.001 apart in ten objectives", [[0.0] * 10, [0.001] * 10], {}),
        ("ten arms 0.001 above a threshold", [[0.001]] * 10, {"problem": questions.AnyBelowZero()}),
    ):
        for stopping in ("proven", "heuristic"):
            runs = simulate(options, 200, means, stopping=stopping, delta=0.3, max_samples=20_000, **settings)
            yield f"{name}, {stopping}", runs.done & ~runs.correct, f"{(~runs.done).sum()} unfinished"


def t_mixture_width(values, alpha):
    """The width of Lai's interval with a unit prior, in the closed form of Wang and Ramdas (2023)."""
    n = len(values)
    ratio = (alpha**2 / (n + 1)) ** (1 / n)
    return 2 * np.std(values) * math.sqrt((n + 1) * (1 - ratio) / (ratio * (n + 1) - 1))


def confseq_width(checkout, values, alpha):
    """The width of the hedged betting interval of Waudby-Smith and Ramdas (2024), in their code."""
    sys.path.append(str(checkout / "src"))
    np.float_ = np.float64  # confseq was written for NumPy 1.
    from confseq.betting import hedged_cs

    low, high = hedged_cs(values, alpha)
    return high[-1] - low[-1]


def intervals(options):
    """The width of 95% intervals for two arms together"""
    rng = np.random.default_rng(0)

    def width(noise, values):
        study = po.Study(2, 1, noise=noise, delta=0.05)
        study.tell([0] * len(values), values)
        return (study.result().high - study.result().low)[0, 0]

    checkout = peer(options, "confseq")
    for n in (100, 1000):
        samples = rng.beta(10, 30, (scaled(options, 20), n))
        yield f"Beta(10, 30), n = {n}", [width(po.Bounded(0, 1), values) for values in samples]
        if checkout:
            yield "  confseq", [confseq_width(checkout, values, 0.025) for values in samples]
    for n in (6, 10, 100, 1000):
        values = rng.normal(size=n)
        yield (
            f"σ unknown, n = {n}",
            width(po.Gaussian("unknown"), values) / t_mixture_width(values, 0.025),
            "times the t mixture's",
        )
