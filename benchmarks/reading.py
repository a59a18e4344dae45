"""How long a table takes to read, beside `pandas.read_csv` on the same file."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from figures import scaled
from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request
from timing import repeated


def tables(rows):
    """For each form: its frame, how pandas writes and reads it, and what `analyze` would be asked."""
    rng = np.random.default_rng(0)
    arm, item = np.arange(rows) % 20, np.arange(rows) // 20
    plain = pd.DataFrame({"arm": np.char.add("model-", arm.astype(str))})
    plain[["x", "y", "z"]] = rng.normal(50, 10, (rows, 3))
    rounded, named = plain.round(4), {"arm": "arm", "objectives": ["x", "y", "z"]}
    yield "Three objectives, all digits", plain, {}, {}
    yield "… to four decimals", rounded, {}, {}
    yield "Semicolons and decimal commas", rounded, {"sep": ";", "decimal": ","}, {}
    yield (
        "Blocks that are names",
        rounded.assign(item=np.char.add("q-", item.astype(str))),
        {},
        {"block": "item"},
    )
    runs = np.char.add("run-", rng.permutation(rows).astype(str))
    yield "An unused column with a name for each row", rounded.assign(run=runs), {}, named
    failing = rounded.assign(x=rounded.x.mask(rng.random(rows) < 0.01))
    yield "Failed runs", failing, {"na_rep": "NA"}, {"failed": {"x": 0}}
    long = rounded[: rows // 3].melt("arm", var_name="metric")
    yield "A long table", long, {}, {"metric": "metric", "value": "value"}
    durations = rounded.assign(x=plain.x.round(1).astype(str) + "ms")
    yield "Durations with a unit", durations, {}, {}


def forms(options):
    """Reading a CSV file of 20 arms with all of the checks, beside `pandas.read_csv`"""
    rows = max(1000, scaled(options, 1_000_000))
    yield "rows", rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for title, frame, form, asked in tables(rows):
            frame.to_csv(path, index=False, **form)
            told = {key: form[key] for key in ("sep", "decimal") if key in form}
            ours = repeated(5, read_table, path, Request(**asked, independent_rows=True))
            theirs = repeated(5, pd.read_csv, path, **told)
            yield title, ours, f"{ours.over(theirs)} the {theirs} of read_csv"
