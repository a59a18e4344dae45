"""Refuse the plays of a design that are malformed, or that the noise model rules out."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.inputs import as_floats, as_vector, is_labelled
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
        what, d, names = (
            f"the result of {self._settings.mention_action(action)}",
            self._sources.shape[1],
            self._settings.objectives,
        )
        is_one_arm = len(cells) == d and cells[0] % d == 0 and (np.diff(cells) == 1).all()
        if is_labelled(values) and len(cells) == 1 < d:
            key = names[cells[0] % d] if names else cells[0] % d
            if list(values.keys()) != [key]:
                raise ValueError(f"{what} must be one number; got values for {list(values.keys())}")
            values = values[key]
        if is_labelled(values) and not is_one_arm:
            raise TypeError(f"{what} must be a list, in the order in which the action lists its entries")
        if is_labelled(values) or not np.iterable(values) or (is_one_arm and len(list(values)) == d):
            values = [values] if d == 1 or len(cells) == 1 or len(values) > 1 else values
        entries = [
            as_vector(entry, d, names, what) if is_labelled(entry) else as_floats(entry, what).ravel()
            for entry in values
        ]
        sizes = self._settings.entry_sizes(action)
        if list(map(len, entries)) != sizes:
            wanted = f"a list of {len(sizes)} entries, with these numbers of values: {sizes}"
            got = list(map(len, entries))
            raise ValueError(f"{what} must be {'one number' if sizes == [1] else wanted}; got {got}")
        row[: len(cells)] = np.concatenate(entries)
        return row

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
