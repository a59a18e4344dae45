"""The command uses only the public API. Ruff's SLF001 keeps it from private attributes."""

import ast
import re
from pathlib import Path
from types import ModuleType

import pytest

import paretoopt as po

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


def names_used(source):
    """The full name of all that a module imports, or reaches from `po`. Types for annotations may be any
    that the reference lists."""
    tree = ast.parse(source)
    guards = [n for n in tree.body if isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING"]
    types = [node for guard in guards for node in guard.body]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from (name for name in names if not (node in types and f"::: {name}\n" in REFERENCE))
        elif isinstance(node, ast.Attribute) and re.fullmatch(r"po(\.\w+)+", ast.unparse(node)):
            yield "paretoopt" + ast.unparse(node).removeprefix("po")


def is_internal(name):
    package, *parts = name.split(".")
    if package != "paretoopt" or parts[:1] == ["cli"]:
        return package == "paretoopt_solvers"
    owner = po
    for part in parts:
        if isinstance(owner, ModuleType):
            own = [
                key
                for key, value in vars(owner).items()
                if getattr(value, "__module__", "") == owner.__name__
            ]
            if part.startswith("_") or part not in getattr(owner, "__all__", own):
                return True
        owner = getattr(owner, part)
    return False


def test_the_command_uses_only_public_names():
    sources = [path.read_text("utf-8") for path in (ROOT / "paretoopt" / "cli").glob("*.py")]
    used = {name for source in sources for name in names_used(source)}
    assert "paretoopt.identify" in used
    assert not set(filter(is_internal, used))


@pytest.mark.parametrize(
    "source",
    [
        "from paretoopt.study.study import Study",
        "from paretoopt.learning.result import Result",
        "from paretoopt.tables import request",
        "from paretoopt.text import math",
        "import paretoopt_solvers.task",
        "def f(): return po.tables.reader.name_of",
    ],
)
def test_a_reach_inside_is_seen(source):
    assert any(map(is_internal, names_used(source)))
