"""The settings of a learner, checked and resolved once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.inputs import Names, as_fraction, as_names, is_position
from paretoopt.model.problem import Problem
from paretoopt.noise.resolved import Noise, ResolvedNoise, resolve_noise
from paretoopt.problems.resolve import resolve_problem
from paretoopt_solvers.registry import Chooser, load


@dataclass(frozen=True, eq=False)
class Settings:
    """What `identify`, `Study`, `simulate` and the command all ask for. Make one with `Settings.of`."""

    shape: tuple[int, int]
    """K and d."""
    arms: Names
    objectives: Names
    model: Noise
    """The noise as it was given."""
    noise: ResolvedNoise
    problem: Problem
    delta: float
    sampler: Any
    stopping: Any
    backend: Any
    seed: int
    rule: Mapping[str, Any]
    """The rule's name and options, where a stored study or the caller fixes them."""

    @classmethod
    def of(
        cls,
        arms: Any,
        objectives: Any,
        *,
        noise: Any,
        problem: Any = None,
        minimize: Any = False,
        delta: float = 0.05,
        sampler: Any = "auto",
        stopping: Any = "proven",
        backend: Any = "auto",
        seed: Any = None,
        rule: Mapping[str, Any] | None = None,
    ) -> Settings:
        """The arguments are those of `identify`."""
        rows, arm_names = as_names(arms, "arms")
        columns, objective_names = as_names(objectives, "objectives")
        settings = cls(
            shape=(rows, columns),
            arms=arm_names,
            objectives=objective_names,
            model=noise,
            noise=resolve_noise(noise, arm_names or rows, objective_names or columns),
            problem=resolve_problem(problem, minimize, objective_names or columns, arm_names or rows),
            delta=as_fraction(delta, "delta"),
            sampler=sampler,
            stopping=stopping,
            backend=backend,
            seed=as_entropy(seed),
            rule=dict(rule or {}),
        )
        if settings.names_backend:
            load(backend)
        return settings

    @property
    def names_backend(self) -> bool:
        """Whether one backend is to make every best response."""
        return not (isinstance(self.backend, str) and self.backend == "auto")

    def new_chooser(self) -> Chooser | None:
        """The `chooser` for `refute`. Each part of a learner keeps its own."""
        return Chooser(self.backend) if self.names_backend else None


def as_entropy(seed: Any) -> int:
    """One integer from an integer, a `Generator` or None."""
    if is_position(seed):
        if seed < 0:
            raise ValueError(f"seed must not be negative; got {seed}")
        return int(seed)
    if seed is not None and not isinstance(seed, np.random.Generator):
        raise TypeError(f"seed must be an integer, a numpy Generator or None; got {seed!r}")
    return int(np.random.default_rng(seed).integers(2**63))
