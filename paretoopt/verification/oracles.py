"""`verify`: hold any best-response oracle against exact solvers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from paretoopt.inputs import Table, as_count, as_fraction, as_means, is_position
from paretoopt.model.problem import Problem
from paretoopt.verification.examiner import Examiner, is_backend
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.report import Report
from paretoopt.verification.setting import Case, Setting, Shape, as_shape
from paretoopt.verification.simplex import PROBES, OffSimplex, off_simplex
from paretoopt.weights import as_weights
from paretoopt_solvers.arrays import Floats


def verify(
    oracle: Any,
    *,
    problem: Problem | None = None,
    noise: Any = None,
    minimize: Any = None,
    reference: Any = "auto",
    cases: int | Iterable[tuple[Any, Any]] = 200,
    shapes: Iterable[tuple[int, int]] | None = None,
    families: Iterable[str] | None = None,
    seed: Any = 0,
    rtol: float = 1e-6,
    simplex: bool | None = None,
    by_cell: bool = False,
) -> Report:
    """Check an oracle's values, alternatives and properties, on cases that aim to break it.

    Args:
        oracle: A function of `(means, weights)` that returns a number, `(value, alternative)`,
            `(value, gradient)` or a best response; or a backend, as a name or an object.
        problem: The question that it answers; `ParetoFront()` by default.
        noise: What fixes KL; `Gaussian(1)` by default.
        minimize: For a built-in problem: `True`, or the objectives in which smaller is better.
        reference: The backend that is trusted. `"auto"` takes the most exact that decides each case.
        cases: How many cases to draw, or your own `(means, weights)` pairs.
        shapes: The `(K, d)` to draw; by default, those of a list of small ones that suit the problem.
        families: The kinds of case to draw, such as `["additions", "ties"]`; by default, all.
        seed: An int or a `numpy.random.Generator`.
        rtol: The relative error allowed.
        simplex: Whether the oracle is given only weights that sum to 1. By default, it is if it refuses
            all others.
        by_cell: Whether the cases that are drawn have K×d weights, one for each cell.

    Examples:
        >>> def two_arms(means, weights):
        ...     return weights.prod() / weights.sum() * (means[0, 0] - means[1, 0]) ** 2 / 2
        >>> cases = [([[2], [0]], [1, 3])]
        >>> po.verify(two_arms, cases=cases).ok
        True
        >>> po.verify(lambda means, weights: 2 * two_arms(means, weights), cases=cases).ok
        False
    """
    if simplex not in (None, True, False):
        raise TypeError(f"simplex must be True, False or None; got {simplex!r}")
    allowed = None if shapes is None else [as_shape(shape, "each of shapes") for shape in shapes]
    given = [] if is_position(cases) else _as_cases(cases)
    setting = Setting(problem, noise, minimize, [table for table, _ in given])
    rtol = as_fraction(rtol, "rtol")
    if not given:
        drawn = setting.fitting_shapes() if allowed is None else allowed
        notes = [f"Shapes: {', '.join(f'{arms}×{d}' for arms, d in sorted(drawn))}"]
        candidates = draw_cases(setting, as_count(cases, "cases"), drawn, _as_families(families), seed)
        candidates = with_cell_weights(candidates, seed) if by_cell else candidates
    elif shapes is not None or families is not None or by_cell:
        raise TypeError(
            "by_cell, shapes and families choose the cases to draw, so they do not go with your own cases"
        )
    else:
        notes, candidates = [], (Case(table.values, weights) for table, weights in given)
    first = list(islice(candidates, PROBES))
    if simplex is None and callable(oracle) and not is_backend(oracle):
        habit = off_simplex(oracle, (case for case in first if setting.is_in_domain(case.means)))
        simplex = habit is OffSimplex.REFUSES
        notes += [habit.value] if habit.value else []
    examiner = Examiner(
        oracle, setting, reference, rtol, properties=True, stray=bool(given), simplex=bool(simplex)
    )
    report = examiner.run(chain(first, candidates), notes)
    if not report.failures:
        return report
    return replace(
        report, counterexample=examiner.written(examiner.counterexample(report.failures, allowed), oracle)
    )


def draw_cases(
    setting: Setting,
    count: int,
    shapes: Sequence[Shape],
    families: Sequence[str],
    seed: Any,
    *,
    stray: bool = False,
) -> Iterator[Case]:
    """Families and shapes in turn, so that a long run has every pair of them."""
    if not shapes:
        raise ValueError("shapes is empty; give at least one (K, d)")
    rng, cycle = np.random.default_rng(seed), int(np.lcm(len(families), len(shapes)))
    for n in range(count):
        shape = shapes[(n + n // cycle) % len(shapes)]
        yield setting.draw(rng, families[n % len(families)], shape, stray=stray)


def with_cell_weights(cases: Iterable[Case], seed: Any) -> Iterator[Case]:
    """The same cases, with each arm's weight spread unevenly over its cells. In half of them some get 0."""
    rng = np.random.default_rng(seed)
    for case in cases:
        parts = 2.0 ** rng.integers(-4, 5, case.means.shape)
        parts *= rng.random(parts.shape) >= rng.choice([0, 0.25])
        yield case._replace(weights=case.weights[:, None] * parts)


def _as_families(families: Iterable[str] | None) -> list[str]:
    names = list(FAMILIES if families is None else [families] if isinstance(families, str) else families)
    if not names or any(name not in FAMILIES for name in names):
        raise ValueError(f"families must be some of {', '.join(FAMILIES)}; got {names}")
    return names


def _as_cases(cases: Any) -> list[tuple[Table, Floats]]:
    if not isinstance(cases, Iterable) or isinstance(cases, str):
        raise TypeError(f"cases must be a count or a list of (means, weights) pairs; got {cases!r}")
    given = []
    for n, case in enumerate(cases):
        if not isinstance(case, tuple | list) or len(case) != 2:
            raise TypeError(f"cases[{n}] must be a pair (means, weights); got {case!r}")
        table = as_means(case[0], f"the means of cases[{n}]")
        given.append((table, as_weights(case[1], table)))
    if not given:
        raise ValueError("cases is empty; give at least one (means, weights) pair")
    return given
