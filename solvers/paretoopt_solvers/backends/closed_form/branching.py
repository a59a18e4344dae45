"""Add an arm to the front, by branch and bound over φ: the objective in which it beats each dominator."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.metric import Pool, meeting_cost, merged
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals
from paretoopt_solvers.pruning.cells import add_edges, clear_edges, has_cell

FINE = 2.0**37
"""If every gap has this many units, rounding them changes the cost by less than 1e-10 of itself."""
MAX_WORK = 200_000_000
"""The search gives up once it has looked at this many rivals, which takes about ten seconds at d = 5."""
OPEN = 2**62
ROUNDING = 1e-9
"""The share of a gap by which a bound on a level may be off."""


class Addition(NamedTuple):
    """An arm below its m dominators."""

    gaps: Floats
    """m×d: how far each is above the arm; inf where neither can move."""
    stiffness: Floats
    """(m+1)×d: the dominators', then the arm's own."""
    start: Floats
    """The arm's rate in each objective; NaN where it is Gaussian."""
    scale: Floats


class Options(NamedTuple):
    """The objectives to which each dominator may still be sent."""

    barred: Ints
    """m×d: the depth of the node that ruled an objective out for all the nodes below it, or `OPEN`."""
    alone: Floats
    """For each dominator, the least that it costs the arm to meet it in an open objective."""
    cells: bool
    """Whether the cycle test applies."""
    grid: Floats
    distances: Floats
    least: float
    """For that test: the gaps as whole numbers, the distances at each depth, and what a cycle must exceed."""


@jit_inline
def _pool(addition: Addition, sent: Ints, count: int, c: int, extra: int) -> Pool:
    """Objective c with the first `count` rivals of `sent[c]`, highest first, and `extra` unless it is −1."""
    pool = Pool(stiffness=addition.stiffness[-1, c], level=0.0, cost=0.0)
    n = 0
    while n < count or extra >= 0:
        if extra >= 0 and (n == count or addition.gaps[extra, c] > addition.gaps[sent[c, n], c]):
            rival = extra
            extra = -1
        else:
            rival = sent[c, n]
            n += 1
        if addition.gaps[rival, c] <= pool.level:
            break
        point = Pool(addition.stiffness[rival, c], addition.gaps[rival, c], 0.0)
        pool = merged(pool, point, addition.start[c], addition.scale[c])
    return pool


@jit_inline
def _step(addition: Addition, rival: int, c: int, level: float, own: float) -> float:
    """The cost for a point of stiffness `own` at `level` to meet a rival."""
    start = addition.start[c] + math.copysign(level, addition.scale[c])
    return meeting_cost(
        own, addition.stiffness[rival, c], addition.gaps[rival, c] - level, start, addition.scale[c]
    )


@jit_inline
def _in_the_way(addition: Addition, level: Floats, waiting: Ints) -> int:
    """Move the rivals that still dominate the arm to the head of the list, and count them."""
    left = 0
    for n in range(len(waiting)):
        rival = waiting[n]
        above = True
        for c in range(len(level)):
            above &= addition.gaps[rival, c] > level[c]
        if above:
            waiting[n], waiting[left] = waiting[left], rival
            left += 1
    return left


@jit_inline
def _bar_options(
    addition: Addition, options: Options, depth: int, level: Floats, waiting: Ints, room: float
) -> bool:
    """Bar each objective in which a waiting rival has no cell, or costs the arm `room` or more to meet.

    A node's cost grows from its optimum at least as fast as the arm's own divergence does (the growth
    lemma). So one rival adds at least what it costs the arm alone to meet it. The result is False as
    soon as a rival has no objective left.
    """
    for n in range(len(waiting) - 1, -1, -1):
        rival = waiting[n]
        options.alone[rival] = math.inf
        for c in range(len(level)):
            if options.barred[rival, c] < depth:
                continue
            options.barred[rival, c] = depth
            if addition.gaps[rival, c] < math.inf and _has_cell(options, depth, rival, c):
                alone = _step(addition, rival, c, level[c], addition.stiffness[-1, c])
                if alone < room:
                    options.barred[rival, c] = OPEN
                    options.alone[rival] = min(options.alone[rival], alone)
        if options.alone[rival] == math.inf:
            return False
    return True


