import io
import os
import re
import subprocess
import sys
import time
from contextlib import redirect_stdout

import pytest

import paretoopt as po
from paretoopt.cli import main
from support.command import run
from support.studies import ARMS, draws

NEW = ("study", "new", "s.db", "--arms", ",".join(ARMS), "--objectives", "gain,cost", "--minimize", "cost")
NEW += ("--seed", "0", "--noise", "unknown")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(*NEW).code == 0
    return tmp_path


def study(*arguments):
    return run("study", arguments[0], "s.db", *arguments[1:])


def samples():
    return study("status", "--json").json["samples"]


def test_an_experiment_from_start_to_end(folder):
    sample = draws()
    assert "Nothing has been observed" in study("status", "--plot", "empty.png").out
    for _ in range(30):
        names = study("ask", "-n", 100).out.splitlines()
        if not names:
            break
        rows = [f"{name};{';'.join(map(str, sample(ARMS.index(name))))}".replace(".", ",") for name in names]
        (folder / "batch.csv").write_text("\n".join(["Model;Gain;Cost", *rows]))
        assert "Recorded 100 observations" in study("tell", "batch.csv").out
    status = study("status", "--json").json
    assert (status["done"], status["answer_names"], status["pending"]) == (True, ["fast", "good"], [])
    assert study("ask", "--json").json == {"next": [], "next_names": [], "done": True}
    assert study("export", "all.csv").code == 0
    again = run("analyze", "all.csv", "--minimize", "cost", "--objectives", "gain,cost", "--json").json
    assert (again["answer_names"], again["samples"]) == (["fast", "good"], status["samples"])
    assert study("export").out == (folder / "all.csv").read_text()


def test_a_study_keeps_the_stopping_rule_that_it_was_started_with(folder):
    assert study("status", "--json").json["rule"] == "accounts"
    assert run(*NEW[:2], "other.db", *NEW[3:], "--stopping", "heuristic").code == 0
    assert run("study", "tell", "other.db", "good", 1, 2, "--json").json["rule"] == "heuristic"
    refused = run(*NEW[:2], "third.db", *NEW[3:], "--stopping", "soon")
    assert (refused.code, (folder / "third.db").exists()) == (2, False)
    assert "stopping must be one of" in refused.err


def test_one_observation_may_be_typed_in_several_ways():
    for values in (["-1.5", "2"], ["-1.5,2"], ["cost=2", "Gain=-1.5"], ["cost=2,gain=-1.5"]):
        outcome = study("tell", "good", *values, "--allow-repeats")
        assert "Recorded 1 observation of good: gain = -1.5, cost = 2." in outcome.out
    assert [row[:3] for row in study("export", "--json").json["rows"]] == [["good", -1.5, 2]] * 4
    told = [study("tell", "good", 1, 2, "--id", "x", "--json").json for _ in range(2)]
    assert [(data["told"], data["repeated"]) for data in told] == [(1, 0), (0, 1)]


def test_a_growing_spreadsheet_is_never_counted_twice(folder):
    sheet, rows = folder / "sheet.csv", "plot,arm,gain,cost\n1,fast,1,2\n2,good,3,4\n"
    sheet.write_text(rows)
    assert study("tell", sheet).code == 0
    assert "rows 2-3 are what was told before" in study("tell", sheet).err
    sheet.write_text(rows + "3,poor,5,6\n")
    assert "--skip-rows 2-3" in study("tell", sheet).err
    assert study("tell", sheet, "--skip-rows", "2-3").code == 0
    assert "rows 2-4" in study("tell", sheet).err
    assert samples() == 3
    sheet.write_text(rows)
    assert "rows 2-3 are" in study("tell", sheet, "--id-column", "plot").err
    assert study("tell", sheet, "--id-column", "plot", "--allow-repeats", "--json").json["told"] == 2
    sheet.write_text(rows + "3,poor,5,7\n")
    assert study("tell", sheet, "--id-column", "plot", "--json").json["told"] == 1


ROWS = ["1,fast,1.3,2.1", "2,good,3.7,4.4", "3,fast,0.9,2.6", "4,good,3.2,4.9"]


def tell_rows(rows, *flags):
    with open("sheet.csv", "w") as file:
        file.write("\n".join(["plot,arm,gain,cost", *rows]))
    return study("tell", "sheet.csv", *flags)


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (ROWS[::-1], [], "--skip-rows 3-5 "),
        (["1,fast,1.4,2.1", *ROWS[1:]], [], "--skip-rows 3-4 "),
        (ROWS[:2], [], "rows 2-3 are"),
        (ROWS[1:2], [], "row 2 is"),
        (ROWS, ["--id-column", "plot"], "--skip-rows 2-4 "),
        (ROWS[:3], ["--id", "other"], "rows 2-4 are"),
    ],
)
def test_rows_told_before_are_refused_unless_said_to_be_new(rows, flags, message):
    tell_rows(ROWS[:3])
    outcome = tell_rows(rows, *flags)
    assert (outcome.code, samples()) == (2, 3)
    assert message in outcome.err
    assert tell_rows(rows, *flags, "--allow-repeats", "--json").json["told"] == len(rows)


