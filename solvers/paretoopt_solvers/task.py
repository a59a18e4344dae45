"""The protocol between paretoopt and a backend: a `Task` goes in and a `Solution` comes out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import Piece, Union

FEATURES = frozenset(
    {"per-arm-noise", "exact-objectives", "covariance", "bernoulli", "poisson", "own-divergence", "nonlinear"}
)
"""All that a task can need."""


class SolverError(RuntimeError):
    """A backend failed on a task, or does not accept it.

    Examples:
        >>> try:
        ...     po.best_response([[0.2], [0.8]], [1, 1], noise=po.Bernoulli(), backend="active-set")
        ... except po.SolverError:
        ...     print("it takes only Gaussian noise")
        it takes only Gaussian noise
    """


@dataclass(slots=True, eq=False)
class Front:
    """Says that a task's union is the alternative of a Pareto front, for a backend that needs no tree."""

    member: Bools
    """Which arms the answer holds."""
    sign: Floats
    """For each objective, 1 if larger is better and −1 if smaller is."""
    epsilon: Floats


@dataclass(slots=True, eq=False)
class Task:
    """Minimise Σ_k weights[k]·KL(means[k], λ_k) over the λ in `union`.

    The arrays are finite, C-contiguous float64, and must not be changed. Weights that are K×d are by cell:
    each multiplies the divergence of one entry, and the objectives are then independent.

    Examples:
        >>> class Peek(po.solvers.ActiveSet):
        ...     def solve(self, task):
        ...         print(task.means.tolist(), task.weights.tolist())
        ...         return super().solve(task)
        >>> response = po.best_response([[2], [0]], [1, 3], backend=Peek())
        [[2.0], [0.0]] [1.0, 3.0]
    """

    means: Floats
    weights: Floats
    divergence: Divergence
    _compile: Callable[[], Union]
    front: Front | None = None
    """Set if the union is the alternative of a Pareto front with no cone and no domain."""
    _union: Union | None = None

    @property
    def union(self) -> Union:
        """The set to search. It is compiled on first use, and is the same object for the same question."""
        if self._union is None:
            self._union = self._compile()
        return self._union

    @property
    def by_cell(self) -> bool:
        return self.weights.ndim == 2

    @property
    def cell_weights(self) -> Floats:
        """The weight of each of the K×d entries."""
        return self.weights if self.by_cell else self.weights[:, None].repeat(self.means.shape[1], axis=1)

    def terms(self, lam: Floats) -> Floats:
        """The divergences at λ, one for each weight."""
        return (self.divergence.cell_terms if self.by_cell else self.divergence.terms)(self.means, lam)

    @property
    def features(self) -> frozenset[str]:
        """What this task needs beyond polyhedral pieces and one Gaussian σ for each objective."""
        if self.front is not None or self.union.polyhedral:
            return self.divergence.features
        return self.divergence.features | {"nonlinear"}


@dataclass(slots=True, eq=False)
class Solution:
    """The least cost and where it is reached; `Solution(inf)` if the union has no point.

    Examples:
        >>> solution = po.solvers.Solution(1.0, alternative=np.array([[1.0], [1.0]]))
        >>> solution.value, solution.gradient
        (1.0, None)
    """

    value: float
    alternative: Floats | None = None
    gradient: Floats | None = None
    """The divergence for each weight, at the alternative. If left out, they are computed from it."""
    piece: Piece | Callable[[], Piece] | None = None
    """The piece reached, or a function that builds it when asked. If left out, it is looked up."""
    pieces: int = 0
    """How many convex problems were solved."""
    exact: Fraction | None = None


class Backend(Protocol):
    """A way to solve tasks.

    An optional attribute `features` names the task features that it handles. It is offered no task that
    needs another, so a feature added later cannot reach it.

    Its tasks have a weight for each arm, unless it sets `takes_cells = True`. Weights by cell otherwise
    reach it as a task in which each cell is an arm.

    Examples:
        >>> class Loud(po.solvers.ActiveSet):
        ...     name = "loud"
        ...
        ...     def solve(self, task):
        ...         print("solving", task.means.shape)
        ...         return super().solve(task)
        >>> po.best_response([[2], [0]], [1, 1], backend=Loud()).stats.backend
        solving (2, 1)
        'loud'
    """

    name: str

    def accepts(self, task: Task) -> bool:
        """Whether it can solve this task. To say why not, raise `SolverError` in place of returning False."""

    def solve(self, task: Task) -> Solution:
        """The exact optimum. Raises `SolverError` rather than guess or skip a piece."""
