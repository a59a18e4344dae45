"""What the commands say of a result. The words are those of `paretoopt.reports`."""

from typing import TYPE_CHECKING, Any

import paretoopt as po
from paretoopt.cli.output import say
from paretoopt.tables.request import listing, matches

if TYPE_CHECKING:
    from paretoopt.learning.result import Result


def facts_json(arm: str | None, result: "Result") -> dict[str, Any]:
    """What --explain adds to the JSON."""
    return {} if arm is None else {"facts": po.reports.facts_as_data(result, _explained(arm, result))}


def print_facts(arm: str | None, result: "Result") -> None:
    """What --explain adds to the text."""
    if arm is not None:
        say("\n" + po.reports.explanation(result, _explained(arm, result)))


def _explained(arm: str, result: "Result") -> int | None:
    """The position of the arm that --explain names; None for all of them."""
    arms = result.arms or [str(k) for k in range(len(result.means))]
    found = matches(arm, arms)
    if len(found) == 1:
        return found[0]
    if arm != "*":
        raise ValueError(f"--explain names {arm!r}, but the arms are {listing(arms)}")
    return None
