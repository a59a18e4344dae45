"""`analyze`: from a finished table to a result."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.analysis.checks import check_table
from paretoopt.analysis.settle import settle
from paretoopt.learning.result import Result
from paretoopt.learning.settings import Settings
from paretoopt.noise.models import Gaussian
from paretoopt.tables.arguments import read_argument
from paretoopt.tables.forms import with_limits


def analyze(
    table: Any,
    *,
    arm: Any = None,
    objectives: Any = None,
    noise: Any = None,
    problem: Any = None,
    minimize: Any = False,
    delta: float = 0.05,
    once: bool | None = None,
    block: Any = None,
    unit: Any = None,
    folds: int | None = None,
    pooled: bool = False,
    count: Any = None,
    sd: Any = None,
    se: Any = None,
    totals: Any = None,
    ignore: Any = None,
    metric: Any = None,
    value: Any = None,
    failed: Any = None,
) -> Result:
    """Say what a finished table settles. The result is that of `identify`.

    Args:
        table: A data frame, or the path of a CSV, TSV, xlsx, JSON or Parquet file; or what
            `tables.read_table` has read.
        arm: The column that names the arms, or a list of columns whose combinations do.
        objectives: The columns to compare on; by default, all that plainly hold measurements.
        noise: As for `identify`. By default nothing is assumed of the law, and the level is approximate,
            except that an objective of 0 and 1 is a rate. A model that the data refute is set aside.
        problem: The question; by default, the Pareto front.
        minimize: `True`, or the objectives in which smaller is better.
        delta: The greatest chance that anything certified is wrong.
        once: True if the sample sizes were fixed beforehand, and this is the only look. False if the table
            will grow and be looked at again. By default it is True with `block`, `pooled` or `count`.
        block: The column, or the columns, whose value rows share if they share an item, a seed or a field.
        unit: The column, or the columns, whose value an arm's rows share if they are one sample, such as
            a store or a user.
        folds: The blocks are folds of cross-validations with this many each. 0 says that they are not.
        pooled: The arms have one variance in each objective.
        count: The column that says how many samples a row sums up, or that number.
        sd: With `count`, a mapping from objectives to the columns of their standard deviations. An objective
            with none is a rate, given as a share or as a number of successes.
        se: Like `sd`, for the standard errors of the means.
        totals: With `count`, the objectives that are sums and not means.
        ignore: The columns that are no objectives and group nothing.
        metric: In a long table, the column that says which objective a row measures.
        value: In a long table, the column of the measurements.
        failed: The value of an empty cell: a mapping from objectives to numbers, or one number for all the
            `objectives`. Such an objective needs a range in `noise`, unless it is 0 or 1.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"drug": ["old", "new"], "n": [50, 50], "gain": [1.2, 4.1], "sd": [1, 1]})
        >>> result = po.analyze(table, arm="drug", count="n", sd={"gain": "sd"})
        >>> result.answer_names, result.done
        (('new',), True)
    """
    for name, flag in (("once", once is not None and once), ("pooled", pooled)):
        if not isinstance(flag, bool | np.bool_):
            raise TypeError(f"{name} must be True or False; got {flag!r}")
    parsed = read_argument(
        table,
        arm=arm,
        objectives=objectives,
        block=block,
        unit=unit,
        folds=folds,
        count=count,
        sd=sd,
        se=se,
        totals=totals,
        ignore=ignore,
        metric=metric,
        value=value,
        failed=failed,
        about=(minimize, problem, noise),
    )
    if once is None:
        once = pooled or parsed.block is not None or parsed.summaries is not None
    settings = Settings.of(
        parsed.arms,
        parsed.objectives,
        noise=Gaussian("unknown") if noise is None else noise,
        problem=problem,
        minimize=minimize,
        delta=delta,
        seed=0,
    )
    try:
        parsed = with_limits(parsed, settings.noise)
        check_table(parsed, settings.noise)
    except ValueError as error:
        raise ValueError(f"{parsed.source}: {error}") from None
    return settle(parsed, settings, declared=noise is not None, pooled=pooled, many_looks=not once)
