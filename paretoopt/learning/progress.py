"""A progress bar on stderr, if one is asked for."""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import Any, Self

from paretoopt.learning.learner import Learner
from paretoopt_solvers.jit import on_compiling

INTERVAL = 0.1
"""Seconds between updates."""
COMPILING = "compiling, for this run and later ones"
_LINE = 100
"""The width of the line in a notebook."""


class Bar:
    """Rich draws it on a terminal. In a notebook, where Rich would need ipywidgets, one line is rewritten."""

    def __init__(self, shown: bool, description: str = "Sampling") -> None:
        self._progress: Any = None
        self._due = 0.0
        self._in_notebook = False
        self._line_due = 0.0
        self._text = ""
        self._compilations = 0
        self._exits = ExitStack()
        if shown:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

            columns = (
                TextColumn(description),
                BarColumn(),
                TextColumn("{task.description}"),
                TimeElapsedColumn(),
            )
            self._in_notebook = Console().is_jupyter
            console = Console(stderr=True, force_jupyter=False, width=_LINE if self._in_notebook else None)
            self._progress = Progress(*columns, console=console, redirect_stdout=False)
            self._task = self._progress.add_task("", total=None)

    def __enter__(self) -> Self:
        if self._in_notebook:
            self._exits.callback(self._rewrite_line, end="\n")
        elif self._progress is not None:
            self._exits.enter_context(self._progress)
        if self._progress is not None:
            self._exits.enter_context(on_compiling(self._show_compiling))
        return self

    def __exit__(self, *_: Any) -> None:
        self._exits.close()

    def show(self, completed: float, total: float, text: str) -> None:
        if self._progress is not None:
            self._text = text
            self._progress.update(self._task, completed=completed, total=total)
            self._describe()

    def _show_compiling(self, compiling: bool) -> None:
        self._compilations += 1 if compiling else -1  # Several threads may wait for the compiler.
        self._line_due = 0.0
        self._describe()

    def _describe(self) -> None:
        self._progress.update(self._task, description=COMPILING if self._compilations else self._text)
        if self._in_notebook and time.monotonic() >= self._line_due:
            self._line_due = time.monotonic() + INTERVAL
            self._rewrite_line(end="")

    def _rewrite_line(self, end: str) -> None:
        console = self._progress.console
        with console.capture() as drawn:
            console.print(self._progress.get_renderable())
        print("\r" + drawn.get().rstrip("\n").ljust(_LINE), end=end, file=console.file, flush=True)

    def follow(self, learner: Learner, last: bool = False) -> None:
        """Show a learner's samples against its guess at the total. It is cheap enough for every round."""
        if self._progress is not None and (time.monotonic() >= self._due or last):
            self._due = time.monotonic() + INTERVAL
            decision = learner.decision
            claims = int((decision.evidence < decision.level).sum())
            text = f"{learner.samples:,} samples, {claims} of {len(decision.evidence)} claims open"
            self.show(learner.samples, learner.samples + decision.demand.sum() + (not learner.done), text)
