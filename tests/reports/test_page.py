"""The report as a page, and in a notebook."""

import os
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import paretoopt as po
from support.results import MEANS, NAMES, analyzed, identified, on_a_pool


class Page(HTMLParser):
    """The tags and the text of a page, with that of its pictures apart."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.drawn, self._texts, self._in = set(), [], [], [], None
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._in = tag

    def handle_endtag(self, tag):
        self._in = None

    def handle_data(self, data):
        if self._in != "style":
            (self.drawn if self._in == "text" else self._texts).append(data)

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


@pytest.fixture(scope="module")
def pool():
    return on_a_pool()


def test_the_page_has_every_part_and_needs_nothing_else(pool, tmp_path):
    more = {"advice": "Give it a range", "notes": ("A note.",), "failures": np.array([0, 2, 0])}
    replace(pool, samples=90, reused=30, spent=12.0, full_cost=48.0, **more).report(tmp_path / "a.html")
    html = (tmp_path / "a.html").read_text("utf-8")
    page = Page(html)
    for part in (
        "Not certified The best on these 40 items: new Stopped after 90 samples",
        "Samples run 60 of 120 to run everything Known results 30",
        "Spent 12 of 48 to run everything Saved 75% of the cost",
        "Advice Give it a range.",
        f"old (2 of {pool.counts[1]})",
        "A note.",
        f"new best {pool.means[0, 0]:.3f}",
        "old out Shown: new is at least as good. solved: new leads by",
        "on these 40 items, the mean solved of new is above that of poor",
    ):
        assert part in page.text
    assert {"On these 40 items", "new", "old", "poor"} <= set(page.drawn)
    assert not page.tags & {"script", "link", "img", "iframe", "a"}
    assert not re.search(r"https?:|@import|url\((?!#)", html)
    assert all(target.startswith("#") for target in page.values("href", "src"))


def test_names_stay_text():
    names = ["<script>x</script>", r"$\frac{a}{b}$", "\"q\" & 'r'", "通义千问", "מודל 2"]
    html = identified(arms=names, objectives=["</style><i>", "{{ 7*7 }}\x1b"])._repr_html_()
    page = Page(html)
    assert not page.tags & {"script", "i"}
    assert all(name in page.text and name in page.drawn for name in names)
    assert r"{{ 7*7 }}\x1b" in page.text
    assert "<bdi>מודל 2</bdi>" in html


def test_two_reports_share_a_notebook(pool):
    first, second = pool._repr_html_(), pool._repr_html_()
    ids = Page(first + second).values("id")
    assert len(ids) == len(set(ids)) > 0
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', first)) == set(Page(first).values("id"))
    (css,) = re.findall(r"<style.*?>(.*?)</style>", first, re.DOTALL)
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|\(.*?\)", "", css))
    assert all(part.strip().startswith((".po-report", "@")) for rule in rules for part in rule.split(","))


class IsAboveOne(po.Problem):
    """Does the first arm gain more than 1? The answer is no arm."""

    def answer(self, means):
        return bool(means[0, 0] > 1)

    def alternatives(self, lam, answer):
        return lam[0, 0] <= 1 if answer else lam[0, 0] >= 1


def by_objective():
    settings = {"noise": po.Gaussian(0.1), "design": po.Design.by_objective(), "seed": 0}
    return po.identify(lambda k, c: MEANS[k, c], NAMES, ["gain", "speed"], **settings)


def with_a_retired_arm():
    study = po.Study(NAMES, 1, noise=po.Gaussian(), seed=0)
    study.tell([0, 1, 2], MEANS[:3, :1])
    study.retire("a")
    return study.result()


@pytest.mark.parametrize(
    ("make", "parts"),
    [
        (lambda: identified(max_samples=0), ["Still open Nothing has been observed yet."]),
        (lambda: on_a_pool(budget=10), ["Still open So far, the best", "Not yet run 92%", "Hardest to show"]),
        (lambda: identified(stopping="heuristic"), ["Not certified The front: a, b, e", "heuristic rule"]),
        (analyzed, ["approximate risk The front on items like these: a, b, e", "The verdict rests on"]),
        (by_objective, ["Certified The front: a, b, e", " + "]),
        (with_a_retired_arm, ["Retired a retired", "Arms settled 0 of 4"]),
        (lambda: identified(arms=5, means=np.c_[MEANS, MEANS[:, 0]], objectives=3), ["arm 0 dominates it"]),
    ],
)
def test_every_kind_of_result_has_a_report(make, parts):
    text = Page(make()._repr_html_()).text
    assert [part for part in parts if part not in text] == []
    assert not re.search(r"\bnan\b|None", text)


def test_an_answer_that_is_no_arm_puts_none_in_or_out():
    page = Page(identified(IsAboveOne())._repr_html_())
    assert "arms (5)" in page.drawn
    assert "of a is above 1" in page.text
    assert "The answer: True" in page.text
    assert not re.search(r"\bout\b|comparison is with", page.text)


def test_a_notebook_gets_a_small_report_of_many_arms():
    means = np.random.default_rng(0).normal(size=(2000, 2))
    study = po.Study(2000, 2, noise=po.Gaussian(0.1), seed=0)
    study.tell(np.arange(2000), means)
    html = study.result()._repr_html_()
    assert "These are 25 of 2,000 arms" in Page(html).text
    assert len(html) < 600_000


def test_only_an_earlier_report_is_replaced(tmp_path):
    result = identified(max_samples=0)
    on_a_pool(storage=tmp_path / "study.html")
    (tmp_path / "scores.csv").write_text("arm,gain\n")
    (tmp_path / "link.html").symlink_to(tmp_path / "scores.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, message in {
        "study.html": "is not a report",
        "link.html": "is not a report",
        "scores.csv": "ends in .html",
        "missing/a.html": "folder does not exist",
    }.items():
        with pytest.raises(ValueError, match=message):
            result.report(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    result.report(tmp_path / "a.html")
    replace(result, advice="Begin").report(tmp_path / "a.html")
    assert "Begin." in (tmp_path / "a.html").read_text("utf-8")


def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    result, path = identified(max_samples=0), tmp_path / "a.html"
    result.report(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="Nothing was written"):
        replace(result, advice="Begin").report(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
