"""A backend, a threshold and shares of the user's own choice."""

import math
import sys

import numpy as np
import pytest

import paretoopt as po
from paretoopt_solvers.registry import Chooser
from support.command import run
from support.learners import FRONT, MEANS, NOISE, Counting, Declared, sampler_of
from support.plugin import install_example

pytestmark = pytest.mark.usefixtures("uncompiled_loop")
ARMS = list("abcde")
EASY = 3 * MEANS


def identify(means=MEANS, **settings):
    return po.identify(sampler_of(means), ARMS, 2, noise=NOISE, **settings)


def finish(study, means=MEANS):
    sample = sampler_of(means)
    while not study.done:
        arms = study.ask(10)
        study.tell(arms, [sample(arm) for arm in arms])
    return study.result()


@pytest.fixture
def backend(monkeypatch):
    """A counting backend, beside which no other may be chosen and the closed form may not be called."""

    def refuse(*arguments):
        pytest.fail("a best response went past the backend")

    monkeypatch.setattr(Chooser, "_solve_by_any", refuse)
    monkeypatch.setattr("paretoopt.learning.oracle.FrontOracle.__new__", refuse)
    monkeypatch.setattr("paretoopt.learning.rules.heuristic.FrontRatio.__new__", refuse)
    return Counting()


class Challenger:
    def allocate(self, state):
        return state.counts * state.best_response(state.counts).gradient


class Boxed(po.problems.BestArm):
    def domain(self, lam):
        return [lam <= 9]


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler": "game"},
        {"sampler": "track-and-stop", "stopping": "heuristic"},
        {"sampler": Challenger(), "delta": 1e-6},
        {"sampler": "uniform", "stopping": "heuristic"},
        {"sampler": "uniform", "stopping": "general", "problem": Declared()},
        {"sampler": "uniform", "stopping": "general", "problem": Boxed()},
        {"sampler": "top-two", "problem": po.problems.ParetoSubset(2)},
        {"stopping": "general", "problem": po.problems.ParetoSubset(2)},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_a_backend_makes_every_best_response_of_identify(settings, backend):
    assert identify(EASY, backend=backend, **settings).done
    assert backend.calls > 5


def test_a_backend_makes_every_best_response_of_simulate_and_compare(backend):
    settings = {"noise": NOISE, "backend": backend, "runs": 2, "workers": 1}
    runs = po.simulate(EASY, sampler="game", **settings)
    calls = backend.calls
    assert calls > runs.samples.sum() / 2
    table = po.compare(EASY, samplers=["game"], **settings)
    assert table["samples"].item() == runs.samples.mean()
    assert backend.calls > 2 * calls  # The bound needs some too.


def test_a_backend_serves_a_study_and_is_not_stored(backend, tmp_path):
    study = po.Study(ARMS, 2, noise=NOISE, stopping="heuristic", backend=backend, storage=tmp_path / "s.db")
    study.tell(ARMS, EASY / 10)
    calls, other = backend.calls, Counting()
    assert finish(po.Study.load(tmp_path / "s.db", backend=other), EASY).answer == FRONT
    assert backend.calls == calls > 0
    assert other.calls > 0


def test_backends_agree_on_the_samples():
    first, second = (identify(EASY, stopping="heuristic", backend=name) for name in ("auto", "osqp"))
    np.testing.assert_array_equal(first.counts, second.counts)


def test_a_plug_in_drives_the_game_by_its_name(tmp_path, monkeypatch):
    install_example(tmp_path, monkeypatch)
    monkeypatch.delitem(sys.modules, "nnls_backend", raising=False)
    result = identify(EASY, sampler="game", backend="nnls")
    assert (result.answer, result.proven) == (FRONT, True)
    assert "nnls_backend" in sys.modules


def test_the_command_takes_a_backend():
    flags = ["demo", "--sampler", "game", "--max-samples", 30, "--json", "--backend"]
    assert run(*flags, "osqp").json["counts"] == run(*flags, "auto").json["counts"]
    assert "unknown backend 'gurobi'" in run(*flags, "gurobi").err


def papers_threshold(samples, delta):
    return math.log((1 + math.log(samples)) / delta)


def test_the_papers_threshold_is_the_heuristic():
    own, heuristic = identify(stopping=papers_threshold), identify(stopping="heuristic")
    np.testing.assert_array_equal(own.counts, heuristic.counts)
    assert (own.done, own.proven, own.rule) == (True, False, "heuristic")


