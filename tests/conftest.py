import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")

# The tests run in several processes, which would only slow each other with threads of their own.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Most tests are too small to be compiled otherwise. `tests/solvers/jit/` shows that Python agrees.
os.environ.setdefault("PARETOOPT_JIT", "always")

# Numba's compiler keeps millions of objects, and frequent full collections would go through them all.
gc.set_threshold(10_000, 10, 1000)

# A shell's background job ignores Ctrl-C, and the tests that send it would then never end.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# Seeded and quick. There is no deadline because the first example may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(monkeypatch):
    """Only a power cut could tell. The processes that tests start and kill do wait, as a user's does."""
    monkeypatch.setattr("paretoopt.study.database._SYNCHRONOUS", "OFF")


@pytest.fixture(autouse=True)
def fewer_compiled_loops(monkeypatch):
    """A sampler with no oracle has its rounds compiled for every rule. The few lines around them stay Python,
    or each would compile the heuristic rule's search anew."""
    from paretoopt.simulation import loop

    def play(state, rule, sampler, oracle, *others, kernel=loop._play):
        return (kernel.py_func if oracle is None else kernel)(state, rule, sampler, oracle, *others)

    monkeypatch.setattr(loop, "_play", play)


@pytest.fixture
def uncompiled_loop(monkeypatch):
    """Each new kind of rule or sampler compiles the loop anew, for seconds. This runs it as Python."""
    monkeypatch.setattr("paretoopt.simulation.loop.samples_in_kernels", lambda learner: False)
