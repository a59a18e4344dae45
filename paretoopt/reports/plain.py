"""A result as plain text."""

from paretoopt.learning.result import Result
from paretoopt.reports.leads import differences_text
from paretoopt.reports.words import (
    facts_about,
    failure_lines,
    names_of,
    samples_of,
    status_words,
    verdict_lines,
)
from paretoopt.text import format_for, joined, tabulated


def as_text(result: Result, *, intervals: bool = True) -> str:
    """A result as `print` shows it: a row for each arm, the differences from `analyze`, and last the verdict.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> print(po.reports.as_text(result, intervals=False).split("\\n\\n")[0])
        arm  status     samples  share  gain
        ---  ---------  -------  -----  ----
        old  dominated        1  50.0%  0.00
        new  front            1  50.0%  1.00
    """
    differences = differences_text(result) if result.method else ""
    return "\n\n".join(filter(None, [_arms(result, intervals), differences, verdict(result)]))


def verdict(result: Result) -> str:
    """The answer, what is certified of it, what is still open, and what was seen in the data.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> print(po.reports.verdict(result).splitlines()[0])
        The front: new
    """
    return joined(verdict_lines(result))


def failures(result: Result) -> str:
    """The verdict's line on the calls that failed; empty if none did.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> po.reports.failures(result)
        ''
    """
    return joined(failure_lines(result))


def explanation(result: Result, arm: int | None = None) -> str:
    """The facts about the arm in this position, or all of them.

    Examples:
        >>> result = po.identify(lambda arm: [arm], ["old", "new"], ["gain"], noise=po.Gaussian(0))
        >>> print(po.reports.explanation(result, 0))
        Certified about old:
          the mean gain of new is above that of old
    """
    facts, about = facts_about(result, arm), "" if arm is None else f" about {names_of(result)[0][arm]}"
    title = f"Certified{about}:" if facts else f"Nothing is certified{about}."
    return joined([title, *(f"  {fact}" for fact in facts)])


def _arms(result: Result, intervals: bool) -> str:
    arms, objectives = names_of(result)
    columns = [("arm", arms)]
    if result.status is not None:
        columns.append(("status", status_words(result)))
    left = len(columns)
    counts = result.counts.reshape(len(arms), -1)
    columns.append(("samples", [samples_of(result, arm) for arm in range(len(arms))]))
    columns.append(("share", [f"{count / max(counts.sum(), 1):.1%}" for count in counts.sum(axis=1)]))
    for c, name in enumerate(objectives):
        show = format_for(result.means[:, c])
        columns.append((name, [show(mean) for mean in result.means[:, c]]))
        if intervals:
            ends = zip(result.low[:, c], result.high[:, c], strict=True)
            columns.append(("interval", [f"{show(a)} to {show(b)}" for a, b in ends]))
    return tabulated(columns, left)
