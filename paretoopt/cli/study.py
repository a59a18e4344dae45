"""`paretoopt study`: ask and tell through a file."""

import codecs
import io
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import paretoopt as po
from paretoopt.cli import study_changes, study_tell
from paretoopt.cli.fixed_flags import FixedFlags
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, objective_prices
from paretoopt.cli.options import (
    Costs,
    Delta,
    Explain,
    Json,
    Plot,
    Sampler,
    Stopping,
    as_prices,
    name_or_shares,
    with_groups,
)
from paretoopt.cli.output import note, print_json, reader_may_leave, say, use_utf8_for
from paretoopt.cli.report import facts_json, print_facts
from paretoopt.cli.study_file import (
    StudyFile,
    is_by_objective,
    open_study,
    pending_line,
    state_json,
)
from paretoopt.cli.table_flags import split
from paretoopt.tables.request import MAX_ARMS, MAX_OBJECTIVES
from paretoopt.text import counted, printable

_CHOOSE_NOISE = """\
a study needs --noise, which says what one measurement can be. The certificate rests on it.
  --noise bounded:0:10   any score within known limits; safe whatever its distribution
  --noise clipped:0:500  times, costs or lengths; a value beyond a limit counts as that limit
  --noise bernoulli      yes or no, as 1 or 0
  --noise poisson        counts of independent events
  --noise unknown        bell-shaped, with no skew, outliers or failures; --sigma if its spread is known
If in doubt, give a range. For a model each: --noise right=bernoulli,seconds=clipped:0:60"""

app = Typer(
    help="Run an experiment over days: ask what to sample, and tell what you saw.", no_args_is_help=True
)


