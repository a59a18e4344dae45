"""What the text of one cell means: a number under a decimal point or comma, a duration, yes or no."""

import math
import re

import pandas as pd

from paretoopt.tables.request import tidy

MISSING = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "NULL", "None", "nan", "null"]
"""How R, pandas and spreadsheets write an empty cell."""

_MISSING = {cell.lower() for cell in MISSING}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_INFINITY = re.compile(r"([+-]?)(inf|infinity|∞)", re.IGNORECASE)
_TO_ASCII = {0x2212: "-", 0x2019: "'", 0x202F: " ", 0x2009: " "} | {
    wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)
}
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_NUMBER = {
    mark: re.compile(
        rf"(?:'?[+-])?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d+)?"
        rf"|[{mark}]\d+|\d+[{mark}])(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
"""A sign may follow the `'` that keeps a spreadsheet from taking the cell for a formula."""

_NANOSECONDS = {
    unit: size
    for size, units in {
        1: "ns nsec",
        10**3: "us µs μs usec",
        10**6: "ms msec millisecond milliseconds",
        10**9: "s sec secs second seconds",
        60 * 10**9: "m min mins minute minutes",
        3600 * 10**9: "h hr hrs hour hours",
        86400 * 10**9: "d day days",
    }.items()
    for unit in units.split()
}
_AMOUNT = re.compile(rf"(\d[\d.,]*+(?:e[+-]?\d+)?) ?({'|'.join(_NANOSECONDS)})(?![^\W\d]) ?")
_CLOCK = re.compile(r"-?(\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(\.\d+)?|P(\d+D)?T[\d.HMS]+[HMS]")


class Stored(str):
    """The text of what a workbook or JSON holds as a number, so that no decimal mark is in question."""

    __slots__ = ()


def number(cell: str, mark: str) -> float:
    """The value of a cell, which may group its thousands or be infinite; NaN if it has none."""
    if isinstance(cell, Stored) or _PLAIN[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = tidy(cell).translate(_TO_ASCII)
    if _NUMBER[mark].fullmatch(text):
        return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
    infinity = _INFINITY.fullmatch(text)
    return float(f"{infinity[1]}inf") if infinity else math.nan


def seconds(cell: str, mark: str) -> float:
    """The value of a duration such as `233ms`, `1m 30s`, `1:34:21` or `PT2S`; NaN if it is none."""
    text = tidy(cell)
    if _CLOCK.fullmatch(text):
        duration = pd.to_timedelta(text, errors="coerce")
        return math.nan if duration is pd.NaT else duration / pd.Timedelta(seconds=1)
    if _INFINITY.fullmatch(text):
        return number(text, mark)
    if not text[:1].isdigit() or len(text) > 60 or _AMOUNT.sub("", text):
        return math.nan
    amounts = _AMOUNT.findall(text)
    if [unit for _, unit in amounts] == ["m"]:  # Alone, it could be metres or millions.
        return math.nan
    return sum(number(amount, mark) * _NANOSECONDS[unit] for amount, unit in amounts) / 1e9


def truth(cell: str, mark: str) -> float:
    """1 for yes or true, 0 for no or false, and else NaN."""
    return _WORDS.get(tidy(cell).lower(), math.nan)


def value(cell: str, mark: str) -> float:
    """The value of a cell of any of those three kinds."""
    for read in (number, truth):
        if not math.isnan(found := read(cell, mark)):
            return found
    return seconds(cell, mark)


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number under either decimal mark."""
    return math.isfinite(number(cell, ".")) or math.isfinite(number(cell, ","))


def is_infinite(cell: str) -> bool:
    return bool(_INFINITY.fullmatch(tidy(cell)))


def is_duration(cell: str) -> bool:
    return math.isfinite(seconds(cell, ".")) or math.isfinite(seconds(cell, ","))


def is_word(cell: str) -> bool:
    """Whether a cell says yes, no, true or false."""
    return tidy(cell).lower() in _WORDS


def is_value(cell: str) -> bool:
    return is_number(cell) or is_word(cell)


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that is not whole, under either decimal mark."""
    return any(number(cell, mark) % 1 > 0 for mark in ".,")


def is_missing(cell: str) -> bool:
    return tidy(cell).lower() in _MISSING
