"""The flags and the report of one look."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import paretoopt as po
from paretoopt.problems import BeatsControl, ConstrainedParetoFront
from support.command import run

ROOT = Path(__file__).parents[2]
TRIAL = ROOT / "tests" / "data" / "field_trial.csv"


def analyze(flags):
    return run("analyze", TRIAL, "--block", "field", *shlex.split(flags))


def test_the_example_of_the_readme_settles_its_front(monkeypatch):
    monkeypatch.chdir(ROOT)
    line = re.search(r"paretoopt (analyze .*)", (ROOT / "README.md").read_text("utf-8"))[1]
    out = run(*shlex.split(line, comments=True)).out
    assert "The front on blocks like these: bzip2, zlib-1, zlib-6\nSettled" in out
    assert re.search(r"xz-6 +bzip2 +\+0.62 \(0.26 to 0.97\) +\+272 \(173 to 457\)", out)


@pytest.mark.parametrize(
    ("flags", "problem", "word"),
    [
        ("--minimize days", po.ParetoFront(["days"]), "Elm +dominated"),
        ("--require 'days<=112'", ConstrainedParetoFront([0, 1], 112, on=["yield"]), "Elm +infeasible"),
        (
            "--objectives yield --require 'days >= 80, Days<150'",
            ConstrainedParetoFront([[0, -1], [0, 1]], [-80, 150], on=["yield"]),
            "Aster +front",
        ),
        (
            "--minimize days --control dune --margin days=-15",
            BeatsControl("Dune", [0, -15], minimize=["days"]),
            "Dune +control",
        ),
        ("--objectives yield,days --cone 120", po.ParetoFront(cone=po.cone_from_angle(120)), "·days"),
        (
            "--objectives yield,days --cone '1,0.01;0,1' --epsilon 0.1",
            po.ParetoFront(cone=[[1, 0.01], [0, 1]], epsilon=0.1),
            "tolerance",
        ),
    ],
)
def test_the_flags_ask_what_python_asks(flags, problem, word):
    data = analyze(f"{flags} --json").json
    result = po.analyze(TRIAL, objectives=["yield", "days"], block="field", problem=problem)
    assert (data["status"], data["method"], data["next"]) == (list(result.status), result.method, [])
    assert data["differences"] == result.differences.to_dict("records")
    assert re.search(word, analyze(flags).out)


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        ("", "retention_7: gate_30 leads by 0.82 points (0.31 to 1.33)"),
        ("--minimize retention_7", "retention_7: gate_40 leads by 0.82 points (0.31 to 1.33)"),
        ("--delta 0.0001", "retention_7: gate_30 may lead by 0.8 points (-0.2 to 1.8)"),
    ],
)
def test_a_difference_is_told_in_the_users_units(flags, sentence, tmp_path):
    (tmp_path / "t.csv").write_text("version,users,retention_7\ngate_40,45489,8279\ngate_30,44700,8502\n")
    assert sentence in run("analyze", tmp_path / "t.csv", "--count", "users", *flags.split()).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--require days", "--require takes"),
        ("--require '1<days<9'", "--require takes"),
        ("--require 'frost<1'", "--require names 'frost'"),
        ("--require 'days<1,yield>2'", "every column is a guardrail"),
        ("--require 'days<1' --epsilon 1", "no tolerance"),
        ("--control Oak", "the arms are 'Aster'"),
        ("--control Elm --cone 100", "different questions"),
        ("--margin 1", "needs that flag"),
        ("--cone 1,2,3", "3 columns"),
        ("--failed 0", "--failed takes pairs"),
        ("--failed days=none", "--failed takes pairs"),
        ("--failed days=1 --failed days=2", "one pair"),
    ],
)
def test_a_flag_that_makes_no_sense_is_refused(flags, message):
    outcome = analyze(f"{flags} --minimize days")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_picture_draws_each_interval_beside_its_pair():
    result = po.analyze(TRIAL, block="field", minimize=["days"], problem=BeatsControl("Dune"))
    ax = po.plots.differences(result, objectives=["days"])
    labels = [label.get_text() for label in ax.get_yticklabels()]
    lines = [line for part in ax.collections if hasattr(part, "get_segments") for line in part.get_segments()]
    drawn = {labels[int(line[0, 1])]: line[:, 0] for line in lines}
    plt.close(ax.figure)
    for row in result.differences.query("objective == 'days'").itertuples():
        np.testing.assert_allclose(drawn[f"{row.a} − Dune"], [row.low, row.high])
