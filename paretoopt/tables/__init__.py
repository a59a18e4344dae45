"""Tables as people save them, and names as they type them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from paretoopt.tables.request import (
    MAX_ARMS,
    MAX_OBJECTIVES,
    Layout,
    Request,
    arm_named,
    pairs,
    position,
    split,
    tidy,
)

if TYPE_CHECKING:
    from paretoopt.tables.ids import read_ids
    from paretoopt.tables.reader import read_table
    from paretoopt.tables.sheet import ParsedTable

__all__ = [
    "MAX_ARMS",
    "MAX_OBJECTIVES",
    "Layout",
    "ParsedTable",
    "Request",
    "arm_named",
    "pairs",
    "position",
    "read_ids",
    "read_table",
    "split",
    "tidy",
]
_HOMES = {"ParsedTable": "sheet", "read_ids": "ids", "read_table": "reader"}


def __getattr__(name: str) -> Any:
    """The readers are imported on first use, so that the command's --help loads no NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'paretoopt.tables' has no attribute {name!r}")
    return getattr(import_module(f"paretoopt.tables.{_HOMES[name]}"), name)
