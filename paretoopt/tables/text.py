"""Delimited text: its encoding, its separator and its rows."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from charset_normalizer import from_bytes

from paretoopt.tables.numbers import is_number
from paretoopt.tables.records import is_json, json_sheet
from paretoopt.tables.request import Layout, Request, fold
from paretoopt.tables.sheet import BATCH, HEAD, Batch, Row, Sheet, is_filler

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = "\t;|,"
"""The comma is last, and loses a tie, because it is also a decimal mark."""


def text_sheet(file: BinaryIO, request: Request, layout: Layout, remarks: list[str]) -> Sheet:
    """The rows of a CSV, TSV or JSON file."""
    pages = _pages(file, layout.encoding or _encoding(file, remarks))
    head = next(pages)
    if head:
        head[0] = head[0].removeprefix("\ufeff")
    if is_json("".join(head)):
        return json_sheet("".join(chain(head, *pages)))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE) if head else None
    if declared:
        head[0] = "\n"
    separator = layout.separator or (declared[1] if declared else _separator(head, request))
    return Sheet(_batches(chain([head], pages), separator), separator)


def _encoding(file: BinaryIO, remarks: list[str]) -> str:
    """The encoding under which most of the file is ASCII, as a table's digits and separators are.

    charset_normalizer's own ranking is made for prose, and misreads a short table with a sign such as €.
    """
    blocks = iter(lambda: file.read(1 << 16), b"")
    telling = b"".join(block for block in blocks if not block.isascii() or b"\0" in block)
    readings = from_bytes(telling, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Almost any bytes are valid UTF-16, but then they hold no line break or separator.
    tables = [reading for reading in readings if not telling or re.search(r"[\r\n\t,;]", str(reading))]
    best = max(tables, key=lambda reading: _share("[ -~]", str(reading)), default=None)
    if best is None or _share(r"[\x01-\x08\x0e-\x19]", str(best)) > 0.02:
        raise ValueError(
            "this is not a text table in UTF-8, UTF-16 or Windows-1252, nor an xlsx workbook. "
            "Name its encoding with --encoding, or save it as CSV or xlsx"
        )
    if best.encoding == "cp1252":
        remarks.append(
            "the file is not UTF-8 and was read as Windows-1252. If names look wrong, pass --encoding"
        )
    return best.encoding


def _share(characters: str, text: str) -> float:
    """The share of these characters in the start of a text."""
    start = text[: 1 << 16]
    return len(re.findall(characters, start)) / max(len(start), 1)


def _pages(file: BinaryIO, encoding: str) -> Iterator[list[str]]:
    """The lines that decide the layout, and then the others, many at a time."""
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding, newline="") as text:
            yield list(islice(text, HEAD))
            yield from iter(lambda: list(islice(text, BATCH)), [])
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known encoding; try utf-8 or cp1252") from None
    except UnicodeError:
        raise ValueError(f"the text is not {encoding}. Name its encoding with --encoding") from None


def _batches(pages: Iterator[list[str]], separator: str) -> Iterator[Batch]:
    ended = False

    def feed() -> Iterator[list[str]]:
        nonlocal ended
        for lines in pages:
            # A quoted "# 1" is a name. The space keeps it from being a comment, and is tidied away later.
            if '"# ' in "".join(lines):
                lines = [f'" {line[1:]}' if line.startswith('"# ') else line for line in lines]
            yield lines
        yield ["\n"]  # This is an empty last row, unless an open quote takes it in.
        ended = True

    reader = csv.reader(chain.from_iterable(feed()), delimiter=separator, skipinitialspace=True)
    start = 1
    while not ended:
        rows: list[Row] = []
        lines_before = reader.line_num
        try:
            rows.extend(islice(reader, BATCH))
        except csv.Error as error:
            at = start + len(rows)
            raise ValueError(f'row {at} cannot be read ({error}). Is a quote (") left open?') from None
        if not rows:
            return
        numbers = range(start, start + len(rows))
        if ended and rows[-1]:
            raise ValueError(f'row {numbers[-1]} opens a quote (") that is never closed')
        if reader.line_num - lines_before > len(rows):
            for number, row in zip(numbers, rows, strict=True):
                if _holds_rows(row, separator):
                    raise ValueError(f'row {number} opens a quote (") that takes in the rows after it')
        yield numbers, rows
        start += len(rows)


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
