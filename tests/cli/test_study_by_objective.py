"""A study whose objectives are measured apart, through the command."""

import numpy as np
import pytest

import paretoopt as po
from support.command import run

MEANS = {"A": {"x": 3, "y": 0}, "B": {"x": 0, "y": -3}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--arms A,B --objectives x,y --sigma 1 --by-objective --costs x=1,y=10 --seed 0"
    assert study("new", *flags.split()).code == 0
    return tmp_path


def study(command, *arguments):
    return run("study", command, "s.db", *arguments)


def test_asks_name_the_objective_until_it_is_done():
    rng, spent = np.random.default_rng(0), 0
    while lines := study("ask", "-n", 4, "--by-objective").out.splitlines():
        for arm, name in (line.split("\t") for line in lines):
            assert study("tell", arm, f"{name}={rng.normal(MEANS[arm][name])}").code == 0
            spent += 1 if name == "x" else 10
    assert study("status", "--json").json["answer_names"] == ["A"]
    assert po.Study.load("s.db").spent == spent


def test_tables_and_cancels_go_by_objective(folder):
    assert study("ask", "-n", 3, "--json").json["objective_names"] == ["x", "y", "x"]
    assert "--objective" in study("cancel", "A").err
    assert study("cancel", "A", "--objective", "x").out.strip() == "Pending: A y, B x"
    assert "say which objective" in study("tell", "A", "1.5").err
    (folder / "y.csv").write_text("arm,y\nA,0.25\nB,-2.5\nB,-3.5\n")
    assert "Recorded 3 observations" in study("tell", "y.csv", "--objectives", "y").out
    assert "told before" in study("tell", "y.csv", "--objectives", "y").err
    assert "Recorded 2 observations" in study("tell", "B", "0.5", "-2").out
    assert study("status", "--json").json["counts"] == [[0, 1], [1, 3]]
    assert "1 + 3" in study("status").out


def test_listed_actions_are_left_to_python():
    po.Study(2, 1, noise=po.Gaussian(1), design=po.Design([[0, 1]]), storage="t.db").ask()
    assert "listed actions" in run("study", "ask", "t.db").err
    assert "Pending: action 0" in run("study", "status", "t.db").out


def test_in_a_pool_an_ask_has_an_objective_and_an_item(folder):
    flags = "--arms A,B --objectives x,y --noise bounded:0:1 --by-objective --items 50 --seed 0"
    run("study", "new", "p.db", *flags.split())
    (arm, name, item), second = (
        line.split("\t") for line in run("study", "ask", "p.db", "-n", 2).out.splitlines()
    )
    (folder / "t.csv").write_text(f"arm,item,{name}\n{arm},{item},0.5\n")
    assert "Recorded 1 observation" in run("study", "tell", "p.db", "t.csv", "--objectives", name).out
    assert "told before" in run("study", "tell", "p.db", arm, f"{name}=0.5", "--item", item).out
    cancel = second[0], "--objective", second[1], "--item", second[2]
    assert run("study", "cancel", "p.db", *cancel, "--json").json["pending"] == []
