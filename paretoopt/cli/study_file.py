"""What the `study` commands share: opening the file, and naming its arms and its asks."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import paretoopt as po
from paretoopt.cli.analyze import tally
from paretoopt.cli.fixed_flags import FixedFlags
from paretoopt.cli.result_flags import ResultFlags
from paretoopt.text import counted, printable

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study's file, such as trial.db.")]


def open_study(file: Path, fixed: FixedFlags | None = None) -> tuple["po.Study", list[str], list[str]]:
    study = po.Study.load(file)
    arms, objectives = _names(study, "arms"), _names(study, "objectives")
    if fixed:
        fixed.check(study, objectives)
    return study, arms, objectives


def _names(study: "po.Study", axis: str) -> list[str]:
    """Of the "arms" or the "objectives". Positions stand in where there is only a count."""
    names = study.settings[axis]
    return [str(n) for n in range(names)] if isinstance(names, int) else names


def is_by_objective(study: "po.Study") -> bool:
    """Whether its asks are pairs of an arm and an objective. Listed actions are refused."""
    design = study.settings["design"]
    if design and design["actions"]:
        raise ValueError("this study has listed actions, so ask, tell and cancel in Python, with Study.load")
    return bool(design and design["by_objective"])


def item_reader(study: "po.Study") -> Callable[[str], str | int]:
    """From an item as typed, or as `ask` printed it, to what the study takes: an id or else a number."""
    items = study.settings["items"]
    if isinstance(items, list):
        printed = {printable(str(id)): id for id in items} | {str(id): id for id in items}
        return lambda text: printed.get(text, text)

    def number(text: str) -> int:
        if not (whole := re.fullmatch(r"(\d+)(?:[.,]0{1,2})?", text)):
            raise ValueError(f"an item is a number that `study ask` gave; got {text!r}")
        return int(whole[1])

    return number


def pending_line(study: "po.Study", arms: list[str]) -> str:
    pending, settings = study.pending, study.settings
    if settings["design"] and settings["design"]["actions"]:
        return f"Pending: {tally(pending, [f'action {n}' for n in range(max(pending, default=0) + 1)])}"
    if is_by_objective(study):
        objectives = _names(study, "objectives")
        names = [f"{arm} {objective}" for arm in arms for objective in objectives]
        return f"Pending: {tally([k * len(objectives) + c for k, c, *_ in pending], names)}"
    return f"Pending: {tally([ask[0] if isinstance(ask, tuple) else ask for ask in pending], arms)}"


def state_json(study: "po.Study") -> dict[str, Any]:
    return po.reports.as_data(study.result()) | _state(study)


def _state(study: "po.Study") -> dict[str, Any]:
    return {"pending": study.pending, "budget": study.budget, "seed": study.settings["seed"]}


def show_study(study: "po.Study", shown: ResultFlags) -> None:
    """Its result, and what only a study has."""
    result, lines = study.result(), []
    if result.done and (late := study.samples - result.samples):
        lines.append(f"Told since then, and kept for export: {counted(late, 'observation')}.")
    if study.budget is not None:
        lines.append(f"Budget: {study.spent:,.10g} spent of {study.budget:,.10g}.")
    if study.pending:
        lines.append(pending_line(study, _names(study, "arms")))
    shown.show(result, _state(study), lines)
