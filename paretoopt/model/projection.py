"""A set that keeps its auxiliary variables, as one leaf of a tree."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.quadratic import run_clarabel
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.lifting import lift
from paretoopt_solvers.pruning.expand import expand, locate, violation
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import SolverError, Task
from paretoopt_solvers.union import (
    EVERYTHING,
    NOTHING,
    AllOf,
    AnyOf,
    Convex,
    Leaf,
    Lifted,
    Node,
    Piece,
    Row,
    Union,
)

ROUNDING = 1e-12
"""A point that a solver moves by less than this share of its size is taken to lie in the set."""
CONIC_ERROR = 1e-8
"""The same for a curved set."""
_lock = threading.Lock()


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Lifted):
    """A lifted leaf that can tell whether it holds a point, and list its pieces."""

    _setup: list[Any] = field(default_factory=list, init=False, repr=False)
    """The union and the divergence of `_task`, which keep what a backend derives from them."""

    def excess(self, variable: Any, lam: Floats) -> float:
        """With no constraint to evaluate, it is the distance from λ to the set."""
        if self.constraint is not None:
            return super().excess(variable, lam)
        if self.is_convex and self.auxiliary is not None:
            return _curved_distance(self, variable, lam)
        distance = math.sqrt(2 * Chooser("auto").solve(self._task(variable, lam))[0].value)
        return distance if distance > ROUNDING * np.abs(lam).max() else 0.0

    def decided(self, variable: Any) -> Node:
        """Its truth if it says nothing of λ, and else itself."""
        if self.entries:
            return self
        return NOTHING if self.excess(variable, np.zeros(variable.shape)) == math.inf else EVERYTHING

    def _task(self, variable: Any, lam: Floats) -> Task:
        """To find the nearest point. It is lifted, so its alternative holds the auxiliary variables too."""
        if not self._setup:
            self._setup.extend(
                [Union(self, variable.shape, variable), Divergence.gaussian(np.ones(lam.shape))]
            )
        union, unit = self._setup
        return lift(Task(np.array(lam, float, order="C"), np.ones(len(lam)), unit, lambda: union))

    def pieces(self, variable: Any) -> Iterator[Projection]:
        """Its convex pieces, lazily."""
        for piece in convex_pieces(expand(Union(self.body, variable.shape)), variable):
            yield replace(self, constraint=None, body=AllOf(piece.leaves), is_convex=True)

    def piece_at(self, variable: Any, lam: Floats) -> Projection:
        """The convex piece that is nearest to λ."""
        task = self._task(variable, lam)
        if task.union.shape == lam.shape:  # It has been written out.
            rows = locate(task.union, lam, task.divergence.sigma).leaves
            return replace(self, constraint=None, body=AllOf(rows), is_convex=True)
        point = Chooser("auto").solve(task)[0].alternative
        assert point is not None

        def chosen(node: Node, lifted: Node) -> Node:
            if isinstance(node, Row | Convex):
                return node.piece_at(variable, lam) if _is_union(node) else node
            assert isinstance(lifted, AnyOf | AllOf)
            pairs = list(zip(node.children, lifted.children, strict=True))
            if isinstance(node, AllOf):
                return AllOf(tuple(chosen(*pair) for pair in pairs))
            scale = task.divergence.sigma
            return chosen(*min(pairs, key=lambda pair: violation(pair[1], task.union, point, scale)))

        return replace(self, constraint=None, body=chosen(self.body, task.union.root), is_convex=True)


@functools.lru_cache(maxsize=64)
def _distance_program(leaf: Projection, variable: Any) -> tuple[Any, Any]:
    """A program that CVXPY has to reduce only once, and the parameter that holds its point."""
    import cvxpy as cp

    from paretoopt_solvers.backends.conic.program import stated

    lam, point = cp.Variable(variable.shape), cp.Parameter(variable.shape)
    return cp.Problem(cp.Minimize(cp.norm(lam - point, "fro")), list(stated(leaf, variable, lam))), point


def _curved_distance(leaf: Projection, variable: Any, lam: Floats) -> float:
    """Its accuracy is the conic solver's, but it is many times quicker than a best response."""
    with _lock:
        program, point = _distance_program(leaf, variable)
        point.value = lam
        status = run_clarabel(program)
        distance = program.value
    if status == "infeasible":
        return math.inf
    if not status.startswith("optimal"):
        raise SolverError(
            f"the distance to a set with auxiliary variables is unknown; Clarabel said {status}"
        )
    return float(distance) if distance > CONIC_ERROR * (np.abs(lam).max() + 0.01) else 0.0


def _is_union(leaf: Leaf) -> TypeGuard[Projection]:
    return isinstance(leaf, Projection) and not leaf.is_convex


def convex_pieces(pieces: Iterable[Piece], variable: Any) -> Iterator[Piece]:
    """These pieces, each split as far as its leaves are unions."""
    for piece in pieces:
        for place, leaf in enumerate(piece.leaves):
            if _is_union(leaf):
                before, after = piece.leaves[:place], piece.leaves[place + 1 :]
                parts = (replace(piece, leaves=(*before, part, *after)) for part in leaf.pieces(variable))
                yield from convex_pieces(parts, variable)
                break
        else:
            yield piece


def convex_piece_at(piece: Piece, variable: Any, lam: Floats) -> Piece:
    """The one of a piece's `convex_pieces` that holds λ."""
    parts = tuple(leaf.piece_at(variable, lam) if _is_union(leaf) else leaf for leaf in piece.leaves)
    return replace(piece, leaves=parts)
