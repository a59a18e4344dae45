"""Every part, as `module.function`, with the most important first in each group."""

import importlib

COUNTS = [
    "samples.trial",
    "items.pools",
    "tables.settled",
    "known.newcomer",
    "known.dollars",
    "defaults.equal",
    "defaults.unequal",
    "defaults.clean",
    "designs.covboost",
    "designs.literature",
    "designs.fidelities",
    "campaign.small",
    "campaign.large",
    "campaign.curved",
    "items.in_flight",
    "items.batches",
    "items.tenth",
    "items.fixed_budget",
    "samples.errors",
    "items.errors",
    "samples.samplers",
    "samples.linear",
    "defaults.designs",
    "tables.errors",
    "samples.asymptotics",
    "samples.catalogue",
    "samples.literature",
    "samples.noises",
    "samples.classes",
    "samples.unasked",
    "samples.intervals",
    "known.generalize",
    "items.endless",
    "items.prices",
    "defaults.looks",
    "notes.clean",
    "notes.faults",
    "notes.adaptive",
    "notes.ranged",
    "tables.folds",
    "cones.vopy",
]
"""These count samples or errors in seeded runs, so several may run at once."""

TIMES = [
    "speed.oracles",
    "speed.rounds",
    "oracle_paths.plain_calls",
    "oracle_paths.slack",
    "oracle_paths.binding",
    "oracle_paths.runs",
    "size.top_m",
    "size.identify",
    "size.many_arms",
    "run.overhead",
    "samples.run_time",
    "items.own_time",
    "reading.forms",
    "designs_time.trees",
    "designs_time.carlsson",
    "designs_time.by_objective",
    "declared.catalogue",
    "declared.fronts",
    "speed.extensions",
    "divergences.calls",
    "tables.speed",
    "tables.growth",
    "studies.stored",
    "characteristic_time.instances",
    "size.covariance",
    "size.linear",
    "size.moscore",
    "language.sets",
    "notes.seconds",
    "first_call.starts",
    "first_call.pauses",
    "speed.picture",
]
"""These time, so each runs alone."""

BESIDE_RELEASE = {
    "samples.trial",
    "samples.run_time",
    "size.many_arms",
    "known.newcomer",
    "first_call.pauses",
}
"""The parts that `--release` runs too."""

ALSO_IN_RELEASE = {
    *(f"samples.{name}" for name in ("catalogue", "literature", "noises", "classes", "unasked")),
    *(f"items.{name}" for name in ("pools", "in_flight", "batches", "tenth", "fixed_budget")),
}
"""Those that `--release-all` adds."""


def chosen(words):
    """The parts that some words name. A word is a part, a module, `counts` or `times`; no word means all."""
    named = {"counts": COUNTS, "times": TIMES}
    for part in COUNTS + TIMES:
        named[part] = [part]
        named.setdefault(part.partition(".")[0], []).append(part)
    if unknown := [word for word in words if word not in named]:
        raise ValueError(f"there is no part {', '.join(unknown)}; --list names them")
    return [part for part in COUNTS + TIMES if not words or any(part in named[word] for word in words)]


def load(part):
    module, _, function = part.partition(".")
    return getattr(importlib.import_module(module), function)


def title(part):
    return load(part).__doc__.splitlines()[0]
