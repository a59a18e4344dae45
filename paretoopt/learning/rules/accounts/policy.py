"""The constants that say what to bet on. They decide how soon a run ends, and never whether it is right.

They were chosen on random instances. They are part of the rule: a change needs a new number in its name.
"""

from typing import NamedTuple


class Policy(NamedTuple):
    block: float = 0.02
    """The share by which a block raises the samples."""
    focus: float = 0.5
    """A row's part of a block goes with this power of the samples that it still needs."""
    hope: float = 2.5
    """In guessing what a row needs, a gap of 0 is taken as √hope/2 standard errors."""
    bet_hope: float = 0.25
    """The same, in sizing a bet."""
    first_wealth: float = 0.05
    """The wealth that an account with less is expected to get from the reserve."""
    margin: float = 0.5
    """Added to the logarithm of the wealth that a row still needs, so that it does not creep up on it."""
    overfit: float = 1.5
    """What each further row adds by chance to a combination's squared gap, in squared standard errors."""
    piece_price: float = 1.25
    """A combination of rows is backed only if it looks this many times cheaper than the best of them."""
    importance: float = 0.7
    """A row's money goes with this power of the samples that it will cost."""
    rich: float = 2.0
    """An account that has this many times its money gets half of it."""
    floor: float = 0.7
    """After t samples, the reserve that is held back is this over 1 + ln(t/K)."""
    design_steps: float = 3.0
    """Under a domain's equalities, a block looks this many steps ahead towards the optimal design."""
    span: float = 0.05
    """A bet on forecast counts lasts until each of its arms has had this share of its samples again, ..."""
    span_samples: float = 9.0
    """... or this many."""
    patience: int = 2
    """After this many blocks that were not as planned, money goes to the evidence after the pilot."""
    to_pilot: float = 0.9
    """The share of the reserve that then goes."""
    rows_per_sample: int = 12
    """A block is repeated as often as it fits into one sample for this many wanted rows, ..."""
    long_block: float = 0.3
    """... and into this share of the samples."""


POLICY = Policy()
