"""A result for programs: what the command's --json prints."""

import json
from collections.abc import Mapping
from typing import Any

from paretoopt.json_data import plain
from paretoopt.learning.result import Result
from paretoopt.reports.words import facts_about, names_of

_FIELDS = (
    *("answer", "answer_names", "scope", "done", "proven", "rule", "delta", "samples", "counts", "means"),
    *("low", "high", "status", "log_evidence", "remaining", "advice", "notes", "spent", "remaining_cost"),
    *("full_samples", "full_cost", "reused", "retired", "failures", "epsilon", "within_tolerance"),
)


def as_data(result: Result) -> dict[str, Any]:
    """The result as strict JSON data, in which infinity is "inf" and an undefined value is None.

    That of `analyze` also has its `method`, its `differences`, and the position of each arm's rival.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> po.reports.as_data(result)["answer_names"]
        ['new']
    """
    arms, objectives = names_of(result)
    data = {"arms": arms, "objectives": objectives} | {name: getattr(result, name) for name in _FIELDS}
    data["open"] = [
        {"arms": c.arms, "kind": c.kind, "log_evidence": c.log_evidence, "text": str(c)} for c in result.open
    ]
    if result.method is not None:
        columns = result._differences.columns(result.arms)
        data |= {
            "method": result.method,
            "approximate": result.approximate,
            "differences": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
            "rivals": [None if k < 0 else k for k in result._differences.rivals.tolist()],
        }
    return plain(data, nan=None)


def facts_as_data(result: Result, arm: int | None = None) -> list[dict[str, Any]]:
    """The facts about the arm in this position, or all of them, as strict JSON data.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> [fact["text"] for fact in po.reports.facts_as_data(result)]
        ['the mean gain of new is above that of old', 'no other arm dominates new']
    """
    facts = facts_about(result, arm)
    fields = ("scope", "arms", "terms", "bound")
    return plain([{"text": str(fact)} | {name: getattr(fact, name) for name in fields} for fact in facts])


def as_json(data: Mapping[str, Any]) -> str:
    """A mapping, arrays included, as a line of strict JSON: infinity is "inf", and NaN is null.

    Examples:
        >>> po.reports.as_json({"high": np.array([1.5, np.inf, np.nan])})
        '{"high": [1.5, "inf", null]}'
    """
    return json.dumps(plain(dict(data), nan=None), allow_nan=False)
