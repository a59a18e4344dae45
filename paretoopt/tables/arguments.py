"""The arguments of `analyze` that say how to read its table, checked and made into a request."""

import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from paretoopt.inputs import as_floats, is_frame, is_labelled
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from paretoopt.tables.sheet import ParsedTable


def read_argument(table: Any, *, about: Iterable[Any] = (), **given: Any) -> ParsedTable:
    """Read a finished table of samples. The keywords are those of `analyze`, with None for the default.

    `about` holds its other arguments that may name objectives. What the reader chose is shown as warnings.
    """
    if isinstance(table, ParsedTable):
        if names := [name for name, value in given.items() if value is not None]:
            raise TypeError(f"this table is already read, so {names[0]} belongs in the Request that read it")
        return table
    if not (is_frame(table) or isinstance(table, str | os.PathLike)):
        raise TypeError(f"table must be a data frame or a path; got a {type(table).__name__}")
    failed = given.pop("failed", None)
    fields = {name: _CHECKS[name](value, name) for name, value in given.items() if value is not None}
    failures = _failures(failed, fields.get("objectives"))
    request = Request(**fields, failed=failures, mentioned=list(_names_in(about)), independent_rows=True)
    parsed = read_table(table, request)
    for remark in parsed.remarks:
        warnings.warn(remark, stacklevel=3)
    return parsed


def _names_in(given: Any, depth: int = 8) -> Iterator[str]:
    """The names in an argument: as text, in a list, as keys, or in the settings of a problem or a noise."""
    if isinstance(given, str):
        yield given
    elif not depth or (isinstance(given, np.ndarray) and given.dtype.kind not in "OU"):
        return
    elif is_labelled(given):
        yield from _names_in([part for pair in given.items() for part in pair], depth - 1)
    elif isinstance(given, Collection):
        for part in given:
            yield from _names_in(part, depth - 1)
    else:
        yield from _names_in(list(getattr(given, "__dict__", {}).values()), depth - 1)


def _columns(given: Any, what: str) -> list[str]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    may_be_empty = what in ("totals", "ignore")
    if not (names or may_be_empty) or isinstance(given, Mapping | bool) or hasattr(given, "iloc"):
        raise TypeError(f"{what} must be the name of a column, or a list of such names")
    return [str(name) for name in names]


def _column(given: Any, what: str, otherwise: str = "") -> str:
    if not isinstance(given, str):
        raise TypeError(f"{what} must be the name of a column{otherwise}; got {given!r}")
    return given


def _spreads(given: Any, what: str) -> dict[str, str] | str:
    if is_labelled(given):
        return {str(objective): str(column) for objective, column in given.items()}
    return _column(given, what, ", or a mapping from objectives to such names")


def _is_whole(given: Any) -> bool:
    return isinstance(given, Integral) and not isinstance(given, bool)


def _count(given: Any, what: str) -> str | int:
    return int(given) if _is_whole(given) else _column(given, what, ", or a whole number")


def _folds(given: Any, what: str) -> int:
    if not _is_whole(given):
        raise TypeError(f"{what} must be the number of folds in one cross-validation; got {given!r}")
    return int(given)


def _failures(failed: Any, objectives: list[str] | None) -> dict[str, float]:
    if failed is None:
        return {}
    if not is_labelled(failed) and objectives is None:
        raise TypeError(f'failed must map objectives to numbers, such as {{"accuracy": 0}}; got {failed!r}')
    given = dict(failed.items()) if is_labelled(failed) else dict.fromkeys(objectives or (), failed)
    values = as_floats(list(given.values()), "failed")
    if values.ndim != 1:
        raise TypeError(f"failed must give one number for an objective; got {failed!r}")
    return dict(zip(map(str, given), values.tolist(), strict=True))


_CHECKS: dict[str, Any] = {
    **dict.fromkeys(("arm", "objectives", "block", "unit", "totals", "ignore"), _columns),
    **dict.fromkeys(("metric", "value"), _column),
    **dict.fromkeys(("sd", "se"), _spreads),
    "count": _count,
    "folds": _folds,
}
