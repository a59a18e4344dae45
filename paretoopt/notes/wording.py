"""A finding as a note: where it is, what was seen, and what would mend it."""

from collections.abc import Sequence
from typing import NamedTuple

from paretoopt.inputs import Names
from paretoopt.notes.column import Finding

_MOST_ARMS = 3


class Spelling(NamedTuple):
    """One objective's noise model, as Python and the command write it."""

    argument: str
    flag: str


def gaussian(sigma: float) -> Spelling:
    return Spelling(f"Gaussian({sigma:.12g})", f"gaussian:{sigma:.12g}")


def bounded(low: str, high: str, *, clip: bool) -> Spelling:
    if clip:
        return Spelling(f"Bounded({low}, {high}, clip=True)", f"clipped:{low}:{high}")
    return Spelling(f"Bounded({low}, {high})", f"bounded:{low}:{high}")


UNKNOWN = Spelling("Gaussian('unknown')", "unknown")
BERNOULLI = Spelling("Bernoulli()", "bernoulli")
POISSON = Spelling("Poisson()", "poisson")
_CLIPPED = bounded("LOW", "HIGH", clip=True)

MODEL_FOR = {
    "binary": BERNOULLI,
    "discrete": bounded("LOW", "HIGH", clip=False),
    "constant": _CLIPPED,
    "tail": _CLIPPED,
    "spread": UNKNOWN,
    "dispersion": _CLIPPED,
}
"""The model that mends each kind of finding. No model mends the other kinds."""

_MENDS = {
    "binary": "that is not Gaussian, so use {noise}",
    "discrete": "that is not Gaussian, so use {noise}, with the least and the greatest possible outcome",
    "constant": "a rare outcome may be yet to come, so use {noise}, with limits that hold every outcome that "
    "matters, or give it a sigma of 0 if it is exact",
    "tail": "that is not Gaussian, so use {noise}, with limits that hold every outcome that matters",
    "spread": "the risk is then understated, so use {noise}",
    "dispersion": "that is not Poisson, so use {noise}, with limits that hold every outcome that matters",
    "repeats": "a copy is no new sample and no noise model mends that, so keep one row for each result",
    "trend": "no noise model mends drift, so unless the rows were only sorted by value, measure again after "
    "a warm-up, with the arms in random order",
    "autocorrelation": "no noise model mends that, so average each run of related rows into one row, or "
    "measure again with the arms in random order",
}


def spell_noise(models: Sequence[Spelling], objectives: Names) -> str:
    """The whole argument and the whole flag, for all objectives."""
    if len(set(models)) == 1:
        return f"noise={models[0].argument} (--noise {models[0].flag})"
    flags = [model.flag for model in models]
    if objectives and all(name.isidentifier() for name in objectives):  # No shell needs these quoted.
        flags = [f"{name}={flag}" for name, flag in zip(objectives, flags, strict=True)]
    return f"noise=[{', '.join(model.argument for model in models)}] (--noise {','.join(flags)})"


def _name(position: int, names: Names) -> str:
    return repr(names[position]) if names else str(position)


def seen(finding: Finding, objective: int, objectives: Names, arms: Names) -> str:
    """The start of a note: what was seen, and where. It names a few of the arms."""
    named = [_name(arm, arms) for arm in finding.arms[:_MOST_ARMS]]
    where = f"of arm {named[0]}" if named else "over all arms"
    text = f"Objective {_name(objective, objectives)} {where} {finding.seen}"
    if len(named) > 1:
        more = f" and {len(finding.arms) - len(named):,} more" * (len(finding.arms) > len(named))
        text += f" (likewise {'arms' if len(named) > 2 else 'arm'} {', '.join(named[1:])}{more})"
    return text


def sentence(finding: Finding, objective: int, objectives: Names, arms: Names, noise: str) -> str:
    """The note of a study. `noise` is what `spell_noise` returned."""
    return f"{seen(finding, objective, objectives, arms)}; {_MENDS[finding.kind].format(noise=noise)}."
