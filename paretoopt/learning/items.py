"""The items that the arms share: their ids, their weights, and whether they stand for others."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from paretoopt.inputs import as_count, as_floats, is_frame, is_labelled, is_position
from paretoopt_solvers.arrays import Floats

ENDLESS = "endless"
MAX_POOL = 10_000_000
"""A block may draw every item of a pool."""
MAX_ITEM = 2**53
"""A study stores an item's position as a float, which is exact below this."""
MAX_WEIGHT_RATIO = 1e9

Id: TypeAlias = str | int
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
"""An integer as a spreadsheet may save it."""


@dataclass(frozen=True, eq=False)
class Items:
    """The learner knows an item by its position, and users by its id."""

    size: int | None
    """None if they are endless."""
    ids: tuple[Id, ...] | None = None
    """None if the ids are the positions."""
    weights: Floats | None = None
    generalize: bool = False
    """Whether the question is about the law that they came from. They are then taken in order."""

    @classmethod
    def of(cls, items: Any, weights: Any, generalize: Any) -> Items | None:
        """The checked arguments of `identify`; None if no items are shared."""
        if not isinstance(generalize, bool | np.bool_):
            raise TypeError(f"generalize must be True or False; got {generalize!r}")
        if items is None:
            if weights is not None or generalize:
                raise ValueError(f"{'generalize' if generalize else 'item_weights'} needs items")
            return None
        if isinstance(items, str) and items == ENDLESS:
            found = cls(None, generalize=True)
        else:
            found = cls(*_size_and_ids(items), generalize=bool(generalize))
        if weights is None:
            return found
        if found.generalize:
            raise ValueError(
                "item_weights define a mean over these items alone, so they take neither generalize nor "
                "endless items. For items like these, draw the items in proportion to their weights"
            )
        if isinstance(items, Set) and not is_labelled(weights):
            raise TypeError("a set of items has no order, so give item_weights by id, as a mapping")
        if is_labelled(weights):
            weights = found._in_order(weights, _shares_index(items, weights))
        return replace(found, weights=found._checked_weights(weights))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Items | None:
        return cls.of(stored.get("items"), stored.get("item_weights"), stored.get("generalize", False))

    def to_json(self) -> dict[str, Any]:
        """The arguments that give these items, without those at their defaults."""
        if self.size is None:
            return {"items": ENDLESS}
        stored: dict[str, Any] = {"items": self.size if self.ids is None else list(self.ids)}
        if self.weights is not None:
            stored["item_weights"] = self.weights.tolist()
        return stored | ({"generalize": True} if self.generalize else {})

    @property
    def scope(self) -> str:
        """What a verdict is about."""
        if self.generalize:
            return "on items like these"
        return "on this item" if self.size == 1 else f"on these {self.size} items"

    @cached_property
    def relative_weights(self) -> Floats | None:
        """The weights over their mean."""
        if self.weights is None:
            return None
        scaled = self.weights / self.weights.max()
        return scaled / scaled.mean()

    def id(self, position: int) -> Id:
        return position if self.ids is None else self.ids[position]

    def position(self, item: Any) -> int:
        """That of an id, also from a float such as a data frame's rows give."""
        if isinstance(item, float | np.floating) and float(item).is_integer():
            item = int(item)
        if self.ids is None and not is_position(item):
            raise TypeError(f"an item must be a position, such as ask() gives; got {item!r}")
        if not (is_position(item) or isinstance(item, str)):
            raise TypeError(f"an item must be one of the ids in items, such as ask() gives; got {item!r}")
        if (position := self.find(item)) is not None:
            return position
        if self.ids is None:
            raise ValueError(f"there is no item {item}: items run from 0 to {(self.size or MAX_ITEM) - 1}")
        raise ValueError(f"there is no item {item!r}: the items have ids such as {self.ids[0]!r}")

    def find(self, item: Id) -> int | None:
        """The position of an id, or of its text in a file; None if it is none of these."""
        text = _text(item)
        whole = _WHOLE.fullmatch(text)
        number = whole[1] if whole else text
        if self.ids is None:
            return int(number) if number.isdecimal() and int(number) < (self.size or MAX_ITEM) else None
        # An export puts an apostrophe before an id that a spreadsheet would take for a formula.
        spellings = (text, number, text.removeprefix("'"))
        return next((self._positions[key] for key in spellings if key in self._positions), None)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {_text(id): position for position, id in enumerate(self.ids or ())}

    def reordered(self, order: list[int]) -> Items:
        """The same items, with the one at `order[n]` as the n-th."""
        weights = None if self.weights is None else self.weights[order]
        return replace(self, ids=tuple(map(self.id, order)), weights=weights)

    def shuffled(self, seed: int) -> Items:
        """A finite set that stands for others, in a random order: a test set is often sorted by subject."""
        if self.size is None or not self.generalize:
            return self
        return self.reordered(np.random.default_rng([seed, 1]).permutation(self.size).tolist())

    def in_order_of(self, other: Items | None) -> Items:
        """These items in the order of others with the same ids. If the ids differ, they stay as they are."""
        if other is None or other.ids is None or other.size != self.size:
            return self
        order = [self.find(id) for id in other.ids]
        found = [position for position in order if position is not None]
        return self.reordered(found) if len(set(found)) == self.size else self

    def _checked_weights(self, given: Any) -> Floats:
        assert self.size is not None
        weights = np.array(as_floats(given, "item_weights"))
        if weights.shape != (self.size,):
            raise ValueError(
                f"item_weights must have one number for each of {self.size} items; got shape {weights.shape}"
            )
        if (wrong := ~((weights > 0) & (weights < np.inf))).any():
            first = int(wrong.argmax())
            raise ValueError(
                f"item_weights must be positive and finite; item {self.id(first)!r} has {weights[first]}. "
                "Leave an item that is not to count out of items"
            )
        if weights.max() / MAX_WEIGHT_RATIO > weights.min():
            raise ValueError(f"the largest of item_weights may be {MAX_WEIGHT_RATIO:g} times the smallest")
        return weights

    def _in_order(self, weights: Any, is_beside: bool) -> list[Any]:
        """Labelled weights go by id, and by row if they are a column `beside` the ids, with other labels."""
        if not is_beside:
            return self._by_position(weights)
        by_row = weights.tolist()
        if len({self.find(label) for label in weights.index} - {None}) < len(by_row):
            return by_row
        by_id = as_floats(self._by_position(weights), "item_weights")
        if not np.array_equal(by_id, as_floats(by_row, "item_weights"), equal_nan=True):
            raise ValueError(
                "item_weights has the index of items, whose labels are also ids, so it could go by row or by "
                "id. Pass item_weights.tolist() for the first, or item_weights.to_dict() for the second"
            )
        return by_row

    def _by_position(self, weights: Any) -> list[Any]:
        """Weights by id, of which those of other items are passed over."""
        found: dict[int, Any] = {}
        for id, weight in weights.items():
            position = self.find(id)
            if position is not None and found.setdefault(position, weight) != weight:
                raise ValueError(f"item_weights gives item {id!r} two weights")
        for position in range(self.size or 0):
            if position not in found:
                raise ValueError(
                    f"item_weights has no weight for item {self.id(position)!r}. A mapping or a Series goes "
                    "by id, and a list by the order of the items"
                )
        return [found[position] for position in range(len(found))]


