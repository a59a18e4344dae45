"""Studies stored in format 4 must open whole in every later release, and go on under its policy."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import paretoopt as po
from study.make_version_4 import CASES, FOLDER, measure, write
from support.stored_studies import all_it_says, logged


def check(fixture, folder):
    path = Path(shutil.copy(fixture, folder))
    study, rng = po.Study.load(path), np.random.default_rng(1)
    said, now = json.loads(fixture.with_suffix(".json").read_text()), all_it_says(po.Study.load(path))
    assert said.pop("settings").items() <= now.pop("settings").items()
    if said["status"] is None:  # Only the front had statuses when these files were written.
        now["status"] = None
    assert now == said
    assert path.read_bytes() == fixture.read_bytes(), "reading has changed the file"
    events, receipts = logged(path)
    while not study.done:
        asks = study.pending or study.ask(50)
        arms, items = zip(*asks, strict=True) if study.settings["items"] else (asks, None)
        study.tell(arms, [measure(ask, rng) for ask in asks], item=items)
    result = po.Study.load(path).result()
    assert (result.done, result.answer) == (True, CASES[fixture.stem][1])
    assert all(
        then in ("open", now) for then, now in zip(said["status"] or (), result.status or (), strict=False)
    )
    assert (logged(path)[0][: len(events)], logged(path)[1]) == (events, receipts)


@pytest.mark.parametrize("case", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_it_says_what_it_said_then_and_goes_on(case, tmp_path):
    check(FOLDER / f"{case}.db", tmp_path)


@pytest.mark.parametrize("case", ["known", "pool"])
def test_so_does_a_study_that_is_written_now(case, tmp_path):
    write(tmp_path / f"{case}.db")
    (tmp_path / "copy").mkdir()
    check(tmp_path / f"{case}.db", tmp_path / "copy")
