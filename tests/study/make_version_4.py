"""Writes the studies in version_4/, and what each says.

    PYTHONPATH=tests python tests/study/make_version_4.py

They stand for files that users hold, so never write them again after a release. Only missing cases are
written.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import paretoopt as po
from support.items import UNIT, table_of
from support.stored_studies import all_it_says

FOLDER = Path(__file__).with_name("version_4")
MEANS = np.array([[0.8, 0.7], [0.45, 0.2], [0.45, 0.85], [0.15, 0.8], [0.65, 0.8]])
TABLE = table_of(MEANS, items=150).round(3)
KNOWN, UNKNOWN = po.Gaussian(0.3), po.Gaussian("unknown")
IDS = list(range(1500, 1650))
EARLIER = pd.DataFrame(
    {"arm": np.repeat(["007", "new", "older"], 30), "item": IDS[:30] * 3}
    | dict(zip(["gain", "cost"], TABLE[[1, 4, 3], :30].reshape(-1, 2).T, strict=True))
)
TEST_SET = {"items": IDS, "item_weights": np.linspace(1, 3, 150), "known": EARLIER, "costs": "cost"}
CASES = {
    # Its settings, and its answer once the arms have changed.
    "known": ({"noise": KNOWN}, (0, 1)),
    "done": ({"noise": KNOWN}, (0, 1)),
    "unknown": ({"noise": UNKNOWN, "problem": po.ParetoFront(cone=[[1, 0.1], [0.1, 1]])}, (0, 1)),
    "declared": ({"noise": KNOWN, "problem": po.problems.TopM(2), "sampler": "game"}, (0, 4)),
    "pool": ({"noise": UNIT, "items": 150}, (0, 1)),
    "pool-declared": ({"noise": UNIT, "items": 150, "problem": po.problems.TopM(2)}, (0, 4)),
    "test-set": ({"noise": UNIT, **TEST_SET}, (0, 1)),
    "generalize": ({"noise": UNIT, "items": 600, "generalize": True}, (0, 1)),
    "endless": ({"noise": UNIT, "items": "endless"}, (0, 1)),
    "endless-gaussian": ({"noise": UNKNOWN, "items": "endless", "delta": 1e-9}, (0, 1)),
    "general": ({"noise": KNOWN, "stopping": "general"}, (0, 1)),
    "heuristic": ({"noise": KNOWN, "stopping": "heuristic"}, (0, 1)),
}


def measure(ask, rng):
    if isinstance(ask, tuple):  # Endless items come round again.
        return TABLE[ask[0], ask[1] % 150]
    return rng.normal(MEANS[ask], 0.3).round(3)


def work(study, count, rng):
    """Tell what is pending as a batch. Then ask for so many, and tell all but the first, one by one."""
    if late := study.pending:
        arms, items = zip(*late, strict=True) if study.settings["items"] else (late, None)
        study.tell(arms, [measure(ask, rng) for ask in late], id=f"after {study.samples}", item=items)
    for ask in [] if study.done else study.ask(count)[:0:-1]:
        arm, item = ask if isinstance(ask, tuple) else (ask, None)
        study.tell(arm, measure(ask, rng), item=item)


def write(path):
    """An open study is left with bets in flight."""
    settings, rng = CASES[path.stem][0], np.random.default_rng(0)
    names = ["A", "007", "=C", "Zoë"], ["gain", "cost"]
    price = None if "costs" in settings else 3
    settings = {"costs": [1, 0.5, 2, 4]} | settings
    study = po.Study(*names, minimize=["cost"], budget=1e5, seed=0, storage=path, **settings)
    changes = (
        [] if "stopping" in settings else [lambda: study.add("new", cost=price), lambda: study.retire("=C")]
    )
    for change in [*changes, lambda: study.cancel(study.pending), lambda: None]:
        for _ in range(2):
            work(study, 14, rng)
        change()
    while path.stem == "done" and not study.done:
        work(study, 14, rng)
    path.with_suffix(".json").write_text(json.dumps(all_it_says(study)) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in CASES:
        if not (FOLDER / f"{name}.db").exists():
            write(FOLDER / f"{name}.db")
