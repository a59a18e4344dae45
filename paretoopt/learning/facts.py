"""The certified inequalities behind an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from paretoopt.learning.settings import Settings
from paretoopt_solvers.settle import spreads
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Leaf, Node, Row, leaves


@dataclass(frozen=True, eq=False, repr=False)
class Fact:
    """Something about the true means that is certified along with the answer. It prints as a sentence.

    Most are one inequality: Σ coefficient·means[arm, objective] over `terms` is at least `bound`. The
    sentence says whether it is strict. Where only a combination is certified, `terms` is empty.
    """

    arms: tuple[int, ...]
    """The arms that it speaks of."""
    terms: tuple[tuple[int, int, float], ...] = ()
    """The arm, the objective and the coefficient of each term."""
    bound: float = 0.0
    options: tuple[Fact, ...] = ()
    """For a combination, inequalities of which at least one holds; empty if it does not have that form."""
    scope: str | None = None
    """That of its result, such as "on these 500 items". The sentence starts with it."""
    _text: str = field(default="")

    def __str__(self) -> str:
        return f"{self.scope}, {self._text}" if self.scope else self._text

    def __repr__(self) -> str:
        return f"Fact({str(self)!r})"


def scoped(facts: Iterable[Fact], scope: str | None) -> tuple[Fact, ...]:
    """The same facts, each saying what it is about."""
    return tuple(
        fact if fact.scope == scope else replace(fact, scope=scope, options=scoped(fact.options, scope))
        for fact in facts
    )


def arm_name(arm: int, settings: Settings) -> str:
    return settings.arms[arm] if settings.arms else f"arm {arm}"


def inequality(
    terms: Sequence[tuple[int, int, float]], bound: float, settings: Settings, tied: bool = False
) -> Fact:
    """The fact that a sum of terms is above a bound or, if it may be `tied`, at least that."""
    arms, objectives, coefficients = zip(*terms, strict=True)
    above, below = ("at least", "at most") if tied else ("above", "below")

    def objective(c: int) -> str:
        return settings.objectives[c] if settings.objectives else f"objective {c}"

    def mean(term: tuple[int, int, float]) -> str:
        return f"the mean {objective(term[1])} of {arm_name(term[0], settings)}"

    if len(terms) == 1:
        side = above if coefficients[0] > 0 else below
        text = f"{mean(terms[0])} is {side} {_number(bound / coefficients[0])}"
    elif len(terms) == 2 and objectives[0] == objectives[1] and coefficients[0] == -coefficients[1]:
        upper, lower = sorted(terms, key=lambda term: -term[2])
        shift = bound / upper[2]
        offset = f" {'plus' if shift > 0 else 'less'} {_number(abs(shift))}" if shift else ""
        text = f"{mean(upper)} is {above} that of {arm_name(lower[0], settings)}{offset}"
    else:
        parts = (f"{a:+g}·{objective(c)} of {arm_name(k, settings)}" for k, c, a in terms)
        text = f"the mean of {' '.join(parts).removeprefix('+')} is {above} {_number(bound)}"
    return Fact(tuple(sorted(set(arms))), tuple(terms), bound + 0.0, _text=text)


def _number(value: float) -> str:
    """A bound in full, since a rounded one might make the sentence false."""
    return f"{value + 0.0:.15g}"


def distinct(facts: Iterable[Fact]) -> tuple[Fact, ...]:
    return tuple({(str(fact), fact.terms): fact for fact in facts}.values())


def one_of(options: Sequence[Fact]) -> Fact:
    """The fact that at least one of these holds."""
    if len(options) == 1:
        return options[0]
    arms = tuple(sorted({arm for option in options for arm in option.arms}))
    return Fact(
        arms, options=tuple(options), _text="at least one of these holds: " + "; ".join(map(str, options))
    )


def tree_facts(
    root: Node, done: bool, is_refuted: Callable[[Node], bool], settings: Settings
) -> tuple[Fact, ...]:
    """What refutes a tree, or as much of it as is refuted.

    `is_refuted` says whether a node is refuted as a whole. Once `done`, the root is, by whatever evidence.
    """

    def explain(node: Node, known: bool) -> tuple[bool, list[Fact]]:
        """Whether a node is refuted, and the facts that go towards that."""
        if isinstance(node, AnyOf | AllOf) and node.tie_flips and _is_exact(node, settings):
            refuted = known or is_refuted(node)
            return refuted, list(_denial_up_to_ties(node, settings)) if refuted else []
        if isinstance(node, AnyOf) or (isinstance(node, AllOf) and len(node.children) == 1):
            below = [explain(child, known) for child in node.children]
            return all(refuted for refuted, _ in below), [fact for _, facts in below for fact in facts]
        partial: list[Fact] = []
        for child in node.children if isinstance(node, AllOf) else ():
            refuted, facts = explain(child, False)
            if refuted:
                return True, facts
            partial = max(partial, facts, key=len)
        if known or is_refuted(node):
            return True, list(_denial(node, settings))
        return False, partial

    return distinct(explain(root, done)[1])


def _is_exact(node: Node, settings: Settings) -> bool:
    """Whether nothing below a node can move, so that it is decided from exact values and may be tied."""
    noise = settings.noise

    def moves(leaf: Leaf) -> bool:
        if isinstance(leaf, Row) and noise.cov is not None:
            return any(spread for _, spread in spreads(leaf, noise.divergence))
        return bool(np.any(noise.sigma.ravel()[list(leaf.entries)] != 0))

    return not any(map(moves, leaves(node)))


def _is_polyhedron(node: Node) -> bool:
    if isinstance(node, AllOf):
        return not node.tie_flips and all(map(_is_polyhedron, node.children))
    return isinstance(node, Row)


def _denial(node: Node, settings: Settings) -> Iterator[Fact]:
    """The fact that the means lie outside a node's set, unless that goes without saying."""
    if all(map(_is_polyhedron, node.children if isinstance(node, AllOf) else (node,))):
        if options := _violations(node, settings, lambda row: row.strict and _is_exact(row, settings)):
            yield one_of(options)
        return
    arms = tuple(sorted({entry // settings.shape[1] for leaf in leaves(node) for entry in leaf.entries}))
    names = ", ".join(arm_name(arm, settings) for arm in arms)
    if isinstance(node, Convex) and node.constraint is not None:
        tie = ", or meet it with equality" if node.strict and _is_exact(node, settings) else ""
        yield Fact(arms, _text=f"the means of {names} violate {node.constraint}{tie}")
    elif arms:
        yield Fact(arms, _text=f"the means of {names} lie outside one piece of the alternative")


def _denial_up_to_ties(node: AnyOf | AllOf, settings: Settings) -> Iterator[Fact]:
    """The same for exact rows that have the opposite truth when all are tied, as those of equal arms do."""
    weak = _violations(node, settings, lambda row: True)
    some_strict = one_of(_violations(node, settings, lambda row: False))
    if isinstance(node, AnyOf):
        yield from (*weak, some_strict)
    else:
        yield replace(one_of(weak), _text=f"unless the two sides are equal throughout, {some_strict}")


def _violations(node: Node, settings: Settings, may_tie: Callable[[Row], bool]) -> list[Fact]:
    """The inequalities by which the rows below a node can be violated: two for an equality."""
    violations = []
    for row in leaves(node):
        assert isinstance(row, Row)
        for sign in (-1.0, 1.0) if row.equal else (-1.0,):
            terms = [
                (*divmod(int(n), settings.shape[1]), sign * a)
                for n, a in zip(row.entries, row.coefficients, strict=True)
            ]
            violations.append(inequality(terms, sign * row.bound, settings, may_tie(row)))
    return violations
