"""`paretoopt demo`."""

from typing import Annotated

from typer import Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, choose_objectives
from paretoopt.cli.options import (
    Backend,
    Delta,
    Explain,
    Json,
    MaxSamples,
    Plot,
    Sampler,
    Seed,
    Stopping,
    name_or_shares,
    with_groups,
)
from paretoopt.cli.output import say, shows_progress
from paretoopt.cli.result_flags import ResultFlags


@with_groups
def demo(
    question: ProblemFlags,
    objectives: Annotated[str | None, Option(metavar="A,B", help="By default, all three responses.")] = None,
    sigma: Annotated[
        str | None, Option(metavar="S", help="Standard deviations in place of the trial's: one, or a list.")
    ] = None,
    delta: Delta = 0.1,
    seed: Seed = 0,
    sampler: Sampler = "auto",
    stopping: Stopping = "proven",
    backend: Backend = "auto",
    max_samples: MaxSamples = None,
    explain: Explain = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Identify the Pareto front of a vaccine trial, from simulated patients."""
    import numpy as np

    trial, rng = po.datasets.covboost(), np.random.default_rng(seed)
    chosen = choose_objectives(objectives, trial.objectives)
    names, means = [trial.objectives[c] for c in chosen], trial.means[:, chosen]
    noise = NoiseFlags(sigma).model(names, po.Gaussian(trial.noise.sigma[chosen]), independent=True)
    problem, spread = question.problem(names), po.resolve_noise(noise, trial.arms, names).sigma
    spread = np.where(np.isnan(spread), trial.noise.sigma[chosen], spread)  # Unknown to the learner only.
    shown = ResultFlags(explain=explain, plot=plot, json=json)
    shown.check(trial.arms, problem)
    if not json:
        responses = f"all of {len(names)} immune responses" if len(names) > 1 else names[0]
        say(f"COV-BOOST: which of 20 vaccine schedules are beaten by no other on {responses}?")
        say("Each sample is a patient, simulated from the trial's published log means.\n")
    result = po.identify(
        lambda k: means[k] + spread[k] * rng.standard_normal(len(names)),
        trial.arms,
        names,
        noise=noise,
        problem=problem,
        delta=delta,
        sampler=name_or_shares(sampler),
        stopping=stopping,
        backend=backend,
        max_samples=max_samples,
        seed=seed,
        progress=shows_progress(),
    )
    shown.show(result, {}, [], intervals=False)
