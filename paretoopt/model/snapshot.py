"""Notice that a problem's attributes have changed, so that nothing derived from the old ones is used."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Collection, Iterable
from operator import is_
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from paretoopt.model.problem import Problem

_IMMUTABLE = (type(None), int, float, str, bytes, np.number, np.bool_, type, ModuleType)
_DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType, property, classmethod, staticmethod)


class Snapshot:
    """The attributes of a problem, and those of its classes, at one moment.

    It is checked at every call of the oracle, so it pickles only what it cannot compare in a cheaper way.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.retake()

    def retake(self) -> None:
        """Accept the attributes as they are now."""
        namespaces: list[Collection[Any]] = []
        mutable: list[Any] = []
        problems = [self.problem]
        for problem in problems:
            for owner in (problem, *_own_classes(problem)):
                namespaces.append(vars(owner).values())
                for name, value in vars(owner).items():
                    if isinstance(value, Problem):
                        if not any(value is known for known in problems):
                            problems.append(value)
                    elif isinstance(value, MemberDescriptorType):  # A slot: only pickling reads it.
                        mutable.append(problem)
                    elif not name.startswith(("__", "_abc_")) and not _is_immutable(value):
                        mutable.append(value)
        self._attributes = vars(self.problem)
        self._namespaces = [(values, list(values)) for values in namespaces]
        self._contents = [(value, _contents(value)) for value in mutable]

    def is_current(self) -> bool:
        """Whether no attribute has been set, deleted or edited in place since."""
        for values, before in self._namespaces:
            if len(values) != len(before) or not all(map(is_, values, before)):
                return False
        for value, contents in self._contents:
            if _contents(value) != contents:
                return False
        return self.problem.__dict__ is self._attributes


class Readings:
    """The values of some CVXPY parameters at one moment."""

    def __init__(self, parameters: Iterable[Any]) -> None:
        self.parameters = tuple({id(parameter): parameter for parameter in parameters}.values())
        self._contents = list(map(_contents, self.parameters))

    def changed(self) -> Any:
        """The first parameter that has another value now, or None."""
        for parameter, contents in zip(self.parameters, self._contents, strict=True):
            if _contents(parameter) != contents:
                return parameter
        return None


def held_parameters(problem: Problem) -> dict[str, Any]:
    """The CVXPY parameters among the attributes of a problem and of its classes, by name."""
    owners = (*reversed(_own_classes(problem)), problem)
    attributes = {name: value for owner in owners for name, value in vars(owner).items()}
    return {name: value for name, value in attributes.items() if _is_cvxpy(value, "Parameter")}


def _own_classes(problem: Problem) -> list[type]:
    """The classes of a problem that the user wrote."""
    libraries = ("paretoopt", "abc", "builtins")
    return [cls for cls in type(problem).__mro__ if cls.__module__.partition(".")[0] not in libraries]


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_immutable, value))
    if _is_cvxpy(value, "Variable"):  # A declaration never reads its value.
        return True
    if isinstance(value, FunctionType):
        return all(map(_is_immutable, _captured(value)))
    return isinstance(value, _IMMUTABLE + _DESCRIPTORS)


def _is_cvxpy(value: Any, kind: str) -> bool:
    """Whether a value is of one of CVXPY's classes. If CVXPY has not been loaded, none is."""
    return isinstance(value, getattr(sys.modules.get("cvxpy"), kind, ()))


def _captured(function: FunctionType) -> list[Any]:
    """A function's defaults, and the cells of the variables that it closes over."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return [function.__defaults__, *(cell for name, cell in cells if name != "__class__")]


def _contents(value: Any) -> Any:
    """Something that compares equal for as long as the value is not edited in place."""
    if _is_cvxpy(value, "Parameter"):
        value = np.asarray(value.value)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.tobytes()
    file = io.BytesIO()
    _Recorder(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


class _Recorder(pickle.Pickler):
    """Pickles the state of anything, lambdas and locks included. The result is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:  # It heads each stand-in below.
            return NotImplemented
        try:
            if isinstance(value, FunctionType):
                return tuple, (id(value),), _captured(value)
            if _is_cvxpy(value, "Variable") or _is_cvxpy(value, "Parameter"):
                return tuple, (id(value),), value.value if _is_cvxpy(value, "Parameter") else None
            if isinstance(value, CellType):
                return tuple, (), [value.cell_contents]
            if not isinstance(value, type):
                reduced = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
                return (tuple, (reduced,)) if isinstance(reduced, str) else (tuple, *reduced[1:5])
        except Exception:  # Whatever stops it from being pickled, its identity is all that can be compared.
            pass
        return tuple, (id(value),)
