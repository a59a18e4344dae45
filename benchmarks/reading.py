"""How long a table of a million rows takes to read, beside `pandas.read_csv` on the same file.

python benchmarks/reading.py [--rows N] [--repeats N]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Request


def tables(rows):
    """For each form: its frame, how pandas writes and reads it, and what `analyze` would be asked."""
    rng = np.random.default_rng(0)
    arm, item = np.arange(rows) % 20, np.arange(rows) // 20
    plain = pd.DataFrame({"arm": np.char.add("model-", arm.astype(str))})
    plain[["x", "y", "z"]] = rng.normal(50, 10, (rows, 3))
    rounded, named = plain.round(4), {"arm": "arm", "objectives": ["x", "y", "z"]}
    yield "Three objectives, all digits", plain, {}, {}
    yield "… to four decimals", rounded, {}, {}
    yield "One objective of 0 and 1", plain[["arm"]].assign(right=rng.integers(2, size=rows)), {}, {}
    yield "Semicolons and decimal commas", rounded, {"sep": ";", "decimal": ","}, {}
    yield "Tabs, three decimals", plain.round(3), {"sep": "\t", "float_format": "%.3f"}, {}
    yield "UTF-16", rounded, {"encoding": "utf-16"}, {}
    yield "Quoted names, Windows line ends", rounded, {"quoting": 2, "lineterminator": "\r\n"}, {}
    yield "Arms that are numbers", rounded.assign(arm=arm), {}, named
    yield "Blocks that are numbers", rounded.assign(item=item), {}, {"block": "item"}
    yield (
        "Blocks that are names",
        rounded.assign(item=np.char.add("q-", item.astype(str))),
        {},
        {"block": "item"},
    )
    unused = {"user": rng.permutation(rows), "site": rng.choice(["north", "south"], rows)}
    yield "Unused columns: a user and a site", rounded.assign(**unused), {}, named
    yield (
        "… a name for each row",
        rounded.assign(run=np.char.add("run-", unused["user"].astype(str))),
        {},
        named,
    )
    failing = rounded.assign(x=rounded.x.mask(rng.random(rows) < 0.01))
    yield "Failed runs", failing, {"na_rep": "NA"}, {"failed": {"x": 0}}
    yield "Gaps in an unused last column", rounded.assign(w=failing.x), {}, named
    long = rounded[: rows // 3].melt("arm", var_name="metric")
    yield "A long table", long, {}, {"metric": "metric", "value": "value"}
    durations = rounded.assign(x=plain.x.round(1).astype(str) + "ms")
    yield "Durations with a unit", durations, {}, {}


def seconds(function, *arguments, **keywords):
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{options.rows:,} rows, pandas {pd.__version__}; the least CPU time of {options.repeats} turns")
    print("| Table | Ours | `read_csv` | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for title, frame, form, asked in tables(options.rows):
            frame.to_csv(path, index=False, **form)
            told = {key: form[key] for key in ("sep", "decimal", "encoding") if key in form}
            request = Request(**asked, independent_rows=True)
            turns = [
                (seconds(read_table, path, request), seconds(pd.read_csv, path, **told))
                for _ in range(options.repeats)
            ]
            ours, theirs = np.min(turns, axis=0)
            print(f"| {title} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
