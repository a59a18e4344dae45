"""A data frame as a grid. Parquet files and JSON records are read through one."""

import io
from typing import Any

import numpy as np
import pandas as pd

from paretoopt.tables.cells import is_number
from paretoopt.tables.grid import HEAD, Grid, head_of, text_of
from paretoopt.tables.request import Request, matches
from paretoopt.text import listing


def frame_grid(frame: Any, request: Request, name: str = "") -> Grid:
    """The rows of a frame, counted from 1. Its columns of numbers never pass through text.

    An index with a name counts as a column, and the levels of a column's name are joined by `_`.
    """
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame({column: np.asarray(frame[column]) for column in frame.columns})
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = ["_".join(map(str, key)).strip("_") if isinstance(key, tuple) else str(key) for key in frame]
    frame = frame.set_axis(range(len(names)), axis=1).set_axis(range(1, len(frame) + 1))
    start = frame.head(HEAD).astype(object).to_numpy()
    lists = [c for c in range(len(names)) if any(map(_holds_numbers, start[:, c]))]
    lists.sort(key=lambda c: -max(map(_size, start[:, c])))
    measured = [c for wanted in request.measured for c in matches(wanted, names)]
    if set(measured) & set(lists):
        frame, names = _unpacked(frame, names, measured)
        start, lists = frame.head(HEAD).astype(object).to_numpy(), [c for c in lists if c not in measured]
    head = head_of(enumerate(([text_of(cell) for cell in row] for row in start), 1))
    return Grid(head, frame, name, names, lists=lists)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray)


def _holds_numbers(cell: Any) -> bool:
    return _is_list(cell) and len(cell) > 0 and (_holds_numbers(cell[0]) or is_number(text_of(cell[0])))


def _size(cell: Any) -> int:
    return sum(map(_size, cell)) if _is_list(cell) else 1


def _unpacked(frame: pd.DataFrame, names: list[str], measured: list[int]) -> tuple[pd.DataFrame, list[str]]:
    """A row for each number in the lists of the measured columns, under the number of the row it came from.

    In a list of lists, an inner list is a group of samples, such as those of one process. A new column
    numbers the groups.
    """
    title = names[measured[0]]
    frame = _one_level(frame, names, measured)
    if frame[measured[0]].map(_is_list).any():
        frame[len(names)] = np.arange(len(frame))
        return _one_level(frame, names, measured), [*names, f"{title}.group"]
    return frame, names


def _one_level(frame: pd.DataFrame, names: list[str], measured: list[int]) -> pd.DataFrame:
    lengths = np.array([[len(cell) if _is_list(cell) else -1 for cell in frame[c]] for c in measured])
    if (unequal := (lengths != lengths[0]).any(axis=0)).any():
        raise ValueError(
            f"row {frame.index[unequal.argmax()]}: {listing([names[c] for c in measured])} are not all lists "
            "of one length. Name only lists of the same samples in --objectives"
        )
    return frame.explode(measured)


def read_parquet(data: bytes) -> pd.DataFrame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError(
            "reading Parquet needs the 'parquet' extra: install paretoopt[parquet], or save the table as CSV"
        ) from None
    try:
        return pyarrow.parquet.ParquetFile(io.BytesIO(data)).read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"this is Parquet, but it is damaged or cut short ({error})") from None
