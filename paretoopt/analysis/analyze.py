"""`analyze`, and the step from a table to a result that it shares with the command."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.analysis.checks import check_table
from paretoopt.inputs import as_floats, is_frame, is_labelled
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.noise.models import Bernoulli, Gaussian
from paretoopt.tables.reader import name_of, read_table
from paretoopt.tables.request import Request
from paretoopt.tables.sheet import ParsedTable


def analyze(
    table: Any,
    *,
    arm: Any = None,
    objectives: Any = None,
    noise: Any = None,
    problem: Any = None,
    minimize: Any = False,
    delta: float = 0.05,
    once: bool = False,
    block: Any = None,
    pooled: bool = False,
    count: Any = None,
    sd: Any = None,
    metric: Any = None,
    value: Any = None,
    failed: Any = None,
) -> Result:
    """Say what a finished table settles. The result is that of `identify`.

    Args:
        table: A data frame, or the path of a CSV, TSV, xlsx, JSON or Parquet file.
        arm: The column that names the arms, or a list of columns whose combinations do.
        objectives: The columns to compare on; by default, all that hold numbers and have no other part.
        noise: As for `identify`. By default it is Gaussian of unknown variance, except that one look takes
            an objective of 0 and 1 for a rate.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance that anything certified is wrong.
        once: The sample sizes were fixed beforehand, and this is the only look. `block`, `pooled` and
            `count` imply it. Without it, the result holds however often a growing table is looked at.
        block: The column, or the columns, whose value rows share if they share an item, a seed or a field.
        pooled: The arms have one variance in each objective.
        count: The column that says how many samples a row sums up.
        sd: With `count`, a mapping from objectives to the columns of their standard deviations. An objective
            with none is a rate, given as a share or as a number of successes.
        metric: In a long table, the column that says which objective a row measures.
        value: In a long table, the column of the measurements.
        failed: The value of an empty cell: a mapping from objectives to numbers, or one number for all the
            `objectives`.
    """
    if not (is_frame(table) or isinstance(table, str | os.PathLike)):
        raise TypeError(f"table must be a data frame or a path; got a {type(table).__name__}")
    for name, flag in (("once", once), ("pooled", pooled)):
        if not isinstance(flag, bool | np.bool_):
            raise TypeError(f"{name} must be True or False; got {flag!r}")
    names = None if objectives is None else _columns(objectives, "objectives")
    request = Request(
        arm=None if arm is None else _columns(arm, "arm"),
        objectives=names,
        independent_rows=True,
        block=None if block is None else _columns(block, "block"),
        count=_column(count, "count"),
        sd={str(x): str(column) for x, column in sd.items()} if is_labelled(sd) else _column(sd, "sd") or {},
        metric=_column(metric, "metric"),
        value=_column(value, "value"),
        failed=_failures(failed, names),
    )
    parsed = read_table(table, request)
    question = Question(noise, problem, minimize, delta, once, pooled)
    return analyze_table(parsed, question, name_of(table))[0]


def _columns(given: Any, what: str) -> list[str]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not names or isinstance(given, Mapping | bool) or hasattr(given, "iloc"):
        raise TypeError(f"{what} must be the name of a column, or a list of such names")
    return [str(name) for name in names]


def _column(given: Any, what: str) -> str | None:
    if given is not None and not isinstance(given, str):
        form = ", or a mapping from objectives to such names" if what == "sd" else ""
        raise TypeError(f"{what} must be the name of a column{form}; got {given!r}")
    return given


def _failures(failed: Any, objectives: list[str] | None) -> dict[str, float]:
    if failed is None:
        return {}
    if not is_labelled(failed) and objectives is None:
        raise TypeError(f'failed must map objectives to numbers, such as {{"accuracy": 0}}; got {failed!r}')
    given = dict(failed.items()) if is_labelled(failed) else dict.fromkeys(objectives or (), failed)
    values = as_floats(list(given.values()), "failed")
    if values.ndim != 1:
        raise TypeError(f"failed must give one number for an objective; got {failed!r}")
    return dict(zip(map(str, given), values.tolist(), strict=True))


@dataclass(frozen=True)
class Question:
    """The arguments of `analyze` that do not say how to read the table."""

    noise: Any
    problem: Any
    minimize: Any = False
    delta: float = 0.05
    once: bool = False
    pooled: bool = False
    seed: int = 0


def analyze_table(
    table: ParsedTable, question: Question, source: str, wanted: int = 0
) -> tuple[Result, list[int]]:
    """The result, and so many arms to sample next if there is to be a next look."""
    once = question.once or question.pooled or table.block is not None or table.summaries is not None
    settings = Settings.of(
        table.arms,
        table.objectives,
        noise=_usual_noise(table, once) if question.noise is None else question.noise,
        problem=question.problem,
        minimize=question.minimize,
        delta=question.delta,
        seed=question.seed,
    )
    try:
        check_table(table, settings.noise)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    # Each way is imported when it is taken, so that one look loads no learner.
    if once:
        from paretoopt.analysis.once import look_once

        return look_once(table, settings, question.pooled), []
    from paretoopt.analysis.anytime import weigh_anytime

    return weigh_anytime(table, settings, wanted)


def _usual_noise(table: ParsedTable, once: bool) -> Any:
    """Gaussian values are never all 0 or 1, so taking those for a rate costs the Gaussian level nothing."""
    if not once:
        return Gaussian("unknown")
    rates = np.flatnonzero((np.isin(table.values, (0, 1)) | np.isnan(table.values)).all(axis=0)).tolist()
    if table.summaries is not None:
        rates = list(table.summaries.rates)
    if table.block is not None and not _one_sample_a_cell(table):
        rates = []  # The units are then the blocks' means, which are not 0 or 1.
    return [Bernoulli() if c in rates else Gaussian("unknown") for c in range(len(table.objectives))]


def _one_sample_a_cell(table: ParsedTable) -> bool:
    assert table.block is not None
    cells = np.unique(table.block * len(table.arms) + table.arm)
    return table.summaries is None and len(cells) == len(table.arm)
