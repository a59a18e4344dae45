"""Choose plays that give the sources what they need, where an action may measure several. It is policy."""

from __future__ import annotations

import numpy as np

from paretoopt.learning.sources import Sources
from paretoopt.model.shares import AllowedShares
from paretoopt_solvers.arrays import Bools, Floats, Ints

STEPS = 10
"""Steps of the multiplicative algorithm for optimal designs, in one call of `cheapest_plays`."""
TANGENTS = 2.0 ** np.array([-4, -3, -2, -1, -0.25, 0.25, 1, 2, 4])
"""The multiples of a wish at which `steered` takes its cost exactly."""
CATCH_UP = 0.25
"""To mend the shares, a block may raise the plays by this share."""
GOLDEN = (5**0.5 - 1) / 2
"""Its multiples fall evenly on the unit interval."""


def cheapest_plays(sources: Sources, pulls: Floats, prices: Floats, start: Floats) -> Floats:
    """About the plays n that minimise Σ pulls/N + Σ price·n, where N counts the results of each source.

    `prices` are those of the sources, in any unit. An action that is 0 in `start` stays so, unless each
    source has its own. One that costs a hundred times what it is worth loses nine tenths at each step.
    """
    if sources.one_to_one:
        return np.sqrt(pulls / prices)
    plays, action_prices = start, sources.action_prices * (prices.min() / sources.prices.min())
    for _ in range(STEPS):
        counts = np.maximum(sources.weights(plays), 1e-100)
        plays = plays * np.sqrt(sources.by_action(pulls / counts / counts) / action_prices)
    return plays


def covering(sources: Sources, plays: Floats, needed: Bools, available: Bools) -> Floats:
    """These plays and a few cheap ones more, so that each needed source has a result (a greedy cover)."""
    if sources.one_to_one:
        return np.maximum(plays, needed)
    plays, missing = plays.copy(), needed & (sources.by_source(plays) < 1)
    while missing.any():
        action = (available * sources.by_action(missing) / sources.action_prices).argmax()
        plays[action] = max(plays[action], 1.0)
        missing[sources.slots[sources.starts[action] : sources.starts[action + 1]]] = False
    return plays


def systematic(wishes: Floats, turn: int) -> Floats:
    """Whole plays with about the same total, even if each action's wish is a small fraction of one."""
    return np.diff(np.floor(wishes.cumsum() + turn * GOLDEN % 1), prepend=0.0)


def steered(allowed: AllowedShares, prices: Floats, plays: Ints, wishes: Floats) -> Floats:
    """The block that is most like the wishes, among those after which all the plays have allowed shares.

    Wishes x are what minimises Σ price·(x²/u + u) over blocks u, so the same is minimised here, with tangents
    for x²/u. An action keeps its first play, since a bet may need it. Shares that are far off are mended
    over several blocks.
    """
    from scipy.sparse import coo_array

    size, total, wished = len(plays), plays.sum() + wishes.sum(), np.flatnonzero(wishes)
    # Plays of a barred action may have been told. They cannot be undone, so they are left out.
    least = (plays + np.minimum(wishes, 1.0)) * (allowed.centre > 0)
    # The variables are the plays after the block, and a bound t on each x²/u. At u = ratio·x the tangent says
    # that t + u/ratio² ≥ 2x/ratio.
    which, ratios = np.arange(len(wished)).repeat(len(TANGENTS)), np.tile(TANGENTS, len(wished))
    actions, lines = wished[which], size + np.arange(len(which))
    values = np.concatenate([np.ones(size), ratios**-2, np.ones(len(which))])
    rows = coo_array((-values, (np.r_[:size, lines, lines], np.r_[:size, actions, size + which])))
    limits = -np.append(least, 2 * wishes[actions] / ratios + plays[actions] / ratios**2) / total
    cost = np.append(prices, prices[wished]) / prices.max()
    after = allowed.minimize(cost, rows, limits, scaled=True).plays * total
    block = np.maximum(after - plays, 0.0).round(4)
    longest = max(2 * wishes.sum(), CATCH_UP * plays.sum())
    return np.maximum(block * min(longest / block.sum(), 1.0), np.minimum(wishes, 1.0))
