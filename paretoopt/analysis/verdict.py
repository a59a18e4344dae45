"""What a region settles about a question."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from paretoopt.learning.facts import Fact
from paretoopt.learning.result import Claim
from paretoopt_solvers.arrays import Ints


@dataclass(frozen=True, eq=False)
class Verdict:
    """The fields are those of a `Result`."""

    answer: Hashable
    open: tuple[Claim, ...]
    """Empty if the answer is settled."""
    facts: tuple[Fact, ...]
    rivals: Ints
    status: tuple[str, ...] | None = None
