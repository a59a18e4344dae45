"""Which failures look like one fault. A report groups crashes by this, and shrinking keeps to it.

A kind is the check, a crash's cause, and whether a wrong value is too high or too low, 0 or infinite.
Shrinking also brings in no tie and no weight of 0, which might show another fault.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from paretoopt.verification.replies import raised_at
from paretoopt.verification.report import Failure

MAX_CAUSES = 5


def kind_of(failure: Failure) -> str:
    """The check and the way in which it failed, with no numbers."""
    if failure.check == "crash":
        return f"{type(failure.got).__name__} at {raised_at(failure.got)}"
    if failure.check != "value":
        return failure.check + ": " + re.split(r"[-\d\[(]|inf", failure.message)[0]
    side = "high" if failure.got > (failure.expected or 0) else "low"
    return f"value: too {side}, {_magnitude(failure.got)} for {_magnitude(failure.expected)}"


def _magnitude(value: float | None) -> str:
    if value is None:
        return "unknown"
    return "negative" if value < 0 else "0" if value == 0 else "inf" if value == math.inf else "positive"


def degeneracies(failure: Failure) -> set[str]:
    """What is special in a case. Many oracles have a fault of its own for each of these."""
    assert failure.weights is not None
    special = {
        "a weight of 0": not failure.weights.all(),
        "a tie": (np.diff(np.sort(failure.means, axis=0), axis=0) == 0).any(),
    }
    return {name for name, present in special.items() if present}


def most_telling(failures: Sequence[Failure]) -> Failure:
    """The plainest wrong value where the right one is ordinary, or the plainest of the commonest kind."""
    ordinary = [f for f in failures if f.check == "value" and _magnitude(f.expected) == "positive"]
    kind = Counter(map(kind_of, failures)).most_common(1)[0][0]
    alike = [failure for failure in failures if kind_of(failure) == kind]
    return min(ordinary or alike, key=lambda failure: (len(degeneracies(failure)), failure.means.size))


def crash_notes(failures: Sequence[Failure]) -> list[str]:
    """A line for each cause of a crash, the commonest first, with the message of its first case."""
    crashes = [failure for failure in failures if failure.check == "crash"]
    causes = Counter(map(kind_of, crashes))
    first = {kind_of(failure): failure for failure in reversed(crashes)}
    notes = []
    for cause, times in causes.most_common(MAX_CAUSES):
        said = " ".join(str(first[cause].got).split())
        notes.append(f"Crashed {times:,}: {cause}" + (f": {said:.200}" if said else ""))
    if len(causes) > MAX_CAUSES:
        notes.append(f"Crashed for {len(causes) - MAX_CAUSES:,} more causes")
    return notes
