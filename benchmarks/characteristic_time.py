"""Time `characteristic_time`, warm, in CPU seconds.

python benchmarks/characteristic_time.py --snw snw.csv
"""

import argparse
import os
import time

import numpy as np

import paretoopt as po


def instances(snw):
    trial, rng = po.datasets.covboost(), np.random.default_rng(0)
    rates = rng.uniform(0.1, 0.9, (20, 3))
    yield "COV-BOOST", trial.means, po.ParetoFront(), trial.noise
    yield "COV-BOOST, ε = 2", trial.means, po.ParetoFront(epsilon=2), trial.noise
    yield "COV-BOOST, top 5", trial.means, po.problems.TopM(5), trial.noise
    yield "20 × 3 rates", rates, po.ParetoFront(), po.Bernoulli()
    yield "10 rates, best arm", rates[:10], po.problems.BestArm(), po.Bernoulli()
    yield "1,000 × 3 normal means", rng.normal(size=(1000, 3)), po.ParetoFront(), None
    if snw:
        yield "snw", np.loadtxt(snw, delimiter=";")[:, 3:], po.ParetoFront(minimize=[0]), None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--snw", help="the path of snw.csv, as VOPy ships it")
    print(f"{'instance':26}{'T*':>16}{'gap':>10}{'seconds':>9}")
    for name, means, problem, noise in instances(parser.parse_args().snw):
        po.characteristic_time(means[:6], problem=problem, noise=noise, rtol=0.5)
        start = time.process_time()
        t = po.characteristic_time(means, problem=problem, noise=noise)
        print(f"{name:26}{t.value:16.10g}{t.upper / t.lower - 1:10.1e}{time.process_time() - start:9.2f}")


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
