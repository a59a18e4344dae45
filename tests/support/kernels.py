"""A throwaway package of kernels."""

import importlib
import sys

import numba


class Package:
    """The package `toy`, with these modules and a cache of its own."""

    def __init__(self, tmp_path, monkeypatch, mode, **sources):
        self.folder = tmp_path / "toy"
        self.folder.mkdir()
        for name, source in {"__init__": "", **sources}.items():
            (self.folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PARETOOPT_JIT", mode)
        monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load(self, *names):
        """Import modules afresh, as a new process would."""
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        return [importlib.import_module(f"toy.{name}") for name in names]
