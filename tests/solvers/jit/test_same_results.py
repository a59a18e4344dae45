"""Python and machine code agree, so that no result depends on when a kernel is compiled, beyond rounding."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from support import workloads

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@pytest.fixture(scope="module")
def in_python():
    """What a process that never compiles gets for each workload. Python refuses no step of them."""
    script = (
        "import pickle, sys; from support import workloads\n"
        "results = {name: work() for name, work in workloads.ALL.items()}\n"
        "assert 'numba' not in sys.modules\n"
        "pickle.dump(results, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        cwd=Path(workloads.__file__).parents[1],
        env=os.environ | {"PARETOOPT_JIT": "never"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


def test_oracles_learners_and_simulations_agree(in_python):
    for name, work in workloads.ALL.items():
        for compiled, python in zip(work(), in_python[name], strict=True):
            assert type(compiled) is type(python), name
            if isinstance(python, float | np.ndarray):
                np.testing.assert_allclose(compiled, python, rtol=1e-9, atol=1e-12, err_msg=name)
            else:
                assert compiled == python, name


def test_small_work_never_imports_numba(tmp_path):
    script = (
        "import sys, paretoopt as po\n"
        "po.best_response([[0, 1], [1, 0], [0, -1]], [1, 2, 3])\n"
        "study = po.Study(3, 2, noise=po.Gaussian())\n"
        "for n in range(30): study.tell(study.ask(), [n % 2, n % 5])\n"
        "study.result()\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PARETOOPT_JIT": "auto"}, check=True)
