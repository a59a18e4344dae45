"""A user's weights, by arm or by cell, checked against a table of means."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretoopt.arranging import arranged, as_setting
from paretoopt.inputs import Table, as_vector, is_frame, mention
from paretoopt_solvers.arrays import Floats


def as_weights(weights: Any, table: Table) -> Floats:
    """One non-negative weight for each arm of a table or, given K×d of them, for each cell."""
    if table.index and not table.arms and hasattr(weights, "loc"):
        if tuple(weights.index) == table.index:
            weights = weights.reset_index(drop=True)
        elif len(weights) == len(set(table.index)) and set(weights.index) == set(table.index):
            weights = weights.loc[list(table.index)].reset_index(drop=True)
    if _has_rows(weights):
        return _as_cell_weights(weights, table)
    vector = as_vector(weights, len(table.values), table.arms, "weights")
    if vector.min() < 0:
        k = int(vector.argmin())
        raise ValueError(f"weights must not be negative; {mention('arm', k, table.arms)} has {vector[k]}")
    return vector


def _has_rows(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        first = next(iter(value.values() if isinstance(value, Mapping) else value), 0.0)
        return isinstance(first, Mapping | list | tuple) or np.ndim(first) > 0
    return is_frame(value) or np.ndim(value) > 1


def _as_cell_weights(weights: Any, table: Table) -> Floats:
    arms, d = table.values.shape
    setting = as_setting(weights, "weights")
    if isinstance(setting, np.ndarray) and setting.shape != (arms, d):
        raise ValueError(f"weights must have {arms} values, or {arms}×{d} by cell; got shape {setting.shape}")
    matrix = arranged(setting, [(arms, table.arms), (d, table.objectives)], "weights")
    if matrix.min() < 0:
        k, c = np.argwhere(matrix < 0)[0]
        cell = f"{mention('arm', k, table.arms)}, {mention('objective', c, table.objectives)}"
        raise ValueError(f"weights must not be negative; {cell} has {matrix[k, c]}")
    return matrix
