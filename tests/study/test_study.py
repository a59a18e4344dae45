import copy
import csv
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.learning.learner import Learner
from paretoopt.study import ledger
from support.studies import ARMS, FRONT, MEANS, OBJECTIVES, SETTINGS, draws, facts, finish, new_study


@pytest.fixture(params=["memory", "file"])
def study(request, tmp_path):
    return new_study(tmp_path / "s.db" if request.param == "file" else None)


def table(rows, seed=0):
    arms, sample = np.arange(rows) % 4, draws(seed)
    return pd.DataFrame(map(sample, arms), columns=OBJECTIVES).assign(arm=np.array(ARMS)[arms])


def test_ask_and_tell_is_identify():
    study, sample = new_study(), draws()
    while not study.done:
        k = study.ask()
        study.tell(k, sample(k))
    result = study.result()
    assert (result.answer, result.answer_names, result.proven) == (FRONT, ("fast", "good"), True)
    assert facts(result) == facts(po.identify(draws(), ARMS, OBJECTIVES, **SETTINGS))


def test_a_batch_is_spread_and_allows_for_what_is_pending(study):
    first = study.ask(2)
    assert sorted(first + study.ask(2)) == [0, 1, 2, 3]
    assert study.pending == (0, 1, 2, 3)
    study.tell("good", [1, 2])
    study.cancel("poor")
    assert study.pending == (0, 3)
    with pytest.raises(ValueError, match=r"'poor'.* no pending ask"):
        study.cancel(2)
    study.tell(table(40))
    assert len(set(study.ask(30))) > 1
    assert len(study.pending) == 30


def test_every_way_to_tell_says_the_same():
    frame = table(12)
    values = frame[OBJECTIVES].to_numpy()
    ways = [
        lambda s: s.tell(frame),
        lambda s: s.tell(frame[["cost", "arm", "gain"]].assign(remark="x")),
        lambda s: s.tell(frame.set_index("arm")),
        lambda s: s.tell(np.arange(12) % 4, values),
        lambda s: s.tell(list(frame.arm), frame[OBJECTIVES].to_dict("records")),
        lambda s: s.tell(frame.arm, frame),
        lambda s: [s.tell(row.arm, {"cost": row.cost, "gain": row.gain}) for row in frame.itertuples()],
        lambda s: [s.tell(n % 4, row[["cost", "gain"]]) for n, row in frame.iterrows()],
    ]
    for tell in ways:
        study = new_study()
        tell(study)
        assert study.result().counts.tolist() == [3] * 4
        np.testing.assert_allclose(study.result().means, values.reshape(3, 4, 2).mean(axis=0))


def test_labelled_rows_are_matched_by_label():
    frame = table(4).assign(plot=list("abcd"))
    backwards, by_arm = frame[::-1], frame.set_index("arm")[::-1]
    ways = [
        (ARMS, by_arm.rename_axis(None), list("abcd")),
        (ARMS, backwards, frame["plot"]),
        (ARMS, frame[OBJECTIVES].to_numpy(), by_arm["plot"]),
        (backwards, None, frame["plot"]),
        (backwards.arm, frame[OBJECTIVES], frame["plot"]),
        (frame.arm, by_arm, backwards["plot"]),
    ]
    for arguments in ways:
        study = new_study()
        study.tell(*arguments)
        study.tell(frame, id=list("abcd"))  # Refused if an id went to another row.
        assert study.result().samples == 4
        np.testing.assert_array_equal(study.result().means, frame[OBJECTIVES])
    single = po.Study(["A", "B"], 1, noise=po.Gaussian())
    single.tell(["A", "B"], pd.Series({"B": 2.0, "A": 1.0}))
    assert single.result().means.tolist() == [[1], [2]]


