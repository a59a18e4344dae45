"""The flags that set up a study, which `run` and `study new` share."""

import os
import re
import sys
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, objective_prices
from paretoopt.cli.options import Delta, Sampler, Stopping, as_prices, name_or_shares
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.cli.table_flags import TableFlags
from paretoopt.tables import MAX_ARMS, MAX_OBJECTIVES, position, split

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
    known: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Earlier results on these items. Those of these arms are not paid again."
        ),
    ] = None
    item_weights: Annotated[
        str | None,
        Option(metavar="FILE", help="A table with the columns item and weight, for weighted means."),
    ] = None
    generalize: Annotated[
        bool, Option("--generalize", help="Ask about items like these, and not about these alone.")
    ] = False
    costs: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The price of one sample of each arm, as a list or NAME=PRICE pairs; or the objective that "
            "measures it.",
        ),
    ] = None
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
        """The arguments that `Study` and `identify` have in common, but for storage, budget and known."""
        arms = split(self.arms, "--arms")
        names = question.with_guardrails(self.objectives)
        if len(arms) > MAX_ARMS or len(names) > MAX_OBJECTIVES:
            raise ValueError(f"the limits are {MAX_ARMS:,} arms and {MAX_OBJECTIVES} objectives")
        if len(arms) == 1:
            raise ValueError(f"--arms takes two or more names, such as A,B,C; got {self.arms!r}")
        if (noise.noise, noise.sigma, noise.cov) == (None, None, None):
            raise ValueError(_CHOOSE_NOISE)
        if self.items is None and (self.known or self.item_weights or self.generalize):
            raise ValueError("--known, --item-weights and --generalize are about items, so they need --items")
        return {
            "arms": arms,
            "objectives": names,
            "noise": noise.model(names, None, independent=False),
            "problem": question.problem(front, arms, names, self.objectives),
            "delta": self.delta,
            "sampler": name_or_shares(self.sampler),
            "stopping": self.stopping,
            "items": _items(self.items),
            "item_weights": None if self.item_weights is None else _weights(self.item_weights),
            "generalize": self.generalize,
            "design": po.Design.by_objective(objective_prices(self.costs, names)) if by_objective else None,
            "costs": None if by_objective else self._costs(arms, names),
            "seed": self.seed,
        }

    def _costs(self, arms: list[str], objectives: list[str]) -> list[float] | str | None:
        """Prices, or the name of an objective."""
        if self.costs is None or re.search(r"[,=\n]|^[\d.]+$", self.costs):
            return as_prices(self.costs, arms)
        return objectives[position(self.costs, objectives, "--costs")]


def _items(items: str | None) -> list[str] | int | str | None:
    if items is None or items == "endless":
        return items
    if items.isdecimal():
        return int(items)
    if not os.path.exists(items):
        raise ValueError(f"--items takes a file of ids, their number, or endless; there is no file {items!r}")
    return po.tables.read_ids(items)


def _weights(path: str) -> dict[str, float]:
    try:
        table = TableFlags(arm=["item"]).read(path, ["weight"], max_arms=sys.maxsize)
    except ValueError as error:
        raise ValueError(f"--item-weights takes a table with the columns item and weight. {error}") from None
    weights: dict[str, float] = {}
    for row, k, (weight,) in zip(table.rows, table.arm, table.values.tolist(), strict=True):
        if weights.setdefault(table.arms[k], weight) != weight:
            raise ValueError(f"{path}: row {row} gives item {table.arms[k]!r} a second weight")
    return weights
