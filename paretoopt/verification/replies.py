"""Call an oracle of any kind, and read what it returns."""

from __future__ import annotations

import math
import os
import sysconfig
import traceback
from collections.abc import Callable, Hashable
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import paretoopt
import paretoopt_solvers
from paretoopt.oracle.question import Default
from paretoopt_solvers.arrays import Floats

Function = Callable[[Floats, Floats], Any]

_LIBRARIES = (
    *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")),
    *(folder + os.sep for package in (paretoopt, paretoopt_solvers) for folder in package.__path__),
    "numpy/",  # How NumPy's compiled parts name their files.
    "<frozen",
)


class Fault(Exception):
    """A check has failed. The arguments are its name, a message, and what was expected and got."""

    def __init__(self, check: str, message: str, expected: Any = None, got: Any = None) -> None:
        super().__init__(check, message, expected, got)


class Reply(NamedTuple):
    value: float
    alternative: Floats | None = None
    gradient: Floats | None = None
    answer: Hashable = Default.ANSWER
    access: str = ""
    """What follows the call, in Python, to give the value."""
    backend: str | None = None
    ambiguous: bool = False
    """Whether the gradient may be meant as the alternative: with one objective or weights by cell,
    both have as many numbers."""


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call code that is under test, for which an exception is a finding."""
    try:
        return function(*arguments)
    except Fault:
        raise
    except (Exception, SystemExit) as error:
        message = f"It raised {type(error).__name__} at {raised_at(error)}: {error}"
        raise Fault("crash", message, got=error) from error


def raised_at(error: BaseException) -> str:
    """The last line of the user's own code that an error passed through, or else where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
    frame = (own or frames)[-1]
    return f"{Path(frame.filename).name}, line {frame.lineno}"


def ask(function: Function, means: Floats, weights: Floats) -> Reply:
    """The reply to a call on copies of the arguments. Raises `Fault` if there is no well-formed one."""
    arguments = means.copy(), weights.copy()
    result = guarded(function, *arguments)
    reply = _read(result, means.shape, weights.shape)
    if not all(map(np.array_equal, arguments, (means, weights))):
        raise Fault("arguments", "It changed the means or the weights that it was given.")
    return reply


def _read(result: Any, shape: tuple[int, ...], of_weights: tuple[int, ...]) -> Reply:
    if isinstance(result, tuple | list) and len(result) == 2:
        value, second = _value(result[0]), _array(result[1], "second item", shape, of_weights)
        if second is None or second.shape != of_weights:
            return Reply(value, second, access="[0]")
        return Reply(value, gradient=second, access="[0]", ambiguous=second.size == math.prod(shape))
    if not hasattr(result, "value"):
        return Reply(_value(result))
    return Reply(
        _value(result.value),
        _array(getattr(result, "alternative", None), "alternative", shape),
        _array(getattr(result, "gradient", None), "gradient", of_weights),
        getattr(result, "answer", Default.ANSWER),
        ".value",
        getattr(getattr(result, "stats", None), "backend", None),
    )


def _value(value: Any) -> float:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        forms = "a number, (value, alternative), (value, gradient) or a best response"
        raise Fault("reply", f"It must return {forms}; got {value!r:.200}", got=value)
    if math.isnan(value):
        raise Fault("nan", "Its value is NaN.", got=math.nan)
    return float(value)


def _array(values: Any, what: str, *shapes: tuple[int, ...]) -> Floats | None:
    if values is None:
        return None
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise Fault("reply", f"Its {what} is not an array of numbers: {values!r:.200}", got=values) from None
    if array.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise Fault("reply", f"Its {what} has the shape {array.shape}, not {wanted}.", shapes[0], array.shape)
    return array
