"""Shared items, budgets and changes of the arms, through the command."""

import pytest

from support.command import run
from support.items import table_of

ARMS = ["big one", "-5", "old", "weak", "new"]
TABLE = table_of([[0.7, 0.3], [0.3, 0.7], [0.55, 0.2], [0.2, 0.25], [0.85, 0.45]], items=200)
NEW = ("--arms", ",".join(ARMS[:4]), "--objectives", "x,y", "--noise", "bounded:0:1", "--items", 200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def study(command, *arguments):
    return run("study", command, "s.db", *arguments)


def go_on(folder):
    while lines := study("ask", "-n", 80).out.splitlines():
        pairs = [line.split("\t") for line in lines]
        rows = [",".join([arm, item, *map(str, TABLE[ARMS.index(arm), int(item)])]) for arm, item in pairs]
        (folder / "rows.csv").write_text("\n".join(["model,item,x,y", *rows]))
        assert f"Recorded {len(rows)} observation" in study("tell", "rows.csv").out
    return study("status", "--json").json


def test_a_pool_within_a_budget_and_then_a_newcomer(folder):
    assert study("new", *NEW, "--costs", "old=1,weak=1,-5=0.5,big one=2", "--budget", 20).code == 0
    status = go_on(folder)
    assert (status["done"], status["spent"], status["budget"]) == (False, 18 + 2, 20)
    assert "study budget" in study("ask").err
    assert "They would cost roughly" in study("status").out
    assert study("budget", "inf").code == 0
    assert go_on(folder)["answer_names"] == ["big one", "-5"]
    assert "Recorded 0 observations" in study("tell", "rows.csv").out
    assert "needs its cost" in study("add", "new").err
    assert "Not certified" in study("add", "new", "--cost", 3).out
    assert study("retire", "-5", "--json").json["status"][1] == "retired"
    assert go_on(folder)["answer_names"] == ["new"]
    assert "retired" in study("status", "--plot", "front.png").out
    assert '"new"' in study("export").out


def test_single_tells_and_cancellations_name_their_items():
    study("new", *NEW)
    asked = study("ask", "-n", 8, "--json").json
    first, second = asked["items"][0], asked["items"][4]
    assert "--item" in study("tell", "old", 0.5, 0.5).err
    assert study("tell", "old", 0.5, 0.5, "--item", first).code == 0
    assert "--item" in study("cancel", "weak").err
    assert len(study("cancel", "weak", "-5", "--item", second, "--json").json["pending"]) == 5
    assert study("cancel", "--all", "--json").json["pending"] == []


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("old,q7,0.5,0.5", "row 3: an item is a number"),
        ("old,200,0.5,0.5", "row 3: there is no item 200"),
        ("old,1,0.5,0.6", "row 3: arm 2 ('old') on item 1"),
    ],
)
def test_a_bad_item_is_refused_by_its_row(row, message, folder):
    study("new", *NEW)
    (folder / "rows.csv").write_text(f"model,item,x,y\nold,1,0.5,0.5\n{row}\n")
    assert message in study("tell", "rows.csv").err
    assert study("status", "--json").json["samples"] == 0
