"""The compiled loop of `simulate` is the learner of ask and tell, for every part in the registries."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.rules import RULES
from paretoopt.learning.samplers import SAMPLERS
from support.learners import MEANS, NOISE

STOPPINGS = list(dict.fromkeys(rule.name.partition("/")[0] for rule in RULES))
SHARES = (3, 3, 3, 2, 1)


def draw(arm, rng):
    """A function goes through ask and tell. This one uses the same stream of noise as the compiled loop."""
    return MEANS[arm] + 0.5 * rng.standard_normal(2)


def check_agreement(stopping, sampler):
    settings = {"noise": NOISE, "stopping": stopping, "sampler": sampler, "runs": 1, "workers": 1}
    compiled = po.simulate(MEANS, max_samples=10_000, **settings)
    told = po.simulate(MEANS, max_samples=10_000, draw=draw, **settings)
    np.testing.assert_array_equal(compiled.counts, told.counts)
    assert compiled.answers == told.answers
    assert compiled.done.all()
    assert told.done.all()


@pytest.mark.parametrize("sampler", ["auto", *SAMPLERS, SHARES], ids=str)
@pytest.mark.parametrize("stopping", STOPPINGS)
def test_every_pair_agrees(stopping, sampler):
    check_agreement(stopping, sampler)
