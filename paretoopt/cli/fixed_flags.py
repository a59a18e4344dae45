"""The shared flags on a study that exists. Its settings are fixed, so they may only be repeated."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, choose_objectives


@dataclass(frozen=True)
class FixedFlags:
    objectives: Annotated[str | None, Option(hidden=True)] = None
    minimize: Annotated[list[str] | None, Option(hidden=True)] = None
    epsilon: Annotated[str | None, Option(hidden=True)] = None
    sigma: Annotated[str | None, Option(hidden=True)] = None
    delta: Annotated[float | None, Option(hidden=True)] = None
    seed: Annotated[int | None, Option(hidden=True)] = None
    by_objective: Annotated[bool, Option("--by-objective", hidden=True)] = False

    def check(self, study: "po.Study", names: list[str]) -> None:
        """Refuse a flag that says something other than the study does."""
        import numpy as np

        settings = study.settings
        stored = settings["problem"]["arguments"]

        def sigma(model: Any) -> Any:
            return po.resolve_noise(model, settings["arms"], settings["objectives"]).sigma

        def agree(flag: str, given: Any, fixed: Any) -> None:
            if not np.array_equal(np.asarray(given, float), np.asarray(fixed, float), equal_nan=True):
                raise ValueError(
                    f"--{flag} differs from what `study new` set, and a study's settings are fixed for life. "
                    "Leave it out, or start another study"
                )

        apart = bool(settings["design"] and settings["design"]["by_objective"])
        if self.by_objective:
            agree("by-objective", True, apart)
        if self.objectives is not None and not apart:  # There they name the columns of a table.
            agree("objectives", sorted(choose_objectives(self.objectives, names)), range(len(names)))
        if self.minimize:
            agree("minimize", ProblemFlags(self.minimize).problem(names).minimize, stored["minimize"])
        if self.epsilon is not None:
            given = ProblemFlags(epsilon=self.epsilon).problem(names).epsilon
            fixed = stored.get("epsilon", 0)
            agree("epsilon", np.broadcast_to(given, len(names)), np.broadcast_to(fixed, len(names)))
        if self.sigma is not None:
            model = NoiseFlags(self.sigma).model(names, None, independent=False)
            agree("sigma", sigma(model), sigma(study.noise))
        for flag in ("delta", "seed"):
            if getattr(self, flag) is not None:
                agree(flag, getattr(self, flag), settings[flag])
