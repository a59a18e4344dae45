"""How long a declaration takes under Bernoulli and Poisson noise."""

import numpy as np

import paretoopt as po
from questions import BERNOULLI
from timing import beside, nearby, time_backend, time_calls


def cases():
    rng = np.random.default_rng(0)
    yield "best arm of 4", *BERNOULLI["Bernoulli best arm"]
    yield "best arm of 20", po.problems.BestArm(), rng.uniform(0.1, 0.9, (20, 1))
    yield "top 3 of 10", po.problems.TopM(3), rng.uniform(0.1, 0.9, (10, 1))
    yield "thresholding 10", po.problems.Thresholding(0.5), rng.uniform(0.1, 0.9, (10, 1))
    yield "maximin 3×3", *BERNOULLI["Bernoulli maximin move"]
    yield "cone front 6×2", po.ParetoFront(cone=po.cone_from_angle(120)), rng.uniform(0.1, 0.9, (6, 2))


def calls(options):
    """A call under Bernoulli and Poisson noise, beside the Gaussian call and `cvxpy`"""
    for name, problem, means in cases():
        inputs = nearby(means, 50, jitter=0)
        gaussian, _ = time_calls(options, po.Oracle(problem=problem), inputs)
        for noise in po.Bernoulli(), po.Poisson():
            fast, slow = (po.Oracle(problem=problem, noise=noise, backend=each) for each in ("auto", "cvxpy"))
            ours, values = time_calls(options, fast, inputs)
            conic = time_backend(options, slow, inputs[:3], values[:3])
            yield (
                f"{name}, {noise}",
                ours,
                f"{ours.over(gaussian)} the Gaussian",
                beside("cvxpy", conic, ours),
            )