def test_unnamed_objectives_are_the_numbered_columns_and_are_never_guessed():
    study = po.Study(2, 2, noise=po.Gaussian())
    study.tell(pd.DataFrame({"arm": [0], "plot": [9], "1": [2.0], "0": [1.0]}))
    plots = pd.DataFrame({"arm": [1], "plot": [9], "y": [2.0]})
    for told in (plots,), (plots.set_index("arm"),), ([1], plots[["plot", "y"]]), (plots.assign(x=1),):
        with pytest.raises(ValueError, match="Name the objectives"):
            study.tell(*told)
    assert study.result().counts.tolist() == [1, 0]
    assert study.result().means[0].tolist() == [1, 2]
    single = po.Study(2, 1, noise=po.Gaussian())
    single.tell(plots[["arm", "y"]])
    with pytest.raises(ValueError, match="Name the objectives"):
        single.tell(plots)
    assert single.result().means[1] == 2


def test_a_frame_is_read_by_column_so_that_durations_count_in_seconds():
    class PolarsLike(dict):
        """Its `to_numpy` casts durations to the type of the numbers beside them."""

        columns = property(list)

        def __getitem__(self, names):
            return PolarsLike({n: self.get(n) for n in names}) if isinstance(names, list) else self.get(names)

        def to_numpy(self):
            return np.column_stack([column.astype(float) for column in self.values()])

    study = po.Study(1, ["time", "gain"], noise=po.Gaussian())
    study.tell([0], PolarsLike(time=np.array([1_500_000], "m8[us]"), gain=np.array([2.0])))
    assert study.summary()[["mean_time", "mean_gain"]].to_numpy().tolist() == [[1.5, 2]]


def test_memory_is_no_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="storage=None"):
        new_study(":memory:")
    assert not list(tmp_path.iterdir())


def test_a_study_without_names_takes_a_frame_by_position():
    study = po.Study(2, 2, noise=po.Gaussian())
    study.tell(pd.DataFrame({"arm": [1, 0], 1: [5.0, 6.0], 0: [3.0, 4.0]}))
    assert study.result().means.tolist() == [[4, 6], [3, 5]]


def test_names_that_were_read_as_numbers_are_not_taken_for_positions():
    study = po.Study(["1", "2", "3"], ["x"], noise=po.Gaussian())
    frame = pd.DataFrame({"arm": [1, 2], "x": [5.0, 6.0]})
    with pytest.raises(ValueError, match="as text"):
        study.tell(frame)
    study.tell(frame.astype({"arm": str}))
    assert study.result().counts.tolist() == [1, 1, 0]


BAD_TELLS = [
    (("slow", [1, 2]), "slow"),
    ((4, [1, 2]), "position 4"),
    ((-1, [1, 2]), "position -1"),
    ((0, [1, 2, 3]), "2 values"),
    ((0, [1, np.nan]), "cost"),
    ((0, {"gain": 1}), "cost"),
    ((0, ["1", "2"]), "real numbers"),
    ((0,), "needs the values"),
    ((0, [1, 2], 1.5), "an id must be"),
    (([0, 1], [[1, 2]]), "each of 2 arms"),
    (([1, True], [[1, 2], [3, 4]]), "positions or names"),
    (([0, 1], [[1, 2], [3, 4]], ["a"]), "one for each of the 2 rows"),
    (([0, 1], [[1, 2], [3, 4]], ["a", "a"]), "already told"),
    ((table(8).assign(cost=[1] * 7 + [np.inf]),), "row 7"),
    ((table(8).replace("fair", "unfair"),), "unfair"),
    ((table(8).drop(columns="cost"),), "one column for each"),
    ((["fast", "poor"], table(2)), "name their own arms"),
    ((["fast", "good"] * 2, table(8).iloc[[1, 0, 5, 4]]), "name their own arms"),
    ((table(4).arm[:2], table(4)[OBJECTIVES][2:]), "index of values"),
    ((table(2), None, pd.Series(["a", "b"], [5, 6])), "index of id"),
    (([0, 1], table(2)[OBJECTIVES][::-1]), "may hold the arms' positions"),
    (({"fast", "good"}, [[1, 2], [3, 4]]), "must be a list"),
    ((table(2), None, {"a", "b"}), "must be a list"),
    ((table(8).drop(columns="arm"),), "column 'arm'"),
]


