"""The samplers, by the names that `sampler=` takes."""

from collections.abc import Callable

from paretoopt.learning.protocols import Rule, Sampler
from paretoopt.learning.samplers import ape, balance, fixed, game
from paretoopt.learning.samplers.custom import Custom
from paretoopt.learning.samplers.optimistic import OptimisticGame
from paretoopt.learning.samplers.priced import Priced
from paretoopt.learning.settings import Settings

SAMPLERS: dict[str, Callable[[Settings], Sampler]] = {
    "game": game.game,
    "optimistic-game": OptimisticGame,
    "track-and-stop": balance.track_and_stop,
    "top-two": balance.top_two,
    "ape": ape.ape,
    "uniform": fixed.uniform,
}
PLAIN_ONLY = ("ape", "optimistic-game")
"""The published samplers that know only whole arms."""


def new_sampler(settings: Settings, rule: Rule) -> Sampler:
    """The sampler that the settings ask for: by its name, as K shares, or as an object of the user's."""
    given = settings.sampler
    if not isinstance(given, str):
        return fixed.shares(settings) if fixed.are_shares(given) else Custom(settings)
    if given == "auto":
        return rule.own_sampler() or _by_name("top-two", settings, rule)
    if given not in SAMPLERS:
        names = ", ".join(["auto", *SAMPLERS])
        raise ValueError(f"unknown sampler {given!r}; choose from {names}, or pass shares or an object")
    return _by_name(given, settings, rule)


def _by_name(name: str, settings: Settings, rule: Rule) -> Sampler:
    if settings.design is not None and name in PLAIN_ONLY:
        raise ValueError(f"sampler={name!r} chooses among whole arms, so it takes no design")
    if name == "top-two" and not settings.sources.one_to_one:
        raise ValueError(
            'sampler="top-two" feeds the actions that it has played, so it cannot find the best of listed '
            'ones. Use "auto", "game" or "track-and-stop"'
        )
    sampler = SAMPLERS[name](settings)
    is_priced = sampler.uses_oracle and settings.has_prices
    return Priced(sampler, settings, rule.spending) if is_priced else sampler
