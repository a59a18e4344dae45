"""The sheets of an xlsx workbook, as text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from paretoopt.tables.numbers import Stored
from paretoopt.tables.request import listing, matches
from paretoopt.tables.sheet import Row, Sheet, in_batches

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_TRUE = ("1", "true")


@contextmanager
def workbook_sheets(file: BinaryIO, name: str | None) -> Iterator[list[Sheet]]:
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
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            stale = _awaits_calculation(file)
        try:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if name is not None:
                titles = [sheet.title for sheet in book.worksheets]
                sheets = [book.worksheets[i] for i in matches(name, titles)]
                if not sheets:
                    raise ValueError(f"there is no sheet {name!r}; the sheets are {listing(titles)}")
            yield [_sheet(sheet, stale) for sheet in sheets]
        finally:
            book.close()


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever zipfile, zlib or its XML parser raises.
        raise ValueError(f"this is not a readable xlsx workbook ({error}). Save it as xlsx or CSV") from None


def _awaits_calculation(file: BinaryIO) -> bool:
    """Whether the program that wrote a workbook left its formulas to the program that opens it.

    openpyxl cannot tell: it takes `fullCalcOnLoad` to be true where the file does not have it.
    """
    with ZipFile(file) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
    return bool(re.search(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"', b"".join(parts)))


def _sheet(worksheet: Any, stale: bool) -> Sheet:
    """The cells, and what openpyxl does not stream with them: what is hidden, and which are formulas.

    A formula that was never calculated has no result, or in a `stale` workbook 0 all down its column.
    """
    from openpyxl.utils import coordinate_to_tuple

    sheet = Sheet(in_batches(_rows(worksheet)), name=worksheet.title)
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
            for position, cell in enumerate(element):
                if cell.find(f"{_MAIN}f") is None:
                    continue
                column = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else position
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


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut the table short.
    with _damage():
        yield from ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        # A workbook spells a control character by its code, such as _x000D_ for a carriage return.
        text = re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda code: chr(int(code[1], 16)), str(value))
        return text.replace("\r\n", "\n").removesuffix(" 00:00:00")
    if value != int(value) or abs(value) >= 1e16:
        return Stored(repr(value))
    zeros = cell.number_format if set(cell.number_format or "") == {"0"} else ""  # 7 shown as 007
    return Stored(str(int(value)).zfill(len(zeros)))
