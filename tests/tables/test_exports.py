"""Tables in the forms in which benchmarking and tracking tools save them, read with flags alone."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from paretoopt.tables.arguments import read_argument
from support.advice import advice, refusal, result, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NOISE = np.random.default_rng(0).normal(0, 0.01, (2, 12))
TIMES = dict(zip(("quick", "slow"), (NOISE + np.array([[1], [2]])).round(4).tolist(), strict=True))
MEANS = [[np.mean(times)] for times in TIMES.values()]


def check(data):
    np.testing.assert_allclose(data["means"], MEANS)
    assert (data["counts"], data["status"]) == ([12, 12], ["in", "out"])


def hyperfine(command, times):
    spread = {"mean": np.mean(times), "stddev": np.std(times, ddof=1), "median": np.median(times)}
    return {"command": command, **spread, "user": 0.5, "system": 0.1, "min": min(times), "max": max(times)}


def test_hyperfine_csv():
    file = saved(pd.DataFrame([hyperfine(*entry) for entry in TIMES.items()]))
    assert advice(file) == ["--count N --objectives mean --sd mean=stddev"]
    check(result(file, "--count 12 --objectives mean --sd mean=stddev --minimize mean"))


def test_hyperfine_json():
    results = [hyperfine(*entry) | {"times": entry[1], "exit_codes": [0] * 12} for entry in TIMES.items()]
    file = saved(json.dumps({"results": results}, indent=2))
    check(result(file, f"{advice(file)[0]} --minimize times --once"))
    check(result(file, "--count 12 --objectives mean --sd stddev --minimize mean"))
    assert "not all lists of one length" in refusal(file, "--objectives times,user")


def test_cv_results_of_scikit_learn():
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3, None]}, cv=10)
    frame = pd.DataFrame(search.fit(*load_iris(return_X_y=True)).cv_results_)
    frame.to_csv("t.csv")
    flags = "--arm params --objectives mean_test_score --count 10"
    data = result("t.csv", f"{flags} {advice('t.csv', flags)[0]}")
    assert data["means"] == frame[["mean_test_score"]].to_numpy().tolist()
    assert data["status"] == ["out", "open", "open"]
    table = read_argument(frame, arm="params", objectives="mean_test_score", count=10, sd="std_test_score")
    assert (list(table.arms), table.folds) == (data["arms"], 10)
    np.testing.assert_allclose(table.summaries.sds[:, 0], frame.filter(like="split").std(axis=1))


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (",", ","), (";", ",")])
def test_jmh_csv(separator, mark):
    rows = [
        [name, "avgt", 1, 12, np.mean(times), stats.t.ppf(0.9995, 11) * stats.sem(times), "ns/op"]
        for name, times in TIMES.items()
    ]
    names = ["Benchmark", "Mode", "Threads", "Samples", "Score", f"Score Error (99{mark}9%)", "Unit"]
    file = saved(pd.DataFrame(rows, columns=names).to_csv(index=False, sep=separator, decimal=mark))
    check(result(file, f"--arm Benchmark --minimize Score {advice(file, '--arm Benchmark')[0]}"))
    table = read_argument(file, arm="Benchmark", objectives="Score", count="Samples", se=names[5])
    np.testing.assert_allclose(table.summaries.sds[:, 0], np.std(list(TIMES.values()), axis=1, ddof=1))


def test_jmh_json():
    def metric(times):
        forks = np.reshape(times, (3, 4)).tolist()
        return {"score": np.mean(times), "scoreConfidence": [0, 3], "scoreUnit": "ns/op", "rawData": forks}

    records = [{"benchmark": name, "jvmArgs": [], "primaryMetric": metric(x)} for name, x in TIMES.items()]
    file, samples = saved(json.dumps(records)), "primaryMetric.rawData"
    assert advice(file, "--arm benchmark") == [f"--objectives {samples}"]
    check(result(file, f"--arm benchmark --objectives {samples} --minimize {samples} --once"))
    forks = read_argument(file, arm="benchmark", objectives=samples, unit=f"{samples}.group").unit
    assert forks.tolist() == np.repeat(range(6), 4).tolist()


def google_benchmark():
    for name, times in TIMES.items():
        common = {"run_name": name, "iterations": 500, "time_unit": "ns"}
        yield from ({"name": name, "real_time": time} | common for time in times)
        for kind, time in (("mean", np.mean(times)), ("median", 1), ("stddev", 0.01), ("cv", 0.01)):
            yield {"name": f"{name}_{kind}", "real_time": time, "aggregate_name": kind} | common


@pytest.mark.parametrize(("form", "arm"), [("csv", "name"), ("json", "name"), ("json", "run_name")])
def test_google_benchmark(form, arm):
    rows = list(google_benchmark())
    preamble = "Running ./b\nCPU Caches:\n  L1 Data 32 KiB (x2)\nLoad Average: 0.45, 0.37, 0.18\n"
    table = pd.DataFrame(rows)[["name", "iterations", "real_time", "time_unit"]].assign(label="")
    document = {"context": {"caches": [{"level": 1}], "load_avg": [0.4]}, "benchmarks": rows}
    file = saved(json.dumps(document) if form == "json" else preamble + table.to_csv(index=False))
    flags = f"--arm {arm} --objectives real_time --minimize real_time --once"
    check(result(file, f"{flags} {advice(file, flags)[0]}"))


def test_mlflow():
    runs = [("a", "233ms", "0.5"), ("a", "1.2s", "'-0.5"), ("b", "1.5min", "1"), ("b", "2.0h", "2")]
    lines = [f'"2026-01-02 10:00:00","{time}","FINISHED","{arm}","{gain}"\n' for arm, time, gain in runs]
    file = saved('"Start Time","Duration","Status","model","gain"\n' + "".join(lines))
    data = result(file, "--arm model --minimize Duration")
    assert data["objectives"] == ["Duration", "gain"]
    np.testing.assert_allclose(data["means"], [[0.7165, 0], [3645, 1.5]])
