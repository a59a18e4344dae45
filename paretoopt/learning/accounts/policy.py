"""The constants that say what to sample and bet. They decide how soon a run ends, not whether it is right.

They were chosen on random instances. Any of them may change between two releases, even for an open study.
"""

from dataclasses import dataclass

# The descent's kernels read these.
HOPE = 2.5
"""In guessing what a row needs, a gap of 0 is taken as √HOPE/2 standard errors."""
FIRST_WEALTH = 0.05
"""The wealth that an account with less is expected to get from the reserve."""
MARGIN = 0.5
"""Added to the logarithm of the wealth that a row still needs, so that it does not creep up on it."""
OVERFIT = 1.5
"""What each further row adds by chance to a combination's squared gap, in squared standard errors."""
PIECE_PRICE = 1.25
"""A combination of rows is backed only if it looks this many times cheaper than the best of them."""


@dataclass
class Policy:
    least_block: float = 0.02
    """A block raises the samples by at least this share, ..."""
    most_block: float = 0.15
    """... by at most this one, ..."""
    to_end: float = 0.04
    """... and else by this share of what the run still seems to need."""
    longest_block: int = 2**15
    """Blocks grow no further than this, so a long run needs no more memory than a short one."""
    ahead: float = 0.125
    """A block is at least this share of the asks that are pending."""
    blind: int = 8
    """An arm with no result is bet on once this many of its asks are pending, lest they all prove nothing."""
    rows_per_sample: int = 12
    """Each wanted row is work, so a block has a sample for this many, ..."""
    long_block: float = 0.3
    """... up to this share of the samples."""
    most_escapes: int = 2**17
    """A front of p arms needs p·(p − 1) escapes. No more than this many are backed at a time, ..."""
    most_terms: int = 2**23
    """... nor more than could have this many terms."""
    focus: float = 0.65
    """A row's part of a block goes with this power of the samples that it still needs."""
    wait: float = 1.5
    """A row whose need the pending asks cover 1/wait times gets half of its part."""
    evenness: float = 0.4
    """On endless items, how far a block moves from the sampler's shares towards equal counts."""
    rounds: int = 2
    """How often the plan adjusts the rows' prices."""
    bet_hope: float = 0.5
    """Like `HOPE`, in sizing a stake."""
    importance: float = 0.9
    """A row's credit goes with this power of the samples that it will cost."""
    rich: float = 2.0
    """An account that has this many times its credit gets half of it."""
    promising: float = 0.7
    """A row that looks false by this many standard errors gets half of its credit, ..."""
    steep: float = 0.85
    """... and this is the slope of the tanh by which others get more or less."""
    lent: float = 0.9
    """The share of the reserve that is lent at a time, ..."""
    low_reserve: float = 0.3
    """... while it is above this."""
    design_steps: float = 3.0
    """Under a domain's equalities, a block looks this many steps ahead towards the optimal design."""
    unasked_block: float = 0.08
    """The share of the samples in a block of tells that nobody asked for."""
    backlog: float = 0.3
    """Such a block leaves out this share of the samples that an arm still owes to earlier blocks."""
    patience: int = 4
    """A result is taken for lost once this many times the asks then outstanding have been told."""
    doubt: float = 0.4
    """Under a budget, a row that is z standard errors from its bound has the weight exp(−doubt·z²)."""
    haste: float = 0.7
    """The doubt grows with this power of the budget over what is left of it."""


POLICY = Policy()
