"""Run one oracle on cases, beside a reference, and report."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from paretoopt.oracle.best_response import Oracle
from paretoopt.oracle.question import Default
from paretoopt.verification.checks import Checks
from paretoopt.verification.kinds import crash_notes, degeneracies, kind_of, most_telling
from paretoopt.verification.paste import Script, array, number
from paretoopt.verification.replies import Fault, Function, Reply, ask, guarded
from paretoopt.verification.report import Failure, Report, format_counts
from paretoopt.verification.setting import Case, Setting
from paretoopt.verification.shrink import shrink, simpler_cases
from paretoopt.verification.simplex import ask_on_simplex, on_simplex
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.conic.backend import solve_piece
from paretoopt_solvers.lifting import lift
from paretoopt_solvers.pruning.expand import count, expand
from paretoopt_solvers.registry import load, load_unasked, objection, solve_with
from paretoopt_solvers.task import FEATURES, Backend, Solution, SolverError, Task

REFERENCES = ("rational", "decimal", "miqp", "cvxpy")
"""The most exact first."""
MAX_PIECES = 200


class Undecided(Exception):
    """A case passed the checks that could be made, but its value was not compared with a reference."""


class EveryPiece:
    """The last reference, for what only `cvxpy` solves: the same convex solver, with no search at all."""

    name = "every piece"
    features = FEATURES

    def accepts(self, task: Task) -> bool:
        if count(task.union) > MAX_PIECES:
            raise SolverError(f"there are more than {MAX_PIECES} pieces")
        return True

    def solve(self, task: Task) -> Solution:
        return Solution(
            min((solve_piece(piece, task).value for piece in expand(task.union)), default=math.inf)
        )


def is_backend(oracle: Any) -> bool:
    return isinstance(oracle, str) or (hasattr(oracle, "accepts") and hasattr(oracle, "solve"))


class Examiner:
    def __init__(
        self,
        oracle: Any,
        setting: Setting,
        reference: Any,
        rtol: float,
        *,
        properties: bool,
        stray: bool,
        simplex: bool = False,
    ) -> None:
        """Without `properties`, those that need no reference are checked only where there is none.

        Without `stray`, the oracle is never asked about means outside the problem's domain. With
        `simplex`, it is given only weights that sum to 1.
        """
        self._stray, self._simplex = stray, simplex
        self._setting, self._rtol, self._properties = setting, rtol, properties
        self._reference, self._backend = reference, None
        self._function: Function = oracle
        if is_backend(oracle):
            self._backend = None if oracle == "auto" else load(oracle)
            self._function = Oracle(
                problem=setting.problem, noise=setting.noise, backend=self._backend or "auto"
            )
        elif not callable(oracle):
            raise TypeError(f"oracle must be a function of (means, weights) or a backend; got {oracle!r}")
        self._references: list[Backend] = (
            [*map(load_unasked, REFERENCES), EveryPiece()] if reference == "auto" else [load(reference)]
        )
        self._access = ""
        self.deciders: Counter[str] = Counter()

    def run(self, cases: Iterable[Case], notes: list[str]) -> Report:
        """The report, with no counterexample yet."""
        failures = []
        reasons = Counter[str]()
        total = 0
        for case in cases:
            total += 1
            try:
                if (failure := self.examine(case)) is not None:
                    failures.append(failure)
            except Undecided as reason:
                reasons[str(reason)] += 1
        notes = list(notes)
        if self.deciders:
            notes.append(f"References: {format_counts(self.deciders)}")
        notes += [f"Skipped {times:,}: {reason}" for reason, times in reasons.most_common(3)]
        notes += crash_notes(failures)
        return Report(total, tuple(failures), reasons.total(), None, tuple(notes))

    def examine(self, case: Case) -> Failure | None:
        """The first check that fails. Raises `Undecided`."""
        means, weights, family = case
        weights = on_simplex(weights) if self._simplex else weights
        if not self._stray and not self._setting.is_in_domain(means):
            raise Undecided("its means could not be moved into the domain")
        answer = self._setting.answer(means)
        task = self._setting.task(means, weights, answer)
        if not self._setting.reaches_domain(task):
            raise Undecided("its exact values are outside the domain")
        reply = None
        try:
            if (
                self._backend is not None
                and (reason := guarded(objection, self._backend, lift(task))) is not None
            ):
                raise Undecided(f"{self._backend.name!r} does not accept it: {reason}")
            reply = self._ask(means, weights)
            self._check(task, reply, answer)
        except Fault as fault:
            check, message, expected, got = fault.args
            if reply is None and expected is None:
                expected = self._expected(task, None)[0]
            return Failure(check, message, means, weights, expected, got, family)
        return None

    def _ask(self, means: Floats, weights: Floats) -> Reply:
        return (ask_on_simplex if self._simplex else ask)(self._function, means, weights)

    def _check(self, task: Task, reply: Reply, usual: Hashable) -> None:
        self._access = reply.access
        if reply.answer is not Default.ANSWER and reply.answer != usual:
            if reply.answer not in self._setting.problem.answers(task.means.copy()):
                raise Fault(
                    "answer", f"It refutes {reply.answer!r}, which is not right.", usual, reply.answer
                )
            task = self._setting.task(task.means, task.weights, reply.answer)
        expected, why = self._expected(task, reply.backend)
        checks = Checks(task, self._as_meant(task, reply), expected, self._rtol)
        checks.value()
        checks.alternative()
        checks.lone_gradient(self._ask)
        if self._properties or expected is None:
            checks.weights(self._ask)
            checks.symmetry(self._ask, self._setting)
        if expected is None:
            raise Undecided(why)

    def _as_meant(self, task: Task, reply: Reply) -> Reply:
        """Numbers that may be either are the alternative if they pass as that, and else the gradient."""
        if not reply.ambiguous or reply.gradient is None:
            return reply
        other = reply._replace(alternative=reply.gradient.reshape(task.means.shape), gradient=None)
        try:
            Checks(task, other, None, self._rtol).alternative()
        except Fault:
            return reply
        return other

    def _expected(self, task: Task, tested: str | None) -> tuple[float | None, str]:
        """The first reference's value or, if none has one, the reasons."""
        reasons = []
        task = lift(task)
        for reference in self._references:
            if reference.name == tested and len(self._references) > 1:
                continue
            try:
                if (reason := objection(reference, task)) is None:
                    value = solve_with(reference, task).value
                    self.deciders[reference.name] += 1
                    return value, ""
            except SolverError as error:
                reason = str(error)
            reasons.append(f"{reference.name}: {reason}")
        return None, f"no reference decides it ({'; '.join(reasons)})"

    def counterexample(self, failures: Sequence[Failure], shapes: list[tuple[int, int]] | None) -> Failure:
        """A failure of the most telling kind, shrunk. Given `shapes`, it keeps to them."""
        first = most_telling(failures)
        assert first.weights is not None

        def examine(means: Floats, weights: Floats) -> Failure | None:
            if shapes is not None and means.shape not in shapes:
                return None
            try:
                found = self.examine(Case(means, weights, first.family))
            except (Undecided, ValueError, IndexError):  # It may no longer suit the problem or the noise.
                return None
            if found is None or kind_of(found) != kind_of(first):
                return None
            return found if degeneracies(found) <= degeneracies(first) else None

        return shrink(first, (first.means, first.weights), simpler_cases, examine)

    def written(self, failure: Failure, oracle: Any) -> Failure:
        """With the source of a test that fails as it did."""
        assert failure.weights is not None
        script = Script()
        name = script.name(oracle, "oracle")
        lines = [array("means", failure.means), array("weights", failure.weights)]
        if failure.check == "value" and failure.expected:
            call = f"{name}(means, weights){self._access}"
            if is_backend(oracle):
                call = (
                    f"po.best_response(means, weights, backend={name}{script.settings(self._setting)}).value"
                )
            lines += [f"assert {call} == pytest.approx({number(failure.expected)}, rel={self._rtol}, abs=0)"]
        else:
            settings = script.settings(self._setting)
            if self._rtol != 1e-6:
                settings += f", rtol={self._rtol}"
            if self._simplex:
                settings += ", simplex=True"
            if self._reference != "auto":
                settings += f", reference={script.name(self._reference, 'reference')}"
            lines += [
                f"report = po.verify({name}, cases=[(means, weights)]{settings})",
                "assert not report.failures",
            ]
        return replace(failure, _test=script.test(failure.check, failure.message, lines))
