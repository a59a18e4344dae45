"""A result, for people and for programs."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from paretoopt.cli.output import counted, figure, print_table, rounded, say

if TYPE_CHECKING:
    from paretoopt.learning.facts import Fact
    from paretoopt.learning.result import Result

_MOST_CLAIMS = 5


def _names(result: "Result") -> tuple[list[str], list[str]]:
    """Of the arms and of the objectives."""
    from paretoopt.study.observations import labels

    return labels(result.arms or len(result.means)), labels(result.objectives or result.means.shape[1])


def result_json(result: "Result") -> dict[str, Any]:
    arms, objectives = _names(result)
    fields = ("answer", "answer_names", "done", "proven", "rule", "delta", "samples", "counts", "means")
    more = (
        "low",
        "high",
        "status",
        "log_evidence",
        "remaining",
        "advice",
        "notes",
        "spent",
        "remaining_cost",
        "retired",
        "failures",
    )
    tolerance = ("epsilon", "within_tolerance")
    claims = [
        {"arms": c.arms, "kind": c.kind, "log_evidence": c.log_evidence, "text": str(c)} for c in result.open
    ]
    data = {name: getattr(result, name) for name in fields + more + tolerance}
    return {"arms": arms, "objectives": objectives, **data, "open": claims}


def facts_about(arm: str, result: "Result") -> list["Fact"]:
    """What --explain asks for: the facts that speak of an arm, or all of them."""
    from paretoopt.tables.request import listing, matches

    arms, _ = _names(result)
    found = matches(arm, arms)
    if len(found) == 1:
        return [fact for fact in result.facts if found[0] in fact.arms]
    if arm != "*":
        raise ValueError(f"--explain names {arm!r}, but the arms are {listing(arms)}")
    return list(result.facts)


def facts_json(arm: str | None, result: "Result") -> dict[str, Any]:
    if arm is None:
        return {}
    facts = facts_about(arm, result)
    return {"facts": [{"text": str(f), "arms": f.arms, "terms": f.terms, "bound": f.bound} for f in facts]}


def print_facts(arm: str | None, result: "Result") -> None:
    if arm is None:
        return
    facts, about = facts_about(arm, result), "" if arm == "*" else f" about {arm}"
    say(f"\nCertified{about}:" if facts else f"\nNothing is certified{about}.")
    for fact in facts:
        say(f"  {fact}")


def listed(names: Sequence[str], most: int = 30) -> str:
    shown = ", ".join(names[:most]) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def format_for(values: Iterable[float]) -> Callable[[float], str]:
    """One format for a column, with enough digits to tell its values apart, even on a large offset."""
    finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
    largest = max(map(abs, finite)) or 1.0
    place = math.floor(math.log10(max(finite) - min(finite) or largest)) - 2
    digits = min(math.floor(math.log10(largest)) - place, 15)
    style = f",.{max(-place, 0)}f" if place > -10 and largest < 1e15 else f".{max(digits, 2)}e"
    return lambda value: "-" if math.isnan(value) else format(value, style)


def _status_words(result: "Result", statuses: Sequence[str]) -> list[str]:
    """With a tolerance, no arm is certified to be on the front itself."""
    words = {"in": "front" if result.epsilon is None else "in", "out": "dominated", "open": "open"}
    words["retired"] = "retired"
    if _noun(result) != "front":
        words |= {"in": "passes", "out": "fails"}
    special = {arm: "in, within tolerance" for arm in result.within_tolerance if statuses[arm] == "in"}
    if result.method is not None:  # An arm that is out on its own account has no rival.
        alone = [
            arm
            for arm, rival in enumerate(result._differences.rivals)
            if rival < 0 and statuses[arm] == "out"
        ]
        special |= dict.fromkeys(alone, "infeasible" if _noun(result) == "front" else "control")
    return [special.get(arm, words[status]) for arm, status in enumerate(statuses)]


def print_result(result: "Result", intervals: bool = True, ends: bool = False) -> None:
    """A row for each arm, and then the verdict, which is what stays on the screen."""
    print_arms(result, intervals)
    print_verdict(result, ends)


def print_arms(result: "Result", intervals: bool = True) -> None:
    arms, objectives = _names(result)
    columns = [("arm", arms)]
    if result.status is not None:
        columns.append(("status", _status_words(result, result.status)))
    left = len(columns)
    counts = result.counts.reshape(len(arms), -1)  # A column for each objective, if they are measured apart.
    columns.append(("samples", [" + ".join(f"{count:,}" for count in row) for row in counts]))
    columns.append(("share", [f"{count / max(counts.sum(), 1):.1%}" for count in counts.sum(axis=1)]))
    for c, name in enumerate(objectives):
        show = format_for(result.means[:, c])
        columns.append((name, [show(mean) for mean in result.means[:, c]]))
        if intervals:
            ends = zip(result.low[:, c], result.high[:, c], strict=True)
            columns.append(("interval", [f"{show(a)} to {show(b)}" for a, b in ends]))
    print_table(columns, left)
    say()


def _by_name(sentence: str, result: "Result") -> str:
    """Without the positions, which the command line never uses."""
    from paretoopt.inputs import mention

    for k, name in enumerate(result.arms or ()):
        sentence = sentence.replace(mention("arm", k, result.arms), name)
    return sentence


def print_verdict(result: "Result", ends: bool = False) -> None:
    """The answer, what is certified of it, and what was seen in the data. A pool `ends` even on a tie."""
    if result.done:
        say(f"The {_answer(result)}")
        _print_tolerance(result)
        say(_guarantee(result))
    elif result.samples:
        samples = counted(result.samples, "sample")
        say(f"Not certified after {samples}. The best guess at the {_answer(result)}")
        _print_tolerance(result)
        _print_progress(result, ends)
    else:
        say("Nothing has been observed yet.")
    print_failures(result)
    if result.method:
        say(result.method)
    if result.notes:
        say("Notes:" if result.method else "The data do not fit the noise model:")
    for note in result.notes:
        say(f"  {note}")


def print_failures(result: "Result") -> None:
    rows = zip(_names(result)[0], result.failures, result.counts, strict=True)
    if failing := [f"{arm} ({failures:,} of {count:,})" for arm, failures, count in rows if failures]:
        say(f"Failures, which took the values declared for them: {listed(failing)}")


def _noun(result: "Result") -> str:
    from paretoopt.problems import BeatsControl, ConstrainedParetoFront

    if isinstance(result.problem, BeatsControl):
        return f"list of arms that pass against {_names(result)[0][int(result.problem.control)]}"
    return (
        "front"
        if result.status is not None or isinstance(result.problem, ConstrainedParetoFront)
        else "answer"
    )


def _answer(result: "Result") -> str:
    """Such as `front, with a tolerance of 0.1: A, B`."""
    answer = result.answer if result.answer_names is None else result.answer_names
    shown = listed(list(map(str, answer))) if isinstance(answer, tuple) else str(answer)
    if result.epsilon is None:
        return f"{_noun(result)}: {shown}"
    each = [f"{epsilon:g} in {name}" for epsilon, name in zip(result.epsilon, _names(result)[1], strict=True)]
    tolerance = listed(each) if len(set(result.epsilon)) > 1 else f"{result.epsilon[0]:g}"
    return f"{_noun(result)}, with a tolerance of {tolerance}: {shown}"


def _print_tolerance(result: "Result") -> None:
    """What the means suggest of the answer's arms, and then what the answer claims of them."""
    if result.epsilon is None:
        return
    arms, _ = _names(result)
    if within := [arms[arm] for arm in result.within_tolerance]:
        say(f"Only within the tolerance, going by the means (this is not certified): {listed(within)}")
    if isinstance(result.answer, tuple):
        order = "every objective" if getattr(result.problem, "cone", None) is None else "the cone's order"
        say(f"The claim: no arm listed is beaten by the tolerance in {order}, and any other is dominated.")
    else:
        say("The claim: no arm beats it by more than the tolerance.")


