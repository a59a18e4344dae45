"""The stopping rules. `stopping=` takes a rule's name without its number, and a study stores it with it."""

from collections.abc import Mapping
from typing import Any

from paretoopt.learning.protocols import Rule
from paretoopt.learning.rules.accounts.rule import Accounts, FirstAccounts
from paretoopt.learning.rules.arm_by_arm.rule import ArmByArm
from paretoopt.learning.rules.general.rule import General
from paretoopt.learning.rules.heuristic import Heuristic
from paretoopt.learning.rules.items.rule import SharedItems
from paretoopt.learning.settings import Settings

RULES: list[type[Rule]] = [FirstAccounts, Accounts, ArmByArm, General, Heuristic, SharedItems]
"""Of two with one name, the later is the one that a new study gets."""


def new_rule(settings: Settings) -> Rule:
    """The rule that a stored study names, or else the one that `stopping` asks for."""
    if "name" in settings.rule and all(rule.name != settings.rule["name"] for rule in RULES):
        raise _no_such_rule(settings)
    kind = _asked_for(settings)
    if "name" in settings.rule:
        stored = [rule for rule in RULES if rule.name == settings.rule["name"] and rule.proven == kind.proven]
        kind = stored[0] if stored else kind
    if settings.rule.get("name", kind.name) != kind.name or settings.rule.keys() - {"name", *kind.options}:
        raise _no_such_rule(settings)
    if kind.proven and settings.noise.own_divergences:
        raise ValueError(
            "no stop is proven for a Family of your own, as a divergence alone gives no fair bet. Pass "
            'stopping="heuristic" or a threshold function, or a built-in noise model that holds your laws'
        )
    return kind(settings)


def stored_form(rule: Rule) -> Mapping[str, Any]:
    """A rule's name and options, as JSON data."""
    return {"name": rule.name, **rule.options, **rule.settings.rule}


def _no_such_rule(settings: Settings) -> ValueError:
    return ValueError(
        f"this release has no rule {settings.rule!r}. Upgrade paretoopt, or if the rule is your own, "
        "list it in paretoopt.learning.rules.RULES"
    )


def _asked_for(settings: Settings) -> type[Rule]:
    if isinstance(settings.stopping, type) and issubclass(settings.stopping, Rule):
        raise TypeError(
            f"stopping takes a rule's name, not its class. List {settings.stopping.__name__} in "
            "paretoopt.learning.rules.RULES, and pass its name without the number"
        )
    if settings.items is not None:
        if settings.stopping not in ("proven", "accounts", "shared-items"):
            raise ValueError(
                'with items, stopping must be "proven": the other rules take the arms\' samples to be '
                f"independent. Got {settings.stopping!r}"
            )
        return SharedItems
    if callable(settings.stopping):
        return Heuristic
    by_name: dict[str, type[Rule]] = {"proven": Accounts}
    by_name |= {rule.name.partition("/")[0]: rule for rule in RULES if rule is not SharedItems}
    if not isinstance(settings.stopping, str) or settings.stopping not in by_name:
        names = ", ".join(f'"{name}"' for name in by_name)
        raise ValueError(
            f"stopping must be one of {names}, or a threshold function; got {settings.stopping!r}"
        )
    return by_name[settings.stopping]
