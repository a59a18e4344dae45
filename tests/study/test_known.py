"""Earlier results: those of the study's arms are not paid for again, and the others predict."""

import numpy as np
import pandas as pd
import pytest

import paretoopt as po

RNG = np.random.default_rng(0)
NAMES = ["old", "new", *(f"other {n}" for n in range(12))]
IDS = [f"t{n:03}" for n in range(300)]
SKILLS = np.array([0.0, 0.9, *RNG.normal(0, 1, 12)])
TABLE = 1.0 * (RNG.logistic(size=(14, 300)) < SKILLS[:, None] + RNG.normal(0, 5, 300))
FRAME = pd.DataFrame({"arm": np.repeat(NAMES, 300), "item": IDS * 14, "right": TABLE.ravel()})
EARLIER = FRAME[FRAME["arm"] != "new"]
BEST = {"noise": po.Bernoulli(), "problem": po.problems.BestArm(), "items": IDS}


def run(known, arms=("old", "new"), **settings):
    calls = []

    def evaluate(k, id):
        calls.append((arms[k], id))
        return TABLE[NAMES.index(arms[k]), IDS.index(id)]

    return po.identify(evaluate, arms, ["right"], known=known, **BEST | {"seed": 0} | settings), calls


def test_a_known_arm_is_not_paid_for_again():
    result, calls = run(EARLIER, costs=[5, 2], max_samples=299, budget=2 * 299)
    assert (result.answer_names, result.proven) == ("new", True)
    assert {arm for arm, _ in calls} == {"new"}
    assert (result.counts.tolist(), result.reused, result.spent) == ([300, len(calls)], 300, 2 * len(calls))
    assert result.means[:, 0] == pytest.approx(TABLE[:2].mean(axis=1), abs=0.05)
    assert result.low[1, 0] <= TABLE[1].mean() <= result.high[1, 0]


def test_a_history_saves_calls_and_a_useless_one_does_not_mislead():
    shuffled = EARLIER.assign(
        item=np.where(EARLIER["arm"] == "old", EARLIER["item"], np.roll(EARLIER["item"], 7))
    )
    results = [
        [run(known, seed=seed)[0] for seed in range(3)]
        for known in (EARLIER, EARLIER[EARLIER["arm"] == "old"], shuffled)
    ]
    helped, alone, _ = (sum(result.spent for result in own) for own in results)
    assert helped < 0.9 * alone
    assert {result.answer_names for own in results for result in own} == {"new"}


def test_a_file_need_not_be_complete_or_tidy(tmp_path):
    frame = EARLIER.rename(columns={"arm": "system", "item": "task_id"}).assign(level="easy", calls=3)
    frame.loc[frame.index[:100], "right"] = np.nan
    frame.loc[frame.index[100], "task_id"] = "no longer used"
    frame.drop(frame.index[200:400]).to_csv(tmp_path / "r.csv", sep=";", decimal=",", encoding="utf-8-sig")
    result, calls = run(tmp_path / "r.csv")
    assert (result.answer_names, result.reused) == ("new", 99)
    assert not {id for arm, id in calls if arm == "old"} & set(IDS[101:200])


def test_it_is_stored_and_given_again_changes_nothing(tmp_path):
    path = tmp_path / "s.db"
    whole, expected = run(EARLIER)
    _, first = run(EARLIER, storage=path, max_samples=20)
    before = path.read_bytes()
    po.Study(["old", "new"], ["right"], known=EARLIER, storage=path, **BEST | {"items": IDS[::-1]})
    assert path.read_bytes() == before
    result, rest = run(None, storage=path)
    assert (first + rest, result.spent) == (expected, whole.spent)
    study = po.Study.load(path)
    assert study.add("other 3") == 2
    again = po.Study.load(path)
    assert (again.result().counts[2], again.spent, again.result().reused) == (300, whole.spent, 600)


def test_more_adds_to_what_is_stored_and_mends_it(tmp_path):
    def resumed(known):
        return po.Study(["old", "new"], ["right"], known=known, storage=tmp_path / "s.db", **BEST)

    third, fourth = (FRAME[FRAME["arm"] == name] for name in ("other 3", "other 4"))
    resumed(pd.concat([third, third[5:6].assign(right=0.5)]))
    study = resumed(fourth)
    with pytest.raises(ValueError, match=r"cannot be added .* item 't005'.* mended rows as known"):
        study.add("other 3")
    study = resumed(third[5:6])
    before = (tmp_path / "s.db").read_bytes()
    resumed(fourth)
    assert (tmp_path / "s.db").read_bytes() == before
    assert [study.add("other 3"), study.add("other 4")] == [2, 3]
    assert study.result().means[2:, 0] == pytest.approx(TABLE[5:7].mean(axis=1))


