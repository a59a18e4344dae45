"""The sheets of an xlsx workbook, as grids of text.

pandas saves a timedelta as a number of days, shown with no decimals. Such a column is read as durations if
its digits give it away. One that reaches a day, and has only multiples of three hours or only of four,
looks like ordinary numbers.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import numpy as np
import pandas as pd

from paretoopt.tables.cells import Stored
from paretoopt.tables.grid import Grid, Row, head_of
from paretoopt.tables.request import position

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_TRUE = ("1", "true")
_DAY = 86_400


def workbook_grids(data: bytes, name: str | None) -> list[Grid]:
    """The sheet of this name, or else all that are visible."""
    try:
        import openpyxl
    except ImportError:
        raise ImportError(
            "reading xlsx needs the 'excel' extra: install paretoopt[excel], or save the sheet as CSV"
        ) from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, not values.
        with _damage():
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            stale = _awaits_calculation(data)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if name is not None:
                titles = [sheet.title for sheet in book.worksheets]
                sheets = [book.worksheets[position(name, titles, "--sheet", "sheets")]]
            return [_grid(sheet, stale) for sheet in sheets]


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever zipfile, zlib or its XML parser raises.
        raise ValueError(f"this is not a readable xlsx workbook ({error}). Save it as xlsx or CSV") from None


def _awaits_calculation(data: bytes) -> bool:
    """Whether the program that wrote a workbook left its formulas to the program that opens it.

    openpyxl cannot tell: it takes `fullCalcOnLoad` to be true where the file does not have it.
    """
    with ZipFile(io.BytesIO(data)) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
    return bool(re.search(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"', b"".join(parts)))


def _grid(worksheet: Any, stale: bool) -> Grid:
    """The cells, and what openpyxl does not stream with them: what is hidden, and which are formulas.

    A formula that was never calculated has no result, or in a `stale` workbook 0 all down its column.
    """
    from openpyxl.utils import coordinate_to_tuple

    rows = _rows(worksheet)
    width = max(map(len, rows), default=0)
    frame = pd.DataFrame(
        [row + [""] * (width - len(row)) for row in rows], range(1, len(rows) + 1), dtype=object
    )
    sheet = Grid(head_of(enumerate(rows, 1)), frame, worksheet.title)
    zeros: list[tuple[int, int]] = []
    calculated_columns = set()
    number = 0
    with _damage(), worksheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == f"{_MAIN}col" and element.get("hidden") in _TRUE:
                sheet.hidden_columns.update(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
            if element.tag != f"{_MAIN}row":
                continue
            number = int(float(element.get("r", number + 1)))
            if element.get("hidden") in _TRUE:
                sheet.hidden_rows.append(number)
            for place, cell in enumerate(element):
                if cell.find(f"{_MAIN}f") is None:
                    continue
                column = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else place
                result = cell.findtext(f"{_MAIN}v")
                if not result and cell.get("t") not in ("str", "inlineStr"):
                    sheet.uncalculated.append((number, column))
                elif stale and result == "0":
                    zeros.append((number, column))
                else:
                    calculated_columns.add(column)
            element.clear()
    sheet.uncalculated += [(number, column) for number, column in zeros if column not in calculated_columns]
    return sheet


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut the table short.
    rows: list[Row] = []
    rounded: dict[int, dict[int, float]] = {}
    """By column and row, the numbers that are shown with no decimals."""
    with _damage():
        for cells in sheet.iter_rows():
            for c, cell in enumerate(cells):
                if cell.number_format == "0" and type(cell.value) in (int, float):
                    rounded.setdefault(c, {})[len(rows)] = cell.value
            row = [_text(cell) for cell in cells]
            while row and not row[-1]:  # Cells that only have a style may reach to the edge of the sheet.
                row.pop()
            rows.append(row)
    for c, numbers in rounded.items():
        if _are_days(np.array(list(numbers.values()), float)):
            for n, days in numbers.items():
                rows[n][c] = _duration(days * _DAY)
    return rows


def _are_days(numbers: Any) -> bool:
    """Whether numbers that are shown with no decimals are durations, which is how pandas saves those.

    They are if each is a whole number of ticks of a clock, and no ordinary number would look so: they are
    fractions that all show as 0 or 1, or twenty-fourths, or have digits that neither rounding nor a mean of
    three explains.
    """

    def are_whole(multiples: Any) -> bool:
        return np.allclose(multiples, multiples.round(), rtol=1e-15, atol=1e-6)

    largest = np.abs(numbers).max()
    ticks = _DAY * (1e9 if largest < 0.1 else 1e6)
    odd_hours = are_whole(numbers * 24) and not (are_whole(numbers * 8) or are_whole(numbers * 6))
    is_odd = largest < 1 or odd_hours or not are_whole(numbers * 3e8)
    return 0 < largest < 100 and are_whole(numbers * ticks) and is_odd


def _duration(seconds: float) -> str:
    return str(pd.Timedelta(round(seconds * 1e9, -3 if abs(seconds) > 1e4 else 0)))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, time) and "h" not in cell.number_format.lower():  # It is no time of day.
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, datetime) and re.fullmatch(r"[hms:.0]+", cell.number_format):  # It is past 24 hours.
        from openpyxl.utils.datetime import to_excel

        value = timedelta(to_excel(value, cell.parent.parent.epoch))
    if isinstance(value, timedelta):
        return _duration(value.total_seconds())
    if isinstance(value, bool) or not isinstance(value, int | float):
        # A workbook spells a control character by its code, such as _x000D_ for a carriage return.
        text = re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda code: chr(int(code[1], 16)), str(value))
        return text.replace("\r\n", "\n").removesuffix(" 00:00:00")
    if value != int(value) or abs(value) >= 1e16:
        return Stored(repr(value))
    zeros = cell.number_format if set(cell.number_format or "") == {"0"} else ""  # 7 shown as 007
    return Stored(str(int(value)).zfill(len(zeros)))
