"""Studies stored in format 3 must open whole in every later release.

If this fails, an event or a stopping rule has changed under its old name. Keep the old one.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import paretoopt as po
from paretoopt.study import replay
from support.stored_studies import all_it_says

FOLDER = Path(__file__).with_name("version_3")


@pytest.mark.parametrize("case", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_it_says_what_it_said_then_and_goes_on(case, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "_code", lambda: "a later release")
    path = Path(shutil.copy(FOLDER / f"{case}.db", tmp_path))
    study = po.Study.load(path)
    then, now = json.loads((FOLDER / f"{case}.json").read_text()), all_it_says(study)
    numbers = (np.array(said.pop("numbers"), float) for said in (now, then))
    np.testing.assert_allclose(*numbers, rtol=1e-6, atol=1e-6)
    assert now == then
    study.export(tmp_path / "all.csv")
    assert len((tmp_path / "all.csv").read_bytes().splitlines()) == 1 + study.summary()["count"].sum()
    assert path.read_bytes() == (FOLDER / f"{case}.db").read_bytes(), "reading has changed the file"
    study.add("newer", cost=1)
    study.ask()
    assert po.Study.load(path).summary().equals(study.summary())


@pytest.mark.parametrize("older", ["version_2/accounts-done.db", "version_2/accounts-asks.db"])
def test_a_change_turns_format_2_into_format_3_and_keeps_what_it_held(older, tmp_path):
    path = shutil.copy(FOLDER.parent / older, tmp_path)
    before = po.Study.load(path).summary()
    po.Study.load(path).add("new")
    after = po.Study.load(path).summary()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (3,)
    kept = ["count", "pending", "mean_gain", "mean_cost"]
    assert after[kept].iloc[:4].equals(before[kept])
    assert (after.status.iloc[:4] == "out").equals(before.status == "out")
