"""Why an arm is in, out or open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paretoopt.learning.differences import NO_RIVAL
from paretoopt.learning.phrases import Phrases
from paretoopt.learning.result import Result
from paretoopt.problems import BeatsControl, ConstrainedParetoFront, FeasibleBestArm, ParetoSubset
from paretoopt.reports.leads import lead_sentences
from paretoopt.reports.words import arm_word


class Reason(NamedTuple):
    sentence: str
    """The comparison that settled the arm, or that keeps it open; empty if there is none."""
    leads: list[tuple[str, str]]
    """For each objective, its name and who leads in that comparison, with the interval."""
    facts: list[str]
    """The first few facts about the arm: those about it alone, then those of that comparison."""
    more_facts: int


def reasons(result: Result, arms: Sequence[int], most_facts: int) -> list[Reason]:
    rivals = result._differences.rivals
    compared = np.array([arm for arm in arms if rivals[arm] != NO_RIVAL and _is_compared(result, arm)], int)
    leads = dict(
        zip(compared.tolist(), lead_sentences(result, compared, rivals[compared], False), strict=True)
    )
    each = []
    for arm in arms:
        rival = int(rivals[arm])
        facts = sorted(result._grounds.about[arm], key=lambda f: (len(f.arms), rival not in f.arms))
        sentence = _sentence(result, arm, rival) if arm in leads else ""
        shown = list(map(str, facts[:most_facts]))
        each.append(Reason(sentence, leads.get(arm, []), shown, len(facts) - len(shown)))
    return each


def _is_compared(result: Result, arm: int) -> bool:
    """Not if it is retired, or out on its own account. In a user's own question, only if a fact does so."""
    grounds, standing = result._grounds, result._standing[arm]
    if grounds.rivals(arm):
        return True
    alone = standing == "out" and any(fact.terms and len(fact.arms) == 1 for fact in grounds.about[arm])
    return not (alone or standing == "retired" or result._phrases == Phrases())


def _sentence(result: Result, arm: int, rival: int) -> str:
    """A comparison is told as a finding only where the arm's status and its facts give it."""
    name, named, problem = arm_word(result, rival), result._grounds.rivals(arm), result.problem
    if isinstance(problem, BeatsControl):
        named = [rival]
    indirect = isinstance(problem, FeasibleBestArm | ParetoSubset) or (
        isinstance(problem, ConstrainedParetoFront) and result.method is None
    )
    if result.status is None or rival not in named or indirect:
        return f"Its closest comparison is with {name}."
    because = result._phrases.because[not result._members[arm]].format(name)
    if result.status[arm] == "open":
        return f"Still to be shown: {because}."
    return f"The closest call: {because}." if len(named) > 1 else f"Shown: {because}."
