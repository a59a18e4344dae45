"""What a check returns when it fires."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from paretoopt.notes.column import Finding
from paretoopt_solvers.arrays import Ints

EVERY_ARM = np.empty(0, np.int64)
"""The arms of a finding that only all of them together show."""


@dataclass(frozen=True, eq=False)
class Regrouping:
    """What was seen, and the groups of rows under which a claim must also hold."""

    finding: Finding
    outcome: str
    """What follows, as words after "so"."""
    labels: Ints
    """Of each row's group."""
    strata: bool = False
    """Whether the arms are compared within the groups. If not, the groups are the samples."""
