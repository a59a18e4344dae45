import json
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import time
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.study import database, ledger
from paretoopt.study.storage import FileLog
from support.stored_studies import execute
from support.studies import ARMS, OBJECTIVES, SETTINGS, draws, facts, finish, new_study

# Forked, so that each of many real processes starts with its kernels loaded.
PROCESSES = multiprocessing.get_context("fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my study #1?.db"


def edit_settings(path, edit):
    """Store other settings, with their checksum, as a release with other defaults might have."""
    log = FileLog(path)
    edit(log.settings)
    with log.transaction(write=True):
        log.put("settings", json.dumps(log.settings))


def exported(path):
    po.Study.load(path).export(path.with_suffix(".csv"))
    return pd.read_csv(path.with_suffix(".csv"))


def busy_days(open_study, days=8):
    """Asks, late and unasked tells, cancels and batches. Returns every ask and the last study."""
    sample, asked = draws(1), []
    for day in range(days):
        study = open_study()
        if study.done:
            break
        asked += study.ask(6)
        for k in asked[-3:]:
            study.tell(k, sample(k))
        study.cancel(study.pending[0])
        late = [*study.pending[:-1], day % 4]
        study.tell(late, [sample(k) for k in late])
    return asked, study


@pytest.mark.parametrize("every", [7, 1000], ids=["short tails", "long tails"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"sampler": "game"}, {"noise": po.Gaussian("unknown")}, {"problem": po.problems.BestArm(0.2)}],
    ids=["default", "game", "unknown", "declared"],
)
def test_a_reloaded_study_goes_on_as_an_unbroken_one(path, monkeypatch, every, settings):
    monkeypatch.setattr(ledger, "_LONGEST_TAIL", every)
    unbroken = new_study(**settings)
    asked, _ = busy_days(lambda: unbroken)
    again, reloaded = busy_days(lambda: new_study(path, **settings))
    assert again == asked
    assert finish(reloaded, draws()) == finish(unbroken, draws())
    assert facts(po.Study.load(path).result()) == facts(unbroken.result())


def test_two_handles_on_one_file_act_as_one(path):
    unbroken, handles = new_study(), iter([new_study(path), new_study(path)] * 4)
    assert busy_days(lambda: next(handles))[0] == busy_days(lambda: unbroken)[0]


def test_a_book_gives_back_the_types_that_kernels_are_compiled_for(path):
    """Record types that differ in alignment are equal to NumPy, and Numba keeps the first that it sees."""

    def types(study):
        with study._ledger.current() as learner:
            return {name: (a.dtype, a.dtype.isalignedstruct) for name, a in learner.save().items()}

    unbroken = new_study()
    for study in (new_study(path), unbroken):
        study.tell([0, 1, 2, 3] * 300, np.random.default_rng(0).normal(size=(1200, 2)))
    assert types(po.Study.load(path)) == types(unbroken)


def test_what_was_certified_stands_if_the_book_would_fall_short(path):
    study = new_study(path)
    finish(study, draws())
    edit_settings(path, lambda settings: settings.update(delta=0.001))
    opened = po.Study.load(path)
    assert opened.done
    assert facts(opened.result()) == facts(study.result())


def test_identify_resumes_after_the_users_function_raises(path):
    sample, calls = draws(), []

    def flaky(k):
        calls.append(k)
        if len(calls) % 50 == 0:
            raise ConnectionError
        return sample(k)

    assert not po.identify(flaky, ARMS, OBJECTIVES, storage=path, max_samples=10, **SETTINGS).done
    breaks = 0
    while not po.Study.load(path).done:
        try:
            po.identify(flaky, ARMS, OBJECTIVES, storage=path, **SETTINGS)
        except ConnectionError:
            breaks += 1
    result = po.identify(flaky, ARMS, OBJECTIVES, storage=path, **SETTINGS)
    assert breaks > 1
    assert len(calls) == result.samples + breaks
    assert facts(result) == facts(po.identify(draws(), ARMS, OBJECTIVES, **SETTINGS))


def test_a_file_whose_creation_was_cut_short_is_made_again(path):
    other = path.with_name("other.db")
    sql = sqlite3.connect(other, isolation_level=None)
    # A small cache puts pages on the disk before the commit, so the copies are what a kill would leave.
    sql.executescript(
        "PRAGMA cache_size = 1; BEGIN; CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(1e6))"
    )
    for end in ("", "-journal"):
        shutil.copy(f"{other}{end}", f"{path}{end}")
    sql.close()
    assert path.stat().st_size
    new_study(path).tell(0, [1, 2])
    assert po.Study.load(path).result().samples == 1