def test_a_refused_tell_changes_nothing(study):
    study.tell(table(8))
    study.ask(4)
    before, pending = facts(study.result()), study.pending
    for arguments, message in BAD_TELLS:
        with pytest.raises((ValueError, TypeError), match=message):
            study.tell(*arguments)
        assert (facts(study.result()), study.pending) == (before, pending)
    study.tell(0, [5, 6], id="a")
    assert study.result().samples == 9


def test_a_retried_tell_counts_once(study):
    frame = table(8)
    for _ in range(2):
        study.tell("fast", [0.0, 2], id=7)
        study.tell(0, {"cost": 2, "gain": -0.0}, id="7")
        study.tell(frame, id="monday")
    assert study.result().samples == 9
    for arguments in ((1, [0, 2], 7), (0, [0, 3], 7), (frame[:4], None, "monday")):
        with pytest.raises(ValueError, match="already told"):
            study.tell(*arguments)
    study.tell(frame[:5], id=[f"plot {n}" for n in range(5)])
    study.tell(frame, id=[f"plot {n}" for n in range(8)])
    assert study.result().samples == 17


def test_a_tell_that_is_cut_short_is_undone(study, monkeypatch):
    study.tell(table(8))
    before, tell = facts(study.result()), Learner.record

    def interrupted(learner, *told):
        tell(learner, *told)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "record", interrupted)
        with pytest.raises(KeyboardInterrupt):
            study.tell(0, [1, 2], id="x")
    assert facts(study.result()) == before
    study.tell(0, [1, 2], id="x")
    assert study.result().samples == 9


def test_the_certified_result_stays(study):
    finish(study, draws())
    certified = facts(study.result())
    study.tell(["poor"] * 500, [[50, -50]] * 500)
    assert study.done
    assert facts(study.result()) == certified
    assert study.summary()["count"].sum() == study.result().samples + 500
    with pytest.raises(RuntimeError, match="done"):
        study.ask()


def test_the_order_of_a_frames_rows_does_not_matter():
    frame, one, other = table(400), new_study(), new_study()
    one.tell(frame)
    other.tell(frame.sort_values("gain"))
    assert one.result().status == other.result().status
    np.testing.assert_allclose(one.result().log_evidence, other.result().log_evidence)


def test_the_summary_of_an_unfinished_study(study):
    assert study.summary()["count"].tolist() == [0] * 4
    study.tell(table(80))
    study.ask(3)
    summary, result = study.summary(), study.result()
    assert summary.index.tolist() == ARMS
    assert summary["count"].tolist() == [20] * 4
    assert summary["pending"].sum() == 3
    for c, name in enumerate(OBJECTIVES):
        assert (summary[f"low_{name}"] < MEANS[:, c]).all()
        assert (MEANS[:, c] < summary[f"high_{name}"]).all()
        assert (summary[f"high_{name}"] - summary[f"low_{name}"] < 3).all()
    assert (summary.status["poor"], summary.status["fair"]) == ("out", "open")
    assert (3,) in [claim.arms[:1] for claim in result.open]
    assert 0 < result.remaining < 10_000


def test_one_arm_is_done_at_once(tmp_path):
    assert po.Study(1, 2, noise=po.Gaussian(), storage=tmp_path / "s.db").done
    assert po.Study.load(tmp_path / "s.db").result().answer == (0,)


def test_asks_are_counted_and_limited():
    study = new_study(max_samples=5)
    for n, error in ((0, ValueError), (2.5, TypeError), (6, RuntimeError)):
        with pytest.raises(error):
            study.ask(n)
    assert len(study.ask(5)) == 5


def test_threads_share_a_study(study):
    def work(seed):
        sample = draws(seed)
        for _ in range(10):
            k = study.ask()
            study.tell(k, 0.01 * sample(k))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (study.result().samples, study.pending) == (40, ())


def test_a_copy_goes_on_as_the_original():
    study = new_study()
    study.tell(study.ask(20), table(20)[OBJECTIVES])
    copies = [copy.deepcopy(study), pickle.loads(pickle.dumps(study))]
    asked = finish(study, draws())
    assert [finish(other, draws()) for other in copies] == [asked, asked]


