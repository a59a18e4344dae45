import numpy as np
import openpyxl
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.tables.arguments import read_argument
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request


def test_standard_errors_totals_and_a_count_become_means_and_standard_deviations():
    frame = pd.DataFrame({"arm": ["a", "b"], "x": [1.5, 2.5], "sem": [0.5, 1], "time": [8.0, 6.0]})
    table = read_argument(frame, count=4, se={"x": "sem"}, totals="time")
    assert table.values.tolist() == [[1.5, 2], [2.5, 1.5]]
    np.testing.assert_array_equal(table.summaries.sds, [[1, np.nan], [2, np.nan]])
    assert (table.summaries.counts == 4).all()
    assert (table.summaries.rates, table.summaries.bare) == ((), (1,))


def test_rows_keep_their_units_and_the_columns_that_could_group_them():
    frame = pd.DataFrame({"arm": list("aabb"), "store": list("ppqr"), "week": [1, 2, 1, 2], "x": 0.5})
    frame = frame.assign(city=list("uuuv"), clerk=list("klmn"))
    table = read_argument(
        frame, arm="arm", objectives="x", block="week", unit="store", ignore="clerk", folds=2
    )
    assert (table.unit.tolist(), table.block.tolist(), table.folds) == ([0, 0, 1, 2], [0, 1, 0, 1], 2)
    (city,) = table.groupings
    assert (city.name, sorted(np.bincount(city.labels))) == ("city", [1, 3])


SAVED = {
    "frame": None,
    "csv": lambda table, path: table.to_csv(path, index=False),
    "json lines": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": lambda table, path: table.to_parquet(path),
    "workbook": lambda table, path: table.to_excel(path, index=False),
}


def read(table, form, folder, **options):
    if SAVED[form]:
        SAVED[form](table, folder / "t.xlsx")
    return read_argument(folder / "t.xlsx" if SAVED[form] else table, **options)


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("seconds", [[0.25, 1.5, 3, 0.001], [5661, 90_000, 7, 61], [3600, 7200, 60, 120]])
def test_durations_are_objectives_in_seconds_and_python_says_so(form, seconds, tmp_path):
    table = pd.DataFrame({"arm": list("aabb"), "x": [0.5, 1, 2, 3], "y": pd.to_timedelta(seconds, "s")})
    with pytest.warns(UserWarning, match="durations were read in seconds: 'y'"):
        parsed = read(table, form, tmp_path)
    assert (parsed.objectives, parsed.values[:, 1].tolist()) == (("x", "y"), seconds)


@pytest.mark.parametrize(
    ("shown", "stored", "expected"),
    [
        ("[h]:mm:ss", [0.5, 1.5], [43_200, 129_600]),
        ("[s]", [0.5, 1.5], [43_200, 129_600]),
        ("h:mm:ss", [0.25, 1.5], [21_600, 129_600]),
        ("mm:ss.0", [1.5 / 86_400, 61 / 86_400], [1.5, 61]),
        ("0", [25 / 24, 0.5], [90_000, 43_200]),
        ("0", [12.25, 3.5], [12.25, 3.5]),
        ("0", [37 / 3, 2 / 3], [37 / 3, 2 / 3]),
        ("0", [np.pi, np.e], [np.pi, np.e]),
    ],
)
def test_a_workbook_tells_durations_from_numbers(shown, stored, expected, tmp_path):
    book = openpyxl.Workbook()
    for row in (["arm", "y"], *zip("ab", stored, strict=True)):
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = shown
    book.save(tmp_path / "t.xlsx")
    np.testing.assert_allclose(read_table(tmp_path / "t.xlsx", Request("arm", ["y"])).values[:, 0], expected)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("233ms", 0.233), ("1,5 s", 1.5), ("2 µs", 2e-6), ("1m30.5s", 90.5), ("1h 2min", 3720), ("1e3ns", 1e-6)],
)
def test_a_duration_with_its_unit(cell, expected):
    table = read_table(pd.DataFrame({"arm": ["a"], "y": [cell]}), Request())
    assert table.values.tolist() == [[expected]]


def test_a_time_of_day_is_no_objective_unless_it_is_named():
    table = pd.DataFrame({"arm": ["a", "b"], "x": [0.5, 1], "at": ["10:30:00", "11:00:00"]})
    with pytest.warns(UserWarning, match="left out: 'at'"):
        assert po.analyze(table, once=True).objectives == ("x",)


@pytest.mark.filterwarnings("ignore:arms were joined")
@pytest.mark.parametrize("form", ["frame", "csv", "json lines", "workbook"])
@pytest.mark.parametrize("cells", [[3, 3.0, 10, 10.0], ["3", "3.00", 10, "10,0"], ["3", "3.0", "b", "b"]])
def test_a_whole_number_is_one_label_however_it_is_written(form, cells, tmp_path):
    table = pd.DataFrame({"arm": list("abab"), "k": pd.Series(cells, dtype=object), "x": [0.5, 1, 2, 3]})
    for part in ("arm", "block", "unit"):
        parsed = read(table, form, tmp_path, objectives="x", **{part: "k"})
        assert getattr(parsed, part).tolist() == [0, 0, 1, 1]
    assert read(table, form, tmp_path, objectives="x").groupings[0].labels.tolist() == [0, 0, 1, 1]


def test_labels_that_only_look_like_one_number_stay_apart(tmp_path):
    ids = ["12345678901234567890", "12345678901234567891"]
    (tmp_path / "t.csv").write_text(f"arm,k,x\n007,{ids[0]},0.5\n\n7,{ids[1]},1\n")
    table = read_argument(tmp_path / "t.csv", block="k")
    assert (table.arms, table.block.tolist()) == (("007", "7"), [0, 1])


@pytest.mark.parametrize("form", ["frame", "csv", "json lines", "workbook"])
def test_groups_that_are_numbers_are_in_order_of_value(form, tmp_path):
    table = pd.DataFrame({"arm": list("abab"), "calls": [10, 9, 100, 9], "x": [0.5, 1, 2, 3]})
    assert read(table, form, tmp_path, objectives="x").groupings[0].labels.tolist() == [1, 0, 2, 0]


@pytest.mark.parametrize("form", ["frame", "json lines", "parquet"])
def test_a_list_of_samples_gives_a_row_for_each(form, tmp_path):
    table = pd.DataFrame({"arm": ["a", "b"], "x": [[1.5, 2], [3, 4, 5]], "y": [[0, 1], [1, 1, 0]]})
    parsed = read(table, form, tmp_path, objectives=["x", "y"])
    assert parsed.values.tolist() == [[1.5, 0], [2, 1], [3, 1], [4, 1], [5, 0]]
    assert parsed.rows.tolist() == [1, 1, 2, 2, 2]
