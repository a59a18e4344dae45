"""Studies stored in formats 1 to 3 must open whole in every later release. Never edit those files."""

import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.json_data import plain
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.study.log import Event, Log
from paretoopt.study.migrate import start_book
from paretoopt.study.settings import stored_problem
from paretoopt.study.storage import FileLog
from support.items import table_of
from support.stored_studies import execute, logged

HERE = Path(__file__).parent
CASES = sorted(str(path.relative_to(HERE).with_suffix("")) for path in HERE.glob("version_[123]/*.json"))
SAID = {case: json.loads((HERE / f"{case}.json").read_text()) for case in CASES}
DONE = [case for case in CASES if SAID[case]["done"]]
MEANS = np.array([[0.7, 0.2], [0.85, 0.5], [0.2, 0.8], [0.6, 0.65], [0.1, 0.9]])
"""Those from which formats 1 and 2 were sampled, and a newcomer's."""
TABLE = table_of([[0.8, 0.7], [0.45, 0.2], [0.45, 0.85], [0.15, 0.8], [0.785, 0.715]], items=150).round(3)
TABLE = np.concatenate([TABLE, TABLE[3:4] * [0.5, 1.05]])
"""The outcomes of format 3, and a newcomer's."""


def copy_of(case, folder):
    return Path(shutil.copy(HERE / f"{case}.db", folder))


def record(path, name):
    return json.loads(execute(path, "SELECT value FROM records WHERE name = ?", name)[0][0])


def warnings_in(caplog):
    return caplog.text.count("statuses may have reopened")


def tell_one(study):
    """On items it is of the retired arm, which has had few."""
    if not study.settings["items"]:
        return study.tell(0, [1, 0.5])
    told = {event[4][:8] for event in logged(study._ledger.log.path)[0] if event[3] == bytes([2, 0, 0, 0])}
    item = next(n for n in range(150) if np.float64(n).tobytes() not in told)
    return study.tell(2, TABLE[2, item], item=item)


def is_right(study, means):
    in_play = [k for k in range(len(means)) if k not in study.result().retired]
    answers = stored_problem(study.settings).answers(means[in_play])
    return study.result().answer in [tuple(in_play[k] for k in answer) for answer in answers]


