"""Items by their own ids, with weights, and standing for others."""

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from support.items import FRONT, UNIT, table_of

TABLE = table_of(items=60)
IDS = [f"q{n}" for n in range(57)] + ["=1+1", "007", 'Zoë, "x"']
BEST = {"noise": po.Bernoulli(), "problem": po.problems.BestArm()}


def by_id(k, id):
    return TABLE[k, IDS.index(id)]


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pd.Index, dict.fromkeys])
def test_ids_only_rename_the_items(kind):
    named = po.identify(by_id, 4, 2, noise=UNIT, items=kind(IDS), seed=0)
    plain = po.identify(lambda k, n: TABLE[k, n], 4, 2, noise=UNIT, items=60, seed=0)
    assert (named.answer, named.counts.tolist()) == (FRONT, plain.counts.tolist())
    assert named.scope == plain.scope == "on these 60 items"


def test_integer_ids_are_no_positions():
    ids, seen = list(range(59, -1, -1)), set()

    def evaluate(k, id):
        seen.add((k, id))
        return TABLE[k, id]

    study = po.Study(4, 2, noise=UNIT, items=ids, seed=0)
    for _ in range(9):
        k, id = study.ask()
        study.tell(k, evaluate(k, id), item=id)
    k, id = next(iter(seen))
    assert study.tell(k, TABLE[k, id], item=float(id)) == 0
    with pytest.raises(ValueError, match=f"on item {id} was already told"):
        study.tell(k, [0.5, 0.5], item=id)


def test_a_stored_study_speaks_ids_and_resumes_in_any_order(tmp_path):
    path, calls = tmp_path / "s.db", []

    def evaluate(k, id):
        calls.append((k, id))
        return by_id(k, id)

    weights = dict(zip(IDS, np.linspace(1, 2, 60), strict=True))
    settings = {"noise": UNIT, "storage": path, "item_weights": weights}
    study = po.Study(4, 2, items=IDS, **settings)
    asks = study.ask(6)
    study.cancel(asks[0])
    assert set(po.Study.load(path).pending) == set(asks[1:])
    assert {id for _, id in asks} <= set(IDS)
    assert po.identify(evaluate, 4, 2, items=IDS[::-1], max_samples=20, **settings).samples == 20
    assert po.identify(evaluate, 4, 2, items=set(IDS), workers=3, **settings).answer == FRONT
    assert len(calls) == len(set(calls))
    study.export(tmp_path / "all.csv")
    frame = pd.read_csv(tmp_path / "all.csv", dtype={"item": str})
    assert sorted(zip(frame["arm"], frame["item"].str.removeprefix("'"), strict=True)) == sorted(calls)
    assert not frame["item"].str.startswith("=").any()
    assert study.tell(frame) == 0
    for changed, message in (
        ({"items": [*IDS[1:], "new"], "item_weights": np.ones(60)}, "items="),
        ({"items": IDS, "item_weights": None}, "item_weights="),
        ({"items": IDS, "item_weights": np.linspace(2, 1, 60)}, "item_weights="),
    ):
        with pytest.raises(ValueError, match=f"holds a study with {message}"):
            po.Study(4, 2, **settings | changed)


def test_an_error_names_the_item():
    with pytest.raises(ZeroDivisionError) as raised:
        po.identify(lambda k, id: 1 / 0, 2, 1, noise=UNIT, items=["only"])
    assert "on item 'only'" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="no item 3: the items have ids such as 'q0'"):
        po.Study(4, 2, noise=UNIT, items=IDS).tell(0, [0, 0], item=3)