def test_export_keeps_names_as_text_and_numbers_exact(tmp_path):
    names = ["=1+1", "007", "-x", "@Zoë"]
    study = po.Study(names, ["+gain", "id"], noise=po.Gaussian(), storage=tmp_path / "s.db")
    study.tell(0, [0.1 + 0.2, -1e-300], id="=cmd")
    study.tell([1, 2, 3], [[1, 2], [3, 4], [5, 6]], id=[None, "b", "c"])
    study.export(tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row[:4] for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)]
    assert rows == [
        ["arm", "'+gain", "id", "id_"],
        ["'=1+1", 0.1 + 0.2, -1e-300, "'=cmd"],
        ["007", 1, 2, ""],
        ["'-x", 3, 4, "b"],
        ["'@Zoë", 5, 6, "c"],
    ]
    with pytest.raises(ValueError, match="would overwrite"):
        study.export(tmp_path / "s.db")
    assert po.Study.load(tmp_path / "s.db").result().samples == 4


@pytest.mark.parametrize("ids", [(7, 8), ("=a", "monday")])
def test_an_export_is_told_back_with_its_blank_and_shared_ids(tmp_path, ids):
    first, second = (po.Study(2, 2, noise=po.Gaussian()) for _ in range(2))
    first.tell(0, [1, 2])
    first.tell(1, [3, 4], id=ids[0])
    first.tell([0, 1], [[5, 6], [7, 8]], id=ids[1])
    first.export(tmp_path / "all.csv")
    frame = pd.read_csv(tmp_path / "all.csv")
    first.tell(frame, id=frame["id"])
    second.tell(frame, id=frame["id"])
    second.tell(1, [3, 4], id=ids[0])
    second.tell([0, 1], [[5, 6], [7, 8]], id=ids[1])
    assert first.result().samples == second.result().samples == 4
    assert second.result().means.tolist() == [[3, 4], [5, 6]]


def test_notes_come_from_the_observations_that_the_result_covers(study, monkeypatch):
    checked = []

    def find_notes(arms, values, noise):
        checked.append((arms.tolist(), values.tolist()))
        return (f"{len(arms)} rows",)

    monkeypatch.setattr(ledger, "find_notes", find_notes)
    study.tell(2, [1, 2])
    assert study.result().notes == ("1 rows",)
    study.ask(3)
    study.tell([1, 0], [[3, 4], [5, 6]])
    assert study.result().notes == study.result().notes == ("3 rows",)
    assert checked[1:] == [([2, 1, 0], [[1, 2], [3, 4], [5, 6]])]
    finish(study, draws())
    study.tell(0, [1, 2])
    assert len(checked) == 2
    assert study.result().notes == (f"{study.summary()['count'].sum() - 1} rows",)


@pytest.mark.parametrize("stopping", ["proven", "general"])
def test_unchanged_data_is_weighed_once(monkeypatch, stopping):
    study = po.Study(2, 1, noise=po.Gaussian(1), stopping=stopping)
    study.tell(0, [0.1])
    study.tell(1, [0.0])
    rule, calls = study._ledger._learner.rule, []
    findings = rule.findings
    monkeypatch.setattr(rule, "findings", lambda statistics: calls.append(1) or findings(statistics))
    first = study.result()
    study.ask()
    study.summary()
    assert study.result().open == first.open
    assert len(calls) == 1
    study.tell(1, [0.9])
    assert study.result().samples == 3
    assert len(calls) == 2


def test_its_settings_and_the_reason_for_a_short_ask_can_be_read():
    study = po.Study(["a", "b"], 1, noise=po.Bernoulli(), items=9, budget=0.5, seed=3)
    study.add("c")
    study.settings["problem"].clear()
    settings = study.settings
    assert (settings["arms"], settings["items"], settings["seed"]) == (["a", "b", "c"], 9, 3)
    assert settings["problem"]["name"] == "ParetoFront"
    asks, obstacle = study.try_ask(2)
    assert (asks, "budget=0.5" in obstacle) == ([], True)
    assert [study.tell(["a", "b"][:n], [1] * n, item=0) for n in (1, 2, 2)] == [1, 1, 0]
    assert study.samples == 2