def test_a_run_stops_once_the_best_response_costs_the_threshold():
    result = identify(stopping=lambda samples, delta: 400 * delta)
    assert 20 <= po.best_response(result.means, result.counts, noise=NOISE).value < 21


@pytest.mark.parametrize("threshold", [None, math.nan, "1", [1, 2]], ids=repr)
def test_a_threshold_must_be_a_number(threshold):
    with pytest.raises(TypeError, match="must return one number"):
        identify(stopping=lambda samples, delta: threshold)


def test_an_infinite_threshold_never_stops_and_keeps_sampling_all_arms():
    result = identify(stopping=lambda samples, delta: math.inf, max_samples=200)
    assert (result.done, result.samples) == (False, 200)
    assert result.counts.min() > 1


def test_a_stored_study_needs_its_threshold_again(tmp_path):
    path = tmp_path / "s.db"
    first = identify(stopping=papers_threshold, storage=path, max_samples=12)
    with pytest.raises(ValueError, match=r"Study\.load\(path, stopping="):
        po.Study.load(path)
    for other in ("heuristic", lambda samples, delta: 1.0):
        with pytest.raises(ValueError, match=r"papers_threshold.*\. Settings are fixed for life"):
            po.Study.load(path, stopping=other)
    study = po.Study.load(path, stopping=papers_threshold)
    assert study.result().open[0].log_evidence == first.open[0].log_evidence
    assert not finish(study, EASY).proven


@pytest.mark.parametrize("shares", [[4, 3, 2, 1, 0], {"e": 0, "d": 0.1, "c": 0.2, "b": 0.3, "a": 0.4}])
def test_shares_are_kept(shares):
    result = identify(sampler=shares, delta=1e-100, max_samples=501)
    np.testing.assert_allclose(result.counts, [200, 150, 100, 50, 1], atol=1)


def test_a_stored_study_keeps_its_shares(tmp_path):
    path = tmp_path / "s.db"
    po.Study(ARMS, 2, noise=NOISE, sampler=dict(zip(ARMS[::-1], [1, 1, 2, 2, 4], strict=True)), storage=path)
    asked = po.Study.load(path).ask(200)
    np.testing.assert_allclose(np.bincount(asked), [80, 40, 40, 20, 20], atol=1)
    assert po.Study.load(path, sampler=np.array([4, 2, 2, 1, 1])).pending == tuple(sorted(asked))
    with pytest.raises(ValueError, match="sampler="):
        po.Study.load(path, sampler=[1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    "shares", [[1, 1], [0] * 5, [1, 1, 1, 1, -1], [1, 1, 1, 1, math.nan], {"f": 1}], ids=str
)
def test_bad_shares_are_named(shares):
    with pytest.raises(ValueError, match="sampler"):
        identify(sampler=shares)


def test_the_command_takes_shares(tmp_path):
    new = [
        "study",
        "new",
        tmp_path / "s.db",
        "--arms",
        "a,b,c",
        "--objectives",
        "x",
        "--noise",
        "unknown",
        "--sampler",
    ]
    assert "a number for each arm" in run(*new, "2,x,1").err
    assert run(*new, "2,1,1").code == 0
    asked = run("study", "ask", tmp_path / "s.db", "-n", 40, "--json").json["next"]
    np.testing.assert_allclose(np.bincount(asked), [20, 10, 10], atol=1)


def test_the_command_counts_a_clipped_value_as_the_limit(tmp_path):
    for name, top in (("wild", 5000), ("tame", 10)):
        rows = [f"a,{value}\nb,{-value}\n" for value in [top, 3, 4, top, 7]]
        (tmp_path / f"{name}.csv").write_text("arm,x\n" + "".join(rows))
    clipped = run("analyze", tmp_path / "wild.csv", "--noise", "clipped:-10:10", "--json").json
    bounded = run("analyze", tmp_path / "tame.csv", "--noise", "bounded:-10:10", "--json").json
    for key in ("means", "low", "high", "log_evidence"):
        assert clipped[key] == bounded[key]
    assert "within [-10, 10]" in run("analyze", tmp_path / "wild.csv", "--noise", "bounded:-10:10").err

    path = tmp_path / "s.db"
    run("study", "new", path, "--arms", "a,b", "--objectives", "x", "--noise", "clipped:-10:10")
    run("study", "tell", path, tmp_path / "wild.csv")
    assert run("study", "status", path, "--json").json["means"] == bounded["means"]
    assert "5000" in run("study", "export", path).out
