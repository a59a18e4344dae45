"""`paretoopt analyze`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags
from paretoopt.cli.options import Delta, Explain, Json, Plot, Seed, with_groups
from paretoopt.cli.output import print_json, say
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.cli.report import facts_json, print_facts
from paretoopt.cli.table_flags import FormFlags, Objectives, TableFlags, names_in
from paretoopt.text import counted, listed

if TYPE_CHECKING:
    pass


def tally(arms: Sequence[int], names: Sequence[str]) -> str:
    """The arms by name, the most frequent first, each with how often it comes."""
    counts = Counter(arms).most_common()
    return listed([names[k] if times == 1 else f"{names[k]} ({times} times)" for k, times in counts])


@with_groups
def analyze(
    file: Annotated[
        str, Argument(metavar="FILE", help="A CSV, TSV, xlsx, JSON or Parquet table of results.")
    ],
    form: FormFlags,
    front: ProblemFlags,
    other: QuestionFlags,
    noise: NoiseFlags,
    layout: TableFlags,
    objectives: Objectives = None,
    once: Annotated[
        bool | None,
        Option(
            "--once/--many-looks",
            help="Whether this is the only look, at sizes fixed beforehand, or the table will grow and be "
            "looked at again. It is one look with --block, --count or --pooled, and else many.",
            show_default=False,
        ),
    ] = None,
    pooled: Annotated[bool, Option("--pooled", help="The arms have one variance in each objective.")] = False,
    delta: Delta = 0.05,
    batch: Annotated[
        int, Option("--next", min=1, max=100_000, metavar="N", help="How many samples to suggest.")
    ] = 10,
    seed: Seed = 0,
    explain: Explain = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Say what a finished table settles, and by how much the arms differ."""
    columns = other.with_guardrails(objectives)
    mentioned = names_in(
        front.minimize, front.epsilon, noise.noise, other.margin, *(noise.sigma or "").split(";")
    )
    request = form.request(columns) | {"mentioned": mentioned, "guardrails": other.guardrail_names()}
    table = layout.parse(file, columns, independent_rows=True, **request)

    from paretoopt.analysis.analyze import Question, analyze_table
    from paretoopt.noise.models import Gaussian

    model = (
        None
        if noise == NoiseFlags()
        else noise.model(table.objectives, Gaussian("unknown"), independent=False)
    )
    problem = other.problem(front, table, objectives)
    question = Question(model, problem, delta=delta, once=once, pooled=pooled)
    result, suggested = analyze_table(table, question, file, batch)
    if json:
        print_json(
            po.reports.as_data(result)
            | {"next": suggested, "next_names": [table.arms[k] for k in suggested]}
            | facts_json(explain, result)
        )
    else:
        say(str(result))
        print_facts(explain, result)
        if suggested:
            say(f"The next {counted(batch, 'sample')}: {tally(suggested, table.arms)}")
    if plot:
        po.reports.save_picture(result, plot)
