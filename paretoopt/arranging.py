"""A *setting* is numbers, such as σ or ε, that are given before the arms and objectives are known.

It is copied when it is given, and arranged by their names once those are known.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paretoopt.inputs import Names, as_floats, in_order, is_frame, is_labelled, names_in
from paretoopt_solvers.arrays import Floats


def as_setting(value: Any, what: str) -> Any:
    """A private copy of numbers whose names are not yet known: a float, an array, or a dict by name.

    A data frame with names becomes a dict of its rows.
    """
    if is_frame(value):
        arms = names_in(tuple(value.index), what)
        columns = names_in(tuple(value.columns), what)
        rows = [dict(zip(columns, row, strict=True)) if columns else row for row in value.to_numpy()]
        value = dict(zip(arms, rows, strict=True)) if arms else rows
    if is_labelled(value):
        keys = [key for key, _ in value.items()]
        if names_in(tuple(keys), f"entries of {what}"):
            return {str(key): as_setting(entry, what) for key, entry in value.items()}
        value = in_order(value, len(keys), None, what)
    if isinstance(value, list | tuple) and any(is_labelled(entry) or is_frame(entry) for entry in value):
        return [as_setting(entry, what) for entry in value]
    array = as_floats(value, what)
    if not np.isfinite(array).all():
        raise ValueError(f"{what} must be finite; got {array[~np.isfinite(array)][0]}")
    array.setflags(write=False)
    return array if array.ndim else float(array)


def depth_of(setting: Any) -> int:
    """How many axes a setting has."""
    if isinstance(setting, dict | list):
        return 1 + depth_of(next(iter(setting.values() if isinstance(setting, dict) else setting)))
    return np.ndim(setting)


def numbers_in(setting: Any) -> Floats:
    """All the numbers of a setting, flat."""
    if isinstance(setting, dict | list):
        entries = setting.values() if isinstance(setting, dict) else setting
        return np.concatenate([numbers_in(entry) for entry in entries])
    return np.ravel(setting)


def arranged(setting: Any, axes: Sequence[tuple[int, Names]], what: str) -> Floats:
    """A setting as an array with these (size, names) axes. Leading axes that it lacks are repeated."""
    shape = tuple(size for size, _ in axes)
    if isinstance(setting, float):
        return np.full(shape, setting)
    depth = depth_of(setting)
    own = axes[max(len(axes) - depth, 0) :]
    if isinstance(setting, dict) and own:
        setting = in_order(setting, *own[0], what)
    if isinstance(setting, list):
        setting = [arranged(entry, own[1:], what) for entry in setting]
    array = np.asarray(setting, dtype=float)
    if array.shape != tuple(size for size, _ in own):
        shapes = " or ".join(str(shape[n:]) for n in reversed(range(len(shape))))
        raise ValueError(f"{what} has shape {array.shape}, but this data needs {shapes or 'a number'}")
    return np.array(np.broadcast_to(array, shape), order="C")
