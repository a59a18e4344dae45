"""What a part of the benchmarks is, and how its figures are shown.

A part is a function of the command's options, listed in `parts.py`. Its docstring is its title. It yields
figures, each a name, its values and, if need be, a remark. The values are one of these:

- a number, or one for each run, shown as a mean ± the half-width of its 95% interval;
- a boolean for each run, shown as a share with its exact 95% interval;
- `Seconds`, shown as a median.

If `options.as_release` is true, version 0.1.0 is running the part. Its figures are matched to ours by name.
"""

import sys

import numpy as np
from scipy.special import betaincinv

from timing import Seconds


class Missing(Exception):
    """A part cannot run without something that it was not given. That is no failure."""


def scaled(options, runs):
    return max(2, round(runs * options.scale))


def data(options, name):
    """The path of a table that is not shipped."""
    if options.data is None or not (options.data / name).is_file():
        raise Missing(f"{name} in --data")
    return options.data / name


def peer(options, name):
    """The path of a peer's checkout, or of a file in it. If it is not there, say so and return None."""
    if options.peers is not None and (options.peers / name).exists():
        return options.peers / name
    say(options.part, f"{name} is not in --peers, so it is not run")
    return None


def say(part, text):
    """Print a line in one write, and under its part's name, since several parts may run at once."""
    sys.stdout.write(f"{part:27} {text}".rstrip() + "\n")
    sys.stdout.flush()


def wrong_in(wrong):
    return f"wrong in {np.sum(wrong)} of {len(wrong):,}"


def centre(values):
    return values.median if isinstance(values, Seconds) else float(np.mean(values))


def shown(values):
    if isinstance(values, Seconds):
        return str(values)
    values = np.atleast_1d(values)
    if values.dtype == bool:
        return _share(values.sum(), len(values))
    if values.shape == (1,) and values.dtype.kind == "i":
        return f"{values[0]:,}"
    digits = 0 if values.mean() >= 100 else 1 if values.mean() >= 10 else 3
    radius = f" ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:,.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():,.{digits}f}{radius}"


def _share(count, runs):
    """With the interval of Clopper and Pearson."""
    low = betaincinv(count, runs - count + 1, 0.025) if count > 0 else 0
    high = betaincinv(count + 1, runs - count, 0.975) if count < runs else 1
    return f"{count / runs:.1%} ({low:.1%} to {high:.1%}) of {runs:,}"