def test_objectives_that_are_measured_apart_get_ids_too():
    design = po.Design.by_objective()
    result = po.identify(lambda k, c, id: by_id(k, id)[c], 4, 2, noise=UNIT, items=IDS, design=design, seed=0)
    assert result.answer == FRONT


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": []}, "empty"),
        ({"items": ["a", "b", "a"]}, "'a' 2 times"),
        ({"items": [1, "1"]}, "'1' 2 times"),
        ({"items": ["a", " "]}, "not blank"),
        ({"items": [("a", 1)]}, "integer or a string"),
        ({"items": iter("ab")}, "list of ids"),
        ({"items": True}, "must be an integer"),
        ({"items": 2, "item_weights": [1]}, "each of 2 items"),
        ({"items": 2, "item_weights": [1, 0]}, "item 1 has 0"),
        ({"items": 2, "item_weights": [1, np.nan]}, "item 1 has nan"),
        ({"items": 2, "item_weights": [1, 1e12]}, "times the smallest"),
        ({"items": ["a", "b"], "item_weights": {"a": 1}}, "no weight for item 'b'"),
        ({"items": {"a", "b"}, "item_weights": [1, 2]}, "no order"),
        ({"items": 2, "item_weights": [1, 2], "generalize": True}, "these items alone"),
        ({"item_weights": [1]}, "needs items"),
        ({"generalize": True}, "needs items"),
        ({"items": 2, "generalize": "no"}, "True or False"),
    ],
)
def test_what_cannot_be_meant_is_refused(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        po.Study(2, 1, noise=UNIT, **settings)


def test_weights_ask_about_the_macro_average():
    """The second arm loses on the large subject, and wins by more on the small one."""
    subjects = np.arange(400) >= 380
    table = np.random.default_rng(0).random((2, 400)) < np.where(subjects, [[0.2], [0.9]], [[0.8], [0.5]])
    weights = np.where(subjects, 1 / 20, 1 / 380)
    truth = np.average(table, axis=1, weights=weights)
    micro, macro = (
        po.identify(lambda k, n: table[k, n], 2, 1, items=400, item_weights=given, seed=0, **BEST)
        for given in (None, weights)
    )
    assert (micro.answer, macro.answer, macro.proven) == (0, 1, True)
    assert macro.samples < 400
    assert macro.means[:, 0] == pytest.approx(truth, abs=0.1)
    assert (macro.low[:, 0] <= truth).all()
    assert (truth <= macro.high[:, 0]).all()


def test_weighted_means_that_are_equal_are_tied():
    table = np.array([[1, 0, 0, 0], [0, 1, 1, 1]])
    weights = [1, *[1 / 3] * 3]
    result = po.identify(lambda k, n: table[k, n], 2, 1, noise=UNIT, items=4, item_weights=weights, seed=0)
    assert (result.answer, result.means.tolist()) == ((0, 1), [[0.5], [0.5]])


def test_two_runs_of_one_random_model_stay_open_for_items_like_these():
    table = np.random.default_rng(1).random((2, 120)) < 0.6
    assert table[0].sum() != table[1].sum()
    calls = []

    def evaluate(k, n):
        calls.append((k, n))
        return table[k, n]

    result = po.identify(evaluate, 2, 1, items=120, generalize=True, seed=0, **BEST)
    assert (result.done, result.status, result.scope) == (False, ("open", "open"), "on items like these")
    assert sorted(calls) == list(np.ndindex(2, 120))
    assert "run out" in result.advice
    assert (result.low < result.high).all()
    assert po.identify(evaluate, 2, 1, items=120, seed=0, **BEST).proven


def test_a_study_whose_items_have_run_out_says_so(tmp_path):
    study = po.Study(2, 1, items=["a", "b", "c"], generalize=True, storage=tmp_path / "s.db", **BEST)
    asks = study.ask(10)
    assert (len(asks), study.ask(1)) == (6, [])
    for k, id in asks:
        study.tell(k, [k], item=id)
    with pytest.raises(RuntimeError, match="run out"):
        po.Study.load(tmp_path / "s.db").ask(1)
    with pytest.raises(ValueError, match="none is left"):
        study.add()
    assert study.samples == 6
    with pytest.raises(ValueError, match="generalize="):
        po.Study(2, 1, items=["a", "b", "c"], storage=tmp_path / "s.db", **BEST)


def test_a_test_set_that_is_sorted_by_subject_is_shuffled():
    """The first arm wins all of the first quarter, and loses the rest."""
    first = np.arange(400) < 100
    result = po.identify(lambda k, n: first[n] != k, 2, 1, items=400, generalize=True, seed=0, **BEST)
    assert (result.done, result.answer) == (True, 1)


@pytest.mark.parametrize("items", [60, IDS], ids=["a number", "ids"])
def test_the_shuffle_is_kept_when_a_study_resumes(items, tmp_path):
    settings = {"noise": UNIT, "items": items, "generalize": True}
    whole = po.Study(2, 1, seed=3, **settings).ask(120)
    asks = po.Study(2, 1, seed=3, storage=tmp_path / "s.db", **settings).ask(40)
    asks += po.Study(2, 1, storage=tmp_path / "s.db", **settings).ask(40)
    assert asks + po.Study.load(tmp_path / "s.db").ask(40) == whole


def test_two_columns_of_one_frame_go_by_row_or_are_called_ambiguous():
    frame = pd.DataFrame({"name": ["c", "a", "b"], "number": [2, 0, 1], "weight": [1.0, 2.0, 3.0]})

    def weights(items, given):
        return po.Study(2, 1, noise=UNIT, items=items, item_weights=given).settings["item_weights"]

    assert (
        weights(frame["name"], frame["weight"]) == weights(frame["number"] + 1, frame["weight"]) == [1, 2, 3]
    )
    assert weights(frame["number"], frame["weight"].to_dict()) == [3, 1, 2]
    assert weights(frame["name"], frame.set_index("name")["weight"][::-1]) == [1, 2, 3]
    with pytest.raises(ValueError, match="by row or by id"):
        weights(frame["number"], frame["weight"])


def test_an_objective_with_no_range_is_pointed_out_before_any_call():
    noise = {"right": po.Bernoulli(), "seconds": po.Gaussian("unknown")}
    with pytest.warns(UserWarning, match="seconds.* has no range.* all 500 items"):
        study = po.Study(2, list(noise), noise=noise, items=500)
    assert "no range" in study.result().advice


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [{"problem": po.problems.BestArm()}, {"generalize": True}, {"noise": [UNIT, po.Gaussian(0)]}],
    ids=["not asked about", "bet on", "exact"],
)
def test_but_not_where_it_does_no_harm(settings):
    study = po.Study(2, 2, items=500, **{"noise": [UNIT, po.Gaussian("unknown")]} | settings)
    assert study.result().advice is None
