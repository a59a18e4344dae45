"""Refuse the plays of a design that are malformed, or that the noise model rules out."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.inputs import as_floats, as_vector, is_frame, is_labelled
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, cell_counts
from paretoopt.learning.validation import RowError, Validator
from paretoopt_solvers.arrays import Floats, Ints


class PlayValidator:
    """A `Validator` whose positions are actions. It hands each result to a validator of arms."""

    def __init__(self, settings: Settings, statistics: ArmStatistics) -> None:
        self._settings, self._sources, self._statistics = settings, settings.sources, statistics
        self._sure_limits = Validator(settings.noise, statistics).sure_limits

    def one(self, action: Any, values: Any) -> tuple[int, Floats]:
        """A play as a position, and the values that are kept of it."""
        action = self._settings.action_at(action)
        cells = self._sources.cells_of(action).tolist()
        row = self.flattened(action, values)
        if self._sure_limits:
            limits = (self._sure_limits[cell % self._sources.shape[1]] for cell in cells)
            if all(low <= value <= high for (low, high), value in zip(limits, row.tolist(), strict=False)):
                return action, row
        try:
            self.many(np.array([action]), row[None])
        except RowError as error:
            raise ValueError(error.reason) from None
        return action, row

    def flattened(self, action: int, values: Any) -> Floats:
        """The padded values of a play, from a row for each of its arms and a number for each of its pairs."""
        row, cells = np.zeros(self._sources.play_width), self._sources.cells_of(action)
        if len(cells) == 1 and isinstance(values, float):
            row[0] = values
            return row
        what = f"the result of {self._settings.mention_action(action)}"
        sizes = self._settings.entry_sizes(action)
        is_list = np.iterable(values) and not (
            is_labelled(values) or is_frame(values) or isinstance(values, str)
        )
        if len(sizes) == 1 and not (is_list and len(values) == 1):
            values = [values]
        elif not is_list:
            raise TypeError(f"{what} must be a list, in the order in which the action lists its entries")
        if len(values) != len(sizes):
            raise ValueError(f"{what} must have {len(sizes)} entries, as the action has; got {len(values)}")
        firsts = cells[np.cumsum(sizes) - sizes].tolist()
        entries = [self._entry(*each, what) for each in zip(values, firsts, sizes, strict=True)]
        if list(map(len, entries)) != sizes:
            wanted = f"a list of {len(sizes)} entries, with these numbers of values: {sizes}"
            got = list(map(len, entries))
            raise ValueError(f"{what} must be {'one number' if sizes == [1] else wanted}; got {got}")
        row[: len(cells)] = np.concatenate(entries)
        return row

    def _entry(self, values: Any, cell: int, size: int, what: str) -> Floats:
        """The values of an arm, or of the one cell of a pair. Either may come by objective."""
        d, names = self._sources.shape[1], self._settings.objectives
        if not is_labelled(values):
            return as_floats(values, what).ravel()
        if size == d:
            return as_vector(values, d, names, what)
        key = names[cell % d] if names else cell % d
        if list(values.keys()) != [key]:
            raise ValueError(
                f"{what} must have one number, for {key!r}; got values for {list(values.keys())}"
            )
        return as_floats(values[key], what).ravel()

    def many(self, actions: Ints, values: Floats) -> tuple[Ints, Floats]:
        """Check the kept values of some plays. The first bad one raises a `RowError`."""
        sources, noise = self._sources, self._settings.noise
        statistics, plays = sources.view(self._statistics), sources.slots_of(actions)[0]
        results = sources.results(Observations(actions, values))
        if sources.whole_arms:
            _check(Validator(noise, statistics), results.arms, results.values, plays)
            return actions, values
        arms, objectives = np.divmod(results.arms, sources.shape[1])
        for c in np.unique(objectives).tolist():
            own = objectives == c
            seen = statistics._replace(counts=cell_counts(statistics)[:, c], origin=statistics.origin[:, [c]])
            _check(Validator(noise.of_objective(c), seen), arms[own], results.values[own], plays[own])
        return actions, values


def _check(validator: Validator, arms: Ints, values: Floats, plays: Ints) -> None:
    try:
        validator.many(arms, values)
    except RowError as error:
        raise RowError(plays.item(error.row), error.reason, np.unique(plays[error.rows]).tolist()) from None