def tell_for_ever(path, name, pipe):
    ledger._LONGEST_TAIL = 5
    study = new_study(path)
    for n in range(10**9):
        study.tell([0, 1, 2], [[n, 0]] * 3, id=f"{name} {n}")
        os.write(pipe, b".")


def test_every_acknowledged_tell_survives_a_kill(path):
    busy_days(lambda: new_study(path.with_name("warm.db")), days=1)
    rng, acknowledged = np.random.default_rng(0), []
    for life in range(25):
        source, sink = os.pipe()
        process = PROCESSES.Process(target=tell_for_ever, args=(path, life, sink))
        process.start()
        os.close(sink)
        with open(source, "rb", buffering=0) as pipe:
            first = pipe.read(1) if life > 4 else b""  # The first few die while the file is being made.
            time.sleep(rng.uniform(0, 0.02))
            os.kill(process.pid, signal.SIGKILL)
            process.join()
            acknowledged.append(len(first + pipe.read()))
        assert process.exitcode == -signal.SIGKILL
    sizes = exported(path).groupby("id").size()
    assert {f"{life} {n}" for life, count in enumerate(acknowledged) for n in range(count)} <= set(
        sizes.index
    )
    assert set(sizes) == {3}
    assert 20 <= len(sizes) <= sum(acknowledged) + 25
    assert po.Study.load(path).summary()["count"].sum() == sizes.sum()
    assert execute(path, "PRAGMA integrity_check") == [("ok",)]


def tell_forty(path, worker, start):
    start.wait()
    study = new_study(path)
    for n in range(40):
        study.tell(study.ask(), [0, 0], id=f"{worker} {n}")
        study.tell(n % 4, [0, 0], id=f"shared {n}")


def test_several_processes_start_one_study_and_lose_nothing(path):
    start = PROCESSES.Barrier(4)
    workers = [PROCESSES.Process(target=tell_forty, args=(path, worker, start)) for worker in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    assert sorted(exported(path).id) == sorted(f"{w} {n}" for w in (0, 1, 2, 3, "shared") for n in range(40))
    assert po.Study.load(path).result().samples == 200


def test_a_tell_that_the_disk_refuses_changes_nothing(path):
    study = new_study(path)
    study.tell(0, [1, 2])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    try:
        with pytest.raises(OSError, match="as it was"):
            study.tell([1] * 20_000, np.ones((20_000, 2)), id="big")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert study.result().samples == po.Study.load(path).result().samples == 1


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"delta": 0.05}, "delta"),
        ({"noise": po.Gaussian(2.0)}, "noise"),
        ({"noise": po.Gaussian(1.0, independent=False)}, "noise"),
        ({"minimize": False}, "problem"),
        ({"problem": po.ParetoFront(epsilon=0.1)}, "problem"),
        ({"stopping": "heuristic"}, "stopping"),
        ({"sampler": "uniform"}, "sampler"),
        ({"seed": 2}, "seed"),
        ({"arms": ARMS[::-1]}, "arms"),
    ],
)
def test_other_settings_are_refused(path, changes, name):
    new_study(path, seed=1).tell(0, [1, 2])
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"holds a study with {name}="):
        po.Study(**{"arms": ARMS, "objectives": OBJECTIVES, "storage": path} | SETTINGS | changes)
    assert path.read_bytes() == before


def test_the_same_settings_may_be_spelled_otherwise(path):
    new_study(path, problem=po.ParetoFront(epsilon=0.1), seed=1).tell(0, [1, 2])
    problem = po.ParetoFront(minimize=[1], epsilon={"cost": 0.1, "gain": 0.1})
    study = new_study(path, noise=po.Gaussian([1, 1]), minimize=False, problem=problem, seed=None)
    assert study.result().samples == 1


def newer(path):
    new_study(path)
    execute(path, "PRAGMA user_version = 5")


