"""Ask and tell under a design."""

import numpy as np
import pandas as pd
import pytest

import paretoopt as po

ARMS, NAMES = ["a", "b", "c"], ["cheap", "dear"]
MEANS = np.array([[2.0, 0.0], [0.0, 2.0], [-2.0, -1.0]])
APART = po.Design.by_objective({"cheap": 1, "dear": 10})
LISTED = po.Design([["a", "b"], [("c", "dear"), "b"], [("c", "cheap")]], costs=[3, 2, 1])


def study_of(design, **options):
    return po.Study(ARMS, NAMES, design=design, **{"noise": po.Gaussian(1), "seed": 0} | options)


def play(action, rng):
    table = rng.normal(MEANS)
    return [table[:2], [table[2, 1], dict(zip(NAMES, table[1], strict=True))], table[2, 0]][action]


def step(study, design, rng):
    ask = study.ask()
    if design is APART:
        study.tell(ask[0], {NAMES[ask[1]]: rng.normal(MEANS[ask])})
    else:
        study.tell(ask, play(ask, rng))
    return ask


@pytest.mark.parametrize("workers", [1, 3])
def test_identify_calls_the_function_with_a_cell_or_an_action(workers, tmp_path):
    rng = np.random.default_rng(0)
    options = {"noise": po.Gaussian(1), "seed": 0, "workers": workers}
    result = po.identify(lambda k, c: rng.normal(MEANS[k, c]), ARMS, NAMES, design=APART, **options)
    assert result.answer == (0, 1)
    assert result.done
    assert result.counts.sum() == result.samples
    assert result.spent == result.counts.sum(axis=0) @ [1, 10]
    assert ((result.low < MEANS) & (result.high > MEANS)).all()
    result = po.identify(
        lambda a: play(a, rng), ARMS, NAMES, design=LISTED, storage=tmp_path / "s", **options
    )
    assert result.answer == (0, 1)
    assert result.done
    assert result.spent == result.plays @ [3, 2, 1]
    first, second, third = result.plays
    assert result.counts.tolist() == [[first, first], [first + second] * 2, [third, second]]
    assert po.Study.load(tmp_path / "s").result().answer == (0, 1)


@pytest.mark.parametrize("design", [APART, LISTED])
def test_a_study_that_is_opened_anew_goes_on_alike(design, tmp_path):
    memory, rng, other = study_of(design), np.random.default_rng(1), np.random.default_rng(1)
    study_of(design, storage=tmp_path / "s")
    while not memory.done:
        stored = po.Study.load(tmp_path / "s")
        for _ in range(3):
            assert memory.done or step(memory, design, rng) == step(stored, design, other)
    stored = po.Study.load(tmp_path / "s").result()
    assert stored.done
    assert stored.spent == memory.spent
    np.testing.assert_array_equal(stored.plays, memory.result().plays)
    with pytest.raises(ValueError, match="holds a study with design"):
        study_of(None, storage=tmp_path / "s")


def test_constraints_are_passed_again(tmp_path):
    design = po.Design(constraints=lambda w: [w >= 0.3])
    study_of(design, storage=tmp_path / "s").tell("a", [1, 2])
    with pytest.raises(ValueError, match="pass design= again"):
        po.Study.load(tmp_path / "s")
    assert po.Study.load(tmp_path / "s", design=design).ask(2) == [1, 2]


def test_any_of_an_arms_objectives_are_told(tmp_path):
    study = study_of(APART, noise=[po.Bounded(0, 5, clip=True), po.Poisson()])
    assert study.ask(3) == [(0, 0), (0, 1), (1, 0)]
    study.cancel(("b", "cheap"))
    assert study.tell("a", {"dear": 3}, id="x") == 1
    assert study.tell("a", {"dear": 3}, id="x") == 0
    assert study.pending == ((0, 0),)
    assert study.tell("b", [9, 2]) == 2
    frame = pd.DataFrame({"arm": ["c", "b"], "cheap": [1, 3], "dear": [4, np.nan]})
    assert study.tell(frame, id=["p", "q"]) == 3
    assert study.tell(frame, id=["p", "q"]) == 0
    assert study.summary()[["count_cheap", "count_dear"]].to_numpy().tolist() == [[0, 1], [2, 1], [1, 1]]
    np.testing.assert_array_equal(study.result().means, [[np.nan, 3], [4, 2], [1, 4]])
    study.export(tmp_path / "e.csv")
    exported, copy = (
        pd.read_csv(tmp_path / "e.csv"),
        study_of(APART, noise=[po.Bounded(0, 5, clip=True), po.Poisson()]),
    )
    assert study.tell(exported, id=exported["id"]) == 0
    assert copy.tell(exported) == 6
    np.testing.assert_array_equal(copy.result().means, study.result().means)


def test_listed_plays_are_told_in_a_batch_and_exported(tmp_path):
    study, rng = study_of(LISTED), np.random.default_rng(0)
    actions = [0, 1, 2] * 60
    values = [play(action, rng) for action in actions]
    assert study.tell(actions, values) == 180
    assert study.done
    study.export(tmp_path / "e.csv")
    exported = pd.read_csv(tmp_path / "e.csv")
    assert exported["play"].nunique() == 180
    np.testing.assert_allclose(
        exported.groupby("arm")[NAMES].mean(), study.summary()[["mean_cheap", "mean_dear"]]
    )


@pytest.mark.parametrize(
    ("design", "arguments", "message"),
    [
        (APART, ("a", 1.0), "which objective"),
        (APART, ("a", {"other": 1.0}), "other"),
        (APART, ("a", {"cheap": np.nan}), "no objective has a value"),
        (APART, ("a", {"dear": 0.5}), "dear.* must be"),
        (APART, (["a", "b"], [{"cheap": 1, "dear": 1}, {"dear": 2}]), "row 1"),
        (LISTED, (3, 1.0), "no action 3"),
        (LISTED, (1, [[1, 1], 1]), "numbers of values"),
        (LISTED, (0, [[1, 1], [np.inf, 1]]), "finite"),
        (LISTED, ([2, 1], [1.0, [0.5, [1, 1]]]), "row 1"),
    ],
)
def test_a_bad_tell_changes_nothing(design, arguments, message):
    study = study_of(design, noise=[po.Gaussian(1), po.Bernoulli()])
    with pytest.raises(ValueError, match=message):
        study.tell(*arguments)
    assert study.samples == 0


@pytest.mark.parametrize(
    ("action", "values"),
    [
        ([("a", "cheap"), ("a", "dear")], [1, 2]),
        ([("a", "dear"), ("a", "cheap")], [{"dear": 2}, 1]),
        (["a"], [1, 2]),
        (["a"], [[1, 2]]),
        (["a"], {"dear": 2, "cheap": 1}),
    ],
)
def test_values_follow_the_entries_of_their_action(action, values):
    study = study_of(po.Design([action, ["b", "c"]]))
    study.tell(0, values)
    assert study.result().means[0].tolist() == [1, 2]


def test_the_arms_of_a_design_are_fixed():
    with pytest.raises(ValueError, match="under a design"):
        study_of(APART).retire("a")
    with pytest.raises(ValueError, match="under a design"):
        study_of(LISTED).add("d")
