"""What a caller wants from a table, and how names are matched."""

import math
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from paretoopt.text import listing, printable

MAX_ARMS = 1_000
MAX_OBJECTIVES = 32

_UNSEEN = re.compile(r"[\0\u200b\ufeff]|\x1b\[[0-9;]*m")
_QUOTED = r' *"(?:[^"]|"")*" *'
_SIDE = re.compile(rf"({_QUOTED}|[^,=\n]*)([,=\n])")
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,](?!000$)0+")
"""1.000 is left alone, as it may be a thousand."""
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---", " *")


@dataclass(frozen=True)
class Layout:
    """How a file is written. Whatever is None is worked out from the file.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     written = (path := pathlib.Path(folder, "trial.csv")).write_text("arm;gain\\nold;1,250\\n")
        ...     po.tables.read_table(path, po.tables.Request(), po.tables.Layout(decimal=",")).values.tolist()
        [[1.25]]
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Counted from 1, as a spreadsheet does. 0 says that there is no header."""
    skip_rows: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Request:
    """Which columns to read.

    Examples:
        >>> po.tables.Request(arm="drug", objectives=["gain", "cost"]).names
        ['gain', 'cost', 'drug']
    """

    arm: str | Sequence[str] | None = None
    """A column, or several as a list or with commas: an arm is then a combination."""
    objectives: Sequence[str] | None = None
    weights: str | None = None
    ids: str | None = None
    one_row_an_arm: bool = False
    """A table of means: it needs no arm column, and an arm may not come twice."""
    independent_rows: bool = False
    """A finished table of samples: it is searched for signs that its rows are something else."""
    max_arms: int = MAX_ARMS
    block: str | Sequence[str] | None = None
    unit: str | Sequence[str] | None = None
    """An arm's rows that share its value are one sample."""
    folds: int | None = None
    """The blocks, or the samples that a row sums up, are folds of cross-validations with so many each.

    0 says that they are not, whatever their column is called.
    """
    count: str | int | None = None
    """How many samples a row sums up: a column or, where none has that name, a number."""
    sd: Mapping[str, str] | str = field(default_factory=dict)
    """For each objective the column of its standard deviation, or the one column of the only objective."""
    se: Mapping[str, str] | str = field(default_factory=dict)
    """The same for the standard error of its mean."""
    totals: Sequence[str] = ()
    """The objectives whose cells are sums, and not means, of `count` samples."""
    ignore: str | Sequence[str] = ()
    """The columns that are no objectives and group nothing."""
    metric: str | None = None
    value: str | None = None
    """In a long table, `metric` says what each row's `value` measures, and `objectives` are among those."""
    failed: Mapping[str, float] = field(default_factory=dict)
    """The value of an empty or infinite cell, by objective."""
    mentioned: Sequence[str] = ()
    """The names in other arguments, such as `minimize`. A column that is named is meant as an objective."""
    guardrails: Sequence[str] = ()
    """The same for the columns that are read for a limit, which --objectives need not list."""

    def __post_init__(self) -> None:
        if (self.metric is None) != (self.value is None):
            raise ValueError("a long table needs both --metric and --value")
        for option, given in (("--sd", self.sd), ("--se", self.se), ("--totals", self.totals)):
            if given and self.count is None:
                raise ValueError(
                    f"{option} needs --count, which says how many samples a row sums up: a column or a number"
                )
        if isinstance(self.count, int) and self.count < 1:
            raise ValueError(f"--count is a column, or a whole number from 1; got {self.count}")
        if self.folds is not None and (self.folds < 0 or self.folds == 1):
            raise ValueError(f"--folds is 2 or more, or 0 for blocks that are no folds; got {self.folds}")
        if self.folds and self.block is None and self.count is None:
            raise ValueError("--folds needs --block, the column that names each row's fold")
        if self.failed and self.count is not None:
            raise ValueError("--failed is the value of one run, so it cannot fill a row of summaries")
        if not all(map(math.isfinite, self.failed.values())):
            raise ValueError("--failed needs finite numbers")

    @property
    def measured(self) -> Sequence[str]:
        """The columns of measurements that are asked for by name."""
        return self.objectives or () if self.value is None else [self.value]

    @property
    def names(self) -> list[str]:
        """Every column asked for by name."""
        names = [*self.measured, self.weights, self.ids, self.metric]
        names += [self.count] if isinstance(self.count, str) else []
        for label in (self.arm, self.block, self.unit):
            names += [label] if isinstance(label, str) else label or ()
        return [name for name in names if name]