def cut_short(path):
    new_study(path).tell([0] * 5000, np.ones((5000, 2)))
    os.truncate(path, 6000)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "format 5.*Upgrade"),
        (cut_short, "damaged"),
        (lambda path: path.write_text("arm,gain,cost\n" * 100), "not a paretoopt study"),
        (lambda path: path.write_text("x"), "not a paretoopt study"),
        (lambda path: execute(path, "CREATE TABLE events (x)"), "not a paretoopt study"),
    ],
)
def test_a_file_that_cannot_be_opened_is_left_untouched(path, make, message):
    make(path)
    before = path.read_bytes()
    for open_study in (new_study, po.Study.load):
        with pytest.raises(ValueError, match=message):
            open_study(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_no_file_is_made_by_a_failure(path):
    with pytest.raises(FileNotFoundError):
        po.Study.load(path)
    with pytest.raises(FileNotFoundError, match="folder"):
        new_study(path / "s.db")
    with pytest.raises(ValueError, match="delta"):
        new_study(path, delta=2)
    assert not path.exists()


def test_a_file_that_is_replaced_or_removed_is_noticed(path):
    study = new_study(path)
    older = shutil.copy(path, path.with_name("copy.db"))
    study.tell(0, [1, 2])
    po.Study.load(older).tell(1, [3, 4])
    shutil.move(older, path)
    with pytest.raises(ValueError, match="replaced"):
        study.tell(0, [1, 2])
    path.unlink()
    with pytest.raises(FileNotFoundError):
        study.tell(0, [1, 2])


PROBLEMS = [
    po.ParetoFront(epsilon=[0.1, 0.2], cone=[[1, 0.2], [0.2, 1]]),
    po.problems.BestArm(0.1),
    po.problems.TopM(2),
    po.problems.Thresholding({"gain": 0.5, "cost": 1.5}),
    po.problems.FeasibleBestArm([[0, 1]], [0.5]),
    po.problems.ConstrainedParetoFront([{"gain": 0, "cost": 1}], [0.5]),
    po.problems.ParetoSubset(1),
    po.problems.BeatsControl(1, {"gain": 0.1, "cost": -0.2}),
    po.problems.ConstrainedParetoFront({"cost": 1}, 0.5, on="gain"),
]


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: type(problem).__name__)
def test_a_built_in_problem_is_stored(path, problem):
    _, study = busy_days(lambda: new_study(path, problem=problem), days=3)
    assert facts(po.Study.load(path).result()) == facts(study.result())


class Above(po.Problem):
    def __init__(self, level):
        self.level = level

    def answer(self, means):
        return frozenset({"above" if means[1, 0] > self.level else "below"})

    def alternatives(self, lam, answer):
        return lam[1, 0] <= self.level if "above" in answer else lam[1, 0] >= self.level


def test_a_users_problem_must_be_passed_again(path):
    finish(new_study(path, problem=Above(0.5), minimize=False), draws())
    assert po.Study.load(path, problem=Above(0.5)).result().answer == frozenset({"above"})
    with pytest.raises(ValueError, match=r"problem=Above\("):
        po.Study.load(path)
    for other in (Above(3.0), po.ParetoFront()):
        with pytest.raises(ValueError, match="holds a study with problem="):
            po.Study.load(path, problem=other)


class Wandering:
    """A sampler that draws at random."""

    def allocate(self, state):
        return state.rng.dirichlet(np.roll([5, 1, 1, 1], state.counts.sum()))


def test_a_users_sampler_goes_on_exactly_and_is_needed_only_to_ask(path, monkeypatch):
    monkeypatch.setattr(ledger, "_LONGEST_TAIL", 7)
    unbroken = new_study(sampler=Wandering(), seed=5)
    new_study(path, sampler=Wandering(), seed=5)
    assert busy_days(lambda: po.Study.load(path, sampler=Wandering()))[0] == busy_days(lambda: unbroken)[0]
    without = po.Study.load(path)
    assert facts(without.result()) == facts(unbroken.result())
    without.tell(0, [1, 2])
    with pytest.raises(ValueError, match=r"sampler=Wandering\("):
        without.ask()


def test_sqlite_gets_its_options_by_keyword(path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda file, /, **options: connect(file, **options))
    new_study(path).tell(0, [1, 2])
    assert po.Study.load(path).result().samples == 1


def test_a_windows_share_is_opened_by_its_path_and_a_failure_names_the_cause(monkeypatch):
    share, opened = PureWindowsPath(r"\\server\share\s.db"), []

    def refuse(file, **options):
        opened.append((file, options.get("uri", False)))
        raise sqlite3.OperationalError("unable to open database file")

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(OSError, match="unable to open"), database.transaction(share, str(share), write=False):
        pass
    assert opened == [(share, False)]


def test_an_export_that_fails_leaves_the_earlier_one(path):
    study, export = new_study(), path.with_name("all.csv")
    study.tell(0, [1, 2])
    study.export(export)
    before = export.read_bytes()
    study.tell([1] * 2000, np.ones((2000, 2)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Nothing was written.*all\.csv"):
            study.export(export)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert export.read_bytes() == before
    assert list(path.parent.iterdir()) == [export]


def test_an_export_keeps_the_link_and_the_permissions_of_the_earlier_one(path):
    study, export, link = new_study(), path.with_name("all.csv"), path.with_name("link.csv")
    study.export(export)
    export.chmod(0o600)
    link.symlink_to(export)
    study.tell(0, [1, 2])
    study.export(link)
    assert (link.is_symlink(), export.stat().st_mode & 0o777, len(pd.read_csv(export))) == (True, 0o600, 1)
