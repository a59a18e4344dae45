"""A result's differences, for people and for programs."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from paretoopt.cli.output import print_table, say

if TYPE_CHECKING:
    from paretoopt.learning.differences import Scale
    from paretoopt.learning.result import Result


def differences_json(result: "Result") -> dict[str, Any]:
    """The rows of `Result.differences`, and the position of each arm's rival."""
    columns = result._differences.columns(result.arms)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {
        "differences": rows,
        "rivals": [None if k < 0 else k for k in result._differences.rivals.tolist()],
    }


def print_differences(result: "Result") -> None:
    """A sentence for each pair of a few arms; for many, a table with each arm beside its rival."""
    from paretoopt.learning.differences import FEW_ARMS

    differences, arms = result._differences, result.arms or ()
    a, b = differences.shown()
    if not len(a):
        return
    gaps, low, high = differences.between(a, b)
    together = f"intervals that all hold together at {100 * (1 - result.delta):.12g}%"
    if len(arms) <= FEW_ARMS:
        say(f"Differences, with {together}:")
        for n, pair in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            for c, scale in enumerate(differences.scales):
                names = [arms[k] for k in pair]
                say(
                    f"  {scale.name}: {_lead(names, gaps[n, c], low[n, c], high[n, c], scale, len(arms) > 2)}"
                )
    else:
        say(f"Each arm less the rival that decides it, with {together}:")
        columns = [("arm", [arms[k] for k in a]), ("rival", [arms[k] for k in b])]
        for c, scale in enumerate(differences.scales):
            cells = [_cell(*entry, scale) for entry in zip(gaps[:, c], low[:, c], high[:, c], strict=True)]
            columns.append((f"{scale.name}{', in points' * scale.is_rate}", cells))
        print_table(columns, left=2)
    say()


def _lead(pair: list[str], gap: float, low: float, high: float, scale: "Scale", name_both: bool) -> str:
    """Such as `gate_30 leads by 0.82 points (0.31 to 1.33)`. Where lower is better, the lower arm leads."""
    if math.isnan(gap):
        return f"{pair[0]} and {pair[1]} cannot be compared"
    if gap == 0:
        return f"{pair[0]} and {pair[1]} are level {_interval(low, high, _format(gap, low, high, scale))}"
    leader, other = pair if gap * (scale.sign or 1) > 0 else pair[::-1]
    if gap < 0:
        gap, low, high = -gap, -high, -low
    show = _format(gap, low, high, scale)
    verb = ("leads" if low > 0 else "may lead") + f" {other}" * name_both
    return f"{leader} {verb} by {show(gap)}{' points' * scale.is_rate} {_interval(low, high, show)}"


def _cell(gap: float, low: float, high: float, scale: "Scale") -> str:
    show = _format(gap, low, high, scale)
    return "-" if math.isnan(gap) else f"{'+' * bool(gap > 0)}{show(gap)} {_interval(low, high, show)}"


def _interval(low: float, high: float, show: Callable[[float], str]) -> str:
    return "(no interval)" if math.isinf(high - low) else f"({show(low)} to {show(high)})"


def _format(gap: float, low: float, high: float, scale: "Scale") -> Callable[[float], str]:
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
