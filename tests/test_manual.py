"""The code in the README, the manual and the examples runs, and the package imports lazily."""

import re
import runpy
import subprocess
import sys
import types
from pathlib import Path

import pytest

import paretoopt as po

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\b.*?\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, text = types.ModuleType("__main__"), page.read_text("utf-8")
    monkeypatch.setitem(sys.modules, "__main__", module)
    for name, content in re.findall(r'```csv title="(.*?)"\n(.*?)```', text, re.DOTALL):
        (tmp_path / name).write_text(content, encoding="utf-8")
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # So that a traceback gives the page's line.
        exec(compile(padding + block[1], str(page), "exec"), vars(module))


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda example: example.name)
def test_an_example_runs_and_reports(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    for name in po.__all__:
        assert getattr(po, name).__doc__
        assert re.search(rf"\.{name}\b", reference), name


@pytest.mark.parametrize(
    ("code", "unused"),
    [("", "numpy numba"), ("po.best_response([[0, 1], [1, 0]], [1, 1]).piece", "cvxpy pandas matplotlib")],
)
def test_slow_libraries_are_imported_only_when_needed(code, unused):
    script = f"import sys, paretoopt as po\n{code}\nprint(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(unused.split()).isdisjoint(loaded.split())
