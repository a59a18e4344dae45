"""The sentences in which a result is told."""

from collections.abc import Iterator

from paretoopt.inputs import mention
from paretoopt.learning.differences import NO_RIVAL
from paretoopt.learning.facts import Fact
from paretoopt.learning.result import Result
from paretoopt.problems import BeatsControl, ConstrainedParetoFront
from paretoopt.study.observations import labels
from paretoopt.text import counted, figure, listed, rounded

_MOST_CLAIMS = 5


def names_of(result: Result) -> tuple[list[str], list[str]]:
    """Of the arms and of the objectives."""
    return labels(result.arms or len(result.means)), labels(result.objectives or result.means.shape[1])


def arm_word(result: Result, arm: int) -> str:
    return result.arms[arm] if result.arms else f"arm {arm}"


def samples_of(result: Result, arm: int) -> str:
    """A count for each objective, if they are measured apart."""
    return " + ".join(f"{count:,}" for count in result.counts[arm].ravel())


def facts_about(result: Result, arm: int | None) -> list[Fact]:
    return [fact for fact in result.facts if arm is None or arm in fact.arms]


def status_words(result: Result) -> list[str]:
    """Where each arm stands, in the question's own words."""
    standing, problem = result._standing, result.problem
    words = dict(zip(("in", "out"), result._phrases.statuses, strict=True))
    special = {arm: "in, within tolerance" for arm in result.within_tolerance if standing[arm] == "in"}
    if isinstance(problem, BeatsControl):
        special[int(problem.control)] = "control"
    if isinstance(problem, ConstrainedParetoFront):
        if result.method is None:  # Only `analyze` says which of the two ways out an arm took.
            words["out"] = "out"
        else:
            alone = [arm for arm, rival in enumerate(result._differences.rivals) if rival == NO_RIVAL]
            special |= {arm: "infeasible" for arm in alone if standing[arm] == "out"}
    return [special.get(arm) or words.get(status, status) for arm, status in enumerate(standing)]


def verdict_lines(result: Result) -> Iterator[str]:
    """The answer, what is certified of it, and what was seen in the data."""
    if result.done or result.samples:
        opening = "" if result.done else f"{guarantee(result)} "
        yield f"{opening}{headline(result)}: {listed(answer_words(result))}"
        yield from claim_lines(result) if result.epsilon is not None else ()
        yield from [guarantee(result)] if result.done else _progress(result)
        yield from scope_lines(result) if is_about_its_pool(result) else ()
        yield from _savings(result)
    else:
        yield "Nothing has been observed yet."
    yield from advice_lines(result)
    yield from failure_lines(result)
    if result.method:
        yield result.method
    if result.notes:
        yield f"{notes_title(result)}:"
    yield from (f"  {note}" for note in result.notes)


def headline(result: Result) -> str:
    """Such as `The front on these 500 items, with a tolerance of 0.1`."""
    answer = result._phrases.answer
    guess = "So far, the" if answer.startswith("best") else "The best guess at the"
    title = f"{'The' if result.done else guess} {answer}"
    title += f" {result.scope}" if result.scope else ""
    if result.epsilon is None:
        return title
    each = [f"{e:g} in {name}" for e, name in zip(result.epsilon, names_of(result)[1], strict=True)]
    tolerance = listed(each) if len(set(result.epsilon)) > 1 else f"{result.epsilon[0]:g}"
    return f"{title}, with a tolerance of {tolerance}"


def answer_words(result: Result) -> list[str]:
    """Each arm of the answer or, for an answer of another kind, its parts."""
    answer = result.answer if result.answer_names is None else result.answer_names
    if isinstance(answer, frozenset):
        return sorted(map(str, answer))
    return list(map(str, answer)) if isinstance(answer, tuple) else [] if answer is None else [str(answer)]


def claim_lines(result: Result) -> Iterator[str]:
    """What the means suggest of the answer's arms, and then what the answer claims of them."""
    arms, _ = names_of(result)
    if within := [arms[arm] for arm in result.within_tolerance]:
        yield f"Only within the tolerance, going by the means (this is not certified): {listed(within)}"
    if result._phrases.claim:
        yield f"The claim{'' if result.done else ', not yet shown'}: {result._phrases.claim}."