def test_single_tells_and_the_export_are_not_counted_again():
    study("tell", "fast", 1.3, 2.1)
    assert "fast with gain = 1.3, cost = 2.1 was told before" in study("tell", "fast", 1.3, 2.1).err
    assert "--skip-rows 2 " in tell_rows(ROWS).err
    assert tell_rows(ROWS, "--skip-rows", 2).code == 0
    study("export", "all.csv")
    assert "rows 2-5 are" in study("tell", "all.csv").err
    assert samples() == 4


def test_rows_with_ids_count_once_even_if_two_are_equal():
    for rows, told in ((ROWS[:2], 2), (ROWS[::-1], 2), (ROWS, 0), ([*ROWS, "5,fast,1.3,2.1"], 1)):
        assert tell_rows(rows, "--id-column", "plot", "--json").json["told"] == told


@pytest.mark.parametrize(
    ("noise", "values"),
    [("bernoulli", (0, 1)), ("bounded:1:5", (4, 3.5)), ("gaussian:0,bernoulli", (1.2345, 1))],
)
def test_discrete_values_may_repeat(folder, noise, values):
    (folder / "s.db").unlink()
    run(*NEW[:-1], noise)
    assert [study("tell", "fast", *values).code for _ in range(3)] == [0] * 3
    for day in ("monday", "tuesday"):
        tell_rows([f"1,fast,{values[0]},{values[1]}"] * 2, "--id", day)
    assert samples() == 7


def test_export_replaces_only_an_export(folder):
    for row in ROWS[:2]:
        tell_rows([row])
        assert study("export", "all.csv").code == 0
    text = (folder / "all.csv").read_text()
    assert study("export", "-").out == text
    for content in ("arm,gain,cost\nfast,1,2\n", text + '"poor",1,2\n'):
        (folder / "mine.csv").write_text(content)
        assert "would overwrite" in study("export", "mine.csv").err
        assert (folder / "mine.csv").read_text() == content
    assert "ends in .csv" in study("export", "out.XLSX").err
    assert sorted(os.listdir()) == ["all.csv", "mine.csv", "s.db", "sheet.csv"]


def test_shared_flags_may_repeat_a_studys_settings_but_not_change_them(folder):
    same = "--objectives cost,gain --minimize cost --epsilon 0 --sigma unknown --delta 0.05 --seed 0"
    for command in (["ask"], ["status"], ["tell", "good", 1, 2, "--plot", "p.svg"]):
        assert study(*command, *same.split()).code == 0
    assert "good" in (folder / "p.svg").read_text()
    other = {"objectives": "gain", "minimize": "gain", "epsilon": 1, "sigma": 1, "delta": 0.1, "seed": 1}
    for flag, value in other.items():
        assert f"--{flag} differs" in study("tell", "good", 3, 4, f"--{flag}", value).err
    assert samples() == 1


def test_an_arm_may_look_like_a_flag():
    run("study", "new", "n.db", "--arms=-5,5", "--noise", "unknown", "--objectives", "x")
    run("study", "ask", "n.db", "-n", 2)
    assert run("study", "cancel", "n.db", "-5", "--json").json == {"pending": [1]}


@pytest.mark.parametrize("command", [["ask", "s.db", "-n", "5000"], ["export", "s.db"]])
def test_a_reader_that_leaves_is_no_failure(command):
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "paretoopt", "study", *command]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_asks_are_pending_until_cancelled():
    asked = study("ask", "-n", 2, "--json").json
    assert study("status", "--json").json["pending"] == sorted(asked["next"])
    assert study("cancel", asked["next_names"][0], "--json").json["pending"] == asked["next"][1:]


def test_new_resumes_the_same_study_and_refuses_another():
    study("tell", "good", 1, 2)
    assert "1 sample" in run(*NEW).out
    assert "holds a study with delta=0.05" in run(*NEW, "--delta", 0.1).err
    assert samples() == 1


@pytest.mark.parametrize(
    ("arguments", "table", "message"),
    [
        (["Good", 1, 2], "", "Did you mean 'good'"),
        (["good", 1], "", "a value for each"),
        (["good"], "", "a value for each"),
        (["good", 1, "nan"], "", "finite"),
        (["good", 1, 2, "--jsn"], "", "no option --jsn"),
        (["t.csv"], "arm,gain,cost\nfast,1,2\nslow,1,2\n", "row 3: the study has no arm 'slow'"),
        (["t.csv"], "arm,gain,cost\nfast,1,2\ngood,1,\n", "row 3, column 'cost' is empty"),
        (["t.csv"], "arm,gain,cost\nfast,1e308,1e308\n", "^Error: t.csv: row 2: the sample .* too large"),
        (["t.csv", "--id-column", "n"], "arm,gain,cost,n\nfast,1,2,a\ngood,1,2,a\n", "id 'a' was already"),
    ],
)
def test_a_refused_tell_records_nothing(folder, arguments, table, message):
    (folder / "t.csv").write_text(table)
    outcome = study("tell", *arguments)
    assert outcome.code == 2
    assert re.search(message, outcome.err), outcome.err
    assert samples() == 0


def test_an_export_can_be_told_to_another_study():
    first, second = (
        po.Study(["=a", "007"], ["-loss", "y"], noise=po.Gaussian(), storage=name)
        for name in ("1.db", "2.db")
    )
    first.tell([0, 1], [[0.1, 2], [3, 4]])
    first.export("1.csv")
    assert run("study", "tell", "2.db", "1.csv").err == ""
    assert second.result().means.tolist() == [[0.1, 2], [3, 4]]


def test_an_export_is_told_back_with_its_blank_and_shared_ids(monkeypatch):
    first, second = (po.Study(2, 2, noise=po.Bernoulli(), storage=name) for name in ("1.db", "2.db"))
    with monkeypatch.context() as yesterday:  # Its time tells this row from the other study's copy.
        yesterday.setattr(time, "time", lambda: 1e9)
        first.tell(0, [0, 1])
    first.tell(1, [1, 1], id="=a")
    first.tell([0, 1], [[1, 0], [0, 0]], id="monday")
    first.export("1.csv")
    told = [
        run("study", "tell", name, "1.csv", "--id-column", "id", "--json").json["told"]
        for name in ("1.db", "2.db")
    ]
    assert told == [0, 4]
    assert "row 2 is what was told" in run("study", "tell", "2.db", "1.csv", "--id-column", "id").err
    second.tell(1, [1, 1], id="=a")
    assert second.summary().equals(first.summary())


def test_a_row_may_lack_an_id():
    outcome = tell_rows([ROWS[0], ",good,3.7,4.4"], "--id-column", "plot")
    assert (samples(), "rows with no id" in outcome.err) == (2, True)
    assert "row 3 is what was told" in study("tell", "sheet.csv", "--id-column", "plot").err


def test_names_survive_a_stream_that_cannot_encode_them(folder):
    def output_of(*arguments):
        stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
        with redirect_stdout(stream), pytest.raises(SystemExit):
            main(["study", *arguments])
        return stream.buffer.getvalue()

    for name in ("1.db", "2.db"):
        run("study", "new", name, "--arms", "α-1,Zoë", "--objectives", "x", "--noise", "unknown")
    asked = output_of("ask", "1.db", "-n", "2").decode().split()
    assert sorted(asked) == ["Zoë", "α-1"]
    for name in asked:
        assert run("study", "tell", "1.db", name, 1.5).code == 0
    (folder / "1.csv").write_bytes(output_of("export", "1.db"))
    assert run("study", "tell", "2.db", "1.csv", "--json").json["counts"] == [1, 1]


def test_a_new_study_needs_its_noise_and_draws_its_own_seed(folder):
    new = ("--arms", "a,b", "--objectives", "x", "--items", 1000, "--json")
    refused = run("study", "new", "one.db", *new)
    assert refused.code == 2
    assert all(words in refused.err for words in ("needs --noise", "bounded:", "clipped:", "bernoulli"))
    assert not (folder / "one.db").exists()
    files = ("one.db", "two.db", "one.db")
    seeds = [run("study", "new", file, *new, "--noise", "bernoulli").json["seed"] for file in files]
    assert seeds[0] == seeds[2] != seeds[1]
    assert run("study", "ask", "one.db", "-n", 20).out != run("study", "ask", "two.db", "-n", 20).out


@pytest.mark.parametrize(("items", "warned"), [(50, False), ("endless", True)])
def test_only_a_study_that_may_never_end_warns_of_ties(items, warned):
    run(
        "study", "new", "i.db", "--arms", "a,b", "--objectives", "x", "--items", items, "--noise", "bernoulli"
    )
    assert run("study", "tell", "i.db", "a", 1, "--item", 0).code == 0
    status = run("study", "status", "i.db").out
    assert ("Roughly" in status, "true tie" in status) == (True, warned)
