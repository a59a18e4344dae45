"""Earlier results. Those of a study's own arms count as told, and the others are kept to predict from."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.designs.history import Earlier
from paretoopt.learning.items import Items
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.validation import RowError
from paretoopt.study.export import as_text
from paretoopt.study.ledger import Ledger
from paretoopt.study.observations import labels
from paretoopt.tables.request import gist, listing, tidy, whole
from paretoopt_solvers.arrays import Bools, Ints


class Known(NamedTuple):
    results: Earlier
    items: Items
    """Those whose positions the results have."""
    source: str
    rows: Ints | None
    """The number of each result's row in the source; None if they come from a study's history."""


def read_known(source: Any, settings: Settings) -> Known:
    """The rows on the study's items. Those of its own arms are checked, before any file is made."""
    from paretoopt.tables.reader import name_of
    from paretoopt.tables.results import read_results

    if (items := settings.items) is None:
        raise ValueError("known= holds results on items, so it needs items. Other samples can be told")
    name, objectives = name_of(source), labels(settings.objectives or settings.shape[1])
    own, find = _spellings(settings), _finder(items)
    table = read_results(source, objectives, own.__contains__, lambda id: find(id) is not None)
    found = map(find, table.items.names)
    positions = np.array([-1 if position is None else position for position in found])[table.items.codes]
    if (positions < 0).all():
        raise ValueError(
            f"{name}: none of its items is in the study. It has ids such as {table.items.names[0]!r}, and "
            f"the study such as {items.id(0)!r}"
        )
    missing = np.full(len(positions), np.nan)
    values = np.column_stack([table.objectives.get(objective, missing) for objective in objectives])
    results = Earlier(np.array(table.arms.names), table.arms.codes, positions, values)
    known = Known(results.only(positions >= 0), items, name, table.rows[positions >= 0])
    _new_results(known, Learner(settings))
    _warn_of_slips(
        known, settings, [objective for objective in objectives if objective not in table.objectives]
    )
    return known


def take_known(ledger: Ledger, known: Known) -> None:
    """Doing so again changes nothing."""
    items = ledger.settings.items
    assert items is not None
    if items.ids != known.items.ids:  # A stored study has them in an order of its own.
        used, columns = np.unique(known.results.items, return_inverse=True)
        positions = np.array([items.position(known.items.id(item)) for item in used.tolist()])
        known = known._replace(results=known.results._replace(items=positions[columns]), items=items)
    with ledger.current() as learner:
        has_new = len(_new_results(known, learner).arms) > 0
        history = known.results.only(~_counts_as_told(known.results, learner.settings)[1])
    if len(history.arms):
        ledger.add_history(history)
    if has_new:
        with ledger.current(write=True) as learner:
            ledger.tell_known(_new_results(known, learner))


def stored_results(ledger: Ledger, settings: Settings) -> Observations | None:
    """What the history holds of the last arm of these settings, which is about to be added."""
    if (history := ledger.history) is None or settings.items is None:
        return None
    own = history.only(_own_arms(history, settings) == settings.shape[0] - 1)
    try:
        told = _new_results(Known(own, settings.items, "what was known of it", None), Learner(settings))
    except ValueError as error:
        raise ValueError(
            f"the arm cannot be added with {error}. Give the study its mended rows as known, which then "
            "replace these, or add it under another name"
        ) from None
    return told if len(told.arms) else None


def _finder(items: Items) -> Callable[[str], int | None]:
    """An item's position by its id, also as a table has it, without the characters that nobody can see."""
    tidied = {tidy(id): n for n, id in enumerate(items.ids or ()) if isinstance(id, str) and tidy(id) != id}
    return lambda cell: tidied.get(cell) if (position := items.find(cell)) is None else position


def _spellings(settings: Settings) -> dict[str, int]:
    """Each arm's position by its name, also as a spreadsheet or an export has it."""
    names = list(enumerate(labels(settings.arms or settings.shape[0])))
    return {spell(name): arm for spell in (as_text, tidy, str) for arm, name in names}


def _own_arms(results: Earlier, settings: Settings) -> Ints:
    """For each row, its arm's position in the study, or −1."""
    own = _spellings(settings)
    return np.array([own.get(name, own.get(whole(name), -1)) for name in results.names.tolist()])[
        results.arms
    ]


def _counts_as_told(results: Earlier, settings: Settings) -> tuple[Ints, Bools]:
    """Each row's arm, and whether it is the study's and has all that one call gives."""
    arms, given = _own_arms(results, settings), ~np.isnan(results.values)
    return arms, (arms >= 0) & (given.any(axis=1) if settings.by_objective else given.all(axis=1))


def _new_results(known: Known, learner: Learner) -> Observations:
    """The checked plays of the study's arms that it has not been told."""
    settings, results = learner.settings, known.results
    arms, counts = _counts_as_told(results, settings)
    rows = np.flatnonzero(counts)
    values = np.where(np.isinf(results.values), settings.noise.clipped(results.values), results.values)
    told = Observations(arms[rows], values[rows], results.items[rows])
    if settings.by_objective:
        plays, objectives = np.nonzero(~np.isnan(told.values))
        rows, cells = rows[plays], told.arms[plays] * settings.shape[1] + objectives
        told = Observations(cells, told.values[plays, objectives][:, None], results.items[rows])
    try:
        learner.validator.many(told.arms, told.values)
        return told.only(learner.asks.untold(told))
    except RowError as error:
        row = rows[error.row]
        place = (
            f"item {known.items.id(results.items[row])!r}" if known.rows is None else f"row {known.rows[row]}"
        )
        raise ValueError(f"{known.source}: {place}: {error.reason}") from None


def _warn_of_slips(known: Known, settings: Settings, absent: list[str]) -> None:
    """Say why results that look like the study's own will be paid for again."""
    names, own = known.results.names.tolist(), _spellings(settings)
    alike = {gist(name): name for name in labels(settings.arms or ())}
    for name in names:
        if name not in own and gist(name) in alike:
            warnings.warn(
                f"{known.source}: {name!r} is taken for another arm than {alike[gist(name)]!r}", stacklevel=4
            )
    if absent and not settings.by_objective and (_own_arms(known.results, settings) >= 0).any():
        warnings.warn(
            f"{known.source} has no column {listing(absent)}, so the study's arms are run again on its items",
            stacklevel=4,
        )
