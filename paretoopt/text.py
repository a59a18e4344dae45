"""Numbers, names and tables as text for people. The command loads this even for --help, so it is light."""

import math
from collections.abc import Callable, Iterable, Sequence


def printable(text: str) -> str:
    """Text from a user's file, with line breaks and terminal codes spelled out.

    Examples:
        >>> print(po.text.printable("two\\nlines"))
        two\\nlines
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def figure(value: float, digits: int = 4) -> str:
    """A number for reading: large ones in full, the others to a few digits.

    Examples:
        >>> po.text.figure(3.14159), po.text.figure(31415.9)
        ('3.142', '31,416')
    """
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def rounded(value: float) -> str:
    """An estimate of a count, to two digits.

    Examples:
        >>> po.text.rounded(12345)
        '12,000'
    """
    return f"{float(f'{value:.2g}'):,.0f}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the plural unless it is 1.

    Examples:
        >>> po.text.counted(1, "arm"), po.text.counted(1200, "sample")
        ('1 arm', '1,200 samples')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], most: int = 30) -> str:
    """Names for a sentence: the first `most` of them, or "none".

    Examples:
        >>> po.text.listed(["a", "b", "c", "d"], most=2)
        'a, b and 2 more'
    """
    shown = ", ".join(names[:most]) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def format_for(values: Iterable[float]) -> Callable[[float], str]:
    """One format for a column, with enough digits to tell its values apart, even on a large offset.

    Examples:
        >>> show = po.text.format_for([1000.1, 1000.4])
        >>> show(1000.1)
        '1,000.100'
    """
    finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
    largest = max(map(abs, finite)) or 1.0
    place = math.floor(math.log10(max(finite) - min(finite) or largest)) - 2
    digits = min(math.floor(math.log10(largest)) - place, 15)
    style = f",.{max(-place, 0)}f" if place > -10 and largest < 1e15 else f".{max(digits, 2)}e"
    return lambda value: "-" if math.isnan(value) else format(value, style)


def tabulated(columns: Sequence[tuple[str, Iterable[str]]], left: int = 1) -> str:
    """Titled columns, the first `left` of them flush left. No cell is cut or wrapped.

    Examples:
        >>> print(po.text.tabulated([("arm", ["old", "new"]), ("samples", ["8", "12"])]))
        arm  samples
        ---  -------
        old        8
        new       12
    """
    from rich.cells import cell_len

    padded = []
    for c, (title, cells) in enumerate(columns):
        texts = [printable(text) for text in (title, *cells)]
        width = max(map(cell_len, texts))
        texts.insert(1, "-" * width)
        gaps = [" " * (width - cell_len(text)) for text in texts]
        padded.append([t + gap if c < left else gap + t for t, gap in zip(texts, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def joined(lines: Iterable[str]) -> str:
    """Lines as one text, in which no name can start a line of its own.

    Examples:
        >>> print(po.text.joined(["one", "two\\nthree"]))
        one
        two\\nthree
    """
    return "\n".join(map(printable, lines))


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names for an error message: the first `most` of them, quoted and cut to 40 characters.

    Examples:
        >>> print(po.text.listing(["a", "b", "c"], most=2))
        'a', 'b' and 1 more
    """
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def spans(rows: Sequence[int], most: int = 20) -> str:
    """Increasing row numbers as --skip-rows takes them, such as 2,40-45.

    Examples:
        >>> po.text.spans([2, 40, 41, 42])
        '2,40-42'
    """
    runs: list[list[int]] = []
    for row in rows:
        if runs and runs[-1][1] == row - 1:
            runs[-1][1] = row
        else:
            runs.append([row, row])
    shown = ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs[:most])
    return shown if len(runs) <= most else f"{shown},…"


def all_such(rows: Sequence[int]) -> str:
    """The end of a refusal that has named the first of these rows.

    Examples:
        >>> po.text.all_such([2, 3, 7])
        '. There are 3 such rows: 2-3,7'
    """
    return f". There are {len(rows):,} such rows: {spans(rows)}" if len(rows) > 1 else ""
