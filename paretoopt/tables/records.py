"""JSON records as data frames: in a list, one on each line, or in a list under some key."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from paretoopt.tables.cells import Stored

_Record = tuple[tuple[str, Any], ...]
"""A JSON object is kept as its pairs, so that a key which comes twice can be seen."""
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=Stored, parse_int=Stored, parse_constant=str, strict=False
)
_SPACE = re.compile(r"\s*")


def is_json(data: bytes) -> bool:
    """Whether a text starts as a JSON object does, or a list of objects or of lists."""
    return bool(re.match(rb'\s*(```\w*\s+|//.*\s+)?(\{\s*["}]|\[\s*[\[{\]])', data))


def json_frames(text: str) -> dict[str, pd.DataFrame]:
    """Each list of records, by the key that it is under. A frame has a column for each key of its records."""
    documents = list(_documents(re.sub(r"\A\s*```\w*", "", text.rstrip().removesuffix("```"))))
    lists = {"": documents}
    if len(documents) == 1 and isinstance(documents[0], list):
        lists = {"": documents[0]}
    elif len(documents) == 1 and any(isinstance(item, list | tuple) for _, item in documents[0]):
        inside = _flat(documents[0], "the file")
        lists = {key: item for key, item in inside.items() if item and _are_records(item)}
        lists = {key: item for key, item in lists.items() if "." not in key} or lists
    if not (lists and all(map(_are_records, lists.values()))):
        raise ValueError(
            'this is JSON, but not a list of records such as [{"arm": "A", "cost": 1.5}, …]. '
            'Save it as CSV, or from pandas with to_json(orient="records")'
        )
    return {
        key: pd.DataFrame([_flat(record, f"row {n}") for n, record in enumerate(records, 1)], dtype=object)
        for key, records in lists.items()
    }


def _are_records(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(record, tuple) for record in item)


def _documents(text: str) -> Iterator[Any]:
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = _DECODER.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"this is JSON, but it is damaged or cut short. {error}") from None
        yield document


def _flat(record: _Record, place: str, prefix: str = "") -> dict[str, Any]:
    """The cells of a record. The key b inside the key a is called a.b."""
    cells: dict[str, Any] = {}
    seen = set()
    for key, item in record:
        name = prefix + key
        inner = _flat(item, place, f"{name}.") if isinstance(item, tuple) else {name: item}
        if key in seen or not cells.keys().isdisjoint(inner):
            raise ValueError(f"{place} has the key {name!r} twice. Keep one of its values")
        seen.add(key)
        cells |= inner
    return cells
