"""A result as HTML: one self-contained page, or a part of a notebook."""

import os
import re
import unicodedata
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import paretoopt
from paretoopt.files import replacing
from paretoopt.learning.result import Result
from paretoopt.problems.directed import signs
from paretoopt.reports import words
from paretoopt.reports.leads import together
from paretoopt.reports.reasons import Reason, reasons
from paretoopt.reports.svg import MOST_OBJECTIVES, drawings, drawn_objectives
from paretoopt.text import figure, format_for, listed, printable

if TYPE_CHECKING:
    from jinja2 import Environment

_MARK = b'<meta name="generator" content="paretoopt'
"""What tells an earlier report from any other file."""
_MOST_NAMED = 30


class _Limits(NamedTuple):
    arms: int
    objectives: int
    facts: int
    """For each arm."""


_PAGE, _NOTEBOOK = _Limits(1_000, 12, 12), _Limits(25, 6, 4)


class _Row(NamedTuple):
    name: str
    standing: str
    status: str
    samples: str
    cells: list[tuple[str, str]]
    """The mean and the interval in each objective."""
    reason: Reason


def as_html(result: Result) -> str:
    """The report as a notebook shows it: on up to 25 arms, with styles and ids that reach nothing else.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> "<table" in po.reports.as_html(result)
        True
    """
    return _render("report.html", result, _NOTEBOOK, f"po{uuid.uuid4().hex[:8]}")


