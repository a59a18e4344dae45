"""Adding and retiring arms, as a log holds it."""

from __future__ import annotations

import json
import time
from typing import Any

from paretoopt.json_data import plain
from paretoopt.learning.settings import Settings
from paretoopt.study.log import Event, Log
from paretoopt.study.settings import costs_to_json

CHANGES = ("add", "retire")


def arms_of(settings: Settings) -> dict[str, Any]:
    """All that a change can touch, as JSON data."""
    return {
        "arms": plain(settings.arms) or settings.shape[0],
        "costs": costs_to_json(settings),
        "retired": list(settings.retired),
    }


def with_arms(settings: Settings, arms: dict[str, Any]) -> Settings:
    """The inverse of `arms_of`, from the settings with which a study began."""
    return settings.with_arms(arms["arms"], arms["costs"], tuple(arms["retired"]))


def change_event(before: Settings, after: Settings) -> Event:
    if after.shape == before.shape:
        return Event.single("retire", after.retired[-1])
    added = {
        "name": after.arms and after.arms[-1],
        "cost": None if after.costs is None else after.costs.item(-1),
    }
    return Event("add", time.time(), before.shape[0].to_bytes(4, "little"), json.dumps(added).encode())


def after_event(settings: Settings, event: Event) -> Settings:
    if event.kind == "retire":
        return settings.without(event.arms.item())
    added = json.loads(event.packed_values)
    return settings.with_arm(added["name"], added["cost"])


def current_settings(log: Log) -> dict[str, Any]:
    """The stored settings, with the arms as they are now."""
    return json.loads(log.get("settings")) | json.loads(log.get("arms") or "{}")
