"""After Ctrl-C within an import or another step that must not be cut, the process goes on working."""

import importlib.util
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from paretoopt_solvers.interrupts import held


def press():
    signal.raise_signal(signal.SIGINT)


def steps_done(run):
    """What `run` notes before Ctrl-C ends it. The handler must then be as it was."""
    done, handler = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run(done.append)
    assert signal.getsignal(signal.SIGINT) is handler
    return done


def test_ctrl_c_waits_for_the_outermost_block():
    def run(note):
        with held():
            with held():
                press()
                press()
                note("inner")
            note("outer")
        note("after")

    assert steps_done(run) == ["inner", "outer"]


def test_an_error_in_the_block_does_not_swallow_ctrl_c():
    def run(note):
        with held():
            press()
            raise ValueError

    assert steps_done(run) == []


def test_a_block_that_hangs_is_ended_all_the_same():
    def run(note):
        with held(0.2):
            press()
            note("first")
            for _ in range(1000):
                time.sleep(0.01)
            note("second")

    assert steps_done(run) == ["first"]


def test_another_thread_needs_no_hold():
    def handler_within():
        with held():
            return signal.getsignal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(handler_within).result() is signal.getsignal(signal.SIGINT)


FIRST_USES = """
import os, signal, sys
import paretoopt as po

class Press:
    "Presses Ctrl-C when a library is a dozen modules into its import."
    library, modules = None, 0

    def find_spec(self, name, path, target=None):
        Press.modules += name.startswith(f"{Press.library}.")
        if Press.modules == 12:
            Press.library, Press.modules = None, 0
            signal.raise_signal(signal.SIGINT)

def compiled():
    os.environ["PARETOOPT_JIT"] = "always"
    return len(po.pareto_front(means)) == 2

means = [[0, 1], [1, 0]]
uses = {
    "numpy": lambda: po.pareto_front(means) is not None,
    "pandas": lambda: len(po.Study(2, 2, noise=po.Gaussian(1)).result().differences) == 2,
    "cvxpy": lambda: po.best_response(means, [1, 1], backend="cvxpy").value > 0.249,
    "matplotlib": lambda: po.plots.front(means) is not None,
    "numba": compiled,
}
sys.meta_path.insert(1, Press())
for Press.library, use in uses.items():
    library = Press.library
    try:
        use()
    except KeyboardInterrupt:
        print(library, library in sys.modules, use())
"""


def test_ctrl_c_within_the_first_import_of_each_library(monkeypatch):
    monkeypatch.setenv("PARETOOPT_JIT", "never")
    run = subprocess.run([sys.executable, "-c", FIRST_USES], capture_output=True, text=True)
    libraries = ["numpy", "pandas", "cvxpy", "matplotlib", "numba"]
    assert run.stdout.splitlines() == [f"{library} True True" for library in libraries], run.stderr


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Runs code in a module of a given name, where `pressing` is a module whose import meets Ctrl-C."""
    import paretoopt  # noqa: F401

    (tmp_path / "pressing.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\nwhole = True")
    (tmp_path / "quiet.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda caller, code: eval(code, {"__name__": caller, "importlib": importlib})
    sys.modules.pop("pressing", None)
    sys.modules.pop("quiet", None)


@pytest.mark.parametrize(("caller", "waits"), [("paretoopt.plots", True), ("users_script", False)])
def test_only_paretoopts_own_imports_are_guarded(library, caller, waits):
    with pytest.raises(KeyboardInterrupt):
        library(caller, "__import__('pressing')")
    assert hasattr(sys.modules.get("pressing"), "whole") == waits


def test_a_guarded_import_gives_what_any_import_does(library):
    spec = library("paretoopt", "importlib.util.find_spec('quiet')")
    module = library("paretoopt", "importlib.import_module('quiet')")
    assert (module.__spec__, module.__loader__, module.__file__) == (spec, spec.loader, spec.origin)
    assert library("paretoopt", "importlib.util.find_spec('not_installed')") is None
    with pytest.raises(ModuleNotFoundError, match="not_installed"):
        library("paretoopt", "__import__('not_installed')")
