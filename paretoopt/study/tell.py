"""From the arguments of a tell to the observations that are new, and into the ledger."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.inputs import is_frame
from paretoopt.learning.items import Id
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.validation import RowError
from paretoopt.study.batches import as_batch, is_batch
from paretoopt.study.export import Export, ids_in_frame
from paretoopt.study.ledger import Ledger
from paretoopt.study.log import Receipt
from paretoopt.study.observations import ExportedIds, unseen
from paretoopt.study.plays import as_plays
from paretoopt.study.repeats import RepeatError, repeated_rows
from paretoopt_solvers.arrays import Ints

_NEEDS_ITEM = (
    "this study shares items, so tell needs the item that was evaluated: "
    "tell(arm, values, item=item), or a column 'item'"
)


def tell(
    ledger: Ledger,
    learner: Learner,
    arms: Any,
    values: Any,
    ids: Any,
    items: Any,
    refuse_repeats: bool = False,
) -> int:
    """Record what is new, and return how many observations that is."""
    if values is None and not is_frame(arms):
        raise TypeError("tell needs the values that were observed, or a data frame that holds them")
    if items is not None and ledger.settings.items is None:
        raise TypeError("this study shares no items, so tell takes none. That takes Study(..., items=)")
    if items is None and ledger.settings.items is not None and not (is_frame(arms) or is_frame(values)):
        raise TypeError(_NEEDS_ITEM)
    if not learner.settings.asks_for_arms:
        told, ids, items, together, rows = as_plays(learner, arms, values, ids, items)
        try:
            return _record(ledger, learner, told, together, ids, items, refuse_repeats)
        except RepeatError as error:
            repeated = np.unique(rows[error.rows]).tolist()
            raise RepeatError(repeated, error.others) from None
        except RowError as error:
            raise RowError(rows.item(error.row), error.reason) from None
    together = is_batch(arms)
    if together:
        positions, table, ids, items = as_batch(learner, arms, values, ids, items)
        ids = ids_in_frame(arms, ids) if is_frame(arms) else ids
    else:
        arm, row = learner.validator.one(arms, values)
        positions, table = np.array([arm]), row[None]
    return _record(ledger, learner, Observations(positions, table), together, ids, items, refuse_repeats)


def tell_call(
    ledger: Ledger, learner: Learner, action: int, row: Any, id: str | None, item: Id | None, failed: bool
) -> int:
    """`tell` for the values that were kept of one call. `failed` marks the score of a failure."""
    try:
        told = Observations(*learner.validator.many(np.array([action]), np.array([row], float)))
    except RowError as error:
        raise ValueError(error.reason) from None
    new = _record(ledger, learner, told, False, id, item, refuse_repeats=False)
    if new and failed:
        ledger.count_failure(action)
    return new


def _record(
    ledger: Ledger,
    learner: Learner,
    told: Observations,
    together: bool,
    ids: Any,
    items: Any,
    refuse_repeats: bool,
) -> int:
    receipts: list[Receipt] = []
    if ledger.settings.items is not None:
        try:
            told, receipts = _new_pairs(
                ledger, learner, told._replace(items=_items(learner, items, len(told.arms))), ids
            )
        except RowError as error:
            raise error if together else ValueError(error.reason) from None
    elif ids is not None or refuse_repeats:
        fresh, receipts = _new_samples(ledger, learner, told, ids)
        if refuse_repeats and fresh:
            has_ids = sum(receipt.size for receipt in receipts) == len(fresh)
            _refuse_repeats(ledger, learner, told, fresh, is_bare_table=together and not has_ids)
        told = told.only(fresh)
    if len(told.arms):
        ledger.tell(told, together, receipts)
    return len(told.arms)


def _new_samples(
    ledger: Ledger, learner: Learner, told: Observations, ids: Any
) -> tuple[list[int], list[Receipt]]:
    if (
        isinstance(ids, ExportedIds)
        and ids.times
        and Export(ledger.log).starts_with(told.arms, told.values, ids.times)
    ):
        return [], []
    return unseen(ledger.log, ids, told.arms, told.values, learner.samples)


def _refuse_repeats(
    ledger: Ledger, learner: Learner, told: Observations, fresh: list[int], is_bare_table: bool
) -> None:
    noisy = learner.settings.noise.sigma != 0
    if not noisy.any():
        return
    stored = ledger.told.read(ledger.log)
    by_source = (noisy & learner.settings.noise.gaussian).reshape(learner.settings.sources.count, -1)
    continuous = bool(by_source.any(axis=1).all())
    if rows := repeated_rows(stored, told, fresh, ledger.told.batches if is_bare_table else None, continuous):
        raise RepeatError(rows, len(fresh) - len(rows))


def _new_pairs(
    ledger: Ledger, learner: Learner, told: Observations, ids: Any
) -> tuple[Observations, list[Receipt]]:
    """A pair of an arm and an item counts once, as if it had an id."""
    fresh = learner.asks.untold(told)
    receipts: list[Receipt] = []
    if ids is not None and fresh:
        rows, receipts = unseen(
            ledger.log,
            ids,
            told.arms,
            np.column_stack([np.asarray(told.items), told.values]),
            learner.samples,
        )
        if rows != fresh:  # An id names whole tells, and part of this one was known by its pairs.
            receipts = []
    return told if len(fresh) == len(told.arms) else told.only(fresh), receipts


def _items(learner: Learner, items: Any, count: int) -> Ints:
    """The checked item of each row. One item may stand for all."""
    if items is None:
        raise TypeError(_NEEDS_ITEM)
    assert learner.settings.items is not None
    given = list(items) if is_batch(items) else [items] * count
    if len(given) != count:
        raise ValueError(f"item must be one item, or one for each of the {count} rows; got {len(given)}")
    checked = np.empty(count, np.int64)
    for row, item in enumerate(given):
        try:
            checked[row] = learner.settings.items.position(item)
        except ValueError as error:
            raise RowError(row, str(error)) from None
    return checked
