"""`paretoopt solve` and `paretoopt plan`, which read a table of means."""

import math
from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags
from paretoopt.cli.options import Backend, Delta, Json, Plot, Seed, as_prices, check_risk, with_groups
from paretoopt.cli.output import note, print_json, say, shows_progress
from paretoopt.cli.pictures import first_objectives, picture
from paretoopt.cli.table_flags import Objectives, TableFlags
from paretoopt.text import counted, figure, format_for, listed, rounded, tabulated

MeansFile = Annotated[
    str, Argument(metavar="FILE", help="A CSV, TSV, xlsx or JSON table with a row for each arm.")
]
_MOST_ARMS_TO_SOLVE = 100_000
_LONGEST_RUN = 1_000_000


def as_frame(table: "po.tables.ParsedTable") -> Any:
    """The means with their names, so that messages and pictures use them."""
    import pandas as pd

    return pd.DataFrame(table.values, list(table.arms), list(table.objectives))


def _known_noise(flags: NoiseFlags, table: "po.tables.ParsedTable") -> Any:

    if flags == NoiseFlags(independent=flags.independent):
        note("a standard deviation of 1 is assumed in every objective. Give yours with --sigma")
    model = flags.model(table.objectives, po.Gaussian(), independent=True)
    if not po.resolve_noise(model, table.arms, table.objectives).has_divergence:
        raise ValueError("this needs the size of the noise. Give your estimate with --sigma")
    return model


def _question(table: "po.tables.ParsedTable", answer: Any) -> dict[str, Any]:
    names = [table.arms[k] for k in answer]
    return {"arms": table.arms, "objectives": table.objectives, "answer": answer, "answer_names": names}


@with_groups
def solve(
    file: MeansFile,
    question: ProblemFlags,
    noise: NoiseFlags,
    layout: TableFlags,
    objectives: Objectives = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Each arm's weight, such as its count. By default, 1.")
    ] = None,
    backend: Backend = "auto",
    delta: Annotated[float | None, Option(hidden=True, callback=check_risk)] = None,
    seed: Annotated[int | None, Option(hidden=True, min=0)] = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Find the front of a table of means, and the cheapest way to change it."""
    import numpy as np

    if delta is not None or seed is not None:
        note("solve takes the means as they are, so --delta and --seed change nothing")
    table = layout.read(file, objectives, weights=weights, one_row_an_arm=True, max_arms=_MOST_ARMS_TO_SOLVE)
    means, problem = as_frame(table), question.problem(table.objectives)
    counts = np.ones(len(means)) if table.weights is None else table.weights
    response = po.best_response(
        means, counts, problem=problem, noise=_known_noise(noise, table), backend=backend
    )
    data: dict[str, Any] = _question(table, response.answer) | {
        "value": response.value,
        "weights": counts,
        "alternative": response.alternative,
        "gradient": response.gradient,
        "backend": response.stats.backend,
    }
    if json:
        print_json(data)
    else:
        names = listed(data["answer_names"], 1000)
        say(f"Objectives: {listed(table.objectives)}")
        say(f"The front, {len(data['answer']):,} of {len(means):,} arms: {names}")
        _print_moves(table, response)
    if plot:
        with picture(plot) as plots:
            plots.best_response(means, response, objectives=first_objectives(means.shape[1]))


def _print_moves(table: "po.tables.ParsedTable", response: Any) -> None:
    if response.alternative is None:
        say("No other means have another front, so the best response has value inf.")
        return
    say(f"The best response has value {response.value:.6g}.")
    moved = (response.gradient > 1e-9 * response.gradient.max()).nonzero()[0]
    if not len(moved):
        say("Some arms are tied, so the least move changes the front.")
        return
    say("These moves change the front at that cost:\n")
    columns = [("arm", [table.arms[k] for k in moved])]
    for c, name in enumerate(table.objectives):
        pairs = [(table.values[k, c], response.alternative[k, c]) for k in moved]
        show = format_for(x for pair in pairs for x in pair)
        columns.append((name, [show(old) if old == new else _move(old, new) for old, new in pairs]))
    say(tabulated(columns))


def _move(old: float, new: float) -> str:
    show = format_for([old, new])
    return show(old) if show(old) == show(new) else f"{show(old)} -> {show(new)}"


@with_groups
def plan(
    file: MeansFile,
    question: ProblemFlags,
    noise: NoiseFlags,
    layout: TableFlags,
    objectives: Objectives = None,
    delta: Delta = 0.05,
    runs: Annotated[int, Option(min=0, metavar="N", help="How many experiments to simulate.")] = 20,
    by_objective: Annotated[
        bool, Option("--by-objective", help="Measure each objective of an arm apart.")
    ] = False,
    costs: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Each arm's price or, with --by-objective, each objective's: a list, or NAME=PRICE pairs.",
        ),
    ] = None,
    backend: Backend = "auto",
    seed: Seed = 0,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Work out from guessed means how many samples it takes, and where they should go."""

    table = layout.read(file, objectives, one_row_an_arm=True)
    problem, model = question.problem(table.objectives), _known_noise(noise, table)
    settings: dict[str, Any] = {"problem": problem, "noise": model}
    if by_objective:
        prices = as_prices(costs, table.objectives, "objectives")
        settings["design"] = po.Design.by_objective(prices)
    else:
        settings["costs"] = prices = as_prices(costs, table.arms)
    time = po.characteristic_time(as_frame(table), backend=backend, **settings)
    data: dict[str, Any] = _question(table, time.answer) | {
        "characteristic_time": time.value,
        "lower": time.lower,
        "upper": time.upper,
        "converged": time.converged,
        "weights": time.weights,
        "delta": delta,
        "unit": "spending" if costs is not None else "measurements" if by_objective else "samples",
        "least_samples": time.least_samples(delta),
        "tied": time.tied,
    }
    plays = data["least_samples"] / (time.weights * (prices or 1)).sum()
    data["expected_samples"] = _expected_spending(table, plays, delta=delta, runs=runs, seed=seed, **settings)
    if json:
        print_json(data)
    else:
        _print_plan(data, runs)
    if plot and math.isinf(time.lower):
        note("no allocation separates tied arms, so there is no picture")
    elif plot:
        with picture(plot) as plots:
            plots.allocation(optimal=time, arms=table.arms)


