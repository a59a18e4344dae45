"""Runs the `paretoopt` command in this process."""

import contextlib
import functools
import io
import json
from dataclasses import dataclass

import typer.main

from paretoopt.cli import main

# Typer builds all the commands from their signatures at each call, which takes longer than most of them do.
typer.main.get_command = functools.cache(typer.main.get_command)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        """The output as strict JSON, which has no NaN or Infinity."""

        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        assert self.out, self.err
        return json.loads(self.out, parse_constant=refuse)


def run(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as end:
            code = end.code or 0
    return Outcome(code, out.getvalue(), err.getvalue())
