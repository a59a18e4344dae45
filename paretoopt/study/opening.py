"""Start a study, or resume a stored one once its settings are seen to agree."""

from __future__ import annotations

import dataclasses
import json
import os
import warnings

from paretoopt.learning.items import Items
from paretoopt.learning.learner import Learner
from paretoopt.learning.rules.ranges import unranged_advice
from paretoopt.learning.settings import Settings
from paretoopt.study.ledger import Ledger
from paretoopt.study.log import Log
from paretoopt.study.settings import check_same, describe, reopen
from paretoopt.study.storage import FileLog
from paretoopt_solvers import interrupts


def open_ledger(settings: Settings, storage: str | os.PathLike[str] | None, same_seed: bool) -> Ledger:
    """Start a study, or resume the one in `storage` under its own rule and, unless `same_seed`, its seed.

    A study that has gained arms may be given with those that it has, or with those that it began with.
    """
    learner = Learner(settings)
    given = describe(learner)
    if advice := unranged_advice(settings):
        warnings.warn(advice, stacklevel=3)
    if storage is None:
        log = Log()
        log.put("settings", json.dumps(given))
        return Ledger(log, given, settings, has_sampler=True)
    if settings.noise.own_divergences:
        raise ValueError("a stored study cannot hold a Family of your own; leave out storage=")
    with interrupts.held():
        file = FileLog(storage, {"settings": json.dumps(given)})
    stored = file.settings
    if (
        settings.items is not None
    ):  # A listing of a folder, or a shuffle, may come in another order each time.
        items = settings.items.in_order_of(Items.from_json(stored))
        settings, given = dataclasses.replace(settings, items=items), given | items.to_json()
    as_begun = given["arms"] == stored["arms"]
    check_same(
        stored if as_begun else file.current_settings,
        given if same_seed else given | {"seed": stored["seed"]},
        storage,
    )
    if as_begun:
        settings = dataclasses.replace(settings, seed=stored["seed"], rule=stored["rule"])
    else:
        settings = reopen(
            stored, storage, settings.problem, settings.sampler, settings.stopping, settings.backend
        )
    return Ledger(file, stored, settings, has_sampler=True)
