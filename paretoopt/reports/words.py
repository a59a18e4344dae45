"""The sentences in which a result is told."""

from collections.abc import Iterator, Sequence

from paretoopt.inputs import mention
from paretoopt.learning.facts import Fact
from paretoopt.learning.result import Result
from paretoopt.problems import BeatsControl, ConstrainedParetoFront, TopM
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.study.observations import labels
from paretoopt.text import counted, figure, listed, rounded

_MOST_CLAIMS = 5


def names_of(result: Result) -> tuple[list[str], list[str]]:
    """Of the arms and of the objectives."""
    return labels(result.arms or len(result.means)), labels(result.objectives or result.means.shape[1])


def facts_about(result: Result, arm: int | None) -> list[Fact]:
    return [fact for fact in result.facts if arm is None or arm in fact.arms]


def status_words(result: Result, statuses: Sequence[str]) -> list[str]:
    """With a tolerance, no arm is certified to be on the front itself."""
    words = {"in": "front" if result.epsilon is None else "in", "out": "dominated", "open": "open"}
    words["retired"] = "retired"
    if _noun(result) == "answer":
        words |= {"in": "in", "out": "out"}
    elif _noun(result) != "front":
        words |= {"in": "passes", "out": "fails"}
    elif result.method is None and isinstance(result.problem, ConstrainedParetoFront):
        words["out"] = "out"
    special = {arm: "in, within tolerance" for arm in result.within_tolerance if statuses[arm] == "in"}
    if (
        result.method is not None and _noun(result) != "answer"
    ):  # An arm that is out on its own account has no rival.
        alone = [
            arm
            for arm, rival in enumerate(result._differences.rivals)
            if rival < 0 and statuses[arm] == "out"
        ]
        special |= dict.fromkeys(alone, "infeasible" if _noun(result) == "front" else "control")
    return [special.get(arm, words[status]) for arm, status in enumerate(statuses)]


def _by_name(sentence: str, result: Result) -> str:
    """Without the positions, which the command line never uses."""
    for k, name in enumerate(result.arms or ()):
        sentence = sentence.replace(mention("arm", k, result.arms), name)
    return sentence


def verdict_lines(result: Result) -> Iterator[str]:
    """The answer, what is certified of it, and what was seen in the data."""
    if result.done:
        yield f"The {_answer(result)}"
        yield from _tolerance(result)
        yield _guarantee(result)
    elif result.samples:
        samples = counted(result.samples, "sample")
        yield f"Not certified after {samples}. The best guess at the {_answer(result)}"
        yield from _tolerance(result)
        yield from _progress(result)
    else:
        yield "Nothing has been observed yet."
    yield from failure_lines(result)
    if result.method:
        yield result.method
    if result.notes:
        yield "Notes:" if result.method else "The data do not fit the noise model:"
    for note in result.notes:
        yield f"  {note}"


def failure_lines(result: Result) -> Iterator[str]:
    rows = zip(names_of(result)[0], result.failures, result.counts, strict=True)
    if failing := [f"{arm} ({failures:,} of {count:,})" for arm, failures, count in rows if failures]:
        yield f"Failures, which took the values declared for them: {listed(failing)}"


def _noun(result: Result) -> str:
    if isinstance(result.problem, BeatsControl):
        return f"list of arms that pass against {names_of(result)[0][int(result.problem.control)]}"
    return "front" if isinstance(result.problem, ParetoFront | ConstrainedParetoFront) else "answer"


def _answer(result: Result) -> str:
    """Such as `front, with a tolerance of 0.1: A, B`."""
    answer = result.answer if result.answer_names is None else result.answer_names
    shown = listed(list(map(str, answer))) if isinstance(answer, tuple) else str(answer)
    if result.epsilon is None:
        return f"{_noun(result)}: {shown}"
    each = [
        f"{epsilon:g} in {name}" for epsilon, name in zip(result.epsilon, names_of(result)[1], strict=True)
    ]
    tolerance = listed(each) if len(set(result.epsilon)) > 1 else f"{result.epsilon[0]:g}"
    return f"{_noun(result)}, with a tolerance of {tolerance}: {shown}"


def _tolerance(result: Result) -> Iterator[str]:
    """What the means suggest of the answer's arms, and then what the answer claims of them."""
    if result.epsilon is None:
        return
    arms, _ = names_of(result)
    if within := [arms[arm] for arm in result.within_tolerance]:
        yield f"Only within the tolerance, going by the means (this is not certified): {listed(within)}"
    if isinstance(result.problem, TopM):
        yield "The claim: no other arm beats one of these by more than the tolerance."
    elif isinstance(result.answer, tuple):
        order = "every objective" if getattr(result.problem, "cone", None) is None else "the cone's order"
        yield f"The claim: no arm listed is beaten by the tolerance in {order}, and any other is dominated."
    else:
        yield "The claim: no arm beats it by more than the tolerance."


def _guarantee(result: Result) -> str:
    samples = counted(result.samples, "sample")
    if not result.proven and result.method is not None:
        return f"Settled after {samples}. The risk of an error is about {result.delta:g}."
    if result.notes and result.method is None:
        return f"Stopped after {samples}, but not certified, as the data refute the noise model."
    if not result.proven:
        return f"Stopped after {samples} by a heuristic rule, which does not bound the chance of an error."
    wrong = _noun(result).split()[0] if result.epsilon is None else "claim"
    return f"Certified after {samples}. The risk of a wrong {wrong} is at most {result.delta:g}."


def _progress(result: Result) -> Iterator[str]:
    """What an unfinished run has settled, and what it still needs."""
    arms, _ = names_of(result)
    if result.status is not None:
        inside = "on the front" if result.epsilon is None and _noun(result) == "front" else "as in"
        outside = "as dominated" if hasattr(result.problem, "cone") else "as out"
        for status, title in {"in": f"Settled {inside}", "out": f"Settled {outside}", "open": "Open"}.items():
            chosen = [arm for arm, its in zip(arms, result.status, strict=True) if its == status]
            yield f"{title} ({len(chosen)}): {listed(chosen, 12)}"
    if result.open:
        yield "Hardest to show so far:"
    else:
        yield "No claim is open now, but the next look must confirm it."
    for claim in result.open[:_MOST_CLAIMS]:
        yield f"  {_by_name(str(claim), result)}"
    if result.rule != "once":
        ties = "" if result.full_samples else " at least, and no number will settle a true tie"
        yield f"Roughly {rounded(result.remaining)} more samples{ties}."
    if result.spent != result.samples:
        yield f"They would cost roughly {figure(result.remaining_cost)}, after {result.spent:,.10g} spent."
    if result.advice:
        yield _by_name(result.advice, result).replace("epsilon=", "epsilon= (--epsilon)") + "."
