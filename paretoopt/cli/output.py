"""What commands print: text and tables for people, JSON for programs."""

import io
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import paretoopt as po
from paretoopt.text import printable


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """Once a reader such as `head` has had enough, drop the output. The command ends as it would have."""
    try:
        yield
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def say(text: str = "") -> None:
    """Print to standard output, with no markup and no wrapping."""
    with reader_may_leave():
        print("\n".join(map(printable, text.split("\n"))))


def use_utf8_for(text: str) -> None:
    """Switch standard output to UTF-8 if its encoding lacks part of a text that will be read back."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        try:
            text.encode(sys.stdout.encoding)
        except UnicodeEncodeError:
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)


def note(text: str) -> None:
    """Print a remark that is not part of the result."""
    print(f"Note: {printable(text)}.", file=sys.stderr)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each of the library's warnings once, without the line of code that Python would show."""
    shown, show_other = set(), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        if category is not UserWarning:
            show_other(message, category, *place, **options)
        elif str(message) not in shown:
            shown.add(str(message))
            note(str(message).removesuffix("."))

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def shows_progress() -> bool:
    return sys.stderr.isatty()


def print_json(data: Mapping[str, Any]) -> None:
    """Print strict JSON, in which infinity is "inf" and an undefined value is null."""
    with reader_may_leave():
        print(po.reports.as_json(data))


def check_output(path: Path | None, flag: str, endings: Sequence[str]) -> Path | None:
    """Refuse a file that could not be written at the end. Its ending sets it apart from any input."""
    if path is None:
        return None
    if path.suffix.lower() not in endings:
        raise ValueError(f"{flag} needs a name that ends in {', '.join(endings)}; got {path}")
    if not path.parent.is_dir():
        raise ValueError(f"{flag} {path}: the folder does not exist")
    is_new = not os.path.lexists(path)
    path.open("ab").close()
    if is_new:
        path.unlink()
    return path
