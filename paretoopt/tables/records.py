"""JSON records, in a list or one on each line, as a sheet."""

import json
import re
from collections.abc import Iterator
from typing import Any

from paretoopt.tables.numbers import Stored
from paretoopt.tables.sheet import Sheet, in_batches

_DECODER = json.JSONDecoder(parse_float=Stored, parse_int=Stored, parse_constant=str, strict=False)
_SPACE = re.compile(r"\s*")


def is_json(start: str) -> bool:
    """Whether a text starts as a JSON object does, or a list of objects or of lists."""
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', start))


def json_sheet(text: str) -> Sheet:
    """A row for each record, counted from 1, and a column for each key."""
    records = list(_documents(text))
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and any(isinstance(value, list | dict) for value in records[0].values()):
        records = [None]  # One nested object could hold its table by row, by column or under some key.
    if not all(isinstance(record, dict) for record in records):
        raise ValueError(
            'this is JSON, but not a list of records such as [{"arm": "A", "cost": 1.5}, …]. '
            'Save it as CSV, or from pandas with to_json(orient="records")'
        )
    cells = [dict(_cells(record)) for record in records]
    names = list(dict.fromkeys(name for record in cells for name in record))
    rows = ([record.get(name, "") for name in names] for record in cells)
    return Sheet(in_batches(rows), column_names=names)


def _documents(text: str) -> Iterator[Any]:
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ValueError(f"this is JSON, but it is damaged or cut short. {error}") from None
        yield document


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each key with its value as text. The key b inside the key a is called a.b."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            yield prefix + key, value
        elif value is not None:
            yield prefix + key, json.dumps(value)
