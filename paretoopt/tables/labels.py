"""The columns that name things: arms, blocks, units, and the measures of a long table."""

import math
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from paretoopt.tables.cells import number
from paretoopt.tables.grid import Column
from paretoopt.tables.request import Request, tidy
from paretoopt.text import all_such, listing
from paretoopt_solvers.arrays import Bools, Ints

EXACT_DIGITS = 15
"""A longer label is compared as text, since a float would round it."""

_NOT_A_PLAIN_NAME = re.compile(r"\n(?:[ \t\n]|[-+.,\d'][-+.,\d eE']*\n|(?<=\s\n))")
"""Among names on a line each, one that is empty, has spaces around it or may be a number."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A label for each row."""

    codes: Ints
    """From 0, in order of first appearance. Groups that are numbers are in order of value."""
    names: list[str]
    """The first spelling of each. Empty where the labels were never text."""
    blank: Bools

    def rows_with(self, chosen: list[bool]) -> Bools:
        """Which rows have one of the chosen names."""
        return np.array(chosen)[self.codes] if any(chosen) else np.zeros(len(self.codes), bool)


def numbered(labels: Ints) -> Ints:
    """Whole numbers as 0, 1, 2, … in order of first appearance."""
    return pd.factorize(labels)[0]


def ranked(labels: Any) -> Ints:
    """Numbers as 0, 1, 2, … in order of value, with a missing one last."""
    values = np.asarray(labels)
    if values.dtype.kind == "i" and int(values.max()) - int(values.min()) < 4 * len(values):
        steps = values.astype(np.int64) - values.min()
        return (np.cumsum(np.bincount(steps) > 0) - 1)[steps]
    codes = pd.factorize(labels, sort=True)[0]
    return np.where(codes < 0, codes.max() + 1, codes)


def crossed(first: Ints, *others: Ints) -> Ints:
    """A label for each combination of labels."""
    for other in others:
        first = numbered(first * (other.max() + 1) + other)
    return first


def group_labels(column: Column, mark: str) -> Labels:
    """Labels that only tell groups of rows apart. All spellings of a number are one label."""
    if column.is_typed:
        blank = column.series.isna().to_numpy()
        return Labels(ranked(column.series), [], blank)

    def key(name: str) -> Hashable:
        if name[:1].isalpha() or len(name) > EXACT_DIGITS:
            return name
        readings = (number(name, mark), number(name, "."), number(name, ","))
        return next(filter(math.isfinite, readings), name)

    return text_labels(column, key)


def text_labels(column: Column, key: Callable[[str], Hashable] = str) -> Labels:
    """Labels that are names, as those of arms are. Two spellings of a number are one if their `key` is."""
    codes, cells = column.distinct
    letters = "".join(cells)
    if (
        letters.isascii()
        and letters.isprintable()
        and not _NOT_A_PLAIN_NAME.search("\n".join(["", *cells, ""]))
    ):
        return Labels(codes, cells, np.zeros(len(codes), bool))
    names = list(map(tidy, cells))
    keys = list(map(key, names))
    are_numbers = all(isinstance(key, float) or not key for key in keys)
    if are_numbers or len(set(keys)) < len(keys):
        merged = pd.factorize(np.array(keys, object), sort=are_numbers)[0]
        codes, names = merged[codes], [names[n] for n in np.unique(merged, return_index=True)[1]]
    blank = codes == names.index("") if "" in names else np.zeros(len(codes), bool)
    return Labels(codes, list(map(str, names)), blank)


def combined(parts: Mapping[str, Labels], rows: Ints, noun: str) -> Ints:
    """Each row's combination of the labels in some columns. A row with none at all is refused."""
    blank = np.logical_and.reduce([labels.blank for labels in parts.values()])
    if unnamed := np.unique(rows[blank]).tolist():
        raise ValueError(
            f"row {unnamed[0]}, column {listing(list(parts))} is empty. Name the {noun}, "
            f"or leave out a row of units or totals with --skip-rows {unnamed[0]}{all_such(unnamed)}"
        )
    return crossed(*(labels.codes for labels in parts.values()))


def read_arms(parts: Mapping[str, Labels], rows: Ints, request: Request) -> tuple[Ints, list[str]]:
    """Each row's arm, and the arms' names: such as `depth=3 rate=0.1` if they have several columns."""
    arm = combined(parts, rows, "arm") if parts else np.arange(len(rows))
    if arm.max() >= request.max_arms:
        raise ValueError(
            f"row {rows[(arm == request.max_arms).argmax()]} brings arm number {request.max_arms + 1:,}, and "
            f"the limit is {request.max_arms:,}. Check that --arm names the right column"
        )
    if len(parts) == 1:
        names = next(iter(parts.values())).names
    else:
        names = [
            " ".join(f"{column}={part.names[part.codes[n]]}" for column, part in parts.items())
            or f"row {rows[n]}"
            for n in np.unique(arm, return_index=True)[1]
        ]
    if request.one_row_an_arm and len(names) < len(rows):
        n = int((arm != np.arange(len(arm))).argmax())
        raise ValueError(
            f"arm {names[arm[n]]!r} is in rows {rows[arm[n]]} and {rows[n]}, but a table of "
            "means has one row for each arm. For a table of observations, use `paretoopt analyze`. "
            "If another column names the arms, pass --arm"
        )
    return arm, names
