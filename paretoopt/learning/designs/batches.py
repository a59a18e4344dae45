"""Put a batch in an order that says nothing of its values, and hand it out block by block."""

import zlib

import numpy as np

from paretoopt.learning.observations import Observations
from paretoopt_solvers.arrays import Floats, Ints


class Batch:
    """A stack of rows for each arm. Only their numbers may be read before they are taken."""

    def __init__(self, told: Observations, size: int, seed: int, samples: int) -> None:
        """The order is random, and independent for each arm and batch: `samples` is how many came before.

        It starts from a sorted order, so it does not depend on the order in which the rows were told.
        """
        arms, values, _ = told
        in_order = _lexsort(*(values + 0.0).T, arms)
        stream = np.random.default_rng([seed, samples, _checksum(values[in_order])])
        shuffled = in_order[_lexsort(stream.random(len(arms)), arms[in_order])]
        self._values = values[shuffled]
        self.left = np.bincount(arms, minlength=size)
        """The rows of each arm that have not been taken."""
        self._ends = np.cumsum(self.left)

    def take(self, counts: Ints) -> Observations:
        """The next rows of each arm, as many as asked for or as are left."""
        counts = np.clip(counts, 0, self.left)
        arms = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(arms)) + (self._ends - self.left - np.cumsum(counts) + counts)[arms]
        self.left = self.left - counts
        return Observations(arms, self._values[rows])


def _lexsort(*keys: np.ndarray) -> Ints:
    """`np.lexsort`, a key at a time. In one call, millions of rows would keep Ctrl-C waiting for seconds."""
    order = np.arange(len(keys[0]))
    for key in keys:
        order = order[key[order].argsort(kind="stable")]
    return order


def _checksum(values: Floats) -> int:
    """A number that differs from one set of data to the next, but not with their units or last digits.

    Without it, one seed would put the same ranks first in all batches of a size, and some seeds would be
    wrong on nearly all data.
    """
    spans = np.ptp(values, axis=0)
    places = (values - values.min(axis=0)) / np.where(spans > 0, spans, 1.0)
    return zlib.crc32(np.rint(places * 2**16).astype("<i4").tobytes())
