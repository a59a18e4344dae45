"""Turn what users pass into plain arrays, or say what is wrong with it.

An integer is a position and a string a name. Data frames are recognised by their attributes, so pandas is
never imported here.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats

Names = tuple[str, ...] | None


class Table(NamedTuple):
    """K×d finite means in a C-contiguous array of our own, and their names if they came with any."""

    values: Floats
    arms: Names = None
    objectives: Names = None
    index: tuple[Any, ...] | None = None  # type: ignore[assignment]
    """A data frame's row labels of any type, to which a Series of weights is aligned."""


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def is_labelled(value: Any) -> bool:
    """Whether a value is a mapping or a Series."""
    return isinstance(value, Mapping) or (hasattr(value, "items") and getattr(value, "ndim", 0) == 1)


def is_position(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64)


def mention(noun: str, position: int, names: Sequence[str] | None) -> str:
    """`arm 3`, or `arm 3 ('BNT')`."""
    return f"{noun} {position}" + (f" ({names[position]!r})" if names else "")


def answer_names(answer: Any, names: Names) -> Any:
    """An arm or a tuple of arms by name; None for any other answer."""

    def is_arm(value: Any) -> bool:
        return is_position(value) and 0 <= value < len(names or ())

    if names and is_arm(answer):
        return names[answer]
    if names and isinstance(answer, tuple | frozenset) and all(map(is_arm, answer)):
        return type(answer)(names[arm] for arm in answer) if type(answer) in (tuple, frozenset) else None
    return None


def as_floats(value: Any, what: str) -> Floats:
    """A new float array of any shape.

    Missing entries become NaN, and durations seconds. Text, dates and ragged rows are refused.
    """
    if isinstance(value, np.ma.MaskedArray):
        filled = np.full(value.shape, np.nan)
        filled[~np.ma.getmaskarray(value)] = as_floats(value.compressed(), what)
        return filled
    if is_frame(value) and not hasattr(value, "iloc"):
        # Unlike pandas, Polars would cast a column of times to the type of the columns beside it.
        return as_floats(
            [np.asarray(value[name]) for name in value.columns], f"the columns of {what}"
        ).T.copy()
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{what} has rows of different lengths") from None
    if array.dtype.kind in "fiub":
        return np.array(array, dtype=float, order="C")
    floats = np.empty(array.shape)
    for place, cell in zip(np.ndindex(array.shape), _cells(value, array.ndim), strict=True):
        if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
            floats[place] = np.nan
        elif isinstance(cell, timedelta):
            floats[place] = cell / timedelta(seconds=1)
        elif isinstance(cell, np.timedelta64):
            floats[place] = cell / np.timedelta64(1, "s")
        elif isinstance(cell, Real | Decimal | np.bool_):
            floats[place] = float(cell)
        else:
            where = f"{what}{list(place)} is" if place else "got"
            if isinstance(cell, date | np.datetime64):
                raise TypeError(
                    f"{what} must hold real numbers; {where} the date {cell}. "
                    "Subtract a start from it: a duration counts in seconds"
                )
            shown = cell.item() if isinstance(cell, np.generic) else cell
            raise TypeError(f"{what} must hold real numbers; {where} {shown!r}")
    return floats


def _cells(value: Any, axes: int) -> Iterator[Any]:
    """Each entry in its own type. NumPy's casts would turn times into counts of their unit, and back."""
    if hasattr(value, "__array__"):
        yield from np.asarray(value).flat
    elif axes:
        for row in value:
            yield from _cells(row, axes - 1)
    else:
        yield value


def as_means(means: Any, what: str = "means") -> Table:
    """A K×d table from nested lists, an array or a data frame. Labels that are all strings are names.

    A vector, a Series or a mapping is K arms and one objective.
    """
    arms = objectives = index = None
    if is_labelled(means) and all(np.ndim(mean) == 0 for _, mean in means.items()):
        index = tuple(label for label, _ in means.items())
        arms = names_in(index, "arms")
        means = in_order(means, len(index), arms, what) if isinstance(means, Mapping) else means
    if is_frame(means):
        index = tuple(means.index) if hasattr(means, "index") else None
        arms, objectives = names_in(index or (), "arms"), names_in(tuple(means.columns), "objectives")
    values = as_floats(means, what)
    if values.ndim == 1 and values.size:
        values = values.reshape(-1, 1)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(
            f"{what} must be K×d, with a row for each arm, a column for each objective and at least one "
            f"of each, or a vector for one objective; got shape {values.shape}"
        )
    if not np.isfinite(values).all():
        k, c = np.argwhere(~np.isfinite(values))[0]
        cell = f"{mention('arm', k, arms)}, {mention('objective', c, objectives)}"
        raise ValueError(f"{what} must be finite; {cell} is {values[k, c]}")
    return Table(values, arms, objectives, index)


