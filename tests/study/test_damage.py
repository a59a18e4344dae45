"""Damage to a study's file is harmless or refused."""

import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import paretoopt as po
from paretoopt.study import storage
from paretoopt.study.storage import FileLog
from support.studies import draws, new_study

HERE = Path(__file__).parent


def everything_in(path):
    """All that a study can read from its file."""
    log = FileLog(path)
    with log.transaction(write=False):
        records = [log.get(name) for name in ("settings", "identity", "result")]
        by_id = [log.receipt(f"day {day}") for day in range(21)]
        return records, by_id, sorted(log.receipts()), list(log.events()), list(log.events(len(log) - 3))


def is_refused(path, content, expected):
    """Whether a file with this content is refused. If not, it must read as expected."""
    path.write_bytes(content)
    try:
        found = everything_in(path)
    except ValueError as error:
        assert "damaged" in str(error) or "not a paretoopt study" in str(error)  # noqa: PT017
        return True
    assert found == expected
    return False


@pytest.mark.parametrize("checked_whole", [2**30, 0], ids=["when opened", "as it is read"])
def test_a_flipped_bit_is_harmless_or_refused(tmp_path, monkeypatch, checked_whole):
    monkeypatch.setattr(storage, "_CHECKED_WHOLE", checked_whole)
    path = Path(shutil.copy(HERE / "version_2" / "done.db", tmp_path))
    whole, expected = path.read_bytes(), everything_in(path)
    rng = np.random.default_rng(checked_whole)
    page_headers = [page + offset for page in range(0, len(whole), 4096) for offset in range(12)]
    refusals = 0
    for place in [*range(112), *page_headers, *rng.choice(np.flatnonzero(list(whole)), 400)]:
        content = bytearray(whole)
        content[place] ^= 1 << int(rng.integers(8))
        refusals += is_refused(path, content, expected)
    assert refusals > 300


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_cut_file_is_refused(tmp_path, version):
    whole = (HERE / version / "open.db").read_bytes()
    for cut in [1, 8, 3000, 4096, 8192, *range(5000, len(whole), 997), len(whole) - 1]:
        assert is_refused(tmp_path / "s.db", whole[:-cut], None)


@pytest.mark.parametrize(
    ("version", "statement"),
    [
        *[
            (version, statement)
            for version in ("version_1", "version_2")
            for statement in (
                "PRAGMA user_version = 0",
                "PRAGMA application_id = 7",
                "DELETE FROM events WHERE number = 5",
                "DELETE FROM events WHERE number = (SELECT max(number) FROM events WHERE kind = 'batch')",
                "UPDATE events SET data = zeroblob(length(data)) WHERE kind = 'batch'",
                "UPDATE events SET data = zeroblob(16) WHERE number = 2",
                "UPDATE events SET arms = x'09000000' WHERE number = 2",
                "UPDATE events SET kind = 'tall' WHERE number = 2",
                "UPDATE receipts SET first = first + 1",
                "UPDATE records SET value = replace(value, 'sigma', 'sigme') WHERE name = 'settings'",
                "UPDATE records SET name = 'resulu' WHERE name = 'result'",
                "UPDATE records SET value = replace(value, 'delta', 'delte') WHERE name = 'settings'",
                "UPDATE records SET value = json_set(value, '$.samples', 7) WHERE name = 'result'",
            )
        ],
        ("version_1", "PRAGMA user_version = 2"),
        ("version_2", "PRAGMA user_version = 1"),
        ("version_2", "DELETE FROM events WHERE number = (SELECT max(number) FROM events)"),
        ("version_2", "DELETE FROM receipts WHERE id = 'day 3'"),
        ("version_2", "DELETE FROM records WHERE name = 'result'"),
        ("version_2", "UPDATE records SET value = json_set(value, '$.delta', 0.5) WHERE name = 'settings'"),
    ],
)
def test_a_changed_or_lost_row_is_refused_and_the_file_left_alone(tmp_path, version, statement):
    path = Path(shutil.copy(HERE / version / "done.db", tmp_path))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="is damaged"):
        po.Study.load(path)
    assert path.read_bytes() == before


def test_a_snapshot_vouches_for_observations_without_an_id_in_format_1(tmp_path):
    path = shutil.copy(HERE / "version_1" / "open.db", tmp_path)
    result, snapshot = po.Study.load(path).result(), io.BytesIO()
    np.savez_compressed(snapshot, **{"parts.tally.counts": result.counts, "parts.tally.means": result.means})
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE records SET value = ? WHERE name = 'snapshot'", (snapshot.getvalue(),))
        assert po.Study.load(path).result().samples == result.samples
        connection.execute("UPDATE events SET data = zeroblob(16) WHERE number = 2")
    with pytest.raises(ValueError, match="snapshot has other means"):
        po.Study.load(path)


def test_a_tell_does_no_more_work_in_a_longer_log(tmp_path, monkeypatch):
    study, sample = new_study(tmp_path / "s.db", delta=1e-100), draws()
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    work = []
    for n in range(40):
        steps.clear()
        study.tell(n % 4, sample(n % 4), id=n)
        work.append(len(steps))
    assert 0 < max(work[-15:]) <= max(work[2:15])  # The greater steps are those that store the book.
