"""Oracles that take weights on the simplex, as the papers state the best response."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable

import numpy as np

from paretoopt.verification.replies import Fault, Function, Reply, ask
from paretoopt.verification.setting import Case
from paretoopt_solvers.arrays import Floats

PROBES = 12
"""On how many cases an oracle is tried, to see which weights it takes."""


def on_simplex(weights: Floats) -> Floats:
    """The shares of these weights; equal ones if all are 0."""
    return weights / weights.sum() if weights.any() else np.full(weights.shape, 1 / weights.size)


def ask_on_simplex(function: Function, means: Floats, weights: Floats) -> Reply:
    """The reply at the shares of some weights that are not all 0, with its value scaled to them."""
    if math.isclose(weights.sum(), 1.0, rel_tol=1e-14):
        return ask(function, means, weights)
    reply = ask(function, means, on_simplex(weights))
    return reply._replace(value=reply.value * weights.sum())


class OffSimplex(enum.Enum):
    """What an oracle does with weights whose sum is not 1. The value is the note that a report gets."""

    SCALES = ""
    REFUSES = "Weights: they sum to 1, as the oracle refuses any that are not on the simplex"
    ERRS = (
        "Hint: its value does not scale with the weights. If it is meant only for weights on the simplex, "
        "which sum to 1, pass simplex=True (--simplex)"
    )


def off_simplex(function: Function, cases: Iterable[Case]) -> OffSimplex:
    """Compare its replies to weights that sum to 1 with those to four times these weights."""
    seen = set()
    for means, weights, _ in cases:
        shares = on_simplex(weights)
        value = _value(function, means, shares)
        if value is None or not 1e-12 < value < math.inf:  # Anything less may be the rounding of 0.
            continue
        scaled = _value(function, means, 4 * shares)
        if scaled is not None and math.isclose(scaled, 4 * value, rel_tol=0.01):
            return OffSimplex.SCALES
        seen.add(OffSimplex.REFUSES if scaled is None else OffSimplex.ERRS)
    return OffSimplex.ERRS if OffSimplex.ERRS in seen else next(iter(seen), OffSimplex.SCALES)


def _value(function: Function, means: Floats, weights: Floats) -> float | None:
    try:
        return ask(function, means, weights).value
    except Fault:
        return None
