"""Each public function and class has an example in its docstring, which works after the two usual imports."""

import doctest
import inspect

import matplotlib.pyplot as plt
import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.result import Result


def public(module, prefix=""):
    """Its functions and classes by name: those of `__all__`, or else all that it defines."""
    own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public(value, f"{name}.")
        elif callable(value) and not name.startswith("_"):
            yield prefix + name, value


METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in (po.Study, po.Design, po.Oracle, Result)
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if not name.startswith("_")
}
PUBLIC = dict(public(po)) | METHODS | {"Result": Result, "Result.differences": Result.differences}


def examples_of(name):
    return doctest.DocTestParser().get_doctest(
        PUBLIC[name].__doc__ or "", {"po": po, "np": np}, name, None, 0
    )


def test_each_has_an_example():
    headed = [name for name, value in PUBLIC.items() if "Examples:" in (value.__doc__ or "")]
    checked = [name for name in headed if any(example.want for example in examples_of(name).examples)]
    assert sorted(PUBLIC.keys() - checked) == []


@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = []
    failed, _ = doctest.DocTestRunner(verbose=False).run(examples_of(name), out=report.append)
    plt.close("all")
    assert not failed, "".join(report)
    assert not list(tmp_path.iterdir()), "it wrote a file outside a temporary folder"
