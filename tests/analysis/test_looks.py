"""Many looks: each boundary against the martingale that it comes from, and the level along growing tables."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.analysis.methods import mixtures, quantiles
from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.mixtures import CountMixtures, GaussianMixtures, RangeMixtures
from paretoopt.analysis.samples import Score, moments_by
from paretoopt.noise import bounded
from support.command import run
from support.finished import UNKNOWN, analyzed, ends, table_of

pytestmark = pytest.mark.filterwarnings("error")
MODELS = {
    "undeclared": (None, lambda rng, size: rng.normal(size=size)),
    "unknown": (UNKNOWN, lambda rng, size: rng.normal(size=size)),
    "known": (po.Gaussian(1), lambda rng, size: rng.normal(size=size)),
    "rate": (None, lambda rng, size: rng.random(size) < 0.3),
    "range": (po.Bounded(-1, 3), lambda rng, size: rng.random(size)),
    "counts": (po.Poisson(), lambda rng, size: rng.poisson(5, size)),
}


def log_mixture(deviations, known):
    """The logarithms of the weighted terms, from the densities of the whole vector or of its direction."""
    n, terms = len(deviations), []
    for prior, weight in quantiles._PRIORS:
        cov = np.eye(n) + 1 / prior
        form, plain = deviations @ np.linalg.solve(cov, deviations), deviations @ deviations
        gain = (plain - form) / 2 if known else n / 2 * np.log(plain / form)
        terms.append(np.log(weight) - np.linalg.slogdet(cov)[1] / 2 + gain)
    return np.array(terms)


@pytest.mark.parametrize("n", [4, 9, 60])
def test_at_a_boundary_the_best_term_of_the_mixture_is_at_the_level(n):
    centred = stats.zscore(np.random.default_rng(0).normal(size=n), ddof=1)
    counts = np.array([float(n)])
    for known, multiple in (
        (True, quantiles.normal_boundary(2.5, counts)),
        (False, quantiles.t_boundary(2.5, counts, counts - 1)),
    ):
        assert log_mixture(centred + multiple / n**0.5, known).max() == pytest.approx(2.5)
        assert log_mixture(centred, known).max() == pytest.approx(quantiles.least_log_mixture(counts)[0])


@pytest.mark.parametrize("known", [True, False])
def test_a_bound_on_a_difference_holds_all_that_the_product_leaves_and_little_more(known):
    rng, arm = np.random.default_rng(0), np.repeat([0, 1], [12, 40])
    values = rng.normal(size=52)
    score = Score(np.ones(1), moments_by(arm, 2, values, np.ones(52), 0.0))
    (bound,) = GaussianMixtures(score, Level(0.05, 1, True), np.ones(2) if known else None).lower(*[[0], [1]])
    grid = np.linspace(-3, 3, 601)
    a, b = (np.array([log_mixture(values[arm == k] - mean, known).max() for mean in grid]) for k in (0, 1))
    level = stats.gamma.isf(0.05, 1 if known else 2)
    least = (grid[:, None] - grid)[a[:, None] + b < level].min()
    assert least - 0.06 < bound <= least


@pytest.mark.parametrize("factor", [1.0, -3.0])
@pytest.mark.parametrize("counts", [False, True], ids=["rates", "counts"])
def test_a_bound_from_bets_holds_all_that_their_product_leaves(counts, factor):
    """The wealth is worked out sample by sample. It bets against a low mean of a, and a high one of b."""
    rng, arm = np.random.default_rng(0), np.repeat([0, 1], [80, 200])
    values = 1.0 * (rng.poisson(0.4, 280) if counts else rng.random(280) < 0.4)
    score, level = (
        Score(np.array([factor]), moments_by(arm, 2, factor * values, np.ones(280), 0.0)),
        Level(0.05, 1, True),
    )
    method = CountMixtures(score, level) if counts else RangeMixtures(score, level, *sorted([0, factor]))
    (bound,) = (method.lower([0], [1]) if factor > 0 else method.lower([1], [0])) / abs(factor)
    grid = np.linspace(0.002, 0.998, 499)

    def wealth(y, side):
        if counts:
            ratios = np.exp(side * mixtures._LOG_RATIOS)
            terms = stats.poisson.logpmf(y, ratios * grid[:, None]) - stats.poisson.logpmf(y, grid[:, None])
            return 0.1 + 0.9 * np.exp(np.minimum(terms.sum(axis=2), 300)).mean(axis=0)
        gains = y / grid[:, None] if side > 0 else (1 - y) / (1 - grid[:, None])
        terms = np.minimum(np.log1p(bounded._FRACTIONS * (gains - 1)).sum(axis=2), 300)
        return 0.1 + 0.9 * np.average(np.exp(terms), axis=0, weights=bounded._WEIGHTS.ravel())

    least = (grid[:, None] - grid)[wealth(values[:80], 1)[:, None] * wealth(values[80:], -1) < 40].min()
    assert least - 0.06 < bound <= least


@pytest.mark.parametrize("block", [None, "field"])
@pytest.mark.parametrize("model", MODELS)
def test_many_looks_are_wider_than_one_and_ignore_the_order_of_the_rows(model, block):
    (noise, draw), rng = MODELS[model], np.random.default_rng(0)
    table = table_of(draw(rng, (3, 60)))
    result = analyzed(table, once=False, noise=noise, block=block)
    shuffled = pd.concat([table[::60], table.drop(table.index[::60]).sample(frac=1, random_state=0)])
    np.testing.assert_allclose(ends(analyzed(shuffled, once=False, noise=noise, block=block)), ends(result))
    widths, at_one_look = (
        np.ptp(ends(result), axis=1),
        np.ptp(ends(analyzed(table, noise=noise, block=block)), axis=1),
    )
    assert model == "range" or (at_one_look <= widths).all()  # A range gets bets either way.
    assert (widths < 2.5 * at_one_look).all()
    assert (result.rule, result.notes, "every look" in result.method) == ("many-looks", (), True)
    assert ("approximate" in result.method) == (model == "undeclared" or bool(block and model == "counts"))


def test_equal_poisson_arms_stay_open_when_looked_at_after_every_few_rows():
    rng = np.random.default_rng(0)
    for counts in rng.poisson([[5], [5.001]], (4, 2, 100)):
        looks = (analyzed(table_of(counts[:, :n]), once=False, noise=po.Poisson()) for n in range(2, 101, 7))
        assert not any(result.done for result in looks)


def test_counts_and_a_pooled_variance_may_be_looked_at_again(tmp_path):
    (tmp_path / "t.csv").write_text("arm,n,y\na,9000,2000\nb,9000,1500\n")
    once, many = (
        run("analyze", tmp_path / "t.csv", "--count", "n", "--json", *f).json for f in ([], ["--many-looks"])
    )
    assert [(data["rule"], data["proven"]) for data in (once, many)] == [("once", True), ("many-looks", True)]
    rows = analyzed(
        table_of(np.random.default_rng(0).permuted(np.arange(9000) < [[2000], [1500]], axis=1)), once=False
    )
    assert many["differences"][0]["low"] == pytest.approx(ends(rows)[0, 0])
    assert 0 < many["differences"][0]["low"] < once["differences"][0]["low"]
    table = table_of(np.random.default_rng(0).normal([[0], [3], [6]], size=(3, 8)))
    pooled = analyzed(table, once=False, pooled=True, noise=UNKNOWN)
    assert (pooled.done, pooled.proven) == (True, False)
    assert (ends(pooled)[:, 0] < ends(analyzed(table, pooled=True))[:, 0]).all()


def test_the_next_samples_go_to_the_arms_that_are_open(tmp_path):
    table_of(np.random.default_rng(0).normal([[0], [0.1], [-9]], size=(3, 30))).to_csv(
        tmp_path / "t.csv", index=False
    )
    data = run("analyze", tmp_path / "t.csv", "--arm", "arm", "--objectives", "x", "--json").json
    assert (data["status"], sorted(data["next_names"])) == (["open", "open", "out"], ["A"] * 5 + ["B"] * 5)
    assert data["remaining"] > 60


def test_an_analysis_needs_no_learner():
    script = "import sys, paretoopt.analysis.analyze; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not [name for name in loaded.split() if "learning.rules" in name or "learner" in name]
