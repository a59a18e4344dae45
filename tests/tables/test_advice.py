"""What is ambiguous is refused by name, and the flags that the refusal offers give the right result."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.problems import ConstrainedParetoFront
from support.advice import advice, refusal, result, saved
from support.command import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def trial(**columns):
    """Arm good leads arm bad by 5 standard deviations."""
    gain = np.random.default_rng(0).normal(np.repeat([5, 0], 12)).round(2)
    return pd.DataFrame({"arm": np.repeat(["good", "bad"], 12), **columns, "net gain": gain})


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (np.random.default_rng(1).permutation(24) + 100, "holds whole numbers"),
        (np.tile([-1.0, 0.0, 1.0], 8), "holds whole numbers"),
        (np.repeat([32, 64], 12), "is constant within each arm"),
        (np.repeat([0.01, 0.1], 12), "is constant within each arm"),
        (np.repeat([False, True], 12), "is constant within each arm"),
    ],
)
def test_a_label_or_a_setting_is_no_objective_unless_it_is_named(cells, reason):
    file = saved(trial(plot=cells))
    assert f"column 'plot' {reason}" in refusal(file, "--once")
    without, including = advice(file, "--once")
    for flags in (without, "--ignore plot"):
        data = result(file, f"--once {flags}")
        assert (data["objectives"], data["status"]) == (["net gain"], ["in", "out"])
    for flags in (including, "--minimize Plot", "--epsilon plot=1", "--require 'plot<=500'"):
        assert result(file, f"--once {flags}")["objectives"] == ["plot", "net gain"]


@pytest.mark.parametrize(
    "argument",
    [
        {"minimize": ["days"]},
        {"minimize": np.array(["days"])},
        {"problem": po.ParetoFront(epsilon={"days": 1, "net gain": 0})},
        {"problem": ConstrainedParetoFront([0, 1], 9, on=["days"])},
        {"noise": {"days": po.Poisson(), "net gain": po.Gaussian(1)}},
    ],
)
def test_any_argument_may_name_an_objective(argument):
    table = trial(days=np.random.default_rng(1).poisson(9, 24))
    with pytest.raises(ValueError, match="column 'days' holds whole numbers"):
        po.analyze(table, once=True)
    assert po.analyze(table, once=True, **argument).objectives == ("days", "net gain")


def test_what_can_only_be_a_result_needs_no_name():
    assert result(saved(trial(passed=np.tile([0, 1], 12))), "--once")["objectives"] == ["passed", "net gain"]
    assert result(saved("arm,clicks\na,3\na,5\nb,9\nb,7\n"), "--once")["means"] == [[4], [8]]


def test_the_advice_does_not_make_an_objective_of_a_guardrail():
    file = saved(trial(plot=np.arange(24), days=np.tile([3, 5, 4], 8)))
    assert advice(file, "--require 'days<9'")[0] == "--objectives 'net gain'"


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("time_unit", "ns us"),
        ("Unit", "ops/s ms/op"),
        ("in", "KiB MiB"),
        ("currency", "EUR CHF"),
        ("TimeUnit", "nanos micros"),
        ("unit", "NS US"),
    ],
)
def test_a_column_of_several_units_is_refused(name, units):
    new, old = units.split()
    file = saved(f"arm,time,{name}\nnew,950,{new}\nold,1.9,{old}\n")
    assert f"column '{name}' gives several units" in refusal(file, "--objectives time")
    assert f"column '{name}' gives several units" in run("solve", file).err


def test_durations_with_their_own_units_are_compared_rightly():
    assert result(saved("arm,time\nnew,950ns\nold,1.9us\n"))["means"] == [[950e-9], [1.9e-6]]


def test_what_only_resembles_several_units_is_read():
    for columns in (
        {"unit": "ms"},
        {"unit": np.tile(["ICU", "ward"], 12)},
        {"size": np.tile(["s", "m"], 12)},
        {"dose": 5, "dose_unit": np.tile(["mg", "g"], 12)},
    ):
        assert result(saved(trial(**columns)), "--objectives 'net gain' --once")["status"] == ["in", "out"]
    long = "arm,what,value,unit\na,time,1.5,ms\na,size,3,MB\nb,time,2.5,ms\nb,size,4,MB\n"
    assert result(saved(long), "--metric what --value value")["means"] == [[1.5, 3], [2.5, 4]]
    assert "several units" in refusal(saved(long.replace("4,MB", "4,GB")), "--metric what --value value")


@pytest.mark.parametrize("name", ["sem", "SE", "Std. Error", "mean_stderr"])
def test_a_standard_error_is_not_taken_for_a_standard_deviation(name):
    file = saved(f"arm,mean,{name},n\na,10.0,0.2,400\nb,10.1,0.2,400\n")
    for flags in ("", "--count n", "--count n --objectives mean"):
        (more,) = advice(file, flags)
        data = result(file, f"{flags} {more}")
        (interval,) = data["differences"]
        assert data["status"] == ["open", "open"]
        assert sorted(np.abs([interval["low"], interval["high"]]).round(2)) == [0.46, 0.66]
    assert advice(file, f"--count n --sd 'mean={name}'")[0].startswith("--se ")


def test_each_spread_is_matched_with_its_mean():
    file = saved("arm,ms_mean,ms_std,mb,mb_se\na,3.5,1,7.5,0.1\nb,4.5,2,8.5,0.2\n")
    assert advice(file) == ["--count N --objectives ms_mean,mb --sd ms_mean=ms_std --se mb=mb_se"]
    assert result(file, advice(file)[0].replace(" N ", " 9 "))["counts"] == [9, 9]


def test_numbers_of_successes_are_offered_their_count():
    file = saved("arm,visitors,sales\na,1000,30\nb,500,50\n")
    assert result(file, *advice(file))["means"] == [[0.03], [0.1]]


def test_a_day_or_a_time_is_no_number_of_successes():
    file = saved("day,arm,n,y\n1,old,900,18\n1,new,100,17\n2,old,500,25\n2,new,500,22\n")
    assert advice(file, "--count n")[0] == "--objectives y"
    file = saved("arm,time,iterations\na,100,1000\nb,20,100\n")
    assert advice(file, "--count iterations") == ["--totals time"]


def test_a_count_is_a_number_unless_a_column_has_that_name():
    assert result(saved("arm,x\na,3\nb,4\n"), "--count 10")["counts"] == [10, 10]
    assert result(saved("arm,x,10\na,3,20\nb,4,30\n"), "--count 10 --header-row 1")["counts"] == [20, 30]
    for count in ("0", "2.5", "-3"):
        assert "whole number" in refusal(saved("arm,x\na,3\nb,4\n"), f"--count={count}")


def test_a_total_is_divided_by_its_count():
    iterations = np.repeat([1000, 100], 6) + np.tile(np.arange(6), 2)
    each = np.repeat([1.0, 2.0], 6) + np.random.default_rng(0).normal(0, 0.01, 12)
    table = {"arm": np.repeat(["quick", "slow"], 6), "iterations": iterations, "total_ms": iterations * each}
    file = saved(pd.DataFrame(table))
    for flags in ("", "--objectives total_ms", "--count iterations"):
        data = result(file, f"--minimize total_ms {flags} {advice(file, flags)[0]}")
        np.testing.assert_allclose(data["means"], [[1], [2]], atol=0.02)
        assert data["answer_names"] == ["quick"]
    assert result(file, advice(file)[1])["means"][0][0] > 900
    file = saved(pd.DataFrame(table).rename(columns={"total_ms": "ms"}))
    assert result(file, f"--minimize ms {advice(file)[0]}")["answer_names"] == ["quick"]


def scored_twice(name="filter", values=("strict", "flexible")):
    """Arm a is far better under the first value, and b a little better under the second."""
    arm, item, way = np.indices((2, 40, 2)).reshape(3, -1)
    score = np.array([[0.9, 0.6], [0.2, 0.8]])[arm, way] + np.random.default_rng(0).normal(0, 0.05, 160)
    return pd.DataFrame(
        {"arm": np.array(["a", "b"])[arm], "item": item, name: np.take(values, way), "x": score}
    )


@pytest.mark.parametrize("design", ["--block item", "--unit item", "--once"])
@pytest.mark.parametrize("values", [("strict", "flexible"), (0, 5)])
def test_variants_of_one_sample_are_not_averaged(design, values):
    file = saved(scored_twice(values=values))
    assert "column 'filter'" in refusal(file, f"{design} --objectives x")
    as_arms, as_objectives, averaged = advice(file, f"{design} --objectives x")
    assert result(file, f"{design} --objectives x {as_arms}")["answer_names"] == [f"arm=a filter={values[0]}"]
    assert result(file, f"{design} {as_objectives}")["answer_names"] == ["a", "b"]
    assert result(file, f"{design} --objectives x {averaged}")["answer_names"] == ["a"]


@pytest.mark.parametrize(("name", "values"), [("seed", (17, 42)), ("Run", ("p", "q")), ("k", (1, 2))])
def test_replicates_are_averaged(name, values):
    assert result(saved(scored_twice(name, values)), "--block item --objectives x")["counts"] == [80, 80]


def with_rows(table, *extra):
    return pd.concat([table, pd.DataFrame(extra, columns=table.columns)])


@pytest.mark.parametrize(
    "table",
    [
        with_rows(trial(), ["good_mean", 5], ["good_stddev", 1], ["good_cv", 0.2], ["bad_mean", 0]),
        with_rows(trial(), ["good (median)", 5], ["bad (median)", 0]),
        with_rows(trial(), ["Total", 1000], ["Total", 2000]),
        with_rows(trial(), ["Average", 17]).iloc[::-1],
        with_rows(trial(site="north"), ["good", "Total", 70], ["bad", "Total", 3]),
        with_rows(trial(rep=np.arange(24)), ["good", "mean", 5]),
        with_rows(trial(kind=""), ["good", "mean", 5], ["good", "stddev", 1]),
    ],
)
def test_rows_of_aggregates_are_refused_with_the_rows_to_skip(table):
    file, flags = saved(table), "--arm arm --objectives 'net gain'"
    data = result(file, f"{flags} {advice(file, flags)[0]}")
    assert (sorted(data["arms"]), data["counts"]) == (["bad", "good"], [12, 12])


def test_all_rows_to_skip_are_listed():
    file = saved("arm,x\n" + "".join(f"a{k},1.5\na{k},2.5\na{k}_mean,2\n" for k in range(30)))
    assert result(file, f"--once {advice(file)[0]}")["counts"] == [2] * 30


def test_aggregates_alone_are_refused():
    assert "all aggregates" in refusal(saved("arm,x\na_mean,2.5\na_stddev,1\nb_mean,3\nb_stddev,1\n"))


@pytest.mark.parametrize("arms", [("mean", "knn"), ("pool", "pool_max"), ("total knee", "partial knee")])
def test_an_arm_may_be_named_like_an_aggregate(arms):
    assert result(saved(trial().assign(arm=np.repeat(arms, 12))), "--once")["status"] == ["in", "out"]


@pytest.mark.parametrize("name", ["fold", "CV split", "fold_id"])
def test_blocks_that_may_be_folds_are_asked_about(name):
    file = saved(trial(**{name: np.tile(np.arange(12), 2)}))
    assert advice(file, f"--block '{name}'") == ["--folds N"]
    for folds in (0, 12):
        assert result(file, f"--block '{name}' --folds {folds}")["status"] == ["in", "out"]


@pytest.mark.parametrize("cell", ["Inf", "inf", "+Infinity", "∞"])
def test_infinity_is_the_failed_value_or_the_limit(cell):
    file = saved(f"arm,s\na,1.5\na,{cell}\nb,2\nb,3\n")
    clipped = advice(file)[0].replace("LOW:HIGH", "0:60")
    assert "row 3: 's' is not a finite number" in refusal(file)
    assert result(file, f"--once {clipped}")["means"] == [[30.75], [2.5]]
    assert result(file, "--once --failed s=8.5 --noise bounded:0:10")["means"] == [[5], [2.5]]
    assert "not a finite number" in refusal(file, "--noise bounded:0:10")
    assert result(saved("arm,s\na,Inf\nb,2ms\n"), "--once --noise clipped:0:3")["means"] == [[3], [0.002]]
    assert result(saved("arm,s\na,-Inf\nb,2\n"), "--once --noise clipped:1:3")["means"] == [[1], [2]]


@pytest.mark.parametrize("flag", ["""'"a=b,c"="d, e=f"'""", """'"d, e=f"'""", """' "a=b,c" = "d, e=f" '"""])
def test_quotes_keep_a_name_whole(flag):
    file = saved('arm,"a=b,c","d, e=f","n, all"\np,1.5,1,50\nq,2.5,1,50\n')
    (interval,) = result(file, f"""--count '"n, all"' --sd {flag}""")["differences"]
    assert interval["high"] - interval["low"] == pytest.approx(2 * 0.2 * stats.t.ppf(0.975, 49), rel=0.02)


def test_measures_of_a_long_table_share_or_differ_in_their_columns_of_spreads():
    long = "arm,what,mean,sd,se,n\na,gain,1,2,0.2,100\na,cost,5,3,0.3,100\n"
    long += "b,gain,2,2,0.2,100\nb,cost,7,3,0.3,100\n"
    form = "--metric what --value mean --count n"
    plain = pd.DataFrame(result(saved(long), f"{form} --sd sd")["differences"])
    for flags in ("--sd gain=sd,cost=sd", "--sd gain=sd --se cost=se", "--se mean=se"):
        pd.testing.assert_frame_equal(pd.DataFrame(result("t.csv", f"{form} {flags}")["differences"]), plain)
    assert "two spreads" in refusal("t.csv", f"{form} --sd sd --se cost=se")
