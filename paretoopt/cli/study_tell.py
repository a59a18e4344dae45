"""`paretoopt study tell`."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.fixed_flags import FixedFlags
from paretoopt.cli.model_flags import choose_objectives, observed
from paretoopt.cli.options import (
    Json,
    Plot,
    with_groups,
)
from paretoopt.cli.output import note, print_json, say
from paretoopt.cli.study_file import StudyFile, is_by_objective, item_reader, open_study, state_json
from paretoopt.cli.table_flags import TableFlags
from paretoopt.tables import arm_named, tidy
from paretoopt.text import all_such, counted, spans


@with_groups
def tell(
    file: StudyFile,
    what: Annotated[
        list[str],
        Argument(
            metavar="TABLE | ARM VALUES...",
            help="A table of observations; or an arm and its values, in order or as NAME=VALUE.",
        ),
    ],
    layout: TableFlags,
    fixed: FixedFlags,
    id: Annotated[
        str | None, Option("--id", metavar="TEXT", help="Told again with this id, it counts once.")
    ] = None,
    id_column: Annotated[
        str | None, Option(metavar="COLUMN", help="An id for each row of the table. Known rows count once.")
    ] = None,
    item: Annotated[
        str | None,
        Option(metavar="ID", help="With items: the item of this observation, or of the whole table."),
    ] = None,
    item_column: Annotated[
        str | None, Option(metavar="COLUMN", help="With items: the table's column of them. By default, item.")
    ] = None,
    allow_repeats: Annotated[
        bool,
        Option("--allow-repeats", help="These are new observations, even where they equal earlier ones."),
    ] = False,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Record observations, asked for or not: all of them, or none if any is refused.

    In a study by objective, name any objectives as NAME=VALUE, or a table's columns with --objectives.
    """

    if unknown := [word for word in what[1:] if word.startswith("--")]:
        raise ValueError(f"there is no option {unknown[0]}")
    if id is not None and id_column is not None:
        raise ValueError("give --id or --id-column, not both")
    study, arms, objectives = open_study(file, fixed)
    is_table = len(what) == 1 and (what[0] not in arms or Path(what[0]).is_file())
    has_items = study.settings["items"] is not None
    if not has_items and (item is not None or item_column is not None):
        raise ValueError("this study shares no items. That takes `study new --items`")
    if has_items and item is None and not is_table:
        raise ValueError("this study shares items, so give the one that was evaluated, with --item")
    one_item = None if item is None else item_reader(study)(item)
    offered, echo, apart = 1, "", is_by_objective(study)

    def read(ids: str | None) -> tuple["po.tables.ParsedTable", int]:
        """The table, and how many observations it has."""
        columns = choose_objectives(fixed.objectives if apart else None, objectives)
        table = layout.read(what[0], [objectives[c] for c in columns], ids=ids)
        return (
            (_widened(table, columns, len(objectives)), table.values.size)
            if apart
            else (table, len(table.rows))
        )

    if is_table and has_items:
        if id_column is not None or None not in (item, item_column):
            raise ValueError(
                "with items, a row is known by its arm and item. Give only --item or --item-column"
            )
        column = item_column or (_item_column(objectives) if item is None else None)
        table, offered = read(column)
        added = _tell_table(
            study, arms, table, what[0], id, _items_in(study, table) if item is None else one_item, True
        )
    elif is_table:
        table, offered = read(id_column)
        ids = _ids_in(table, what[0]) if table.ids else id
        added = _tell_table(study, arms, table, what[0], ids, None, allow_repeats)
    elif id_column is not None or item_column is not None or layout != TableFlags():
        raise ValueError(
            "--id-column, --arm and the flags for reading a table go with one table and no values"
        )
    else:
        k = arm_named(tidy(what[0]), arms)
        values = observed(what[1:], objectives, apart)
        given = [
            (name, value)
            for name, value in zip(objectives, values, strict=True)
            if not (apart and math.isnan(value))
        ]
        offered = len(given) if apart else 1
        pairs = ", ".join(f"{name} = {value:.15g}" for name, value in given)
        try:
            added = study.tell(k, values, id, item=one_item, refuse_repeats=not allow_repeats)
        except po.RepeatError:
            raise ValueError(
                f"{arms[k]} with {pairs} was told before, so nothing was added. If it is a new observation "
                "with the same values, pass --allow-repeats"
            ) from None
        echo = f" of {arms[k]}: {pairs}" if added else ""
    result = study.result()
    if json:
        print_json(state_json(study) | {"told": added, "repeated": offered - added})
    else:
        repeats = f"; {offered - added:,} had been told before" if offered > added else ""
        say(f"Recorded {counted(added, 'observation')}{echo}{repeats}.")
        if result.done:
            say(po.reports.verdict(result))
        else:
            say(f"Not certified after {counted(result.samples, 'sample')}.")
            if result.failures.any():
                say(po.reports.failures(result))
            for sentence in result.notes:
                note(sentence.removesuffix("."))
    if plot:
        po.reports.save_picture(result, plot)