def save_page(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a result's report as one HTML page, whole or not at all. `result.report(path)` calls this.

    Examples:
        >>> import pathlib, tempfile
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     po.reports.save_page(result, path := pathlib.Path(folder, "trial.html"))
        ...     path.read_text("utf-8").splitlines()[0].lower()
        '<!doctype html>'
    """
    path = check_page_path(path)
    page = _render("page.html", result, _PAGE, "po")
    with replacing(path, "utf-8") as file:
        file.write(page)


def check_page_path(path: str | os.PathLike[str]) -> str:
    """Refuse a name that a report cannot be saved under. Call it before work that takes long.

    Examples:
        >>> po.reports.check_page_path("trial.csv")
        Traceback (most recent call last):
        ValueError: a report needs a name that ends in .html; got trial.csv
    """
    path = os.fsdecode(os.path.expanduser(path))
    if not path.lower().endswith((".html", ".htm")):
        raise ValueError(f"a report needs a name that ends in .html; got {path}")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise ValueError(f"{path}: the folder does not exist")
    if os.path.exists(path) and not _may_be_replaced(path):
        raise ValueError(
            f"{path} is not a report, and would be overwritten. Choose another name, or delete it first"
        )
    return path


def _may_be_replaced(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(200)
    return not start or _MARK in start


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("paretoopt.reports")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _render(template: str, result: Result, limits: _Limits, prefix: str) -> str:
    answer, objectives = words.answer_words(result), words.names_of(result)[1]
    drawn = drawn_objectives(result)
    columns = list(dict.fromkeys([*drawn, *range(len(objectives))]))[: limits.objectives]
    directions = signs(result.problem, len(objectives))
    sign = 1.0 if directions is None else directions[columns[0]]
    return (
        _environment()
        .get_template(template)
        .render(
            result=result,
            version=paretoopt.__version__,
            text=_isolator([*(result.arms or ()), *objectives]),
            title=printable(f"{words.headline(result)}: {listed(answer, 3)}"),
            state=_state(result),
            headline=words.headline(result),
            answer=answer[:_MOST_NAMED],
            more_in_answer=len(answer[_MOST_NAMED:]),
            summary=list(_summary(result)),
            figures=list(_figures(result)),
            warnings=list(_warnings(result)),
            hardest=words.hardest_claims(result),
            outlook=" ".join(words.outlook_lines(result)),
            drawings=drawings(result, prefix) if result.samples else (),
            undrawn=len(drawn[MOST_OBJECTIVES:]),
            objectives=[objectives[c] if result.objectives else f"objective {c}" for c in columns],
            rows=_rows(result, columns, sign, limits),
            groups=dict(zip(("in", "out"), result._phrases.groups, strict=True)),
            lists_arms=result._lists_arms,
            together=together(result),
        )
    )


def _isolator(names: list[str]) -> Callable[[str], str]:
    """Escapes a text, in which a right-to-left name then reorders nothing around it."""
    from markupsafe import Markup

    turned = {printable(n) for n in names if any(unicodedata.bidirectional(c) in ("R", "AL") for c in n)}
    pattern = re.compile(f"({'|'.join(map(re.escape, sorted(turned, key=len, reverse=True)))})")

    def isolated(text: str) -> str:
        parts = pattern.split(printable(text)) if turned else [printable(text)]
        return Markup().join(Markup("<bdi>%s</bdi>") % part if part in turned else part for part in parts)

    return isolated


def _state(result: Result) -> tuple[str, str]:
    """A word for how far the verdict can be trusted, and the standing whose colour it takes."""
    if result.proven:
        return "Certified", "in"
    if result.done and result.method is not None:
        return "Settled, at an approximate risk", "in"
    return "Not certified" if result.done else "Still open", "open"


def _summary(result: Result) -> Iterator[str]:
    yield words.guarantee(result)
    if not result.done and result.status is not None and (result.method or not result.notes):
        bound = "about" if result.approximate else "at most"
        yield f"The risk that any settled arm is wrongly placed is {bound} {result.delta:g}."
    if result.samples:
        yield from words.claim_lines(result)
        yield from words.scope_lines(result)


def _figures(result: Result) -> Iterator[tuple[str, str, str]]:
    """What was settled, spent and saved: a title, a figure and a remark for each."""
    arms, paid = len(result.means) - len(result.retired), result.samples - result.reused
    if result.status is not None:
        yield "Arms settled", f"{arms - result.status.count('open'):,}", f"of {arms:,}"
    whole = f"of {result.full_samples:,} to run everything" if result.full_samples else ""
    yield "Samples" if result.method else "Samples run", f"{paid:,}", whole
    if result.reused:
        yield "Known results", f"{result.reused:,}", "used at no cost"
    priced = result._has_prices and result.full_cost
    if result._has_prices:
        yield "Spent", figure(result.spent), f"of {figure(priced)} to run everything" if priced else ""
    if result.full_samples:
        share = result.spent / priced if priced else paid / result.full_samples
        title = "Saved" if result.done else "Not yet spent" if priced else "Not yet run"
        yield title, f"{max(1 - share, 0):.0%}", "of the cost" if priced else "of the samples"


def _warnings(result: Result) -> Iterator[tuple[str, list[str]]]:
    """What a reader must know beside the verdict, under titles."""
    each = {
        "Advice": list(words.advice_lines(result)),
        "Calls that failed": list(words.failure_lines(result)),
        words.notes_title(result): list(result.notes),
    }
    return ((title, lines) for title, lines in each.items() if lines)


def _rows(result: Result, columns: list[int], sign: float, limits: _Limits) -> list[_Row]:
    """Sorted by the first column. Of too many arms, those of the answer are kept, and then the open ones."""
    scores, standing = sign * result.means[:, columns[0]], np.array(result._standing)
    kept = np.lexsort((-scores, standing != "open", ~result._members))[: limits.arms]
    arms = kept[np.argsort(-scores[kept], kind="stable")].tolist()
    statuses, formats = words.status_words(result), [format_for(result.means[:, c]) for c in columns]

    def cell(arm: int, c: int, show: Any) -> tuple[str, str]:
        mean, low, high = (values[arm, c] for values in (result.means, result.low, result.high))
        interval = "no interval" if np.isinf([low, high]).all() else f"{show(low)} to {show(high)}"
        return show(mean), "" if low == high or np.isnan(mean) else interval

    return [
        _Row(
            words.arm_word(result, arm),
            standing[arm],
            statuses[arm],
            words.samples_of(result, arm),
            [cell(arm, c, show) for c, show in zip(columns, formats, strict=True)],
            reason,
        )
        for arm, reason in zip(arms, reasons(result, arms, limits.facts), strict=True)
    ]
