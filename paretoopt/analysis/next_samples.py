"""A guess at the samples that the open claims still need. No guarantee rests on it."""

from __future__ import annotations

import numpy as np

from paretoopt.analysis.region import Region
from paretoopt.analysis.verdict import Verdict
from paretoopt.learning.differences import NO_RIVAL
from paretoopt_solvers.arrays import Floats, Ints

_USUAL_MULTIPLE = 4.0
"""A lead is settled at about so many standard errors."""


def demand(region: Region, verdict: Verdict, counts: Ints) -> Floats:
    """For each arm, the further samples that would bring its closest open comparison to a settled lead.

    No lead is taken to be below its standard error, so this is too low where arms are close.
    """
    arms = np.unique([arm for claim in verdict.open for arm in claim.arms]).astype(np.int64)
    arms = arms if len(arms) else np.arange(region.arms)
    growth = np.zeros(region.arms)
    growth[arms] = 2.0
    a = arms[verdict.rivals[arms] != NO_RIVAL]
    if len(a) and region.compared:
        b = verdict.rivals[a]
        gaps, errors = np.transpose([method.estimates(a, b) for method in region.compared], (1, 0, 2))
        with np.errstate(divide="ignore", invalid="ignore"):
            leads = np.nan_to_num(gaps / errors, posinf=1e9, neginf=-1e9)
        # An arm escapes its rival by its best score, and is dominated only once its best score trails.
        factors = (_USUAL_MULTIPLE / np.maximum(np.abs(leads.max(axis=0)), 1.0)) ** 2
        growth[a] = np.maximum(factors, 1.1)
        np.maximum.at(growth, b[np.isin(b, arms)], growth[a][np.isin(b, arms)])
    return np.ceil(counts * np.maximum(growth - 1, 0.0))
