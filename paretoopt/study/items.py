"""A tell in a study whose arms share items."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.inputs import is_frame
from paretoopt.learning.item_learner import ItemLearner
from paretoopt.learning.validation import RowError
from paretoopt.study.batches import Batch, as_batch, is_batch
from paretoopt.study.export import ids_in_frame
from paretoopt.study.ledger import Ledger
from paretoopt.study.log import Event, Receipt
from paretoopt.study.observations import unseen

_NO_ITEM = (
    "this study shares items, so tell needs the item that was evaluated: tell(arm, values, item=item), "
    "or a column 'item'"
)


def tell_items(ledger: Ledger, arms: Any, values: Any, ids: Any, items: Any, failed: bool) -> int:
    """Record the pairs that are new, and return how many they are."""
    if items is None and not (is_frame(arms) or is_frame(values)):
        raise TypeError(_NO_ITEM)
    with ledger.current(write=True) as learner:
        assert isinstance(learner, ItemLearner)
        if is_batch(arms):
            batch = as_batch(learner, arms, values, ids, items)
            ids = ids_in_frame(arms, batch.ids) if is_frame(arms) else batch.ids
        else:
            arm, row = learner.validator.one(arms, values)
            batch = Batch(np.array([arm]), row[None], ids, items)
        try:
            positions = _items(learner, batch)
            fresh = learner.untold(batch.arms, positions, batch.values)
        except RowError as error:
            raise error if is_batch(arms) else ValueError(error.reason) from None
        table = np.column_stack([positions, batch.values])
        receipts: list[Receipt] = []
        if ids is not None and fresh:
            rows, receipts = unseen(ledger.log, ids, batch.arms, table, learner.samples)
            if rows != fresh:  # An id names whole tells, and part of this one was known by its pairs.
                receipts = []
        if fresh:
            ledger.changing()
            learner.tell_items(batch.arms[fresh], [positions[row] for row in fresh], batch.values[fresh])
            ledger.record(
                Event.now("batch" if is_batch(arms) else "tell", batch.arms[fresh], table[fresh]), receipts
            )
            if failed:
                ledger.count_failure(batch.arms.item())
    return len(fresh)


def _items(learner: ItemLearner, batch: Batch) -> list[int]:
    """The checked item of each row. One item may stand for all."""
    if batch.items is None:
        raise TypeError(_NO_ITEM)
    count = len(batch.arms)
    given = list(batch.items) if is_batch(batch.items) else [batch.items] * count
    if len(given) != count:
        raise ValueError(f"item must be one item, or one for each of the {count} rows; got {len(given)}")
    items = []
    for row, item in enumerate(given):
        try:
            items.append(learner.as_item(item))
        except ValueError as error:
            raise RowError(row, str(error)) from None
    return items
