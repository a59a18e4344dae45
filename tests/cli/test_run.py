"""`paretoopt run`, on small shell scripts."""

import json
import os
import sys
from pathlib import Path

import pytest

import paretoopt as po
from paretoopt.cli.user_command import read_values
from support.command import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="run needs process groups")

SCORE = 'echo "$1 $2" >> calls; if [ "$1" = good ]; then echo 1; else echo 0; fi'
STUDY = ("--arms", "good,bad", "--objectives", "right", "--noise", "bernoulli")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_script(script, *flags, study=(*STUDY, "--items", 30)):
    return run("run", "s.db", *study, *flags, "--", "sh", "-c", script, "sh", "{arm}", "{item}")


def calls():
    return Path("calls").read_text().splitlines() if os.path.exists("calls") else []


@pytest.mark.parametrize("workers", [1, 4])
def test_a_budget_ends_a_run_and_the_same_command_resumes_it(workers):
    flags = ("--workers", workers, "--costs", "good=2,bad=1", "--json", "--expect", "good")
    first = run_script(SCORE, *flags, "--budget", 9)
    assert (first.code, first.json["done"]) == (3, False)
    assert first.json["spent"] == sum(2 if "good" in call else 1 for call in calls()) <= 9
    assert run_script(SCORE, *flags).json["samples"] == first.json["samples"]  # The budget is stored.
    last = run_script(SCORE, *flags, "--budget", "inf")
    assert (last.code, last.json["answer_names"], last.json["proven"]) == (0, ["good"], True)
    assert len(calls()) == len(set(calls())) == po.Study.load("s.db").samples < 60
    paid = calls()
    again = run_script(SCORE, "--costs", "2,1", "--expect", "bad")
    assert (again.code, calls()) == (1, paid)
    assert again.out == run("study", "status", "s.db").out


def test_without_items_it_takes_plain_samples():
    outcome = run("run", "s.db", *STUDY, "--json", "--", "sh", "-c", SCORE, "sh", "{arm}")
    assert outcome.json["answer_names"] == ["good"]
    assert set(calls()) == {"good ", "bad "}


def test_names_and_other_braces_reach_the_program_as_they_are():
    arms = ["{item}", "a 'b' $(touch x) `touch x`;", "-n", "naïve 模型 \\1", "{arm}"]
    script = 'printf "%s\\n" "$1" >> calls; echo 1'
    words = ["sh", "-c", script, "sh", '{"m":{arm}}{} {0} {{x}} {item}']
    flags = ("--objectives", "x", "--noise", "bernoulli", "--items", 1)
    assert run("run", "s.db", "--arms", ",".join(arms), *flags, "--", *words).code == 0
    assert sorted(calls()) == sorted('{"m":' + arm + "}{} {0} {{x}} 0" for arm in arms)
    assert not os.path.exists("x")


@pytest.mark.parametrize(
    "line",
    ["1 0.5", "1,0.5", "1, 5e-1", "[true, 0.5]", "(True, 0.5)", "1\t0.5", '{"b": 0.5, "a": true, "c": {}}'],
)
def test_the_forms_of_a_result(line):
    assert read_values(line, ["a", "b"]) == [1, 0.5]


@pytest.mark.parametrize(
    "line",
    [
        "1",
        "1 2 3",
        "1,5 2,5",
        "1,,2",
        "1 nan",
        "done 1",
        '{"a": 1}',
        "{'a': 1, 'b': 2}",
        '{"a": 1, "b": null}',
    ],
)
def test_what_is_no_result(line):
    with pytest.raises(ValueError, match="its last line"):
        read_values(line, ["a", "b"])


@pytest.mark.parametrize(
    "script",
    [
        "head -c 9000000 /dev/zero >&2; head -c 9000000 /dev/zero; echo; echo 1",
        r"printf '\377\376 0\n10%%\r\033[32m1\033[0m\r\n\n  \n'; printf '\377' >&2",
        "cat; echo 1",
        "(sleep 0.02; echo 1) & echo 0",
        "echo 1; exec >&- 2>&-; sleep 0.1",
    ],
    ids=["huge", "bytes and bars", "reads its input", "late output", "closes its pipes"],
)
def test_the_last_line_is_found(script):
    outcome = run_script(script, "--json", "--timeout", 60, study=(*STUDY, "--items", 1))
    assert outcome.json["means"] == [[1], [1]]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("echo 1; exit 7", "exited with status 7"),
        ("kill -9 $$", "was killed by signal 9"),
        ("true", "it printed nothing"),
        ("head -c 3000000 /dev/zero | tr '\\0' 1", "longer than"),
    ],
)
def test_a_failure_shows_the_end_of_its_error_output(ending, reason):
    outcome = run_script(f"seq 1000 >&2; printf 'no key \\033]0;x\\377' >&2; {ending}", "--expect", "good")
    assert outcome.code == 2
    assert reason in outcome.err
    assert "\n  999\n  1000\n  no key \\x1b]0;x\ufffd\n" in outcome.err
    assert "\n  900\n" not in outcome.err
    assert not os.path.exists("s.db")


