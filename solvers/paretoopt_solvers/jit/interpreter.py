"""Run a kernel as Python, with the results of its machine code, and count what that costs.

Its source is rewritten, and so is that of all it calls: arithmetic becomes that of compiled code, and each
function and loop adds its steps to a meter. A step is one node of the syntax tree.
"""

import ast
import functools
import inspect
import linecache
import marshal
import math
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, cast

import numpy as np

from paretoopt_solvers.jit import arithmetic

_sources: dict[Callable[..., Any], list[str]] = {}


class OverLimit(Exception):
    """A call has taken the meter past its limit."""


class Interpreter:
    """One kernel as Python, and its meter."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self.steps = 0
        """Those of all calls so far."""
        self.limit = math.inf
        self.size = 0
        """The nodes of the kernel and of all that it calls."""
        self._functions: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._kernel = self._stand_in(kernel)

    def run(self, arguments: tuple[Any, ...], arrays: list[np.ndarray]) -> Any:
        """Call the kernel. If it is cut short, even by Ctrl-C, the `arrays` are left as they were."""
        saved = [(array, array.copy()) for array in arrays if array.flags.writeable]
        try:
            with np.errstate(all="ignore"):
                return _with_python_scalars(self._kernel(*arguments))
        except BaseException:
            for array, before in saved:
                array[...] = before
            raise

    def _stand_in(self, value: Any) -> Any:
        """What a rewritten function finds in place of a global."""
        value = getattr(value, "py_func", value)
        if isinstance(value, ModuleType) and value in arithmetic.REPLACED:
            return _with_replacements(value)
        if not isinstance(value, FunctionType):
            return value
        if hasattr(value, "dispatch"):
            return lambda state, *others: self._stand_in(value.dispatch(type(state)))(state, *others)
        if value not in self._functions:
            self._functions[value] = self._bind(value) if value in _sources else value
        return self._functions[value]

    def _bind(self, function: FunctionType) -> FunctionType:
        code, size = _rewritten(function)
        self.size += size
        names = {name: self._stand_in(value) for name, value in globals_of(function).items()}
        names |= {
            "_jit_meter": self,
            "_JitOverLimit": OverLimit,
            "_jit_float": np.float64,
            "_jit_power": arithmetic.power,
        }
        return FunctionType(code, names | {"__builtins__": __builtins__}, argdefs=function.__defaults__)


def keep_source(function: Callable[..., Any]) -> None:
    """Read a function's file as it is imported, since an upgrade may change it before the first call."""
    linecache.checkcache(function.__code__.co_filename)
    if lines := linecache.getlines(function.__code__.co_filename, function.__globals__):
        _sources[function] = lines


def has_source(function: Callable[..., Any]) -> bool:
    return function in _sources


@functools.cache
def source_of(function: Callable[..., Any]) -> str:
    """The source of a kernel or a helper, with its decorators; its bytecode if no file has that."""
    if function not in _sources:
        return repr(marshal.dumps(function.__code__))
    lines = _sources[function][function.__code__.co_firstlineno - 1 :]
    return textwrap.dedent("".join(inspect.getblock(lines)))


def globals_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The values that a function may take from outside itself, by name."""
    known = function.__globals__
    used = {name: known[name] for name in _names(function.__code__) if name in known}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return used | {name: cell.cell_contents for name, cell in cells}


def arrays_in(values: tuple[Any, ...]) -> Iterator[np.ndarray]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from arrays_in(value)


def _names(code: CodeType) -> Iterator[str]:
    for part in (code, *_inner_code(code)):
        yield from part.co_names


def _inner_code(code: CodeType) -> Iterator[CodeType]:
    """The code of all that is defined within some code, each part before its own parts."""
    for inner in filter(inspect.iscode, code.co_consts):
        yield inner
        yield from _inner_code(inner)


@functools.cache
def _with_replacements(module: ModuleType) -> SimpleNamespace:
    return SimpleNamespace(**vars(module) | arithmetic.REPLACED[module])


def _with_python_scalars(result: Any) -> Any:
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(_with_python_scalars, result))
    return result.item() if isinstance(result, np.number | np.bool_) else result


@functools.cache
def _rewritten(function: FunctionType) -> tuple[CodeType, int]:
    """A function's new code, which keeps its file and its lines for a debugger, and its size in nodes."""
    tree = ast.parse("\n" * (function.__code__.co_firstlineno - 1) + source_of(function))
    definition, rewriter = cast(ast.FunctionDef, tree.body[0]), _Rewriter()
    definition.body = rewriter.metered(definition.body)
    module = compile(tree, function.__code__.co_filename, "exec")
    # Annotations, type parameters and lambdas in the heading have code of their own, so go by the name.
    return next(code for code in _inner_code(module) if code.co_name == definition.name), rewriter.size


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.size = 0
        self._unmetered = 0

    def metered(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """A body that starts by counting its own steps. The loops within it count theirs."""
        outer, self._unmetered = self._unmetered, 0
        body = [self.visit(statement) for statement in body]
        steps, self._unmetered = self._unmetered, outer
        self.size += steps
        count = ast.parse(
            f"_jit_meter.steps += {steps}\nif _jit_meter.steps > _jit_meter.limit: raise _JitOverLimit"
        )
        for node in ast.walk(count):
            ast.copy_location(node, body[0])
        return count.body + body

    def visit(self, node: ast.AST) -> Any:
        self._unmetered += 1
        if isinstance(node, ast.For | ast.While):
            body, node.body = node.body, []
            self.generic_visit(node)
            node.body = self.metered(body)
            return node
        self.generic_visit(node)
        if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Div):
            node.value = _call("_jit_float", node.value)
        elif isinstance(node, ast.BinOp) and not _is_literal(node):
            if isinstance(node.op, ast.Pow):
                return _call("_jit_power", node.left, node.right)
            if isinstance(node.op, ast.Div):
                node.right = _call(
                    "_jit_float", node.right
                )  # NumPy's float divides by 0 as compiled code does.
        return node


def _is_literal(expression: ast.expr) -> bool:
    """Python works out such an expression before Numba sees it."""
    return not any(isinstance(node, ast.Name) for node in ast.walk(expression))


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    function = ast.copy_location(ast.Name(name, ast.Load()), arguments[0])
    return ast.copy_location(ast.Call(function, list(arguments), []), arguments[0])
