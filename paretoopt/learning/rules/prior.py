"""The price of a prior under which only a few arms move."""

import math

import numpy as np

from paretoopt_solvers.arrays import Floats

WIDTHS = 8
"""An arm's prior is worth ρ = 1, 4, …, 4⁷ samples, each as likely."""


def subset_cost(size: int, among: int) -> float:
    """−ln of the prior weight of one subset. Its size s has the weight 1/(s(s+1)), the last what is left."""
    subsets = math.lgamma(among + 1) - math.lgamma(size + 1) - math.lgamma(among - size + 1)
    return subsets + math.log(size * (size + 1) if size < among else among)


def prior_samples(counts: Floats, entries: Floats, stake: float) -> Floats:
    """Each arm's ρ that loses least: (entries/2)·ln(1 + N/ρ) in penalty, and ρ/(N + ρ) of about `stake`."""
    rho = 4.0 ** np.arange(WIDTHS)[:, None]
    losses = entries / 2 * np.log1p(counts / rho) + stake * rho / np.maximum(counts, 1.0)
    return rho[losses.argmin(axis=0), 0]