def _expected_spending(table: "po.tables.ParsedTable", least: float, **settings: Any) -> float:
    """The mean of simulated runs; NaN if they would be too long, or the model fixes no law to draw from.

    `least` is the lower bound, in plays.
    """

    if (
        not settings["runs"]
        or least > _LONGEST_RUN / 4
        or not po.resolve_noise(settings["noise"], table.arms, table.objectives).fixes_law
    ):
        return math.inf if math.isinf(least) else math.nan

    simulation = po.simulate(as_frame(table), max_samples=_LONGEST_RUN, progress=shows_progress(), **settings)
    return float(simulation.spent.mean()) if simulation.done.all() else math.nan


def _print_plan(data: dict[str, Any], runs: int) -> None:
    arms, front = data["arms"], f"The front: {listed(data['answer_names'])}"
    say(f"Objectives: {listed(data['objectives'])}\n")
    if math.isinf(data["lower"]):
        tied = listed([arms[k] for k in data["tied"]])
        say(f"{front}\nT* is inf: no number of samples can separate {tied}.")
        say("Say with --epsilon what difference is too small to matter.")
        return
    status = ["front" if k in data["answer"] else "dominated" for k in range(len(arms))]
    weights = data["weights"]
    titles = ["best share"] if weights.ndim == 1 else [f"share of {name}" for name in data["objectives"]]
    shares = [[f"{w:.1%}" for w in column] for column in weights.reshape(len(arms), -1).T]
    say(tabulated([("arm", arms), ("status", status), *zip(titles, shares, strict=True)], 2))
    bounds = (
        "" if data["converged"] else f", between {figure(data['lower'], 6)} and {figure(data['upper'], 6)}"
    )
    say(f"\n{front}\nT* is {figure(data['characteristic_time'], 6)}{bounds}.")
    least, expected = figure(data["least_samples"], 3), data["expected_samples"]
    needs = (
        f"spends at least {least}" if data["unit"] == "spending" else f"needs at least {least} {data['unit']}"
    )
    say(f"At delta = {data['delta']:g}, every method {needs} on average.")
    if math.isnan(expected):
        say("Expect several times that. `paretoopt simulate` measures how many.")
    else:
        say(f"Expect about {rounded(expected)}: the mean of {counted(runs, 'simulated experiment')}.")
