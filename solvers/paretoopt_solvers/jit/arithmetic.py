"""The arithmetic of compiled code, for kernels that run as Python.

Python raises where compiled code gives inf or NaN, and has a `lgamma` of its own. NumPy has its own `exp`
and `log` on some processors. Compiled code calls the C library for all these, so that is called here too.
"""

import ctypes
import math
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

_C_LIBRARY = ctypes.PyDLL("ucrtbase" if sys.platform == "win32" else None)


def _c_function(name: str, arguments: int = 1) -> Callable[..., float]:
    function = _C_LIBRARY[name]
    function.argtypes, function.restype = [ctypes.c_double] * arguments, ctypes.c_double
    return function


def _elementwise(function: Callable[[float], float]) -> Callable[[Any], Any]:
    on_arrays = np.vectorize(function, otypes=[float])
    return lambda x: on_arrays(x) if isinstance(x, np.ndarray) else function(x)


def _square_root(x: float) -> float:
    """It is correctly rounded everywhere, and Python's is the quickest to call."""
    return math.sqrt(x) if x >= 0 else math.nan


_IN_NUMPY_TOO = ("exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_FUNCTIONS = {name: _c_function(name) for name in (*_IN_NUMPY_TOO, "erf", "erfc", "lgamma")}
_pow = _c_function("pow", 2)

REPLACED: dict[ModuleType, dict[str, Callable[..., Any]]] = {
    math: _FUNCTIONS | {"sqrt": _square_root},
    np: {name: _elementwise(_FUNCTIONS[name]) for name in _IN_NUMPY_TOO},
}
"""For each module, the functions that a kernel finds in place of its own."""


def power(base: Any, exponent: Any) -> Any:
    """`base ** exponent`. Compiled code takes a whole power by squaring, which rounds at each step."""
    if isinstance(exponent, float):
        return _pow(base, exponent)
    if exponent == 2:
        return base * base
    if exponent < 0:
        return 1 / np.float64(power(base, -exponent))
    result = base**0
    while exponent:
        if exponent & 1:
            result = result * base
        exponent >>= 1
        base = base * base
    return result
