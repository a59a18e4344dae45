"""The flags that say how to read a table."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.output import note
from paretoopt.tables import Layout, Request, pairs, split

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}
_DECIMALS = {"point": ".", ".": ".", "comma": ",", ",": ","}


Objectives = Annotated[
    str | None, Option(metavar="A,B", help="The columns to compare on. By default, all measurements.")
]


@dataclass(frozen=True)
class TableFlags:
    arm: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column that names the arms. With A,B, an arm is a combination."),
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="comma, semicolon, tab, space, or a character.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="point or comma.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or shift-jis.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook.")] = None
    header_row: Annotated[
        int | None,
        Option(metavar="N", help="The row with the column names. With 0, the columns are called 1, 2, 3..."),
    ] = None
    skip_rows: Annotated[str | None, Option(metavar="N,N-N", help="Rows to leave out, such as 2,40-45.")] = (
        None
    )

    def read(
        self, path: str, objectives: str | Sequence[str] | None, **request: Any
    ) -> "po.tables.ParsedTable":
        """The table in a file, with its notes printed. The keywords are fields of its `Request`."""
        table = self.parse(path, objectives, **request)
        for sentence in table.notes:
            note(sentence.removesuffix("."))
        return table

    def parse(
        self, path: str, objectives: str | Sequence[str] | None, **request: Any
    ) -> "po.tables.ParsedTable":
        """The same as `read`, for a caller that reports the table's notes itself."""

        arm = ",".join(dict.fromkeys(self.arm or ())) or None
        names = split(objectives, "--objectives") if isinstance(objectives, str) else objectives
        table = po.tables.read_table(path, Request(arm, names, **request), self._layout())
        for remark in table.remarks:
            note(remark)
        return table

    def _layout(self) -> Layout:
        separator = self.separator and _SEPARATORS.get(self.separator.lower(), self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError(
                f"--separator is comma, semicolon, tab, space or one character; got {separator!r}"
            )
        if self.decimal is not None and self.decimal.lower() not in _DECIMALS:
            raise ValueError(f"--decimal is point or comma; got {self.decimal!r}")
        if (self.header_row or 0) < 0:
            raise ValueError(f"--header-row counts from 1, or is 0 for no header; got {self.header_row}")
        decimal = self.decimal and _DECIMALS[self.decimal.lower()]
        return Layout(separator, decimal, self.encoding, self.sheet, self.header_row, self._skipped())

    def _skipped(self) -> frozenset[int]:
        rows: set[int] = set()
        for item in split(self.skip_rows, "--skip-rows") if self.skip_rows is not None else ():
            span = re.fullmatch(r"(\d+)(?:-(\d+))?", item)
            if not span or not 0 <= int(span[2] or span[1]) - int(span[1]) <= 10_000_000:
                raise ValueError(f"--skip-rows takes row numbers and ranges, such as 2,40-45; got {item!r}")
            rows.update(range(int(span[1]), int(span[2] or span[1]) + 1))
        return frozenset(rows)


@dataclass(frozen=True)
class FormFlags:
    """What a row of a finished table stands for."""

    block: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Rows with one value here share an item, a seed or a field.",
        ),
    ] = None
    unit: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="An arm's rows with one value here are one sample: a store, a user."),
    ] = None
    folds: Annotated[
        int | None, Option(metavar="N", help="The blocks are folds of cross-validations with this many each.")
    ] = None
    count: Annotated[str | None, Option(metavar="COLUMN|N", help="A row sums up this many samples.")] = None
    sd: Annotated[
        list[str] | None,
        Option(metavar="X=COLUMN", help="With --count, the standard deviation of X. A rate needs none."),
    ] = None
    se: Annotated[
        list[str] | None, Option(metavar="X=COLUMN", help="Like --sd, for the standard error of X.")
    ] = None
    totals: Annotated[
        list[str] | None, Option(metavar="X", help="With --count, X is a sum and not a mean.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="This column is no objective and groups nothing.")
    ] = None
    metric: Annotated[
        str | None,
        Option(metavar="COLUMN", help="In a long table, the column that says what a row measures."),
    ] = None
    value: Annotated[str | None, Option(metavar="COLUMN", help="In a long table, the measurements.")] = None
    failed: Annotated[
        list[str] | None,
        Option(
            metavar="X=VALUE", help="The value of an empty or infinite cell of X, such as a run that crashed."
        ),
    ] = None

    def request(self, objectives: Sequence[str] | None) -> dict[str, Any]:
        """The fields of a `Request`."""
        sds, failed = _pairs(self.sd, "--sd"), _pairs(self.failed, "--failed")
        ses = _pairs(self.se, "--se")
        if "" in failed:
            if objectives is None:
                raise ValueError("--failed takes pairs such as accuracy=0, unless --objectives is given")
            failed = dict.fromkeys(objectives, failed.pop("")) | failed
        try:
            values = {name: float(value) for name, value in failed.items()}
        except ValueError:
            raise ValueError(
                f"--failed takes pairs such as accuracy=0.5; got {','.join(self.failed or ())!r}"
            ) from None
        return {
            "block": ",".join(dict.fromkeys(self.block or ())) or None,
            "unit": ",".join(dict.fromkeys(self.unit or ())) or None,
            "folds": self.folds,
            "count": self.count,
            "se": ses[""] if list(ses) == [""] else ses,
            "totals": [name for text in self.totals or () for name in split(text, "--totals")],
            "ignore": ",".join(self.ignore or ()),
            "sd": sds[""] if list(sds) == [""] else sds,
            "metric": self.metric,
            "value": self.value,
            "failed": values,
        }


def _pairs(texts: list[str] | None, flag: str) -> dict[str, str]:
    """The NAME=ITEM pairs of a flag that may be repeated. An item with no name comes under ""."""
    found: dict[str, str] = {}
    for name, value in (pair for text in texts or () for pair in pairs(text, flag)):
        if found.setdefault(name, value) != value:
            raise ValueError(f"{flag} takes one pair X=… for each objective X; got {','.join(texts or ())!r}")
    return found


def names_in(*flags: str | list[str] | None) -> list[str]:
    """Whatever may be the name of a column in some flags: each item, and the NAME of each pair."""
    names = []
    for given in flags:
        for text in [given] if isinstance(given, str) else given or ():
            with suppress(ValueError):  # The flag's own parser will say what is wrong.
                names += [*split(text, ""), *(name for name, _ in pairs(text, ""))]
    return names
