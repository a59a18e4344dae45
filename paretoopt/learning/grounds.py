"""What a result's facts and open claims say of each arm, and of each pair of arms."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from paretoopt.learning.facts import Fact
from paretoopt_solvers.arrays import Floats


class Grounds:
    """An index of the facts, for the question of why an arm is in or out."""

    def __init__(
        self,
        facts: Sequence[Fact],
        claims: Iterable[tuple[int, ...]],
        standing: Sequence[str],
        signs: Floats | None,
    ) -> None:
        """`claims` has the arms of each open claim, and `signs` is −1 where lower is better."""
        self.about: defaultdict[int, list[Fact]] = defaultdict(list)
        """The facts that speak of each arm."""
        self._standing = standing
        self._above: set[tuple[int, int, int]] = set()
        self._rivals: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._claimed = {arms[0]: [arms[1]] for arms in claims if len(arms) == 2}
        for fact in facts:
            for arm in fact.arms:
                self.about[arm].append(fact)
            if len(fact.arms) == 2 and (terms := fact.terms or (fact.options and fact.options[0].terms)):
                first, second = fact.arms
                lead = sum(a * (1 if signs is None else signs[c]) for k, c, a in terms if k == first)
                ahead, behind = (first, second) if lead > 0 else (second, first)
                if standing[ahead] == "in":
                    self._rivals[ahead][behind] += 1
                if standing[behind] == "out":
                    self._rivals[behind][ahead] += 1
            if len(fact.terms) == 2 and fact.bound >= 0:
                (upper, c, up), (lower, other, down) = sorted(fact.terms, key=lambda term: -term[2])
                if c == other and up == -down:
                    self._above.add((upper, lower, c))

    def rivals(self, arm: int) -> list[int]:
        """The arms on which an arm's place rests; none if the facts and the claims name none.

        An open arm has the rival of its claim. One that is out has those that are shown to lead it in the
        most ways, and one that is in those that it is shown to lead in the fewest.
        """
        counts = self._rivals[arm]
        ways = (max if self._standing[arm] == "out" else min)(counts.values(), default=0)
        return self._claimed.get(arm) or [rival for rival, count in counts.items() if count == ways]

    def shows(self, a: int, b: int, objective: int, gap: float) -> bool:
        """Whether a fact certifies the sign of `gap`, which estimates the mean of a less that of b."""
        return (gap > 0 and (a, b, objective) in self._above) or (
            gap < 0 and (b, a, objective) in self._above
        )
