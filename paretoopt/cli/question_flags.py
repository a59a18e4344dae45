"""The flags of `analyze` that ask something other than the plain front: guardrails, a control, a cone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from paretoopt.cli.model_flags import ProblemFlags, _number, _numbers
from paretoopt.tables.request import matches, position, split

if TYPE_CHECKING:
    from paretoopt.model.problem import Problem
    from paretoopt.tables.sheet import ParsedTable

_GUARDRAIL = re.compile(r"\s*(.+?)\s*(<=|>=|<|>|≤|≥)\s*([^<>=]+?)\s*")


@dataclass(frozen=True)
class QuestionFlags:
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

    def with_guardrails(self, objectives: str | None) -> list[str] | None:
        """The columns to read: the objectives, and then the guardrails that are not among them."""
        if objectives is None:
            return None
        names = split(objectives, "--objectives")
        for name in self.guardrail_names():
            names += [] if matches(name, names) else [name]
        return names

    def guardrail_names(self) -> list[str]:
        return [name for name, _, _ in self._guardrails()]

    def problem(self, flags: ProblemFlags, table: "ParsedTable", objectives: str | None) -> "Problem":
        """`objectives` is the flag as it was given. A guardrail that it names is an objective too."""
        from paretoopt.problems import BeatsControl
        from paretoopt.problems.pareto_front import ParetoFront

        self._check_together(flags)
        front = flags.problem(table.objectives)
        if self.control is not None:
            margin = 0.0 if self.margin is None else _numbers(self.margin, table.objectives, "--margin", "0")
            control = position(self.control, table.arms, "--control", "arms")
            return BeatsControl(control, margin, minimize=front.minimize)
        if self.require:
            return self._constrained(table.objectives, objectives, front.minimize)
        if self.cone is not None:
            return ParetoFront(front.minimize, epsilon=front.epsilon, cone=self._cone(self.cone))
        return front

    def _check_together(self, flags: ProblemFlags) -> None:
        given = {"--control": self.control, "--require": self.require or None, "--cone": self.cone}
        asked = [name for name, value in given.items() if value is not None]
        if len(asked) > 1:
            raise ValueError(f"{' and '.join(asked)} ask different questions; give one of them")
        if self.margin is not None and self.control is None:
            raise ValueError("--margin is a lead over the arm that --control names, so it needs that flag")
        if flags.epsilon is not None and self.control is not None:
            raise ValueError("with --control, give a tolerance as a negative --margin, and not as --epsilon")
        if flags.epsilon is not None and self.require:
            raise ValueError("a front with guardrails takes no tolerance; leave out --epsilon or --require")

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
                    (parts[1], 1.0 if parts[2][0] in "<≤" else -1.0, _number(parts[3], "--require"))
                )
        return guardrails

    def _constrained(self, columns: Sequence[str], objectives: str | None, minimize: Any) -> "Problem":
        from paretoopt.problems import ConstrainedParetoFront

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
        return ConstrainedParetoFront(rows, limits, on=on, minimize=minimize)

    @staticmethod
    def _cone(text: str) -> Any:
        from paretoopt.problems.cones import cone_from_angle

        rows = [[_number(item, "--cone") for item in split(row, "--cone")] for row in text.split(";")]
        return cone_from_angle(rows[0][0]) if [*map(len, rows)] == [1] else rows
