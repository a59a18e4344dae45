"""--expect, the exit statuses around it, and the questions that the flags ask."""

import numpy as np
import pandas as pd
import pytest
import typer

import paretoopt as po
from support.command import run

RATES = {"a": 0.8, "b": 0.8, "c": 0.1}


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(arm, int(n % 10 < 10 * rate), n % 2) for n in range(100) for arm, rate in RATES.items()]
    frame = pd.DataFrame(rows, columns=["arm", "right", "slow"]).sample(frac=1, random_state=0)
    frame.to_csv("rates.csv", index=False)
    noise = np.random.default_rng(0).normal(0, 0.3, len(frame))
    frame.assign(right=frame["arm"].map(RATES) + noise)[frame["arm"] != "b"].to_csv("scores.csv", index=False)


def codes(*command, arms="abc"):
    return [run(*command, "--expect", arm).code for arm in arms]


def test_an_arm_is_settled_before_the_rest():
    assert codes("analyze", "rates.csv", "--objectives", "right") == [3, 3, 1]
    assert codes("analyze", "rates.csv", "--objectives", "right", "--top", 2) == [0, 0, 1]
    assert codes("analyze", "rates.csv", "--objectives", "right", "--minimize", "right", "--best") == [
        1,
        1,
        0,
    ]
    assert codes("analyze", "rates.csv", "--objectives", "right", "--control", "c") == [0, 0, 2]


def test_a_gate_that_fails_still_gives_its_report(tmp_path):
    outcome = run(
        "analyze", "rates.csv", "--objectives", "right", "--expect", "c", "--report", "a.html", "--json"
    )
    assert (outcome.code, sorted(outcome.json["status"])) == (1, ["open", "open", "out"])
    assert "<svg" in (tmp_path / "a.html").read_text("utf-8")


def test_an_approximate_level_certifies_nothing():
    command = ("analyze", "scores.csv", "--objectives", "right")
    assert run(*command, "--json").json["done"]
    assert codes(*command, arms="ac") == [3, 3]
    assert "--noise" in run(*command, "--expect", "a").err
    assert codes(*command, "--noise", "bounded:-2:3", arms="ac") == [0, 1]


@pytest.mark.parametrize(
    ("flags", "expected", "why"),
    [
        (("--sigma", 0.3), [0, 1], ""),
        (("--sigma", 0.3, "--stopping", "heuristic"), [3, 3], "heuristic"),
        (("--sigma", 0.05), [3, 3], "refute"),
    ],
)
def test_a_study_certifies_only_by_a_proved_rule_and_a_model_that_fits(flags, expected, why):
    run("study", "new", "s.db", "--arms", "a,c", "--objectives", "right", *flags)
    assert codes("study", "status", "s.db", arms="ac") == [3, 3]
    assert run("study", "tell", "s.db", "scores.csv", "--json").json["done"]
    assert codes("study", "status", "s.db", arms="ac") == expected
    assert why in run("study", "status", "s.db", "--expect", "a").err


@pytest.mark.parametrize(
    ("error", "code"),
    [(ZeroDivisionError(), 4), (MemoryError(), 4), (typer.Abort(), 4), (OSError("full"), 2)],
)
def test_no_error_looks_like_a_verdict(error, code, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(po, "analyze", fail)
    outcome = run("analyze", "rates.csv", "--objectives", "right", "--expect", "a")
    assert (outcome.code, "Traceback" in outcome.err) == (code, code == 4)


@pytest.mark.parametrize(
    ("flags", "kind", "answer"),
    [
        (("--best", "--minimize", "right"), "BestArm", "c"),
        (("--best", "--minimize", "right", "--epsilon", 0.1), "BestArm", "c"),
        (("--top", 2), "TopM", ["a", "b"]),
        (("--control", "c", "--margin", "right=0.1,slow=-0.4"), "BeatsControl", ["a", "b"]),
        (("--require", "right<=0.5"), "ConstrainedParetoFront", ["c"]),
        (("--best", "--require", "right<=0.5"), "FeasibleBestArm", "c"),
        (("--cone", 120, "--minimize", "right"), "ParetoFront", ["c"]),
    ],
)
def test_a_study_of_any_question_reopens(flags, kind, answer):
    new = ("study", "new", "s.db", "--arms", "a,b,c", "--objectives", "right,slow", "--noise", "bernoulli")
    assert run(*new, *flags).code == run(*new, *flags).code == 0
    assert run("study", "ask", "s.db").out.strip() in RATES
    assert run("study", "tell", "s.db", "rates.csv").code == 0
    assert run("study", "status", "s.db", "--json").json["answer_names"] == answer
    assert run("study", "status", "s.db").code == 0
    assert type(po.Study.load("s.db").result().problem).__name__ == kind
    assert "Settings are fixed" in run(*new).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--best",), "ranks the arms"),
        (("--objectives", "right", "--best", "--top", 2), "different questions"),
        (("--objectives", "right", "--top", 3), "less than the number of arms"),
        (("--objectives", "right,slow", "--best", "--epsilon", "slow=1"), "takes one number"),
    ],
)
def test_questions_that_cannot_be_meant(flags, message):
    outcome = run("analyze", "rates.csv", *flags)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
