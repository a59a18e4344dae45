"""`verify_problem`: do a problem's `answer` and its `alternatives` agree?

For an answer a, every λ of the domain must be in the declared set if a is wrong there, and outside it if a is
right all around λ. The points tried lie on segments that start where a is right, and just before and just
after the place where each segment enters the declared set.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from paretoopt.complexity.membership import contains, rounding
from paretoopt.inputs import as_count, as_means
from paretoopt.model.compile import compiled_domain
from paretoopt.model.problem import Problem, overrides
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.paste import Script, array
from paretoopt.verification.report import Failure, Report
from paretoopt.verification.setting import Setting, Shape, as_shape
from paretoopt.verification.shrink import shrink, simpler_points
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.expand import count
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.settle import settle
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import Union

SEGMENTS = 60
"""From each start; half of them move only one or two arms."""
AIMED = 8
"""How many more segments are aimed at random pieces."""
FAR = 24
"""How many are stretched up to a millionfold, to pass a constant that only `answer` knows."""
DOMAIN_PIECES = 16
"""From how many random pieces of a domain that is a union the means are drawn."""
MAX_ANSWERS = 5_000
"""How many right answers are searched for a given one."""
ON_BOUNDARY, AROUND, BESIDE = 1e-8, 1e-5, 1e-3
"""As shares of the means' spread: what counts as a tie, as all around a point, and as beside a boundary."""


def verify_problem(
    problem: Problem,
    *,
    shape: tuple[int, int] | None = None,
    noise: Any = None,
    minimize: Any = None,
    cases: int | Iterable[tuple[Any, Any]] = 40,
    seed: Any = 0,
) -> Report:
    """Look for a missing piece, and for a piece too many, in a problem's declaration.

    Args:
        problem: The problem to check.
        shape: The `(K, d)` of the means; by default, those of a list of small ones that suit the problem.
        noise: Sets the scale and the range of the means. With σ = 0 somewhere, exact ties are checked too.
        minimize: For a built-in problem: `True`, or the objectives in which smaller is better.
        cases: From how many means to start, or your own `(means, lam)` pairs: the answers at `means` are
            then checked at `lam`.
        seed: An int or a `numpy.random.Generator`.

    Examples:
        >>> class Forgetful(po.problems.BestArm):
        ...     def alternatives(self, lam, answer):
        ...         return lam[answer - 1, 0] >= lam[answer, 0]  # Only one of the rivals.
        >>> means, lam = [[0], [0], [1]], [[2], [0], [1]]
        >>> [po.verify_problem(kind(), cases=[(means, lam)]).ok for kind in (po.problems.BestArm, Forgetful)]
        [True, False]
    """
    rng = np.random.default_rng(seed)
    if isinstance(cases, Iterable) and not isinstance(cases, str):
        tables = [(as_means(means), as_means(lam, "lam")) for means, lam in cases]
        setting = Setting(problem, noise, minimize, [table for pair in tables for table in pair])
        pairs = [(means.values, lam.values) for means, lam in tables]
        if not pairs or any(means.shape != lam.shape for means, lam in pairs):
            raise ValueError("cases must hold at least one pair (means, lam), of equal shapes")
        probes = {means.shape: _Probe(setting, as_shape(means.shape, "shape"), rng) for means, _ in pairs}
        outcomes = [probes[means.shape].examine(means, lam[None]) for means, lam in pairs]
    else:
        setting = Setting(problem, noise, minimize)
        shapes = setting.fitting_shapes() if shape is None else [as_shape(shape, "shape")]
        probes = {shape: _Probe(setting, shape, rng) for shape in shapes[: as_count(cases, "cases")]}
        turns = [probes[shapes[n % len(shapes)]] for n in range(as_count(cases, "cases"))]
        outcomes = [probe.examine(probe.draw()) for probe in turns]

    failures = tuple(outcome for outcome in outcomes if isinstance(outcome, Failure))
    skipped = sum(outcome == 0 for outcome in outcomes)
    points = sum(outcome for outcome in outcomes if isinstance(outcome, int))
    notes = [
        f"Shapes: {', '.join(f'{arms}×{d}' for arms, d in sorted(probes))}",
        f"Points that agree: {points:,}",
    ]
    if skipped:
        notes.append(f"Skipped {skipped:,}: no point of the domain was found, or there are too many answers")
    first = min(failures, key=lambda failure: failure.means.size, default=None)
    smallest = None if first is None else _written(probes[first.means.shape].shrunk(first), setting)
    return Report(len(outcomes), failures, skipped, smallest, tuple(notes))