def guarantee(result: Result) -> str:
    samples = counted(result.samples, "sample")
    if not result.done:
        return f"Not certified after {samples}."
    if not result.proven and result.method is not None:
        return f"Settled after {samples}. The risk of an error is about {result.delta:g}."
    if result.notes and result.method is None:
        return f"Stopped after {samples}, but not certified, as the data refute the noise model."
    if not result.proven:
        return f"Stopped after {samples} by a heuristic rule, which does not bound the chance of an error."
    return (
        f"Certified after {samples}. The risk of a wrong {result._phrases.noun} is at most {result.delta:g}."
    )


def is_about_its_pool(result: Result) -> bool:
    """Whether the verdict is that of a table of items, which at worst is run in full."""
    return result.full_samples is not None and "like these" not in (result.scope or "")


def scope_lines(result: Result) -> Iterator[str]:
    """What the scope means."""
    if is_about_its_pool(result):
        yield (
            "This is about these items as they were run, where a lead of one item counts. It proves nothing "
            "of other items, or of another run."
        )
    elif result.scope and "like these" in result.scope:
        yield f"The {result.scope.split()[1]} count as a random sample, and this is about all of their kind."


def _savings(result: Result) -> Iterator[str]:
    if result.reused:
        yield f"Known results gave {result.reused:,} of the samples, at no cost."
    if result.full_samples:
        paid, cost = result.samples - result.reused, ""
        if result._has_prices and result.full_cost:
            cost = f", at a cost of {figure(result.spent)} against {figure(result.full_cost)}"
        yield f"Ran {paid:,} of the {result.full_samples:,} samples that running everything takes{cost}."


def advice_lines(result: Result) -> Iterator[str]:
    if result.advice:
        advice = result.advice.replace("epsilon=,", "epsilon= (--epsilon),")
        if advice.startswith(("the ", "objective ")):  # A name keeps its own first letter.
            advice = advice[0].upper() + advice[1:]
        advice = _by_name(advice, result)
        yield advice.removesuffix(".") + "."


def failure_lines(result: Result) -> Iterator[str]:
    rows = zip(names_of(result)[0], result.failures, result.counts, strict=True)
    if failing := [f"{arm} ({failures:,} of {count.sum():,})" for arm, failures, count in rows if failures]:
        yield f"Failures, which took the values declared for them: {listed(failing)}"


def notes_title(result: Result) -> str:
    return "Notes" if result.method else "The data do not fit the noise model"


def hardest_claims(result: Result) -> list[str]:
    return [_by_name(str(claim), result) for claim in result.open[:_MOST_CLAIMS]]


def outlook_lines(result: Result) -> Iterator[str]:
    """What an unfinished run still needs."""
    if result.rule == "once" or not result.remaining:
        return
    ties = "" if is_about_its_pool(result) else " at least, and no number will settle a true tie"
    yield f"Roughly {rounded(result.remaining)} more samples{ties}."
    if result._has_prices:
        cost, spent = figure(result.remaining_cost), figure(result.spent, 6)
        yield f"They would cost roughly {cost}, after {spent} spent."


def _progress(result: Result) -> Iterator[str]:
    """What an unfinished run has settled, and what it has not."""
    arms, _ = names_of(result)
    if result.status is not None:
        inside, outside = result._phrases.groups
        titles = {
            "in": "Settled on the front" if inside == "on the front" else "Settled as in",
            "out": "Settled as dominated" if outside == "dominated" else "Settled as out",
            "open": "Open",
        }
        for status, title in titles.items():
            chosen = [arm for arm, its in zip(arms, result.status, strict=True) if its == status]
            yield f"{title} ({len(chosen)}): {listed(chosen, 12)}"
    yield (
        "Hardest to show so far:"
        if result.open
        else "No claim is open now, but the next look must confirm it."
    )
    yield from (f"  {claim}" for claim in hardest_claims(result))
    yield from outlook_lines(result)


def _by_name(sentence: str, result: Result) -> str:
    """Without the positions, which the command line never uses."""
    for k, name in enumerate(result.arms or ()):
        sentence = sentence.replace(mention("arm", k, result.arms), name)
    return sentence
