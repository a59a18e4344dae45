"""--expect, which makes a command a gate: its exit status says where one arm stands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import paretoopt as po
from paretoopt.cli.output import note
from paretoopt.tables import position

if TYPE_CHECKING:
    from paretoopt.learning.result import Result

Expect = Annotated[
    str | None,
    Option(metavar="ARM", help="Exit with 0 if this arm is certified in the answer, 1 if out, 3 if open."),
]


def expected_arm(
    name: str | None, arms: Sequence[str], problem: "po.Problem", retired: Sequence[int] = ()
) -> int | None:
    """The position of the arm that --expect names. One that no data could put in the answer is refused."""
    if name is None:
        return None
    arm = position(name, arms, "--expect", "arms")
    if arm in retired:
        raise ValueError(f"--expect names {arms[arm]!r}, which is retired")
    if isinstance(problem, po.problems.BeatsControl) and problem.control == arm:
        raise ValueError(f"--expect names the control, {arms[arm]!r}. Name the arm that is to beat it")
    return arm


def gate(result: "Result", arm: int | None) -> None:
    """End the command with the status of an arm, and say why if that is not 0."""
    if arm is None:
        return
    name = result.arms[arm] if result.arms else str(arm)
    side, doubt = _side(result, arm), _doubt(result)
    if side == "open":
        note(f"{name} is still open, so the exit status is 3")
        raise Exit(3)
    if doubt:
        note(f"{name} seems to be {side}, but {doubt}. That certifies nothing, so the exit status is 3")
        raise Exit(3)
    if side == "out":
        note(f"{name} is certified to be out of the answer, so the exit status is 1")
        raise Exit(1)


def _side(result: "Result", arm: int) -> str:
    """An arm can be settled before the rest of the answer is. A heuristic rule gives no statuses."""
    if result.status is not None:
        return result.status[arm]
    members = result.answer if isinstance(result.answer, tuple) else (result.answer,)
    return "open" if not result.done else "in" if arm in members else "out"


def _doubt(result: "Result") -> str | None:
    """Why δ does not bound the chance that a status is wrong, if it does not."""
    if result.rule == "heuristic":
        return "the stopping rule is a heuristic"
    if result.method is None:
        return "the data refute the noise model" if result.notes else None
    if result.approximate:
        return "the level is approximate. It takes a --noise that the data fit, and no note on the table"
    return None
