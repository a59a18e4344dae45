"""The differences between arms, in words."""

import math
from collections.abc import Callable

from paretoopt.learning.differences import FEW_ARMS, Scale
from paretoopt.learning.result import Result
from paretoopt.reports.words import arm_word, names_of
from paretoopt.text import joined, tabulated
from paretoopt_solvers.arrays import Ints


def differences_text(result: Result) -> str:
    """A sentence for each pair of a few arms; for many, a table with each arm beside its rival."""
    differences, arms = result._differences, names_of(result)[0]
    a, b = differences.shown()
    if not len(a):
        return ""
    if len(arms) <= FEW_ARMS:
        leads = [
            f"  {scale}: {lead}"
            for pair in lead_sentences(result, a, b, len(arms) > 2)
            for scale, lead in pair
        ]
        return joined([f"Differences, with {together(result)}:", *leads])
    gaps, low, high = differences.between(a, b)
    columns = [("arm", [arms[k] for k in a]), ("rival", [arms[k] for k in b])]
    for c, scale in enumerate(differences.scales):
        cells = [_cell(*entry, scale) for entry in zip(gaps[:, c], low[:, c], high[:, c], strict=True)]
        columns.append((f"{scale.name}{', in points' * scale.is_rate}", cells))
    return f"Each arm less the rival that decides it, with {together(result)}:\n{tabulated(columns, left=2)}"


def together(result: Result) -> str:
    return f"intervals that all hold together at {100 * (1 - result.delta):.12g}%"


def lead_sentences(result: Result, a: Ints, b: Ints, name_both: bool) -> list[list[tuple[str, str]]]:
    """For each pair of arms, the name of each scale and who leads in it."""
    differences = result._differences
    gaps, low, high = differences.between(a, b)
    sure = (low > 0) | (high < 0) | differences.certified(a, b, gaps)
    sentences = []
    for n, pair in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        names = [arm_word(result, k) for k in pair]
        entries = zip(differences.scales, gaps[n], low[n], high[n], sure[n], strict=True)
        sentences.append(
            [(_title(scale), _lead(names, name_both, scale, *entry)) for scale, *entry in entries]
        )
    return sentences


def _title(scale: Scale) -> str:
    return scale.name if isinstance(scale.name, str) else f"objective {scale.name}"


def _lead(
    pair: list[str], name_both: bool, scale: Scale, gap: float, low: float, high: float, sure: bool
) -> str:
    """Such as `gate_30 leads by 0.82 points (0.31 to 1.33)`. Where lower is better, the lower arm leads."""
    if math.isnan(gap):
        return f"{pair[0]} and {pair[1]} cannot be compared"
    if gap == 0:
        return f"{pair[0]} and {pair[1]} are level {_interval(low, high, _format(gap, low, high, scale))}"
    leader, other = pair if gap * (scale.sign or 1) > 0 else pair[::-1]
    if gap < 0:
        gap, low, high = -gap, -high, -low
    show = _format(gap, low, high, scale)
    verb = ("leads" if sure else "may lead") + f" {other}" * name_both
    return f"{leader} {verb} by {show(gap)}{' points' * scale.is_rate} {_interval(low, high, show)}"


def _cell(gap: float, low: float, high: float, scale: Scale) -> str:
    show = _format(gap, low, high, scale)
    return "-" if math.isnan(gap) else f"{'+' * bool(gap > 0)}{show(gap)} {_interval(low, high, show)}"


def _interval(low: float, high: float, show: Callable[[float], str]) -> str:
    return "(no interval)" if math.isinf(high - low) else f"({show(low)} to {show(high)})"


def _format(gap: float, low: float, high: float, scale: Scale) -> Callable[[float], str]:
    """To two digits of the interval's half-width, and at most six of the difference.

    An end that would round to 0 gets up to two more, since its sign is the finding.
    """
    unit = 100.0 if scale.is_rate else 1.0
    radius = (high - low) / 2 if math.isfinite(high - low) else abs(gap) / 10
    size = unit * max(radius, 1e-4 * abs(gap))
    decimals = 1 - math.floor(math.log10(size)) if size > 1e-300 else 0
    nearest = unit * min(abs(low), abs(high))
    decimals += next((more for more in range(3) if round(nearest, decimals + more)), 0)
    style = f",.{max(decimals, 0)}f" if -12 < decimals < 10 else ".3g"
    return lambda value: format(unit * value + 0.0, style)
