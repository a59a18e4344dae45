import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from support.tables import CLEAN, GRID, MEANS, NAMED, VALUES, saved, workbook

EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
RECORDS = [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAME = {
    "json": json.dumps(RECORDS),
    "json from powershell": json.dumps(RECORDS, indent=4, ensure_ascii=False).encode("utf-16"),
    "json under a key": json.dumps({"context": {"caches": [{"size": 1}]}, "tags": [], "rows": RECORDS}),
    "json in a fence": f"```json\n{JSON_LINES}```\n",
    "json lines": JSON_LINES,
    "utf-32": CLEAN.encode("utf-32"),
    "carriage return in a workbook": saved(workbook(Data=[*GRID[:4], ["Café_x000D_", *VALUES[3]], GRID[5]])),
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", "   "),
    "pipes": CLEAN.replace(",", "|"),
    "markdown": "| line | yield | frost |\n|:---|---|---:|\n"
    + "".join(f"| {row.replace(',', ' | ')} |\n" for row in CLEAN.splitlines()[1:]),
    "decimal commas": EUROPEAN,
    "decimal commas between tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join('"' + row.replace(";", '","') + '"\n' for row in EUROPEAN.splitlines()),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u202f250"),
    "minus sign": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("980", "９８０"),
    "a sign kept from being a formula": CLEAN.replace("-", "'-"),
    "exponent": CLEAN.replace("980", "9.8E+02"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "accent apart": CLEAN.replace("é", "e\u0301", 1),
    "title": "Harvest report, final\n\n" + CLEAN,
    "padded title": "Harvest 2024;;\n;;\n" + EUROPEAN,
    "group names": "Plant,Outcomes,\n" + CLEAN,
    "comments": "# Exported: today\n" + CLEAN.replace("NA", "# checked\nNA"),
    "commented rows": "# a,1,2\n" + CLEAN.replace("NA", "# B,9,9\n# late, wet, cold, dark\nNA") + "# Z,1,1\n",
    "comment as wide as the header": "# made here, today, by us\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("NA", "\n  \n,,\nNA") + ",,\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "trailing separators": CLEAN.replace("5\n", "5,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "workbook": saved(workbook(Data=GRID)),
    "workbook with notes": saved(
        workbook(Notes=[["Read me"]], Data=[["Title"], []] + [[None, *row] for row in GRID])
    ),
    "workbook with text numbers": saved(workbook(Data=[*GRID[:2], ["NA", "980", "1,5"], *GRID[3:]])),
}


@pytest.mark.parametrize("request_", [NAMED, Request()], ids=["named", "inferred"])
@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(read, form, request_):
    table = read(SAME[form], request_)
    assert table.arms == ("Café", "NA", "007", "1e3")
    assert table.objectives == ("yield", "frost")
    assert table.arm.tolist() == [0, 1, 2, 0, 3]
    assert table.values.tolist() == VALUES


def test_column_names_match_in_any_case_and_keep_the_spelling_asked_for(read):
    table = read("Arm Name,MEAN-TIME,x,X\na,1,2,3\n", Request("arm_name", ["mean time", "X"]))
    assert table.objectives == ("mean time", "X")
    assert table.values.tolist() == [[1, 3]]


REFUSED = [
    (CLEAN.replace("980", ""), "row 3, column 'yield' is empty"),
    (CLEAN.replace(",1.5", ""), "row 3, column 'frost' is empty"),
    (CLEAN.replace("NA,", ","), "row 3, column 'line' is empty"),
    ("\nTitle\n" + CLEAN.replace("980", "n/a"), "row 5, column 'yield': 'n/a'"),
    (EUROPEAN.replace(";12;", ";?;"), r"row 6, column 'yield': '\?'"),
    *[
        (CLEAN.replace("980", bad), "row 3, column 'yield'")
        for bad in ("nan", "inf", "1e999", "1_0", "10²", "no")
    ],
    *[(CLEAN.replace("980", bad), "row 3, column 'yield'") for bad in ("12%", "1 2", "1.2.3", "-", "0x10")],
    (EUROPEAN.replace("0,125", "0.125"), "row 2, column 'yield' has '1250,5', but row 4, .* has '0.125'"),
    (CLEAN.replace("1.5", "1,5"), "row 3 has 4 cells, but the table has 3 columns"),
    ("line,yield,frost,size\na,1,2,3\nb,2,3\n", "row 3 has 3 cells"),
    ("line,yield,frost,size\na,1,2,3\nc,1,2,\n\nb,2,3\n", "row 5 has 3 cells"),
    ("line,yield,frost\na,1,2,,3\nb,2,3\n", "row 2 has 5 cells"),
    ("line,yield,frost\na,1,2\n" + "a,1,2\n" * 300 + "b,2,3,,4\n", "row 303 has 5 cells"),
    ('line,yield,frost,note\na,1,2,"open\nb,2,3,x\n', "row 2 opens a quote"),
    ('line,yield,frost,note\nA,1,2,"late\nB,3,4\nB,3.1,4.2\n', "row 2 opens a quote .* never closed"),
    ('line,yield,frost,note\nA,1,2\nB,3,4,"late', "row 3 opens a quote .* never closed"),
    ('line,yield,frost\nA,1,2\nB,3,"4\n', "row 3 opens a quote .* never closed"),
    ('line,yield,frost,note\nA,1,2,"late\nB,3,4\nB,3.1,4.2"\n', "row 2 opens a quote .* takes in"),
    ('line,yield,frost\n"A,1,2\n"B",3,4\n', "row 2 opens a quote .* takes in"),
    ("line,yield,frost\nA,1,2\nB,3,4\nA,2,2\nTotal,6,8\nMean,2,2.67\n", "rows 5-6 sum up .* --skip-rows 5-6"),
    ("line,yield,frost\nA,1,2\nB,3,4\nMean,2,3\nStd. dev.,1.4,1.4\n", "rows 4-5 sum up"),
    ("line,yield,frost\nA,0.1,2\nB,0.4,4\nA,0.2,2\nMean,0.23,2.7\n", "row 5 sums up"),
    ("line,yield,frost\n# 1,1,2\n# 2,3,4\n", "only comments. Quote"),
    ("line,yield,frost\nA,1,2\nA,2,2\nA Total,3,4\nB,3,1\nB,5,1\nB Total,8,2\n", "--skip-rows 4,7"),
    ("line,yield,frost\nA,1,2\nA,2,2\nMean,1.5,2\nB,3,1\nB,5,1\nMean,4,1\n", "--skip-rows 4,7"),
    (JSON_LINES.replace('"yield": 980', '"yield": 980, "yield": 7'), "row 2 has the key 'yield' twice"),
    (JSON_LINES.replace("980", '980, "a": {"b": 1}, "a": {"c": 1}'), "row 2 has the key 'a' twice"),
    (JSON_LINES.replace("980", '980, "a": {"b": 1}, "a.b": 2'), "row 2 has the key 'a.b' twice"),
    (json.dumps({"rows": RECORDS})[:-1] + ', "rows": []}', "the file has the key 'rows' twice"),
    (json.dumps({"old": RECORDS, "new": RECORDS}), "--sheet: 'old', 'new'"),
    (b"SQLite format 3\0" + bytes(99), "paretoopt study status"),
    (CLEAN + "Total,3553.375,6.75\n", "row 7 sums up .* --skip-rows 7"),
    (CLEAN.replace("frost\n", "frost\n,kg,days\n"), "--skip-rows 2"),
    (CLEAN.replace("frost", "heat"), "no column 'frost' .* 'line', 'yield', 'heat'"),
    ("line,yield,frost,frost\na,1,2,3\n", "columns 3 and 4 are both called 'frost'"),
    ("a,1,2\nb,3,4\n", "--header-row 0"),
    ("line,yield,frost\n", "no rows below the header"),
    ("", "the table is empty"),
    (bytes(range(256)), "not a text table"),
    (b"\xd0\xcf\x11\xe0" + bytes(20), "old .xls"),
    (b"PK\x03\x04 and no more", "not a readable xlsx"),
    (CLEAN.encode().replace(b"NA", b"\x81"), "--encoding"),
    (saved(workbook(A=GRID, B=GRID)), "--sheet: 'A', 'B'"),
    (saved(workbook(A=[*GRID, ["x", "=1+1", 2]])), "row 7, column 2 has a formula that was never"),
    ('{"line": {"0": "a"}, "yield": {"0": 1}}', 'JSON, but not a list of records.*orient="records"'),
    ("// today\n" + JSON_LINES, "JSON, but it is damaged.* line 1"),
    ("[[1, 2], [3, 4]]", "JSON, but not a list of records"),
    (JSON_LINES[:-9], "JSON, but it is damaged or cut short.* line 5"),
    (JSON_LINES.replace("980", "null"), "row 2, column 'yield' is empty"),
    (JSON_LINES.replace("980", "NaN"), "row 2, column 'yield': 'NaN'"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_fault_is_named(read, content, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read(content)
    assert "t.csv: " in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("arm;x\na;1.234\nb;2.500\n", [1.234, 2.5], [1234, 2500]),
        ("arm\tx\na\t1,234\nb\t2,500\n", [1234, 2500], [1.234, 2.5]),
        ("arm\tx\na\t1.234\nb\t987\n", [1.234, 987], [1234, 987]),
        ('arm,x\na,"-1,234"\nb,5\n', [-1234, 5], [-1.234, 5]),
    ],
)
def test_a_mark_that_could_group_thousands_is_settled_by_the_flag(read, content, point, comma):
    with pytest.raises(ValueError, match=r"row 2, column 'x'.*--decimal"):
        read(content, MEANS)
    assert read(content, MEANS, decimal=".").values[:, 0].tolist() == point
    assert read(content, MEANS, decimal=",").values[:, 0].tolist() == comma


def test_three_decimals_need_no_flag_between_commas_or_tabs(read):
    for content in ("arm,x\na,1.234\nb,2.500\n", "arm\tx\na\t1.234\nb\t2.500\n"):
        assert read(content, MEANS).values[:, 0].tolist() == [1.234, 2.5]


def test_a_cell_far_down_settles_the_mark_of_those_above(read):
    table = read("arm;x\n" + "a;1.234\n" * 3000 + "a;0,5\n", Request())
    assert table.values[[0, -1], 0].tolist() == [1234, 0.5]


def test_flags_settle_the_layout(read):
    assert read("a;1;2\nb;3;4\n", Request("1", ["3"]), header_row=0).values.tolist() == [[2], [4]]
    assert read("arm,2020,2021\na,1,2\n", MEANS, header_row=1).objectives == ("2020", "2021")
    assert read(CLEAN.replace(",", ":"), separator=":").values.tolist() == VALUES
    assert read(CLEAN.replace(",", "§"), separator="§").values.tolist() == VALUES
    assert read(CLEAN.replace("980", ""), skip_rows={3}).rows.tolist() == [2, 4, 5, 6]
    assert read("arm,x\nПуть,1\n".encode("cp1251"), MEANS, encoding="cp1251").arms == ("Путь",)
    assert read(saved(workbook(A=GRID, B=GRID[:2])), sheet="b").arms == ("Café",)


def test_a_column_of_yes_and_no(read):
    assert read("arm,cured\na,Yes\na,no\nb,TRUE\n", Request()).values[:, 0].tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="row 3, column 'cured': 'maybe'"):
        read("arm,cured\na,Yes\na,maybe\n", Request())


def test_the_arm_column_is_inferred_only_where_it_is_evident(read):
    assert read("x,y\n1,2\n3,4\n", MEANS).arms == ("row 2", "row 3")
    assert read(",x,y\n0,1,2\n1,3,4\n", MEANS).objectives == ("x", "y")
    for content in ("x,model\n1,big\n2,007\n", "remark,model,x\nok,big,1\nok,007,2\n"):
        assert read(content, MEANS).arms == ("big", "007")
    for cell in ("12 kg", "3m", "$3.50", "7%"):
        with pytest.raises(ValueError, match="row 2, column 'y'"):
            read(f"arm,x,y\na,1,{cell}\n", Request())
    with pytest.raises(ValueError, match="--header-row 2"):
        read("Details,Values\narm,x\na,1\nb,2\n", Request())
    assert read("dose,x\n10,1\n20,3\n", Request(objectives=["x"])).arms == ("10", "20")
    with pytest.raises(ValueError, match=r"--arm .* 'site', 'line'"):
        read("site,line,x\nnorth,a,1\n", Request())
    with pytest.raises(ValueError, match="row 3, column 'x': 'oops'"):
        read("x,y\n1,2\noops,4\n5,6\n", MEANS)
    with pytest.raises(ValueError, match="arm 'a' is in rows 2 and 4"):
        read("arm,x\na,1\nb,2\na,3\n", MEANS)


def test_what_may_be_a_slip_is_noted(read):
    table = read("arm,x,remark\nBob's,1,ok\nbob’s,2,\nx=1,3,\nx=-1,3,\n", Request())
    assert len(table.arms) == 4
    assert table.remarks == ["columns without numbers were left out: 'remark'"]
    assert table.notes == [
        "\"Bob's\" and 'bob’s' look alike, but were read as two arms.",
    ]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("arm,x\nA,1\nB,3\nSD,1.4\n", "--skip-rows 4"),
        ("arm,x\nTotal,4\nA,1\nB,3\n", "--skip-rows 2"),
        ("arm,x\n3.1,1\n3.10,9\n", "look alike, but were read as two arms"),
        ("arm,rep,x\nA,1,1\nA,2,2\nA,Mean,1.5\nB,1,3\n", "--skip-rows 4"),
        ("arm,x\nB,1\n#B,9\n", "look alike, but were read as two arms"),
    ],
)
def test_rows_that_may_be_no_data_are_noted(read, content, advice):
    (note,) = read(content, Request("arm", ["x"])).notes
    assert note.endswith(f"{advice}.")


