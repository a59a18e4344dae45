"""The flags that set up a study, which `run` and `study new` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.item_files import items_argument
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, objective_prices
from paretoopt.cli.options import Costs, Delta, Sampler, Stopping, as_prices, name_or_shares
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.tables import MAX_ARMS, MAX_OBJECTIVES, split

_CHOOSE_NOISE = """\
a study needs --noise, which says what one measurement can be. The certificate rests on it.
  --noise bounded:0:10   any score within known limits; safe whatever its distribution
  --noise clipped:0:500  times, costs or lengths; a value beyond a limit counts as that limit
  --noise bernoulli      yes or no, as 1 or 0
  --noise poisson        counts of independent events
  --noise unknown        bell-shaped, with no skew, outliers or failures; --sigma if its spread is known
If in doubt, give a range. For a model each: --noise right=bernoulli,seconds=clipped:0:60"""


@dataclass(frozen=True)
class StudyFlags:
    arms: Annotated[str, Option(metavar="A,B", help="The names of the things to compare.")]
    objectives: Annotated[str, Option(metavar="A,B", help="The names of what is measured in each sample.")]
    items: Annotated[
        str | None,
        Option(
            metavar="FILE|N",
            help="Compare the arms on the same items: a file with an id on each line, a pool of N, "
            "or endless, as seeds are.",
        ),
    ] = None
    costs: Costs = None
    budget: Annotated[
        float | None,
        Option(metavar="AMOUNT", help="The most to spend in all. Without --costs, a sample costs 1."),
    ] = None
    delta: Delta = 0.05
    sampler: Sampler = "auto"
    stopping: Stopping = "proven"
    seed: Annotated[
        int | None,
        Option(
            min=0, metavar="N", help="Only to repeat a test. By default it comes from entropy, and is stored."
        ),
    ] = None

    def settings(
        self, front: ProblemFlags, question: QuestionFlags, noise: NoiseFlags, by_objective: bool = False
    ) -> dict[str, Any]:
        """The arguments that `Study` and `identify` have in common, but for the storage and the budget."""
        arms = split(self.arms, "--arms")
        names = question.with_guardrails(self.objectives)
        if len(arms) > MAX_ARMS or len(names) > MAX_OBJECTIVES:
            raise ValueError(f"the limits are {MAX_ARMS:,} arms and {MAX_OBJECTIVES} objectives")
        if len(arms) == 1:
            raise ValueError(f"--arms takes two or more names, such as A,B,C; got {self.arms!r}")
        if (noise.noise, noise.sigma, noise.cov) == (None, None, None):
            raise ValueError(_CHOOSE_NOISE)
        return {
            "arms": arms,
            "objectives": names,
            "noise": noise.model(names, None, independent=False),
            "problem": question.problem(front, arms, names, self.objectives),
            "delta": self.delta,
            "sampler": name_or_shares(self.sampler),
            "stopping": self.stopping,
            "items": items_argument(self.items),
            "design": po.Design.by_objective(objective_prices(self.costs, names)) if by_objective else None,
            "costs": None if by_objective else as_prices(self.costs, arms),
            "seed": self.seed,
        }
