"""Let an import that paretoopt starts run to its end before Ctrl-C is raised.

An import that is cut short leaves half a library in `sys.modules`, and then every later call fails. Slow
libraries are imported on first use all over this package, and import more of themselves as they are used. So
one finder on `sys.meta_path` guards all those imports. It takes no part in any that other code starts.
"""

import importlib
import sys
import threading
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from paretoopt_solvers.interrupts import LONG_PATIENCE, held

_PACKAGES = {"paretoopt", "paretoopt_solvers"}
_GO_BETWEENS = sys.stdlib_module_names | {
    "cvxpy",
    "jinja2",
    "joblib",
    "matplotlib",
    "networkx",
    "numba",
    "numpy",
    "openpyxl",
    "osqp",
    "pandas",
    "pyarrow",
    "rich",
    "scipy",
}
"""What these import while paretoopt calls them, they import for paretoopt."""


class WholeImports:
    """A finder and loader that hands an import back to Python, with Ctrl-C held until it is done."""

    def __init__(self) -> None:
        self._is_importing = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if self._is_importing or threading.current_thread() is not threading.main_thread():
            return None
        asking = sys._getframe(1).f_back
        # `importlib.util.find_spec` and `reload` ask too, and they need the module's true spec.
        if asking is None or asking.f_code.co_name != "_find_and_load_unlocked":
            return None
        is_ours = name.partition(".")[0] in _PACKAGES or _is_for_paretoopt(asking)
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        """Do the whole import. An exception from `exec_module` would make Python forget the module."""
        with held(LONG_PATIENCE):
            self._is_importing = True
            try:
                module = importlib.import_module(spec.name)
            finally:
                self._is_importing = False
        spec.loader_state = getattr(module, "__spec__", None)
        return module

    def exec_module(self, module: ModuleType) -> None:
        """Give the module back its true spec, over which Python has just written ours."""
        spec = getattr(module, "__spec__", None)
        if spec is not None and spec.loader is self:
            module.__spec__ = spec.loader_state


def _is_for_paretoopt(frame: FrameType | None) -> bool:
    """Whether the nearest caller that is no go-between is paretoopt, and not a user's function."""
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _GO_BETWEENS:
            return package in _PACKAGES
        frame = frame.f_back
    return False
