"""`paretoopt simulate`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.means import as_frame
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, choose_objectives, parse_noise
from paretoopt.cli.options import (
    Backend,
    Costs,
    Delta,
    Json,
    MaxSamples,
    Plot,
    Sampler,
    Seed,
    Stopping,
    as_prices,
    name_or_shares,
    with_groups,
)
from paretoopt.cli.output import print_json, say, shows_progress
from paretoopt.cli.pictures import picture
from paretoopt.cli.table_flags import Objectives, TableFlags
from paretoopt.text import counted, figure, listed


@with_groups
def simulate(
    question: ProblemFlags,
    noise: NoiseFlags,
    layout: TableFlags,
    source: Annotated[
        str, Argument(metavar="SOURCE", help="covboost, or a table of true means with a row for each arm.")
    ] = "covboost",
    objectives: Objectives = None,
    draw: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The true noise, written as for --noise, if the model assumed does not fix it.",
        ),
    ] = None,
    runs: Annotated[int, Option(min=1, metavar="N", help="How many experiments.")] = 100,
    delta: Delta = 0.05,
    sampler: Sampler = "auto",
    stopping: Stopping = "proven",
    backend: Backend = "auto",
    costs: Costs = None,
    max_samples: MaxSamples = 10_000_000,
    workers: Annotated[int | None, Option(min=1, metavar="N", help="By default, all cores.")] = None,
    seed: Seed = 0,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Run the experiment many times on known means: how many samples, and how many errors?"""

    means, own_noise = _means(source, objectives, layout)
    names = list(means.columns)
    problem, model = question.problem(names), noise.model(names, own_noise, independent=True)
    if model is None:
        raise ValueError("say how noisy a sample is, with --sigma, --noise or --cov")
    truth = own_noise if draw is None else parse_noise(draw, names, "--draw")
    if draw is None and po.resolve_noise(model, len(means), names).fixes_law:
        truth = model
    if truth is None:
        raise ValueError(
            "this noise model does not say how to draw samples. Add --draw, such as --draw gaussian:1"
        )
    simulation = po.simulate(
        means,
        noise=model,
        draw=None if truth is model else truth,
        problem=problem,
        delta=delta,
        sampler=name_or_shares(sampler),
        stopping=stopping,
        backend=backend,
        costs=as_prices(costs, list(means.index)),
        runs=runs,
        max_samples=max_samples,
        seed=seed,
        workers=workers,
        progress=shows_progress(),
    )
    if json:
        fields = ("rule", "proven", "delta", "samples", "done", "correct", "spent")
        data = {name: getattr(simulation, name) for name in fields}
        print_json({"arms": list(means.index), "objectives": names, **simulation.summary(), **data})
    else:
        say(f"Objectives: {listed(names)}")
        _print_summary(simulation, max_samples)
    if plot:
        time = po.characteristic_time(means, problem=problem, noise=truth, backend=backend, rtol=1e-3)
        with picture(plot) as plots:
            plots.stopping_times(simulation, time)


def _means(source: str, objectives: str | None, layout: TableFlags) -> tuple[Any, Any]:
    """A frame of means, and the noise that comes with them, if any."""
    if source.lower().replace("-", "") != "covboost" or Path(source).is_file():
        return as_frame(layout.read(source, objectives, one_row_an_arm=True)), None
    import pandas as pd

    if layout != TableFlags():
        raise ValueError("covboost is built in, so --arm and the flags for reading a table do not apply")
    trial = po.datasets.covboost()
    chosen = choose_objectives(objectives, trial.objectives)
    means = pd.DataFrame(trial.means, list(trial.arms), list(trial.objectives))
    return means.iloc[:, chosen], po.Gaussian(trial.noise.sigma[chosen])


def _print_summary(simulation: Any, max_samples: int | None) -> None:
    summary = simulation.summary()
    runs, unfinished = summary["runs"], summary["unfinished"]
    rule = f"{simulation.rule}, which {'is proved' if simulation.proven else 'has no guarantee'}"
    say(f"{counted(runs, 'run')} at delta = {simulation.delta:g}, under the rule {rule}.")
    if unfinished:
        say(f"Unfinished at --max-samples {max_samples:,}: {unfinished:,}. If arms are tied, try --epsilon.")
    else:
        interval = _interval(map(figure, summary["mean_interval"]))
        say(f"Mean samples: {figure(summary['mean_samples'])}{interval}.")
        least, most = simulation.samples.min(), simulation.samples.max()
        say(f"Least {least:,}, median {figure(summary['median_samples'])}, most {most:,}.")
        if (simulation.spent != simulation.samples).any():
            say(f"Mean cost: {figure(summary['mean_spent'])}.")
    interval = _interval(f"{share:.1%}" for share in summary["error_interval"])
    say(f"Wrong answers: {summary['errors']:,}, or {summary['error_rate']:.1%}{interval}.")


def _interval(ends: Iterable[str]) -> str:
    low, high = ends
    return "" if low == figure(math.nan) else f" (95% interval {low} to {high})"
