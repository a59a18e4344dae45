"""Oracles as other people write them: for one objective, with a gradient, on the simplex, under kl."""

import numpy as np
import pytest
from scipy.special import kl_div

import paretoopt as po
from support.families import Counts

BEST = {"problem": po.problems.BestArm(), "shapes": [(2, 1), (4, 1)], "cases": 11}
FEW = BEST | {"families": ["random"], "shapes": [(2, 1)], "cases": 2}


def squared(mean, lam):
    return (mean - lam) ** 2 / 2


def best_arm(means, weights, kl=squared):
    """The value, the gradient and the alternative, as vectors."""
    means, best, found = means[:, 0], means[:, 0].argmax(), []
    for rival in np.delete(np.arange(len(means)), best):
        pair, lam = [best, rival], means.copy()
        shares = weights[pair] if weights[pair].any() else None
        lam[pair] = means[rival] + np.average(means[pair] - means[rival], weights=shares)
        found.append((weights[weights > 0] @ kl(means, lam)[weights > 0], kl(means, lam), lam))
    return min(found, key=lambda reply: reply[0])


def checks(report):
    return {failure.check for failure in report.failures}


def test_the_second_item_is_a_gradient_or_an_alternative():
    assert po.verify(lambda means, w: best_arm(means, w)[:2], **BEST).ok
    assert po.verify(lambda means, w: best_arm(means, w)[::2], **BEST).ok
    oracle = po.Oracle()
    assert po.verify(lambda means, w: (oracle(means, w).value, oracle(means, w).gradient), cases=5).ok


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda value, gradient, w: 2 * gradient, "gradient"),
        (lambda value, gradient, w: gradient / 2, "supergradient"),
        (lambda value, gradient, w: np.full(len(w), value / w.sum()), "supergradient"),
        (lambda value, gradient, w: gradient * np.nan, "nan"),
    ],
)
def test_a_wrong_gradient_is_caught(change, check):
    def oracle(means, weights):
        value, gradient, _ = best_arm(means, weights)
        return value, change(value, gradient, weights)

    report = po.verify(oracle, **BEST | {"families": ["random"], "cases": 4})
    assert [failure.check for failure in report.failures] == [check] * 4


def insisting(means, weights):
    assert np.isclose(weights.sum(), 1)
    return best_arm(means, weights)[:2]


def normalising(means, weights):
    return best_arm(means, weights / weights.sum())[:2]


def test_an_oracle_that_refuses_other_weights_is_checked_on_the_simplex():
    report = po.verify(insisting, **BEST)
    assert report.ok
    assert "they sum to 1" in str(report)
    assert checks(po.verify(insisting, simplex=False, **FEW)) == {"crash"}
    assert po.verify(insisting, problem=BEST["problem"], cases=[([[1], [0]], [0.25, 0.75])]).ok


def test_an_oracle_that_normalises_fails_with_a_hint_until_it_is_meant_to():
    report = po.verify(normalising, **FEW)
    assert checks(report) == {"value"}
    assert "pass simplex=True" in str(report)
    assert po.verify(normalising, simplex=True, **BEST).ok


def test_a_fault_on_the_simplex_is_shown_there():
    small = po.verify(lambda means, w: insisting(means, w)[0] * 1.01, **FEW).counterexample
    assert (small.check, small.weights.tolist()) == ("value", [0.5, 0.5])


def test_an_oracle_for_any_weights_is_held_to_them():
    def oracle(means, weights):
        return best_arm(means, np.minimum(weights, 10))[0]

    report = po.verify(oracle, **BEST)
    assert checks(report) == {"value"}
    assert "simplex" not in str(report)


def test_crashes_are_grouped_by_the_users_line():
    def oracle(means, weights):
        if len(means) == 2:
            return np.linalg.inv(np.zeros((len(means), len(means))))
        return np.linalg.inv(np.zeros((len(means), len(means))))

    report = po.verify(oracle, **BEST | {"cases": 5})
    line = oracle.__code__.co_firstlineno
    assert [note for note in report.notes if note.startswith("Crashed")] == [
        f"Crashed {times}: LinAlgError at test_other_oracles.py, line {line + down}: Singular matrix"
        for times, down in ((3, 2), (2, 3))
    ]


@pytest.mark.parametrize(
    "second_fault",
    [
        lambda means, weights: 0.5 if len(means) == 2 else 1,
        lambda means, weights: np.inf if len(means) == 2 else 1,
        lambda means, weights: 1 if weights.all() and len(np.unique(means)) == len(means) else 3,
    ],
)
def test_shrinking_does_not_slip_to_another_fault(second_fault):
    def oracle(means, weights):
        value = best_arm(means, weights)[0] if len(means) > 1 else np.inf
        return value * (2 if len(means) > 3 else 1) * second_fault(means, weights)

    case = [[0.31], [1.7], [2.93], [4.1], [0.77]], [3, 1, 4, 1.5, 9]
    small = po.verify(oracle, problem=BEST["problem"], cases=[case]).counterexample
    assert len(small.means) == 4
    assert small.got == pytest.approx(2 * small.expected)


@pytest.mark.parametrize(
    ("noise", "reference", "cases"), [(po.Poisson(), "decimal", 11), (Counts(), "cvxpy", 4)]
)
def test_an_oracle_for_counts(noise, reference, cases):
    settings = BEST | {"noise": noise, "cases": cases}
    report = po.verify(lambda means, w: best_arm(means, w, kl_div)[:2], **settings)
    assert report.ok
    assert f"References: {reference} ({cases})" in report.notes
    source = str(
        po.verify(lambda means, w: None, **settings | {"cases": 1, "shapes": [(1, 1)]}).counterexample
    )
    assert f"noise={'po.Poisson()' if reference == 'decimal' else 'Counts()'}" in source
    assert checks(
        po.verify(
            lambda means, w: best_arm(means, w)[0],
            **settings | {"cases": 1, "shapes": [(2, 1)], "noise": po.Poisson()},
        )
    ) == {"value"}


def test_rates_and_counts_are_not_taken_for_each_other():
    case = [[0.5, 4.0], [0.2, 3.0]], [1, 2]
    assert po.verify("newton", noise=[po.Bernoulli(), po.Poisson()], cases=[case]).ok
