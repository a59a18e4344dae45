"""The checks of one reply. Each raises `Fault` if it fails."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable

import numpy as np

from paretoopt.complexity.membership import contains
from paretoopt.oracle.question import Default
from paretoopt.verification.precision import Precision
from paretoopt.verification.replies import Fault, Reply
from paretoopt.verification.setting import Setting
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import AnyOf, Convex, Node, Row

Ask = Callable[[Floats, Floats], Reply]
"""Gives the oracle's reply to means and weights."""

NUDGE = 0.01
"""By what share one weight is changed, to test a gradient."""


def weighted_cost(weights: Floats, terms: Floats) -> float:
    """Σ w_k·terms_k, in which an arm of weight 0 pays nothing, even for an infinite divergence."""
    return float(weights[weights > 0] @ terms[weights > 0])


class Checks:
    """One task, the oracle's reply to it, and the reference's value if there is one."""

    def __init__(self, task: Task, reply: Reply, expected: float | None, rtol: float) -> None:
        self.task, self.reply, self.expected = task, reply, expected
        self.precision = Precision(task.means, task.divergence, rtol, task.by_cell)
        self._zero = self.precision.negligible(task.weights) if not expected else 0.0

    def _exceeds(self, a: float, b: float, weights: Floats, errors: int = 1) -> bool:
        """Whether a > b by more than so many errors of a right result."""
        return a > b + errors * (self.precision.slack(max(a, b), weights) + self._zero)

    def _differ(self, a: float, b: float, errors: int = 1) -> bool:
        return any(self._exceeds(*pair, self.task.weights, errors) for pair in ((a, b), (b, a)))

    def value(self) -> None:
        got = self.reply.value
        if self.expected is not None and self._differ(got, self.expected):
            raise Fault(
                "value", f"It gives {got:.10g}; the least cost is {self.expected:.10g}.", self.expected, got
            )
        if self._exceeds(0.0, got, self.task.weights):
            raise Fault("value", f"It gives {got:.10g}, but no cost is negative.", self.expected, got)

    def alternative(self) -> None:
        """It lies in the set, can be reached, costs the value, and has the gradient as its divergences."""
        task = self.task
        value, lam, gradient = self.reply.value, self.reply.alternative, self.reply.gradient
        if lam is None or value == math.inf:
            return
        if not np.isfinite(lam).all() or (gradient is not None and np.isnan(gradient).any()):
            raise Fault("nan", "Its alternative or its gradient is not finite.", got=lam)
        if not contains(task.union, lam[None], self.precision.blur(lam))[0]:
            raise Fault("membership", f"The answer is not wrong at its alternative, {lam.tolist()}.", got=lam)
        low, high = self.precision.terms(lam)
        if np.isinf(low).any():
            raise Fault("cost", f"The noise does not let the means move to {lam.tolist()}.", math.inf, value)
        least, most = weighted_cost(task.weights, low), weighted_cost(task.weights, high)
        if self._exceeds(least, value, task.weights) or self._exceeds(value, most, task.weights):
            raise Fault(
                "cost", f"It gives {value:.10g}, but its alternative costs {least:.10g}.", least, value
            )
        if gradient is not None:
            room = self.precision.rtol * np.maximum(low, 0.0)
            wrong = (gradient < low - room) | (gradient > high + room)
            # An error that does not show in the value is harmless, as long as the arm has some weight.
            paid = task.weights > 0
            errors = np.abs(np.where(paid, gradient - low, 0.0))
            harmless = paid & (errors * task.weights <= self.precision.rtol * value)
            if (wrong & ~harmless).any():
                message = f"Its gradient is {gradient.tolist()}, but the divergences are {low.tolist()}."
                raise Fault("gradient", message, low, gradient)

    def weights(self, ask: Ask) -> None:
        """For one answer, f is homogeneous and concave, and lies below the plane of every alternative."""
        means, weights, reply = self.task.means, self.task.weights, self.reply
        lightest = weights[weights > 0].min() if weights.any() else 1.0
        other = np.maximum(weights, lightest) * np.random.default_rng(0).uniform(0.05, 1, weights.shape)
        scaled, far, middle = (ask(means, w) for w in (0.375 * weights, other, (weights + other) / 2))
        if scaled.answer == reply.answer and self._differ(scaled.value / 0.375, reply.value, 4):
            message = (
                f"With 0.375 times the weights it gives {scaled.value:.10g}, not 0.375 × {reply.value:.10g}."
            )
            raise Fault("homogeneity", message, 0.375 * reply.value, scaled.value)
        if not reply.answer == far.answer == middle.answer:
            return
        chord = (reply.value + far.value) / 2
        if self._exceeds(chord, middle.value, weights + other, 2):
            message = (
                f"Halfway to the weights {other.tolist()} it gives {middle.value:.10g}, below the chord."
            )
            raise Fault("concavity", message, chord, middle.value)
        if reply.value == math.inf:
            return
        gradient = reply.gradient
        if gradient is None and reply.alternative is not None:
            gradient = self.precision.terms(reply.alternative)[1]
        if gradient is not None:
            self._below_plane(gradient, other, far)
            self._below_plane(gradient, (weights + other) / 2, middle)

    def _below_plane(self, gradient: Floats, weights: Floats, there: Reply) -> None:
        plane = weighted_cost(weights, gradient)
        if there.answer == self.reply.answer and self._exceeds(there.value, plane, weights, 2):
            message = f"At the weights {weights.tolist()} it gives {there.value:.10g}, above its own plane."
            raise Fault("supergradient", message, plane, there.value)

    def lone_gradient(self, ask: Ask) -> None:
        """A gradient with no alternative makes a plane that touches f here, and lies above it nearby."""
        means, weights = self.task.means, self.task.weights
        value, gradient = self.reply.value, self.reply.gradient
        if gradient is None or self.reply.alternative is not None or value == math.inf:
            return
        if np.isnan(gradient).any():
            raise Fault("nan", "Its gradient is not finite.", got=gradient)
        self._below_plane(gradient, weights, self.reply)
        if self._exceeds(plane := weighted_cost(weights, gradient), value, weights, 2):
            message = f"Its gradient times the weights is {plane:.10g}, not its value, {value:.10g}."
            raise Fault("gradient", message, value, plane)
        lightest = weights[weights > 0].min() if weights.any() else 1.0
        for arm, change in itertools.product(np.ndindex(weights.shape), (NUDGE, -NUDGE)):
            nearby = weights.copy()
            nearby[arm] += change * weights[arm] if weights[arm] else NUDGE * lightest
            self._below_plane(gradient, nearby, ask(means, nearby))

    def symmetry(self, ask: Ask, setting: Setting) -> None:
        """Rotating the arms, or the objectives, changes nothing where the question rotates with them."""
        task = self.task
        arms, d = task.means.shape
        rotations = {
            "arm": (np.roll(np.arange(arms), 1), np.arange(d)),
            "objective": (np.arange(arms), np.roll(np.arange(d), 1)),
        }
        for noun, (rows, columns) in rotations.items():
            sources = (rows[:, None] * d + columns).ravel()
            if (sources == np.arange(arms * d)).all() or not _noise_is_invariant(task, rows, columns):
                continue
            means = task.means[rows][:, columns].copy()
            weights = task.weights[rows][:, columns].copy() if task.by_cell else task.weights[rows]
            answer = setting.answer(means)
            turned = setting.task(means, weights, answer)
            if _form(turned.union.root, sources.item) != _form(task.union.root, int):
                continue
            reply = ask(means, weights)
            same_answer = reply.answer is Default.ANSWER or reply.answer == answer
            if same_answer and self._differ(reply.value, self.reply.value, 2):
                message = (
                    f"With the last {noun} first it gives {reply.value:.10g}, not {self.reply.value:.10g}."
                )
                raise Fault(f"{noun} permutation", message, self.reply.value, reply.value)


def _noise_is_invariant(task: Task, rows: Ints, columns: Ints) -> bool:
    divergence = task.divergence
    return (
        np.array_equal(divergence.sigma[rows][:, columns], divergence.sigma)
        and np.array_equal(divergence.low[columns], divergence.low)
        and np.array_equal(divergence.high[columns], divergence.high)
        and all(
            divergence.own.get(c) is divergence.own.get(other) for c, other in enumerate(columns.tolist())
        )
        and (
            divergence.cov is None
            or np.array_equal(divergence.cov[rows][:, columns][:, :, columns], divergence.cov)
        )
    )


def _form(node: Node, rename: Callable[[int], int]) -> Hashable:
    """A tree up to the order of its parts. A leaf that is not polyhedral equals no other."""
    if isinstance(node, Convex):
        return object()
    if isinstance(node, Row):
        terms = frozenset(zip(map(rename, node.entries), node.coefficients, strict=True))
        return terms, node.bound, node.equal
    return isinstance(node, AnyOf), frozenset(_form(child, rename) for child in node.children)
