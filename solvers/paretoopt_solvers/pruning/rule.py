"""Recognise "this arm beats each of those in some objective", where only admissible φ need solving.

Take an `AllOf`, and a child `AnyOf` of rows `centre_c(λ) + g_kc·λ_k ≥ h_kc` whose rival k appears nowhere
else in any piece through it. With all else fixed, the rival takes the row of least violation divided by
s_kc, the standard deviation of g_kc·λ_k. If the children share their centres and s_kc = t_k·s_c, that is
argmin_c (P_kc − x_c) for points P that depend on the means alone. So the optimum has an admissible φ.
That is the pattern lemma of `docs/oracle.md`.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.cells import Points
from paretoopt_solvers.settle import spreads
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Node, Row, Union, is_nothing

_Centre = tuple[tuple[int, float], ...]


@dataclass(frozen=True, eq=False)
class Rival:
    """One `AnyOf` of a pattern."""

    place: int
    """Its position among the children of the `AllOf`."""
    arm: int
    options: dict[int, tuple[int, float]]
    """For each axis that it offers: the position of the row, and what to divide the row's violation by."""


@dataclass(frozen=True, eq=False)
class Pattern:
    node: AllOf
    rivals: tuple[Rival, ...]
    axes: int

    def points(self, means: Floats) -> Points:
        """The P_kc, exactly."""
        objectives = means.shape[1]
        points = []
        for rival in self.rivals:
            point: list[Fraction | None] = [None] * self.axes
            for axis, (place, scale) in rival.options.items():
                row = self.node.children[rival.place].children[place]  # type: ignore[union-attr]
                assert isinstance(row, Row)
                terms = zip(row.entries, row.coefficients, strict=True)
                own = sum(
                    Fraction(g) * Fraction(means.item(n)) for n, g in terms if n // objectives == rival.arm
                )
                point[axis] = (Fraction(row.bound) - own) / Fraction(scale)
            points.append(point)
        return points


def patterns(union: Union, divergence: Divergence) -> dict[AllOf, Pattern]:
    """The nodes of a union where the enumeration graph applies. A node met twice is left out."""
    key = ("patterns", divergence.factors.tobytes(), divergence.quadratic.tobytes())
    if key not in union.cache:
        arms: dict[int, frozenset[int]] = {}
        _arms_below(union.root, union.shape[1], arms)
        found = {}
        visits = Counter[int]()
        stack: list[tuple[Node, frozenset[int]]] = [(union.root, frozenset())]
        while stack:
            node, outside = stack.pop()
            visits[id(node)] += 1
            if isinstance(node, AllOf):
                uses = Counter(arm for child in node.children for arm in arms[id(child)])
                outside |= {arm for arm, times in uses.items() if times > 1}
                private = [arms[id(child)] - outside for child in node.children]
                if pattern := _pattern(node, private, divergence):
                    found[node] = pattern
            if isinstance(node, AllOf | AnyOf):
                stack += [(child, outside) for child in node.children if isinstance(child, AllOf | AnyOf)]
        union.cache[key] = {node: pattern for node, pattern in found.items() if visits[id(node)] == 1}
    return union.cache[key]


def _arms_below(node: Node, objectives: int, arms: dict[int, frozenset[int]]) -> frozenset[int]:
    if isinstance(node, Row | Convex):
        below = frozenset(n // objectives for n in node.entries)
    else:
        below = frozenset().union(*(_arms_below(child, objectives, arms) for child in node.children))
    arms[id(node)] = below
    return below


def _pattern(node: AllOf, private: list[frozenset[int]], divergence: Divergence) -> Pattern | None:
    """`private` has, for each child, the arms that no other constraint of its pieces touches."""
    axes: dict[_Centre, tuple[int, float]] = {}  # Each centre's number, and its s_c.
    rivals = []
    for place, (child, arms) in enumerate(zip(node.children, private, strict=True)):
        if not isinstance(child, AnyOf) or len(arms) != 1:
            continue
        rows = _options(child, min(arms), divergence)
        ratios = [spread / axes[centre][1] for centre, (_, _, spread) in rows.items() if centre in axes]
        ratio = ratios[0] if ratios else 1.0
        if rows and all(math.isclose(other, ratio, rel_tol=1e-13) for other in ratios):
            options = {}
            for centre, (position, size, spread) in rows.items():
                axis, scale = axes.setdefault(centre, (len(axes), spread / ratio))
                options[axis] = position, size * scale
            rivals.append(Rival(place, min(arms), options))
    return Pattern(node, tuple(rivals), len(axes)) if len(rivals) > 1 else None


def _options(node: AnyOf, arm: int, divergence: Divergence) -> dict[_Centre, tuple[int, float, float]]:
    """By centre, scaled to start with ±1: the row's position, that scale, and s_kc. Empty if no pattern."""
    objectives = divergence.sigma.shape[1]
    options = {}
    for position, row in enumerate(node.children):
        if is_nothing(row):
            continue
        if not isinstance(row, Row) or row.equal:
            return {}
        rest = [(n, g) for n, g in zip(row.entries, row.coefficients, strict=True) if n // objectives != arm]
        size = abs(rest[0][1]) if rest else 1.0
        centre = tuple((n, g / size) for n, g in rest)
        spread = _spread(row, arm, divergence)
        if centre in options or not spread:
            return {}
        options[centre] = position, size, spread / size
    return options


def _spread(row: Row, arm: int, divergence: Divergence) -> float:
    """s_kc, or 0 if the rival's part cannot move or is not Gaussian."""
    objectives = divergence.sigma.shape[1]
    own = [(n, g) for n, g in zip(row.entries, row.coefficients, strict=True) if n // objectives == arm]
    if not own or not all(divergence.quadratic[n % objectives] for n, _ in own):
        return 0.0
    if len(own) == 1:
        return abs(own[0][1]) * divergence.sigma.item(own[0][0])
    return dict(spreads(row, divergence))[arm]
