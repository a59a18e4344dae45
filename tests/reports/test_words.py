"""What a result says in text and in JSON."""

from dataclasses import replace

import pandas as pd
import pytest

import paretoopt as po
from paretoopt import problems
from paretoopt.reports.reasons import reasons
from support.command import run
from support.results import analyzed, identified, on_a_pool, table


def test_print_gives_what_the_command_prints(tmp_path):
    table().to_csv(path := tmp_path / "scores.csv", index=False)
    result = po.analyze(path, arm="arm", block="item")
    assert run("analyze", path, "--arm", "arm", "--block", "item").out == f"{result}\n"
    assert "\n" not in repr(result)

    result = on_a_pool(storage=tmp_path / "study.db")
    assert run("study", "status", tmp_path / "study.db").out == f"{result}\n"


def test_a_lead_of_one_item_is_said_to_be_about_these_items():
    result = on_a_pool()
    assert "The best on these 40 items: new\nCertified" in str(result)
    assert "It proves nothing of other items, or of another run." in str(result)
    assert "on these 40 items, the mean solved of new is above that of poor" in map(str, result.facts)
    assert po.reports.as_data(result)["scope"] == "on these 40 items"
    assert {fact["scope"] for fact in po.reports.facts_as_data(result)} == {"on these 40 items"}

    general = on_a_pool(generalize=True)
    assert "So far, the best on items like these: new" in str(general)
    assert "40 items" not in str(general) + po.reports.explanation(general)
    assert "\nThe items have run out" in str(general)
    assert "proves nothing" not in str(general)


@pytest.mark.parametrize(
    ("column", "role", "scope"),
    [
        ("task", "block", "on items like these"),
        ("field", "block", "on blocks like these"),
        ("store", "unit", "on units like these"),
        ("field", "ignore", None),
    ],
)
def test_the_scope_of_a_table(column, role, scope):
    result = po.analyze(table(column), arm="arm", **{role: column})
    assert result.scope == scope
    assert {fact.scope for fact in result.facts} == {scope}


def test_rates_within_strata_are_about_those_alone():
    counts = {"arm": list("abab"), "site": list("xxyy"), "n": [400] * 4, "cured": [0.75, 0.5, 0.5, 0.25]}
    result = po.analyze(pd.DataFrame(counts), arm="arm", block="site", count="n")
    assert "The front on these 2 blocks: a\n" in str(result)


@pytest.mark.parametrize("make", [identified, analyzed])
@pytest.mark.parametrize(
    ("problem", "title", "answer", "statuses"),
    [
        (problems.BestArm(), "The best", "a", "best out out out out"),
        (problems.TopM(2), "The top 2", "a, c", "top out top out out"),
        (problems.TopM(2, epsilon=0.1), "The top 2", "a, c", "in out in out out"),
        (problems.Thresholding(1.5), "The list of arms that meet", "e", "fails fails fails fails passes"),
        (problems.BeatsControl("c"), "The list of arms that pass", "a", "passes fails control fails fails"),
    ],
)
def test_each_question_has_its_own_words(make, problem, title, answer, statuses):
    result = make(problem)
    headline = po.reports.verdict(result).splitlines()[0]
    assert headline.startswith(title)
    assert headline.endswith(f": {answer}")
    assert [line.split()[1] for line in str(result).splitlines()[2:7]] == statuses.split()
    text = str(result) + "".join(reason.sentence for reason in reasons(result, range(5), 5))
    assert not any(word in text for word in ("front", "dominat", "infeasible"))


def test_a_threshold_and_a_margin_are_stated_in_the_objectives_order():
    by_name = {"speed": -0.5, "gain": 2}
    for problem in problems.Thresholding(by_name), problems.BeatsControl("c", by_name):
        assert " (2, -0.5) " in analyzed(problem)._phrases.claim


def test_what_was_saved():
    result = replace(on_a_pool(), samples=90, reused=30, spent=12.0, full_cost=48.0)
    assert "Known results gave 30 of the samples, at no cost." in str(result)
    assert "Ran 60 of the 120 samples that running everything takes, at a cost of 12 against 48." in str(
        result
    )
    assert "at a cost of" not in str(replace(result, spent=60.0))


def test_a_name_cannot_add_a_line_to_the_verdict():
    result = identified(arms=["a\nCertified", *"bcde"], max_samples=5)
    assert not any(line.startswith("Certified") for line in str(result).splitlines())


@pytest.mark.parametrize("make", [identified, analyzed])
def test_the_reason_for_an_arm_is_in_its_facts(make):
    a, _, c, d, _ = reasons(make(), range(5), 5)
    assert (c.sentence, d.sentence) == ("Shown: a dominates it.", "Shown: b dominates it.")
    assert [lead.split(" by ")[0] for _, lead in c.leads] == ["a leads", "a leads"]
    assert c.facts[0].endswith("the mean gain of a is above that of c")
    assert a.sentence == "The closest call: e does not dominate it."


def test_an_arm_that_breaks_a_limit_is_compared_with_none():
    (reason,) = reasons(analyzed(problems.FeasibleBestArm([0, 1], 2.5)), [1], 5)
    assert (reason.sentence, reason.leads) == ("", [])
    assert reason.facts[0] == "on items like these, the mean speed of b is above 2.5"


def test_no_comparison_is_a_finding_without_a_fact():
    for result in identified(stopping="heuristic"), identified(problems.BestArm(), max_samples=5):
        for reason in reasons(result, range(5), 5):
            assert reason.sentence.startswith("Its closest comparison is with")
