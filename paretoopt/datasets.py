"""Published figures to try the library on."""

from dataclasses import dataclass

import numpy as np

from paretoopt.noise.models import Gaussian
from paretoopt_solvers.arrays import Floats

__all__ = ["covboost"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """K×d true means, the noise around them, and the names of the arms and the objectives."""

    means: Floats
    noise: Gaussian
    arms: tuple[str, ...]
    objectives: tuple[str, ...]


_BOOSTERS = ("ChAd", "NVX", "NVX half", "BNT", "BNT half", "VLA", "VLA half", "Ad26", "m1273", "CVn")
_GEOMETRIC_MEANS = {
    "BNT/BNT": (
        (13424, 10862, 8550, 27242, 23082, 4204, 3721, 17079, 33768, 7613),
        (950, 766, 606, 1789, 1339, 289, 234, 1441, 2019, 487),
        (95.8, 56.6, 35.3, 83.8, 78.4, 33.5, 38.1, 111.0, 112.0, 46.7),
    ),
    "ChAd/ChAd": (
        (2457, 6975, 4634, 20517, 16045, 1835, 1430, 5517, 31111, 3996),
        (193, 727, 470, 1621, 1344, 202, 147, 563, 2368, 373),
        (53.0, 113.7, 98.4, 115.5, 135.9, 52.2, 55.5, 106.0, 148.9, 47.8),
    ),
}
_VARIANCES = (0.70437039, 0.82845749, 1.53743137)


def covboost() -> Dataset:
    """The COV-BOOST trial: three immune responses to ten boosters after each of two primary courses.

    The means are the natural logarithms of the geometric means in Munro et al., The Lancet 398 (2021).
    The variances are those with which Kone, Kaufmann and Richert (2023) made it a bandit problem.

    Examples:
        >>> trial = po.datasets.covboost()
        >>> [trial.arms[arm] for arm in po.pareto_front(trial.means)]
        ['BNT/BNT + m1273', 'ChAd/ChAd + m1273']
    """
    return Dataset(
        means=np.log(np.vstack([np.transpose(course) for course in _GEOMETRIC_MEANS.values()]), order="C"),
        noise=Gaussian(np.sqrt(_VARIANCES)),
        arms=tuple(f"{course} + {booster}" for course in _GEOMETRIC_MEANS for booster in _BOOSTERS),
        objectives=("IgG", "NT50", "cellular"),
    )
