"""Machine code on disk, under a key that covers all that went into it and nothing else.

Numba watches a kernel's own file alone, and would miss a change in a helper, a constant or a tuple.
"""

import contextlib
import hashlib
import linecache
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.types import BaseNamedTuple, BaseTuple

from paretoopt_solvers.jit.interpreter import globals_of, source_of

_OPTIONS = "".join(linecache.getlines(str(Path(__file__).with_name("compiler.py"))))
"""How kernels are compiled."""


class KernelCache(NullCache):
    """A file that is damaged or cannot be written costs only a compilation.

    Each signature has its own files, with the key in their names. So an old index, whose tuples may have
    changed, is never read, and two processes never write different code to one file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def holds(self, signature: Any) -> bool:
        with contextlib.suppress(Exception):
            return bool(self._files(signature)._cache_file._load_index())
        return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(RuntimeError, OSError):  # No folder is writable.
            files = self._files(signature)
            try:
                return files.load_overload(signature, context)
            except Exception:  # Unpickling a damaged file can raise anything.
                files.flush()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # Saving reads the index too.
            self._files(signature).save_overload(signature, result)

    def _files(self, signature: Any) -> FunctionCache:
        function = self._function
        renamed = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        renamed.__qualname__ = f"{function.__qualname__}_{_key(function, signature)}"
        return FunctionCache(renamed)


def _key(kernel: Callable[..., Any], signature: Any) -> str:
    """A hash of the argument types, and of every function, constant and tuple that the kernel can reach."""
    said = [_OPTIONS, str(signature)]
    reached: list[Any] = [kernel, *_tuple_classes(signature)]
    for part in reached:  # The list grows as it is read.
        if hasattr(part, "_fields"):
            said.append(repr((part.__module__, part.__name__, part._fields, part._field_defaults)))
        elif not hasattr(part, "dispatch"):
            said.append(source_of(part))
            for name, value in globals_of(part).items():
                value = getattr(value, "py_func", value)
                said.append(f"{name} = {_description(value)}")
                if _is_part(value) and value not in reached:
                    reached.append(value)
        reached += [case for case in _cases(reached) if case not in reached]
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]


def _tuple_classes(types: Any) -> Iterator[Any]:
    for each in types:
        if isinstance(each, BaseNamedTuple):
            yield each.instance_class
        if isinstance(each, BaseTuple):
            yield from _tuple_classes(each.types)


def _is_part(value: Any) -> bool:
    """Whether a global is a function or the class of a `NamedTuple`."""
    return isinstance(value, FunctionType) or (isinstance(value, type) and hasattr(value, "_fields"))


def _cases(reached: list[Any]) -> list[Any]:
    """The functions to which these dispatches send these tuples."""
    registries = [part.registry for part in reached if hasattr(part, "dispatch")]
    cases = [registry[part] for registry in registries for part in reached if part in registry]
    return [getattr(case, "py_func", case) for case in cases]


def _description(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.tolist()))
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", ()), *map(_description, value)))
    if callable(value) or isinstance(value, ModuleType):
        return f"{getattr(value, '__module__', '')}.{value.__name__}"
    return repr(value)
