"""A problem and a noise model under test: which shapes they take, and means that suit them."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from paretoopt.complexity.membership import contains, rounding
from paretoopt.inputs import Table, is_position
from paretoopt.model.compile import compiled, compiled_domain
from paretoopt.model.problem import overrides
from paretoopt.oracle.question import Question, make_task
from paretoopt.problems.directed import signs
from paretoopt.problems.resolve import resolve_problem
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.noises import by_position, range_of
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.conic.backend import solve_piece
from paretoopt_solvers.backends.conic.newton import range_rows
from paretoopt_solvers.backends.newton.backend import Newton
from paretoopt_solvers.backends.osqp_backend import Osqp
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import SolverError, Task
from paretoopt_solvers.union import (
    AllOf,
    AnyOf,
    Leaf,
    Lifted,
    Node,
    Piece,
    Row,
    Union,
    collapsed,
    is_nothing,
    leaves,
)

Shape = tuple[int, int]

SHAPES = (
    (4, 2), (4, 3), (3, 2), (4, 4), (5, 3), (2, 1), (6, 2), (3, 3), (1, 2), (5, 4), (4, 1), (6, 3), (2, 2),
)  # fmt: skip
"""What is tried unless the user says otherwise, in this order."""
RATES = ((0.0, 1.0), (0.05, 0.95), (0.4, 0.6), (0.001, 0.03))
"""The parts of its range that the means of a bounded objective are spread over."""
COUNTS = ((0.0, 4.0), (0.5, 20.0), (1000.0, 1100.0), (0.001, 0.03))
"""The same where the range has one end, as distances from that."""
_OSQP = Osqp()
"""It projects onto rows many times faster than CVXPY does."""


class Case(NamedTuple):
    means: Floats
    weights: Floats
    family: str = "given"


def as_shape(shape: Any, what: str) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Iterable) else ()
    if len(sizes) != 2 or not all(is_position(size) and size >= 1 for size in sizes):
        raise ValueError(f"{what} must be a pair (K, d) of positive whole numbers; got {shape!r}")
    return int(sizes[0]), int(sizes[1])


class Setting:
    def __init__(self, problem: Any, noise: Any, minimize: Any = None, tables: Sequence[Table] = ()) -> None:
        """If the user's own `tables` have names, the problem and the noise may use them."""
        self.problem, self.noise = resolve_problem(problem, minimize), noise
        if named := [table for table in tables if table.arms or table.objectives]:
            questions = [Question(problem, minimize, noise, table) for table in named]
            noises = [None if noise is None else by_position(question.law) for question in questions]
            problems = [question.problem for question in questions]
            if len(set(map(repr, zip(problems, noises, strict=True)))) > 1:
                raise ValueError(
                    "the problem and the noise must mean the same in every case; check their columns"
                )
            self.problem, self.noise = questions[0].problem, noises[0]
        self._questions: dict[tuple[int, ...], Question] = {}
        self._ranges: dict[tuple[int, ...], tuple[Floats, Floats]] = {}
        self._landmarks: dict[Shape, tuple[Floats, float]] = {}

    def question(self, shape: tuple[int, ...]) -> Question:
        if shape not in self._questions:
            self._questions[shape] = Question(self.problem, None, self.noise, Table(np.zeros(shape)))
        return self._questions[shape]

    def answer(self, means: Floats) -> Hashable:
        return self.problem.answer(means.copy())

    def task(self, means: Floats, weights: Floats, answer: Hashable) -> Task:
        question = self.question(means.shape)
        question.law.check_means(means)
        return make_task(self.problem, answer, means, weights, question.divergence)

    def units(self, shape: Shape) -> Floats:
        """A typical σ for each objective, or 1 if it is exact."""
        sigma = self.question(shape).divergence.sigma.mean(axis=0)
        return np.where(sigma > 0, sigma, 1.0)

    def fitting_shapes(self) -> list[Shape]:
        """The usual shapes that suit the problem and the noise or, failing those, the smallest that does."""
        errors: list[Exception] = []

        def fitting(shapes: Iterable[Shape]) -> Iterator[Shape]:
            for shape in shapes:
                try:
                    self.landmarks(shape)
                    yield shape
                except (ValueError, IndexError) as error:
                    errors.append(error)

        others = sorted(product(range(2, 33), range(1, 9)), key=math.prod)
        if shapes := list(fitting(SHAPES)) or list(islice(fitting(others), 1)):
            return shapes
        if len(set(map(str, errors))) == 1:  # It has nothing to do with the shape.
            raise errors[0]
        raise ValueError(
            f"no small shape suits this problem and noise; for {SHAPES[0]}: {errors[0]}. If they need a "
            "certain size, pass shapes=[(K, d)]"
        ) from errors[0]

    def landmarks(self, shape: Shape) -> tuple[Floats, float]:
        """Where the declaration's constants lie, and how many σ its margins span.

        The centre is the one row of means that, given to every arm, comes closest to all the boundaries.
        A curved one shows its place by where it draws an arm.
        """
        if shape not in self._landmarks:
            units = self.units(shape)
            d = shape[1]
            unions = [compiled(self.problem, shape, answer) for answer in self._far_flung_answers(shape)]
            rows = [row for union in unions for row in leaves(union.root) if isinstance(row, Row)]
            pulls, bounds = np.zeros((len(rows), d)), np.zeros(len(rows))
            for n, row in enumerate(rows):
                columns = np.array(row.entries) % d
                normal = row.coefficients * units[columns]
                np.add.at(pulls[n], columns, normal / np.linalg.norm(normal))
                bounds[n] = row.bound / np.linalg.norm(normal)
            centre = np.linalg.lstsq(pulls.round(12), bounds)[0]
            margins = np.abs(bounds - pulls @ centre)
            margins = margins[margins > 1e-9 * np.abs(bounds).max(initial=0.0)]
            spread = float(np.median(margins)) if margins.size else 1.0
            start = np.tile(centre * units, (shape[0], 1))
            curved = next((union for union in unions if not union.polyhedral), None)
            if curved and (lam := self.project(np.random.default_rng(0), curved, start)) is not None:
                centre = lam[np.abs((lam - start) / units).sum(axis=1).argmax()] / units
            self._landmarks[shape] = significant(centre * units, 10), spread
        return self._landmarks[shape]

    def _far_flung_answers(self, shape: Shape) -> list[Hashable]:
        """The answers for one cloud of means at many places, since each may mention other constants."""
        rng, free = np.random.default_rng(0), np.isinf(self.ranges(shape)).any(axis=0)
        cloud, places = rng.uniform(size=shape), (24, shape[1])
        offsets = rng.choice([-1, 1], places) * 10 ** rng.uniform(0, 8, places) * self.units(shape) * free
        return list(dict.fromkeys(self.answer(cloud + offset) for offset in (0, *offsets)))[:4]

    def in_domain(self, rng: Generator, means: Floats) -> Floats | None:
        """The nearest means in the domain. Exact values move too: they are being chosen, not estimated."""
        shape = as_shape(means.shape, "shape")
        domain, divergence = compiled_domain(self.problem, shape), self.question(shape).divergence
        ranges = range_rows(range(means.size), divergence)
        union = Union(collapsed(AllOf((domain.root, *ranges))), shape, domain.variable)
        sigma = np.broadcast_to(self.units(shape), shape)
        nearest = self.project(rng, union, means, sigma)
        # A long move leaves a rounding error of its own size, which a second, short one removes.
        again = None if nearest is None else self.project(rng, union, nearest, sigma)
        return nearest if again is None else again

    def is_in_domain(self, means: Floats) -> bool:
        domain = compiled_domain(self.problem, as_shape(means.shape, "shape"))
        return bool(contains(domain, means[None], 1e3 * rounding(means))[0])

    def reaches_domain(self, task: Task) -> bool:
        """False if the values that are exact leave no means in the domain. Such a task has no right reply."""
        if "exact-objectives" not in task.divergence.features or (domain := task.union.domain_alone) is None:
            return True
        return self.project(np.random.default_rng(0), domain, task.means) is not None

    def draw(self, rng: Generator, family: str, shape: Shape, *, stray: bool = False) -> Case:
        """A case of this family, in the user's units and directions.

        Its means lie in the problem's domain. With `stray`, some lie outside it, as empirical means do.
        """
        plain, weights = FAMILIES[family](rng, *shape)
        order = rng.permutation(shape[0])
        means = self.place(rng, plain[order][:, rng.permutation(shape[1])])
        exact = "exact-objectives" in self.question(shape).divergence.features
        if overrides(self.problem, "domain") and (not stray or exact or rng.random() < 0.7):
            means = self._supported(self.in_domain(rng, means), means)
        if family == "pieces":
            union = self.task(means, weights, self.answer(means)).union
            if (lam := self.project(rng, union, means)) is not None:
                means = self._supported(lam + (means - lam) * 10 ** rng.uniform(-2, -0.5), means)
        return Case(np.ascontiguousarray(means), weights[order], family)

    def place(self, rng: Generator, plain: Floats) -> Floats:
        """Plain means, moved to where the declaration's constants and the noise's scale make them matter."""
        shape = plain.shape[0], plain.shape[1]
        centre, spread = self.landmarks(shape)
        divergence = self.question(shape).divergence
        if (sign := signs(self.problem, shape[1])) is not None:
            plain = plain * sign
        if not divergence.sigma.all() and rng.random() < 0.6:  # Ties in what is known exactly are facts.
            plain = np.where(divergence.sigma.all(axis=0), plain, plain.round())
        means = centre + plain * self.units(shape) * rng.choice([1.0, spread])
        low, high = self.ranges(shape)
        limited = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
        part = rng.integers(len(RATES)) if limited.size else 0
        for c in limited:
            if math.isfinite(high[c] - low[c]):
                first, last = low[c] + np.multiply(RATES[part], high[c] - low[c])
            elif low[c] < centre[c] < high[c] and rng.random() < 0.5:
                room = min(centre[c] - low[c], high[c] - centre[c])
                first, last = centre[c] - room / 2, centre[c] + room / 2
            else:
                first, last = (
                    np.add(low[c], COUNTS[part]) if high[c] == math.inf else high[c] - np.flip(COUNTS[part])
                )
            means[:, c] = first + (last - first) * (plain[:, c] - plain[:, c].min()) / (
                np.ptp(plain, 0).max() or 1
            )
        return np.clip(means, low, high)

    def ranges(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """The least and the greatest mean to draw in each objective."""
        if shape not in self._ranges:
            divergence = self.question(shape).divergence
            low, high = divergence.low.copy(), divergence.high.copy()
            for c, own in divergence.own.items():
                low[c], high[c] = range_of(own, low[c], high[c])
            self._ranges[shape] = low, high
        return self._ranges[shape]

    def project(
        self, rng: Generator, union: Union, means: Floats, sigma: Floats | None = None
    ) -> Floats | None:
        """The nearest point of a random piece, under independent Gaussian noise, if one is found."""
        if is_nothing(union.root):
            return None
        divergence = Divergence.gaussian(
            self.question(means.shape).divergence.sigma if sigma is None else sigma
        )
        piece = Piece(tuple(_random_piece(rng, union.root)))
        alone = Union(AllOf(piece.leaves), union.shape, union.variable)
        task = Task(np.array(means, float, order="C"), np.ones(len(means)), divergence, lambda: alone)
        if alone.ellipsoidal and not alone.polyhedral:
            with contextlib.suppress(SolverError):  # If it finds no point, CVXPY has the last word.
                if (lam := Newton().solve(task).alternative) is not None:
                    return lam
        solve = _OSQP.solve_piece if alone.polyhedral else solve_piece
        try:
            return solve(piece, task).alternative
        except SolverError:  # It only suggests a point to test, so nothing is lost but that suggestion.
            return None

    def _supported(self, means: Floats | None, otherwise: Floats) -> Floats:
        return otherwise if means is None else np.clip(means, *self.ranges(otherwise.shape))


def _random_piece(rng: Generator, node: Node) -> Iterator[Leaf]:
    if isinstance(node, AnyOf):
        options = [child for child in node.children if not is_nothing(child)]
        yield from _random_piece(rng, options[rng.integers(len(options))])
    elif isinstance(node, AllOf):
        for child in node.children:
            yield from _random_piece(rng, child)
    elif isinstance(node, Lifted) and not node.is_convex:
        yield replace(node, constraint=None, body=AllOf(tuple(_random_piece(rng, node.body))), is_convex=True)
    else:
        yield node


def significant(values: Floats, digits: int) -> Floats:
    """Rounded to so many significant digits."""
    return np.array([float(f"{value:.{digits}g}") + 0.0 for value in values.flat]).reshape(values.shape)
