"""The linear program of T*'s planes G, and the lower bound that its dual proves.

least Σ n  with  G·n ≥ 1, n ≥ 0,      and      most Σ q  with  Gᵀ·q ≤ 1, q ≥ 0.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from paretoopt.complexity.interior import interior_solution
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.task import SolverError

FEW_ARMS = 100
"""Up to this many, the simplex method is the faster, and its witness has no more planes than arms."""


class Mixture(NamedTuple):
    bound: float
    """1 / max_k Σ_j shares[j]·G_jk, computed as written. No counts that meet the planes sum to less."""
    shares: Floats
    counts: Floats
    """Counts that meet the planes, with a sum near the bound."""


def best_mixture(planes: Any, rtol: float) -> Mixture:
    """Solve the program to within `rtol`, or as far as rounding allows. No plane may be all zeros."""
    from scipy.sparse import csr_array

    if planes.shape[1] <= FEW_ARMS:
        planes = planes if isinstance(planes, np.ndarray) else planes.toarray()
        shares, counts = _vertex(planes)
    else:
        shares, counts = interior_solution(csr_array(planes), rtol)
    shares = shares / shares.sum()
    return Mixture(float(1 / (shares @ planes).max()), shares, counts)


def _vertex(planes: Floats) -> tuple[Floats, Floats]:
    """A multiple of q, and n. The solver is given the dual, and n are its multipliers."""
    from scipy.optimize import linprog
    from scipy.sparse import csc_array

    tops, limits = planes.max(axis=1), np.ones(planes.shape[1])
    loads = csc_array((planes / tops[:, None]).T)
    unit = 0.01 / tops.min()
    for method, tolerance in (("highs-ds", 1e-10), ("highs-ipm", 1e-9), ("highs-ds", 1e-7)):
        options = {f"{side}_feasibility_tolerance": tolerance for side in ("primal", "dual")}
        options["presolve"] = False
        result = linprog(-1 / (tops * unit), loads, limits, method=method, options=options)
        if result.success:
            return np.maximum(result.x, 0.0) / tops, np.maximum(-result.ineqlin.marginals, 0) * unit
    raise SolverError(f"the linear program for T* failed: {result.message}")
