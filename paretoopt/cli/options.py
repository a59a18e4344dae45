"""The flags that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from paretoopt.cli.pictures import check_picture
from paretoopt.tables import position, split
from paretoopt.text import listing


def check_risk(delta: float | None) -> float | None:
    """Refuse a --delta before any work is done."""
    if delta is not None and not 0 < delta < 1:
        raise ValueError(f"delta must lie strictly between 0 and 1; got {delta}")
    return delta


Json = Annotated[bool, Option("--json", help="Print one JSON object, for programs.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Delta = Annotated[
    float,
    Option(metavar="RISK", callback=check_risk, help="The greatest chance of certifying a wrong answer."),
]
Plot = Annotated[
    Path | None, Option(metavar="FILE", callback=check_picture, help="Save a picture, as .png, .svg or .pdf.")
]
Sampler = Annotated[
    str,
    Option(
        metavar="NAME",
        help="auto, game, optimistic-game, track-and-stop, top-two, ape, uniform, or shares such as 2,1,1.",
    ),
]
Stopping = Annotated[
    str,
    Option(metavar="RULE", help="proven; accounts or general; or heuristic, which has no guarantee."),
]
Backend = Annotated[
    str, Option(metavar="NAME", help="What makes every best response, such as osqp or cvxpy.")
]
Explain = Annotated[
    str | None, Option(metavar="ARM", help="Give the certified facts about this arm, or about all for *.")
]
Costs = Annotated[
    str | None,
    Option(metavar="A,B", help="The price of one sample of each arm: a list, or NAME=PRICE pairs."),
]
MaxSamples = Annotated[int | None, Option(min=1, metavar="N", help="End a run here, even if it is not done.")]


def name_or_shares(sampler: str) -> str | list[float]:
    """The argument `sampler=` that --sampler stands for."""
    if "," not in sampler:
        return sampler
    try:
        return [float(share) for share in sampler.split(",")]
    except ValueError:
        raise ValueError(f"--sampler takes a name, or a number for each arm; got {sampler!r}") from None


def as_prices(costs: str | None, names: Sequence[str], what: str = "arms") -> list[float] | None:
    """The argument `costs=` that --costs stands for. `names` are those of the arms, or of the objectives."""
    if costs is None:
        return None
    entries = [entry.rpartition("=") for entry in split(costs, "--costs")]
    named = any(equals for _, equals, _ in entries)
    places = (
        [position(name, names, "--costs", what) for name, _, _ in entries] if named else range(len(entries))
    )
    if sorted(places) != list(range(len(names))):
        raise ValueError(f"--costs needs one price for each of {listing(names)}; got {costs!r}")
    try:
        return [float(price) for _, (_, _, price) in sorted(zip(places, entries, strict=True))]
    except ValueError:
        raise ValueError(f"--costs takes numbers; got {costs!r}") from None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of flags as one parameter, while Typer sees the flags one by one."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
        else:
            parameters.append(parameter)
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    @functools.wraps(command)
    def flat(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in dataclasses.fields(group)})
        command(**flags)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    flat.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat
