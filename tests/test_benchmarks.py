"""The benchmark command lists its parts and runs them. No test here looks at a time."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def benchmarks(*words):
    command = [sys.executable, ROOT / "benchmarks", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_the_list_has_every_part_that_the_manual_names():
    listed = benchmarks("--list")
    assert listed.returncode == 0, listed.stderr
    parts = {line.split()[0] for line in listed.stdout.splitlines()}
    modules = "|".join(path.stem for path in ROOT.glob("benchmarks/*.py"))
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    named = set(re.findall(rf"`((?:{modules})\.(?!py`|md`)\w+)`", manual))
    assert "samples.trial" in named
    assert named <= parts


def test_a_part_that_fails_or_lacks_its_data_stops_no_other(tmp_path):
    (tmp_path / "amlb_results.csv").write_text("not,those\ncolumns,at all\n")
    done = benchmarks("tables.folds", "cones", "notes.ranged", "--data", tmp_path, "--scale", "0.01")
    assert re.search(r"notes.ranged +sevenths +[\d.]+% .* of 5\n", done.stdout)
    assert re.search(r"tables.folds +FAILED", done.stdout)
    assert re.search(r"cones.vopy +skipped: it needs snw.csv in --data", done.stdout)
    assert done.stderr.endswith("These parts failed: tables.folds\n")
    assert done.returncode == 1
