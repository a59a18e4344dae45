"""Whether the rows of a table are what an analysis takes them for: samples of its arms, on its objectives."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from paretoopt.tables.cells import is_number, number, seconds
from paretoopt.tables.columns import Columns
from paretoopt.tables.forms import among
from paretoopt.tables.header import Header, is_export
from paretoopt.tables.labels import Labels, crossed
from paretoopt.tables.numbers import reading_for
from paretoopt.tables.request import Request, flag, fold, whole, words
from paretoopt.tables.sheet import Grouping, ParsedTable
from paretoopt.tables.summaries import REPEATS, summary_notes
from paretoopt.text import listing
from paretoopt_solvers.arrays import Floats, Ints

_RUN_STATE = re.compile(r"completed?|finished|done|ok|success|pruned|fail(ed|ure)?|error|crashed|running")
_METRIC = re.compile(r"(metric|measure|measurement|variable|kpi|objective|indicator|quantity|trait)(name)?")
_VALUE = re.compile(r"(metric)?(values?|val|result|score|amount|reading|measurement)")
_FOLD = re.compile(r"k?folds?|splits?|cv|(fold|split)(id|no|nr|idx)")
_RERUN = re.compile(r"(rep|repeat|repetition|replicate|replication|seed|run|trial|attempt|fork)s?")
_REPLICATE = re.compile(
    rf"{_RERUN.pattern}|(fold|split|sample|epoch|iteration|round|item|id|question|plot|day|date|week|month"
    r"|year|time|timestamp)s?"
)
_ITEM = re.compile(r"(item|question|prompt|doc|task|problem|dataset|benchmark|suite|topic|subject)s?")
_MEASURE = (
    r"(?:[nuµμm]?s(?:ec)?|(?:nano|micro|milli)?seconds?|min(?:ute)?s?|hr?|hours?|days?|[kKMGT]i?[Bb]|B|bytes?"
    r"|[kmuµμ]?g|lbs?|oz|[kcm]m|m[lL]|[km]?Wh?|k?J|°[CF]|%|percent|USD|EUR|GBP|JPY|[$€£¥]|ops?)"
)
_UNIT = re.compile(rf"{_MEASURE}(?:/\w+)?")
_FEW = 10
"""A column of variants has no more values than this, and a column of items has more."""


def names_items(name: str) -> bool:
    """Whether a column is named like test material, which stands for more of its kind and has no order."""
    return any(map(_ITEM.fullmatch, words(name)))


def names_draws(name: str) -> bool:
    """Whether a column is named like seeds, runs or test material: a sample, however few its values."""
    return names_items(name) or any(map(_RERUN.fullmatch, words(name)))


def check_units(table: ParsedTable, others: Mapping[str, Labels], measures: Labels | None) -> None:
    """Refuse a column that says that the values of one objective are in several units."""
    for name, labels in others.items():
        units = [unit for unit in labels.names[:100] if unit]
        if len(units) < 2 or not _holds_units(name, units, table.objectives, others):
            continue
        measure = np.zeros_like(labels.codes) if measures is None else measures.codes
        given = ~labels.blank
        if len(np.unique(crossed(measure, labels.codes)[given])) > len(np.unique(measure[given])):
            raise ValueError(
                f"column {name!r} gives several units ({listing(units, 4)}), and values in different units "
                "cannot be compared. Convert them to one unit, or write each duration as in 950ns"
            )


def _holds_units(name: str, cells: list[str], objectives: Sequence[str], others: Iterable[str]) -> bool:
    """Whether a column gives the units of an objective, going by its name and its distinct cells."""
    subject = [word for word in words(name) if word not in ("unit", "units", "uom", "currency")]
    if subject == words(name):
        return all(map(_UNIT.fullmatch, cells)) and max(map(len, cells)) > 1
    if subject and any(set(subject) <= set(words(objective)) for objective in objectives):
        return True
    if "".join(subject) in map(fold, others):  # dose_unit speaks of the column dose.
        return False
    return any("/" in cell or _UNIT.fullmatch(cell) or _UNIT.fullmatch(cell.lower()) for cell in cells)


def check_design(table: ParsedTable, request: Request, header: Header, columns: Columns) -> list[str]:
    """Refuse a table that plainly has no row for each sample, and return a note on each lesser sign."""
    if request.arm is None:
        _check_arm_column(table)
    if request.metric is None:
        _check_not_long(table)
    if request.folds != 0:
        _check_folds(table)
    names = [*table.objectives, *(header.names[c] for c in columns.others)]
    notes = summary_notes(table, request, names, [header.names[c] for c in header.lists])
    if not request.measured:
        _check_objectives(table, request, header, columns)
    return notes


def _check_arm_column(table: ParsedTable) -> None:
    """Refuse a guessed column of arms that never changes, or that says how each run ended."""
    (name,) = table.arm_columns
    if fold(name) == "arm":
        return
    if len(table.arms) == 1 or all(_RUN_STATE.fullmatch(fold(arm)) for arm in table.arms):
        others = [*table.objectives, *(column.name for column in table.groupings)]
        raise ValueError(
            f"column {name!r} holds only {listing(table.arms)}. Say with --arm which column names the arms, "
            f"or which several do: {listing([*others, name])}"
        )


def _check_not_long(table: ParsedTable) -> None:
    """Refuse a column of several quantities, beside one that says which each row holds.

    That takes two of three signs: a name like `metric`, a name like `value`, and scales far apart.
    """
    for name, values in zip(table.objectives, table.values.T, strict=True):
        called_value = bool(_VALUE.fullmatch(fold(name)))
        for column in table.groupings:
            called_metric = bool(_METRIC.fullmatch(fold(column.name)))
            if not ((called_metric or called_value) and column.labels.any()):
                continue
            if (called_metric and called_value) or _scales_differ(column.labels, values):
                raise ValueError(
                    f"this is a long table: column {column.name!r} ({listing(column.examples, 4)}) says what "
                    f"{name!r} measures in each row, and different measures cannot be averaged. Pass "
                    f"{flag('--metric', [column.name])} {flag('--value', [name])}. "
                    f"If {column.name!r} is a setting to choose, pass "
                    f"{flag('--arm', [*table.arm_columns, column.name])}"
                )


def _scales_differ(groups: Ints, values: Floats) -> bool:
    """Whether, of a few groups, the largest in size is ten times the smallest, and ten times as spread."""
    sizes = np.bincount(groups)
    if len(sizes) > 32 or sizes.min() < 3 or not np.isfinite(values).all():
        return False
    magnitudes = np.bincount(groups, np.abs(values)) / sizes
    small = values[groups == magnitudes.argmin()]
    large = values[groups == magnitudes.argmax()]
    return bool(np.abs(large).min() > 10 * np.abs(small).mean() and np.ptp(large) > 10 * np.ptp(small))


def _check_folds(table: ParsedTable) -> None:
    """Refuse to take folds for independent, unless they are averaged within tasks."""
    why = "may be folds, which share their training data and so are not independent"
    how = "--folds N, where N is the number of folds in one cross-validation, or 0 if they are no folds"
    in_blocks = [name for name in table.block_columns if any(map(_FOLD.fullmatch, words(name)))]
    if in_blocks and table.folds is None:
        raise ValueError(f"the blocks in {in_blocks[0]!r} {why}. Pass {how}")
    if in_blocks or any(map(names_items, (*table.block_columns, *table.unit_columns))):
        return
    varying = [column for column in table.groupings if column.labels.any()]
    numbered = [column.name for column in varying if all(whole(cell).isdecimal() for cell in column.examples)]
    for name in (*table.unit_columns, *numbered):
        if any(map(_FOLD.fullmatch, words(name))):
            blocks = flag("--block", [*table.block_columns, name])
            raise ValueError(f"the values of {name!r} {why}. Pass {blocks} and {how}")


def _check_objectives(table: ParsedTable, request: Request, header: Header, columns: Columns) -> None:
    """Refuse to guess whether a column that could be a label or a setting is an objective."""
    if len(table.objectives) == 1 and not table.groupings:
        return  # There is nothing else that the table could be about.
    meant = [*request.mentioned, *request.guardrails, *request.failed, *request.totals]
    if is_export(header.names):  # A study has named its objectives.
        meant += set(table.objectives) - {"item"}
    if request.count is not None:  # Whole numbers are successes, unless they are called `day` or `plot`.
        meant += [*columns.sds, *columns.ses]
        meant += [name for name in table.objectives if not _REPLICATE.fullmatch(fold(name))]
    doubts = {}
    for c, is_meant in enumerate(among(table.objectives, meant)):
        name = table.objectives[c]
        is_duration = reading_for(header.cells(columns.objectives[name])) is seconds
        if not is_meant and (doubt := _doubt(table, table.values[:, c], is_duration)):
            doubts[name] = doubt
    if doubts:
        is_limit = among(table.objectives, request.guardrails)
        compared = [name for name, limit in zip(table.objectives, is_limit, strict=True) if not limit]
        plain = [name for name in compared if name not in doubts]
        advice = [f"To leave out what is no result, pass {flag('--objectives', plain)}"] if plain else []
        advice.append(f"List whatever is to be compared, as in {flag('--objectives', compared)}")
        if plain and (repeats := [name for name in doubts if REPEATS.fullmatch(fold(name))][:1]):
            as_totals = f"{flag('--count', repeats)} {flag('--totals', plain)}"
            # A number of repeats that is fixed for each arm usually comes with means.
            place = len(advice) if "constant" in doubts[repeats[0]] else 0
            advice.insert(place, f"If the results are sums over {repeats[0]!r}, pass {as_totals}")
        seen = ", and ".join(f"column {name!r} {doubt}" for name, doubt in doubts.items())
        raise ValueError(f"{seen}, as a label or a setting would. {'. '.join(advice)}")


def _doubt(table: ParsedTable, values: Floats, is_duration: bool) -> str | None:
    finite = np.isfinite(values)
    arm, values = (table.arm, values) if finite.all() else (table.arm[finite], values[finite])
    # The first rows rule most columns out.
    for part in (slice(2 * len(table.arms) + 100), slice(None)):
        some = np.zeros(len(table.arms))
        some[arm[part]] = values[part]
        is_constant = len(arm) > len(table.arms) and (values[part] == some[arm[part]]).all()
        is_whole = not is_duration and (values[part] == values[part].round()).all()
        if not (is_constant or is_whole):
            return None
    if is_constant:
        return "is constant within each arm"
    return "holds whole numbers" if ((values < 0) | (values > 1)).any() else None


def check_variants(table: ParsedTable, request: Request) -> None:
    """Refuse a column whose values are variants of one sample, such as two ways to score an answer.

    It has a few values, which the arms share and which tell apart the rows of an arm on one item. Replicates
    do that too, but they are named so or numbered in a row.
    """
    candidates = list(filter(_may_be_variants, table.groupings))
    cells = [cell for cell in _cells(table) if 1 < np.bincount(cell).max() <= _FEW] if candidates else []
    for column in candidates:
        if not any(_tells_apart(table, column.labels, cell) for cell in cells):
            continue
        as_objectives = f"{flag('--metric', [column.name])} {flag('--value', table.objectives)}"
        alone = f"To compare on each, pass {as_objectives} in place of any --objectives. "
        raise ValueError(
            f"column {column.name!r} ({listing(column.examples, 4)}) gives an arm several results for one "
            "sample, and they would be averaged. To choose among them, pass "
            f"{flag('--arm', [*table.arm_columns, column.name])}. "
            f"{alone if len(table.objectives) == 1 and not request.metric else ''}"
            f"If their mean is what you want, pass {flag('--ignore', [column.name])}"
        )


def _may_be_variants(column: Grouping) -> bool:
    if not 0 < column.labels.max() < _FEW or any(map(_REPLICATE.fullmatch, words(column.name))):
        return False
    numbers = sorted(number(cell, ".") for cell in column.examples if is_number(cell))
    return not (numbers and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _cells(table: ParsedTable) -> Iterator[Ints]:
    """The ways to label the rows that are one sample: by block and unit, or else by any column of items."""
    if given := [labels for labels in (table.block, table.unit) if labels is not None]:
        yield crossed(table.arm, *given)
        return
    for column in table.groupings:
        holds_items = column.labels.max() >= _FEW or names_items(column.name) or "id" in words(column.name)
        if holds_items and column.labels.max() < len(table.arm) - 1:
            yield crossed(table.arm, column.labels)


def _tells_apart(table: ParsedTable, variant: Ints, cell: Ints) -> bool:
    """Whether many cells have a row of nearly every variant and no more, and arms share the variants."""
    sizes, variants = np.bincount(cell), variant.max() + 1
    full = np.count_nonzero(sizes >= 0.75 * variants)
    if full < min(_FEW, len(sizes) / 2) or sizes.max() > variants:
        return False
    is_shared = np.count_nonzero(np.bincount(table.arm * variants + variant)) > variants
    return bool(is_shared and np.bincount(cell * variants + variant).max() == 1)
