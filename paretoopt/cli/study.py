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
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags
from paretoopt.cli.options import (
    Json,
    with_groups,
)
from paretoopt.cli.output import note, print_json, reader_may_leave, say, use_utf8_for
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.cli.result_flags import ResultFlags
from paretoopt.cli.study_file import (
    StudyFile,
    is_by_objective,
    open_study,
    show_study,
    state_json,
)
from paretoopt.cli.study_flags import StudyFlags
from paretoopt.text import counted, printable

app = Typer(
    help="Run an experiment over days: ask what to sample, and tell what you saw.", no_args_is_help=True
)


@app.command()
@with_groups
def new(
    file: StudyFile,
    setup: StudyFlags,
    noise: NoiseFlags,
    front: ProblemFlags,
    question: QuestionFlags,
    by_objective: Annotated[
        bool,
        Option("--by-objective", help="Measure each objective apart. --costs then prices the objectives."),
    ] = False,
    json: Json = False,
) -> None:
    """Start a study. Only its arms and budget can change. It needs --noise, or else --sigma or --cov."""
    settings = setup.settings(front, question, noise, by_objective)
    study = po.Study(**settings, known=setup.known, budget=setup.budget, storage=file)
    if json:
        print_json(state_json(study))
    else:
        size = f"{counted(len(settings['arms']), 'arm')}, {counted(len(settings['objectives']), 'objective')}"
        say(f"{file} is ready: {size}, {counted(study.result().samples, 'sample')}.")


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
        columns = [fields[name] for name in ("next_names", "objective_names", "items") if name in fields]
        use_utf8_for(printable("".join(str(word) for column in columns for word in set(column))))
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
def status(file: StudyFile, fixed: FixedFlags, shown: ResultFlags) -> None:
    """Say what is settled, what is open, and roughly how many more samples it needs."""
    show_study(open_study(file, fixed)[0], shown)


@app.command()
def export(
    file: StudyFile,
    output: Annotated[
        Path | None, Argument(metavar="[CSV]", help="By default, or for -, standard output.")
    ] = None,
    json: Json = False,
) -> None:
    """Write every observation as CSV, in the order told."""

    if output == Path("-"):
        output = None
    table = po.Export.of(file)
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
