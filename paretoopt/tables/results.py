"""A file of results on a test set, as it stands: a row for each arm and item, complete or not."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.inputs import is_frame
from paretoopt.tables.body import Body, read_body
from paretoopt.tables.cells import is_value
from paretoopt.tables.columns import Columns
from paretoopt.tables.files import check_calculated, open_grid
from paretoopt.tables.header import Header, find_header
from paretoopt.tables.labels import Labels, combined, text_labels
from paretoopt.tables.numbers import NumberColumn, read_numbers, reading_for, settled_mark
from paretoopt.tables.reader import name_of
from paretoopt.tables.request import Layout, Request, listing, matches
from paretoopt_solvers.arrays import Floats, Ints

Test = Callable[[str], bool]
_TITLES = ("arm", "model", "item")
_WITHOUT_FLAGS = {
    r"leave (?:out )?(.+?)(?: out)? with --skip-rows \d+": r"delete \1",
    r"choose a sheet with --sheet": "keep only one of these sheets",
    r"Say which with --decimal .+ comma": "Save it with commas between the cells, and numbers like 1234.5",
    r"Name its encoding with --encoding, or save": "Save",
    r"Name the header with --header-row .+ none": "Give each column a title",
    r"use `paretoopt study status .+`": "give its export",
    r"\. If [^.]+, pass --header-row (?:\d+|or --separator)": "",
    r", or pass --separator or --header-row|: check --separator": "",
}
"""The table's readers advise the flags of `analyze`. Whoever gives results can only mend the file."""


@dataclass(frozen=True, eq=False)
class Results:
    arms: Labels
    items: Labels
    objectives: dict[str, Floats]
    """Those that have a column, with NaN in an empty cell."""
    rows: Ints
    """The number of each row in the file."""


def read_results(source: Any, objectives: Sequence[str] | None, is_arm: Test, is_item: Test) -> Results:
    """Read these objectives, or else every column of numbers. A `ValueError` starts with the source's name.

    The columns of the arms and of the items are known by their titles, or by cells that pass these tests.
    """
    if not (is_frame(source) or isinstance(source, str | os.PathLike)):
        raise TypeError(f"results must be a data frame or a path; got a {type(source).__name__}")
    layout, lenient = Layout(), Request(one_row_an_arm=True)
    try:
        grid = open_grid(source, lenient, layout, [])
        header = find_header(grid, Request(objectives=objectives, ids="item"), layout)
        measured = _objective_columns(header, objectives)
        others = [c for c, name in enumerate(header.names) if name and c not in measured.values()]
        candidates = _may_label(header, others)
        columns = Columns(candidates, measured, [], [], None, None, None, None, {}, {}, [])
        check_calculated(grid, header, columns, lenient, layout)
        body = read_body(grid, header, columns, layout, [])
        arms, items = _arms_and_items(header, body, candidates, is_arm, is_item)
        numbers = [
            NumberColumn(header.names[c], body.columns[c], reading_for(header.cells(c)), True, True)
            for c in measured.values()
        ]
        mark = body.mark or settled_mark(numbers, body.rows, grid.separator)
        values = read_numbers(numbers, body.rows, mark)
    except ValueError as error:
        message = str(error)
        for advice, instead in _WITHOUT_FLAGS.items():
            message = re.sub(advice, instead, message)
        raise ValueError(f"{name_of(source)}: {message}") from None
    return Results(arms, items, dict(zip(measured, values, strict=True)), body.rows)


def _titled(header: Header, columns: Sequence[int], title: str) -> list[int]:
    return [columns[n] for n in matches(title, [header.names[c] for c in columns])]


def _objective_columns(header: Header, objectives: Sequence[str] | None) -> dict[str, int]:
    if objectives is None:
        labels = [c for title in _TITLES for c in matches(title, header.names)]
        numeric = [c for c, name in enumerate(header.names) if name and _holds_numbers(header, c)]
        objectives = [header.names[c] for c in numeric if c not in labels]
    found = {name: header.find(name, "the results") for name in objectives if matches(name, header.names)}
    if not found:
        wanted = f"none of the objectives {listing(objectives)} is a column" if objectives else "no numbers"
        raise ValueError(f"{wanted}; the columns are {listing(header.names)}")
    return found


def _holds_numbers(header: Header, column: int) -> bool:
    return bool(header.cells(column)) and all(map(is_value, header.cells(column)))


def _may_label(header: Header, others: list[int]) -> list[int]:
    """A column of numbers could match the ids by chance, so it counts only if it is titled or must be it."""
    titled = [c for title in _TITLES for c in _titled(header, others, title)]
    found = [c for c in others if c in titled or not _holds_numbers(header, c)]
    return others if len(found) < 2 and len(others) == 2 else found


def _arms_and_items(
    header: Header, body: Body, candidates: list[int], is_arm: Test, is_item: Test
) -> tuple[Labels, Labels]:
    labels = {c: text_labels(body.columns[c]) for c in candidates}

    def holding(test: Test, columns: list[int]) -> list[int]:
        return [c for c in columns if any(map(test, labels[c].names))]

    arm = _titled(header, candidates, "arm")
    rest = [c for c in candidates if c not in arm]
    item = _titled(header, rest, "item") or holding(is_item, rest)
    rest = [c for c in rest if c not in item]
    # Where no item comes twice, any other text may just describe the items of one arm.
    once = len(item) == 1 and len(labels[item[0]].names) == len(body.rows)
    unknown = [c for c in rest if not once or len(labels[c].names) == 1]
    # A column that names a study's arm may be that of a judge or a baseline, so it overrules no title.
    arm = arm or sorted({*holding(is_arm, rest), *_titled(header, rest, "model")}) or unknown
    if not item and len(candidates) == 2 and len(arm) == 1:
        item = [c for c in candidates if c not in arm]
    for found, title in ((item, "item"), (arm, "arm")):
        if len(found) != 1:
            choices = listing([header.names[c] for c in found] or header.names)
            other = "" if found else ", or add one: the table needs a row for each arm and item"
            raise ValueError(
                f"it is not clear which column has the {title}s, of {choices}. Call it {title!r}{other}"
            )
        combined({header.names[found[0]]: labels[found[0]]}, body.rows, title)
    return labels[arm[0]], labels[item[0]]


def as_array(results: Results) -> Floats:
    """K×N×d, if each arm has each item once."""
    shape = len(results.arms.names), len(results.items.names)
    pairs = results.arms.codes * shape[1] + results.items.codes
    values = np.column_stack(list(results.objectives.values()))
    order = pairs.argsort(kind="stable")
    if (again := pairs[order][1:] == pairs[order][:-1]).any():
        rows = results.rows[order[again.argmax() :][:2]]
        raise ValueError(f"rows {rows[0]} and {rows[1]} have the same arm and item")
    if (empty := np.isnan(values).any(axis=1)).any():
        raise ValueError(f"row {results.rows[empty.argmax()]} lacks a value, and the table must be complete")
    if len(pairs) < shape[0] * shape[1]:
        arm, item = divmod(int(np.append(pairs[order] != np.arange(len(pairs)), True).argmax()), shape[1])
        raise ValueError(
            f"arm {results.arms.names[arm]!r} has no row for item {results.items.names[item]!r}, and the "
            "table must be complete"
        )
    return values[order].reshape(*shape, -1)
