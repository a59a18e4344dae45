"""The user's command as the function that `identify` calls: from an arm and an item to its values."""

import json
import math
import re
import shlex
import shutil
import signal
import threading
from collections.abc import Sequence
from typing import Any

from paretoopt.cli.process import KEPT, Ended, Programs, Stopped, Tail

_PLACE = re.compile(r"\{(arm|item)\}")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ERROR_LINES = 15
_ERROR_CHARACTERS = 3000
_SHUTDOWN = 0.5
"""Seconds in which a signal that ended a call may reach paretoopt too, as when a whole job is cancelled."""


class CallError(ValueError):
    """A call gave no result."""

    def __init__(self, words: Sequence[str], reason: str, errors: Tail) -> None:
        text = _text(errors).strip()[-_ERROR_CHARACTERS:]
        self._lines = [line.expandtabs() for line in text.splitlines() if line.strip()][-_ERROR_LINES:]
        self._reason = reason
        shown = "".join(f"\n  {line}" for line in self._lines)
        ending = f"The end of its error output:{shown}" if shown else "It wrote no error output."
        super().__init__(f"this call {reason}:\n  {_shortened(shlex.join(words), 1000)}\n{ending}")

    def __repr__(self) -> str:
        """For the one line that is logged of a failure that is scored."""
        return repr(" | ".join([self._reason, *(_shortened(line, 200) for line in self._lines[-3:])]))


class CannotStart(BaseException):
    """The system did not start a call. That says nothing of the arm, so this is no `Exception` to score."""


class UserCommand:
    """Words with the places `{arm}` and `{item}`. Any other brace is text, and so is what fills a place."""

    def __init__(
        self, words: Sequence[str], arms: Sequence[str], objectives: Sequence[str], timeout: float | None
    ) -> None:
        self._words = list(words)
        self._programs = Programs()
        self.successes = 0
        self._arms, self._objectives, self._timeout = arms, objectives, timeout

    def check(self, has_items: bool) -> None:
        """Refuse words that cannot be meant, before any is run."""
        places = {place for word in self._words for place in _PLACE.findall(word)}
        if "arm" not in places:
            raise ValueError("the command has no {arm}, so it would measure the same for every arm")
        if has_items and "item" not in places:
            raise ValueError("with --items the command needs {item}, where each item's id goes")
        if "item" in places and not has_items:
            raise ValueError("the command has {item}, so give --items: a file of ids, a number, or endless")
        for program in dict.fromkeys(self._filled(k, "{item}")[0] for k in range(len(self._arms))):
            if "{item}" not in program and shutil.which(program) is None:
                hint = ". Give its arguments as separate words" if " " in program else ""
                raise ValueError(f"there is no program {program!r}, or it is not executable{hint}")

    def call(self, stop: threading.Event, k: int, item: Any = None) -> list[float]:
        """The values of one run of the command."""
        words = self._filled(k, item)
        try:
            ended = self._programs.run(words, self._timeout, stop)
        except (OSError, ValueError) as error:
            raise CannotStart(f"cannot start {_shortened(shlex.join(words), 1000)}: {error}") from None
        if ended.status != 0:
            if _was_asked_to_end(ended) and stop.wait(_SHUTDOWN):
                raise Stopped
            raise CallError(words, self._why(ended), ended.errors)
        try:
            values = read_values(_last_line(ended.output), self._objectives)
        except ValueError as error:
            raise CallError(words, f"gave no result ({error})", ended.errors) from None
        self.successes += 1
        return values

    def close(self) -> None:
        """Kill whatever the calls have left running."""
        self._programs.close()

    def _filled(self, k: int, item: Any) -> list[str]:
        names = {"arm": self._arms[k], "item": str(item)}
        return [_PLACE.sub(lambda place: names[place[1]], word) for word in self._words]

    def _why(self, ended: Ended) -> str:
        if ended.status is None:
            return f"was ended by --timeout, after {self._timeout:g} s"
        if ended.status < 0:
            return f"was killed by signal {-ended.status} ({signal.strsignal(-ended.status)})"
        return f"exited with status {ended.status}"


def _was_asked_to_end(ended: Ended) -> bool:
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return any(ended.status in (-number, 128 + number) for number in endings)


def _text(tail: Tail) -> str:
    return _COLOUR.sub("", tail.data.decode("utf-8-sig", errors="replace"))


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _last_line(output: Tail) -> str:
    """The last that is not blank. A progress bar ends its lines with a carriage return."""
    text = _text(output).rstrip()
    start = max(text.rfind("\n"), text.rfind("\r")) + 1
    if (output.is_cut and not start) or len(text) - start > KEPT:
        raise ValueError(f"its last line of output is longer than {KEPT:,} bytes")
    if not text:
        raise ValueError("it printed nothing")
    return text[start:].strip()


def read_values(line: str, objectives: Sequence[str]) -> list[float]:
    """From a JSON object, which may have other keys too, or from a number for each objective in order."""
    shown = repr(_shortened(line, 200))
    if line.startswith("{"):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            raise ValueError(f"its last line is not valid JSON: {shown}") from None
        if missing := [name for name in objectives if name not in record]:
            raise ValueError(f"its last line has no {missing[0]!r}: {shown}")
        cells = [record[name] for name in objectives]
    else:
        cells = re.split(r"\s*,\s*|\s+", line.strip("[]() "))
    values = list(map(_number, cells))
    if len(values) != len(objectives) or not all(map(math.isfinite, values)):
        raise ValueError(f"its last line must have a number for each of {', '.join(objectives)}: {shown}")
    return values


def _number(cell: Any) -> float:
    """True is 1 and false is 0. What is no number is NaN."""
    try:
        return float({"true": 1, "false": 0}.get(str(cell).lower(), cell))
    except (ValueError, TypeError, OverflowError):
        return math.nan