def names_in(labels: tuple[Any, ...], what: str) -> Names:
    if labels and all(isinstance(label, str) for label in labels):
        return as_names(labels, what)[1]
    return None


def as_names(given: Any, what: str) -> tuple[int, Names]:
    """How many arms or objectives there are, and their names, from a count or a list of names."""
    if is_position(given):
        count, labels = int(given), None
    elif isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{what} must be a count or a list of names; got {given!r}")
    else:
        labels = list(given)
        count = len(labels)
    if count < 1:
        raise ValueError(f"{what} must number at least one; got {given!r}")
    if labels is None or all(is_position(label) and label == n for n, label in enumerate(labels)):
        return count, None
    for label in labels:
        if not isinstance(label, str):
            raise ValueError(
                f"{what} has the label {label!r}. An integer always means a position, so pass names as "
                f"strings, such as {str(label)!r}"
            )
    name, times = Counter(labels).most_common(1)[0]
    if times > 1:
        raise ValueError(f"the names of the {what} must be unique; {name!r} appears {times} times")
    return count, tuple(map(str, labels))


def position_of(key: Any, size: int, names: Sequence[str] | None, what: str) -> int:
    """The position that an integer or a name stands for."""
    if isinstance(key, str):
        if not names:
            raise ValueError(f"{what} uses the name {key!r}, but the data has no names; use positions")
        if key not in names:
            raise ValueError(f"{what} uses the unknown name {key!r}; the names are {_some(names)}")
        return names.index(key)
    if not is_position(key):
        raise TypeError(f"{what} must use positions or names; got {key!r}")
    if not 0 <= key < size:
        raise ValueError(f"{what} uses position {key}, but positions run from 0 to {size - 1}")
    return int(key)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", …" if len(names) > 12 else "")


def in_order(values: Any, size: int, names: Sequence[str] | None, what: str) -> list[Any]:
    """The values of a mapping or Series by position. Each position must be given exactly once."""
    known = {name: n for n, name in enumerate(names or ())}
    found: dict[int, Any] = {}
    for key, value in values.items():
        position = known[key] if key in known else position_of(key, size, names, what)
        if position in found:
            raise ValueError(f"{what} gives {key!r} twice")
        found[position] = value
    for position in range(size):
        if position not in found:
            raise ValueError(f"{what} has no value for {names[position] if names else position!r}")
    return [found[position] for position in range(size)]


def as_vector(values: Any, size: int, names: Sequence[str] | None, what: str) -> Floats:
    """`size` finite numbers, from a sequence, or from a mapping or Series that is matched by name."""
    vector = as_floats(in_order(values, size, names, what) if is_labelled(values) else values, what)
    if vector.shape == () and size == 1:
        vector = vector.reshape(1)
    if vector.shape != (size,):
        got = len(vector) if vector.ndim == 1 else f"shape {vector.shape}"
        raise ValueError(f"{what} must have {size} values; got {got}")
    if not np.isfinite(vector).all():
        n = int(np.isfinite(vector).argmin())
        raise ValueError(f"{what} must be finite; {mention('entry', n, names)} is {vector[n]}")
    return vector


def as_costs(costs: Any, size: int, names: Sequence[str] | None) -> Floats:
    """The price of one sample of each arm, from a sequence or by name. With no costs, each price is 1."""
    if costs is None:
        return np.ones(size)
    vector = as_vector(costs, size, names, "costs")
    if vector.min() <= 0:
        k = int(vector.argmin())
        raise ValueError(f"costs must be positive; {mention('arm', k, names)} has {vector[k]}")
    return vector


def as_budget(budget: Any) -> float:
    """The most that may be spent; inf for None."""
    if budget is None:
        return math.inf
    if isinstance(budget, bool) or not isinstance(budget, Real | Decimal):
        raise TypeError(f"budget must be a number; got {budget!r}")
    if not float(budget) >= 0:
        raise ValueError(f"budget must be at least 0; got {budget}")
    return float(budget)


def as_count(value: Any, what: str, least: int = 1) -> int:
    """An integer, also from a float such as 1e6."""
    if not (is_position(value) or (isinstance(value, float) and value.is_integer())):
        raise TypeError(f"{what} must be an integer; got {value!r}")
    if value < least:
        raise ValueError(f"{what} must be at least {least}; got {value}")
    return int(value)


def as_fraction(value: Any, what: str) -> float:
    """A number strictly between 0 and 1, such as δ."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{what} must be a number; got {value!r}")
    if not 0 < float(value) < 1:
        raise ValueError(f"{what} must lie strictly between 0 and 1; got {value}")
    return float(value)
