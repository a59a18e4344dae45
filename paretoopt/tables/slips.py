"""What was read but may be no data: rows of totals, a name spelled in two ways, and hidden cells."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from paretoopt.tables.cells import is_number
from paretoopt.tables.columns import Columns
from paretoopt.tables.grid import Grid
from paretoopt.tables.header import Header
from paretoopt.tables.labels import Labels
from paretoopt.tables.request import Request, flag, fold, gist, whole, words
from paretoopt.tables.sheet import ParsedTable
from paretoopt.text import listing, spans
from paretoopt_solvers.arrays import Bools, Floats

_KINDS = {
    "total": "total totals subtotal grandtotal gesamt totale",
    "centre": "sum mean means average avg median overall summe mittelwert somme moyenne",
    "spread": "sd std stdev stddev se sem stderr variance cv lsd standarddeviation standarderror",
    "other": "min max minimum maximum count",
}
_KIND = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_PHRASE = re.compile(r"(?:.+ )?(?:(?:sub)?total|mean|average)(?: .+)?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(.+?)[ _./:(-]+([A-Za-z]+)\)?:?")
_ID = {"id", "index", "idx", "seed", "unnamed"}
_BY_HAND = 1_000
"""A column of more labels than this was not typed by hand, and only its last are searched for slips."""


def total_notes(
    table: ParsedTable, arms: Mapping[str, Labels], others: Mapping[str, Labels], request: Request
) -> list[str]:
    """Refuse the rows that sum up others, and note those that are only named as if they did.

    An arm may well be called `mean` or `max`, so it takes a second sign to refuse one.
    """
    suspect, sure, label = np.zeros(len(table.rows), bool), False, ""
    for name, labels in (*arms.items(), *others.items()):
        rows, is_plain = _aggregates(labels, name in arms)
        if rows.any() and not rows.all():
            suspect, sure = suspect | rows, sure or is_plain
            label = label or labels.names[labels.codes[rows.argmax()]]
        elif rows.any() and is_plain and name in arms and request.independent_rows:
            raise ValueError(
                f"the rows are all aggregates, such as {listing(labels.names, 3)}. Save the samples"
            )
    if suspect.all() or not suspect.any():
        return []
    numbers = np.unique(table.rows[suspect]).tolist()
    span = spans(numbers, 10_000)
    # A study knows its own arms, whatever they are called.
    if (sure and (request.independent_rows or request.one_row_an_arm)) or _borne_out(table, suspect):
        what = f"row {span} sums" if len(numbers) == 1 else f"rows {spans(numbers, 5)} sum"
        raise ValueError(
            f"{what} up other rows, going by labels such as {label!r}. "
            f"Leave that out with --skip-rows {span}. If it is data, give it another name"
        )
    return [
        f"{label!r} in row {numbers[0]} was read as data. If such rows sum up the others, "
        f"leave them out with --skip-rows {span}."
    ]


def _aggregates(labels: Labels, are_arms: bool) -> tuple[Bools, bool]:
    """The rows that are labelled like aggregates, and whether the labels leave no doubt that they are."""
    kinds = _kinds(labels.names[-_BY_HAND:], are_arms)
    if not kinds:
        return labels.rows_with([]), False
    chosen = np.array([name in kinds for name in labels.names])
    found = set(kinds.values())
    is_plain = "total" in found or {"centre", "spread"} <= found
    if are_arms:
        sizes = np.bincount(labels.codes)
        are_lone = not chosen.all() and sizes[chosen].max() == 1 < np.median(sizes[~chosen])
        return chosen[labels.codes], bool(is_plain or are_lone)
    # Elsewhere such a word is a setting, unless it stands among the numbers of plots or replicates.
    rest = [name for name in labels.names[-_BY_HAND:] if name and name not in kinds]
    is_plain |= "centre" in found and bool(rest) and all(map(is_number, rest))
    return chosen[labels.codes] & is_plain, is_plain


def _kinds(names: Sequence[str], are_arms: bool) -> dict[str, str]:
    """The kind of aggregate that each name like `Total:`, `Std. dev.`, `a_mean` or `Trial mean` would be."""
    endings = {
        name: (parts[1], _KIND[parts[2].lower()])
        for name in names
        if (parts := _SUFFIXED.fullmatch(name)) and parts[2].lower() in _KIND
    }
    # a_mean sums up a, if there is an a, or an a_stddev.
    stems, seen = set(names), set(endings.values())
    stems |= {stem for stem, kind in seen if are_arms and kind == "spread" and (stem, "centre") in seen}
    kinds = {name: "other" for name in names if are_arms and _PHRASE.fullmatch(name.rstrip(":"))}
    kinds |= {name: kind for name, (stem, kind) in endings.items() if stem in stems}
    bare = {name: re.sub(r"\(.*\)|[.:*]", "", fold(name)) for name in names}
    return kinds | {name: _KIND[word] for name, word in bare.items() if word in _KIND}


def _borne_out(table: ParsedTable, suspect: Bools) -> bool:
    """Whether a suspect row at the foot sums up all the others, or each one sums up those just above it."""
    values = table.values if table.weights is None else np.column_stack([table.values, table.weights])
    foot = len(suspect) - int(suspect[::-1].argmin())
    alone = np.bincount(table.arm)[table.arm[foot:]] == 1
    if alone.any() and _sums_up(values[foot:][alone], values[~suspect]):
        return True
    ends = np.flatnonzero(suspect)
    groups = [
        (values[[end]], values[start:end]) for start, end in zip([0, *ends + 1], ends[:100], strict=False)
    ]
    return len(ends) > 1 and all(_sums_up(row, above) and np.ptp(above) > 0 for row, above in groups)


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


def id_notes(table: ParsedTable) -> Iterator[str]:
    """A note on each objective of a table of means that counts the rows, or is named like an id."""
    for name, values in zip(table.objectives, table.values.T, strict=True):
        counts_rows = len(values) >= 5 and (np.diff(values) == 1).all()
        if (values % 1 == 0).all() and (counts_rows or _ID.intersection(words(name))):
            others = flag("--objectives", [other for other in table.objectives if other != name])
            yield f"Column {name!r} was taken for an objective, but looks like an id. Pass {others}."


def lookalike_notes(names: Sequence[str], noun: str) -> Iterator[str]:
    """A note on the first names that differ from an earlier one only as a slip of the hand would."""
    seen: dict[str, str] = {}
    pairs = ((seen.setdefault(_essence(name), name), name) for name in names[-_BY_HAND:])
    for other, name in islice((pair for pair in pairs if pair[0] != pair[1]), 5):
        yield f"{other!r} and {name!r} look alike, but were read as two {noun}s."


def _essence(name: str) -> str:
    """The gist of a name. 0.1 and 0.10 have the same, and so have 3 and 3.0."""
    return re.sub(r"^(-?\d+[.,]\d+?)0+$", r"\1", whole(gist(name).removeprefix("#")))


def hidden_notes(table: ParsedTable, grid: Grid, header: Header, columns: Columns) -> Iterator[str]:
    """Notes on the rows and the columns that were read, although a spreadsheet would not show them."""
    rows = np.intersect1d(table.rows, grid.hidden_rows).tolist() if grid.hidden_rows else []
    if rows:
        yield (
            f"Hidden rows were read as data, {len(rows):,} of {len(table.rows):,}. Unhide them if they "
            f"belong, or else delete them or pass --skip-rows {spans(rows, 10_000)}."
        )
    visible = [name for name, c in columns.objectives.items() if c not in grid.hidden_columns]
    hidden = [header.names[c] for c in columns.used if c in grid.hidden_columns]
    if hidden:
        can_leave_out = 0 < len(visible) < len(columns.objectives)
        otherwise = f", or else pass {flag('--objectives', visible)}" if can_leave_out else ""
        yield f"Hidden columns were read as data: {listing(hidden)}. Unhide them if they belong{otherwise}."
