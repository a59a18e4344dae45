"""`paretoopt analyze`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags
from paretoopt.cli.options import Delta, Seed, with_groups
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.cli.result_flags import ResultFlags
from paretoopt.cli.table_flags import FormFlags, Objectives, TableFlags, names_in
from paretoopt.text import counted, listed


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
    shown: ResultFlags,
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
) -> None:
    """Say what a finished table settles, and by how much the arms differ."""
    columns = None if objectives is None else other.with_guardrails(objectives)
    mentioned = names_in(
        front.minimize, front.epsilon, noise.noise, other.margin, *(noise.sigma or "").split(";")
    )
    request = form.request(columns) | {"mentioned": mentioned, "guardrails": other.guardrail_names()}
    table = layout.parse(file, columns, independent_rows=True, **request)
    model = None
    if noise != NoiseFlags():
        model = noise.model(table.objectives, po.Gaussian("unknown"), independent=False)
    problem = other.problem(front, table.arms, table.objectives, objectives)
    shown.check(table.arms, problem)
    result = po.analyze(table, noise=model, problem=problem, delta=delta, once=once, pooled=pooled)
    suggested = _in_proportion(result.remaining_by_arm, batch)
    fields = {"next": suggested, "next_names": [table.arms[k] for k in suggested]}
    line = f"The next {counted(batch, 'sample')}: {tally(suggested, table.arms)}"
    shown.show(result, fields, [line] if suggested else [])


def _in_proportion(needed: Any, wanted: int) -> list[int]:
    """So many arms, in proportion to what they need."""
    import numpy as np

    marks = (np.arange(wanted) + 0.5) / wanted * needed.sum()
    return np.searchsorted(np.cumsum(needed), marks).tolist() if needed.any() else []
