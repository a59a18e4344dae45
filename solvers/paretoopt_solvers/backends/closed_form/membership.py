"""Which arms are on the front. Equal arms do not dominate each other."""

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

LONG_FRONT = 32
"""In two objectives, sorting is the faster way once the front has grown to this many arms."""


@jit_inline
def compare(means: Floats, sign: Floats, a: int, b: int) -> int:
    """1 if arm a dominates arm b, −1 if b dominates a, and else 0."""
    ahead = behind = False
    for c in range(len(sign)):
        lead = sign[c] * (means[a, c] - means[b, c])
        ahead |= lead > 0
        behind |= lead < 0
    return int(ahead) - int(behind)


@jit
def mark_front(means: Floats, sign: Floats, member: Bools) -> None:
    """Fill `member`, in O(K·p·d) time by keeping the front of the arms seen so far."""
    front = np.empty(len(means), np.int64)
    size = work = 0
    for arm in range(len(means)):
        member[arm] = True
        n = 0
        while n < size:
            rival = front[n]
            outcome = compare(means, sign, arm, rival)
            if outcome < 0:
                member[arm] = False
                front[n], front[0] = front[0], rival  # It is likely to dominate the next arm too.
                break
            if outcome > 0:
                member[rival] = False
                size -= 1
                front[n] = front[size]
            else:
                n += 1
        work = heed_signals(work + n * len(sign))
        if member[arm]:
            front[size] = arm
            size += 1
        if size > LONG_FRONT and len(sign) == 2:
            _mark_staircase(means, sign, member)
            return


@jit_helper
def _mark_staircase(means: Floats, sign: Floats, member: Bools) -> None:
    """In descending order, an arm is dominated if and only if the last front arm before it dominates it."""
    arms = np.arange(len(means))
    sort_by(means, sign, arms)
    last = arms[-1]
    for n in range(len(arms) - 1, -1, -1):
        member[arms[n]] = compare(means, sign, last, arms[n]) <= 0
        if member[arms[n]]:
            last = arms[n]


@jit_helper
def sort_by(means: Floats, sign: Floats, arms: Ints) -> None:
    """Sort arms from worst to best in objective 0 and, where that ties, in objective 1.

    It is a merge sort, because `np.lexsort` does not compile and `np.argsort` takes seconds to.
    """
    size = len(arms)
    spare = np.empty(size, np.int64)
    width = 1
    while width < size:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for n in range(start, end):
                take_left = right == end
                if left < middle and right < end:
                    a, b = arms[left], arms[right]
                    c = 0 if means[a, 0] != means[b, 0] else 1
                    take_left = sign[c] * (means[a, c] - means[b, c]) <= 0
                if take_left:
                    spare[n] = arms[left]
                    left += 1
                else:
                    spare[n] = arms[right]
                    right += 1
        for n in range(size):
            arms[n] = spare[n]
        width *= 2
        heed_signals(8 * size)
