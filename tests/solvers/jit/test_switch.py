"""When a kernel goes from Python to machine code, and that no call shows it."""

import itertools
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from paretoopt_solvers.jit import compiler, interruptible, on_compiling, python, repeated, specialised
from paretoopt_solvers.jit import kernel as switching
from support.kernels import Package

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNELS = """
import math
from paretoopt_solvers.jit import jit
from paretoopt_solvers.jit.signals import heed_signals

@jit
def count(state, rounds):
    work = 0
    for _ in range(rounds):
        work = heed_signals(work + 1)
        state[0][0] += 1
    return state[0][0]

@jit
def count_twice(state, rounds):
    count(state, 3)
    return count(state, rounds)

@jit
def count_and_divide(state, x):
    state[0][0] += 1
    return 1 / x, math.log(x), math.sqrt(x - 1), math.exp(1000 + x)

@jit
def invert(numbers):
    return 1 / numbers[0], numbers[1] * numbers[1], numbers[0] / numbers[0]

"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Its kernels are compiled after 100 seconds, on a clock that ticks one at each reading."""
    clock = SimpleNamespace(thread_time=itertools.count().__next__)
    monkeypatch.setattr(switching, "time", clock)
    monkeypatch.setattr(python, "time", clock)
    monkeypatch.setattr(switching, "BEFORE_LOADING", 0)
    monkeypatch.setattr(switching, "BEFORE_COMPILING", 100)
    monkeypatch.setattr(switching, "PER_ENTRY", 0.1)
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
    assert not any(compiled[:40])
    assert compiled[-1]


@pytest.mark.parametrize(("name", "total"), [("count", 10**8), ("count_twice", 10**8 + 3)])
def test_one_long_call_is_undone_and_made_again_in_machine_code(toy, name, total):
    kernel = getattr(toy, name)
    assert kernel(counter(), rounds=10**8) == total
    assert 100 <= kernel.switch.seconds < 110


def test_a_large_input_is_compiled_at_once(toy):
    assert toy.count(counter(10_000), 1) == 1
    assert (toy.count.switch.compiled, toy.count.switch.seconds) == (True, 0)


def test_work_that_will_be_repeated_is_compiled_at_once(toy):
    with repeated(2):
        toy.count(counter(), 10_000)
    assert not toy.count.switch.compiled
    with repeated(50):
        toy.count(counter(), 10_000)
    assert toy.count.switch.compiled


def test_threads_lose_no_round_to_the_switch(toy):
    def total(_):
        state = counter()
        return [toy.count(state, 5000) for _ in range(20)][-1]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(total, range(8))) == {100_000}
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


def test_after_ctrl_c_in_a_compilation_small_calls_are_python_again(toy):
    def press(compiling):
        raise KeyboardInterrupt

    with on_compiling(press), pytest.raises(KeyboardInterrupt):
        toy.count(counter(), 10**8)
    assert toy.count(counter(), 3) == 3
    assert not toy.count.switch.compiled


@pytest.mark.parametrize("mode", ["auto", "never"])
def test_what_only_python_refuses_is_undone_and_left_to_machine_code(toy, mode, monkeypatch):
    monkeypatch.setenv("PARETOOPT_JIT", mode)
    state = counter()
    np.testing.assert_equal(toy.count_and_divide(state, 0.0), (np.inf, -np.inf, np.nan, np.inf))
    assert state[0].item() == 1


def test_numpy_neither_warns_nor_raises_in_a_kernel(toy):
    with np.errstate(all="raise"):
        np.testing.assert_equal(toy.invert(np.array([0.0, 1e200])), (np.inf, np.inf, np.nan))
    assert not toy.invert.switch.compiled


@pytest.mark.parametrize(("name", "value"), [("PARETOOPT_JIT", "never"), ("NUMBA_DISABLE_JIT", "1")])
def test_compiling_can_be_switched_off(toy, name, value, monkeypatch):
    monkeypatch.setitem(os.environ, name, value)
    assert toy.count(counter(10_000), 20_000) == 20_000
    assert not toy.count.switch.compiled


def test_an_unknown_mode_is_refused(toy, monkeypatch):
    monkeypatch.setenv("PARETOOPT_JIT", "yes")
    with pytest.raises(ValueError, match="PARETOOPT_JIT must be one of auto, always, never; got 'yes'"):
        toy.count(counter(), 1)


def test_a_literal_argument_compiles_no_second_copy(toy, monkeypatch):
    monkeypatch.setenv("PARETOOPT_JIT", "always")
    assert toy.count_twice(counter(), 3) == 6
    assert len(compiler._part(toy.count).signatures) == 1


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
