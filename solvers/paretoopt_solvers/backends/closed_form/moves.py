"""For each arm, the cheapest way to make the answer wrong about it, kept as the few arms that move."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.addition import add, cheapest_addition
from paretoopt_solvers.backends.closed_form.removal import cheapest_removal, remove
from paretoopt_solvers.backends.closed_form.search import SOLVED, Arms, FrontSearch, arms_of, divergence_at
from paretoopt_solvers.jit import jit, jit_dispatch, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

NODE_WORK = 200
"""About how many arithmetic steps a node of a search takes."""


class Moves(NamedTuple):
    """Alternatives that each move a few arms, stored one after the other."""

    values: Floats
    """What each costs."""
    starts: Ints
    """Alternative j has the entries from `starts[j]` up to `starts[j + 1]`."""
    arms: Ints
    means: Floats
    terms: Floats
    """For each entry: the arm, the d means at which it ends, and its divergence."""


@jit_helper
def new_moves(alternatives: int, entries: int, objectives: int) -> Moves:
    """Room for this many alternatives, with this many entries in all."""
    return Moves(
        np.empty(alternatives),
        np.zeros(alternatives + 1, np.int64),
        np.empty(entries, np.int64),
        np.empty((entries, objectives)),
        np.empty(entries),
    )


def selected(moves: Moves, chosen: Ints) -> Moves:
    """The chosen alternatives."""
    lengths = moves.starts[chosen + 1] - moves.starts[chosen]
    starts = np.append(0, np.cumsum(lengths))
    entries = np.arange(starts[-1]) + np.repeat(moves.starts[chosen] - starts[:-1], lengths)
    return Moves(
        moves.values[chosen], starts, moves.arms[entries], moves.means[entries], moves.terms[entries]
    )


def joined(parts: Sequence[Moves]) -> Moves:
    """All the alternatives of several parts, which must have no spare room."""
    values, _, arms, means, terms = map(np.concatenate, zip(*parts, strict=True))
    lengths = np.concatenate([np.diff(part.starts) for part in parts])
    return Moves(values, np.append(0, np.cumsum(lengths)), arms, means, terms)


@jit_dispatch
def move_arm(
    search: Any, means: Floats, weights: Floats, arms: Arms, place: int, cutoff: float, moves: Moves, j: int
) -> float:
    """The least cost at which the answer is wrong about `arms.order[place]`; NaN if the search gave up.

    If it is below `cutoff`, the move is written as alternative j, and otherwise it is only a lower bound.
    The search's own `alternative` must hold the means, and is left so.
    """
    raise NotImplementedError


@move_arm.register(FrontSearch)
@jit_helper
def _move_arm(
    search: FrontSearch,
    means: Floats,
    weights: Floats,
    arms: Arms,
    place: int,
    cutoff: float,
    moves: Moves,
    j: int,
) -> float:
    metric, lam, own = search.metric, search.alternative, arms.order[place : place + 1]
    moves.starts[j + 1] = moves.starts[j]
    if place < len(arms.front):
        rivals = arms.rivals[max(place - 1, 0) : place + 2] if arms.staircase else arms.rivals
        cost, arm, rival = cheapest_removal(metric, means, weights, own, rivals, len(rivals))
        if not cost < cutoff:
            return cost
        remove(metric, means, weights, arm, rival, lam)
        _keep(search, means, weights, rival, moves, j)
    else:
        reached = np.zeros(means.shape[1])
        cost, arm, search.found[SOLVED] = cheapest_addition(
            metric, means, weights, own, arms.front, arms.staircase, cutoff, reached, search.phi
        )
        if not cost < cutoff:
            return cost
        add(metric, means, arm, arms.front, reached, lam, search.phi)
        for rival in arms.front:
            if lam[rival, search.phi[rival]] != means[rival, search.phi[rival]]:
                _keep(search, means, weights, rival, moves, j)
    _keep(search, means, weights, arm, moves, j)
    return cost


@jit_inline
def _keep(search: FrontSearch, means: Floats, weights: Floats, arm: int, moves: Moves, j: int) -> None:
    """Add an arm's place in the search's alternative to alternative j, and put the arm back."""
    entry = moves.starts[j + 1]
    moves.starts[j + 1] += 1
    moves.arms[entry] = arm
    moves.terms[entry] = divergence_at(search.metric, means, weights, search.alternative, arm)
    for c in range(means.shape[1]):
        moves.means[entry, c] = search.alternative[arm, c]
        search.alternative[arm, c] = means[arm, c]


@jit
def list_moves(
    search: Any,
    means: Floats,
    weights: Floats,
    member: Bools,
    asked: Bools,
    cutoff: float,
    first: int,
    moves: Moves,
) -> tuple[int, int]:
    """Write each `asked` arm's move if it is below `cutoff`, from the place `first` on, while there is room.

    Returns how many were written, or −1 if a search gave up, and the place at which to go on.
    """
    arms = arms_of(search.metric, means, member)
    count = work = 0
    for place in range(first, len(means)):
        if not asked[arms.order[place]]:
            continue
        if moves.starts[count] + len(means) > len(moves.arms):
            return count, place
        search.found[SOLVED] = 0
        cost = move_arm(search, means, weights, arms, place, cutoff, moves, count)
        if math.isnan(cost):
            return -1, place
        if cost < cutoff:
            moves.values[count] = cost
            count += 1
        work = heed_signals(work + len(arms.rivals) * means.shape[1] + search.found[SOLVED] * NODE_WORK)
    return count, len(means)
