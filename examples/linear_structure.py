"""The Pareto front of arms whose means are linear in known features: μ_k = Θᵀx_k.

The structure is one extra method. A sample of any arm then says something about all of them.
"""

import cvxpy as cp
import numpy as np

import paretoopt as po


class LinearFront(po.ParetoFront):
    def __init__(self, features):
        super().__init__()
        self.features = np.asarray(features, dtype=float)

    def domain(self, lam):
        theta = cp.Variable((self.features.shape[1], lam.shape[1]))
        return [lam == self.features @ theta]


# Eight doses, each with an efficacy and a tolerability that are quadratic in the dose.
dose = np.linspace(0, 1, 8)
FEATURES = np.c_[np.ones(8), dose, dose**2]
MEANS = FEATURES @ np.array([[0.0, 3.0], [12.0, -1.0], [-13.0, -3.0]])
PROBLEMS = {"no structure": po.ParetoFront(), "linear": LinearFront(FEATURES)}

if __name__ == "__main__":
    noise = po.Gaussian(0.5)
    print("front:", po.pareto_front(MEANS))
    for name, problem in PROBLEMS.items():
        hardness = po.characteristic_time(MEANS, problem=problem, noise=noise)
        runs = po.simulate(MEANS, problem=problem, noise=noise, delta=0.05, runs=10, workers=1)
        print(
            f"{name:13} T* = {hardness.value:5.1f}; {runs.samples.mean():6.0f} samples on average, "
            f"right in {runs.correct.sum()} of 10 runs"
        )
