"""What is asked of every study that a release has stored, whatever its format."""

import json
import shutil

import numpy as np
import pandas as pd

import paretoopt as po
from paretoopt.inputs import plain
from paretoopt.study import replay


def stated(facts):
    """What facts say, as JSON data. Their wording and their order may change."""
    return sorted([list(f.arms), sorted(map(list, f.terms)), f.bound, stated(f.options)] for f in facts)


def check_that_it_says_the_same_and_goes_on(fixture, tmp_path, monkeypatch):
    """Hold a copy of a stored study against the JSON file beside it."""
    monkeypatch.setattr(replay, "_code", lambda: "a later release")
    said = json.loads(fixture.with_suffix(".json").read_text())
    path = tmp_path / fixture.name
    study = po.Study.load(shutil.copy(fixture, path))
    result = study.result()
    for name in ("answer", "answer_names", "done", "proven", "rule", "samples", "status"):
        assert plain(getattr(result, name)) == said[name]
    for name, now in (("log_evidence", result.log_evidence), ("open", [c.log_evidence for c in result.open])):
        np.testing.assert_allclose(np.array(now, float), np.array(said[name], float), rtol=1e-6, atol=1e-6)
    assert list(study.pending) == said["pending"]
    if "facts" in said:
        assert stated(result.facts) == said["facts"]

    study.export(tmp_path / "all.csv")
    rows = pd.read_csv(tmp_path / "all.csv", dtype={"arm": str})
    by_arm = rows.groupby("arm")[["gain", "cost"]]
    order = ["A", "007", "'=C", "Zoë"]
    assert by_arm.size()[order].tolist() == said["counts"]
    np.testing.assert_allclose(by_arm.mean().loc[order], said["means"])

    assert path.read_bytes() == fixture.read_bytes(), "reading has changed the file"

    first_day = rows[rows.id == "day 0"].replace("'=C", "=C")
    study.tell(first_day, id="day 0")
    study.tell(0 if study.done else study.ask(), [1, 0.5])
    assert study.summary()["count"].sum() == len(rows) + 1
    assert po.Study.load(path).summary().equals(study.summary())


def all_it_says(study):
    """A study's state as JSON data, from format 3 on."""
    result = study.result()
    fields = ("answer", "arms", "done", "proven", "rule", "samples", "counts", "status", "spent")
    numbers = [result.means, result.low, result.high, result.history.log_evidence[-1]]
    said = {name: getattr(result, name) for name in fields} | {
        "facts": stated(result.facts),
        "pending": study.pending,
        "budget": study.budget,
        "numbers": np.concatenate([*map(np.ravel, numbers), [claim.log_evidence for claim in result.open]]),
    }
    return plain(said)
