import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags
from paretoopt.cli.output import print_json
from paretoopt.noise.resolved import resolve_noise
from support.command import run
from support.studies import ARMS, MEANS, draws


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(MEANS, ARMS, ["Gain", "Cost"]).to_csv("means.csv", index_label="model")
    for name, rows in (("few.csv", 24), ("many.csv", 1600)):
        arms = np.arange(rows) % 4
        frame = pd.DataFrame(map(draws(1), arms), np.array(ARMS)[arms], ["gain", "cost"])
        frame.to_csv(name, index_label="model")
    return tmp_path


def test_help_loads_nothing_heavy():
    code = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "runpy.run_module('paretoopt', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True)
    for command in ("demo", "analyze", "plan", "simulate", "solve", "study", "verify"):
        assert f"  {command} " in done.stdout
    assert not {"numpy", "numba", "pandas", "matplotlib", "cvxpy"}.intersection(done.stderr.split())


def test_json_is_strict(capsys):
    print_json({"x": np.array([np.inf, -np.inf, np.nan, 1.5]), "n": np.int64(2), "t": (np.True_, None)})
    assert capsys.readouterr().out == '{"x": ["inf", "-inf", null, 1.5], "n": 2, "t": [true, null]}\n'


def test_the_demo():
    data = run("demo", "--json").json
    assert (data["answer"], data["done"], data["proven"]) == ([8, 18], True, True)
    assert data["samples"] == sum(data["counts"])
    text = run("demo")
    assert "The front: BNT/BNT + m1273, ChAd/ChAd + m1273" in text.out
    assert f"{data['samples']:,} samples" in text.out
    assert (text.code, text.err) == (0, "")


def test_an_unfinished_or_heuristic_run_says_so():
    unfinished = run("demo", "--max-samples", 100)
    assert unfinished.code == 0
    assert "Not certified after 100 samples" in unfinished.out
    assert "does not bound" in run("demo", "--stopping", "heuristic").out


def test_solve(folder):
    data = run("solve", "means.csv", "--minimize", "cost", "--sigma", "cost=2,gain=1", "--json").json
    expected = po.best_response(MEANS, [1] * 4, minimize=[1], noise=po.Gaussian([1, 2]))
    assert (data["answer"], data["answer_names"], data["value"]) == ([0, 1], ["fast", "good"], expected.value)
    (folder / "two.csv").write_text("arm,x,y,n\na,0,1,1\nb,1,0,3\n")
    text = run("solve", "two.csv", "--weights", "n")
    assert "value 0.375" in text.out
    assert " -> " in text.out
    assert "--sigma" in text.err


def test_one_arm_and_tied_arms_give_infinity(folder):
    (folder / "one.csv").write_text("arm,x,y\na,1,2\n")
    (folder / "tied.csv").write_text("arm,x,y\na,1,2\nb,1,2\nc,0,0\n")
    assert run("solve", "one.csv", "--json").json["value"] == "inf"
    assert run("analyze", "one.csv", "--objectives", "x,y", "--json").json["means"] == [[1, 2]]
    assert run("plan", "one.csv", "--json").json["characteristic_time"] == 0
    assert run("plan", "tied.csv", "--json").json["characteristic_time"] == "inf"
    assert "separate a, b" in run("plan", "tied.csv").out
    assert run("plan", "tied.csv", "--epsilon", 0.5, "--json").json["characteristic_time"] < math.inf
    for command in ("solve", "plan"):
        for file in ("one.csv", "tied.csv"):
            assert run(command, file).code == 0


def test_plan_gives_the_known_value_for_two_arms(folder):
    (folder / "two.csv").write_text("arm,x\na,0\nb,1\n")
    data = run("plan", "two.csv", "--sigma", 2, "--delta", 0.1, "--json").json
    assert data["characteristic_time"] == pytest.approx(32)
    assert data["weights"] == pytest.approx([0.5, 0.5], abs=1e-3)
    assert data["least_samples"] == pytest.approx(32 * 0.8 * math.log(9))
    assert data["least_samples"] < data["expected_samples"] < 10 * data["least_samples"]


