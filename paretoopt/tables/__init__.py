"""Tables as people save them, and names as they type them. `read_table` is the one way in."""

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
    from paretoopt.tables.reader import ParsedTable, read_table

__all__ = [
    "MAX_ARMS",
    "MAX_OBJECTIVES",
    "Layout",
    "ParsedTable",
    "Request",
    "arm_named",
    "pairs",
    "position",
    "read_table",
    "split",
    "tidy",
]


def __getattr__(name: str) -> Any:
    """The reader is imported on first use, as it loads NumPy and the command's --help needs the rest."""
    if name not in __all__:
        raise AttributeError(f"module 'paretoopt.tables' has no attribute {name!r}")
    return getattr(import_module("paretoopt.tables.reader"), name)
