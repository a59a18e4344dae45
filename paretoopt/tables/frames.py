"""A data frame or a Parquet file as a sheet. Its columns of numbers never pass through text."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, BinaryIO

import numpy as np

from paretoopt.tables.chunks import Chunk
from paretoopt.tables.numbers import Stored
from paretoopt.tables.sheet import HEAD, Sheet, in_batches
from paretoopt_solvers.arrays import Bools, Floats, Ints


class FrameChunk(Chunk):
    """All the rows of a pandas data frame."""

    def __init__(self, rows: Ints, frame: Any) -> None:
        self.rows = rows
        self._frame = frame

    def text(self, column: int) -> Sequence[str]:
        cells = self._frame.iloc[:, column]
        pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
        return ["" if missing else _text(cell) for cell, missing in pairs]

    def cells(self, column: int) -> Sequence[str] | Floats:
        cells = self._frame.iloc[:, column]
        if cells.dtype.kind == "m":
            cells = cells.dt.total_seconds()
        return cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind in "fiub" else self.text(column)

    def only(self, kept: Bools) -> "FrameChunk":
        return FrameChunk(self.rows[kept], self._frame[kept])


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool | timedelta | np.timedelta64)
    return Stored(cell) if is_number else str(cell)


def frame_sheet(frame: Any) -> tuple[Sheet, Chunk]:
    """The first rows as text, from which the columns are chosen, and all the rows, counted from 1.

    An index with a name counts as a column, and the levels of a column's name are joined by `_`.
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame({name: np.asarray(frame[name]) for name in frame.columns})
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = ["_".join(map(str, name)).strip("_") if isinstance(name, tuple) else str(name) for name in frame]
    rows = np.arange(1, len(frame) + 1)
    head = FrameChunk(rows[:HEAD], frame.iloc[:HEAD])
    cells = map(list, zip(*map(head.text, range(len(names))), strict=True))
    return Sheet(in_batches(cells), column_names=names), FrameChunk(rows, frame)


def read_parquet(file: BinaryIO) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError(
            "reading Parquet needs the 'parquet' extra: install paretoopt[parquet], or save the table as CSV"
        ) from None
    try:
        return pyarrow.parquet.ParquetFile(file).read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"this is Parquet, but it is damaged or cut short ({error})") from None