def test_plan_by_objective_prices_each_measurement(folder):
    (folder / "two.csv").write_text("arm,x,y\na,0,0\nb,1,2\n")
    flags = ("plan", "two.csv", "--sigma", 1, "--by-objective", "--costs", "y=4,x=1", "--runs", 0)
    data = run(*flags, "--json").json
    assert (data["characteristic_time"], data["unit"]) == (pytest.approx(8 * 1 + 2 * 4), "spending")
    assert np.array(data["weights"]) == pytest.approx(np.array([[0.4, 0.1], [0.4, 0.1]]), abs=1e-3)
    assert re.search(r"b +front +40.0% +10.0%.*spends at least", run(*flags).out, re.DOTALL)


def test_simulate_is_the_librarys():
    flags = ("--minimize", "cost", "--sigma", 1, "--runs", 5, "--seed", 3, "--workers", 1)
    expected = po.simulate(MEANS, minimize=[1], noise=po.Gaussian(), runs=5, seed=3, workers=1)
    assert run("simulate", "means.csv", *flags, "--json").json["samples"] == expected.samples.tolist()
    assert "Wrong answers: 0" in run("simulate", "means.csv", *flags).out
    capped = run("simulate", "covboost", "--runs", 2, "--max-samples", 100, "--workers", 1)
    assert "Unfinished at --max-samples 100: 2" in capped.out
    assert "Mean samples" not in capped.out


def test_analyze_settles_a_large_table_and_not_a_small_one():
    many = run("analyze", "many.csv", "--minimize", "cost", "--json").json
    assert (many["answer"], many["done"], many["counts"], many["next"]) == ([0, 1], True, [400] * 4, [])
    few = run("analyze", "few.csv", "--minimize", "cost", "--next", 7, "--json").json
    assert (few["done"], few["proven"], len(few["next"])) == (False, False, 7)
    assert few["open"]
    assert "Not certified after 24 samples" in run("analyze", "few.csv").out


def test_analyze_proves_only_what_is_declared_and_assumes_no_independence():
    def analyzed(*flags):
        return run("analyze", "many.csv", "--minimize", "cost", "--json", *flags).json

    assert [analyzed(*flags)["proven"] for flags in ([], ["--noise", "unknown"])] == [False, True]
    assert analyzed("--noise", "unknown") == analyzed("--sigma", "unknown")
    cone = ("--cone", 120, "--sigma", 1)
    assert analyzed(*cone) == analyzed(*cone, "--dependent") != analyzed(*cone, "--independent")


def test_analyze_does_not_depend_on_the_order_of_the_rows():
    frame = pd.read_csv("many.csv")
    frame.sort_values("gain").to_csv("sorted.csv", index=False)
    one, other = (run("analyze", file, "--json").json for file in ("many.csv", "sorted.csv"))
    for key in ("low", "high"):
        ends = [
            [row for _, row in sorted(zip(data["arms"], data[key], strict=True))] for data in (one, other)
        ]
        np.testing.assert_allclose(*ends)
    assert dict(zip(one["arms"], one["status"], strict=True)) == dict(
        zip(other["arms"], other["status"], strict=True)
    )


def test_yes_and_no_are_a_rate_and_refute_a_gaussian_model(folder):
    (folder / "cured.csv").write_text("arm,cured\n" + "a,no\nb,yes\na,yes\n" * 5)
    assert run("analyze", "cured.csv").out == run("analyze", "cured.csv", "--noise", "bernoulli").out
    assert "its noise model was set aside" in run("analyze", "cured.csv", "--noise", "unknown").out
    (folder / "stars.csv").write_text("arm,stars\n" + "a,3\nb,5\na,4\n" * 5)
    assert run("analyze", "few.csv", "--json").json["notes"] == []
    run("study", "new", "s.db", "--arms", "a,b", "--objectives", "stars", "--noise", "unknown")
    assert "--noise bounded" in run("study", "tell", "s.db", "stars.csv").err
    assert "--noise bounded" in run("study", "status", "s.db").out


