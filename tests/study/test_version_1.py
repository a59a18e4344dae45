"""Studies that the first release wrote must open whole in every later one.

If this fails, a stopping rule has changed under its old name. Give the new rule a new name and keep the old.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import paretoopt as po
from paretoopt.study.storage import FileLog
from support.stored_studies import check_that_it_says_the_same_and_goes_on

FOLDER = Path(__file__).with_name("version_1")
CASES = [
    "done",
    "open",
    "unknown",
    "mixed",
    "correlated",
    "cone",
    "strict",
    "declared",
    "declared-mixed",
    "heuristic",
]


@pytest.mark.parametrize("case", CASES)
def test_it_says_what_it_said_then_and_goes_on(case, tmp_path, monkeypatch):
    check_that_it_says_the_same_and_goes_on(FOLDER / f"{case}.db", tmp_path, monkeypatch)


def contents(path):
    """The format's number, and the rows of each table that both formats have."""
    queries = (
        "PRAGMA user_version",
        "SELECT number, kind, time, arms, data FROM events",
        "SELECT * FROM receipts",
        "SELECT * FROM records WHERE name != 'snapshot' ORDER BY name",
    )
    with closing(sqlite3.connect(path)) as connection:
        return [connection.execute(query).fetchall() for query in queries]


@pytest.mark.parametrize("case", ["open", "done"])
def test_the_first_write_upgrades_it_and_keeps_every_row(case, tmp_path):
    path = shutil.copy(FOLDER / f"{case}.db", tmp_path)
    _, old_events, *old_rest = contents(path)
    writer, bystander = po.Study.load(path), po.Study.load(path)
    writer.tell(0, [1, 0.5])
    bystander.tell(1, [1, 0.5])
    version, events, *rest = contents(path)
    assert (version, events[:-2], rest) == ([(3,)], old_events, old_rest)
    assert writer.summary().equals(bystander.summary())


def test_an_upgrade_that_is_cut_short_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    path = Path(shutil.copy(FOLDER / "open.db", tmp_path))
    study = po.Study.load(path)
    samples = study.result().samples

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(FileLog, "put", interrupt)  # The upgrade's last step.
        with pytest.raises(KeyboardInterrupt):
            study.tell(0, [1, 0.5])
    assert path.read_bytes() == (FOLDER / "open.db").read_bytes()
    study.tell(0, [1, 0.5])
    assert po.Study.load(path).result().samples == samples + 1
