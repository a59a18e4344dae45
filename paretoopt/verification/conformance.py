"""The conformance suite: does a backend keep the protocol, and solve every task that it accepts?"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.complexity.membership import contains
from paretoopt.inputs import as_count, as_fraction
from paretoopt.verification.examiner import Examiner, is_backend
from paretoopt.verification.families import FAMILIES
from paretoopt.verification.oracles import draw_cases, with_cell_weights
from paretoopt.verification.paste import Script
from paretoopt.verification.precision import Precision
from paretoopt.verification.replies import Fault
from paretoopt.verification.report import Failure, Report, format_counts
from paretoopt.verification.scenarios import SCENARIOS
from paretoopt.verification.setting import Setting
from paretoopt_solvers.registry import load
from paretoopt_solvers.task import FEATURES, Backend, Solution, Task
from paretoopt_solvers.union import AllOf


def check_backend(backend: Any, *, cases: int = 22, seed: Any = 0, rtol: float = 1e-6) -> Report:
    """Verify a backend on every kind of problem and noise that it accepts, and watch it keep the protocol.

    What it declines is skipped. What it accepts it must solve: raising `SolverError` then is a failure.

    Args:
        backend: A backend's name, class or instance.
        cases: How many cases to draw in each scenario.
        seed: An int or a `numpy.random.Generator`.
        rtol: The relative error allowed.

    Examples:
        >>> class Idle:
        ...     name = "idle"
        ...
        ...     def accepts(self, task):
        ...         return False
        ...
        ...     def solve(self, task):
        ...         raise po.SolverError("it solves nothing")
        >>> po.solvers.check_backend(Idle(), cases=1).ok  # To accept nothing is no pass.
        False
    """
    if not is_backend(backend) or backend == "auto":
        raise TypeError(
            f"backend must be one backend's name or an object with accepts and solve; got {backend!r}"
        )
    watched = _Watched(load(backend), as_fraction(rtol, "rtol"))
    rng = np.random.default_rng(seed)
    failures: list[Failure] = []
    decided, skipped = Counter[str](), Counter[str]()
    counterexample = None
    for name, (problem, noise, shapes, by_cell) in SCENARIOS.items():
        setting = Setting(problem, noise)
        examiner = Examiner(watched, setting, "auto", rtol, properties=False, stray=True)
        families = rng.permutation(list(FAMILIES)).tolist()
        drawn = draw_cases(setting, as_count(cases, "cases"), shapes, families, rng, stray=True)
        report = examiner.run(with_cell_weights(drawn, rng) if by_cell else drawn, [])
        failures += [replace(failure, family=f"{name}: {failure.family}") for failure in report.failures]
        decided[name], skipped[name] = report.cases - report.skipped, report.skipped
        if report.failures and counterexample is None:
            counterexample = examiner.counterexample(report.failures, None)
            if counterexample.check == "protocol":
                script = Script()
                line = f"assert po.solvers.check_backend({script.name(backend, 'backend')}).ok"
                counterexample = replace(
                    counterexample, _test=script.test("protocol", counterexample.message, [line])
                )
            else:
                counterexample = examiner.written(counterexample, backend)
    notes = [
        f"{title}: {format_counts(+counts)}"
        for title, counts in (("Decided", decided), ("Skipped", skipped))
        if +counts
    ]
    return Report(
        decided.total() + skipped.total(), tuple(failures), skipped.total(), counterexample, tuple(notes)
    )


class _Watched:
    """A backend that raises `Fault` when the one inside it breaks the protocol."""

    def __init__(self, backend: Backend, rtol: float) -> None:
        self.name, self.features = backend.name, getattr(backend, "features", ())
        self.takes_cells = getattr(backend, "takes_cells", False)
        if not isinstance(self.name, str) or isinstance(self.features, str):
            raise TypeError("a backend's name must be a string, and its features a collection of strings")
        if unknown := set(self.features) - FEATURES:
            raise ValueError(
                f"unknown features {sorted(unknown)}; a task can need {', '.join(sorted(FEATURES))}"
            )
        self._backend, self._rtol = backend, rtol
        self._earlier: list[tuple[Any, Any]] = []

    def accepts(self, task: Task) -> bool:
        accepted = self._backend.accepts(task)
        _require(isinstance(accepted, bool | np.bool_), f"accepts must return a bool; got {accepted!r}.")
        return accepted

    def solve(self, task: Task) -> Solution:
        given = [(array, array.copy()) for array in (task.means, task.weights, task.divergence.sigma)]
        solution = self._backend.solve(task)
        if not all(np.array_equal(*pair) for pair in given):
            for array, copy in given:
                array[...] = copy
            raise Fault("protocol", "solve changed the arrays of its task.")
        _require(isinstance(solution, Solution), f"solve must return a Solution; got {solution!r:.200}.")
        earlier = self._earlier
        arrays = (solution.alternative, solution.gradient)
        self._earlier = [(array, np.copy(array)) for array in arrays if array is not None]
        intact = all(np.array_equal(*pair, equal_nan=True) for pair in earlier)
        _require(intact, "solve overwrote an earlier solution.")
        if solution.exact is not None:
            _require(float(solution.exact) == solution.value, "The value is not `exact`, rounded.")
        lam = solution.alternative
        if solution.piece is not None and lam is not None and np.shape(lam) == task.means.shape:
            piece = solution.piece() if callable(solution.piece) else solution.piece
            blur = Precision(task.means, task.divergence, self._rtol).blur(lam)
            holds = contains(task.union, lam[None], blur, AllOf(piece.leaves))[0]
            _require(
                holds or not contains(task.union, lam[None], blur)[0], "The alternative is not in `piece`."
            )
        return solution


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Fault("protocol", otherwise)
