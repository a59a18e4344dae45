"""Clocks for the parts that time. A time is processor time, unless its figure says "by the clock"."""

import time

import numpy as np


class Seconds:
    """The time of one piece of work, in each of its repeats."""

    def __init__(self, repeats):
        self.repeats = np.atleast_1d(repeats)
        self.median = float(np.median(repeats))

    def __str__(self):
        size = abs(self.median)
        unit, name = (1, "s") if size >= 1 else (1e-3, "ms") if size >= 1e-3 else (1e-6, "µs")
        return f"{float(format(self.median / unit, '.3g')):,g} {name}"

    def over(self, other):
        """The median ratio over pairs of repeats, with its 10% and 90% points if there are several."""
        ratios = np.divide.outer(self.repeats, other.repeats)
        low, middle, high = np.percentile(ratios, [10, 50, 90])
        digits = 0 if middle >= 100 else 1 if middle >= 2 else 2
        spread = f" ({low:,.{digits}f} to {high:,.{digits}f})" if ratios.size > 1 else ""
        return f"{middle:,.{digits}f}{spread} times"


def beside(name, theirs, ours):
    """The remark on a slower way to do the same work."""
    return f"{name}: {theirs}, {theirs.over(ours)} as long"


def timed(function, *arguments, clock=time.process_time, **settings):
    """The seconds that a call takes, and its result."""
    start = clock()
    result = function(*arguments, **settings)
    return clock() - start, result


def repeated(repeats, function, *arguments, **settings):
    return Seconds([timed(function, *arguments, **settings)[0] for _ in range(repeats)])


def nearby(means, count, jitter=0.002, weights=1.0):
    """Means and weights for an oracle, which change from call to call."""
    rng = np.random.default_rng(0)
    return [
        (means + jitter * rng.normal(size=means.shape), weights * rng.uniform(0.5, 1.5, len(means)))
        for _ in range(count)
    ]


def time_calls(options, oracle, inputs, seconds=0.3):
    """The time of a call and the values. A repeat is a pass over the inputs, and the first is not timed."""
    values = np.array([oracle(*given).value for given in inputs])
    passes, end = [], time.process_time() + seconds * options.scale
    while not passes or time.process_time() < end:
        start = time.process_time()
        for given in inputs:
            oracle(*given)
        passes.append((time.process_time() - start) / len(inputs))
    return Seconds(passes), values


def time_slow(options, value_of, inputs, expected, seconds=1.0):
    """The time of a slow oracle, which must give the expected values. A repeat is one input."""
    calls = []
    for given, value in zip(inputs, expected, strict=True):
        spent, found = timed(value_of, *given)
        np.testing.assert_allclose(found, value, rtol=1e-6)
        calls.append(spent)
        if sum(calls) > seconds * options.scale:
            break
    return Seconds(calls)


def time_backend(options, oracle, inputs, expected):
    """`time_slow` for an `Oracle`, once it has made its first call."""
    oracle(*inputs[0])
    return time_slow(options, lambda *given: oracle(*given).value, inputs, expected)
