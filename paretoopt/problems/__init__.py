"""Ready-made questions. Each is only a declaration, solved like one of your own."""

from paretoopt.problems.beats_control import BeatsControl
from paretoopt.problems.best_arm import BestArm
from paretoopt.problems.constrained_pareto_front import ConstrainedParetoFront
from paretoopt.problems.feasible_best_arm import FeasibleBestArm
from paretoopt.problems.pareto_subset import ParetoSubset
from paretoopt.problems.thresholding import Thresholding
from paretoopt.problems.top_m import TopM

__all__ = [
    "BeatsControl",
    "BestArm",
    "ConstrainedParetoFront",
    "FeasibleBestArm",
    "ParetoSubset",
    "Thresholding",
    "TopM",
]
