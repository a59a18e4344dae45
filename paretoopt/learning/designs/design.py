"""What the accounts rule asks of a way of sampling."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from paretoopt.learning.accounts.bets import Block, Offer, Outcomes
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Observations, Pair
from paretoopt.learning.protocols import Part
from paretoopt.learning.settings import Settings
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Bools, Floats, Ints

OpenBlock = Callable[[Floats], Block | None]
"""The rule's steps 4 and 5: bet on a block of about these counts, and draw it. None if the run is done."""


class Design(Part, ABC):
    """The guarantee needs one thing of a design: given all that came before a block, the residuals of its
    units are independent, and the sum of their means is the true gap less the predicted one."""

    whole = True
    """Whether a block has a whole number of results of each arm. If not, its counts are only expected."""

    def __init__(self, settings: Settings, asks: Asks, spending: Spending) -> None:
        self.settings, self.asks, self.spending = settings, asks, spending
        self.noise = settings.noise
        """The model as the bets may use it."""
        self._covariances = np.empty((0, 0, 0))
        self._owed = np.zeros(settings.sources.actions)
        """What rounding has kept from each action so far."""

    @property
    def _prices(self) -> Floats:
        """Of a result of each source, the least being 1."""
        return self.spending.source_prices / self.spending.source_prices.min()

    def evened(self, counts: Floats, needed: Bools) -> Floats:
        """The sampler's wishes, moved towards what lets the `needed` arms be compared best."""
        return counts

    def visible(self, statistics: ArmStatistics) -> ArmStatistics:
        """The statistics of the results that the policy may read."""
        return statistics

    @abstractmethod
    def estimates(self, statistics: ArmStatistics) -> Estimates | None:
        """What the descent goes by; None while it cannot tell which rows are able to move."""

    def as_estimates(self, counts: Ints, means: Floats, variances: Floats) -> Estimates:
        return Estimates(counts, means, variances, self._covariances, self.noise.independent, self._prices)

    def is_complete(self) -> bool:
        """Whether every result that there is has been told."""
        return False

    def is_exhausted(self) -> bool:
        """Whether the items that stand for others have all been used."""
        return False

    def for_ties(self, statistics: ArmStatistics) -> ArmStatistics | None:
        """The statistics in which to look for signs of a tie; None if a tie does no harm."""
        return statistics

    def limits(self) -> tuple[Floats, Floats] | None:
        """K×d bounds that hold the means for certain, if the results can narrow them."""
        return None

    def left(self, statistics: ArmStatistics) -> Floats:
        """How many more plays of each action could be asked for."""
        return np.where(self.settings.playable, np.inf, 0.0)

    @abstractmethod
    def ask(self, counts: Floats, open_block: OpenBlock) -> None:
        """Plan the asks for about so many plays of each action."""

    def admit(
        self, told: Observations, together: bool, statistics: ArmStatistics, open_block: OpenBlock | None
    ) -> Iterator[Observations]:
        """Hand on new results in parts. Each part is recorded before the next is made.

        Without `open_block`, a result that fits no block is passed over.
        """
        yield told

    @abstractmethod
    def record(self, told: Observations) -> bool:
        """Take results, and say whether they call for a look at once."""

    def has_block_waiting(self) -> bool:
        """Whether the next block's results have begun to come, though it has not been planned."""
        return False

    @abstractmethod
    def offer(self, counts: Floats, terms: Terms, estimates: Estimates) -> Offer:
        """How the rows could be bet on in a block of these counts. It draws nothing."""

    @abstractmethod
    def draw(self, counts: Floats, centres: Floats | None) -> Block:
        """Name the block's results. `centres` are those of the offer, or None if there are no bets."""

    @abstractmethod
    def outcomes(self, blocks: Sequence[Block], earlier: Sequence[Floats]) -> list[Outcomes]:
        """What has come of all the open blocks, given their values as of the last call."""

    def owed(self, blocks: Sequence[Block]) -> list[Pair]:
        """The results of these blocks that are missing, and that only one particular ask can bring."""
        return []

    def intervals(self, statistics: ArmStatistics) -> Intervals | None:
        """None if those of independent samples hold."""
        return None

    def take_over(self, earlier: Design) -> None:
        """Go on from the design of the same arms, or of all but the last."""
        self.extend(earlier)

    def _rounded(self, counts: Floats) -> Ints:
        """Whole counts, of which one is positive. What is rounded off is made up for in later blocks."""
        wanted = (counts + self._owed) * (counts > 0)
        whole = np.maximum(np.rint(wanted), counts >= 1)
        if not whole.any():
            whole[np.where(counts > 0, wanted, -np.inf).argmax()] = 1
        self._owed[:] = np.maximum(wanted - whole, -0.5)
        return whole.astype(np.int64)
