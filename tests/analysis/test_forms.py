"""Each form of a table gives the result of the plain one, or a message that names the cause."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from support.finished import UNKNOWN, analyzed, ends, table_of

PLAIN = table_of((np.random.default_rng(0).normal(50, 3, (3, 6, 2))).round(2))
LONG = PLAIN.melt(["arm", "field"], var_name="what")
SUMS = (
    PLAIN.groupby("arm")[["x", "y"]].agg(["mean", "std"]).set_axis(["x", "sx", "y", "sy"], axis=1).assign(n=6)
)
HALVES = PLAIN.groupby(["arm", PLAIN.field > 0])[["x", "y"]].agg(["mean", "std", "count"]).droplevel(1)
LONG_SUMS = LONG.groupby(["arm", "what"]).value.agg(["mean", "std", "count"])
BY_ROW = {"metric": "what", "value": "value"}
FORMS = {
    "long": (LONG, BY_ROW),
    "long, with a measure that is not asked for": (
        pd.concat([LONG, LONG[:2].assign(what="remark", value="late")]),
        BY_ROW,
    ),
    "summaries": (SUMS.reset_index(), {"count": "n", "sd": {"x": "sx", "y": "sy"}}),
    "long summaries": (
        LONG_SUMS.reset_index(),
        {"metric": "what", "value": "mean", "count": "count", "sd": "std"},
    ),
    "summaries of parts": (
        HALVES.set_axis(["x", "sx", "n", "y", "sy", "m"], axis=1).reset_index(),
        {"count": "n", "sd": {"x": "sx", "y": "sy"}},
    ),
    "durations": (PLAIN.assign(y=pd.to_timedelta(PLAIN.y, "s")), {}),
    "failed": (PLAIN.assign(x=PLAIN.x.mask(PLAIN.index == 4)), {"failed": {"x": PLAIN.x[4]}}),
    "failed in a long table": (
        LONG.assign(value=LONG.value.mask(LONG.index == 4)),
        BY_ROW | {"failed": {"x": PLAIN.x[4]}},
    ),
}
SAVED = {
    "frame": None,
    "csv": lambda table, path: table.to_csv(path, index=False),
    "from R, with commas": lambda table, path: table.to_csv(path, sep=";", decimal=",", na_rep="NA"),
    "json lines": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=15
    ),
    "parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_result(form, saved, tmp_path):
    table, options = FORMS[form]
    if SAVED[saved]:
        mixed = "not asked" in form and saved in ("parquet", "from R, with commas")
        SAVED[saved](table.astype({"value": str}) if mixed else table, tmp_path / "t")
    source = tmp_path / "t" if SAVED[saved] else table
    # Summaries do not show the skew that an undeclared law is widened for, and a failure needs a range.
    noise = UNKNOWN if "count" in options else [po.Bounded(0, 99), UNKNOWN] if "failed" in options else None
    result = po.analyze(source, arm="arm", objectives=["x", "y"], once=True, noise=noise, **options)
    np.testing.assert_allclose(ends(result), ends(analyzed(PLAIN, noise=noise)), atol=1e-9)
    assert (result.arms, result.counts.tolist()) == (("A", "B", "C"), [6, 6, 6])


def test_a_long_table_is_matched_by_block_and_may_be_ragged():
    shuffled = pd.concat([LONG[:18], LONG[18:].sample(frac=1, random_state=0)])
    result = po.analyze(shuffled, arm="arm", block="field", **BY_ROW)
    np.testing.assert_allclose(ends(result), ends(analyzed(PLAIN, block="field")))
    ragged = po.analyze(LONG[:-2], arm="arm", once=True, **BY_ROW)
    np.testing.assert_allclose(ends(ragged)[::2], ends(analyzed(PLAIN))[::2])
    np.testing.assert_allclose(ends(ragged)[1::2], ends(analyzed(PLAIN[:-2]))[1::2])


def test_arms_and_blocks_of_several_columns_and_pandas_own_types():
    table = PLAIN.assign(rate=pd.Categorical([0.1] * 18), half=PLAIN.field // 3, third=PLAIN.field % 3)
    result = analyzed(table.convert_dtypes(), arm=["arm", "rate"], block=["half", "third"])
    assert result.arms[0] == "arm=A rate=0.1"
    np.testing.assert_allclose(ends(result), ends(analyzed(PLAIN, block="field")))


def rates(*values, n=(1000, 500)):
    return pd.DataFrame({"arm": ["A", "B"], "n": n, "x": values})


def test_a_rate_is_a_share_or_a_number_of_successes():
    rows = table_of(np.arange(1000) < np.array([[123], [41]]), np.arange(1000) < np.array([[1000], [500]]))
    for table in (rates(123, 41), rates(0.123, 0.082)):
        np.testing.assert_allclose(ends(po.analyze(table, count="n")), ends(analyzed(rows)))
    assert "coarser" in po.analyze(rates(0.19, 0.18, n=(44700, 45489)), count="n").notes[0]


def spoilt(table, column, cell, rows=(2, 3, 9)):
    return table.assign(**{column: table[column].astype(object).mask(table.index.isin(rows), cell)})


THREE = "3 such rows: 3-4,10"
REFUSED = [
    (spoilt(PLAIN, "x", None), {}, f"row 3, column 'x' is empty.*--failed.*{THREE}"),
    (spoilt(PLAIN, "x", "oops"), {"failed": 0}, f"'oops' is not a finite number.*{THREE}"),
    (PLAIN.assign(x=np.inf), {}, "'x' is not a finite number.*18 such rows"),
    (spoilt(PLAIN, "y", None), {"failed": {"x": 0}}, "column 'y' is empty"),
    (spoilt(PLAIN, "arm", None), {}, f"Name the arm.*{THREE}"),
    (spoilt(PLAIN, "field", None), {"block": "field"}, f"Name the block.*{THREE}"),
    (spoilt(PLAIN, "x", 101), {"noise": po.Bounded(0, 100)}, f"row 3: .* within.*{THREE}"),
    (spoilt(LONG, "value", 101, [20]), BY_ROW | {"noise": po.Bounded(0, 100)}, "row 21: 'y' must be within"),
    (spoilt(PLAIN.assign(x="1:00:00"), "x", "12:30"), {}, f"'12:30' is not a duration.*{THREE}"),
    (PLAIN, {"failed": {"z": 0}}, "--failed names 'z'"),
    (PLAIN, {"block": "arm"}, "asked for twice"),
    (PLAIN, {"sd": {"x": "y"}}, "--sd needs --count"),
    (PLAIN[:0], {}, "empty"),
    (LONG, {"metric": "what"}, "both --metric and --value"),
    (LONG, BY_ROW | {"objectives": ["z"]}, "the measures are 'x', 'y'"),
    (LONG[:-6], BY_ROW, "no row gives 'y' for 'C'"),
    (PLAIN, {"failed": 0}, "--failed needs a range for 'x'"),
    (PLAIN, {"failed": {"y": 0}, "noise": [po.Bounded(0, 99), po.Gaussian(3)]}, "needs a range for 'y'"),
    (LONG[:-1], BY_ROW | {"problem": po.ParetoFront(cone=[[1, 1]])}, "equally many"),
    (SUMS, {"count": "n", "sd": "sx"}, "--sd needs pairs"),
    (SUMS, {"count": "n", "sd": {"x": "sx"}}, "'y' has no --sd"),
    (SUMS.assign(sx=-1), {"count": "n", "sd": {"x": "sx", "y": "sy"}}, "missing or negative"),
    (rates(3, 4, n=(10.5, 0)), {"count": "n"}, "whole number.*2 such rows"),
    (rates(3, 501), {"count": "n"}, "row 2: .* up to the count"),
    (rates(0, 1), {"count": "n"}, "one success or all"),
    (rates(0.534, 0.5, n=(10, 10)), {"count": "n"}, "no such number"),
    (rates(3, 4), {"count": "n", "noise": po.Gaussian(2)}, "not one of rates"),
    (rates(3, 4), {"count": "n", "noise": po.Bounded(0, 1, clip=True)}, "clipped"),
]


@pytest.mark.parametrize(("table", "options", "message"), REFUSED, ids=[entry[2] for entry in REFUSED])
def test_a_fault_is_named_and_counted(table, options, message):
    objectives = ["x", "y"] if "what" in table or "y" in table else ["x"]
    with pytest.raises(ValueError, match=message):
        po.analyze(table, **{"arm": "arm", "objectives": objectives, "once": True} | options)


@pytest.mark.parametrize(
    ("bad", "message"), [("A,?", "not a finite number"), ("A,1,5", "has 3 cells"), (",1", "Name the arm")]
)
def test_bad_rows_are_counted_to_the_end_of_a_file(bad, message, tmp_path):
    (tmp_path / "t.csv").write_text("arm,x\n" + ("A,1.5\n" * 699 + bad + "\n") * 3)
    with pytest.raises(ValueError, match=f"row 701.*{message}.*3 such rows: 701,1401,2101$"):
        po.analyze(tmp_path / "t.csv", once=True)


def test_durations_count_in_seconds(tmp_path):
    cells = ["0 days 01:34:21", "1:34:21.5", "1 day, 0:00:01", "2 days", "P0DT1H34M21S"]
    pd.DataFrame({"arm": list("ABCDE"), "x": 1.5, "t": cells}).to_csv(tmp_path / "t.csv", index=False)
    seconds = po.analyze(tmp_path / "t.csv", arm="arm", objectives=["t"], once=True).means[:, 0]
    assert seconds.tolist() == [5661, 5661.5, 86401, 172800, 5661]
    assert po.analyze(tmp_path / "t.csv", arm="arm", once=True).objectives == ("x", "t")


def test_parquet_that_is_damaged_or_lacks_its_extra(tmp_path, monkeypatch):
    PLAIN.to_parquet(file := io.BytesIO())
    (tmp_path / "t").write_bytes(file.getvalue()[:-20])
    with pytest.raises(ValueError, match="damaged or cut short"):
        po.analyze(tmp_path / "t")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match=r"paretoopt\[parquet\]"):
        po.analyze(tmp_path / "t")


@pytest.mark.parametrize("options", [{"table": [[1, 2]]}, {"once": "no"}, {"arm": PLAIN.arm}, {"failed": 0}])
def test_an_argument_of_the_wrong_type(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        po.analyze(**{"table": PLAIN} | options)


def test_a_block_or_a_measure_that_is_spelled_in_two_ways_is_noted():
    table = spoilt(LONG, "what", "x.", [0]).assign(field=LONG.field.replace({0: "north", 1: "North"}))
    notes = po.analyze(table, arm="arm", objectives=["x", "y"], block="field", **BY_ROW).notes
    assert [note.split()[-1] for note in notes] == ["blocks.", "measures."]
