"""The stopping rules. `stopping=` takes a rule's name without its number, and a study stores it with it."""

from paretoopt.learning.accounts.tree import can_be_bet_on
from paretoopt.learning.protocols import Rule
from paretoopt.learning.rules.accounts import Accounts
from paretoopt.learning.rules.answers import check_declaration
from paretoopt.learning.rules.general.rule import General
from paretoopt.learning.rules.heuristic import Heuristic
from paretoopt.learning.settings import Settings
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.union import Lifted, leaves

RULES: list[type[Rule]] = [Accounts, General, Heuristic]
"""Of two with one name, the later is the one that a new study gets."""
TINY_DELTA = 1e-100
"""At this δ or less the general rule's prior costs little, and it can weigh all rivals at once."""


def new_rule(settings: Settings) -> Rule:
    """The rule that a stored study names, or else the one that `stopping` asks for."""
    stored = [rule for rule in RULES if rule.name == settings.rule.get("name")]
    if settings.rule.get("name") and not stored:
        raise ValueError(
            f"this release has no rule {settings.rule['name']!r}. Upgrade paretoopt, or if the rule is "
            "your own, list it in paretoopt.learning.rules.RULES"
        )
    kind = stored[0] if stored else _asked_for(settings)
    if settings.items is not None and kind is not Accounts:
        raise ValueError(
            'with items, stopping must be "proven": the other rules take the arms\' samples to be '
            f"independent. Got {settings.stopping!r}"
        )
    if settings.design is not None and kind is not Accounts:
        raise ValueError(
            'with a design, stopping must be "proven": the other rules weigh samples of whole arms. '
            f"Got {settings.stopping!r}"
        )
    if kind.proven and settings.noise.own_divergences:
        raise ValueError(
            "no stop is proven for a Family of your own, as a divergence alone gives no fair bet. Pass "
            'stopping="heuristic" or a threshold function, or a built-in noise model that holds your laws'
        )
    return kind(settings)


def _asked_for(settings: Settings) -> type[Rule]:
    stopping = settings.stopping
    if isinstance(stopping, type) and issubclass(stopping, Rule):
        raise TypeError(
            f"stopping takes a rule's name, not its class. List {stopping.__name__} in "
            "paretoopt.learning.rules.RULES, and pass its name without the number"
        )
    if callable(stopping):
        return Heuristic
    if isinstance(stopping, str) and stopping == "proven":
        return General if _needs_general_rule(settings) else Accounts
    by_name = {rule.name.partition("/")[0]: rule for rule in RULES}
    if not isinstance(stopping, str) or stopping not in by_name:
        names = ", ".join(f'"{name}"' for name in ("proven", *by_name))
        raise ValueError(f"stopping must be one of {names}, or a threshold function; got {stopping!r}")
    return by_name[stopping]


def _needs_general_rule(settings: Settings) -> bool:
    """Whether the general rule serves, and the accounts would be slower or could not use the declaration."""
    if settings.items is not None or settings.changed or not settings.noise.sub_gaussian:
        return False
    if settings.design is not None:
        return False
    if settings.delta <= TINY_DELTA:
        return True
    return not (is_stock_front(settings.problem) or _bets_serve(settings))


def _bets_serve(settings: Settings) -> bool:
    """A set that is too large to write out may be convex for one answer and a union for another."""
    union = check_declaration(settings)
    if not any(isinstance(leaf, Lifted) for leaf in leaves(union.without_domain)):
        return can_be_bet_on(union)
    return all(can_be_bet_on(check_declaration(settings, scale)) for scale in (1.0, 1e-3, 1e3, -1e3))
