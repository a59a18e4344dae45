"""The shell sessions of the manual run as written, on the tables that it shows."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import run

DOCS = Path(__file__).parents[2] / "docs"
SUCCESSES = "Note: 'signups' has no --sd, and was read as a number of successes.\n"
PAGES = ["first-experiment", "designs", "analyze", "tables", "command-line"]


@pytest.mark.parametrize("page", PAGES + ["test-set"] * (sys.platform != "win32"))
def test_the_commands_of_a_page_succeed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    for name, content in re.findall(r'```\w+ title="(.*?)"\n(.*?)```', text, re.DOTALL):
        (tmp_path / name).write_text(content, encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines()
    assert lines
    for line in lines:
        if not line.startswith("paretoopt "):
            subprocess.run(line, shell=True, check=True)
            continue
        outcome = run(*shlex.split(line)[1:])
        assert (outcome.code, outcome.err.replace(SUCCESSES, "")) == (0, ""), line
        assert outcome.out
