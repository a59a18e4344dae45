"""Items by their ids, with earlier results, weights and measured costs, in `run` and `study`."""

import sys
from pathlib import Path

import pytest

import paretoopt as po
from support.command import run

IDS = ["007", "-n", "{arm}", "a 'b' $(touch x)", "naïve 模型", "=1+1"]
STUDY = ("s.db", "--arms", "a,b", "--objectives", "x", "--noise", "bounded:0:1", "--items", "ids.txt")
needs_groups = pytest.mark.skipif(sys.platform == "win32", reason="run needs process groups")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ids.txt", IDS)


def write(name, lines):
    Path(name).write_text("\n".join(lines), "utf-8-sig", newline="\r\n")


def run_script(script, *flags, study=STUDY):
    logged = f'printf "%s\\t%s\\n" "$1" "$2" >> calls; {script}'
    return run("run", *study, *flags, "--", "sh", "-c", logged, "sh", "{arm}", "{item}")


def calls():
    return sorted(tuple(line.split("\t")) for line in Path("calls").read_text("utf-8").splitlines())


@needs_groups
def test_the_command_gets_each_id_as_it_is_and_nothing_known_is_run():
    write("old.csv", ["model,task,x", *(f"a,{id},1" for id in IDS[:4]), "other,007,0"])
    result = run_script("echo 1", "--known", "old.csv", "--json").json
    assert calls() == sorted([("a", id) for id in IDS[4:]] + [("b", id) for id in IDS])
    assert (result["reused"], result["spent"], result["scope"]) == (4, 8, "on these 6 items")
    write("ids.txt", IDS[::-1])
    assert run_script("echo 1", "--known", "old.csv", "--json").json["samples"] == 12
    write("ids.txt", IDS[1:])
    assert "items=" in run_script("echo 1").err


@needs_groups
def test_weights_change_the_answer():
    script = 'case "$1$2" in a007) echo 1;; a* | b007) echo 0;; *) echo 1;; esac'
    write("w.csv", ["item,weight", *(f"{id},{9 if id == '007' else 1}" for id in IDS[::-1])])
    assert run_script(script, "--item-weights", "w.csv", "--expect", "a").code == 0
    assert run_script(script, "--expect", "a", study=("plain.db", *STUDY[1:])).code == 1
    write("w.csv", ["item,weight", "007,1", "007,2"])
    assert "row 3 gives item '007' a second weight" in run_script(script, "--item-weights", "w.csv").err


@needs_groups
def test_items_that_stand_for_others_run_out():
    outcome = run_script('[ "$1" = a ] && echo 0.6 || echo 0.5', "--generalize", "--expect", "a", "--json")
    assert (outcome.code, outcome.json["scope"], len(calls())) == (3, "on items like these", 12)


@needs_groups
def test_a_budget_in_measured_costs():
    study = ("s.db", "--arms", "a,b", "--objectives", "x,usd", "--noise", "bounded:0:1", "--items", 50)
    result = run_script("echo 1 0.25", "--costs", "usd", "--budget", 3, "--json", study=study).json
    assert 2 <= result["spent"] == 0.25 * len(calls()) <= 3
    assert "--costs names 'euros'" in run_script("", "--costs", "euros", study=study).err


@needs_groups
def test_an_objective_with_no_range_is_pointed_out_once():
    outcome = run_script("echo 1", study=(*STUDY[:6], "unknown", *STUDY[7:]))
    assert outcome.err.startswith("Note: ")
    assert outcome.err.count("no range") == 1


def test_ask_tell_and_cancel_speak_the_ids():
    assert run("study", "new", *STUDY).code == 0
    asks = [tuple(line.split("\t")) for line in run("study", "ask", "s.db", "-n", 4).out.splitlines()]
    assert len(asks) == 4
    assert sorted(asks) == sorted(("ab"[k], id) for k, id in po.Study.load("s.db").pending)
    assert run("study", "cancel", "s.db", asks[0][0], f"--item={asks[0][1]}").code == 0
    assert run("study", "tell", "s.db", asks[1][0], 1, f"--item={asks[1][1]}").code == 0
    pending = run("study", "status", "s.db", "--json").json["pending"]
    assert sorted(("ab"[k], id) for k, id in pending) == sorted(asks[2:])
    write("rows.csv", ["arm,item,x", "a,007,1", "a,7,1"])
    assert "rows.csv: row 3: there is no item '7'" in run("study", "tell", "s.db", "rows.csv").err
    write("rows.csv", ["arm,item,x", *(f"{arm},{id},1" for arm in "ab" for id in IDS)])
    assert run("study", "tell", "s.db", "rows.csv", "--json").json["told"] == 11
    run("study", "export", "s.db", "all.csv")
    assert run("study", "tell", "s.db", "all.csv", "--json").json["repeated"] == 12