def _item_column(objectives: list[str]) -> str:
    """Its title in an export, where underscores set it apart from an objective of that name."""
    return next(title for n in itertools.count() if (title := "item" + "_" * n) not in objectives)


def _widened(table: "po.tables.ParsedTable", columns: list[int], objectives: int) -> "po.tables.ParsedTable":
    """A table of some objectives, with NaN in the others."""
    import numpy as np

    values = np.full((len(table.rows), objectives), np.nan)
    values[:, columns] = table.values
    return replace(table, values=values)


def _tell_table(
    study: "po.Study",
    arms: list[str],
    table: "po.tables.ParsedTable",
    path: str,
    id: Any,
    item: Any,
    allow_repeats: bool,
) -> int:
    """Tell the rows of a table, and return how many were new. A refusal names rows as the file does."""
    import numpy as np

    known = []
    for k, name in enumerate(table.arms):
        try:
            known.append(arm_named(name, arms))
        except ValueError as error:
            raise ValueError(f"{path}: row {table.rows[(table.arm == k).argmax()]}: {error}") from None
    positions = np.array(known)[table.arm]
    try:
        return study.tell(positions, table.values, id, item=item, refuse_repeats=not allow_repeats)
    except po.RowError as error:
        others = all_such(sorted(table.rows[error.rows].tolist()))
        raise ValueError(f"{path}: row {table.rows[error.row]}: {error.reason}{others}") from None
    except po.RepeatError as error:
        raise ValueError(f"{path}: {_repeated(table.rows[error.rows].tolist(), error.others)}") from None


def _ids_in(table: "po.tables.ParsedTable", path: str) -> Any:

    cells = table.ids or []
    if blank := [int(row) for row, cell in zip(table.rows, cells, strict=True) if not cell]:
        note(f"rows with no id: {spans(blank)}")
    return po.Export.ids_in(path, cells)


def _items_in(study: "po.Study", table: "po.tables.ParsedTable") -> list[str | int]:
    """The items of a table that was read with them as its `ids`."""
    items, read = [], item_reader(study)
    for row, cell in zip(table.rows, table.ids or (), strict=False):
        try:
            items.append(read(cell))
        except ValueError as error:
            raise ValueError(f"{table.source}: row {row}: {error}") from None
    return items


def _repeated(rows: list[int], others: int) -> str:
    span = spans(rows)
    subject = f"row {span} is" if len(rows) == 1 else f"rows {span} are"
    if not others:
        advice = ""
    elif "…" in span:
        advice = "Tell a table of the new rows only. "
    else:
        advice = f"Pass --skip-rows {span} to tell the rest. "
    return (
        f"{subject} what was told before, so nothing was added. {advice}"
        "If these are new observations with the same values, pass --allow-repeats"
    )
