"""Write a failure as the source of a test."""

from __future__ import annotations

import inspect
import pickle
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from paretoopt.model.problem import Problem
from paretoopt.noise.models import Family
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt.problems.resolve import is_built_in
from paretoopt.verification.setting import Setting
from paretoopt_solvers.arrays import Floats


class Script:
    """Collects the imports that a test needs while its lines are written."""

    def __init__(self) -> None:
        self._imports: dict[str, None] = {}
        self._wanted: list[str] = []

    def name(self, thing: Any, fallback: str) -> str:
        """An expression for a function, a backend or a problem; else `fallback`, for the reader to define."""
        if isinstance(thing, str):
            return repr(thing)
        if isinstance(thing, Problem) and is_built_in(thing):
            return f"po.{'' if is_stock_front(thing) else 'problems.'}{thing!r}"
        named = inspect.isfunction(thing) or isinstance(thing, type)
        source = thing if named else type(thing)
        if not source.__name__.isidentifier() or not (named or _needs_no_argument(thing)):
            self._wanted.append(fallback)
            return fallback
        if source.__module__ != "__main__" and source.__qualname__ == source.__name__:
            self._imports[f"from {source.__module__} import {source.__name__}"] = None
        return source.__name__ + ("" if named else "()")

    def settings(self, setting: Setting) -> str:
        """The `problem=` and `noise=` arguments, each after a comma, where they are not the defaults."""
        problem = self.name(setting.problem, "problem")
        return ("" if problem == "po.ParetoFront()" else f", problem={problem}") + self.noise(setting)

    def noise(self, setting: Setting) -> str:
        if setting.noise is None:
            return ""
        with np.printoptions(floatmode="unique"):
            return f", noise={self._model(setting.noise)}"

    def _model(self, noise: Any) -> str:
        if isinstance(noise, Mapping):
            return f"{{{', '.join(f'{key!r}: {self._model(model)}' for key, model in noise.items())}}}"
        if isinstance(noise, list | tuple):
            return f"[{', '.join(map(self._model, noise))}]"
        if isinstance(noise, Family):
            return self.name(noise, "family")
        return f"po.{noise!r}".replace("array(", "np.array(")

    def test(self, check: str, message: str, lines: list[str]) -> str:
        body = "\n".join(lines)
        usual = {"np.": "import numpy as np", "pytest.": "import pytest", "po.": "import paretoopt as po"}
        imports = [line for prefix, line in usual.items() if prefix in body] + list(self._imports)
        remarks = textwrap.wrap(message, 100) + [
            f"Define `{name}` as it was passed." for name in self._wanted
        ]
        comment = "".join(f"# {remark}\n" for remark in remarks)
        title = f"def test_{check.replace(' ', '_')}():"
        return "\n".join([*imports, "", "", title, textwrap.indent(comment + body, "    ")])


def _needs_no_argument(thing: Any) -> bool:
    try:
        return pickle.dumps(vars(type(thing)())) == pickle.dumps(vars(thing))
    except Exception:  # Whatever stops it from being built or compared, it cannot be written as `Class()`.
        return False


def array(name: str, values: Floats) -> str:
    return f"{name} = np.array({values.tolist()})"


def number(value: float) -> str:
    return "np.inf" if value == np.inf else repr(float(value))
