"""Under a design: from the arguments of a tell or a cancel to actions, and the values that are kept."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from paretoopt.inputs import is_frame, is_labelled, position_of
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.play_validation import PlayValidator
from paretoopt.learning.settings import Settings
from paretoopt.learning.validation import RowError
from paretoopt.study.batches import as_batch, is_batch, partial_row
from paretoopt.study.export import ids_in_frame
from paretoopt.study.observations import ExportedIds
from paretoopt_solvers.arrays import Ints


class Plays(NamedTuple):
    told: Observations
    ids: Any
    items: Any
    together: bool
    rows: Ints
    """For each play, the row of the user's that it came from."""


def as_plays(learner: Learner, given: Any, values: Any, ids: Any, items: Any) -> Plays:
    """The checked plays of a tell. `given` has arms under `by_objective`, and else actions."""
    if learner.settings.by_objective:
        return _of_cells(learner, given, values, ids, items)
    validator = learner.validator
    assert isinstance(validator, PlayValidator)
    if not is_batch(given):
        action, kept = validator.one(given, values)
        return Plays(Observations(np.array([action]), kept[None]), ids, None, False, np.zeros(1, np.int64))
    if is_frame(given) or is_frame(values) or is_labelled(values) or is_labelled(given):
        raise TypeError("with listed actions, tell takes a list of actions and a list of the values of each")
    actions = [learner.settings.action_at(action) for action in given]
    if not hasattr(values, "__len__") or len(values) != len(actions):
        raise ValueError(f"values must have an entry for each of the {len(actions)} actions")
    table = np.empty((len(actions), learner.settings.sources.play_width))
    for row, (action, own) in enumerate(zip(actions, values, strict=True)):
        try:
            table[row] = validator.flattened(action, own)
        except ValueError as error:
            raise RowError(row, str(error)) from None
    return Plays(
        Observations(*validator.many(np.array(actions, np.int64), table)),
        ids,
        None,
        True,
        np.arange(len(table)),
    )


def _of_cells(learner: Learner, arms: Any, values: Any, ids: Any, items: Any) -> Plays:
    """Each value is one play. NaN stands for an objective that was not measured."""
    settings, several = learner.settings, is_batch(arms)
    if several:
        positions, table, ids, items = as_batch(learner, arms, values, ids, items)
    else:
        positions = np.array([position_of(arms, settings.shape[0], settings.arms, "tell")])
        table = partial_row(values, settings, "values")[None]
    rows, objectives = np.nonzero(~np.isnan(table))
    told = Observations(positions[rows] * settings.shape[1] + objectives, table[rows, objectives][:, None])
    try:
        if empty := np.flatnonzero(np.isnan(table).all(axis=1)).tolist():
            raise RowError(empty[0], "no objective has a value", empty)
        try:
            learner.validator.many(told.arms, told.values)
        except RowError as error:
            raise RowError(rows.item(error.row), error.reason, np.unique(rows[error.rows]).tolist()) from None
    except RowError as error:
        raise error if several else ValueError(error.reason) from None
    if is_batch(ids):  # The plays of a row share its id.
        marked = ids_in_frame(arms, ids) if is_frame(arms) else ids
        by_row, times = marked if isinstance(marked, ExportedIds) else (list(ids), [])
        if len(by_row) != len(table):
            raise ValueError(
                f"id must be one id, or one for each of the {len(table)} rows; got {len(by_row)}"
            )
        ids = ExportedIds([by_row[row] for row in rows], times)
    if is_batch(items):
        items = list(items)
        if len(items) != len(table):
            raise ValueError(
                f"item must be one item, or one for each of the {len(table)} rows; got {len(items)}"
            )
        items = [items[row] for row in rows]
    return Plays(told, ids, items, several or len(rows) > 1, rows)


def cell_actions(given: Any, settings: Settings) -> list[Any]:
    """Under `by_objective`, one ask or a list of them, with an action in place of each arm and objective."""
    parts = ["an arm", "an objective"] + ["an item"] * (settings.items is not None)
    given = list(given) if is_batch(given) else given
    is_one = not is_batch(given) or (len(given) > 0 and not is_batch(given[0]))
    asks: list[Any] = []
    for ask in [given] if is_one else given:
        if not is_batch(ask) or len(ask) != len(parts):
            raise TypeError(f"under by_objective, an ask is a tuple ({', '.join(parts)}); got {ask!r}")
        arm = position_of(ask[0], settings.shape[0], settings.arms, "cancel")
        action = arm * settings.shape[1] + position_of(
            ask[1], settings.shape[1], settings.objectives, "cancel"
        )
        asks.append(action if settings.items is None else (action, ask[2]))
    return asks
