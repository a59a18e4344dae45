"""The shell sessions of the manual run as written, on the tables that it shows."""

import re
import shlex
from pathlib import Path

import pytest

from support.command import run

DOCS = Path(__file__).parents[2] / "docs"
SUCCESSES = "Note: 'signups' has no --sd, and was read as a number of successes.\n"


@pytest.mark.parametrize("page", ["first-experiment", "two-assays", "analyze", "tables", "command-line"])
def test_the_commands_of_a_page_succeed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    for name, content in re.findall(r'```csv title="(.*?)"\n(.*?)```', text, re.DOTALL):
        (tmp_path / name).write_text(content, encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert lines
    for line in lines:
        outcome = run(*shlex.split(line.removeprefix("paretoopt ")))
        assert (outcome.code, outcome.err.replace(SUCCESSES, "")) == (0, ""), line
        assert outcome.out
