"""When a kernel goes from Python to machine code, and that no call shows it."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from paretoopt_solvers.jit import interruptible, repeated, specialised
from paretoopt_solvers.jit import kernel as switching
from support.kernels import Package

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNELS = """
from paretoopt_solvers.jit import jit

@jit
def count(state, rounds):
    for _ in range(rounds):
        state[0][0] += 1
    return state[0][0]

@jit
def truncate(x):
    return int(x) * 0
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Its kernels are compiled after some thousands of rounds."""
    monkeypatch.setattr(switching, "BEFORE_LOADING", 0)
    monkeypatch.setattr(switching, "BEFORE_COMPILING", 100_000)
    monkeypatch.setattr(switching, "PER_NODE", 0)
    return Package(tmp_path, monkeypatch, "auto", kernels=KERNELS).load("kernels")[0]


def counter(size=1):
    return (np.zeros(size, np.int64),)


@pytest.mark.parametrize("checked", [True, False])
def test_small_calls_are_compiled_once_they_have_cost_enough(toy, checked):
    state, compiled = counter(), []
    count = toy.count if checked else specialised(toy.count, state, 1)
    for calls in range(1, 200):
        total = count(state, 1)
        assert (total, type(total)) == (calls, int)
        compiled.append(toy.count.switch.compiled)
    assert not any(compiled[:50])
    assert compiled[-1]


def test_one_long_call_is_undone_and_made_again_in_machine_code(toy):
    assert toy.count(counter(), rounds=10**9) == 10**9
    assert 0 < toy.count.switch.interpreter.steps < 101_000


def test_a_large_input_is_compiled_at_once(toy):
    assert toy.count(counter(10_000), 1) == 1
    assert (toy.count.switch.compiled, toy.count.switch.interpreter.steps) == (True, 0)


def test_work_that_will_be_repeated_is_compiled_at_once(toy):
    with repeated(2):
        toy.count(counter(), 100)
    assert not toy.count.switch.compiled
    with repeated(1000):
        toy.count(counter(), 100)
    assert toy.count.switch.compiled


def test_threads_lose_no_round_to_the_switch(toy):
    def total(_):
        state = counter()
        return [toy.count(state, 500) for _ in range(20)][-1]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(total, range(8))) == {10_000}
    assert toy.count.switch.compiled


def test_ctrl_c_leaves_no_call_half_made(toy):
    class Interrupting(np.ndarray):
        def __getitem__(self, index):
            if self.item() == 3:
                raise KeyboardInterrupt
            return self.item()

    state = counter()
    toy.count.switch._not_on_disk = True
    with pytest.raises(KeyboardInterrupt):
        toy.count((state[0].view(Interrupting),), 5)
    assert state[0].item() == 0


def test_what_only_python_refuses_is_left_to_machine_code(toy):
    assert toy.truncate(np.inf) == 0


@pytest.mark.parametrize(("name", "value"), [("PARETOOPT_JIT", "never"), ("NUMBA_DISABLE_JIT", "1")])
def test_compiling_can_be_switched_off(toy, name, value, monkeypatch):
    monkeypatch.setitem(os.environ, name, value)
    assert toy.count(counter(10_000), 20_000) == 20_000
    assert not toy.count.switch.compiled


def test_an_unknown_mode_is_refused(toy, monkeypatch):
    monkeypatch.setenv("PARETOOPT_JIT", "yes")
    with pytest.raises(ValueError, match="PARETOOPT_JIT must be one of auto, always, never; got 'yes'"):
        toy.count(counter(), 1)


def test_a_kernel_is_pickled_by_name(toy):
    assert pickle.loads(pickle.dumps(toy.count)) is toy.count


def test_ctrl_c_is_unwrapped_and_no_other_error_is():
    def fail(cause):
        inner = SystemError()
        inner.__cause__ = cause
        with interruptible():
            raise SystemError from inner

    with pytest.raises(KeyboardInterrupt):
        fail(KeyboardInterrupt())
    with pytest.raises(SystemError):
        fail(ValueError())


HEADINGS = """
from paretoopt_solvers.jit import jit, jit_helper

@(lambda decorator: decorator)(jit_helper)
def scaled(x: float, by: float = (lambda: 2.0)()) -> float:
    return by * x

@jit
def annotated(x: float) -> float:
    def plus_one(y: float) -> float:
        return y + 1
    return plus_one(scaled(x))
"""


def test_code_in_a_kernels_heading_is_not_taken_for_the_kernel(tmp_path, monkeypatch):
    """A lambda has code of its own, and so do annotations from Python 3.14."""
    (toy,) = Package(tmp_path, monkeypatch, "never", kernels=HEADINGS).load("kernels")
    assert toy.annotated(3.0) == 7.0