@jit_inline
def _highest_level(
    addition: Addition, options: Options, c: int, level: float, sent: Ints, waiting: Ints
) -> float:
    """Where a Gaussian objective would end with all the rivals that may be sent there; inf if one is exact.

    The pool's mean is taken again, without the rivals that it has passed, until it stays.
    """
    while True:
        pull, stiffness = 0.0, addition.stiffness[-1, c]
        for n in range(len(sent) + len(waiting)):
            rival = sent[n] if n < len(sent) else waiting[n - len(sent)]
            if addition.gaps[rival, c] > level and (n < len(sent) or options.barred[rival, c] == OPEN):
                pull += addition.stiffness[rival, c] * addition.gaps[rival, c]
                stiffness += addition.stiffness[rival, c]
        if pull == math.inf:
            return math.inf
        if not pull / stiffness > level:
            return level
        level = pull / stiffness


@jit_inline
def _highest_levels(
    addition: Addition,
    options: Options,
    level: Floats,
    sent: Ints,
    counts: Ints,
    waiting: Ints,
    highest: Floats,
) -> None:
    """Fill `highest` with that level for each Gaussian objective, and with inf for the others."""
    for c in range(len(level)):
        highest[c] = math.inf
        if math.isnan(addition.start[c]):
            highest[c] = _highest_level(addition, options, c, level[c], sent[c, : counts[c]], waiting)


@jit_inline
def _bar_by_levels(
    addition: Addition, options: Options, depth: int, level: Floats, highest: Floats, waiting: Ints
) -> None:
    """Bar each objective that would cost a rival more than another, wherever the arm ends (the box lemma)."""
    for rival in waiting:
        most = math.inf
        for c in range(len(level)):
            if highest[c] < math.inf:
                most = min(most, addition.stiffness[rival, c] * (addition.gaps[rival, c] - level[c]) ** 2)
        for c in range(len(level)):
            left = addition.gaps[rival, c] * (1 - ROUNDING) - highest[c]
            if (
                options.barred[rival, c] == OPEN
                and left > 0
                and addition.stiffness[rival, c] * left**2 > most
            ):
                options.barred[rival, c] = depth


@jit_inline
def _has_cell(options: Options, depth: int, rival: int, c: int) -> bool:
    return not options.cells or has_cell(options.grid[rival], options.distances[depth], c, options.least)


@jit_inline
def _bound(
    addition: Addition, options: Options, weights: Floats, level: Floats, waiting: Ints, load: Floats
) -> float:
    """A lower bound on what the waiting rivals add; inf if one of them has no objective left.

    All of them add at least the sum of the costs of meeting each, if the arm's stiffness in each objective
    is shared out among those that may be sent there: its `load`.
    """
    for c in range(len(level)):
        load[c] = 0.0
        for rival in waiting:
            load[c] += weights[rival] if options.barred[rival, c] == OPEN else 0.0
    together = 0.0
    for rival in waiting:
        shared = math.inf
        for c in range(len(level)):
            if options.barred[rival, c] == OPEN:
                own = addition.stiffness[-1, c] * (weights[rival] / load[c]) if weights[rival] > 0 else 0.0
                shared = min(shared, _step(addition, rival, c, level[c], own))
        together += shared
    return together


@jit_inline
def _queue(options: Options, waiting: Ints) -> int:
    """Move the rivals with one objective left to the end of the list, and count them.

    If there is none, the rival that is most in the way goes there.
    """
    forced = 0
    for n in range(len(waiting) - 1, -1, -1):
        choices = 0
        for barred in options.barred[waiting[n]]:
            choices += barred == OPEN
        if choices == 1:
            forced += 1
            waiting[n], waiting[-forced] = waiting[-forced], waiting[n]
    if not forced:
        for n in range(len(waiting)):
            if options.alone[waiting[n]] > options.alone[waiting[-1]]:
                waiting[n], waiting[-1] = waiting[-1], waiting[n]
    return forced


@jit_inline
def _send(addition: Addition, sent: Ints, count: int, c: int, rival: int) -> None:
    while count > 0 and addition.gaps[sent[c, count - 1], c] < addition.gaps[rival, c]:
        sent[c, count] = sent[c, count - 1]
        count -= 1
    sent[c, count] = rival


@jit_inline
def _recall(sent: Ints, count: int, c: int, rival: int) -> None:
    found = False
    for n in range(count - 1):
        found |= sent[c, n] == rival
        if found:
            sent[c, n] = sent[c, n + 1]


@jit_inline
def _cheapest(costs: Floats) -> int:
    best = 0
    for c in range(len(costs)):
        if costs[c] < costs[best]:
            best = c
    return best


