"""A check that fires changes the inference. `benchmarks/defaults.py` measures the levels over many tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal, stats
from statsmodels.formula.api import ols

import paretoopt as po
from support.finished import UNKNOWN, analyzed, ends, table_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def width(result):
    return np.ptp(ends(result), axis=1)


def test_skew_widens_the_long_side_by_halls_transformation_and_leaves_the_other(rng):
    gaps = rng.lognormal(size=40)
    result = analyzed(table_of([gaps, np.full(40, 1.0)]), block="field")
    error, quantile = stats.sem(gaps), stats.t.isf(0.025, 39)
    gamma = stats.skew(gaps, bias=False) / 40**0.5
    t = optimize.brentq(lambda t: t + gamma * t**2 / 3 + gamma**2 * t**3 / 27 + gamma / 6 + quantile, -20, 0)
    np.testing.assert_allclose(ends(result)[0], gaps.mean() - 1 - error * np.array([quantile, t]))
    unblocked = analyzed(table_of([gaps, np.full(40, 1.0)]), minimize=True)
    np.testing.assert_allclose(ends(unblocked), ends(result))
    assert (result.notes, "approximately" in result.method) == ((), True)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_units_do_not_matter(rng, scale):
    table = table_of(rng.lognormal(size=(2, 6, 1)).repeat(8, axis=1) + rng.normal(0, 0.1, (2, 48, 1)))
    for options in ({}, {"block": "field"}):
        scaled = analyzed(table.assign(x=scale * table.x, shop=table.field // 8), **options)
        np.testing.assert_allclose(
            ends(scaled) / scale, ends(analyzed(table.assign(shop=table.field // 8), **options))
        )


def test_arms_of_two_rows_get_one_degree_of_freedom(rng):
    table = table_of(rng.normal(size=(2, 30)), np.arange(30) < np.array([[2], [30]]))
    error = np.linalg.norm(table.groupby("arm").x.sem())
    assert width(analyzed(table))[0] >= 2 * stats.t.isf(0.025, 1) * error * (1 - 1e-9)


@pytest.mark.parametrize("once", [True, False])
def test_autocorrelation_widens_and_a_random_walk_stays_open(rng, once):
    series = signal.lfilter([1], [1, -0.8], rng.normal(size=(2, 2000)))
    result, shuffled = (analyzed(table_of(x), once=once) for x in (series, rng.permuted(series, axis=1)))
    assert 2 < width(result) / width(shuffled) < 5  # The truth is 3.
    assert ("batches" in result.notes[0], shuffled.notes) == (True, ())
    declared = analyzed(table_of(series + np.array([[9], [0]])), once=once, noise=UNKNOWN)
    assert (declared.done, declared.proven) == (True, False)
    for walk in rng.normal(size=(10, 300)).cumsum(axis=1):
        assert not analyzed(table_of(walk.reshape(2, -1)), once=once).done


def test_one_arm_that_drifts_leaves_the_others_as_they_were(rng):
    values = rng.normal(3 * np.arange(5)[:, None], size=(5, 40))
    steady = analyzed(table_of(values))
    values[0] += np.linspace(0, 9, 40)
    result = analyzed(table_of(values))
    assert np.isinf(width(result)[:4]).all()
    np.testing.assert_allclose(width(result)[4:], width(steady)[4:], rtol=0.1)
    assert "--block" in result.notes[0]


def test_blocks_take_out_a_common_drift_but_not_one_of_the_difference(rng):
    walk = rng.normal(size=300).cumsum()
    common = analyzed(table_of(walk + rng.normal([[1], [0]], size=(2, 300))), block="field")
    assert (common.done, common.notes) == (True, ())
    assert not analyzed(table_of([walk - walk.mean() + 2, rng.normal(size=300)]), block="field").done


def test_a_threshold_allows_for_what_all_arms_share(rng):
    problem, noise = po.problems.Thresholding(0), rng.normal(0, 0.3, (2, 300))
    walk, shops = rng.normal(size=300).cumsum(), rng.permutation(300) % 10
    assert not analyzed(table_of(walk - walk.mean() + 3 + noise), block="field", problem=problem).done
    table = table_of(np.linspace(-2, 2.6, 10)[shops] + noise).assign(shop=np.tile(shops, 2))
    assert [analyzed(table, problem=problem, ignore=name).done for name in ("field", "shop")] == [False, True]


def test_items_listed_by_topic_widen_little(rng):
    values = rng.normal(size=(2, 800)) + np.outer([1, 0], np.repeat([-0.6, 0, 0.3, 0.6], 200))
    listed, mixed = (analyzed(table_of(x), block="field") for x in (values, rng.permutation(values, axis=1)))
    assert 1 < width(listed) / width(mixed) < 1.7


def test_copies_count_once(rng):
    results = rng.normal(size=(2, 8))
    copied = analyzed(table_of(rng.permuted(results.repeat(25, axis=1), axis=1)))
    assert width(copied) > 0.9 * width(analyzed(table_of(results), noise=UNKNOWN))
    assert "equal values count as one" in copied.notes[0]


def stores(rng, reused=False):
    """40 stores in two arms, each seen in 4 weeks, in no order."""
    store, week = np.indices((40, 4)).reshape(2, -1)
    sales = rng.normal(size=40)[store] + 3 * rng.normal(size=4)[week] + rng.normal(0, 0.5, 160)
    table = pd.DataFrame(
        {"arm": store // 20, "store": store % (20 if reused else 40), "week": week, "x": sales}
    )
    return table.sample(frac=1, random_state=0).sort_values("arm", kind="stable")


@pytest.mark.parametrize("reused", [False, True])
def test_a_column_of_units_is_found_beside_blocks(rng, reused):
    table = stores(rng, reused)
    found, named = analyzed(table, block="week"), analyzed(table, block="week", unit="store")
    assert "grouped by column 'store'" in found.notes[0]
    np.testing.assert_allclose(ends(found), ends(named))
    assert width(analyzed(table, block="week", ignore="store")) < 0.7 * width(found)
    assert (named.notes, "values of 'store' are independent" in named.method) == ((), True)


def test_units_are_their_means_and_with_blocks_have_the_sandwich_variance(rng):
    table = stores(rng)[3:]
    means = table.groupby("store", sort=False)[["arm", "x"]].mean().astype({"arm": int})
    for noise in (None, UNKNOWN, po.Bounded(-20, 20)):
        np.testing.assert_allclose(
            ends(analyzed(table, unit="store", noise=noise)), ends(analyzed(means, noise=noise))
        )
    table = stores(rng)
    fit = ols("x ~ arm + C(week)", table).fit(cov_type="cluster", cov_kwds={"groups": table.store})
    method, _ = analyzed(table, block="week", unit="store")._differences._methods[0]
    gap, error = method.estimates(np.array([1]), np.array([0]))
    assert (gap[0], error[0]) == (pytest.approx(fit.params["arm"]), pytest.approx(fit.bse["arm"], rel=0.02))


def test_an_outcome_that_correlates_changes_nothing(rng):
    retained = rng.random((2, 20000)) < [[0.2], [0.18]]
    table = table_of(retained)
    rounds, early = rng.poisson(5 + 40 * retained * rng.exponential(size=(2, 20000))), rng.random((2, 20000))
    result = analyzed(table.assign(rounds=rounds.ravel(), day_1=1 * (early < 0.4 + 0.3 * retained).ravel()))
    assert (result.proven, result.notes, result.advice) == (True, (), None)
    np.testing.assert_array_equal(ends(result), ends(analyzed(table)))


def test_a_count_that_each_run_measured_is_no_unit(rng):
    calls = rng.poisson(rng.gamma(2, [[8], [12], [20]], (3, 300)))
    table = table_of(0.1 * calls + rng.normal(0, 0.1, (3, 300)))
    result = analyzed(table.assign(calls=calls.ravel()), block="field")
    np.testing.assert_array_equal(ends(result), ends(analyzed(table, block="field")))


DAYS = pd.DataFrame(
    {
        "day": [1, 1, 2, 2],
        "arm": ["old", "new"] * 2,
        "n": [90000, 10000, 50000, 50000],
        "x": [1800, 170, 2500, 2250],
    }
)


def test_simpsons_paradox_certifies_nothing_until_the_days_are_blocks(rng):
    mixed = analyzed(DAYS, count="n")
    assert (mixed.done, "--block day" in " ".join(mixed.notes)) == (False, True)
    assert mixed.answer_names == ("old",)
    late = pd.concat([DAYS, pd.DataFrame({"day": [3], "arm": "new", "n": 9000, "x": 800})])
    assert analyzed(late, count="n").answer_names == ("old",)
    result = analyzed(DAYS, count="n", block="day")
    assert (result.done, result.answer_names, "of 'day' alone" in result.method) == (True, ("old",), True)
    rates = DAYS.x / DAYS.n
    radius = stats.norm.isf(0.025) * np.sqrt((rates * (1 - rates) / DAYS.n).sum()) / 2
    np.testing.assert_allclose(ends(result)[0], [0.004 - radius, 0.004 + radius], rtol=1e-3)
    visitors = DAYS.loc[DAYS.index.repeat(DAYS.n // 10)]
    visitors = visitors.assign(x=1 * (visitors.groupby(level=0).cumcount() < visitors.x // 10))
    assert not analyzed(visitors.sample(frac=1, random_state=0)).done
    assert analyzed(visitors.sample(frac=1, random_state=0), ignore="day").answer_names == ("new",)


def test_a_ramp_over_many_days_is_not_taken_for_a_lead(rng):
    share, rate = np.linspace(0.02, 0.98, 60), np.linspace(0.02, 0.06, 60)
    n = np.concatenate([20000 * (1 - share), 20000 * share]).round().astype(int)
    table = pd.DataFrame({"arm": np.arange(120) // 60, "n": n, "x": rng.binomial(n, np.tile(rate, 2))})
    table = table.assign(day=np.arange(120) % 60).sample(frac=1, random_state=0)
    assert [analyzed(table, count="n", **options).done for options in ({}, {"ignore": "day"})] == [
        False,
        True,
    ]


def test_a_property_of_the_arms_groups_nothing(rng):
    table = table_of(rng.normal([[0], [3], [6]], size=(3, 20)))
    result = analyzed(table.assign(family=table.arm.replace({"B": "A"})))
    assert (result.done, result.notes) == (True, ())


def test_blocks_whose_differences_vary_more_than_their_counts_allow_are_the_samples():
    result = analyzed(DAYS.assign(x=[1800, 190, 2500, 1500]), count="n", block="day")
    assert (result.done, "each block counts as one sample" in result.notes[0]) == (False, True)


def test_summary_rows_that_vary_too_much_are_the_samples_of_a_ratio(rng):
    visits = 1 + rng.poisson(20, 600)
    table = pd.DataFrame(
        {"arm": np.arange(600) // 300, "n": visits, "x": rng.binomial(visits, rng.beta(1, 4, 600))}
    )
    sums = table.groupby("arm").transform("sum")
    error = np.linalg.norm((table.x - table.n * sums.x / sums.n) / sums.n)
    for options in ({}, {"totals": "x"}, {"noise": po.Bernoulli()}, {"noise": po.Poisson(), "totals": "x"}):
        result = analyzed(table, count="n", **options)
        assert width(result)[0] == pytest.approx(2 * 1.97 * error, rel=0.02)
        np.testing.assert_allclose(result.means[:, 0], (sums.x / sums.n)[[0, 599]])
        assert "approximately" in result.method
    alike = table.assign(x=rng.binomial(visits, 0.2))
    np.testing.assert_allclose(
        ends(analyzed(alike, count="n")), ends(analyzed(alike.groupby("arm").sum(), count="n"))
    )


def test_one_total_an_arm_needs_a_model():
    table = pd.DataFrame({"arm": ["A", "B"], "n": [100, 50], "x": [900, 100]})
    result = analyzed(table, count="n", totals="x")
    assert (result.done, "--totals" in result.advice) == (False, True)
    for noise in (po.Poisson(), po.Gaussian(2)):
        assert analyzed(table, count="n", totals="x", noise=noise).proven


def test_folds_have_nadeau_and_bengios_variance(rng):
    scores = rng.normal(0.8, 0.02, (2, 30))
    radius = stats.t.isf(0.025, 29) * np.sqrt((1 / 30 + 1 / 9) * np.var(scores[0] - scores[1], ddof=1))
    result = analyzed(table_of(scores), block="field", folds=10, noise=UNKNOWN)
    assert width(result)[0] == pytest.approx(2 * radius)
    assert ("approximately" in result.method, "Nadeau" in result.method) == (True, True)
    sums = pd.DataFrame({"arm": ["A", "B"], "x": [0.8, 0.7], "sd": 0.02})
    plain, folded = (analyzed(sums, count=10, sd="sd", folds=folds) for folds in (None, 10))
    assert width(folded) / width(plain) == pytest.approx((1 + 10 / 9) ** 0.5)


@pytest.mark.parametrize("design", [{"block": "task"}, {"unit": "task"}])
def test_a_few_tasks_leave_room_for_one_on_which_a_model_fails(rng, design):
    table = table_of(rng.random((2, 1000)) < [[0.88], [0.8]])
    result = analyzed(table.assign(task=table.field // 100), **design)
    assert ends(result)[0, 0] < 0.797 - 0.8
    assert "10 of them" in result.advice
    assert analyzed(table.assign(task=table.field // 10), **design).done


def test_a_rate_in_incomplete_blocks_is_shown_as_it_was_seen(rng):
    right = rng.random((3, 400)) < np.where(np.arange(400) < 200, 0.1, 0.9)
    table = table_of(right, np.arange(400) < np.array([[200], [400], [400]]))
    for result in (analyzed(table, block="field"), analyzed(table.assign(x=table.x + 0.5), block="field")):
        assert ((result.low < result.means) & (result.means < result.high)).all()
    assert analyzed(table, block="field").means[0, 0] == pytest.approx(right[0, :200].mean())


@pytest.mark.parametrize("once", [True, False])
@pytest.mark.parametrize(
    ("noise", "draw"),
    [
        (po.Gaussian(0.3), lambda rng: rng.normal(size=(2, 60))),
        (UNKNOWN, lambda rng: rng.lognormal(size=(2, 60))),
        (po.Poisson(), lambda rng: rng.negative_binomial(2, 0.1, (2, 60))),
    ],
    ids=["spread", "skew", "bursts"],
)
def test_a_refuted_model_is_as_if_undeclared(rng, noise, draw, once):
    table = table_of(draw(rng) * [[9], [1]] + [[90], [0]])
    result = analyzed(table, noise=noise, once=once)
    np.testing.assert_array_equal(ends(result), ends(analyzed(table, once=once)))
    assert (result.done, result.proven, "set aside" in result.notes[0]) == (True, False, True)


def test_summaries_refute_a_sigma_too():
    sums = pd.DataFrame({"arm": ["A", "B"], "x": [10, 10.5], "sd": 4.0})
    assert analyzed(sums, count=100, sd="sd", noise=po.Gaussian(4)).notes == ()
    assert not analyzed(sums, count=100, sd="sd", noise=po.Gaussian(1)).done


def test_an_arm_of_nothing_but_zeros_stays_open_until_it_has_a_range(rng):
    table = table_of([np.zeros(60), rng.normal(3, 0.3, 60)])
    result = analyzed(table)
    assert (result.status, "--noise clipped" in result.notes[0]) == (("open", "open"), True)
    assert analyzed(table, noise=po.Bounded(0, 5, clip=True)).proven
    assert not analyzed(table, noise=po.Bounded(0, 500, clip=True)).done


@pytest.mark.parametrize("design", [{}, {"once": False}, {"block": "field", "folds": 10}])
def test_an_arm_whose_crash_has_not_come_does_not_win(rng, design):
    table = table_of(rng.normal([[0.9], [0.88]], 0.001, (2, 20)))
    with pytest.raises(ValueError, match="needs a range"):
        analyzed(table, failed=0, **design)
    assert not analyzed(table, failed=0, noise=po.Bounded(0, 1), **design).done


@pytest.mark.parametrize("name", ["task", "Dataset", "benchmark_name"])
def test_counts_of_a_few_tasks_are_judged_as_their_rows_are(rng, name):
    rows = table_of(rng.random((2, 1000)) < [[0.88], [0.8]])
    rows[name] = rows.pop("field") // 100
    counts = rows.groupby(["arm", name], as_index=False).x.sum()
    result = analyzed(counts, count=100, block=name)
    assert (result.done, "10 of them" in result.advice) == (False, True)
    np.testing.assert_allclose(ends(result), ends(analyzed(rows, block=name)))


def test_the_order_of_shared_items_is_no_drift(rng):
    table = table_of(np.linspace(0, 2, 400) + rng.normal([[0.6], [0]], size=(2, 400)))
    assert not analyzed(table).done
    result = analyzed(table.rename(columns={"field": "item"}))
    assert (result.done, result.notes) == (True, ())
    apart = table_of(np.outer([1, -1], np.linspace(0, 2, 400)) + rng.normal(size=(2, 400)))
    assert not analyzed(apart.rename(columns={"field": "item"})).done


def test_a_skew_that_chance_explains_widens_nothing(rng):
    gaps = rng.normal(size=40)
    result = analyzed(table_of([gaps, np.ones(40)]), block="field")
    assert width(result)[0] == pytest.approx(2 * stats.t.isf(0.025, 39) * stats.sem(gaps))


@pytest.mark.parametrize("once", [True, False])
def test_t_for_units_of_unequal_size_is_not_proven(rng, once):
    table = table_of(rng.normal([[9], [0]], size=(2, 60)))
    table["store"] = table.field // 3
    results = [analyzed(rows, unit="store", noise=UNKNOWN, once=once) for rows in (table, table[1:])]
    assert [(result.done, result.proven) for result in results] == [(True, True), (True, False)]


def test_shares_that_may_be_rounded_prove_nothing():
    sums = pd.DataFrame({"arm": ["A", "B"], "x": [0.19, 0.18]})
    assert not analyzed(sums, count=45000).proven
    assert analyzed(sums.assign(x=[8550, 8100]), count=45000).proven


@pytest.mark.parametrize("design", [{}, {"unit": "fold"}, {"block": "seed"}, {"block": "seed", "folds": 10}])
def test_folds_are_asked_for_whatever_the_blocks(rng, design):
    table = table_of(rng.normal([[0.9], [0.8]], 0.01, (2, 100)))
    table = table.assign(seed=table.field // 10, fold=table.pop("field") % 10)
    with pytest.raises(ValueError, match=r"--block (seed,)?fold and --folds N"):
        analyzed(table, **design)
    assert analyzed(table, **design | {"folds": 0}).done
    assert "Nadeau" in analyzed(table, block="fold", folds=10).method
    assert analyzed(table.rename(columns={"seed": "task"}), block="task").done


@pytest.mark.parametrize("design", [{}, {"block": "item"}])
def test_three_seeds_are_three_samples(rng, design):
    runs = np.array([[1.0, -0.6, 0.8], [0.3, -0.9, 0.2]])[:, rng.permutation(3)].repeat(50, axis=1)
    table = table_of(runs * [[1], [-1]] + rng.normal(0, 0.1, (2, 150))).sample(frac=1, random_state=0)
    table = table.assign(seed=table.field // 50, item=table.pop("field") % 50)
    assert [analyzed(table, **design, ignore=names).done for names in ([], ["seed"])] == [False, True]
