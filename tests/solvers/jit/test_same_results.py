"""Python and machine code agree bit for bit, so that no result depends on when a kernel is compiled."""

import ast
import importlib
import itertools
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import paretoopt
import paretoopt_solvers
from paretoopt_solvers.jit import arithmetic, interpreter
from support import workloads
from support.kernels import Package

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

REPLACED = {
    f"{'np' if module is np else 'math'}.{name}"
    for module, names in arithmetic.REPLACED.items()
    for name in names
}
EXACT = {
    *("abs", "bool", "enumerate", "float", "int", "len", "max", "min", "range", "zip"),
    *(f"math.{name}" for name in ("ceil", "copysign", "fabs", "floor", "isfinite", "isinf", "isnan")),
    *(f"np.{name}" for name in ("abs", "ceil", "floor", "isfinite", "isinf", "isnan", "rint", "sqrt")),
    *(f"np.{name}" for name in ("arange", "empty", "empty_like", "full", "ones", "zeros", "zeros_like")),
    *(f"np.{name}" for name in ("float64", "int64", "maximum", "minimum")),
}
"""Functions that give the same in both forms as they are. Sums, products of matrices and sorts do not."""
EXACT_METHODS = {"all", "any", "copy", "fill", "ravel", "reshape"}
SHORT_CUTS = {"0.5", "2.0", "-1.0"}
"""The compiler takes these powers of a float without `pow`."""


def differences(function):
    """The operations in a kernel or a helper that may round differently in Python."""
    own = interpreter.globals_of(function)
    (definition,) = ast.parse(interpreter.source_of(function)).body
    for node in itertools.chain.from_iterable(map(ast.walk, definition.body)):
        operator = getattr(node, "op", None)
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            if name not in EXACT | REPLACED | set(own) and name.rpartition(".")[2] not in EXACT_METHODS:
                yield name
        elif isinstance(operator, ast.MatMult | ast.Invert) or (
            isinstance(operator, ast.Pow)
            and (isinstance(node, ast.AugAssign) or ast.unparse(node.right) in SHORT_CUTS)
        ):
            yield ast.unparse(node)


def test_kernels_use_only_operations_that_agree():
    for package in (paretoopt, paretoopt_solvers):
        for path in Path(package.__path__[0]).rglob("*.py"):
            if "\n@jit" in path.read_text("utf-8"):
                parts = path.relative_to(package.__path__[0]).with_suffix("").parts
                importlib.import_module(".".join((package.__name__, *parts)))
    functions = [function for function in interpreter._sources if function.__module__.startswith("paretoopt")]
    assert len(functions) > 100
    assert [(f.__module__, f.__name__, found) for f in functions for found in differences(f)] == []


def test_the_arithmetic_agrees_on_every_kind_of_number(tmp_path, monkeypatch):
    expressions = [f"{name}(x)" for name in sorted(REPLACED)]
    expressions += [
        "1 / x",
        "x / 0",
        "x**2",
        "x**3",
        "x**4",
        "(n + 0.1) ** -3",
        "x**0.7",
        "x**-0.5",
        "x ** (n % 9)",
    ]
    expressions += ["2.0 ** (n / 2)", "10.0**-3", "max(x, 1.0)", "min(1.0, x)", "(n + 1) / n"]
    source = f"""
import math
import numpy as np
from paretoopt_solvers.jit import jit

@jit
def table(numbers, out):
    for n in range(len(numbers)):
        x = float(numbers[n])
        {"; ".join(f"out[n, {column}] = {expression}" for column, expression in enumerate(expressions))}
"""
    special = [0.0, -0.0, 1.0, -1.0, 5e-324, 1e-200, 1e200, -1e200, 710.0, math.inf, -math.inf, math.nan]
    numbers = np.append(special, np.random.default_rng(0).normal(scale=5, size=2000))
    toy, tables = Package(tmp_path, monkeypatch, "never", kernels=source), []
    for mode in ("never", "always"):
        monkeypatch.setenv("PARETOOPT_JIT", mode)
        tables.append(np.empty((len(numbers), len(expressions))))
        toy.load("kernels")[0].table(numbers, tables[-1])
    for expression, python, compiled in zip(expressions, tables[0].T, tables[1].T, strict=True):
        np.testing.assert_array_equal(python, compiled, expression)


@pytest.fixture(scope="module")
def in_python():
    """What a process that never compiles gets for each workload."""
    script = (
        "import pickle, sys; from support import workloads\n"
        "results = {name: work() for name, work in workloads.ALL.items()}\n"
        "assert 'numba' not in sys.modules\n"
        "pickle.dump(results, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        cwd=Path(workloads.__file__).parents[1],
        env=os.environ | {"PARETOOPT_JIT": "never"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


def test_oracles_learners_and_simulations_agree(in_python):
    assert [name for name, work in workloads.ALL.items() if work() != in_python[name]] == []


def test_small_work_never_imports_numba(tmp_path):
    script = (
        "import sys, paretoopt as po\n"
        "po.best_response([[0, 1], [1, 0], [0, -1]], [1, 2, 3])\n"
        "study = po.Study(3, 2, noise=po.Gaussian())\n"
        "for n in range(30): study.tell(study.ask(), [n % 2, n % 5])\n"
        "study.result()\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PARETOOPT_JIT": "auto"}, check=True)