def _guarantee(result: "Result") -> str:
    samples = counted(result.samples, "sample")
    if not result.proven and result.method is not None:
        return f"Settled after {samples}. The risk of an error is about {result.delta:g}."
    if result.notes and result.method is None:
        return f"Stopped after {samples}, but not certified, as the data refute the noise model."
    if not result.proven:
        return f"Stopped after {samples} by a heuristic rule, which does not bound the chance of an error."
    wrong = _noun(result).split()[0] if result.epsilon is None else "claim"
    return f"Certified after {samples}. The risk of a wrong {wrong} is at most {result.delta:g}."


def _print_progress(result: "Result", ends: bool) -> None:
    """What an unfinished run has settled, and what it still needs."""
    arms, _ = _names(result)
    if result.status is not None:
        inside = "on the front" if result.epsilon is None and _noun(result) == "front" else "as in"
        outside = "as dominated" if hasattr(result.problem, "cone") else "as out"
        for status, title in {"in": f"Settled {inside}", "out": f"Settled {outside}", "open": "Open"}.items():
            chosen = [arm for arm, its in zip(arms, result.status, strict=True) if its == status]
            say(f"{title} ({len(chosen)}): {listed(chosen, 12)}")
    if result.open:
        say("Hardest to show so far:")
    else:
        say("No claim is open now, but the next look must confirm it.")
    for claim in result.open[:_MOST_CLAIMS]:
        say(f"  {_by_name(str(claim), result)}")
    if result.rule != "once":
        ties = "" if ends else " at least, and no number will settle a true tie"
        say(f"Roughly {rounded(result.remaining)} more samples{ties}.")
    if result.spent != result.samples:
        say(f"They would cost roughly {figure(result.remaining_cost)}, after {result.spent:,.10g} spent.")
    if result.advice:
        say(_by_name(result.advice, result).replace("epsilon=", "--epsilon") + ".")