def test_failures_are_scored_only_on_request_and_in_one_way(caplog):
    script = f'if [ "$1" = bad ] && [ "$2" -lt 15 ]; then echo overloaded >&2; exit 1; fi; {SCORE}'
    assert "With --failed" in run_script(script, "--seed", 0).err
    assert po.Study.load("s.db").samples == len(calls())
    result = run_script(script, "--failed", "right=0", "--json").json
    assert result["failures"] == [0, result["counts"][1] - sum("bad" in call for call in calls())]
    assert "overloaded" in caplog.text
    assert "--allow-change" in run_script(script, "--failed", 1).err


def test_an_arm_that_never_works_is_not_scored():
    outcome = run_script(f'[ "$1" = good ] || exit 1; {SCORE}', "--failed", 0)
    assert outcome.code == 2
    assert "No call of this arm has succeeded" in outcome.err


def test_a_call_that_cannot_start_is_not_scored():
    Path("once").write_text('#!/bin/sh\necho 1; [ "$(ls | grep -c seen)" = 2 ] && rm once; touch "seen$1"')
    Path("once").chmod(0o755)
    outcome = run("run", "s.db", *STUDY, "--failed", 0, "--", "./once", "{arm}")
    assert (outcome.code, "cannot start ./once" in outcome.err) == (2, True)
    assert not po.Study.load("s.db").result().failures.any()


def test_a_value_beyond_its_range_ends_the_run():
    outcome = run_script("echo 2", "--failed", 0)
    assert (outcome.code, "got 2" in outcome.err, "has not been recorded" in outcome.err) == (2, True, True)
    assert not os.path.exists("s.db")  # So the range can be mended.


def test_a_log_gets_lines_of_progress(monkeypatch):
    monkeypatch.setattr("paretoopt.cli.run._QUIET", 0.02)
    outcome = run_script("sleep 0.3; echo 1", study=(*STUDY, "--items", 1))
    assert "results of 1 call so far" in outcome.err


def test_a_changed_command_or_setting_is_refused_unless_it_is_meant():
    run_script(SCORE, "--budget", 4)
    changed = run_script(f"true; {SCORE}", "--budget", 6)
    assert (changed.code, "another command" in changed.err, len(calls())) == (2, True, 4)
    assert po.Study.load("s.db").budget == 4
    assert "delta=0.05, not 0.1" in run_script(SCORE, "--delta", 0.1).err
    assert run_script(f"true; {SCORE}", "--budget", 6, "--allow-change").code == 0
    assert run_script(f"true; {SCORE}", "--budget", 8).code == 0
    assert len(calls()) == 8


def test_a_newcomer_is_added_first():
    run_script(SCORE)
    more = ("--arms", "good,bad,new", *STUDY[2:], "--items", 30)
    assert "`paretoopt study add s.db new`" in run_script(SCORE, study=more).err
    run("study", "add", "s.db", "new")
    assert run_script(SCORE, "--expect", "new", study=more).code == 1
    run("study", "retire", "s.db", "new")
    assert "retired" in run_script(SCORE, "--expect", "new", study=more).err


@pytest.mark.parametrize(
    ("flags", "words", "message"),
    [
        ((), ["no-such-program", "{arm}"], "there is no program 'no-such-program'"),
        ((), ["touch calls {arm}"], "separate words"),
        ((), ["touch", "calls"], "has no {arm}"),
        ((), ["touch", "calls", "{arm}{item}"], "give --items"),
        (("--items", 5), ["touch", "calls", "{arm}"], "needs {item}"),
        (("--expect", "god"), ["touch", "calls", "{arm}"], "--expect names 'god'"),
        (("--explain", "god"), ["touch", "calls", "{arm}"], "--explain names 'god'"),
        (("--expect", "bad", "--control", "bad"), ["touch", "calls", "{arm}"], "names the control"),
        (("--timeout", "nan"), ["touch", "calls", "{arm}"], "positive"),
        (("--failed", 2), ["touch", "calls", "{arm}"], "must be a possible sample"),
        (("--report", "no/a.html"), ["touch", "calls", "{arm}"], "folder does not exist"),
        (("--report", "s.db"), ["touch", "calls", "{arm}"], "ends in .html"),
        (("--report", "x" * 300 + ".html"), ["touch", "calls", "{arm}"], "too long"),
        (("--plot", "no/a.png"), ["touch", "calls", "{arm}"], "folder does not exist"),
    ],
)
def test_a_slip_is_refused_before_any_call(flags, words, message):
    outcome = run("run", "s.db", *STUDY, *flags, "--", *words)
    assert (outcome.code, os.listdir()) == (2, [])
    assert message in outcome.err


def test_failures_need_a_range():
    outcome = run_script(SCORE, "--failed", 0, study=(*STUDY[:4], "--sigma", 1, "--items", 5))
    assert (outcome.code, "clipped:LOW:HIGH" in outcome.err, os.listdir()) == (2, True, [])


def test_a_guardrail_is_measured_beside_the_objectives():
    lines = {"good": {"right": 1, "slow": 1}, "bad": {"right": 0, "slow": 0}}
    for arm, line in lines.items():
        Path(arm).write_text(json.dumps(line))
    outcome = run_script(
        'cat "$1"',
        "--best",
        "--require",
        "slow<=0.5",
        "--expect",
        "bad",
        "--json",
        study=(*STUDY, "--items", 4),
    )
    assert (outcome.code, outcome.json["objectives"]) == (0, ["right", "slow"])
