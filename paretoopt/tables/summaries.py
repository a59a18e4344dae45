"""Rows that sum up many samples: how they are recognised, and how they become means, counts and sds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from paretoopt.tables.columns import Columns
from paretoopt.tables.forms import among, taken
from paretoopt.tables.header import Header
from paretoopt.tables.request import Request, flag, fold, position, words
from paretoopt.tables.sheet import ParsedTable, Summaries
from paretoopt.text import listing
from paretoopt_solvers.arrays import Floats, Ints

REPEATS = re.compile(r"n|(n|num)?(count|runs|reps|repeats|repetitions|iterations|iters|loops|rounds|ops)")
_COUNT = re.compile(
    r"n|(n|num)?(count|obs|samples|samplesize|runs|trials|visitors|users|sessions|impressions)"
)
_MEANS = {"mean", "avg", "average"}
_SDS = {"sd", "std", "stdev", "stddev", "deviation"}
_SES = {"se", "sem", "stderr", "stderror"}
_TOTALS = {"total", "sum", "cumulative", "elapsed"}
_TIMES = {"time", "elapsed", "duration", "ns", "us", "ms", "s", "sec", "seconds", "runtime"}
_LEVEL = re.compile(r"([5-9]\d(?:[.,]\d+)?) ?%")
_FOLD = re.compile(r"(split|fold)[ _]?\d", re.IGNORECASE)


def confidence_level(name: str) -> float | None:
    """The level of a column of margins of error, such as 0.999 for `Error (99.9%)`."""
    level = _LEVEL.search(name)
    is_margin = "±" in name or {"error", "margin", "moe", "ci"}.intersection(words(name))
    if level and is_margin and not {"standard", *_SDS, *_SES}.intersection(words(name)):
        return float(level[1].replace(",", ".")) / 100
    return None


def _spread_option(name: str) -> str | None:
    """The flag that takes a column of this name, if it is named like a spread."""
    parts = set(words(name))
    is_standard_error = parts & _SES or (parts & {"standard", "std"} and parts & {"error", "err"})
    return "--se" if is_standard_error or confidence_level(name) else "--sd" if parts & _SDS else None


def _stem(name: str) -> list[str]:
    """What the names of a mean and of its spread share."""
    return [
        word for word in words(name) if word not in {*_MEANS, *_SDS, *_SES, "standard", "error", "err", "ci"}
    ]


def _spread_flags(objectives: Sequence[str], names: Sequence[str]) -> tuple[list[str], str]:
    """The objectives for which a column is named like their spread, and the flags that say so."""
    found: dict[str, tuple[str, str]] = {}
    candidates = [name for name in objectives if not _spread_option(name)]
    for name in filter(_spread_option, names):
        for objective in [x for x in candidates if _stem(x) == _stem(name) or len(candidates) == 1][:1]:
            found.setdefault(objective, (_spread_option(name) or "", name))
    flags = [flag(option, [(objective, name)]) for objective, (option, name) in found.items()]
    return list(found), " ".join(flags)


def summary_notes(
    table: ParsedTable, request: Request, names: Sequence[str], lists: Sequence[str]
) -> list[str]:
    """Refuse or note columns such as n, mean and sd, which say that a row sums up many samples.

    `names` are the objectives and the columns that have no part. `lists` hold lists of numbers.
    """
    if request.count is None:
        _check_totals(table)
    one_row_an_arm = len(table.arm) == len(table.arms)
    compares_spreads = not request.measured and any(map(_spread_option, table.objectives))
    if not (compares_spreads or (one_row_an_arm and request.count is None and not request.metric)):
        return []  # The means of batches are samples too.
    counts = [name for name in names if _COUNT.fullmatch(fold(name))]
    means, flags = _spread_flags([name for name in table.objectives if name not in counts], names)
    if not (flags or (one_row_an_arm and request.count is None and (counts or lists))):
        return []
    if flags and not request.objectives:
        flags = f"{flag('--objectives', means)} {flags}"
    if request.count is None:
        flags = f"{flag('--count', counts[:1] or ['N'])} {flags}".strip()
    advice = f"Pass {flags}" if means else f"If the results are rates, pass {flags}"
    if request.count is None and not counts:
        advice += ", where N is the number of samples behind a row"
    left = [name for name in table.objectives if name not in (*means, *counts) and not _spread_option(name)]
    if means and left and not request.objectives:
        advice += f". That leaves out {listing(left, 4)}: list any that is a rate among the objectives too"
    if not one_row_an_arm and request.count is None:
        advice += ". If each row is one sample, only name the objectives"
    if lists:
        advice = f"Name a list of samples, as in {flag('--objectives', lists[:1])}"
    if request.objectives:
        return [f"The rows look like summaries of many samples, but each counts as one. {advice}."]
    raise ValueError(f"the rows look like summaries of many samples. {advice}")


def _check_totals(table: ParsedTable) -> None:
    """Refuse an objective that is called a total, beside a number of repeats that differs between rows."""
    totals = [name for name in table.objectives if _TOTALS.intersection(words(name))]
    varying = [*table.objectives, *(grouping.name for grouping in table.groupings if grouping.labels.any())]
    repeats = [name for name in varying if REPEATS.fullmatch(fold(name))]
    if totals and repeats:
        raise ValueError(
            f"{listing(totals)} may grow with {repeats[0]!r}. To compare means, pass "
            f"{flag('--count', repeats[:1])} {flag('--totals', totals)}. "
            f"To compare the totals as they are, pass {flag('--ignore', repeats[:1])}"
        )


def with_summaries(
    table: ParsedTable,
    cells: Ints,
    numbers: Mapping[int, Floats],
    header: Header,
    columns: Columns,
    request: Request,
) -> ParsedTable:
    """The table with a mean, a count and a standard deviation in each cell.

    `cells` has the position of each cell's row in the `numbers` of a column. An objective with no spread is
    a rate, unless it is a total.
    """
    if columns.count is None:
        counts = np.where(cells < 0, np.nan, float(request.count or 0))
    else:
        counts = taken(numbers[columns.count], cells)
    for c, n in enumerate(counts.T):
        table.refuse(
            c, (n < 1) | (n % 1 != 0) | (n > 1e15), "the count must be a whole number from 1 to 1e15"
        )
    totals = [position(name, table.objectives, "--totals") for name in request.totals]
    sds = np.full(counts.shape, np.nan)
    for c, (option, column) in _spreads(table, columns, request).items():
        if option == "--se" and c in totals:
            raise ValueError("--se could be that of a total or of its mean. Give --sd, that of one sample")
        factor = _to_sd(table, c, option, header.names[column], counts[:, c])
        sds[:, c] = taken(numbers[column], cells[:, c]) * factor
    no_sd = np.flatnonzero(np.isnan(sds).all(axis=0) & (counts > 1).any(axis=0)).tolist()
    rates, bare = [c for c in no_sd if c not in totals], [c for c in no_sd if c in totals]
    values = table.values.copy()
    others = [header.names[c] for c in columns.others]
    for c, (name, n) in enumerate(zip(table.objectives, counts.T, strict=True)):
        if c in totals:
            values[:, c] /= n
        elif c in rates:
            values[:, c] = _successes(table, c, n, others) / n
            sds[:, c] = np.sqrt(values[:, c] * (1 - values[:, c]) * n / np.maximum(n - 1, 1))
        elif _TOTALS.intersection(words(name)):
            table.remarks.append(
                f"{name!r} was read as a mean. If it is a sum, pass {flag('--totals', [name])}"
            )
        if c not in bare:
            table.refuse(c, (n > 1) & ~(sds[:, c] >= 0), f"the spread of {name!r} is missing or negative")
            sds[~(n > 1), c] = 0.0
    table = replace(table, values=values, summaries=Summaries(counts, sds, tuple(rates), tuple(bare)))
    return _with_evident_folds(table, others, request)


def _spreads(table: ParsedTable, columns: Columns, request: Request) -> dict[int, tuple[str, int]]:
    """For each objective that has a spread, the flag and the column that give it."""
    spreads: dict[int, tuple[str, int]] = {}
    for option, given in (("--sd", columns.sds), ("--se", columns.ses)):
        for name, column in given.items():
            for_all = not name or any(among([request.value or ""], [name]))
            if for_all and len(columns.objectives) > 1:
                names = listing(table.objectives)
                raise ValueError(f"{option} needs pairs such as X=COLUMN, as the objectives are {names}")
            for c in range(len(table.objectives)) if for_all else [position(name, table.objectives, option)]:
                if spreads.setdefault(c, (option, column)) != (option, column):
                    raise ValueError(f"{table.objectives[c]!r} is given two spreads. Keep one --sd or --se")
    return spreads


def _to_sd(table: ParsedTable, c: int, option: str, name: str, counts: Floats) -> Floats | float:
    """The factor from a column of spreads to standard deviations."""
    level = confidence_level(name)
    as_se = flag("--se", [(table.objectives[c], name)])
    if option == "--sd":
        if level:
            table.remarks.append(f"{name!r} was read as an sd. If it is a margin of error, pass {as_se}")
        elif _spread_option(name) == "--se":
            raise ValueError(f"{name!r} is named like a standard error. Pass {as_se} instead, or rename it")
        return 1.0
    if level is None:
        return np.sqrt(counts)
    table.remarks.append(f"{name!r} was read as half the width of a {100 * level:g}% t interval")
    return np.sqrt(counts) / stdtrit(np.maximum(counts - 1, 1), (1 + level) / 2)


def _with_evident_folds(table: ParsedTable, others: Sequence[str], request: Request) -> ParsedTable:
    """Columns such as `split0_score` and `split1_score` show that the samples behind a row are folds.

    An sd beside them is taken to have the divisor n, as in scikit-learn. That errs on the wide side.
    """
    folds, sums = [name for name in others if _FOLD.match(name)], table.summaries
    if len(folds) < 2 or table.block is not None or sums is None or np.nanmin(sums.counts) < 2:
        return table
    if request.sd:
        table = replace(table, summaries=replace(sums, sds=sums.sds / np.sqrt(1 - 1 / sums.counts)))
    if request.folds is None:
        table = replace(table, folds=int(np.nanmin(sums.counts)))
        table.remarks.append(
            f"going by {folds[0]!r}, a row sums up one cross-validation of {table.folds} folds. "
            "If it was repeated, say with --folds how many each had"
        )
    return table


def _successes(table: ParsedTable, c: int, counts: Floats, others: Sequence[str]) -> Floats:
    """The number of successes in each row, from that number itself or from their share."""
    name, values = table.objectives[c], table.values[:, c]
    given = values[~np.isnan(values)]
    is_total, is_time = (bool(kind.intersection(words(name))) for kind in (_TOTALS, _TIMES))
    spreads, totals = _spread_flags([name], others)[1], flag("--totals", [name])
    advice = f"Pass {spreads}" if spreads else f"Give the --sd or --se of a mean or, for a sum, pass {totals}"
    if is_time and (is_total or _TIMES.issuperset(words(name))):
        raise ValueError(f"{name!r} has no --sd, but it is no rate. {advice}")
    no_rate = f"{name!r} has no --sd, so it must be a share from 0 to 1, or a number of successes"
    if (given % 1 == 0).all():
        table.refuse(c, (values < 0) | (values > counts), f"{no_rate} up to the count. {advice}")
        if given.max() == 1:
            either = f"the 1 in {name!r} could be one success or all. Give shares, or numbers of successes"
            table.refuse(c, (values == 1) & (counts > 1), f"{either} that are not all 0 or 1")
        table.remarks.append(f"{name!r} has no --sd, and was read as a number of successes")
        return values
    table.refuse(c, (values < 0) | (values > 1), f"{no_rate}. {advice}")
    step = next((10.0**-n for n in range(1, 6) if np.allclose(given, given.round(n), 0, 1e-12)), 1e-6)
    successes = (values * counts).round()
    table.refuse(
        c, np.abs(successes / counts - values) > 0.501 * step, f"{no_rate}; no such number gives it. {advice}"
    )
    errors = np.sqrt(values * (1 - values) / counts)
    if ((step * counts > 1) & (step > errors) & (errors > 0)).any():
        table.notes.append(
            f"The shares in {name!r} are given to {step:g}, which is coarser than their standard error. "
            "If they were rounded, give the numbers of successes."
        )
    return successes
