"""The flags that ask something other than the plain front: the best, guardrails, a control, a cone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.model_flags import ProblemFlags, number, numbers_by_objective
from paretoopt.tables import position, split
from paretoopt.text import listing

_GUARDRAIL = re.compile(r"\s*(.+?)\s*(<=|>=|<|>|≤|≥)\s*([^<>=]+?)\s*")


@dataclass(frozen=True)
class QuestionFlags:
    best: Annotated[bool, Option("--best", help="Ask which arm is best in the first objective.")] = False
    top: Annotated[
        int | None, Option(min=1, metavar="M", help="Ask which M arms are best in the first objective.")
    ] = None
    require: Annotated[
        list[str] | None,
        Option(metavar="X<=N", help="A guardrail on a mean, such as 'latency<=200'. It is no objective."),
    ] = None
    control: Annotated[
        str | None, Option(metavar="ARM", help="Ask which arms beat this one in every objective.")
    ] = None
    margin: Annotated[
        str | None,
        Option(metavar="M", help="The lead to have over the control. If negative: no worse than by so much."),
    ] = None
    cone: Annotated[
        str | None,
        Option(
            metavar="ROWS",
            help="Weightings that must all prefer an arm for it to dominate, such as '1,0.2;0.2,1'; "
            "or for two objectives an angle, such as 120.",
        ),
    ] = None

    def with_guardrails(self, objectives: str) -> list[str]:
        """What is measured: the objectives, and then the guardrails that are not among them."""
        names = split(objectives, "--objectives")
        for name in self.guardrail_names():
            try:
                position(name, names, "--require")
            except ValueError:
                names.append(name)
        return names

    def guardrail_names(self) -> list[str]:
        return [name for name, _, _ in self._guardrails()]

    def problem(
        self, flags: ProblemFlags, arms: Sequence[str], columns: Sequence[str], objectives: str | None
    ) -> "po.Problem":
        """`objectives` is the flag as it was given. A guardrail that it names is an objective too."""
        self._check_together(flags)
        front = flags.problem(columns)
        if self.control is not None:
            margin = (
                0.0 if self.margin is None else numbers_by_objective(self.margin, columns, "--margin", "0")
            )
            control = position(self.control, arms, "--control", "arms")
            return po.problems.BeatsControl(control, margin, minimize=front.minimize)
        if (self.best or self.top) and objectives is None and len(columns) > 1:
            raise ValueError(f"say with --objectives which of {listing(columns)} ranks the arms")
        if self.require:
            return self._constrained(columns, objectives, front.minimize)
        if self.best:
            return po.problems.BestArm(_first_tolerance(flags, columns), minimize=front.minimize)
        if self.top is not None:
            if self.top >= len(arms):
                raise ValueError(f"--top must be less than the number of arms, {len(arms)}; got {self.top}")
            return po.problems.TopM(
                self.top, epsilon=_first_tolerance(flags, columns), minimize=front.minimize
            )
        if self.cone is not None:
            return po.ParetoFront(front.minimize, epsilon=front.epsilon, cone=self._cone(self.cone))
        return front

    def _check_together(self, flags: ProblemFlags) -> None:
        given = {
            "--best": self.best or None,
            "--top": self.top,
            "--control": self.control,
            "--require": self.require or None,
            "--cone": self.cone,
        }
        asked = [name for name, value in given.items() if value is not None]
        if len(asked) > 1 and asked != ["--best", "--require"]:
            raise ValueError(f"{' and '.join(asked)} ask different questions; give one of them")
        if self.margin is not None and self.control is None:
            raise ValueError("--margin is a lead over the arm that --control names, so it needs that flag")
        if flags.epsilon is not None and self.control is not None:
            raise ValueError("with --control, give a tolerance as a negative --margin, and not as --epsilon")
        if flags.epsilon is not None and self.require:
            raise ValueError("guardrails take no tolerance; leave out --epsilon or --require")

    def _guardrails(self) -> list[tuple[str, float, float]]:
        """Each as a column, 1 for an upper limit or −1 for a lower one, and that limit."""
        guardrails = []
        for text in self.require or ():
            for item in [text] if len(re.findall("[<>≤≥]", text)) == 1 else split(text, "--require"):
                if not (parts := _GUARDRAIL.fullmatch(item)) or re.search("[<>≤≥]", parts[1]):
                    raise ValueError(
                        f"--require takes a limit in quotes, such as 'latency<=200'; got {item!r}"
                    )
                guardrails.append(
                    (parts[1], 1.0 if parts[2][0] in "<≤" else -1.0, number(parts[3], "--require"))
                )
        return guardrails

    def _constrained(self, columns: Sequence[str], objectives: str | None, minimize: Any) -> "po.Problem":
        guardrails = [(position(name, columns, "--require"), *rest) for name, *rest in self._guardrails()]
        if objectives is not None:
            on = list(range(len(split(objectives, "--objectives"))))
        else:
            on = sorted(set(range(len(columns))) - {c for c, _, _ in guardrails})
        if not on:
            raise ValueError(
                "every column is a guardrail. Say with --objectives which to compare the arms on"
            )
        rows = [[side * (c == n) for n in range(len(columns))] for c, side, _ in guardrails]
        limits = [side * limit for _, side, limit in guardrails]
        if self.best:
            return po.problems.FeasibleBestArm(rows, limits, minimize=minimize)
        return po.problems.ConstrainedParetoFront(rows, limits, on=on, minimize=minimize)

    @staticmethod
    def _cone(text: str) -> Any:
        rows = [[number(item, "--cone") for item in split(row, "--cone")] for row in text.split(";")]
        return po.cone_from_angle(rows[0][0]) if [*map(len, rows)] == [1] else rows


def _first_tolerance(flags: ProblemFlags, columns: Sequence[str]) -> float:
    """--epsilon for a question about the first objective alone."""
    first, *others = numbers_by_objective(flags.epsilon or "0", columns, "--epsilon", "0")
    if set(others) - {0, first}:
        raise ValueError(f"only {columns[0]!r} ranks the arms, so --epsilon takes one number")
    return first
