"""Runs `paretoopt analyze` on a table, and follows the advice of its refusals."""

import re
import shlex
from pathlib import Path

from support.command import run

_FLAGS = re.compile(r"(?:[Pp]ass|with|as in) ((?:--[a-z-]+ (?:'[^']*'|\S*[^\s.,]) ?)+)")


def saved(content):
    """The name of a file in the current folder that holds some text or a data frame."""
    Path("t.csv").write_text(content if isinstance(content, str) else content.to_csv(index=False), "utf-8")
    return "t.csv"


def refusal(file, flags=""):
    outcome = run("analyze", file, *shlex.split(flags))
    assert (outcome.code, outcome.out) == (2, ""), outcome.out
    return outcome.err


def advice(file, flags=""):
    """Each run of flags that the refusal offers."""
    return [found.strip() for found in _FLAGS.findall(refusal(file, flags))]


def result(file, flags=""):
    return run("analyze", file, *shlex.split(flags), "--json").json
