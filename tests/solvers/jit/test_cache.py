"""The cache of compiled kernels on disk."""

import numba
import pytest

from paretoopt_solvers.jit import kernel as switching
from paretoopt_solvers.jit import on_compiling
from support.kernels import Package

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNEL = """
from paretoopt_solvers.jit import jit
from toy.helper import step

@jit
def kernel(pair):
    return step(pair)
"""
HELPER = """
from typing import NamedTuple
from paretoopt_solvers.jit import jit_dispatch, jit_helper, jit_inline
from toy.constants import STEP

class Pair(NamedTuple):
    first: int
    second: int

@jit_dispatch
def step(state):
    raise NotImplementedError

@step.register(Pair)
@jit_inline
def _step(pair):
    return pair.first + STEP

@jit_inline
def unused():
    return 7
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose kernel reaches a helper, a tuple and a constant in other files."""
    return Package(tmp_path, monkeypatch, "always", kernel=KERNEL, helper=HELPER, constants="STEP = 1")


def run(toy):
    """As a new process would: the kernel's value, and whether it came from the cache."""
    module, helper = toy.load("kernel", "helper")
    value = module.kernel(helper.Pair(0, 10))
    return value, module.kernel.switch.compiled and bool(module.kernel.switch.dispatcher.stats.cache_hits)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("helper", "return 7", "return 8", (1, True)),
        ("helper", "+ STEP", "- STEP", (-1, False)),
        ("helper", "first: int\n    second: int", "second: int\n    first: int", (11, False)),
        ("helper", "@jit_inline\ndef _step", "@jit_helper\ndef _step", (1, False)),
        ("constants", "1", "2", (2, False)),
    ],
)
def test_a_kernel_is_compiled_again_if_and_only_if_what_it_reaches_changes(toy, file, old, new, expected):
    assert run(toy) == (1, False)
    path = toy.folder / f"{file}.py"
    path.write_text(path.read_text().replace(old, new))
    assert run(toy) == expected


def test_a_kernel_on_disk_is_loaded_long_before_it_would_be_compiled(toy, monkeypatch):
    monkeypatch.setattr(switching, "BEFORE_LOADING", 0)
    outcomes = []
    for mode in ("auto", "auto", "always", "auto"):
        monkeypatch.setenv("PARETOOPT_JIT", mode)
        outcomes.append(run(toy))
    assert outcomes == [(1, False), (1, False), (1, False), (1, True)]


def test_compiling_is_announced_and_loading_is_not(toy):
    told = []
    with on_compiling(told.append):
        run(toy)
        assert told == [True, False]
        run(toy)
    assert told == [True, False]


def test_a_kernel_runs_where_no_folder_is_writable(toy, monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert [run(toy), run(toy)] == [(1, False), (1, False)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_replaced(toy, suffix, kept):
    run(toy)
    (file,) = toy.folder.parent.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [run(toy), run(toy)] == [(1, False), (1, True)]


def test_a_cache_that_cannot_be_read_or_written_is_done_without(toy):
    run(toy)
    (index,) = toy.folder.parent.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert [run(toy), run(toy)] == [(1, False), (1, False)]
