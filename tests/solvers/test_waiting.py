"""Ctrl-C ends the wait for a call that cannot hear it."""

import signal
import threading

import numpy as np
import pytest

import paretoopt as po
from paretoopt_solvers import waiting
from support.declared import Declared

LINE = Declared(lambda lam: po.all_of([lam[0] == lam[1], lam[1] == lam[2], lam[0] >= 2]))


@pytest.mark.parametrize(
    "deaf", ["paretoopt.model.redundancy._implied", "paretoopt_solvers.backends.whiten._on_rows"]
)
def test_the_call_is_left_behind(deaf, monkeypatch):
    released, ended = threading.Event(), threading.Event()

    def long_call(*arguments):
        signal.raise_signal(signal.SIGINT)
        released.wait(10)
        ended.set()

    monkeypatch.setattr(waiting, "LARGE", 0)
    monkeypatch.setattr(deaf, long_call)
    with pytest.raises(KeyboardInterrupt):
        po.best_response([0, 1, 2], [1, 1, 1], problem=Declared(LINE.declare), backend="cvxpy")
    assert not ended.is_set()
    released.set()
    assert ended.wait(10)


def test_the_thread_gives_the_same_results_and_errors(monkeypatch):
    monkeypatch.setattr(waiting, "LARGE", 0)
    assert po.best_response([0, 1, 2], [1, 1, 1], problem=LINE, backend="cvxpy").value == pytest.approx(2.5)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        waiting.interruptibly(1, np.divide, 1.0, 0.0)
