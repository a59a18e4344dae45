"""What was read but may be no data: rows of totals, an arm spelled twice, ids, and hidden cells."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from paretoopt.tables.header import Columns, Header
from paretoopt.tables.request import Request, flag, fold, gist, listing, spans, words
from paretoopt.tables.sheet import ParsedTable, Sheet
from paretoopt_solvers.arrays import Floats, Ints

_CENTRES = "total totals subtotal sum mean means average avg summe gesamt mittelwert somme moyenne totale"
_OTHERS = "overall median sd std stdev stddev se sem stderr variance cv lsd min max minimum maximum count"
_TOTALS = {*_CENTRES.split(), *_OTHERS.split(), "grandtotal", "standarddeviation", "standarderror"}
_SPELLED = {
    spell(word) + end for word in _TOTALS for spell in (str, str.title, str.upper) for end in ("", ":")
}
_PHRASE = re.compile(r"(?:.+ )?(?:(?:sub)?total|mean|average)(?: .+)?", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(user|customer|client|session|subject|patient|run|trial|job|item|row|sample|order|record|[upg]|uu)id"
    r"|index|idx|unnamed:0|(random)?seed|fold|(row|run|trial|rep|replicate)(number|no|nr)?"
)
_LOG_CHANCE = math.log(1e-4)
"""Whole numbers are taken for an id if measurements would fall into their pattern less often than this."""


def is_total(name: str) -> bool:
    """Whether a label is like `Total:`, `Std. dev.`, `Mean (n = 3)` or `A Total`."""
    return re.sub(r"\(.*\)|[.:*]", "", fold(name)) in _TOTALS or bool(_PHRASE.fullmatch(name.rstrip(":")))


def labelled_rows(rows: Ints, cells: Sequence[str]) -> dict[int, str]:
    """The rows with such a word in a column that otherwise counts plots or replicates."""
    if _SPELLED.isdisjoint(cells):
        return {}
    return {row: cell for row, cell in zip(rows.tolist(), cells, strict=True) if cell in _SPELLED}


def total_notes(table: ParsedTable, labelled: dict[int, str]) -> list[str]:
    """Refuse rows of totals at the foot of a table if their numbers bear the label out, and note any others.

    `labelled` holds the labels found outside the arms' column, by row.
    """
    names, arm, values, rows = table.arms, table.arm, table.values, table.rows
    if table.weights is not None:
        values = np.column_stack([values, table.weights])
    named = np.array([is_total(name) for name in names])
    suspect = named[arm] | np.isin(rows, list(labelled))
    if suspect.all() or not suspect.any():
        return []
    foot = len(arm) - int(suspect[::-1].argmin())
    alone = np.bincount(arm)[arm[foot:]] == 1
    if alone.any() and _sums_up(values[foot:][alone], values[~suspect]):
        span = spans(rows[foot:].tolist())
        what = f"row {span} sums" if foot == len(arm) - 1 else f"rows {span} sum"
        raise ValueError(
            f"{what} up the rows above. Leave that out with --skip-rows {span}, or move it up if it is an arm"
        )
    first = int(suspect.argmax())
    label = labelled.get(int(rows[first]), names[arm[first]])
    return [
        f"{label!r} in row {rows[first]} was read as data. If such rows sum up the others, "
        f"leave them out with --skip-rows {spans(rows[suspect].tolist())}."
    ]


def _sums_up(candidates: Floats, data: Floats) -> bool:
    """Whether each cell of some candidate is, up to rounding, the sum or the mean of its column."""
    if len(data) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        rounding = np.zeros_like(candidates)
        for decimals in (3, 2, 1):
            rounding[candidates.round(decimals) == candidates] = 0.5 * 10.0**-decimals
        close = [np.isclose(candidates, x, rtol=0.01, atol=rounding) for x in (data.sum(0), data.mean(0))]
    return bool(np.any(close, axis=0).all(axis=1).any())


def lookalike_notes(names: Iterable[str], noun: str) -> Iterator[str]:
    """A note on each name that differs from an earlier one only as a slip of the hand would."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(gist(name).removeprefix("#"), name)
        if other != name:
            yield f"{other!r} and {name!r} look alike, but were read as two {noun}s."


def hidden_notes(table: ParsedTable, sheet: Sheet, header: Header, columns: Columns) -> Iterator[str]:
    """Notes on the rows and the columns that were read, although a spreadsheet would not show them."""
    rows = table.rows[np.isin(table.rows, sheet.hidden_rows)].tolist()
    if rows:
        yield (
            f"Hidden rows were read as data, {len(rows):,} of {len(table.rows):,}. Unhide them if they "
            f"belong, or else delete them or pass --skip-rows {spans(rows, 100)}."
        )
    visible = [name for name, c in columns.objectives.items() if c not in sheet.hidden_columns]
    hidden = [header.names[c] for c in columns.used if c in sheet.hidden_columns]
    if hidden:
        can_leave_out = 0 < len(visible) < len(columns.objectives)
        otherwise = f", or else pass {flag('--objectives', visible)}" if can_leave_out else ""
        yield f"Hidden columns were read as data: {listing(hidden)}. Unhide them if they belong{otherwise}."


def id_notes(table: ParsedTable, request: Request) -> Iterator[str]:
    """A note on each objective that was not asked for and looks like an id."""
    ids = id_columns(table, request)
    others = flag("--objectives", [name for name in table.objectives if name not in ids] or ["COLUMN"])
    for name, sign in ids.items():
        yield f"Column {name!r} was taken for an objective, but looks like an id: {sign}. Pass {others}."


def id_columns(table: ParsedTable, request: Request) -> dict[str, str]:
    """The objectives that were not asked for and look like ids, each with what gives it away."""
    if request.objectives or request.metric or request.count:
        return {}
    signs = {name: _id_sign(name, table.values[:, c], table.arm) for c, name in enumerate(table.objectives)}
    return {name: sign for name, sign in signs.items() if sign}


def _id_sign(name: str, values: Floats, arm: Ints) -> str | None:
    if (values != values.round()).any() or np.abs(values).max() > 1e20:
        return None
    if "id" in words(name)[-1:] or _ID_NAME.fullmatch(fold(name)):
        return "it has such a name, and holds whole numbers"
    if len(values) >= 5 and (np.diff(values) == 1).all() and values[0] in (0, 1):
        return "it counts the rows"
    by_arm = np.argsort(arm, kind="stable")
    same_arm = np.diff(arm[by_arm]) == 0
    steps = np.diff(values[by_arm])[same_arm]
    if not steps.any():
        return None  # It is a property of the arm, such as a price.
    log_chance_of_order = -sum(math.lgamma(count + 1) for count in np.bincount(arm))
    if (steps > 0).all() and log_chance_of_order < _LOG_CHANCE:
        return "it rises from each of an arm's rows to the next"
    n, distinct = len(values), int(np.ptp(values)) + 1
    if not 3 <= distinct <= n:
        return None
    times = np.bincount((values - values.min()).astype(np.int64))
    log_chance_of_balance = math.lgamma(n + 1) - distinct * math.lgamma(times[0] + 1) - n * math.log(distinct)
    if (times == times[0]).all() and log_chance_of_balance < _LOG_CHANCE:
        return f"it has each whole number from {values.min():.0f} to {values.max():.0f} equally often"
    return None
