"""Which columns hold the arms, the objectives and the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from paretoopt.tables.cells import is_duration, is_infinite, is_missing, is_value
from paretoopt.tables.header import Header, is_export
from paretoopt.tables.request import MAX_OBJECTIVES, Request, flag, fold, matches, split
from paretoopt.text import listing

_WITH_UNIT = re.compile(r"\s*(?:[$€£¥]\s?-?[\d.,]+|-?[\d.,]+\s?(?:[%$€£¥]|°?[^\W\d]{1,4}))\s*")
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d:[\d.]+\s*")


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    arm: list[int]
    """Several where an arm is a combination, and none where the rows are the arms."""
    objectives: dict[str, int]
    block: list[int]
    unit: list[int]
    weights: int | None
    ids: int | None
    metric: int | None
    count: int | None
    sds: dict[str, int]
    """By the objective's name as it was given, or under "" if none was."""
    ses: dict[str, int]
    others: list[int]
    """The columns that have a name but no part, and are not ignored."""

    @property
    def numeric(self) -> list[int]:
        columns = (
            *self.objectives.values(),
            self.weights,
            self.count,
            *self.sds.values(),
            *self.ses.values(),
        )
        return [c for c in dict.fromkeys(columns) if c is not None]

    @property
    def names(self) -> list[int]:
        """The columns whose cells are kept as they are spelled."""
        return [c for c in (*self.arm, self.metric, self.ids) if c is not None]

    @property
    def used(self) -> list[int]:
        return [*self.names, *self.block, *self.unit, *self.numeric]


def choose_columns(header: Header, request: Request, remarks: list[str]) -> Columns:
    """The columns asked for by name, and the evident choice for those that were not."""
    weights = header.find(request.weights, "--weights") if request.weights else None
    ids = header.find(request.ids, "--id-column") if request.ids else None
    metric = header.find(request.metric, "--metric") if request.metric else None
    count = _count_column(header, request.count)
    sds, ses = _spread_columns(header, request.sd, "--sd"), _spread_columns(header, request.se, "--se")
    arm, block = _listed(header, request.arm, "--arm"), _listed(header, request.block, "--block")
    unit, ignored = _listed(header, request.unit, "--unit"), _listed(header, request.ignore, "--ignore")
    option = "--value" if request.value else "--objectives"
    named = [(name, header.find(name, option)) for name in request.measured]
    spreads = [*set(sds.values()), *set(ses.values())]
    asked = (weights, ids, metric, count, *spreads, *arm, *block, *unit, *ignored, *(c for _, c in named))
    taken = [c for c in asked if c is not None]
    for c in taken:
        if taken.count(c) > 1:
            raise ValueError(f"column {header.names[c]!r} is asked for twice")
    free = [c for c in range(len(header.names)) if c not in taken and (header.names[c] or header.cells(c))]
    free = [c for c in free if c not in header.lists]
    if is_export(header.names) and 0 in free:
        arm = arm or [0]
        free = [c for c in free if c not in arm and c < len(header.names) - 2]
    # Judged by one row, so that a table on its side is refused before each of its columns is examined.
    numbers = sum(is_value(header.first[c]) for c in free)
    _check_limit(len(named) or (numbers if arm else numbers - 1))
    arm = arm or _evident_arm_column(header, free, request)
    named = named or _objective_columns(header, [c for c in free if c not in arm], remarks)
    _check_limit(len(named))
    objectives = dict(named)
    others = [c for c in free if header.names[c] and c not in (*arm, *objectives.values())]
    return Columns(arm, objectives, block, unit, weights, ids, metric, count, sds, ses, others)


def _check_limit(objectives: int) -> None:
    if objectives > MAX_OBJECTIVES:
        raise ValueError(
            f"there are more objectives than the limit of {MAX_OBJECTIVES}. Choose some with --objectives"
        )


def _count_column(header: Header, count: str | int | None) -> int | None:
    """None if there is no count, or if it is a number."""
    if not isinstance(count, str) or (count.isdecimal() and not matches(count, header.names)):
        return None
    return header.find(count, "--count, nor is that a whole number")


def _spread_columns(header: Header, given: Mapping[str, str] | str, flag: str) -> dict[str, int]:
    names = {"": given} if isinstance(given, str) else given
    return {objective: header.find(name, flag) for objective, name in names.items()}


def _listed(header: Header, names: str | Sequence[str] | None, flag: str) -> list[int]:
    if names and isinstance(names, str):
        names = [names] if matches(names, header.names) else split(names, flag)
    return list(dict.fromkeys(header.find(name, flag) for name in names or ()))


def _evident_arm_column(header: Header, free: list[int], request: Request) -> list[int]:
    """The one column that names the arms. A table of means may have none."""
    cells = {c: header.cells(c) for c in free}
    called_arm = [c for c in free if fold(header.names[c]) == "arm"]
    text = [c for c in free if cells[c] and 2 * sum(map(is_value, cells[c])) <= len(cells[c])]
    if len(text) > 1:
        text = [c for c in text if not _holds_durations(cells[c])] or text
    if request.one_row_an_arm:
        # Here names only label the rows, so the first column that tells them apart will do, or none.
        distinct = [c for c in text if len(set(cells[c])) == len(header.body)]
        index = [c for c in free[:1] if not header.names[c]]
        found = (called_arm or distinct or text or index)[:1]
    else:
        only_other = free if request.measured and len(free) == 1 else []
        partly_text = [c for c in free[:1] if not all(map(is_value, cells[c]))]
        found = called_arm or only_other or text or partly_text
    if len(found) > 1 or not (found or request.one_row_an_arm):
        choices = listing([header.names[c] for c in found or free]) or "the table has no other column"
        raise ValueError(f"say with --arm which column names the arms: {choices}")
    return found


def _holds_durations(cells: list[str]) -> bool:
    """Whether most cells are durations. 10:30:00 alone could as well be a time of day."""
    cells = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_duration, cells)) > len(cells) and not all(map(_TIME_OF_DAY.fullmatch, cells))


def _objective_columns(header: Header, free: list[int], remarks: list[str]) -> list[tuple[str, int]]:
    def is_measured(cells: list[str]) -> bool:
        # A column of cells such as 12 kg counts, so that it is refused and not passed over.
        with_units = bool(cells) and all(map(_WITH_UNIT.fullmatch, cells))
        return (
            any(is_value(cell) or is_infinite(cell) for cell in cells)
            or with_units
            or _holds_durations(cells)
        )

    numeric = [c for c in free if is_measured(header.cells(c))]
    if numeric[:1] == [0] and not header.names[0]:
        del numeric[0]
    if not numeric and header.lists:
        raise ValueError(
            f"name a list of samples, as in {flag('--objectives', [header.names[header.lists[0]]])}"
        )
    if not numeric:
        raise ValueError(
            f"no column holds numbers; the columns are {listing(header.names)}. Name the objectives with "
            "--objectives or, if those are not the table's columns, pass --header-row or --separator"
        )
    for c in numeric:
        if not header.names[c]:
            raise ValueError(f"column {c + 1} has numbers but no name. Name it, or choose with --objectives")
        header.find(header.names[c], "--objectives")
    left = [header.names[c] for c in free if c not in numeric and header.names[c]]
    if left:
        remarks.append(f"columns without numbers were left out: {listing(left)}")
    return [(header.names[c], c) for c in numeric]
