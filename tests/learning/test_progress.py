"""The bar says when a kernel is being compiled."""

import numba
import pytest

from paretoopt.learning.progress import COMPILING, Bar
from support.kernels import Package

KERNEL = "from paretoopt_solvers.jit import jit\n@jit\ndef twice(x):\n    return 2 * x"


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_the_bar_says_that_it_is_compiling_and_then_goes_on(tmp_path, monkeypatch, capsys):
    (toy,) = Package(tmp_path, monkeypatch, "always", kernels=KERNEL).load("kernels")
    shell = type("ZMQInteractiveShell", (), {})()  # In a notebook, each line is drawn as it changes.
    monkeypatch.setattr("builtins.get_ipython", lambda: shell, raising=False)
    with Bar(True) as bar:
        bar.show(1, 2, "half way")
        toy.twice(1.0)
    toy.twice(1)
    lines = capsys.readouterr().err.split("\r")[1:]
    assert [COMPILING in line for line in lines] == [False, True, False, False]
    assert "half way" in lines[-1]
