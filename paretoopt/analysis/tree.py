"""A question of the user's own: its declared alternatives are refuted row by row."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Iterator

import numpy as np

from paretoopt.analysis.region import Region
from paretoopt.analysis.verdict import Verdict
from paretoopt.learning.differences import closest_rivals
from paretoopt.learning.facts import tree_facts
from paretoopt.learning.result import Claim
from paretoopt.learning.rules.answers import choices, first_choice
from paretoopt.learning.settings import Settings
from paretoopt.model.compile import compiled
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Leaf, Lifted, Node, Row, Union, leaves


def refute_tree(region: Region, means: Floats, settings: Settings) -> Verdict:
    """The region is the same for every answer, so several may be tried at no cost in δ."""
    problem = settings.problem

    def attempt(answer: Hashable) -> tuple[Hashable, Node, _Refuter]:
        union = compiled(problem, settings.shape, answer)
        return answer, union.without_domain, _Refuter(region, union, means, settings)

    attempts = (attempt(choice.answer) for choice in choices(problem, means))
    proved = (entry for entry in attempts if entry[2].is_refuted(entry[1]))
    answer, root, refuter = next(proved, None) or attempt(first_choice(problem, means).answer)
    done = refuter.is_refuted(root)
    arms = {entry // settings.shape[1] for leaf in refuter.standing(root) for entry in leaf.entries}
    claims = () if done else (Claim("answer", tuple(sorted(arms)), math.nan, settings.arms),)
    nothing_needed = np.zeros((region.arms, region.arms), bool)
    each = (method.leads(0.0, nothing_needed)[0] for method in region.compared)
    leads = functools.reduce(np.fmin, each, np.full(nothing_needed.shape, np.inf))
    rivals = closest_rivals(np.nan_to_num(leads), problem, answer)
    return Verdict(answer, claims, tree_facts(root, done, refuter.is_refuted, settings), rivals)


class _Refuter:
    """Says which sets of a union miss the region."""

    def __init__(self, region: Region, union: Union, means: Floats, settings: Settings) -> None:
        self._region, self._union, self._means = region, union, means
        self._exact = settings.noise.sigma.ravel() == 0
        self._known: dict[Node, bool] = {}

    def is_refuted(self, node: Node) -> bool:
        if node not in self._known:
            self._known[node] = self._refute(node)
        return self._known[node]

    def standing(self, node: Node) -> Iterator[Leaf]:
        """The leaves of the sets that are not refuted."""
        if self.is_refuted(node):
            return
        if isinstance(node, Row | Convex):
            yield node
        else:
            for child in node.children:
                yield from self.standing(child)

    def _refute(self, node: Node) -> bool:
        if isinstance(node, AnyOf | AllOf):
            if node.tie_flips and all(self._slack(leaf) == 0 for leaf in leaves(node)):
                return isinstance(node, AllOf)
            return (all if isinstance(node, AnyOf) else any)(map(self.is_refuted, node.children))
        if isinstance(node, Lifted) and (node.constraint is None or not node.is_convex):
            return False  # No interval bounds its auxiliary variables.
        if (slack := self._slack(node)) is not None:
            either_side = isinstance(node, Row) and node.equal
            return slack != 0 if either_side else slack < 0 or (slack == 0 and node.strict)
        if isinstance(node, Convex):
            return self._misses_box(node)
        weights = np.zeros(self._means.shape)
        weights.flat[list(node.entries)] = node.coefficients
        return self._most(weights) < node.bound or (node.equal and self._most(-weights) < -node.bound)

    def _slack(self, leaf: Leaf) -> float | None:
        """By how much the means satisfy a leaf whose entries are all exact; None for any other."""
        if not self._exact[list(leaf.entries)].all():
            return None
        if isinstance(leaf, Convex):
            return -leaf.excess(self._union.variable, self._means)
        terms = np.zeros(self._means.shape)
        terms.flat[list(leaf.entries)] = self._means.flat[list(leaf.entries)] * leaf.coefficients
        return math.fsum(terms.cumsum(axis=1)[:, -1]) - leaf.bound  # So that equal arms tie exactly.

    def _most(self, weights: Floats) -> float:
        """An upper bound on Σ weights·means over the region, for K×d weights."""
        arms, contrasts = np.flatnonzero(weights.any(axis=1)), self._region.contrasts
        if len(arms) == 1:
            for n, score in enumerate(contrasts.limited):
                if factor := _multiple_of(score, weights[arms[0]]):
                    return factor * self._region.means[int(factor > 0)][arms[0], n]
        return sum(self._most_in(c, weights[:, c]) for c in np.flatnonzero(weights.any(axis=0)).tolist())

    def _most_in(self, objective: int, weights: Floats) -> float:
        """The same within one objective. Opposite weights are paired off, and single means bound the rest."""
        contrasts, left, total = self._region.contrasts, weights.copy(), 0.0
        axis = np.eye(self._means.shape[1])[objective]
        for method, score in zip(self._region.compared, contrasts.compared, strict=True):
            if (sign := _multiple_of(score, axis)) and left.max() > 0 > left.min():
                up, down, amounts = _paired_off(left)
                lower = method.lower(down, up) if sign > 0 else method.lower(up, down)
                total -= float(amounts @ lower)
        arms = np.flatnonzero(left)
        for n, score in enumerate(contrasts.limited):
            if (score == axis).all():
                low, high = (ends[arms, n] for ends in self._region.means)
                return total + float(left[arms] @ np.where(left[arms] > 0, high, low))
        return math.inf if len(arms) else total

    def _misses_box(self, leaf: Convex) -> bool:
        """Whether a curved set is found to miss the intervals of the single means."""
        import cvxpy as cp

        low, high = self._region.means
        bounded = np.isfinite(high - low)
        steps = cp.Variable(low.shape)
        centre, radius = self._means.copy(), np.ones(low.shape)
        centre[bounded], radius[bounded] = (high[bounded] + low[bounded]) / 2, (high - low)[bounded] / 2
        inside = leaf.at(self._union.variable, centre + cp.multiply(radius, steps))
        # The least enlargement of the box that reaches the set does not depend on the objectives' units.
        reach = cp.Problem(cp.Minimize(cp.max(cp.abs(cp.multiply(bounded, steps)))), [inside])
        reach.solve(solver=cp.CLARABEL)
        return reach.status == cp.INFEASIBLE or (reach.status == cp.OPTIMAL and reach.value > 1 + 1e-6)


def _multiple_of(score: Floats, weights: Floats) -> float:
    """The factor that turns a score into these weights, or 0 if none does."""
    c = np.abs(score).argmax()
    factor = weights[c] / score[c]
    return float(factor) if np.allclose(factor * score, weights, rtol=1e-14, atol=0) else 0.0


def _paired_off(weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Take multiples of differences out of some weights, in place, until those left have one sign.

    Returns:
        For each difference, the arm that is added, the arm that is subtracted, and the multiple.
    """
    ups, downs, amounts = [], [], []
    size = np.abs(weights).max()
    while weights.max() > 0 > weights.min():
        up, down = weights.argmax(), weights.argmin()
        amount = min(weights[up], -weights[down])
        weights[[up, down]] += [-amount, amount]
        ups.append(up)
        downs.append(down)
        amounts.append(amount)
    weights[np.abs(weights) < 1e-14 * size] = 0.0
    return np.array(ups), np.array(downs), np.array(amounts)