def finish(study, case):
    """Go on with the laws of the fixture, and return their means."""
    rng, study.budget = np.random.default_rng(0), None
    means = (TABLE.mean(axis=1) if "version_3" in case else MEANS)[: len(study.arms)]
    while not study.done:
        asks = np.array(study.pending or study.ask(max(study.samples // 2, 1)))
        if asks.ndim == 2:
            study.tell(asks[:, 0], TABLE[asks[:, 0], asks[:, 1] % 150], item=asks[:, 1])
        elif "mixed" in case:
            gains, costs = means[asks].T
            study.tell(
                asks, np.column_stack([rng.random(len(asks)) < gains, rng.beta(4 * costs, 4 - 4 * costs)])
            )
        else:
            study.tell(asks, rng.normal(means[asks], 0.2 if "done" in case else 0.3))
    return means


def test_all_the_fixtures_are_found():
    assert len(CASES) == 35


@pytest.mark.parametrize("case", CASES)
def test_reading_finds_all_that_it_held_and_changes_nothing(case, tmp_path):
    path, said = copy_of(case, tmp_path), SAID[case]
    study = po.Study.load(path)
    result, summary = study.result(), study.summary()
    assert plain(study.pending) == said["pending"]
    # The record of format 3 leaves out what was told after the end.
    counts, found = (
        (result.counts, result.means)
        if "spent" in said
        else (summary["count"], summary[["mean_gain", "mean_cost"]])
    )
    assert counts.tolist() == said["counts"]
    assert study.budget == said.get("budget")
    if "spent" in said:
        assert (result.spent, list(study.arms), result.retired) == (said["spent"], said["arms"], (2,))
    kept = {
        name: value for name, value in record(path, "settings").items() if name not in ("rule", "stopping")
    }
    kept |= record(path, "arms") if "spent" in said else {}
    assert kept.items() <= study.settings.items()
    assert (result.rule == "heuristic") == ("heuristic" in case)

    study.export(tmp_path / "all.csv")
    rows = pd.read_csv(tmp_path / "all.csv", dtype={"arm": str}).replace("'=C", "=C")
    means = said["means"] if "means" in said else np.reshape(said["numbers"][:10], (5, 2))
    np.testing.assert_allclose(found, means)
    by_arm, arms = rows.groupby("arm")[["gain", "cost"]], list(study.arms)
    np.testing.assert_allclose(by_arm.mean().loc[arms], summary[["mean_gain", "mean_cost"]])
    told = sum(len(event[3]) // 4 for event in logged(path)[0] if event[1] in ("tell", "batch"))
    assert (by_arm.size()[arms].tolist(), len(rows)) == (summary["count"].tolist(), told)
    assert study.tell(rows[rows.id == "day 0"], id="day 0") == 0
    assert path.read_bytes() == (HERE / f"{case}.db").read_bytes()


@pytest.mark.parametrize("case", sorted(set(CASES) - set(DONE)))
def test_an_open_study_says_once_that_it_starts_anew_and_goes_on_to_a_right_end(case, tmp_path, caplog):
    path = copy_of(case, tmp_path)
    (events, receipts), study = logged(path), po.Study.load(path)
    rule, means = study.result().rule, finish(study, case)
    tell_one(study)
    again = po.Study.load(path)
    assert again.summary().equals(study.summary())
    assert warnings_in(caplog) == (rule == "accounts")
    assert is_right(again, means)
    assert (logged(path)[0][: len(events)], logged(path)[1]) == (events, receipts)
    assert execute(path, "PRAGMA user_version") == [(4,)]


@pytest.mark.parametrize("case", DONE)
def test_a_finished_study_keeps_its_certificate_until_an_arm_is_added(case, tmp_path, caplog):
    path, said = copy_of(case, tmp_path), SAID[case]
    certificate, samples = record(path, "result"), po.Study.load(path).samples
    for _ in range(3):
        study = po.Study.load(path)
        result = study.result()
        if certificate["status"] is None and result.proven:  # Only a front's were stored then.
            sides = ["in" if arm in np.ravel(said["answer"]) else "out" for arm in range(len(result.means))]
            certificate["status"] = ["retired" if k in result.retired else its for k, its in enumerate(sides)]
        assert {name: plain(getattr(result, name)) for name in certificate} == certificate
        assert (study.done, plain(result.answer), result.rule) == (True, said["answer"], said["rule"])
        assert result.facts
        tell_one(study)
    assert (study.samples, warnings_in(caplog)) == (samples + 3, 0)
    study.add("newer", cost=1)
    assert not study.done
    means = finish(po.Study.load(path), case)
    assert is_right(study, means)
    study.retire("newer")
    assert warnings_in(caplog) == 1


def test_a_rule_that_is_gone_is_resumed_as_the_default(tmp_path):
    path = copy_of("version_1/open", tmp_path)
    execute(
        path, "UPDATE records SET value = json_set(value, '$.stopping', 'arm-by-arm') WHERE name = 'settings'"
    )
    assert po.Study.load(path).settings["stopping"] == "proven"
    settings = {"noise": po.Gaussian(0.7), "problem": po.ParetoFront(["cost"], epsilon=[0.01, 0.02])}
    for _ in range(2):
        study = po.Study(["A", "007", "=C", "Zoë"], ["gain", "cost"], storage=path, **settings)
        study.tell(study.ask(), [1, 0.5])
    assert (study.result().rule, study.samples) == ("accounts", SAID["version_1/open"]["samples"] + 2)


@pytest.mark.parametrize("case", ["version_1/open", "version_1/done", "version_3/pool"])
def test_a_handle_that_was_open_follows_the_first_write_of_another(case, tmp_path):
    path = copy_of(case, tmp_path)
    writer, bystander = po.Study.load(path), po.Study.load(path)
    tell_one(writer)
    bystander.cancel(bystander.pending)
    assert writer.summary().equals(bystander.summary())
    assert writer.summary().equals(po.Study.load(path).summary())


def test_no_bet_is_on_endless_items_that_were_pending_at_an_old_change():
    """The user may have seen their results, and chosen the change by them."""
    log, (items, arms) = Log(), np.divmod(np.arange(80), 2)
    log.append(Event.of_asks("ask", [(arm, item) for arm in range(3) for item in range(10)]))
    log.append(Event.single("retire", 2))
    log.append(Event.of_tell("batch", Observations(arms, TABLE[arms, items], items)))
    learner = start_book(log, Settings.of(3, 2, noise=po.Bounded(0, 1), items="endless"))
    assert min(block.items.min() for block in learner.rule.design._blocks) == 10


def die_in_the_first_write(path, puts):
    """A small cache puts changed pages on the disk before the commit."""
    study, put, left = po.Study.load(path), FileLog.put, iter(range(puts, -1, -1))

    def put_and_die(log, name, value):
        log._sql.execute("PRAGMA cache_size = 1")
        put(log, name, value)
        if not next(left):
            os.kill(os.getpid(), signal.SIGKILL)

    FileLog.put = put_and_die
    tell_one(study)


@pytest.mark.parametrize("case", ["version_1/done", "version_2/accounts-asks", "version_3/pool"])
def test_a_kill_at_any_step_of_the_first_write_loses_nothing(case, tmp_path):
    path = copy_of(case, tmp_path)
    before = po.Study.load(path).summary()
    for puts in range(20):
        process = multiprocessing.get_context("fork").Process(
            target=die_in_the_first_write, args=(path, puts)
        )
        process.start()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            break
        assert os.path.exists(f"{path}-journal")
        assert po.Study.load(path).summary().equals(before)
        assert logged(path) == logged(shutil.copy(HERE / f"{case}.db", tmp_path / "original.db"))
    assert (process.exitcode, po.Study.load(path).samples) == (0, before["count"].sum() + 1)
    assert puts >= 3
