"""The `study` commands that change what is asked: `cancel`, `retire`, `add` and `budget`."""

from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.model_flags import choose_objectives
from paretoopt.cli.options import (
    Json,
)
from paretoopt.cli.output import print_json, say
from paretoopt.cli.study_file import (
    StudyFile,
    is_by_objective,
    item_reader,
    open_study,
    pending_line,
    state_json,
)
from paretoopt.tables import MAX_ARMS, arm_named, tidy


def cancel(
    file: StudyFile,
    arms: Annotated[
        list[str] | None,
        Argument(metavar="[ARM]...", help="Arms that were asked for and will not be sampled."),
    ] = None,
    item: Annotated[
        list[str] | None,
        Option(metavar="ID", help="With items: the item of all these arms, or repeat it for each."),
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="NAME", help="In a study by objective: the objective of all these arms.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Withdraw every pending ask.")] = False,
    json: Json = False,
) -> None:
    """Withdraw pending asks: one for each time that an arm is named."""
    study, names, objectives = open_study(file)
    if everything == bool(arms) or (everything and (item or objective)):
        raise ValueError("name the arms whose asks are withdrawn, or pass --all alone")
    asks: list[Any] = [arm_named(tidy(arm), names) for arm in arms or ()]
    if asks and (item is None) != (study.settings["items"] is None):
        raise ValueError(
            "this study shares no items" if item else "this study shares items, so give --item too"
        )
    if asks and (objective is None) == is_by_objective(study):
        raise ValueError(
            "this study measures whole arms"
            if objective
            else "this study is by objective, so give --objective too"
        )
    if item:
        if len(item) != len(asks) and 1 not in (len(item), len(asks)):
            raise ValueError(f"give --item once, or once for each of the {len(asks)} arms")
        count, ids = max(len(item), len(asks)), list(map(item_reader(study), item))
        asks = list(zip(asks * (count // len(asks)), ids * (count // len(ids)), strict=True))
    if objective is not None:
        chosen = choose_objectives(objective, objectives)
        asks = [(ask[0], c, ask[1]) if item else (ask, c) for ask in asks for c in chosen]
    study.cancel(list(study.pending) if everything else asks)
    if json:
        print_json({"pending": study.pending})
    else:
        say(pending_line(study, names))


def retire(
    file: StudyFile,
    arm: Annotated[str, Argument(metavar="ARM", help="The arm to leave out from now on.")],
    json: Json = False,
) -> None:
    """Take an arm out of the question. It keeps its data, and what rested on it opens again."""
    study, names, _ = open_study(file)
    position = arm_named(tidy(arm), names)
    study.retire(position)
    _report(study, f"{names[position]} is retired.", json)


def add(
    file: StudyFile,
    arm: Annotated[str, Argument(metavar="ARM", help="The new arm's name.")],
    cost: Annotated[float | None, Option(metavar="PRICE", help="The price of one of its samples.")] = None,
    json: Json = False,
) -> None:
    """Add an arm, even to a study that is done. What is certified of the others is kept."""
    study, names, _ = open_study(file)
    name = tidy(arm)
    if not name or len(names) >= MAX_ARMS:
        raise ValueError(f"the limit is {MAX_ARMS:,} arms" if name else "the new arm needs a name")
    if study.arms is None and name != str(len(names)):
        raise ValueError(f"this study's arms are numbered, so the new one is {len(names)}; got {name!r}")
    study.add(name if study.arms else None, cost=cost)
    _report(study, f"{name} is added.", json)


def budget(
    file: StudyFile,
    amount: Annotated[
        float, Argument(metavar="AMOUNT", help="The most to spend in all, or inf for no limit.", min=0)
    ],
    json: Json = False,
) -> None:
    """Set the budget anew. It counts what has been spent."""
    study, _, _ = open_study(file)
    study.budget = amount
    _report(
        study, "There is no budget now." if study.budget is None else f"The budget is {amount:,.10g}.", json
    )


def _report(study: "po.Study", sentence: str, json: bool) -> None:
    if json:
        print_json(state_json(study))
    else:
        say(sentence)
        say(po.reports.verdict(study.result()))