@jit_inline
def _round_gaps(gaps: Floats, grid: Floats) -> float:
    """Write the gaps as whole numbers, whose sums are exact. Returns the length that a cycle must exceed.

    That is 0, which keeps ties from multiplying the cells, unless the gaps differ so much in size that
    the rounding matters. Then every cell that it could have emptied is kept.
    """
    rivals, d = gaps.shape
    largest, smallest = 0.0, math.inf
    for c in range(d):
        for gap in gaps[:, c]:
            if gap < math.inf:
                largest = max(largest, gap)
                smallest = min(smallest, gap)
    units = 2.0**51 / d
    for k in range(rivals):
        for c in range(d):
            grid[k, c] = np.rint(gaps[k, c] / largest * units)
    return 0.0 if smallest / largest * units >= FINE else -4.0 * d


@jit_helper
def _new_options(gaps: Floats, cells: bool) -> Options:
    m, d = gaps.shape
    grid, distances = np.empty((m, d)), np.empty((m + 1 if cells else 1, d, d))
    least = 0.0
    if cells:
        least = _round_gaps(gaps, grid)
        clear_edges(distances[0], math.inf)
    return Options(np.zeros((m, d), np.int64), np.empty(m), cells, grid, distances, least)


@jit_helper
def branch_and_bound(
    addition: Addition, weights: Floats, cells: bool, cutoff: float, reached: Floats
) -> tuple[float, int]:
    """The least cost below `cutoff`, else `cutoff`, and the number of partial φ solved. NaN if it gave up.

    `weights` are the dominators'. The levels of the best point are written to `reached`. The search is
    depth first: a node sends the rival most in the way to each objective, cheapest first. Rivals that have
    one objective left are sent before any other, with no bound in between.
    """
    m, d = addition.gaps.shape
    options = _new_options(addition.gaps, cells and m > 2)
    waiting = np.arange(m)
    sent, counts = np.empty((d, m), np.int64), np.zeros(d, np.int64)
    load, highest = np.empty(d), np.empty(d)
    # By depth: how many rivals wait, how many of them have no choice, the one branched on, and its objective.
    choices = np.empty((4, m + 1), np.int64)
    in_the_way, forced, branched, sent_to = choices[0], choices[1], choices[2], choices[3]
    # By depth and objective: the node's level and cost, and the cost of the child that is yet to be tried.
    numbers = np.zeros((3, m + 1, d))
    levels, costs, children = numbers[0], numbers[1], numbers[2]
    best = cutoff
    nodes = work = unheeded = depth = 0
    descending = True
    while depth >= 0 and work < MAX_WORK:
        if descending:
            level = levels[depth]
            cost = 0.0
            for c in range(d):
                cost += costs[depth, c]
                children[depth, c] = math.inf
            left = in_the_way[depth - 1] - 1 if depth else m
            forced[depth] = forced[depth - 1] - 1 if depth else 0
            promising = forced[depth] > 0
            if not promising:
                left = _in_the_way(addition, level, waiting[:left])
                promising = _bar_options(addition, options, depth, level, waiting[:left], best - cost)
                if promising:
                    _highest_levels(addition, options, level, sent, counts, waiting[:left], highest)
                    _bar_by_levels(addition, options, depth, level, highest, waiting[:left])
                    promising = cost + _bound(addition, options, weights, level, waiting[:left], load) < best
                forced[depth] = _queue(options, waiting[:left]) if promising else 0
                work += left
                unheeded = heed_signals(unheeded + (left + depth) * d * d)
            if promising and left == 0:
                best = cost
                for c in range(d):
                    reached[c] = level[c]
            elif promising:
                in_the_way[depth] = left
                rival = branched[depth] = waiting[left - 1]
                for c in range(d):
                    if options.barred[rival, c] == OPEN and _has_cell(options, depth, rival, c):
                        pool = _pool(addition, sent, counts[c], c, rival)
                        children[depth, c] = cost - costs[depth, c] + pool.cost
                        nodes += 1
                        work += 1
        else:
            a = sent_to[depth]
            _recall(sent, counts[a], a, branched[depth])
            counts[a] -= 1
        a = _cheapest(children[depth])
        descending = children[depth, a] < best
        if not descending:
            depth -= 1
            continue
        children[depth, a] = math.inf
        sent_to[depth] = a
        _send(addition, sent, counts[a], a, branched[depth])
        counts[a] += 1
        if options.cells:
            add_edges(
                options.grid[branched[depth]], options.distances[depth], a, options.distances[depth + 1]
            )
        depth += 1
        for c in range(d):
            levels[depth, c] = levels[depth - 1, c]
            costs[depth, c] = costs[depth - 1, c]
        pool = _pool(addition, sent, counts[a], a, -1)
        levels[depth, a] = pool.level
        costs[depth, a] = pool.cost
    return (best if depth < 0 else math.nan), nodes
