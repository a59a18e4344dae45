"""What the book's refuted sets and the exact means show of the arms, for a question of the catalogue."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable
from itertools import permutations
from typing import Any

import numpy as np

from paretoopt.learning.contrasts import Contrasts, contrasts_of
from paretoopt.learning.facts import Fact, tree_facts
from paretoopt.learning.settings import Settings
from paretoopt.learning.statuses import Shown, Status, members, sides, status_of
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.union import AllOf, AnyOf, Row

Sets = Iterable[tuple[Row, ...]]
Pairs = list[tuple[int, int]]


def statuses_in(refuted: Sets, exact: Floats, answer: Hashable, settings: Settings) -> Status:
    """`exact` holds the K×d means that are known exactly, and NaN for the others."""
    shown = _shown(refuted, exact, members(answer, len(exact)), contrasts_of(settings))
    return status_of(answer, *sides(settings.problem, shown, settings.in_play), settings)


def facts_behind(status: Status, refuted: Sets, settings: Settings) -> tuple[Fact, ...]:
    """What these sets, which were refuted for earlier answers, say of the arms that have a status."""

    def bears(rows: tuple[Row, ...]) -> bool:
        named = {status[entry // settings.shape[1]] for row in rows for entry in row.entries}
        return "retired" not in named and not named <= {"open"}

    return tree_facts(AnyOf(tuple(map(AllOf, filter(bears, refuted)))), True, lambda node: False, settings)


def _shown(refuted: Sets, exact: Floats, member: Bools, contrasts: Contrasts) -> Shown:
    """A claim is shown if a refuted set has only rows that its denial implies, or if exact means show it."""
    arms, objectives = exact.shape
    weights, bars = contrasts.requirements
    control, compared, margins = contrasts.control, contrasts.compared, contrasts.margins

    @functools.cache
    def required(arm: int, sign: int = 1) -> list[Row]:
        return [
            _row(sign * score, arm, control, sign * bar) for score, bar in zip(weights, bars, strict=True)
        ]

    scores = _scores(exact, weights)
    scores = scores if control is None else scores - scores[control]
    met, missed = scores >= bars, np.logical_or.reduce(scores < bars, axis=1)
    escapes: Pairs = []
    leads: list[Pairs] = [[] for _ in compared]
    for rows in refuted:
        said = set(rows)
        named = {entry // objectives for row in rows for entry in row.entries} - {control}
        if len(named) == 1:
            (arm,) = named
            missed[arm] |= said.issubset(required(arm))
            met[arm] |= np.array([said == {row} for row in required(arm, -1)], bool)
        for a, b in permutations(named) if len(named) == 2 else ():
            beating = [_row(score, b, a, margin) for score, margin in zip(compared, margins, strict=True)]
            if said.issubset(beating + required(b)):
                escapes.append((a, b))
                if len(rows) == 1:
                    leads[beating.index(rows[0])].append((a, b))
    is_control = np.arange(arms) == control
    alone = Shown(met.all(axis=1) & ~is_control, missed | is_control)
    if control is not None or not len(compared):
        return alone

    ahead, tied = [], []
    for pairs, column, margin in zip(leads, _scores(exact, compared).T, margins, strict=True):
        exactly_ahead, exactly_tied = _exact_pairs(column, margin, member)
        ahead.append(_table(pairs, arms) + _table(exactly_ahead, arms))
        tied.append(_table(exactly_tied, arms))
    somewhere_ahead, twins = sum(ahead[1:], ahead[0]), _throughout(tied)
    nowhere_behind = _throughout([lead + tie for lead, tie in zip(ahead, tied, strict=True)])
    return alone._replace(
        escapes=_table(escapes, arms) + somewhere_ahead + twins, dominates=nowhere_behind * somewhere_ahead
    )


def _row(score: Floats, above: int, below: int | None, bound: float) -> Row:
    """That a score of one arm, less that of another if there is one, is at least a bound."""
    signed = [(above, 1)] if below is None else sorted([(above, 1), (below, -1)])
    terms = [(c, weight) for c, weight in enumerate(score.tolist()) if weight]
    return Row(
        tuple(arm * len(score) + c for arm, _ in signed for c, _ in terms),
        tuple(sign * weight for _, sign in signed for _, weight in terms),
        float(bound),
    )


def _scores(exact: Floats, weights: Floats) -> Floats:
    """Each arm's scores, or NaN. They are summed in order, as a problem's `answer` sums them."""
    return np.where(weights != 0, exact[:, None] * weights, 0.0).cumsum(axis=2)[:, :, -1]


def _exact_pairs(scores: Floats, margin: float, member: Bools) -> tuple[Any, Any]:
    """The pairs of a member and another arm in which the member leads with the margin added, and ties."""
    known = np.flatnonzero(~np.isnan(scores))
    a, b = np.meshgrid(known[member[known]], known)
    pairs, gaps = np.stack([a, b], axis=-1), scores[a] - scores[b] + margin
    return pairs[(gaps > 0) & (a != b)], pairs[(gaps == 0) & (a != b)]


def _table(pairs: Any, arms: int) -> Any:
    """A sparse K×K table of booleans, in which + is "or" and * is "and"."""
    from scipy.sparse import csr_array

    a, b = np.array(pairs, np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(a), bool), (a, b)), shape=(arms, arms))


def _throughout(tables: list[Any]) -> Any:
    return functools.reduce(lambda first, second: first * second, tables)
