"""The game of Degenne, Koolen and Ménard (2019) as published, as a baseline.

Each answer has its own AdaHedge. It plays against the best response to the whole alternative, once for each
sample, and its gains are optimistic, which is all the exploration that there is.

Noise that the paper does not cover, such as an unknown σ or several ranges, is taken as Gaussian at the
guessed variances.
"""

from __future__ import annotations

import math
import zlib
from typing import Any

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Arrays, Sampler
from paretoopt.learning.samplers.game import Game, hedge, new_game
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, best_guess, scatters
from paretoopt.model.problem import overrides
from paretoopt.oracle.best_response import refute
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence

HALVINGS = 16
"""Bisections for the ends of a confidence interval that has no closed form."""
INSIDE = 1e-9
"""Weights, and means at the end of their range, are moved in by this much, so that no gain is infinite."""


class OptimisticGame(Sampler):
    explores = False

    def __init__(self, settings: Settings) -> None:
        noise = settings.noise
        one_parameter = settings.shape[1] == 1 and noise.has_divergence and not noise.own_divergences
        self._exact = noise.known_gaussian or one_parameter
        """Whether the paper covers the noise. If not, it is taken as Gaussian, at the guessed variances."""
        self._settings, self._chooser = settings, settings.new_chooser()
        self._games: dict[int, Game] = {}
        """By a checksum of the answer, as that can be stored."""

    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
        settings = self._settings
        if not statistics.counts[settings.in_play].all() or len(shares) == 1:
            shares[:] = 1.0
            return 1
        means = best_guess(statistics, settings.noise)
        divergence = self._divergence(statistics, means)
        if overrides(settings.problem, "domain"):
            means = np.clip(decision.means, divergence.low, divergence.high)
        answer = next(iter(settings.question.answers(means.copy())))
        key = zlib.crc32(repr(answer).encode())
        game = self._games[key] = self._games.get(key) or new_game(len(shares))
        shares[:] = game.weights
        response = refute(settings.question, answer, means, shares + INSIDE, divergence, self._chooser)
        if response.alternative is not None:
            counts = np.maximum(statistics.counts + statistics.pending, 1)
            radii = math.log(counts.sum()) / counts
            hedge(
                game, optimistic_gains(divergence, means, response.alternative, radii) * settings.in_play, 1.0
            )
        return 1

    def _divergence(self, statistics: ArmStatistics, means: Floats) -> Divergence:
        noise = self._settings.noise
        if self._exact:
            return noise.divergence
        variances = noise.guess_variances(statistics.counts, means, scatters(statistics))
        return Divergence.gaussian(np.where(noise.sigma == 0, 0.0, np.sqrt(variances)))

    def save(self) -> Arrays:
        games = {
            name: np.array([getattr(game, name) for game in self._games.values()]) for name in Game._fields
        }
        return games | {"answers": np.array(list(self._games), np.int64)}

    def restore(self, saved: Arrays) -> None:
        games = map(Game, *(saved[name].copy() for name in Game._fields))
        self._games = dict(zip(saved["answers"].tolist(), games, strict=True))


def optimistic_gains(divergence: Divergence, means: Floats, alternative: Floats, radii: Floats) -> Floats:
    """For each arm, the greatest KL(ξ, λ) over the ξ with KL(μ̂, ξ) ≤ its radius, and at least that radius."""
    if np.isinf(divergence.low).all():
        return (np.sqrt(divergence.terms(means, alternative)) + np.sqrt(radii)) ** 2
    low, high = divergence.low.item(), divergence.high.item()
    margin = INSIDE * (high - low if high < math.inf else 1.0)
    alternative = np.clip(alternative, low + margin, high - margin)
    top = 2 * means + 4 * radii[:, None] if high == math.inf else np.full(means.shape, high)
    gains = radii
    for outside in (np.full(means.shape, low), top):
        inside = means
        for _ in range(HALVINGS):
            middle = (inside + outside) / 2
            within = (divergence.terms(means, middle) <= radii)[:, None]
            inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
        gains = np.maximum(gains, divergence.terms(inside, alternative))
    return gains
