"""Delimited text: its encoding, its separator and its first rows."""

import csv
import functools
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from charset_normalizer import from_bytes

from paretoopt.tables.cells import is_number
from paretoopt.tables.grid import HEAD, Grid, Row, head_of, is_filler
from paretoopt.tables.request import Layout, Request, fold

_SEPARATORS = "\t;|,"
"""The comma is last, and loses a tie, because it is also a decimal mark."""
_START = 1 << 16
_NO_TEXT = (
    "this is not a text table in UTF-8, UTF-16 or Windows-1252, nor an xlsx workbook. "
    "Name its encoding with --encoding, or save it as CSV or xlsx"
)


def as_utf8(data: bytes, encoding: str | None, remarks: list[str]) -> bytes:
    """Text in Unicode, in Windows-1252 or in the encoding named, as UTF-8 with no byte-order mark."""
    try:
        if encoding or not data.isascii() or b"\0" in data:
            data = (
                (data.decode(encoding) if encoding else _decoded(data, remarks))
                .removeprefix("\ufeff")
                .encode()
            )
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known encoding; try utf-8 or cp1252") from None
    except UnicodeError:
        raise ValueError(f"the text is not {encoding}. Name its encoding with --encoding") from None
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", data[:_START])) > len(data[:_START]) / 50:
        raise ValueError(_NO_TEXT)
    return data


def _decoded(data: bytes, remarks: list[str]) -> str:
    unicode = json.detect_encoding(data).removesuffix("-sig")
    readings = from_bytes(data, cp_isolation=[unicode, "cp1252"], threshold=math.inf)
    # Unicode wins. The library's own ranking is made for prose, and misreads a short table with a €.
    reading = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if reading is None:
        raise ValueError(_NO_TEXT)
    if reading.encoding == "cp1252":
        remarks.append(
            "the file is not UTF-8 and was read as Windows-1252. If names look wrong, pass --encoding"
        )
    return str(reading)


class TextGrid(Grid):
    """A CSV or TSV file, of which only the first rows are read until its header is known."""

    separator: str

    def __init__(self, data: bytes, path: Path | None, request: Request, layout: Layout) -> None:
        """`path` is that of a file that holds these very bytes, if there is one."""
        self.data = (data.replace(b"\0", b"") if b"\0" in data else data).rstrip(b"\x1a")
        if re.search(rb"\r[^\n]", data[:_START]):
            self.data = self.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"#" in data:  # A quoted "# 1" is a name. The space keeps it from being a comment.
            self.data = self.data.replace(b'\n"# ', b'\n" # ')
        self.separator = layout.separator or ""
        if declared := re.match(rb'"?sep=(.)"? *(?=[\r\n])', self.data, re.IGNORECASE):
            self.data, self.separator = self.data[declared.end() :], self.separator or declared[1].decode()
        self.separator = self.separator or _separator(list(islice(self._lines(), HEAD)), request)
        self.path = path if self.data is data else None
        self.breaks: dict[int, int] = {}
        """How many line breaks there are within the cells of each row that has any, among those read."""
        super().__init__(head_of(self.rows()), separator=self.separator)

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row with its number, slowly. A quote that would make rows vanish is refused."""
        end = "\ue000"  # It is a row of its own, unless an open quote takes it in.
        reader = csv.reader(chain(self._lines(), [end]), delimiter=self.separator, skipinitialspace=True)
        number = lines = 0
        try:
            for number, row in enumerate(reader, 1):
                if reader.line_num > lines + 1:
                    self.breaks[number] = reader.line_num - lines - 1
                    if row[-1].endswith(end):
                        raise ValueError(f'row {number} opens a quote (") that is never closed')
                    if _holds_rows(row, self.separator):
                        raise ValueError(f'row {number} opens a quote (") that takes in the rows after it')
                lines = reader.line_num
                if row != [end]:
                    yield number, row
        except csv.Error as error:
            at = number + 1
            raise ValueError(f'row {at} cannot be read ({error}). Is a quote (") left open?') from None


def _holds_rows(row: Row, separator: str) -> bool:
    """Whether a line within a cell is as wide as a row, or has a number where this row has one.

    A cell may hold line breaks, but not whole rows: those would vanish without a word.
    """
    for column, cell in enumerate(row):
        lines = cell.splitlines()
        for n, line in enumerate(lines if len(lines) > 1 else ()):
            parts = line.split(separator)
            above = row if n else row[column:]
            numbers = any(is_number(a) and is_number(b) for a, b in zip(parts, above, strict=False))
            if len(parts) > 1 and (numbers or (n and len(parts) >= len(row))):
                return True
    return False


def _separator(lines: list[str], request: Request) -> str:
    """The one that shows most of the named columns, then most rows of one width, then most numbers."""
    wanted = {fold(name) for name in request.names}

    @functools.cache
    def score(separator: str) -> tuple[int, int, int]:
        # Line by line, so that a quote which is stray under this separator spoils one row only.
        starts = [line[:100_000] for line in lines if separator in line]
        split = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in starts)
        rows = [row[:100] for row in split if len(row) > 1 and not is_filler(row)]
        named = max((len(wanted.intersection(map(fold, row))) for row in rows[:50]), default=0)
        alike = max(Counter(map(len, rows)).values(), default=0)
        return named, alike, sum(is_number(cell) for row in rows[-20:] for cell in row)

    best = max(_SEPARATORS, key=score)
    named, alike, numbers = score(best)
    _, alike_by_spaces, numbers_by_spaces = score(" ")
    if not named and alike_by_spaces > alike and numbers_by_spaces > numbers:
        return " "
    return best