def _shares_index(items: Any, weights: Any) -> bool:
    """Whether both are Series with the same index, such as two columns of one data frame."""
    are_series = all(is_labelled(one) and not isinstance(one, Mapping) for one in (items, weights))
    return are_series and bool(items.index.equals(weights.index))


def _text(id: Id) -> str:
    """An id as a file's cell has it. So 17 and "17" are one item."""
    return unicodedata.normalize("NFC", str(id)).strip()


def _size_and_ids(items: Any) -> tuple[int, tuple[Id, ...] | None]:
    if isinstance(items, str | bytes) or is_frame(items):
        raise TypeError(f'items must be a list of ids, their number, or "endless"; got {items!r:.60}')
    if not isinstance(items, Iterable):
        return _checked_size(as_count(items, "items")), None
    if not isinstance(items, Sized):
        raise TypeError(f'items must be a list of ids, or "endless"; got a {type(items).__name__}')
    _checked_size(len(items))
    ids = items.tolist() if hasattr(items, "tolist") else list(items)
    if not ids:
        raise ValueError("items is empty")
    for id in ids:
        if not (is_position(id) or (isinstance(id, str) and _text(id))):
            raise TypeError(
                f"an item's id must be an integer or a string that is not blank; got {id!r:.60}. Pass the "
                "items' ids or their number, and look each item up in your function"
            )
    text, times = Counter(map(_text, ids)).most_common(1)[0]
    if times > 1:
        raise ValueError(
            f"items has the id {text!r:.60} {times} times. To repeat an item, give each repeat its own id"
        )
    if isinstance(items, Set):
        ids.sort(key=_text)
    return len(ids), tuple(str(id) if isinstance(id, str) else int(id) for id in ids)


def _checked_size(size: int) -> int:
    if size > MAX_POOL:
        raise ValueError(
            f'a pool holds at most {MAX_POOL:,} items; got {size:,}. Pass items="endless", and let each '
            "item be the seed of a random draw from your pool"
        )
    return size
