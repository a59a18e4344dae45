"""Which rows of a tell are copies of stored ones. Rows are compared exactly, but only ids are sure.

Rows with no known id are taken for copies if:

- a table without ids starts with rows that were told before as tables, or is the whole study. A single row
  counts if it was the last one told;
- the table is the start of the study's observations, or they are the start of it, and at least ten of those
  rows differ from their arm's commonest;
- in any order, over three quarters of the rows that occur once in the table occur once in the study too, or
  the other way round, and there are at least six; or
- a row equals a stored one, a noisy objective is Gaussian, and neither the study nor the table has two equal
  rows of its own.
"""

from __future__ import annotations

from collections import Counter

from paretoopt.learning.observations import Observations
from paretoopt.study.observations import pack_rows

_LONG_RUN = 10
"""So many varied rows do not come again in the same order."""
_SEVERAL = 6
"""From so many matches on, it means something that most rows match."""

Row = tuple[float, ...]
"""An arm and its values."""


class RepeatError(ValueError):
    """A tell is refused, as its `rows` were told before. Besides them it has `others` with no known id.

    Examples:
        >>> study, sheet = po.Study(2, 1, noise=po.Gaussian(1)), [[0.31], [0.72]]
        >>> study.tell([0, 1], sheet)
        2
        >>> try:
        ...     study.tell([0, 1], sheet, refuse_repeats=True)
        ... except po.RepeatError as error:
        ...     error.rows
        [0, 1]
    """

    def __init__(self, rows: list[int], others: int) -> None:
        super().__init__(rows, others)
        self.rows, self.others = rows, others

    def __str__(self) -> str:
        return f"{len(self.rows):,} rows were told before, from row {self.rows[0]} on, so nothing was added"


def repeated_rows(
    stored: Observations, told: Observations, fresh: list[int], tables: list[range] | None, continuous: bool
) -> list[int]:
    """Those of the `fresh` rows of a tell, which have no known id, that are copies.

    Args:
        tables: The stored rows of each earlier batch; None if this tell is no table, or has ids.
        continuous: Whether the noise model gives two equal samples no chance.
    """
    old, new = (list(map(tuple, pack_rows(part.arms, part.values).tolist())) for part in (stored, told))
    in_order = max(_shared_start(old, new), 0 if tables is None else _earlier_tables(old, new, tables))
    if leading := [row for row in fresh if row < in_order]:
        return leading
    offered = Counter(new[row] for row in fresh)
    unclaimed = Counter(old) - (Counter(new) - offered)  # A row with a known id accounts for a stored one.
    never_equal = continuous and len(set(old)) == len(old) and len(offered) == len(fresh)
    if not (never_equal or _most_rows_match(unclaimed, offered)):
        return []
    copies = []
    for row in fresh:
        if unclaimed[new[row]]:
            unclaimed[new[row]] -= 1
            copies.append(row)
    return copies


def _shared_start(old: list[Row], new: list[Row]) -> int:
    """How many rows the study and the tell share, if one is the start of the other and those rows vary."""
    count = min(len(old), len(new))
    if old[:count] != new[:count]:
        return 0
    commonest = {row[0]: times for row, times in reversed(Counter(new[:count]).most_common())}
    return count if count - sum(commonest.values()) >= _LONG_RUN else 0


def _earlier_tables(old: list[Row], new: list[Row], tables: list[range]) -> int:
    """How many leading rows are earlier tables or the whole study. One row counts if it was told last."""
    count = len(new) if old == new else 0
    for table in tables:
        if old[table.start : table.stop] == new[count : count + len(table)]:
            count += len(table)
    return count if count > 1 or (count and old[-1] == new[0]) else 0


def _most_rows_match(old: Counter[Row], new: Counter[Row]) -> bool:
    """Whether over three quarters of the rows that stand once on one side stand once on the other too."""
    once_old, once_new = ({row for row, times in side.items() if times == 1} for side in (old, new))
    matches = len(once_old & once_new)
    return matches >= _SEVERAL and matches > 0.75 * min(len(once_old), len(once_new))
