"""Preference cones: matrices W such that a beats b when W(a−b) ≥ 0 and W(a−b) ≠ 0."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from paretoopt.inputs import as_floats, as_names, is_frame, position_of
from paretoopt_solvers.arrays import Floats


def as_cone(cone: Any) -> Any:
    """A matrix; or its columns by name, from a data frame or a mapping."""
    names = list(cone.columns if is_frame(cone) else cone if isinstance(cone, Mapping) else ())
    if names and all(isinstance(name, str) for name in names):
        columns = as_floats([cone[name] for name in as_names(names, "columns of cone")[1] or ()], "cone")
        return dict(zip(names, as_cone(columns.T).T, strict=True))
    matrix = as_floats(cone, "cone")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"cone must be a matrix with a column for each objective; got shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError(f"cone must be finite; row {np.isfinite(matrix).all(axis=1).argmin()} is not")
    if not matrix.any(axis=1).all():
        raise ValueError(f"row {matrix.any(axis=1).argmin()} of cone is all zeros, so it compares nothing")
    matrix.setflags(write=False)
    return matrix


def cone_from_angle(degrees: float) -> Floats:
    """The cone in two objectives that opens this wide around the diagonal.

    90 is the usual order. A wider cone lets more arms dominate, so the front shrinks.

    Examples:
        >>> means = np.array([[5, 0], [0, 1]])  # Under a wide cone, a large lead makes up for a small loss.
        >>> [po.ParetoFront(cone=po.cone_from_angle(degrees)).answer(means) for degrees in (90, 150)]
        [(0, 1), (0,)]
    """
    if isinstance(degrees, bool) or not isinstance(degrees, Real) or not 0 < float(degrees) < 180:
        raise ValueError(f"the angle must lie strictly between 0 and 180 degrees; got {degrees!r}")
    tilt = math.radians(float(degrees) - 90) / 2
    return np.array([[math.cos(tilt), math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])


def cone_from_tradeoffs(objectives: Any, worth: Mapping[tuple[Any, Any], tuple[float, float]]) -> Floats:
    """The cone in which a beats b if every weighting of the objectives within some bounds prefers it.

    Args:
        objectives: Their number, or their names.
        worth: For a pair (x, y), the bounds (low, high) on how many units of y one unit of x is worth.
            `low` may be 0 and `high` infinite.

    Returns:
        The extreme weightings, one a row, each summing to 1.

    Examples:
        >>> cone = po.cone_from_tradeoffs(["gain", "speed"], {("gain", "speed"): (1, 3)})
        >>> sorted(cone.round(6).tolist())
        [[0.5, 0.5], [0.75, 0.25]]
    """
    count, names = as_names(objectives, "objectives")
    rays, cuts = list(np.eye(count)), list(np.eye(count))
    for pair, bounds in worth.items():
        if not isinstance(pair, tuple) or len(pair) != 2 or np.shape(bounds) != (2,):
            raise ValueError(f"worth must map pairs of objectives to (low, high); got {pair!r}: {bounds!r}")
        x, y = (np.eye(count)[position_of(key, count, names, "worth")] for key in pair)
        low, high = as_floats(bounds, "worth")
        if (x == y).all() or not (0 <= low <= high and low < math.inf):
            raise ValueError(f"worth needs two objectives and 0 ≤ low ≤ high; got {pair!r}: {bounds!r}")
        for cut in [x - low * y] + ([high * y - x] if high < math.inf else []):
            rays = _cut(rays, cuts, cut)
            cuts.append(cut)
    if not rays:
        raise ValueError("the bounds in worth contradict each other: no weighting satisfies them all")
    return np.array(sorted(map(tuple, rays), reverse=True))


def _cut(rays: list[Floats], cuts: list[Floats], cut: Floats) -> list[Floats]:
    """One step of the double description method: the extreme rays once cut·w ≥ 0 joins the cuts."""

    def side(normal: Floats, ray: Floats) -> float:
        return float(normal @ ray) if abs(normal @ ray) > 1e-12 * (np.abs(normal) @ ray) else 0.0

    tight = [{n for n, normal in enumerate(cuts) if side(normal, ray) == 0} for ray in rays]
    sides = [side(cut, ray) for ray in rays]
    kept = [ray for ray, value in zip(rays, sides, strict=True) if value >= 0]
    for a, b in np.ndindex(len(rays), len(rays)):
        if sides[a] > 0 > sides[b] and sum(tight[a] & tight[b] <= other for other in tight) == 2:
            ray = sides[a] * rays[b] - sides[b] * rays[a]
            kept.append(ray / ray.sum())
    return kept
