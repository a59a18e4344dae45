"""The rows of each account's set, by column, so that storing a large book takes no step for each row."""

from __future__ import annotations

from array import array
from itertools import islice

import numpy as np

from paretoopt.learning.protocols import Arrays
from paretoopt_solvers.arrays import Ints
from paretoopt_solvers.union import Row


class SetRows:
    def __init__(self) -> None:
        self._keys, self._rows, self._terms, self._entries = (array("q") for _ in range(4))
        self._bounds, self._coefficients = array("d"), array("d")

    def add(self, key: int, rows: tuple[Row, ...]) -> None:
        self._keys.append(key)
        self._rows.append(len(rows))
        for row in rows:
            self._terms.append(len(row.entries))
            self._bounds.append(row.bound)
            self._entries.extend(row.entries)
            self._coefficients.extend(row.coefficients)

    def missing(self, keys: Ints) -> Ints:
        """Those of these keys that have not been added, once each."""
        return np.unique(keys[~np.isin(keys, np.array(self._keys))])

    def saved(self, keys: Ints) -> Arrays:
        """The sets of these keys, in their order."""
        known, row_counts, term_counts = map(np.array, (self._keys, self._rows, self._terms))
        order = known.argsort()
        sets = order[known[order].searchsorted(keys)]
        rows = _members(row_counts, sets)
        terms = _members(term_counts, rows)
        return {
            "accounts.rows": row_counts[sets],
            "rows.terms": term_counts[rows],
            "rows.bounds": np.array(self._bounds)[rows],
            "rows.entries": np.array(self._entries)[terms],
            "rows.coefficients": np.array(self._coefficients)[terms],
        }


def sets_in(saved: Arrays) -> list[tuple[Row, ...]]:
    """The rows of each set of `SetRows.saved`."""
    entries, coefficients = iter(saved["rows.entries"].tolist()), iter(saved["rows.coefficients"].tolist())
    rows = (
        Row(tuple(islice(entries, size)), tuple(islice(coefficients, size)), bound)
        for size, bound in zip(saved["rows.terms"].tolist(), saved["rows.bounds"].tolist(), strict=True)
    )
    return [tuple(islice(rows, size)) for size in saved["accounts.rows"].tolist()]


def _members(sizes: Ints, chosen: Ints) -> Ints:
    """The positions of the members of the chosen groups, where groups of these sizes lie end to end."""
    shifts = sizes.cumsum()[chosen] - sizes[chosen].cumsum()
    return np.arange(sizes[chosen].sum()) + np.repeat(shifts, sizes[chosen])
