"""Whether the rows of a table are what an analysis takes them for: independent samples of its arms."""

import re

import numpy as np
from scipy.special import chdtrc

from paretoopt.tables.request import Request, flag, fold, listing, words
from paretoopt.tables.sheet import Grouping, ParsedTable
from paretoopt.tables.slips import id_columns
from paretoopt_solvers.arrays import Floats, Ints

FALSE_ALARMS = 0.003
"""The share of tables of independent Gaussian rows in which some column may be said to group them."""

_RUN_STATE = re.compile(r"completed?|finished|done|ok|success|pruned|fail(ed|ure)?|error|crashed|running")
_METRIC = re.compile(r"(metric|measure|measurement|variable|kpi|objective|indicator|quantity|trait)(name)?")
_VALUE = re.compile(r"(metric)?(values?|val|result|score|amount|reading|measurement)")
_COUNT = re.compile(r"n|n?(count|obs|samples|samplesize|runs|trials|visitors|users|sessions|impressions)")
_MEANS = {"mean", "avg", "average", "median"}
_SPREADS = {"sd", "std", "stdev", "stddev", "deviation", "se", "sem", "stderr", "var", "variance", "ci"}


def check_design(table: ParsedTable, request: Request) -> list[str]:
    """Refuse a table that plainly has no row for each sample, and return a note on each lesser sign."""
    ids = id_columns(table, request)
    measured = {name: table.values[:, c] for c, name in enumerate(table.objectives) if name not in ids}
    if request.arm is None:
        _check_arm_column(table)
    if request.metric is None:
        _check_not_long(table, measured)
    if request.count:
        return []
    if request.block or request.unit:  # The residuals from the arms' means still hold the blocks' effects.
        return _summary_notes(table, request)
    return _summary_notes(table, request) + _group_notes(table, measured)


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


def _check_not_long(table: ParsedTable, measured: dict[str, Floats]) -> None:
    """Refuse a column of several quantities, beside one that says which each row holds.

    That takes two of three signs: a name like `metric`, a name like `value`, and scales far apart.
    """
    for name, values in measured.items():
        called_value = bool(_VALUE.fullmatch(fold(name)))
        if not called_value and len(measured) > 1:
            continue
        for column in table.groupings:
            called_metric = bool(_METRIC.fullmatch(fold(column.name)))
            groups = column.labels
            if not (groups.any() and (called_metric or called_value)):
                continue
            if (called_metric and called_value) or _scales_differ(groups, values):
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
    if len(sizes) > 32 or sizes.min() < 3:
        return False
    magnitudes = np.bincount(groups, np.abs(values)) / sizes
    small = values[groups == magnitudes.argmin()]
    large = values[groups == magnitudes.argmax()]
    return bool(np.abs(large).min() > 10 * np.abs(small).mean() and np.ptp(large) > 10 * np.ptp(small))


def _summary_notes(table: ParsedTable, request: Request) -> list[str]:
    """Refuse or note columns such as n, mean and sd, which say that a row sums up many samples."""
    one_row_an_arm = len(table.arm) == len(table.arms)
    if request.objectives and not one_row_an_arm:
        return []  # The means of batches are samples too.
    names = [*table.objectives, *(column.name for column in table.groupings)]
    counts = [name for name in names if _COUNT.fullmatch(fold(name))]
    spreads = [name for name in names if _SPREADS.intersection(words(name))]
    means = [name for name in names if _MEANS.intersection(words(name))]
    signs = bool(counts) + bool(spreads) + bool(means)
    compared = [name for name in table.objectives if name not in counts + spreads]
    objectives = flag("--objectives", [name for name in means if name in compared] or compared or ["COLUMN"])
    found = listing([name for name in names if name in counts + spreads + means])
    seen = f"the rows look like summaries of many samples ({found}), but each counts as one sample"
    if not one_row_an_arm:
        if signs < 2 or len(compared) == len(table.objectives):
            return []
        return [f"Here {seen}, and its size or spread as an objective. Pass {objectives}."]
    advice = (
        f"Pass {flag('--count', counts[:1] or ['COLUMN'])} and, for all but rates, --sd OBJECTIVE=COLUMN. "
        f"Or take the means as they are with `paretoopt solve FILE {objectives}`"
    )
    if signs >= 2 and not request.objectives:
        raise ValueError(f"{seen}. {advice}")
    return [f"Here {seen}. {advice}."] if signs else []


def _group_notes(table: ParsedTable, measured: dict[str, Floats]) -> list[str]:
    """A note on the unused column across whose values the residuals differ most, if chance is ruled out.

    A value may shift all arms alike, or each in its own way, so both are tested. Bonferroni's inequality
    shares `FALSE_ALARMS` among the tests.
    """
    if not table.groupings:
        return []
    residuals = {name: _residuals(table.arm, values) for name, values in measured.items()}
    tests = []
    for column in table.groupings:
        groups = column.labels
        cells = _numbered(groups * len(table.arms) + table.arm)
        for labels, fitted in ((groups, 1), (cells, len(table.arms))):
            sizes = np.bincount(labels)
            freedom = len(sizes) - fitted
            if freedom == 0 or sizes.max() == 1:
                continue
            for name, residual in residuals.items():
                between = (np.bincount(labels, residual) ** 2 / sizes).sum()
                tests.append((chdtrc(freedom, between), freedom - between, name, column, cells))
    if not tests:
        return []
    p_value, _, name, column, cells = min(tests, key=lambda test: test[:2])
    if p_value * len(tests) > FALSE_ALARMS:
        return []
    return [_group_note(table, name, column, repeated=cells.max() + 1 < len(cells))]


def _group_note(table: ParsedTable, objective: str, column: Grouping, repeated: bool) -> str:
    seen = (
        f"Column {column.name!r} groups the rows: those that share its value are more alike in {objective!r} "
        "than independent samples would be."
    )
    block = flag("--block", [column.name])
    if not repeated:
        return f"{seen} Pass {block}."
    return (
        f"{seen} If its values are settings to choose among, pass "
        f"{flag('--arm', [*table.arm_columns, column.name])}. If the arms share them, pass {block}. "
        "Otherwise, give one row for each arm and group, with its mean."
    )


def _residuals(arm: Ints, values: Floats) -> Floats:
    """Each value's distance from its arm's mean, in that arm's standard deviations.

    It is cut off at 3, so that a lone outlier does not pass for a group.
    """
    counts = np.maximum(np.bincount(arm), 1)

    def centred(column: Floats) -> Floats:
        return column - (np.bincount(arm, column) / counts)[arm]

    errors = centred(values / (np.abs(values).max() or 1.0))
    deviations = np.sqrt(np.bincount(arm, errors**2) / np.maximum(counts - 1, 1))
    deviations[deviations < 1e-12] = np.inf  # A constant arm has rounding errors only.
    return centred(np.clip(errors / deviations[arm], -3, 3))


def _numbered(labels: Ints) -> Ints:
    """The labels as 0, 1, 2, …"""
    return np.unique(labels, return_inverse=True)[1]
