"""Each method's figures, against statsmodels or SciPy."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multicomp import pairwise_tukeyhsd
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.rates import confint_poisson
from statsmodels.stats.rates import test_poisson_2indep as poisson_test
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

import paretoopt as po
from paretoopt.analysis.methods.quantiles import dunnett_quantile, tukey_quantile
from paretoopt.problems import BeatsControl
from support.finished import UNKNOWN, analyzed, ends, table_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def columns(table, name="x"):
    return [group[name] for _, group in table.groupby("arm")]


def uneven(rng):
    return table_of(rng.normal(size=(4, 9, 2)) * [1, 30], np.arange(9) < np.array([[3], [5], [9], [9]]))


def in_blocks(rng, keep=None, shape=(4, 8)):
    return table_of(rng.normal(size=shape) + 5 * rng.normal(size=shape[1]), keep)


def test_welch_with_the_smaller_arms_freedom_and_a_minimised_objective_in_its_own_sign(rng):
    table = uneven(rng)
    result = analyzed(table, minimize=["y"], noise=UNKNOWN)
    expected = [
        stats.t.interval(
            1 - 0.05 / 12,
            min(len(a), len(b)) - 1,
            a[name].mean() - b[name].mean(),
            CompareMeans.from_data(a[name], b[name]).std_meandiff_separatevar,
        )
        for a, b in combinations(columns(table, ["x", "y"]), 2)
        for name in "xy"
    ]
    np.testing.assert_allclose(ends(result), expected, rtol=1e-8)
    assert result.differences.iloc[3, :3].tolist() == ["A", "C", "y"]
    means = [DescrStatsW(column).tconfint_mean(0.05 / 8) for column in columns(table, "y")]
    np.testing.assert_allclose(np.column_stack([result.low[:, 1], result.high[:, 1]]), means)


def test_tukey_and_kramer(rng):
    table = uneven(rng)[lambda t: t.arm < "D"]
    found = analyzed(table, pooled=True).differences.query("objective == 'y'")
    expected = pairwise_tukeyhsd(table.y, table.arm, alpha=0.025).confint
    np.testing.assert_allclose(found[["high", "low"]], -expected, rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_tukeys_quantile_leaves_its_risk_and_is_conservative_where_scipy_is_not_precise():
    assert stats.studentized_range.sf(2**0.5 * tukey_quantile(0.025, 58, 399), 58, 399) == pytest.approx(
        0.025
    )
    assert tukey_quantile(0.05 / 30, 1000, 39000) == pytest.approx(5.878966)
    assert tukey_quantile(1e-12, 5, 20) == pytest.approx(stats.t.isf(1e-12 / 20, 20))


BALANCED = ~np.eye(4, dtype=bool)
HOLES = np.arange(32).reshape(4, 8) % 5 > 0


@pytest.mark.parametrize(
    "keep", [np.ones((4, 8), bool), BALANCED, HOLES], ids=["complete", "balanced", "holes"]
)
def test_two_way_analysis_of_variance(rng, keep):
    table = in_blocks(rng, keep, keep.shape)
    result = analyzed(table, block="field", pooled=True)
    fit = ols("x ~ 0 + arm + C(field, Sum)", table).fit()
    tests = fit.t_test([f"arm[{a}] - arm[{b}]" for a, b in combinations("ABCD", 2)])
    multiple = (
        stats.t.isf(0.05 / 12, fit.df_resid) if keep is HOLES else tukey_quantile(0.05, 4, fit.df_resid)
    )
    np.testing.assert_allclose(ends(result), tests.effect[:, None] + multiple * np.outer(tests.sd, [-1, 1]))
    np.testing.assert_allclose(result.means[:, 0], fit.params[:4])
    assert ("Tukey" in result.method) == (keep is not HOLES)


@pytest.mark.parametrize("dense", [0, 2], ids=["dense", "sparse"])
@pytest.mark.parametrize("keep", [None, HOLES], ids=["complete", "holes"])
def test_paired_t_on_the_shared_blocks_whatever_the_offset(rng, keep, dense, monkeypatch):
    monkeypatch.setattr("paretoopt.analysis.blocks._DENSE", dense)
    table = in_blocks(rng, keep)
    wide = table.pivot(index="field", columns="arm", values="x")
    gaps = [(wide[a] - wide[b]).dropna() for a, b in combinations("ABCD", 2)]
    expected = [DescrStatsW(gap).tconfint_mean(0.05 / 6) for gap in gaps]
    shifted = table.assign(x=table.x + 1e7 * (1 + table.field))
    np.testing.assert_allclose(ends(analyzed(shifted, block="field", noise=UNKNOWN)), expected, atol=1e-5)


def test_repeated_rows_of_a_block_count_as_their_mean(rng):
    table = in_blocks(rng)
    twice = pd.concat([table.assign(x=table.x + 1), table.assign(x=table.x - 1)])
    for pooled in (False, True):
        options = {"block": "field", "pooled": pooled, "noise": UNKNOWN}
        result = analyzed(twice, **options)
        np.testing.assert_allclose(ends(result), ends(analyzed(table, **options)))
        assert (result.samples, "approximate" in result.method) == (64, False)
    assert "approximate" in analyzed(twice[1:], **options).method


def test_a_control_is_compared_by_dunnetts_method(rng):
    table = uneven(rng).drop(columns="y")
    result = analyzed(table, problem=BeatsControl("C"), pooled=True)
    a, b, c, d = columns(table)
    expected = stats.dunnett(a, b, d, control=c, random_state=0).confidence_interval()
    np.testing.assert_allclose(ends(result), np.transpose(expected), atol=3e-3)
    assert (result.differences.b.tolist(), "Dunnett" in result.method) == (["C"] * 3, True)
    own_variances = analyzed(table, problem=BeatsControl("C"), noise=UNKNOWN)
    np.testing.assert_allclose(
        ends(own_variances)[2],
        stats.t.interval(1 - 0.05 / 3, 8, d.mean() - c.mean(), np.hypot(d.sem(), c.sem())),
    )


@pytest.mark.parametrize(("arms", "freedom", "tabled"), [(2, 5, 3.03), (5, 20, 2.73), (9, 120, 2.73)])
def test_dunnetts_quantile_is_that_of_his_table(arms, freedom, tabled):
    assert dunnett_quantile(0.05, np.full(arms, 0.5), freedom) == pytest.approx(tabled, abs=0.006)


def test_dunnett_in_complete_blocks(rng):
    table = in_blocks(rng)
    error = ols("x ~ arm + C(field)", table).fit().bse["arm[T.B]"]
    result = analyzed(table, problem=BeatsControl("A"), block="field", pooled=True)
    np.testing.assert_allclose(
        np.ptp(ends(result), axis=1) / 2, error * dunnett_quantile(0.05, np.full(3, 0.5), 21)
    )


def test_a_cone_is_judged_on_its_own_rows_and_summaries_assume_the_worst_correlation(rng):
    table, cone = table_of(rng.normal(size=(2, 9, 2))), po.ParetoFront(["y"], cone=[[1, 0.5], [0, 1]])
    scores = table.assign(x=table.x - 0.5 * table.y)
    result = analyzed(table, problem=cone, noise=UNKNOWN)
    np.testing.assert_allclose(ends(result), ends(analyzed(scores, noise=UNKNOWN)))
    np.testing.assert_allclose(ends(analyzed(table, problem=cone)), ends(analyzed(scores)))
    assert result.differences.objective.tolist() == ["1·x -0.5·y", "y"]
    sums = table.groupby("arm")[["x", "y"]].agg(["mean", "std"])
    sums["n", ""] = 9
    sds = {"x_mean": "x_std", "y_mean": "y_std"}
    wider = po.analyze(
        sums, count="n", sd=sds, noise=UNKNOWN, problem=po.ParetoFront(["y_mean"], cone=cone.cone)
    )
    assert ends(wider)[0, 0] < ends(result)[0, 0] < ends(result)[0, 1] < ends(wider)[0, 1]
    np.testing.assert_allclose(ends(wider)[1], ends(result)[1])


@pytest.mark.parametrize(
    ("noise", "variance"),
    [
        (po.Gaussian([1, 2]), 5),
        (po.Gaussian([1, 2], independent=False), 9),
        (po.Gaussian(cov=[[1, -1], [-1, 4]]), 3),
    ],
)
def test_a_declared_variance(rng, noise, variance):
    result = analyzed(
        table_of(rng.normal(size=(2, 4, 2))), noise=noise, problem=po.ParetoFront(cone=[[1, 1]])
    )
    assert np.ptp(ends(result)) / 2 == pytest.approx(stats.norm.isf(0.025) * (variance / 2) ** 0.5)


def counts(x, y, n=30, m=20, **options):
    table = pd.DataFrame({"arm": ["A", "B"], "n": [n, m], "x": [x, y]})
    return po.analyze(table, count="n", **options)


def test_a_large_test_of_two_rates_from_its_counts():
    result = counts(8502, 8279, 44700, 45489)
    assert (result.answer_names, result.proven, result.notes) == (("A",), True, ())
    assert (100 * result.differences.iloc[0, 3:].astype(float)).round(2).tolist() == [0.82, 0.31, 1.33]
    exact = proportion_confint([8502, 8279], [44700, 45489], 0.025, "beta")
    np.testing.assert_allclose([result.low[:, 0], result.high[:, 0]], exact)


@pytest.mark.parametrize("minimize", [False, True])
def test_a_lead_in_a_rate_is_certified_just_where_the_exact_test_rejects(minimize):
    for x in range(11, 18):
        rejects = stats.fisher_exact([[x, 30 - x], [4, 16]], alternative="greater").pvalue <= 0.025
        assert counts(x, 4, minimize=minimize).proven == rejects
        rejects = poisson_test(x + 2, 30, 4, 20, method="exact-cond", alternative="larger").pvalue <= 0.025
        events = counts(x + 2, 4, minimize=minimize, noise=po.Poisson())
        assert events.proven == rejects
        right = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [x, 5, 30, 10], axis=0).T
        paired = analyzed(table_of(right), block="field", minimize=minimize)
        assert (paired.proven, paired.notes) == (mcnemar([[30, x], [5, 10]]).pvalue <= 0.05, ())
    assert (paired.answer, rejects) == ((int(minimize),), True)
    np.testing.assert_allclose(
        [events.low[1, 0], events.high[1, 0]], confint_poisson(4, 20, "exact-c", 0.025)
    )


def test_a_margin_on_a_rate_and_an_undeclared_law_are_not_called_proven(rng):
    by_margin = counts(28, 4, problem=BeatsControl("B", margin=0.1))
    by_welch = analyzed(table_of(rng.normal([[0], [9]], size=(2, 9))))
    for result in (by_margin, by_welch):
        assert (result.done, result.proven, "approximate" in result.method) == (True, False, True)


def test_no_spread_is_no_proof_and_a_tie_is_no_lead():
    table = table_of(np.tile([[0.1], [0.1], [0.3]], 7), np.arange(7) < np.array([[3], [7], [7]]))
    for options in ({}, {"pooled": True}, {"block": "field"}, {"block": "field", "pooled": True}):
        result = analyzed(table, **options)
        assert (result.status, result.proven) == (("out", "out", "in"), False)
        refuted = analyzed(table, noise=UNKNOWN, **options)
        assert (refuted.status, refuted.proven, "no spread" in refuted.notes[0]) == (
            result.status,
            False,
            True,
        )
        assert analyzed(table, minimize=True, **options).status == ("open", "open", "out")
        exact = analyzed(table, minimize=True, noise=po.Gaussian(0), **options)
        assert (exact.status, exact.proven, exact.notes) == (("in", "in", "out"), True, ())


def test_one_row_of_an_arm_needs_a_pooled_variance(rng):
    table = table_of(rng.normal([[0], [9], [50]], size=(3, 6)), np.arange(6) < np.array([[6], [6], [1]]))
    result = analyzed(table)
    assert (result.status, result.high[2, 0]) == (("out", "open", "open"), np.inf)
    assert "'C'" in result.advice
    assert analyzed(table, pooled=True, noise=UNKNOWN).proven
    assert "No sample is left" in analyzed(table.query("field == 0"), pooled=True).advice
    assert analyzed(table.query("arm == 'C'"), pooled=True).status == ("in",)
    assert analyzed(table.query("arm == 'A'"), pooled=True).differences.empty


def test_a_risk_too_small_for_the_quantile_settles_nothing(rng):
    assert analyzed(table_of(rng.normal(size=(3, 8, 2))), delta=1e-300).status == ("open",) * 3


@pytest.mark.parametrize("pooled", [False, True])
def test_arms_that_no_blocks_link_are_not_compared(rng, pooled):
    apart = np.kron(np.eye(2), np.ones((2, 5))) > 0
    table = table_of(rng.normal([[0], [9], [100], [109]], size=(4, 10)), apart)
    result = analyzed(table, block="field", pooled=pooled)
    assert result.status == ("out", "open", "out", "open")
    assert "'A', 'B' with 'C', 'D'" in result.advice
    assert np.isinf(ends(result)[1]).all()
    with pytest.raises(ValueError, match="no two arms share"):
        analyzed(table.query("arm in ['A', 'C']"), block="field", pooled=pooled)


def test_misfit_is_noted_in_the_residuals_and_not_in_the_blocks_effects(rng):
    values = rng.normal(size=(4, 60)) + np.exp(np.linspace(0, 6, 60))
    assert analyzed(table_of(values), block="field", pooled=True).notes == ()
    uneven = table_of(values + 4 * rng.normal(size=60) * [[0], [1], [0], [0]])
    result = analyzed(uneven, block="field", pooled=True)
    (note,) = result.notes
    assert "arm 'B'" in note
    assert "not pooled" in note
    np.testing.assert_allclose(ends(result), ends(analyzed(uneven, block="field")))
    values[2, 7] += 30
    assert "residuals" in analyzed(table_of(values), block="field", noise=UNKNOWN).notes[0]