def tidy(text: str) -> str:
    """A name as typed, without the differences that nobody can see.

    Examples:
        >>> po.tables.tidy(" gain\\u200b ")
        'gain'
    """
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text).strip()).replace("\xa0", " ")


def whole(name: str) -> str:
    """A name without the `.0` that a whole number may have. 3.10 and 007 stay as they are."""
    parts = _WHOLE.fullmatch(name)
    return parts[1] if parts else name


def fold(name: str) -> str:
    """What two spellings of one name have in common: `Mean_time` and `mean time` fold alike."""
    return re.sub(r"^[#']|[\s_-]", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `userID` and `user_id` both give user and id."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def gist(name: str) -> str:
    """What is left of a name without its case, spaces and typography: a slip of the hand keeps it."""
    return unicodedata.normalize("NFKC", name).casefold().translate(_TYPOGRAPHY).rstrip(".")


def matches(name: str, names: Sequence[str]) -> list[int]:
    """The positions of `name` in `names`: of the exact spelling if it is there, else of any spelling."""
    exact = [i for i, other in enumerate(names) if other == tidy(name)]
    return exact or [i for i, other in enumerate(names) if other and fold(other) == fold(name)]


def position(name: str, names: Sequence[str], flag: str, noun: str = "objectives") -> int:
    """Where the name that a flag gives stands among some names.

    Examples:
        >>> po.tables.position("mean time", ["gain", "Mean_time"], "--minimize")
        1
    """
    found = matches(name, names)
    if len(found) != 1:
        raise ValueError(f"{flag} names {name!r}, but the {noun} are {listing(names)}")
    return found[0]


def arm_named(name: str, arms: Sequence[str]) -> int:
    """The position of a study's arm, as typed or as `ask` or `export` wrote it. A near miss is refused.

    Examples:
        >>> po.tables.arm_named("20.0", ["10", "20"])  # As a spreadsheet may save it.
        1
    """
    for spell in (str, tidy, "'{}".format, printable):
        spelled = [spell(arm) for arm in arms]
        if spelled.count(name) == 1:
            return spelled.index(name)
    if (numbers := list(map(whole, arms))).count(whole(name)) == 1:
        return numbers.index(whole(name))
    alike = [arm for arm in arms if gist(arm) == gist(name)]
    advice = f"Did you mean {alike[0]!r}?" if alike else f"Its arms are {listing(arms)}"
    raise ValueError(f"the study has no arm {name!r}. {advice}")


def split(text: str, flag: str) -> list[str]:
    """The items of a list with commas. An item, or a side of NAME=ITEM, may be in double quotes.

    Examples:
        >>> po.tables.split('gain, "cost, net"', "--objectives")
        ['gain', 'cost, net']
    """
    return ["=".join(sides).strip() for sides in _items(text, flag)]


def pairs(text: str, flag: str) -> list[tuple[str, str]]:
    """The NAME=ITEM pairs of a list with commas. An item with no name comes with "".

    Examples:
        >>> po.tables.pairs("gain=2, 0.5", "--sigma")
        [('gain', '2'), ('', '0.5')]
    """
    return [("=".join(sides[:-1]).strip(), sides[-1].strip()) for sides in _items(text, flag)]


def _items(text: str, flag: str) -> list[list[str]]:
    """Each item of a list, cut at the equals signs that are not in quotes."""
    items: list[list[str]] = [[]]
    for side, end in _SIDE.findall(text.rstrip("\r\n") + ","):
        items[-1].append(unquoted(side))
        if end != "=":
            items.append([])
    if not all("=".join(sides).strip() for sides in items[:-1]):
        raise ValueError(f"{flag} has an empty item in {text!r}")
    return items[:-1]


def unquoted(text: str) -> str:
    """A name without the double quotes around it, if it has them."""
    return text.strip()[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, text) else text


def flag(option: str, items: Sequence[str | tuple[str, str]]) -> str:
    """An option with a list of names or of pairs, as it would be typed in a shell."""

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"' if re.search(r'[,="\n]', name) else name

    texts = [quoted(item) if isinstance(item, str) else "=".join(map(quoted, item)) for item in items]
    return f"{option} {shlex.quote(','.join(texts))}"
