"""A file that lists ids, one on each line."""

import csv
import io
import os
import re
import warnings
from pathlib import Path

from paretoopt.tables.request import tidy, unquoted, words
from paretoopt.tables.text import as_utf8

_FORM = "It needs one id on each line, or as CSV one column with a title such as item or task_id"
_NO_ID = re.compile(r"""[\0-\x1f]|^(# |```|sep=.?$|\[\s*(["\d\[{]|$)|\{\s*("|$))""")
"""Tabs and other control characters, a comment, or JSON."""
_HEAD = 5
"""A title is sought in so many lines, and so many more show what an id looks like."""

Rows = list[tuple[int, list[str]]]
"""The number and the cells of each line that is not blank."""


def read_ids(path: str | os.PathLike[str]) -> list[str]:
    """The ids in a file: its lines or, in a .csv or .tsv file, the column with a title such as `task_id`.

    Blank lines are passed over, and an id that comes twice is refused. What was chosen is shown as warnings.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     written = (path := pathlib.Path(folder, "tasks.txt")).write_text("sort\\n\\nparse\\n")
        ...     list(po.tables.read_ids(path))
        ['sort', 'parse']
    """
    remarks: list[str] = []
    try:
        text = as_utf8(Path(path).read_bytes(), None, remarks).decode().rstrip("\x1a")
        rows = _rows(text, is_sheet=Path(path).suffix.lower() in (".csv", ".tsv"))
        ids = _checked(_column(rows, remarks))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    for remark in remarks:
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    return ids


def _rows(text: str, is_sheet: bool) -> Rows:
    lines = io.StringIO(text.replace("\ufeff", ""), newline=None)
    if is_sheet:
        separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    else:
        rows = [(number, [unquoted(line.strip())]) for number, line in enumerate(lines, 1)]
    return [(number, cells) for number, cells in rows if any(map(tidy, cells))]


def _column(rows: Rows, remarks: list[str]) -> list[tuple[int, str]]:
    """Each id with the number of its line."""
    titles = [(n, c) for n, (_, cells) in enumerate(rows[:_HEAD]) for c in _title_among(cells)]
    if len(titles) != 1:
        return _untitled(rows)
    ((n, c),) = titles
    number, header = rows[n]
    if n:
        raise ValueError(
            f"line {number}, {header[c]!r}, looks like a title. If so, delete the lines above it"
        )
    remarks.append(f"{header[c]!r} in line {number} was taken for the title of the ids")
    for number, cells in rows[1:]:
        if any(cells[len(header) :]) or not "".join(cells[c : c + 1]):
            raise ValueError(f"line {number} has no id, or more cells than there are titles")
    return [(number, cells[c]) for number, cells in rows[1:]]


def _title_among(cells: list[str]) -> list[int]:
    """The places of those like `task_id`, unless one is just `item`."""
    titles = {c: words(cell) for c, cell in enumerate(cells) if not _has_digit(cell)}
    named = [c for c, parts in titles.items() if len(parts) <= 2 and parts[-1:] in (["id"], ["ids"])]
    return [c for c, parts in titles.items() if parts in (["item"], ["items"])] or named


def _untitled(rows: Rows) -> list[tuple[int, str]]:
    lines = [(number, cell) for number, cells in rows for cell in cells if cell]
    if len(lines) > len(rows):
        raise ValueError(f"it has several columns, and it is not clear which has the ids. {_FORM}")
    if len(lines) > _HEAD and not _has_digit(lines[0][1]) and all(_has_digit(id) for _, id in lines[1:]):
        raise ValueError(
            f"line {lines[0][0]}, {lines[0][1][:80]!r}, is unlike the others. If it is a title, delete it. "
            "If it is an id, move it down"
        )
    return lines


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _checked(lines: list[tuple[int, str]]) -> list[str]:
    if not lines:
        raise ValueError(f"it has no ids. {_FORM}")
    first_lines: dict[str, int] = {}
    for number, id in lines:
        if _NO_ID.search(id):
            raise ValueError(f"line {number} is no id: {id[:80]!r}. {_FORM}")
        if (first := first_lines.setdefault(tidy(id), number)) != number:
            raise ValueError(
                f"lines {first} and {number} are both {id[:80]!r}. Delete one or, to run an item twice, "
                "give each repeat an id of its own"
            )
    return [id for _, id in lines]
