"""A finished study's result, as it is stored. It stands whatever a later release would make of the data."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.inputs import answer_names
from paretoopt.json_data import plain
from paretoopt.learning.result import Result
from paretoopt.learning.rules.answers import facts_of, first_choice
from paretoopt.learning.settings import Settings
from paretoopt.learning.statuses import status_as_a_whole
from paretoopt.model.problem import overrides
from paretoopt.study.settings import FORMAT

_ARRAYS = {"counts": np.int64, "means": float, "low": float, "high": float, "log_evidence": float}


def write_certificate(result: Result) -> str:
    """An answer that JSON cannot hold is left to the book."""
    answers = ("answer", "answer_names") if _fits_json(result.answer) else ()
    fields = (*answers, "samples", "spent", "proven", "rule", "status", *_ARRAYS)
    if not np.array_equal(result.plays, result.counts):
        fields += ("plays",)
    return json.dumps({name: plain(getattr(result, name)) for name in fields} | {"format": FORMAT})


def predates_the_book(certificate: str) -> bool:
    """Whether it rests on evidence that the study's book does not hold."""
    return "format" not in json.loads(certificate)


def names_its_answer(certificate: str, settings: Settings) -> bool:
    """Whether it holds its answer, or means from which only one answer can follow."""
    return "answer" in json.loads(certificate) or not any(
        overrides(settings.problem, name) for name in ("answers", "domain")
    )


def certified(result: Result, certificate: str, settings: Settings) -> Result:
    """The learner's result, overruled by the certificate, which an earlier rule may have written."""
    stored = {name: _tuples(value) for name, value in json.loads(certificate).items() if name != "format"}
    for name, kind in _ARRAYS.items():
        stored[name] = stored[name] and np.array(stored[name], kind)
    if "answer" not in stored:
        answer = (
            result.answer
            if result.done
            else first_choice(settings.question, np.nan_to_num(stored["means"])).answer
        )
        stored |= {"answer": answer, "answer_names": answer_names(answer, settings.arms)}
    if not result.done or result.answer != stored["answer"] or result.samples != stored["samples"]:
        stored["facts"] = (
            facts_of(stored["answer"], stored["counts"], stored["means"], settings)
            if stored["proven"]
            else ()
        )
        stored["_paired"] = None
    if stored["status"] is None and stored["proven"]:  # Earlier releases stored them only for a front.
        stored["status"] = status_as_a_whole(stored["answer"], True, settings)
    stored["plays"] = np.array(stored.get("plays", stored["counts"]), np.int64)
    stored.setdefault("spent", settings.cost_of(stored["plays"]))
    return replace(result, done=True, open=(), remaining=0, remaining_cost=0.0, advice=None, **stored)


def _fits_json(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_fits_json, value))
    return type(value) in (int, str, bool, type(None))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
