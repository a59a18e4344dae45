"""Refuse observations that are malformed, or that the noise model rules out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paretoopt.inputs import as_floats, as_vector, mention, position_of
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.noise.gaussian import LARGEST
from paretoopt.noise.laws import Laws
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints

_STILL = 1e-5
"""A move of fewer standard deviations than this, in a direction of no variance, is rounding."""


class RowError(ValueError):
    """A row of a batch is refused. `rows` lists all that are known to be wrong.

    Examples:
        >>> try:
        ...     po.Study(2, 1, noise=po.Bernoulli()).tell([0, 1, 0], [[1], [7], [0]])
        ... except po.RowError as error:
        ...     error.rows
        [1]
    """

    def __init__(self, row: int, reason: str, rows: list[int] | None = None) -> None:
        super().__init__(row, reason, rows)
        self.row, self.reason, self.rows = row, reason, rows or [row]

    def __str__(self) -> str:
        return f"row {self.row}: {self.reason}"


class Validator:
    """Checks observations against the model, and against those in `statistics`. It changes nothing."""

    def __init__(self, noise: ResolvedNoise, statistics: ArmStatistics) -> None:
        self._noise, self._statistics = noise, statistics
        self._arms, self._objectives = noise.sigma.shape
        self._has_exact = not noise.sigma.all() or noise.exact_directions is not None
        self.sure_limits: list[tuple[float, float]] = []
        """For each objective, a range in which any value is right; empty if it takes more to tell."""
        if not self._has_exact and all(type(one).impossible is Laws.impossible for one in noise.families):
            most = math.nextafter(LARGEST, 0)
            self.sure_limits = [(max(one.low, -most), min(one.high, most)) for one in noise.families]

    def one(self, arm: Any, values: Any) -> tuple[int, Floats]:
        """An observation as a position and an array of our own. It is not clipped."""
        if type(arm) is not int or not 0 <= arm < self._arms:
            arm = position_of(arm, self._arms, self._noise.arms, "the arm")
        if type(values) is np.ndarray and values.dtype.char == "d" and values.shape == (self._objectives,):
            row = values.copy()
        else:
            row = as_vector(values, self._objectives, self._noise.objectives, self._sample_of(arm))
        ranges = zip(self.sure_limits, row.tolist(), strict=False)
        if not (self.sure_limits and all(low <= value <= high for (low, high), value in ranges)):
            self._check(np.array([arm]), row[None])
        return arm, row

    def many(self, arms: Any, values: Any) -> tuple[Ints, Floats]:
        """Positions and an n×d table. The first bad row raises a `RowError`."""
        positions, table = np.asarray(arms), as_floats(values, "values")
        if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise TypeError("arms must be a list of positions")
        shape = (len(positions), self._objectives)
        if table.shape != shape:
            raise ValueError(f"values must have a row for each arm, so shape {shape}; got {table.shape}")
        positions = np.array(positions, np.int64)
        unknown = (positions < 0) | (positions >= self._arms)
        wrong = unknown | self._wrong(np.where(unknown, 0, positions), table)
        if wrong.any():
            row = int(wrong.argmax())
            try:
                position_of(int(positions[row]), self._arms, self._noise.arms, "the arm")
                self._check(positions[: row + 1], table[: row + 1])
            except ValueError as error:
                raise RowError(row, str(error), np.flatnonzero(wrong).tolist()) from None
        return positions, table

    def _wrong(self, arms: Ints, table: Floats) -> Bools:
        """Which rows `_check` would refuse."""
        counted = self._noise.clipped(table)
        wrong = ~(np.abs(table) < LARGEST) | self._noise.impossible(counted)
        if self._has_exact:
            first = self._first_values(arms, counted)
            wrong |= self._changed(arms, counted, first) | self._out_of_range(arms, counted, first)
        return np.logical_or.reduce(wrong, axis=1)

    def _check(self, arms: Ints, table: Floats) -> None:
        """Say why the last of these rows is refused, if it is."""
        if not self._wrong(arms, table)[-1]:
            return
        noise, arm, counted = self._noise, int(arms[-1]), self._noise.clipped(table)
        row = as_vector(table[-1], self._objectives, noise.objectives, self._sample_of(arm))
        if not (np.abs(row) < LARGEST).all():
            raise ValueError(f"{self._sample_of(arm)} is too large to square; rescale it below {LARGEST:g}")
        if (impossible := noise.impossible(counted)[-1]).any():
            c = int(impossible.argmax())
            raise ValueError(
                f"{mention('objective', c, noise.objectives)} must be {noise.families[c].support} under its "
                f"noise model; got {row[c]}"
            )
        first = self._first_values(arms, counted)
        if (changed := self._changed(arms, counted, first)[-1]).any():
            c = int(changed.argmax())
            raise ValueError(
                f"{mention('objective', c, noise.objectives)} of {mention('arm', arm, noise.arms)} has "
                f"sigma 0, but it was {first[-1, c]} and is now {row[c]}"
            )
        raise ValueError(
            f"{self._sample_of(arm)} leaves the covariance's range: it differs from the arm's first sample "
            "in a direction to which cov gives no variance. Give a covariance that is not singular"
        )

    def _first_values(self, arms: Ints, table: Floats) -> Floats:
        """For each row, the first observation of its arm."""
        present, first_row, place = np.unique(arms, return_index=True, return_inverse=True)
        seen = self._statistics.counts[present, None] > 0
        return np.where(seen, self._statistics.origin[present], table[first_row])[place]

    def _changed(self, arms: Ints, table: Floats, first: Floats) -> Bools:
        return (self._noise.sigma[arms] == 0) & (table != first)

    def _out_of_range(self, arms: Ints, table: Floats, first: Floats) -> Bools:
        """For each row, the directions of no variance in which it has moved."""
        if self._noise.exact_directions is None:
            return np.zeros(table.shape, bool)
        directions = self._noise.exact_directions[arms]
        with np.errstate(invalid="ignore", over="ignore"):
            moves = np.einsum("nuc,nc->nu", directions, table - first)
            rounding = 1e-14 * np.einsum("nuc,nc->nu", np.abs(directions), np.abs(first))
        return np.abs(moves) > _STILL + rounding

    def _sample_of(self, arm: int) -> str:
        return f"the sample of {mention('arm', arm, self._noise.arms)}"
