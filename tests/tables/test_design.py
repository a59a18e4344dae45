import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from support.command import run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def read(columns, arm=None, objectives=None):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return read_table("t.csv", Request(arm, objectives, independent_rows=True))


def two_arms(n):
    return np.tile(["A", "B"], n // 2)


@pytest.mark.parametrize(
    ("label", "value", "scale"),
    [("metric", "value", 1), ("variable", "score", 1), ("kpi", "x", 1000), ("what", "reading", 1000)],
)
def test_a_long_table_is_refused(rng, label, value, scale):
    values = rng.normal(1, 0.1, 40) * np.repeat([1, scale], 20)
    columns = {"arm": two_arms(40), label: np.repeat(["clicks", "latency"], 20), value: values}
    for more in ({}, {"run": np.arange(40)}):
        with pytest.raises(ValueError, match=rf"long table: column '{label}' \('clicks', 'latency'\)"):
            read(columns | more)
    assert len(read(columns, f"arm,{label}").arms) == 4


def test_what_only_resembles_a_long_table_is_read(rng):
    values, halves = rng.normal(1, 0.1, 40), np.repeat(["p", "q"], 20)
    assert read({"arm": two_arms(40), "metric": "latency", "value": values}).notes == []
    assert read({"arm": two_arms(40), "metric": halves, "accuracy": values}).notes == []
    assert read({"arm": two_arms(40), "site": halves, "value": values}).notes == []
    assert read({"arm": two_arms(40), "input": halves, "ms": values * np.repeat([1, 1000], 20)}).notes == []


@pytest.mark.parametrize("states", [["COMPLETE"] * 2, ["COMPLETE", "PRUNED"], ["laptop"] * 2])
def test_a_lone_text_column_that_names_no_arms(states):
    columns = {"depth": [3, 4], "x": [0.5, 0.7], "state": states}
    with pytest.raises(ValueError, match=r"column 'state' holds only .* --arm .*'depth'"):
        read(columns)
    assert read(columns, "depth").arms == ("3", "4")
    assert read(columns, "state", ["x"]).arms[0] == states[0]


@pytest.mark.parametrize("ids", [None, [1, 2, 3, 4], ["a", None, 3, None]])
def test_the_export_of_a_study_without_names_is_read(ids):
    study = po.Study(2, 2, noise=po.Gaussian())
    study.tell([0, 1, 0, 1], [[1, 2], [3, 4], [2, 3], [4, 5]], id=ids)
    study.export("told.csv")
    data = run("analyze", "told.csv", "--json").json
    assert (data["arms"], data["objectives"]) == (["0", "1"], ["0", "1"])
    assert data["means"] == [[1.5, 2.5], [3.5, 4.5]]


def test_a_flag_given_twice_is_combined_or_refused():
    read({"depth": [3, 3, 4], "rate": [1, 2, 1], "x": [0.1, 0.2, 0.3]}, "depth", ["x"])
    arms = run("analyze", "t.csv", "--arm", "depth", "--arm", "rate", "--seed=1", "--seed=1", "--json").json
    assert arms["arms"] == ["depth=3 rate=1", "depth=3 rate=2", "depth=4 rate=1"]
    for line, flag in (
        ("analyze t.csv --objectives x --objectives=rate", "--objectives"),
        ("solve t.csv --independent --dependent", "--independent/--dependent"),
        ("study new s.db --arms a,b --arms c,d --objectives x", "--arms"),
        ("study ask s.db -n 2 --n 3", "--n/-n"),
        ("study tell s.db a -1.5 --id x --id y", "--id"),
    ):
        outcome = run(*line.split())
        assert outcome.code == 2
        assert f"{flag} is given more than once" in outcome.err


@pytest.mark.parametrize(("arms", "counts"), [(["3", "4"], [2, 0]), (["3", "3.0"], [1, 1])])
def test_a_study_says_whether_two_spellings_of_a_number_are_one_arm(arms, counts, tmp_path):
    po.Study(arms, ["x"], noise=po.Gaussian(), storage="s.db")
    (tmp_path / "t.csv").write_text("arm,x\n3.0,1.5\n3,2.5\n")
    assert run("study", "tell", "s.db", "t.csv", "--json").json["counts"] == counts