def test_an_id_may_hold_what_nobody_can_see():
    ids = ["a\xa0b", "c\u200bd", "e f"]
    known = pd.DataFrame({"arm": "old", "item": ids, "right": 1})
    assert po.Study(["old", "new"], ["right"], known=known, **BEST | {"items": ids}).samples == 3


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("arm,item,right\nold,t001,1\nold,t002,good\n", "Correct it, or delete the row$"),
        ("arm,item,right\nold,t001,?!\nold,t002,1\nold,t003,1\n", "delete the row$"),
        ("arm,item,right\nold,t001,1\nTotal,,1\n", "or delete a row of units or totals$"),
        ("arm,item,right\nold,t001,1\nold,t002,1\nold,t,3,1\n", "Quote a cell that holds ','$"),
        ("arm;item;right\nold;t001;1,000\n", "numbers like 1234.5$"),
        ("old,t001,1\nold,t002,0\n", "Give each column a title$"),
        ("SQLite format 3\0", "give its export$"),
    ],
)
def test_advice_names_no_flag_of_another_command(text, advice, tmp_path):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(ValueError, match=advice):
        run(tmp_path / "r.csv")


def test_an_export_serves_as_known(tmp_path):
    result, calls = run(None, storage=tmp_path / "s.db", max_samples=30)
    po.Study.load(tmp_path / "s.db").export(tmp_path / "s.csv")
    later, more = run(tmp_path / "s.csv", seed=1, max_samples=30)
    assert later.reused == result.samples
    assert not set(calls) & set(more)


@pytest.mark.parametrize("generalize", [False, True])
def test_all_may_be_known(generalize):
    result, calls = run(FRAME, generalize=generalize, delta=0.2)
    assert (result.done, result.answer_names, calls, result.spent) == (True, "new", [], 0)


def test_for_items_like_these_a_known_arm_is_still_uncertain():
    result, calls = run(EARLIER, generalize=True)
    assert {arm for arm, _ in calls} == {"new"}
    assert result.high[0, 0] - result.low[0, 0] > 0.1


def test_a_cell_counts_alone_where_objectives_are_measured_apart():
    known = pd.DataFrame({"arm": [0, 1], "item": [2, 2], "0": [1, np.nan], "1": [0, 1]})
    study = po.Study(2, 2, noise=po.Bernoulli(), items=5, known=known, design=po.Design.by_objective())
    assert (study.result().counts.tolist(), study.spent) == ([[1, 1], [0, 1]], 0)


def test_results_that_are_run_again_are_pointed_out():
    with pytest.warns(UserWarning, match="no column 'cost', so the study's arms are run again"):
        study = po.Study(["old", "new"], ["right", "cost"], known=EARLIER, **BEST)
    assert study.samples == 0
    with pytest.warns(UserWarning, match="'old' is taken for another arm than 'Old'"):
        po.Study(["Old", "new"], ["right"], known=EARLIER, **BEST)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (EARLIER.assign(right=2 * EARLIER["right"] + 2), "row 1: .*0 or 1"),
        (
            pd.concat([EARLIER, EARLIER[:1].assign(right=1 - TABLE[0, 0])]),
            "row 3901: .* on item 't000' was already",
        ),
        (EARLIER.assign(item=EARLIER["item"] + "x"), "none of its items"),
        (EARLIER.rename(columns={"right": "score"}), "none of the objectives 'right'"),
        (EARLIER.assign(right="n/a?"), "row 1, column 'right'"),
        (FRAME[600:].rename(columns={"arm": "a"}).assign(b="x"), "which column has the arms"),
        (FRAME[600:900].rename(columns={"arm": "model"}).assign(judge="old"), "arms, of 'model', 'judge'"),
        (FRAME[:300].drop(columns="arm").assign(level=["easy", "hard"] * 150), "the arms, .* or add one"),
        (EARLIER.drop(columns="item"), "which column has the items"),
        (TABLE, "data frame or a path"),
    ],
)
def test_a_fault_is_named_before_any_file_is_made(known, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        run(known, storage=tmp_path / "s.db")
    assert not list(tmp_path.iterdir())
