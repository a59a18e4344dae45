"""What only a workbook has: formats, formulas and hidden cells."""

import io
import re
import sys
import zipfile

import pytest

from paretoopt.tables.request import Request
from support.tables import GRID, MEANS, VALUES, saved, workbook


def test_a_workbook_shows_names_as_the_user_sees_them(read):
    book = workbook(Data=[["arm", "x"], [7, 1.234], [12.0, 2]])
    book["Data"]["A2"].number_format = "000"
    table = read(saved(book), MEANS)
    assert table.arms == ("007", "12")
    assert table.values[:, 0].tolist() == [1.234, 2]


def test_a_workbook_without_the_extra_names_it(read, monkeypatch):
    book = saved(workbook(Data=GRID))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"paretoopt\[excel\]"):
        read(book)


def with_results(results, calculation):
    """A workbook whose column y holds formulas, with these results and this `calcPr` attribute."""
    book = saved(workbook(Data=[["arm", "x", "y"], ["a", 1, "=B2*2"], ["b", 0, "=B3*2"]]))
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace('fullCalcOnLoad="1"', calculation)
            for result in results:
                text = re.sub(r"</f><v ?/>|</f><v></v>", f"</f><v>{result}</v>", text, count=1)
            new.writestr(name, text)
    return file.getvalue()


def test_formulas_that_were_never_calculated_are_refused(read):
    for results in ([], [0, 0]):  # As openpyxl and XlsxWriter leave them.
        book = with_results(results, 'fullCalcOnLoad="1"')
        for request in (Request(), Request("arm", ["x", "y"]), MEANS):
            with pytest.raises(ValueError, match=r"row 2, column 3 has a formula .* save it first"):
                read(book, request)
        assert read(book, Request("arm", ["x"])).values.tolist() == [[1], [0]]
    for rows in ([["arm", "x"], ["a", "=1+1"]], [["arm", "x"], ["a", 1], ["=A2", "=B2"]]):
        with pytest.raises(ValueError, match="never calculated"):
            read(saved(workbook(Data=rows)), Request())
    assert read(saved(workbook(Data=[*GRID, [None, "=SUM(B2:B6)"]])), skip_rows={7}).values.tolist() == VALUES


@pytest.mark.parametrize(("results", "calculation"), [([0, 0], ""), ([2, 0], 'fullCalcOnLoad="1"')])
def test_a_formula_counts_as_its_saved_result(read, results, calculation):
    assert read(with_results(results, calculation), Request()).values[:, 1].tolist() == results


def test_hidden_rows_and_columns_are_noted_if_they_are_read(read):
    book = workbook(Data=GRID)
    book["Data"].row_dimensions.group(3, 4, hidden=True)
    book["Data"].column_dimensions.group("C", "E", hidden=True)
    table = read(saved(book), Request())
    assert table.values.tolist() == VALUES
    rows, columns = table.notes
    assert rows.endswith("--skip-rows 3-4.")
    assert re.search(r"'frost'.* --objectives yield\.", columns)
    assert read(saved(book), Request("line", ["yield"]), skip_rows={3, 4}).notes == []
