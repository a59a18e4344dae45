"""The flags that say what to do with a result: print it, draw it, report it, or gate on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.cli.expect import Expect, expected_arm, gate
from paretoopt.cli.options import Explain, Json, Plot
from paretoopt.cli.output import check_output, print_json, say
from paretoopt.tables import position

if TYPE_CHECKING:
    from paretoopt.learning.result import Result


def _check_report(path: Path | None) -> Path | None:
    return path and check_output(Path(po.reports.check_page_path(path)), "--report", (".html", ".htm"))


@dataclass(frozen=True)
class ResultFlags:
    expect: Expect = None
    explain: Explain = None
    plot: Plot = None
    report: Annotated[
        Path | None, Option(metavar="FILE", callback=_check_report, help="Save a report, as one HTML page.")
    ] = None
    json: Json = False

    def check(self, arms: Sequence[str], problem: "po.Problem", retired: Sequence[int] = ()) -> None:
        """Refuse a name that is no arm's. Call it before anything is paid for."""
        expected_arm(self.expect, arms, problem, retired)
        self._explained(arms)

    def show(
        self, result: "Result", fields: Mapping[str, Any], lines: Iterable[str], intervals: bool = True
    ) -> None:
        """Do all that the flags ask. A command adds its own `fields` to the JSON, or `lines` to the text."""
        arms = result.arms or [str(k) for k in range(len(result.means))]
        expected = expected_arm(self.expect, arms, result.problem, result.retired)
        explained = self._explained(arms)
        if self.json:
            facts = {} if self.explain is None else {"facts": po.reports.facts_as_data(result, explained)}
            print_json({**po.reports.as_data(result), **fields, **facts})
        else:
            say(po.reports.as_text(result, intervals=intervals))
            if self.explain is not None:
                say("\n" + po.reports.explanation(result, explained))
            for line in lines:
                say(line)
        if self.plot:
            po.reports.save_picture(result, self.plot)
        if self.report:
            result.report(self.report)
        gate(result, expected)

    def _explained(self, arms: Sequence[str]) -> int | None:
        """The position of the arm that --explain names; None for all of them."""
        if self.explain is None or (self.explain == "*" and "*" not in arms):
            return None
        return position(self.explain, arms, "--explain", "arms")
