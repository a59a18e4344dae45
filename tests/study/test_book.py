"""Format 4 stores the book, so a study goes on from what is on the disk and repeats no decision."""

import dataclasses
import multiprocessing
import os
import shutil
import signal

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.designs.actions import Actions
from paretoopt.learning.learner import Learner
from paretoopt.learning.rules.accounts import Accounts
from paretoopt.study import ledger
from paretoopt.study.log import Event
from paretoopt.study.storage import FileLog
from support.items import UNIT, table_of
from support.stored_studies import book_of, events_after_the_book, execute
from support.studies import facts, new_study

MEANS = np.array([[0.7, 0.3], [0.3, 0.7], [0.6, 0.2], [0.2, 0.25], [0.25, 0.6]])
TABLE = table_of(MEANS, items=3000, own=0.09)
KNOWN = {"noise": po.Gaussian(0.2)}
ACCOUNTS = {
    "known": KNOWN,
    "unknown": {"noise": po.Gaussian("unknown"), "problem": po.ParetoFront(cone=[[1, 0.1], [0.1, 1]])},
    "clipped": {"noise": po.Bounded(0.2, 0.7, clip=True), "sampler": "top-two"},
    "declared": KNOWN | {"problem": po.problems.BestArm(), "sampler": "game"},
    "pool": {"noise": UNIT, "items": 300},
    "pool-declared": {"noise": UNIT, "items": 300, "problem": po.problems.BestArm(), "sampler": "game"},
    "endless": {"noise": UNIT, "items": "endless"},
    "endless-gaussian": {"noise": po.Gaussian("unknown"), "items": "endless"},
}
THRESHOLDS = {
    "general": KNOWN | {"stopping": "general", "sampler": "game"},
    "heuristic": {"noise": po.Gaussian(0.5), "stopping": "heuristic"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s.db"


def start(kind, storage=None):
    return po.Study(4, 2, costs=[1, 2, 1, 3], seed=0, storage=storage, **(ACCOUNTS | THRESHOLDS)[kind])


def tell(study, asks):
    """One ask is told alone, and several as a batch."""
    pairs = [ask if isinstance(ask, tuple) else (ask, study.samples + n) for n, ask in enumerate(asks)]
    arms, items = np.array(pairs[0] if len(pairs) == 1 else pairs).T.tolist()
    return study.tell(arms, TABLE[arms, items], item=items if study.settings["items"] else None)


def act(study, step, seed=0):
    """One of all the things that a user may do. It returns what the user sees."""
    rng, pending = np.random.default_rng([seed, step]), study.pending
    choice, some = rng.random(), [pending[n] for n in rng.permutation(len(pending))]
    if step in (15, 30) and study.settings["stopping"] == "proven":
        return study.add(cost=2) if step == 15 else study.retire(3)
    if choice < 0.1:
        study.budget = study.spent + rng.integers(8) if study.budget is None else None
    elif choice < 0.2:
        tell(
            study, [(int(rng.integers(3)), int(rng.integers(40)))] if study.settings["items"] else [step % 3]
        )
    elif choice < 0.45 or not pending:
        return study.try_ask(int(rng.integers(1, 12)))
    elif choice < 0.52:
        study.cancel(some[:2])
    else:
        tell(study, some[: 1 if choice < 0.85 else 9])
    return None


def finish(study):
    study.budget = None
    while not study.done:
        tell(study, study.pending or study.ask(40))
    return study.result()


@pytest.mark.parametrize("kind", ACCOUNTS | THRESHOLDS)
def test_a_reloaded_study_is_the_unbroken_one_at_every_step(kind, path):
    """The steps go in turn to a handle that has just been loaded, and to one that must catch up."""
    unbroken, other = start(kind), start(kind, path)
    for step in range(40):
        loaded = po.Study.load(path)
        assert book_of(loaded) == book_of(unbroken), step
        assert act(loaded if step % 3 else other, step) == act(unbroken, step), step
    assert facts(finish(other)) == facts(finish(unbroken)) == facts(po.Study.load(path).result())


def test_processes_that_take_turns_act_as_one(path):
    def some_steps(first):
        study = po.Study.load(path)
        for step in range(first, first + 8):
            act(study, step)

    unbroken, stored = start("pool"), start("pool", path)
    for step in range(40):
        act(unbroken, step)
    for first in range(0, 40, 8):
        process = multiprocessing.get_context("fork").Process(target=some_steps, args=(first,))
        process.start()
        process.join()
    assert book_of(stored) == book_of(unbroken)


def forbid_policy(patch):
    for owner, name in (
        (Accounts, "plan"),
        (Accounts, "assess"),
        (Accounts, "_open_block"),
        (Actions, "_forecast"),
    ):
        patch.setattr(owner, name, lambda *_, name=name: pytest.fail(f"opening has run {name}"))


def change_constants(patch):
    for name, value in dataclasses.asdict(POLICY).items():
        patch.setattr(POLICY, name, value + 1 if isinstance(value, int) else 0.6 * value)


@pytest.mark.parametrize("kind", ACCOUNTS)
def test_a_release_with_other_constants_goes_on_from_the_same_book(kind, path, monkeypatch):
    study, tails = start(kind, path), 0
    for step in range(45):
        act(study, step, seed=1)
        if step % 7 == 4 and study.samples:
            tails += events_after_the_book(study)
            with monkeypatch.context() as later:
                change_constants(later)
                forbid_policy(later)
                opened = po.Study.load(path)
                assert (book_of(opened), opened.result().status) == (book_of(study), study.result().status)
    assert tails
    change_constants(monkeypatch)
    assert finish(po.Study.load(path)).answer == (0 if "declared" in kind else (0, 1))


def test_samples_that_were_passed_over_stay_so_under_other_constants(path, monkeypatch):
    rng, study = np.random.default_rng(0), po.Study(30, 1, noise=po.Gaussian(), seed=0, storage=path)
    study.tell(np.arange(900) % 30, rng.normal(size=900))
    for _ in range(40):
        study.tell(0, [rng.normal()])
        with monkeypatch.context() as later:
            forbid_policy(later)
            assert book_of(po.Study.load(path)) == book_of(study)


def ask_and_die(path, pipe, when):
    study = po.Study.load(path)
    if when == "before the commit":
        FileLog.put_arrays = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    pipe.send(study.ask(30))
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("when", ["before the commit", "after the asks"])
def test_a_draw_that_has_been_seen_is_on_the_disk_and_is_never_made_again(path, monkeypatch, when):
    study, processes = start("pool", path), multiprocessing.get_context("fork")
    tell(study, study.ask(20))
    before, (source, sink) = book_of(study), processes.Pipe(duplex=False)
    process = processes.Process(target=ask_and_die, args=(path, sink, when))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    if when == "before the commit":
        assert (source.poll(), book_of(po.Study.load(path))) == (False, before)
        return
    seen, study = source.recv(), po.Study.load(path)
    with study._ledger.current() as learner:
        blocks = learner.rule.design._blocks
    assert set(seen) == set(study.pending) <= {p for b in blocks for p in zip(b.arms, b.items, strict=True)}
    study.cancel(seen)
    change_constants(monkeypatch)
    finish(study)
    with study._ledger.current() as learner:
        firsts = [block.places.min() for block in learner.rule.design._blocks if len(block.places)]
    assert len(set(firsts)) == len(firsts) > len(seen) / 30


def test_a_block_that_the_budget_refuses_is_stored_all_the_same(path):
    study = start("pool", path)
    other, study.budget = po.Study.load(path), 0.5
    assert study.try_ask(3)[0] == []
    assert book_of(other) == book_of(study) != book_of(start("pool"))
    before = path.read_bytes()
    assert study.try_ask(3)[0] == []
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET value = substr(value, 1, 200) WHERE name = 'book'",
        "UPDATE records SET value = json_set(value, '$.events', 1) WHERE name = 'book header'",
        "DELETE FROM records WHERE name = 'book'",
        "DELETE FROM records WHERE name LIKE 'book%'",
        "an older book",
    ],
)
@pytest.mark.parametrize("checked_whole", [2**30, 0], ids=["when opened", "as it is read"])
def test_damage_to_the_book_is_refused(path, monkeypatch, statement, checked_whole):
    monkeypatch.setattr("paretoopt.study.storage._CHECKED_WHOLE", checked_whole)
    study = new_study(path)
    study.tell([0, 1], [[1, 2], [3, 4]])
    older = execute(
        shutil.copy(path, path.with_name("older.db")), "SELECT value FROM records WHERE name = 'book'"
    )
    study.tell([2, 3], [[1, 2], [3, 4]])
    if "older" in statement:
        execute(path, "UPDATE records SET value = ? WHERE name = 'book'", older[0][0])
    else:
        execute(path, statement)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="is damaged"):
        po.Study.load(path)
    assert path.read_bytes() == before


def test_a_long_study_opens_from_its_book_and_a_short_tail(path, monkeypatch):
    monkeypatch.setattr(ledger, "_LONGEST_TAIL", 20)
    study, rng = (
        po.Study(2, 1, noise=po.Gaussian(), seed=0, delta=1e-9, storage=path),
        np.random.default_rng(0),
    )
    study.tell(np.arange(2000) % 2, rng.normal(size=2000))
    for _ in range(40):
        study.cancel(study.ask())
        assert events_after_the_book(study) <= study.samples // 50
    monkeypatch.setattr(Learner, "record", lambda *_: pytest.fail("opening has read an old observation"))
    assert book_of(po.Study.load(path)) == book_of(study)


def test_an_event_of_a_later_release_is_kept_and_asks_for_an_upgrade(path):
    new_study(path)
    events = [Event("remark", 1.0, b"abc", b"\0\xff"), Event("plan", 2.5, b"", bytes(range(256)) * 50)]
    with (log := FileLog(path)).transaction(write=True):
        for event in events:
            log.append(event)
    with (log := FileLog(path)).transaction(write=False):
        assert (list(log.events()), list(log.events(1))) == (events, events[1:])
    with pytest.raises(ValueError, match="Upgrade"):
        po.Study.load(path)
