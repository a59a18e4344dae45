"""The arguments of `analyze` that say how to read its table, checked and made into a request."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from paretoopt.inputs import as_floats, is_frame, is_labelled
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from paretoopt.tables.sheet import ParsedTable


def read_argument(table: Any, **given: Any) -> ParsedTable:
    """Read a finished table of samples. The keywords are those of `analyze`, with None for the default."""
    if not (is_frame(table) or isinstance(table, str | os.PathLike)):
        raise TypeError(f"table must be a data frame or a path; got a {type(table).__name__}")
    failed = given.pop("failed", None)
    fields = {name: _CHECKS[name](value, name) for name, value in given.items() if value is not None}
    request = Request(**fields, failed=_failures(failed, fields.get("objectives")), independent_rows=True)
    return read_table(table, request)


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
