"""`paretoopt study tell`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from paretoopt.cli.analyze import check_rows
from paretoopt.cli.fixed_flags import FixedFlags
from paretoopt.cli.model_flags import observed
from paretoopt.cli.options import (
    Json,
    Plot,
    with_groups,
)
from paretoopt.cli.output import counted, note, print_json, say
from paretoopt.cli.pictures import save_result
from paretoopt.cli.report import print_failures, print_verdict
from paretoopt.cli.study_file import StudyFile, arm_named, open_study, state_json
from paretoopt.cli.table_flags import TableFlags
from paretoopt.tables.request import spans, tidy

if TYPE_CHECKING:
    from paretoopt.study.study import Refusal, Study
    from paretoopt.tables.sheet import ParsedTable
    from paretoopt_solvers.arrays import Ints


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
        int | None,
        Option(metavar="N", help="With items: the item of this observation, or of the whole table."),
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
    """Record observations, asked for or not: all of them, or none if any is refused."""
    from paretoopt.study.observations import free_title

    if unknown := [word for word in what[1:] if word.startswith("--")]:
        raise ValueError(f"there is no option {unknown[0]}")
    if id is not None and id_column is not None:
        raise ValueError("give --id or --id-column, not both")
    study, arms, objectives = open_study(file, fixed)
    is_table = len(what) == 1 and (what[0] not in arms or Path(what[0]).is_file())
    has_items = study._settings.get("items") is not None
    if not has_items and (item is not None or item_column is not None):
        raise ValueError("this study shares no items. That takes `study new --items`")
    if has_items and item is None and not is_table:
        raise ValueError("this study shares items, so give the one that was evaluated, with --item")
    if is_table and has_items:
        if id_column is not None or None not in (item, item_column):
            raise ValueError(
                "with items, a row is known by its arm and item. Give only --item or --item-column"
            )
        column = item_column or (free_title("item", objectives) if item is None else None)
        table = layout.read(what[0], objectives, ids=column)
        offered = len(table.rows)
        added = _tell_items(study, arms, table, what[0], id, item)
        echo = ""
    elif is_table:
        table = layout.read(what[0], objectives, ids=id_column)
        offered = len(table.rows)
        added = _tell_table(study, arms, table, what[0], id, allow_repeats)
        echo = ""
    elif id_column is not None or item_column is not None or layout != TableFlags():
        raise ValueError(
            "--id-column, --arm and the flags for reading a table go with one table and no values"
        )
    else:
        k = arm_named(tidy(what[0]), arms)
        values = observed(what[1:], objectives)
        pairs = ", ".join(f"{name} = {value:.15g}" for name, value in zip(objectives, values, strict=True))
        refusal = None if allow_repeats else _repeated_observation(f"{arms[k]} with {pairs}")
        offered = 1
        added = study._tell(k, values, id, refusal, item)
        echo = f" of {arms[k]}: {pairs}" if added else ""
    result = study.result()
    if json:
        print_json(state_json(study) | {"told": added, "repeated": offered - added})
    else:
        repeats = f"; {offered - added:,} had been told before" if offered > added else ""
        say(f"Recorded {counted(added, 'observation')}{echo}{repeats}.")
        if result.done:
            print_verdict(result)
        else:
            say(f"Not certified after {counted(result.samples, 'sample')}.")
            print_failures(result)
            for sentence in result.notes:
                note(sentence.removesuffix("."))
    if plot:
        save_result(plot, result)


def _tell_table(
    study: "Study", arms: list[str], table: "ParsedTable", path: str, id: str | None, allow_repeats: bool
) -> int:
    """Tell the rows of a table, and return how many were new."""
    from paretoopt.study.export import ids_in_file

    positions = _checked_arms(study, arms, table, path)
    ids = ids_in_file(path, table.ids) if table.ids else id
    if table.ids and "" in table.ids:
        blank = [int(row) for row, cell in zip(table.rows, table.ids, strict=True) if not cell]
        note(f"rows with no id: {spans(blank)}")
    refusal = None if allow_repeats else _repeated_rows(path, table.rows)
    return study._tell(positions, table.values, ids, refusal)


def _tell_items(
    study: "Study", arms: list[str], table: "ParsedTable", path: str, id: str | None, item: int | None
) -> int:
    """The same in a study with items, which are the table's `ids` unless one `item` is given."""
    from paretoopt.learning.validation import RowError

    positions = _checked_arms(study, arms, table, path)
    items = []
    for row, cell in zip(table.rows, table.ids or (), strict=False):
        if not (whole := re.fullmatch(r"(\d+)(?:[.,]0{1,2})?", cell)):
            raise ValueError(f"{path}: row {row}: an item is a number that `study ask` gave; got {cell!r}")
        items.append(int(whole[1]))
    try:
        return study._tell(positions, table.values, id, item=items if item is None else item)
    except RowError as error:
        raise ValueError(f"{path}: row {table.rows[error.row]}: {error.reason}") from None


def _checked_arms(study: "Study", arms: list[str], table: "ParsedTable", path: str) -> "Ints":
    """The study's position of each row's arm. A bad row is refused by its number in the file."""
    import numpy as np

    known = []
    for k, name in enumerate(table.arms):
        try:
            known.append(arm_named(name, arms))
        except ValueError as error:
            raise ValueError(f"{path}: row {table.rows[(table.arm == k).argmax()]}: {error}") from None
    positions = np.array(known)[table.arm]
    with study._ledger.current() as learner:
        check_rows(learner, positions, table, path)
    return positions


def _repeated_observation(observation: str) -> "Refusal":
    return lambda repeated, fresh_count: ValueError(
        f"{observation} was told before, so nothing was added. If it is a new observation with the same "
        "values, pass --allow-repeats"
    )


def _repeated_rows(path: str, row_numbers: "Ints") -> "Refusal":
    def refusal(repeated: "Ints", fresh_count: int) -> ValueError:
        span = spans(row_numbers[repeated].tolist())
        subject = f"row {span} is" if len(repeated) == 1 else f"rows {span} are"
        if len(repeated) == fresh_count:
            advice = ""
        elif "…" in span:
            advice = "Tell a table of the new rows only. "
        else:
            advice = f"Pass --skip-rows {span} to tell the rest. "
        return ValueError(
            f"{path}: {subject} what was told before, so nothing was added. {advice}"
            "If these are new observations with the same values, pass --allow-repeats"
        )

    return refusal
