"""A batch of observations as users pass it. Labelled parts are matched by label, and never by place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from paretoopt.inputs import Names, as_floats, as_vector, is_frame, is_labelled, is_position, position_of
from paretoopt.learning.learner import Learner
from paretoopt.learning.settings import Settings
from paretoopt.study.observations import free_title, labels
from paretoopt_solvers.arrays import Floats, Ints


class Batch(NamedTuple):
    arms: Ints
    values: Floats
    """n×d. These two are checked."""
    ids: Any
    items: Any


def is_batch(arms: Any) -> bool:
    """Whether the first argument of a tell is a list of arms or a data frame, and not one arm."""
    return not isinstance(arms, (int, str, bytes)) and (is_frame(arms) or isinstance(arms, Iterable))


def as_batch(learner: Learner, arms: Any, values: Any, ids: Any, items: Any = None) -> Batch:
    """A batch from a data frame alone, or from arms and their rows."""
    for what, given in (("arms", arms), ("ids", ids), ("items", items)):
        if isinstance(given, Set | Mapping):
            raise TypeError(
                f"the {what} must be a list, in the order of the rows; got a {type(given).__name__}"
            )
    if is_frame(arms):
        if values is not None:
            raise TypeError("a data frame holds its own values; pass it alone")
        values = arms
        arms = _arms_in(values, learner)
        if arms is None:
            raise ValueError(
                "the data frame needs a column 'arm', or arm names as its index; "
                f"it has {list(values.columns)}"
            )
        _check_not_numbered(arms, learner)
        positions = _positions(arms, learner)
    else:
        positions = _positions(arms, learner)
        share_an_index = _has_index(arms) and _has_index(values) and _arms_in(values, learner) is None
        if not share_an_index:
            values = _by_arm(values, positions, learner, "values")
        elif len(values) == len(arms):
            values = _aligned(values, arms.index, "values")

    def beside(column: Any, what: str) -> Any:
        if not _has_index(column):
            return column
        indexed = [part for part in (arms, values) if _has_index(part)]
        return (
            _aligned(column, indexed[0].index, what) if indexed else _by_arm(column, positions, learner, what)
        )

    if learner.settings.items is not None and is_frame(values):
        title = free_title("item", learner.settings.objectives or ())
        if title in values.index.names and title not in list(values.columns) and items is None:
            items = values.index.get_level_values(title)
        if title in list(values.columns):
            if items is not None:
                raise TypeError(f"the data frame has a column {title!r}, so it takes no item= as well")
            items = values[title]
            values = values[[column for column in values.columns if column != title]]
    table = _as_table(values, len(positions), learner)
    if not learner.settings.by_objective:
        learner.validator.many(positions, table)
    return Batch(positions, table, beside(ids, "id"), beside(items, "item"))


def _as_table(values: Any, n: int, learner: Learner) -> Floats:
    """n×d values, with the objectives in the study's order."""
    d = learner.settings.shape[1]
    if learner.settings.by_objective and not is_frame(values) and is_batch(values):
        values = [partial_row(row, learner.settings, f"values[{i}]") for i, row in enumerate(values)]
    elif is_frame(values):
        names = learner.settings.objectives or range(d)
        if learner.settings.by_objective and set(values.columns) <= {"arm", *names}:
            values = values.reindex(columns=names)
        values = values[_objective_columns(list(values.columns), d, learner.settings.objectives)]
    elif isinstance(values, list | tuple) and any(map(is_labelled, values)):
        values = [
            as_vector(row, d, learner.settings.objectives, f"values[{i}]") for i, row in enumerate(values)
        ]
    table = as_floats(values, "values")
    if table.shape == (n,) and (d == 1 or not n):
        table = table.reshape(-1, d)
    if table.shape != (n, d):
        raise ValueError(f"values must have {d} values for each of {n} arms; got shape {table.shape}")
    return table


def partial_row(values: Any, settings: Settings, what: str) -> Floats:
    """Under `by_objective`, an arm's d values with NaN for those that were not measured."""
    d = settings.shape[1]
    if not is_labelled(values):
        row = as_floats(values, what)
        if row.size != d or row.ndim > 1:
            raise ValueError(
                f"{what} must say which objective was measured, as in {{objective: value}}, or be {d} values "
                f"with NaN for those that were not; got {values!r:.60}"
            )
        return row.reshape(d)
    row = np.full(d, np.nan)
    for key, value in values.items():
        c = position_of(key, d, settings.objectives, f"{what}, for an objective,")
        if not np.isnan(row[c]):
            raise ValueError(f"{what} gives objective {key!r} twice")
        number = as_floats(value, what)
        if number.size != 1:
            raise ValueError(f"{what} must have one number for objective {key!r}; got {value!r:.60}")
        row[c] = number.item()
    return row


