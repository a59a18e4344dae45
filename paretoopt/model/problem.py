"""The two methods that define a question."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any

from paretoopt_solvers.arrays import Floats


class Problem(ABC):
    """A question about the K×d means: what its answer is, and where an answer is wrong.

    A declaration is compiled once for each answer and cached. It is compiled again when an attribute of
    the problem or a `cvxpy.Parameter` in it changes, but not when a global variable does.

    Examples:
        >>> class FirstIsPositive(po.Problem):
        ...     def answer(self, means):
        ...         return bool(means[0, 0] > 0)
        ...
        ...     def alternatives(self, lam, answer):
        ...         return lam[0, 0] <= 0 if answer else lam[0, 0] >= 0
        >>> round(po.best_response([[2]], [1], problem=FirstIsPositive()).value, 6)  # 2²/2
        2.0
    """

    @abstractmethod
    def answer(self, means: Floats) -> Hashable:
        """A right answer at these means: any hashable value."""

    @abstractmethod
    def alternatives(self, lam: Any, answer: Any) -> Any:
        """The closure of the means at which `answer` is wrong.

        `lam` is a K×d `cvxpy.Variable`. Return a constraint on it that is convex or piecewise linear, or
        several joined by `any_of` and `all_of`. Any other variable means "for some value of it".
        """

    def answers(self, means: Floats) -> Iterator[Hashable]:
        """Every right answer, lazily. Override it where there are several."""
        yield self.answer(means)

    def domain(self, lam: Any) -> Any:
        """Constraints that the true means are known to satisfy, or one set in the words of `alternatives`.

        They join every piece. `answer` must accept means outside them.
        """
        return ()


def overrides(problem: Problem, method: str) -> bool:
    """Whether a problem has its own `answers` or `domain`."""
    return getattr(getattr(problem, method), "__func__", None) is not getattr(Problem, method)
