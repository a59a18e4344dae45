"""Ctrl-C reaches a search that is running as machine code, and a kernel that is being compiled."""

import gc
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

import paretoopt as po
from paretoopt_solvers.jit import halted_by, on_compiling
from paretoopt_solvers.jit.pauses import Halted
from support.declared import Escape
from support.kernels import Package


def below_many_rivals(rivals, d):
    """A heavy arm whose cheapest way past its rivals would take far longer to find than the test waits."""
    rng = np.random.default_rng(0)
    means, weights = np.vstack([rng.uniform(1, 1.1, (rivals, d)), np.zeros(d)]), np.ones(rivals + 1)
    weights[-1] = rivals
    return means, weights, rng.uniform(0.9, 1.1, means.shape)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
@pytest.mark.parametrize("backend", ["closed-form", "active-set", "newton"])
def test_a_signal_is_handled_within_the_search(backend):
    """The handler raises on its third call. Signals that came while the search was deaf would make one."""
    means, weights, sigma = below_many_rivals(60, 6)
    problem = po.ParetoFront(epsilon=1e3) if backend == "closed-form" else Escape(np.eye(6))
    noise = po.Bounded(-1, 2) if backend == "newton" else po.Gaussian(sigma)
    oracle = po.Oracle(problem=problem, noise=noise, backend=backend)
    easy = np.append(np.zeros((60, 6)), np.ones((1, 6)), axis=0)
    answer = tuple(range(60)) if backend == "closed-form" else 60
    assert oracle(easy, weights, answer=answer).value == 0
    calls = []

    def handler(number, frame):
        calls.append(number)
        if len(calls) == 3:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            oracle(means, weights, answer=answer)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert oracle(easy, weights, answer=answer).value == 0


KERNELS = """
from paretoopt_solvers.jit import jit, jit_helper

@jit_helper
def twice(x: float) -> float:
    return 2 * x

@jit
def inner(x: float) -> float:
    return twice(x) + 1

@jit
def outer(x: float) -> float:
    return inner(x) / 2
"""


class Press(event.Listener):
    """Presses Ctrl-C within one of the compiler's passes, which does not end until that is heard."""

    def __init__(self, at):
        self.at, self.passes = at, 0
        self.heard, self.in_time = threading.Event(), False

    def on_start(self, event):
        pass

    def on_end(self, event):
        self.passes += 1
        if self.passes == self.at:
            signal.raise_signal(signal.SIGINT)
            self.in_time = self.heard.wait(10)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
@pytest.mark.parametrize("at", [1, 25, 50, 70])
def test_ctrl_c_ends_a_compilation_within_a_pass_and_the_next_call_works(at, tmp_path, monkeypatch):
    (toy,) = Package(tmp_path, monkeypatch, "always", kernels=KERNELS).load("kernels")
    with event.install_listener("numba:run_pass", Press(at)) as press:
        with pytest.raises(KeyboardInterrupt):
            toy.outer(1.0)
        press.heard.set()
        with global_compiler_lock:
            assert press.in_time
            assert press.passes < at + 10
    assert gc.isenabled()
    assert toy.outer(1.0) == 1.5


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_a_thread_that_is_halted_gives_up_compiling(tmp_path, monkeypatch):
    (toy,) = Package(tmp_path, monkeypatch, "always", kernels=KERNELS).load("kernels")
    halt = threading.Event()

    def work():
        with halted_by(halt):
            return toy.outer(1.0)

    with ThreadPoolExecutor(1) as pool, on_compiling(lambda compiling: halt.set()), pytest.raises(Halted):
        pool.submit(work).result()
    assert toy.outer(1.0) == 1.5


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_ctrl_c_ends_the_wait_for_another_threads_compilation(tmp_path, monkeypatch):
    (toy,) = Package(tmp_path, monkeypatch, "always", kernels=KERNELS).load("kernels")
    assert toy.inner(1.0) == 3
    started, interrupted, in_time = threading.Event(), threading.Event(), []

    def compile_for_long():
        with global_compiler_lock:
            started.set()
            interrupted.wait(0.2)
            signal.raise_signal(signal.SIGINT)
            in_time.append(interrupted.wait(10))

    other = threading.Thread(target=compile_for_long)
    other.start()
    started.wait()
    with pytest.raises(KeyboardInterrupt):
        toy.outer(1.0)
    interrupted.set()
    other.join()
    assert in_time == [True]
    assert toy.outer(1.0) == 1.5
