"""Machine code on disk, under a key that covers all that went into it and nothing else.

Numba watches a kernel's own file alone, and would miss a change in a helper, a constant or a tuple.
"""

import contextlib
import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.types import BaseNamedTuple, BaseTuple

_OPTIONS = [Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "linking.py")]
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
    said: list[Any] = [_OPTIONS, str(signature)]
    reached: list[Any] = [kernel, *_tuple_classes(signature)]
    for part in reached:  # The list grows as it is read.
        if hasattr(part, "_fields"):
            said.append(repr((part.__module__, part.__name__, part._fields, part._field_defaults)))
        elif not hasattr(part, "dispatch"):
            said += [*_instructions(part.__code__), part.__defaults__, getattr(part, "jit_options", None)]
            for name, value in _globals_of(part).items():
                value = getattr(value, "py_func", value)
                said.append(f"{name} = {_description(value)}")
                if _is_part(value) and value not in reached:
                    reached.append(value)
        reached += [case for case in _cases(reached) if case not in reached]
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]


def _instructions(code: CodeType) -> Iterator[Any]:
    """What some code does, wherever it stands in its file."""
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _instructions(constant) if inspect.iscode(constant) else [constant]


def _globals_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The values that a function may take from outside itself, by name."""
    known = function.__globals__
    used = {name: known[name] for name in _names(function.__code__) if name in known}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return used | {name: cell.cell_contents for name, cell in cells}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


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