def test_a_name_cannot_drive_the_terminal(folder):
    (folder / "odd.csv").write_text('arm,x\n"[red]a\x1b[2J\nb",1\nc,2\n')
    assert "[red]a\\x1b[2J\\nb" in run("analyze", "odd.csv").out


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ({"sigma": "2"}, po.Gaussian(2, independent=False)),
        ({"sigma": "2,0", "independent": True}, po.Gaussian([2, 0])),
        ({"sigma": "1,2;3,4"}, po.Gaussian([[1, 2], [3, 4]], independent=False)),
        ({"sigma": "unknown,0"}, [po.Gaussian("unknown"), po.Gaussian(0)]),
        ({"cov": "1,0.5;0.5,2"}, po.Gaussian(cov=[[1, 0.5], [0.5, 2]])),
        ({"noise": "Bernoulli"}, po.Bernoulli()),
        ({"noise": "bounded:-1:5"}, po.Bounded(-1, 5)),
        ({"noise": "y=bernoulli,X=gaussian:3"}, [po.Gaussian(3), po.Bernoulli()]),
    ],
)
def test_every_noise_model_has_a_flag(flags, model):
    chosen = NoiseFlags(**flags).model(["x", "y"], None, independent=False)
    np.testing.assert_equal(*(vars(resolve_noise(noise, 2, 2)) for noise in (chosen, model)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyze nothing.csv", "nothing.csv: No such file"),
        ("analyze .", "directory"),
        ("analyze few.csv --objectives gain,speed", "no column 'speed'"),
        ("analyze few.csv --objectives gain,", "empty item"),
        ("analyze few.csv --minimize speed", "--minimize names 'speed'"),
        ("analyze few.csv --delta 1", "delta must lie"),
        ("analyze few.csv --delta nan", "delta must lie"),
        ("analyze few.csv --delta much", "--delta"),
        ("analyze few.csv --sigma -1", "negative"),
        ("analyze few.csv --sigma 1,2,3", "one for each"),
        ("analyze few.csv --sigma gain=1", "no value for 'cost'"),
        ("analyze few.csv --sigma 1 --noise bernoulli", "give one of them"),
        ("analyze few.csv --noise bernoulli", "few.csv: row 2: .*'gain'.* 0 or 1"),
        ("analyze few.csv --sigma 1,0", "few.csv: row 6: .*'cost'"),
        ("analyze few.csv --noise cauchy", "--noise takes"),
        ("analyze few.csv --noise bernoulli --independent", "--independent goes with"),
        ("analyze few.csv --cov 1,2;2,1", "semidefinite"),
        ("analyze few.csv --epsilon -1", "non-negative"),
        ("analyze few.csv --separator ab", "--separator is"),
        ("analyze few.csv --decimal dot", "--decimal is"),
        ("analyze few.csv --encoding klingon", "not a known encoding"),
        ("analyze few.csv --skip-rows 5-2", "--skip-rows takes"),
        ("analyze few.csv --plot picture.doc", "--plot needs"),
        ("analyze few.csv --plot no/picture.png", "folder does not exist"),
        ("solve few.csv", "paretoopt analyze"),
        ("solve means.csv --backend magic", "magic"),
        ("plan means.csv --noise unknown", "--sigma"),
        ("simulate means.csv", "--sigma"),
        ("simulate means.csv --noise unknown", "--draw"),
        ("simulate --sampler magic", "magic"),
        ("study status few.csv", "not a paretoopt study"),
        ("study ask nothing.db", "no study file"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(line, message):
    outcome = run(*line.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert re.search(message, outcome.err), outcome.err


def test_the_shared_flags_are_taken_wherever_they_could_be_passed():
    for line, flags in (("analyze few.csv", "--seed 1"), ("solve means.csv", "--delta 0.1 --seed 1")):
        assert (
            run(*f"{line} {flags} --json".split()).json["answer"]
            == run(*line.split(), "--json").json["answer"]
        )
    trial = po.datasets.covboost()
    name = trial.objectives[1]
    flags = ("--objectives", name, "--minimize", name, "--sigma", 0.001, "--epsilon", 0.001)
    data = run("demo", *flags, "--json").json
    assert (data["objectives"], data["answer"]) == ([name], [trial.means[:, 1].argmin()])


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("demo --max-samples 300", "BNT/BNT + m1273"),
        ("solve means.csv", "λ, at cost"),
        ("plan means.csv --runs 0", "share of the samples"),
        ("analyze few.csv", "open, in so far"),
        ("simulate means.csv --sigma 1 --runs 3 --workers 1", "lower bound on the mean"),
    ],
)
def test_plot_saves_a_picture(folder, line, text):
    assert run(*line.split(), "--plot", "picture.svg", "--json").json
    assert text in (folder / "picture.svg").read_text(encoding="utf-8")
