"""Wrote the studies in version_3/, and what each said at the time.

    PYTHONPATH=tests python tests/study/make_version_3.py

They stand for files that users hold, so never write them again after a release. A new stopping rule gets
new cases. Only missing cases are written.
"""

import json
from pathlib import Path

import numpy as np

import paretoopt as po
from support.items import UNIT, table_of
from support.stored_studies import all_it_says

FOLDER = Path(__file__).with_name("version_3")
TABLE = table_of([[0.8, 0.7], [0.45, 0.2], [0.45, 0.85], [0.15, 0.8], [0.785, 0.715]], items=150).round(3)
CASES = {
    "pool": {"noise": UNIT, "items": 150},
    "pool-declared": {"noise": UNIT, "items": 150, "problem": po.problems.TopM(2)},
    "endless": {"noise": po.Bounded(0, 1), "items": "endless"},
    "endless-gaussian": {"noise": [po.Gaussian("unknown"), po.Gaussian(0.1)], "items": "endless"},
    "costs": {"noise": po.Gaussian(0.3)},
    "costs-unknown": {"noise": po.Gaussian("unknown"), "problem": po.ParetoFront(cone=[[1, 0.1], [0.1, 1]])},
}


def sample(study, count, rng):
    """Tell what is pending. Then ask for so many, and tell all but the first in reverse."""
    for ask in [*study.pending, *([] if study.done else study.ask(count)[:0:-1])]:
        if isinstance(ask, tuple):
            study.tell(ask[0], TABLE[ask], item=ask[1])
        else:
            study.tell(ask, rng.normal(TABLE[ask].mean(axis=0), 0.3).round(3))


def write(path, settings):
    names, rng = (["A", "007", "=C", "Zoë"], ["gain", "cost"]), np.random.default_rng(0)
    study = po.Study(
        *names, minimize=["cost"], costs=[1, 0.5, 2, 4], budget=5000, seed=0, storage=path, **settings
    )
    for change in (
        lambda: study.add("new", cost=3),
        lambda: study.retire("=C"),
        lambda: study.cancel(study.pending),
    ):
        for _ in range(5):
            sample(study, 14, rng)
        change()
    for _ in range(9):
        sample(study, 14, rng)
    path.with_suffix(".json").write_text(json.dumps(all_it_says(study)) + "\n")


if __name__ == "__main__":
    for name, settings in CASES.items():
        if not (FOLDER / f"{name}.db").exists():
            write(FOLDER / f"{name}.db", settings)
