"""Delimited text: its encoding, its separator and its rows."""

import csv
import io
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from paretoopt.tables.cells import is_number
from paretoopt.tables.grid import HEAD, Grid, Plan, Row, head_of, is_comment, is_filler
from paretoopt.tables.request import Layout, Request, all_such, fold

_SEPARATORS = "\t;|,"
"""The comma is last, and loses a tie, because it is also a decimal mark."""
_START = 1 << 16
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_EXACT = {"float_precision": "round_trip"} if re.match(r"2\.|3\.0\.", pd.__version__) else {}
"""Before version 3.1, pandas reads the last digit exactly only if it is asked to."""


def as_utf8(data: bytes, encoding: str | None, remarks: list[str]) -> bytes:
    """The text of a file as UTF-8, with no byte-order mark."""
    if (
        encoding is None
        and data.isascii()
        and not _CONTROL.search(data[:_START].decode())
        and b"\0" not in data
    ):
        return data
    try:
        text = data.decode(encoding) if encoding else _decoded(data, remarks)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known encoding; try utf-8 or cp1252") from None
    except UnicodeError:
        raise ValueError(f"the text is not {encoding}. Name its encoding with --encoding") from None
    return text.removeprefix("\ufeff").encode()


def _decoded(data: bytes, remarks: list[str]) -> str:
    """Unicode if the bytes are that, and else Windows-1252."""
    unicode = json.detect_encoding(data).removesuffix("-sig")
    readings = from_bytes(data, cp_isolation=[unicode, "cp1252"], threshold=math.inf)
    # The library's own ranking is made for prose, and misreads a short table with a sign such as €.
    reading = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    start = str(reading)[:_START]
    if reading is None or len(_CONTROL.findall(start)) > len(start) / 50:
        raise ValueError(
            "this is not a text table in UTF-8, UTF-16 or Windows-1252, nor an xlsx workbook. "
            "Name its encoding with --encoding, or save it as CSV or xlsx"
        )
    if reading.encoding == "cp1252":
        remarks.append(
            "the file is not UTF-8 and was read as Windows-1252. If names look wrong, pass --encoding"
        )
    return str(reading)


class TextGrid(Grid):
    """A CSV or TSV file. pandas parses it, and `csv` reads the first rows and finds the rows at fault."""

    def __init__(self, data: bytes, path: Path | None, request: Request, layout: Layout) -> None:
        """`path` is that of a file that holds these very bytes, if there is one."""
        given = data
        data = (data.replace(b"\0", b"") if b"\0" in data else data).rstrip(b"\x1a")
        if re.search(rb"\r[^\n]", data[:_START]):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"#" in data:  # A quoted "# 1" is a name. The space keeps it from being a comment.
            data = data.replace(b'\n"# ', b'\n" # ')
        declared = re.match(rb'"?sep=(.)"? *(?=[\r\n])', data, re.IGNORECASE)
        self._data = data[declared.end() :] if declared else data
        self._path = path if self._data is given else None
        self._offsets = {1: 0}
        separator = declared[1].decode() if declared else None
        self.separator = (
            layout.separator or separator or _separator(list(islice(self._lines(), HEAD)), request)
        )
        super().__init__(head_of(self._rows(note_offsets=True)), separator=self.separator)

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")

    def _rows(self, note_offsets: bool = False) -> Iterator[tuple[int, Row]]:
        """Each row with its number. A quote that would make rows vanish is refused."""
        assert self.separator
        lines: list[str] = []
        # The last line is an empty row, unless an open quote takes it in.
        source = (lines.append(line) or line for line in chain(self._lines(), ["\0"]))  # type: ignore[func-returns-value]
        number = 0
        try:
            for number, row in enumerate(
                csv.reader(source, delimiter=self.separator, skipinitialspace=True), 1
            ):
                if lines == ["\0"]:
                    return
                if lines[-1] == "\0":
                    raise ValueError(f'row {number} opens a quote (") that is never closed')
                if len(lines) > 1 and _holds_rows(row, self.separator):
                    raise ValueError(f'row {number} opens a quote (") that takes in the rows after it')
                if note_offsets:
                    self._offsets[number + 1] = self._offsets[number] + len("".join(lines).encode())
                lines.clear()
                yield number, row
        except csv.Error as error:
            raise ValueError(
                f'row {number + 1} cannot be read ({error}). Is a quote (") left open?'
            ) from None

    def parse(self, first_row: int, width: int, plan: Plan) -> pd.DataFrame:
        widest = max(width, *(len(row) for number, row in self.head.items() if number >= first_row))
        try:
            frame = self._parsed(first_row, widest + 1, plan)  # A cell too many shows in the last column.
        except pd.errors.ParserError:
            self._check_rows(first_row, width, plan)
            return self._parsed(first_row, width, plan, usecols=range(width))
        # pandas pads a short row and joins the lines within quotes, both without a word.
        may_be_short = plan.last_used < plan.last_number and frame[plan.last_number].isna().any()
        may_be_long = frame.iloc[:, width:].notna().to_numpy().any()
        lines = b'"' in self._data and self._data.count(b"\n", self._offsets[first_row], -1) + 1
        if may_be_short or may_be_long or lines > len(frame):
            self._check_rows(first_row, width, plan)
        return frame

    def _parsed(self, first_row: int, width: int, plan: Plan, **options: Any) -> pd.DataFrame:
        start = self._offsets[first_row]
        file: Any = io.BytesIO(self._data)
        file.seek(start)
        rows_are_lines = not any(line.count(b'"') % 2 for line in self._data[:start].splitlines())
        options |= _EXACT if str(self.separator).isascii() else {"engine": "python"}
        if self._path and rows_are_lines:
            file, options["skiprows"] = self._path, first_row - 1  # pandas reads a path on all cores.
        with warnings.catch_warnings():
            for about_the_cells in (pd.errors.DtypeWarning, pd.errors.ParserWarning):
                warnings.simplefilter("ignore", about_the_cells)
            frame = pd.read_csv(
                file,
                sep=self.separator,
                names=range(width),
                index_col=False,
                compression=None,
                dtype=dict(plan.types),
                decimal=plan.mark,
                na_values={c: plan.missing if c in plan.numbers else [""] for c in range(width)},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )
        frame.index += first_row
        return frame

    def _check_rows(self, first_row: int, width: int, plan: Plan) -> None:
        """Refuse the rows whose cells may have slipped into other columns."""
        slipped = {
            number: len(row)
            for number, row in self._rows()
            if ("".join(row[width:]).strip() or plan.last_used < len(row) <= plan.last_number)
            and not (number < first_row or number in plan.skipped or is_filler(row) or is_comment(row))
        }
        if slipped:
            first = min(slipped)
            raise ValueError(
                f"row {first} has {slipped[first]} cells, but the table has {width} columns. "
                f"Quote a cell that holds {self.separator!r}, or pass --separator or --header-row"
                f"{all_such(list(slipped))}"
            )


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

    def score(separator: str) -> tuple[int, int, int]:
        # Line by line, so that a quote which is stray under this separator spoils one row only.
        split = (
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines
        )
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