@app.command()
@with_groups
def new(
    file: StudyFile,
    arms: Annotated[str, Option(metavar="A,B", help="The names of the things to compare.")],
    objectives: Annotated[str, Option(metavar="A,B", help="The names of what is measured in each sample.")],
    question: ProblemFlags,
    noise: NoiseFlags,
    delta: Delta = 0.05,
    sampler: Sampler = "auto",
    stopping: Stopping = "proven",
    items: Annotated[
        str | None,
        Option(
            metavar="N", help="Compare the arms on the same items: a pool of N, or endless, as seeds are."
        ),
    ] = None,
    by_objective: Annotated[
        bool,
        Option("--by-objective", help="Measure each objective apart. --costs then prices the objectives."),
    ] = False,
    costs: Costs = None,
    budget: Annotated[
        float | None, Option(metavar="AMOUNT", help="The most to spend. Without --costs, a sample costs 1.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(
            min=0, metavar="N", help="Only to repeat a test. By default it comes from entropy, and is stored."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Start a study. Only its arms and budget can change. It needs --noise, or else --sigma or --cov."""
    from paretoopt.model.design import Design
    from paretoopt.study.study import Study

    arm_names = split(arms, "--arms")
    names = split(objectives, "--objectives")
    if len(arm_names) > MAX_ARMS or len(names) > MAX_OBJECTIVES:
        raise ValueError(f"the limits are {MAX_ARMS:,} arms and {MAX_OBJECTIVES} objectives")
    if len(arm_names) == 1:
        raise ValueError(f"--arms takes two or more names, such as A,B,C; got {arms!r}")
    if (noise.noise, noise.sigma, noise.cov) == (None, None, None):
        raise ValueError(_CHOOSE_NOISE)
    model = noise.model(names, None, independent=False)
    problem = question.problem(names)
    study = Study(
        arm_names,
        names,
        noise=model,
        problem=problem,
        delta=delta,
        sampler=name_or_shares(sampler),
        stopping=stopping,
        items=_items(items),
        design=Design.by_objective(objective_prices(costs, names)) if by_objective else None,
        costs=None if by_objective else as_prices(costs, arm_names),
        budget=budget,
        seed=seed,
        storage=file,
    )
    result = study.result()
    if json:
        print_json(state_json(study))
    else:
        size = f"{counted(len(arm_names), 'arm')}, {counted(len(names), 'objective')}"
        say(f"{file} is ready: {size}, {counted(result.samples, 'sample')}.")


def _items(items: str | None) -> int | str | None:
    if items is None or items == "endless":
        return items
    if not items.isdecimal():
        raise ValueError(f"--items takes the number of items in the pool, or endless; got {items!r}")
    return int(items)


@app.command()
@with_groups
def ask(
    file: StudyFile,
    fixed: FixedFlags,
    n: Annotated[int, Option("--n", "-n", min=1, max=1_000_000, metavar="N", help="How many samples.")] = 1,
    json: Json = False,
) -> None:
    """Print the arms to sample next, one on a line. They are pending until told or cancelled.

    In a study by objective, a tab and the objective follow each arm. With items, so do a tab and the item.
    """
    study, arms, objectives = open_study(file, fixed)
    apart = is_by_objective(study)
    asks, obstacle = study.try_ask(n)
    done = not asks and study.done
    if done:
        note("the study is done, so there is nothing to ask. See `paretoopt study status`")
    elif obstacle:
        note(f"{obstacle.replace('budget=', 'the budget of ')}. `paretoopt study budget` raises it")
    elif len(asks) < n:
        note("all else that is needed is pending. Tell or cancel it first")
    has_items = study.settings["items"] is not None
    positions = [ask[0] for ask in asks] if has_items or apart else asks
    fields: dict[str, Any] = {"next": positions, "next_names": [arms[k] for k in positions], "done": done}
    if apart:
        fields |= {
            "objectives": [ask[1] for ask in asks],
            "objective_names": [objectives[ask[1]] for ask in asks],
        }
    if has_items:
        fields["items"] = [ask[-1] for ask in asks]
    if json:
        print_json(fields)
    elif asks:
        use_utf8_for(printable("".join(arms + objectives * apart)))
        columns = [fields[name] for name in ("next_names", "objective_names", "items") if name in fields]
        with reader_may_leave():
            print(
                "\n".join(
                    "\t".join(printable(str(word)) for word in line) for line in zip(*columns, strict=True)
                )
            )


_NEGATIVES = {"ignore_unknown_options": True}
"""So that -1.5 is a value, and -5 an arm."""
app.command(context_settings=_NEGATIVES)(study_tell.tell)
for _command in (study_changes.cancel, study_changes.retire, study_changes.add, study_changes.budget):
    app.command(context_settings=_NEGATIVES)(_command)


@app.command()
@with_groups
def status(
    file: StudyFile, fixed: FixedFlags, explain: Explain = None, plot: Plot = None, json: Json = False
) -> None:
    """Say what is settled, what is open, and roughly how many more samples it needs."""
    study, arms, _ = open_study(file, fixed)
    result = study.result()
    pending = study.pending
    if json:
        print_json(state_json(study) | facts_json(explain, result))
    else:
        say(str(result))
        print_facts(explain, result)
        late = study.samples - result.samples
        if result.done and late:
            say(f"Told since then, and kept for export: {counted(late, 'observation')}.")
        if study.budget is not None:
            say(f"Budget: {study.spent:,.10g} spent of {study.budget:,.10g}.")
        if pending:
            say(pending_line(study, arms))
    if plot:
        po.reports.save_picture(result, plot)


@app.command()
def export(
    file: StudyFile,
    output: Annotated[
        Path | None, Argument(metavar="[CSV]", help="By default, or for -, standard output.")
    ] = None,
    json: Json = False,
) -> None:
    """Write every observation as CSV, in the order told."""
    from paretoopt.study.export import Export
    from paretoopt.study.storage import FileLog

    if output == Path("-"):
        output = None
    log = FileLog(file)  # No learner, so this works for a user's own problem too.
    with log.transaction(write=False):
        table = Export(log)
    if output is not None:
        table.save(output)
    if json:
        columns, *rows = table.rows()
        print_json({"samples": len(table), "columns": columns, "rows": rows})
    elif output is None:
        if isinstance(sys.stdout, io.TextIOWrapper) and codecs.lookup(sys.stdout.encoding).name != "utf-8":
            sys.stdout.reconfigure(encoding=table.encoding, newline="")
        with reader_may_leave():
            table.write(sys.stdout)
    else:
        say(f"Wrote {counted(len(table), 'observation')} to {output}.")