def _positions(arms: Any, learner: Learner) -> Ints:
    keys = arms.tolist() if hasattr(arms, "tolist") else list(arms)
    # By type too, since True and 1.0 are equal to 1 but are no positions.
    distinct = {(type(key), key) for key in keys}
    known = {
        key: position_of(key, learner.settings.shape[0], learner.settings.arms, "tell") for _, key in distinct
    }
    return np.fromiter(map(known.__getitem__, keys), np.int64, len(keys))


def _has_index(value: Any) -> bool:
    return hasattr(value, "iloc")


def _arms_in(rows: Any, learner: Learner) -> Any:
    """The arms that a frame or a Series states for its own rows; None if it states none."""
    if is_frame(rows) and "arm" in list(rows.columns):
        return rows["arm"]
    if not _has_index(rows):
        return None
    if "arm" in rows.index.names:
        return rows.index.get_level_values("arm")
    names = set(learner.settings.arms or ())
    return rows.index if not len(rows) or not names.isdisjoint(rows.index) else None


def _check_not_numbered(arms: Any, learner: Learner) -> None:
    numbered = [
        name for k, name in enumerate(learner.settings.arms or ()) if name.isdecimal() and int(name) != k
    ]
    if numbered and any(map(is_position, arms)):
        raise ValueError(
            f"the data frame's arms are integers, which are positions, but arms have names such as "
            f"{numbered[0]!r}. Read that column as text, with dtype={{'arm': str}}"
        )


def _aligned(rows: Any, index: Any, what: str) -> Any:
    """The rows of a frame or a Series that have these labels, in their order."""
    if rows.index.equals(index):
        return rows
    if rows.index.is_unique and index.is_unique:
        order = rows.index.get_indexer(index)
        if (order >= 0).all():
            return rows.iloc[order]
    raise ValueError(
        f"the index of {what} does not match that of the arms. Take both from one data frame, or "
        f"pass {what}.to_numpy() to pair them by place"
    )


def _by_arm(rows: Any, positions: Ints, learner: Learner, what: str) -> Any:
    """Rows in the order of these arms, if they say which arms they belong to."""
    stated = _arms_in(rows, learner)
    if stated is None:
        # An index of integers may hold row numbers or arms. Only 0, 1, 2, … plainly counts rows.
        index = list(rows.index) if _has_index(rows) else []
        wanted = positions.tolist()
        if index not in (wanted, list(range(len(index)))) and set(index) == set(wanted):
            raise ValueError(
                f"the index of {what} may hold the arms' positions, in another order. If so, name it 'arm'; "
                f"if not, pass {what}.to_numpy()"
            )
        return rows
    stated_positions = _positions(stated, learner)
    if np.array_equal(stated_positions, positions):
        return rows
    row_of = {k: n for n, k in enumerate(stated_positions.tolist())}
    if len(row_of) == len(stated_positions) and sorted(row_of) == sorted(positions.tolist()):
        return rows.iloc[[row_of[k] for k in positions.tolist()]]
    raise ValueError(
        f"the rows of {what} name their own arms, which differ from the arms given. Pass a data frame alone, "
        "or plain lists to pair them by place"
    )


def _objective_columns(columns: list[Any], d: int, names: Names) -> list[Any]:
    """The columns of the objectives. Which of several other columns is which objective is never guessed."""
    others = [column for column in columns if column != "arm"]
    choices: list[list[Any]] = [list(names)] if names else [list(range(d)), labels(d)]
    if not names and d == 1:
        choices.append(others)
    for wanted in choices:
        if len(wanted) == d and all(columns.count(name) == 1 for name in wanted):
            return wanted
    message = f"the data frame needs one column for each of {list(names or range(d))}; it has {columns}"
    if not names:
        message += (
            ". Name the objectives after their columns, as in Study(arms, ['gain', 'cost'], ...), or give "
            "the columns these numbers"
        )
    raise ValueError(message)