class _Probe:
    def __init__(self, setting: Setting, shape: Shape, rng: Generator) -> None:
        self._setting, self._shape, self._rng = setting, shape, rng
        self._divergence = setting.question(shape).divergence
        self._domain = compiled_domain(setting.problem, shape)
        self._corners: list[Floats] | None = None
        """For some convex pieces of the domain, points of each."""
        self._blur = np.zeros(shape)
        if overrides(setting.problem, "domain"):
            # Projections lie on the domain's boundary, where means tie. Their mixtures lie inside.
            if count(self._domain) <= 1:
                groups = [self._projections(8 + 2 * math.prod(shape), None)]
            else:
                groups = [self._projections(4, seed) for seed in rng.integers(2**32, size=DOMAIN_PIECES)]
            self._corners = [corners for corners in groups if len(corners)]
            self._blur = 100 * rounding(np.abs(np.concatenate(groups)).max(axis=0, initial=0.0))

    def _projections(self, number: int, seed: int | None) -> Floats:
        """Points of the domain. The same seed leads them all to the same piece of a union."""
        streams = (self._rng if seed is None else np.random.default_rng(seed) for _ in range(number))
        points = (self._setting.in_domain(stream, self._free()) for stream in streams)
        return np.array([point for point in points if point is not None]).reshape(-1, *self._shape)

    def _free(self) -> Floats:
        family = FAMILIES[self._rng.choice(["random", "random", "additions"])]
        return self._setting.place(self._rng, self._rng.permutation(family(self._rng, *self._shape)[0]))

    def draw(self, piece: int | None = None) -> Floats:
        """Means in the domain, if it has any: in a random piece of it, or in that of this number."""
        if not self._corners:
            return self._free()
        piece = int(self._rng.integers(len(self._corners))) if piece is None else piece
        corners = self._corners[piece % len(self._corners)]
        corners = corners[self._rng.integers(len(corners), size=3)]
        return np.tensordot(self._rng.dirichlet([1, 1, 1]), corners, 1)

    def _reachable(self, moves: Floats) -> Floats:
        """The part of each move that the noise allows."""
        if self._divergence.factor is None:
            return moves * (self._divergence.sigma > 0)
        factor = self._divergence.factor
        return (factor @ np.linalg.pinv(factor) @ moves[..., None])[..., 0]

    def _spread(self, means: Floats) -> Floats:
        """The scale of each entry: that of the draws, and 0 if it cannot move."""
        units = self._setting.units(self._shape)
        spread = np.ptp(means / units, axis=0).max()
        tied = spread <= 1e3 * (rounding(means) / units).max()  # A projection ties means only up to rounding.
        return (1.0 if tied else spread) * units * (self._divergence.sigma > 0)

    def _allowed(self, points: Floats, tolerance: Floats) -> Bools:
        supported = ((points >= self._divergence.low) & (points <= self._divergence.high)).all(axis=(1, 2))
        return supported & contains(self._domain, points, tolerance + self._blur)

    def _right(self, answer: Hashable, lam: Floats) -> bool | None:
        for n, other in enumerate(self._setting.problem.answers(lam.copy())):
            if other == answer:
                return True
            if n == MAX_ANSWERS:
                return None
        return False

    def _points(self, union: Union, means: Floats, tolerance: Floats) -> Floats:
        rng = self._rng
        arms, d = self._shape
        moves = np.array([self.draw() - means for _ in range(SEGMENTS)])
        for move in moves[::2]:
            few = np.isin(np.arange(arms), rng.integers(arms, size=rng.integers(1, 3)))[:, None]
            if self._allowed((means + move * few)[None], tolerance)[0]:
                move *= few * np.where(rng.random(d) < 0.25, 0.01, 1.0) if self._corners is None else few
        far = moves[-FAR:] * 10 ** rng.uniform(0, 6, (FAR, 1, 1))
        aimed = (self._setting.project(rng, union, start) for start in (means, *(means + moves[:AIMED] / 4)))
        targets = np.array([lam - means for lam in aimed if lam is not None]).reshape(-1, arms, d)
        moves = self._reachable(np.concatenate([moves, far, 1.05 * targets, 2 * targets, targets]))
        entering = moves[contains(union, means + moves, tolerance)]
        outside, inside = np.zeros((len(entering), 1, 1)), np.ones((len(entering), 1, 1))
        for _ in range(12):
            middle = (outside + inside) / 2
            entered = contains(union, means + middle * entering, tolerance)[:, None, None]
            outside, inside = np.where(entered, outside, middle), np.where(entered, middle, inside)
        beside = [(outside - BESIDE) * entering, (inside + BESIDE) * entering]
        return means + np.concatenate([0 * moves[:1], moves, *beside])

    def examine(self, means: Floats, points: Floats | None = None) -> Failure | int:
        """The first disagreement about a few of the answers at these means, or how many points agree."""
        agreed = 0
        usual = self._setting.answer(means)
        answers = list(islice(self._setting.problem.answers(means.copy()), MAX_ANSWERS))
        if self._right(usual, means) is False:
            message = f"answer(means) is {usual!r}, which answers(means) does not yield."
            return Failure("answers", message, means, None, usual, means, "segments")
        tolerance = ON_BOUNDARY * self._spread(means) + rounding(means) * (self._divergence.sigma > 0)
        others = answers if points is not None else [answers[self._rng.integers(len(answers))]]
        for answer in dict.fromkeys([usual, *others]):
            union = self._setting.task(means, np.ones(len(means)), answer).union
            tried = self._points(union, means, tolerance) if points is None else points
            tried = tried[self._allowed(tried, tolerance / 10)]
            for lam, declared in zip(tried, contains(union, tried, tolerance), strict=True):
                right = self._right(answer, lam)
                if right is False and not declared:
                    message = f"{answer!r} is wrong at lam, but lam is not among its alternatives."
                    return Failure("missing piece", message, means, None, answer, lam, "segments")
                if right and declared and self._right_around(answer, lam, means, tolerance):
                    message = (
                        f"{answer!r} is right at lam and all around it, but lam is among its alternatives."
                    )
                    return Failure("extra piece", message, means, None, answer, lam, "segments")
                agreed += right is not None
        return agreed

    def _right_around(self, answer: Hashable, lam: Floats, means: Floats, tolerance: Floats) -> bool:
        """Whether draws show λ to be outside the closure of the means at which the answer is wrong."""
        union = self._setting.task(means, np.ones(len(means)), answer).union
        size = np.maximum(self._spread(means), 1e-300)

        sizes = np.abs(self._directions / size).max(axis=(1, 2), keepdims=True)
        around = lam + AROUND * self._directions / np.maximum(sizes, 1e-300)
        around = around[self._allowed(around, tolerance)]
        if not (len(around) and all(self._right(answer, point) for point in around)):
            return False
        if count(self._domain) > 1 and not all(
            self._right(answer, point) for point in self._near(lam, means)
        ):
            return False
        # Around the tip of a thin piece every draw may miss it, so λ must not be on an edge.
        return bool(contains(union, around, tolerance).all() or contains(union, lam[None], -tolerance)[0])

    def _near(self, lam: Floats, means: Floats) -> Iterator[Floats]:
        """Points of the domain around λ. Where its pieces meet, they lie in those that no draw has found."""
        spread = self._spread(means)
        divergence, chooser = Divergence.gaussian(spread), Chooser("auto")
        for move in self._rng.normal(size=(SEGMENTS, *self._shape)):
            start = lam + AROUND * self._reachable(spread * move)
            task = Task(
                start, np.ones(len(lam)), divergence, partial(settle, self._domain, start, divergence)
            )
            if (nearest := chooser.solve(task)[0].alternative) is not None:
                yield np.clip(nearest, self._divergence.low, self._divergence.high)

    @cached_property
    def _directions(self) -> Floats:
        """Moves that stay in the affine hull of a piece of the domain, in opposite pairs."""
        moves = self._reachable(np.array([self.draw(n) - self.draw(n) for n in range(SEGMENTS)]))
        return np.concatenate([moves, -moves])

    def shrunk(self, failure: Failure) -> Failure:
        """With rounder numbers."""

        def examine(means: Floats, lam: Floats) -> Failure | None:
            if not self._allowed(means[None], ON_BOUNDARY * self._spread(means))[0]:
                return None
            unreachable = np.abs(self._reachable(lam - means) - (lam - means)) > rounding(lam)
            found = 0 if unreachable.any() else self.examine(means, lam[None])
            return found if isinstance(found, Failure) and found.check == failure.check else None

        return shrink(failure, (failure.means, failure.got), simpler_points, examine)


def _written(failure: Failure, setting: Setting) -> Failure:
    script = Script()
    settings = script.name(setting.problem, "problem") + script.noise(setting)
    lines = [array("means", failure.means), array("lam", failure.got)]
    lines.append(f"assert po.verify_problem({settings}, cases=[(means, lam)]).ok")
    return replace(failure, _test=script.test(failure.check, failure.message, lines))