def test_a_commented_row_of_numbers_is_mentioned(read):
    (remark,) = read("arm,x\nA,1\n# B,9\nB,3\n", Request()).remarks
    assert remark.endswith("passed over as comments: 3")


@pytest.mark.parametrize("name", ["€5", "±", "ÉÉÉ", "Bob’s", "A"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_the_encoding_of_a_table_of_one_row(read, name, encoding):
    assert read(f"arm,x,y\n{name},0.16,8\n".encode(encoding), Request()).arms == (name,)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_name_far_down_settles_the_encoding(read, encoding):
    content = "arm,x\n" + "a,1\n" * 32_766 + "aé,2\n"  # In UTF-8, the é straddles two blocks of 64 KiB.
    assert read(content.encode(encoding), Request()).arms == ("a", "aé")


def test_json_keeps_names_and_numbers_as_written(read):
    lines = '{"id": 0.10, "m": {"x": 1.234, "ok": true}}\n{"m": {"ok": false, "x": 987}, "id": 7, "t": []}'
    table = read(lines, Request("id"))
    assert (table.arms, table.objectives) == (("0.10", "7"), ("m.x", "m.ok"))
    assert table.values.tolist() == [[1.234, 1], [987, 0]]


def test_an_arm_may_be_a_combination_of_columns(read):
    table = read("depth,rate,x\n3,0.1,1\n3,0.2,2\n,0.1,3\n3,0.1,4\n", Request("Depth,rate"))
    assert table.arms == ("depth=3 rate=0.1", "depth=3 rate=0.2", "depth= rate=0.1")
    assert (table.arm.tolist(), table.objectives) == ([0, 1, 2, 0], ("x",))
    assert read("a;b;a,b;x\n1;2;c;3\n", Request("a,b", ["x"])).arms == ("c",)


def test_names_and_remarks_that_only_resemble_faults_are_read(read):
    for content, arms in (
        ("arm,x\nmax,1\nsum,3\nmean,2\n", ("max", "sum", "mean")),
        ('arm,x\n"# 1",1\n#2,3\n', ("# 1", "#2")),
        ('arm,x,remark\nA,1,"wet,\ncold, dark"\nB,2,"5"" tall"', ("A", "B")),
    ):
        table = read(content, Request("arm", ["x"]))
        assert (table.arms, table.notes) == (arms, [])


@given(
    st.lists(
        st.tuples(
            st.text('ab1.,;"| \t', min_size=1, max_size=6).map(str.strip).filter(bool),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
)
def test_what_the_csv_module_writes_is_read_back_exactly(tmp_path_factory, rows, separator, mark):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    rows = [("first", 0.5), *rows]
    with path.open("w", newline="") as file:
        cells = [(name, repr(value).replace(".", mark)) for name, value in rows]
        csv.writer(file, delimiter=separator).writerows([("arm", "x"), *cells])
    table = read_table(path, Request("arm", ["x"]))
    assert [table.arms[k] for k in table.arm] == [name for name, _ in rows]
    np.testing.assert_array_equal(table.values[:, 0], [value for _, value in rows])


def test_an_id_in_a_table_of_means_is_noted(read):
    for name, step in (("k", 1), ("trial_id", 7)):
        content = f"arm,{name},x\n" + "".join(f"a{k},{k * step},0.5\n" for k in range(5))
        (note,) = read(content, MEANS).notes
        assert note.endswith("looks like an id. Pass --objectives x.")
    assert read(content.replace(name, "price"), MEANS).notes == []
