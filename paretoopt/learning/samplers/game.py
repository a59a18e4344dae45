"""The game learner of Degenne, Koolen and Ménard (2019): AdaHedge against the best response.

It differs from the published game, which is in `optimistic`, in these ways:

- One AdaHedge serves all answers. Under the accounts it plays against the open rows, and its gains fade.
- An arm's gain is KL(μ̂, λ) over the value, clipped. Exploration comes from floors on the counts, not from
  optimism.
- Late in a run, one move stands for many samples.
- It shares out money, over any actions.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.oracle import respond
from paretoopt.learning.protocols import CompiledSampler, Sampler, plan
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.jit import jit, jit_helper, jit_inline

MOVES = 2048
"""After t samples, one move of the game stands for 1 + t/MOVES of them."""
MEMORY = 0.8
"""The share of its gains that the game keeps from one block to the next."""


class Game(NamedTuple):
    weights: Floats
    gains: Floats
    """Each arm's total gain, less the leader's."""
    gap: Floats
    """One entry: AdaHedge's total mixability gap."""


def new_game(arms: int) -> Game:
    return Game(np.full(arms, 1 / arms), np.zeros(arms), np.zeros(1))


class GameSampler(CompiledSampler):
    def start_block(self) -> None:
        """Gains against rows that have since been refuted must fade."""
        self.compiled.gains[:] *= MEMORY
        self.compiled.gap[:] *= MEMORY


def game(settings: Settings) -> Sampler:
    return GameSampler(new_game(settings.sources.actions), uses_oracle=True)


@jit_inline
def _soft_maximum(game: Game) -> float:
    """Set the exponential weights at the rate ln K/gap, and return the potential ln(Σ e^(rate·gain))/rate."""
    weights, gains, gap = game
    temperature = gap[0] / math.log(len(gains))
    top = -math.inf
    total = 0.0
    for gain in gains:
        top = max(top, gain)
    for arm in range(len(gains)):
        gains[arm] -= top
        weights[arm] = math.exp(gains[arm] / temperature) if gains[arm] < 0 else 1.0
        total += weights[arm]
    for arm in range(len(gains)):
        weights[arm] /= total
    return top + temperature * math.log(total)


@jit
def hedge(game: Game, gain: Floats, times: float) -> None:
    """One update of AdaHedge (de Rooij, van Erven, Grünwald and Koolen, 2014) with `times` × `gain`."""
    before = _soft_maximum(game)
    earned = 0.0
    for arm in range(len(gain)):
        earned += game.weights[arm] * times * gain[arm]
        game.gains[arm] += times * gain[arm]
    game.gap[0] += max(_soft_maximum(game) - before - earned, 0.0)
    _soft_maximum(game)


@jit
def _floor(weights: Floats, least: float, floored: Floats) -> None:
    for arm in range(len(weights)):
        floored[arm] = weights[arm] + least


@jit
def _relative(gradient: Floats, value: float, ceiling: float) -> None:
    """The gradient of ln f, which has the same maximiser as f and no scale for wild early means to spoil.

    An easy arm's entry is huge and rare, and unclipped it would set AdaHedge's rate for all the others.
    """
    for arm in range(len(gradient)):
        gradient[arm] = min(gradient[arm] / value, ceiling)


@plan.register(Game)
@jit_helper
def _plan_game(game: Game, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
    samples, arms = statistics.samples[0], len(shares)
    horizon = 1 + samples // MOVES
    weights = np.empty(arms)
    _floor(game.weights, 1 / (samples + arms), weights)
    value = respond(oracle, decision.means, weights, shares)
    if 0 < value < math.inf and arms > 1:
        _relative(shares, value, arms * math.log(samples + arms) / 2)
        hedge(game, shares, float(horizon))
        _floor(game.weights, 0.0, shares)
    else:  # At a tie every allocation is worth 0.
        shares[:] = 1.0
    return horizon
