"""A study's settings as JSON data, and whether two of them state the same experiment."""

from __future__ import annotations

import inspect
import json
from typing import Any

import numpy as np

from paretoopt import problems
from paretoopt.json_data import plain
from paretoopt.learning.learner import Learner
from paretoopt.learning.samplers.fixed import are_shares
from paretoopt.learning.settings import Settings
from paretoopt.model.design import Design
from paretoopt.model.problem import Problem
from paretoopt.model.snapshot import held_parameters
from paretoopt.noise.models import noise_from_json, noise_to_json
from paretoopt.noise.resolved import resolve_noise
from paretoopt.problems.directed import Directed
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.problems.resolve import is_built_in, resolve_problem

StoredSettings = dict[str, Any]
FORMAT = 4


def describe(learner: Learner) -> StoredSettings:
    """What is needed to build this learner again. Of the user's own code it keeps only the name."""
    settings = learner.settings
    stored = {
        "arms": settings.arms or settings.shape[0],
        "objectives": settings.objectives or settings.shape[1],
        "noise": noise_to_json(settings.model),
        "problem": _problem_to_json(settings.problem, settings.shape[1]),
        "delta": settings.delta,
        "sampler": _sampler_to_json(settings.sampler, settings),
        "stopping": _stopping_to_json(settings.stopping),
        "rule": {"name": learner.rule.name},
        "format": FORMAT,
        "seed": settings.seed,
        "items": None,
        "costs": costs_to_json(settings),
        "design": settings.design_data,
    }
    stored |= settings.items.to_json() if settings.items else {}
    return json.loads(json.dumps(stored))


def costs_to_json(settings: Settings) -> Any:
    """The prices, or the name of the objective that measures them."""
    if settings.objectives and settings.cost_objective is not None:
        return settings.objectives[settings.cost_objective]
    return plain(settings.costs)


def reopen(
    stored: StoredSettings,
    path: Any,
    problem: Problem | None,
    sampler: Any,
    stopping: Any,
    backend: Any,
    design: Design | None = None,
) -> Settings:
    """A study's settings, with its own rule. The parts that are given must be the study's.

    If its sampler is the user's own and is not given, the result has a stand-in that must not be asked.
    """
    problem = resolve_problem(problem or stored_problem(stored), None, stored["objectives"], stored["arms"])
    given = {"problem": _problem_to_json(problem, _count(stored["objectives"]))}
    if design is not None:
        given["design"] = design.to_json()
    elif stored.get("design"):
        design = Design.from_json(stored["design"])
    if stopping is not None:
        given["stopping"] = _stopping_to_json(stopping)
    elif is_own(stored["stopping"]):
        raise ValueError(
            "this study stops by the user's own threshold, which is not stored. "
            "Open it in Python with Study.load(path, stopping=...)"
        )
    check_same(stored, given, path)
    stand_in = "uniform" if is_own(stored["sampler"]) else stored["sampler"]
    settings = Settings.of(
        stored["arms"],
        stored["objectives"],
        noise=noise_from_json(stored["noise"]),
        problem=problem,
        delta=stored["delta"],
        sampler=stand_in if sampler is None else sampler,
        stopping=stopping or stored["stopping"],
        backend=backend,
        seed=stored["seed"],
        rule=stored["rule"],
        items=stored.get("items"),
        item_weights=stored.get("item_weights"),
        generalize=stored.get("generalize", False),
        costs=stored.get("costs"),
        design=design,
    )
    if sampler is not None:
        check_same(stored, {"sampler": _sampler_to_json(sampler, settings)}, path)
    return settings


def is_own(stored: Any) -> bool:
    """Whether a stored sampler or threshold is the user's code."""
    return isinstance(stored, dict)


def _sampler_to_json(sampler: Any, settings: Settings) -> Any:
    if isinstance(sampler, str):
        return sampler
    if are_shares(sampler):
        return settings.by_action(sampler, "sampler").tolist()
    return {"own": type(sampler).__qualname__}


def _stopping_to_json(stopping: Any) -> Any:
    return {"own": getattr(stopping, "__name__", type(stopping).__name__)} if callable(stopping) else stopping


def _problem_to_json(problem: Problem, objectives: int) -> dict[str, Any]:
    """A built-in problem by its public arguments; a user's by its class and whatever data it holds."""
    kind = type(problem)
    if not is_built_in(problem):
        held = {name: plain(value) for name, value in vars(problem).items() if not name.startswith("_")}
        values = {name: plain(parameter.value) for name, parameter in held_parameters(problem).items()}
        return {"own": kind.__qualname__, "arguments": held} | ({"parameters": values} if values else {})
    arguments = {name: plain(getattr(problem, name)) for name in inspect.signature(kind).parameters}
    if isinstance(problem, Directed):
        arguments["minimize"] = np.flatnonzero(problem._signs(objectives) < 0).tolist()
    return {"name": kind.__name__, "arguments": arguments}


def stored_problem(settings: StoredSettings) -> Problem:
    """The built-in problem that a study names."""
    stored = settings["problem"]
    if "own" in stored:
        raise ValueError(
            f"this study asks the user's own question, {stored['own']}, which is not stored. "
            f"Open it in Python with Study.load(path, problem={stored['own']}(...))"
        )
    kind = ParetoFront if stored["name"] == "ParetoFront" else getattr(problems, stored["name"], None)
    if kind is None or not stored["arguments"].keys() <= inspect.signature(kind).parameters.keys():
        raise ValueError(f"this study's {stored['name']} is from a later release. Upgrade paretoopt")
    return kind(**stored["arguments"])


def check_same(stored: StoredSettings, given: StoredSettings, path: Any) -> None:
    """Refuse settings that differ from the stored ones. The stored rule stands in any case."""
    if "items" in given:
        given = given | {name: given.get(name) for name in ("item_weights", "generalize")}
    for name, value in given.items():
        if name not in ("rule", "format") and not _same(name, stored, value):
            raise ValueError(
                f"{path} holds a study with {name}={_shown(stored.get(name))}, not {_shown(value)}. "
                "Settings are fixed for life: use the same ones, open it with Study.load, or choose "
                "another file"
            )


def _count(axis: int | list[str]) -> int:
    return axis if isinstance(axis, int) else len(axis)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 300 else f"{text[:300]}…"


def _same(name: str, stored: StoredSettings, value: Any) -> bool:
    if name == "noise":
        old, new = (
            resolve_noise(noise_from_json(noise), stored["arms"], stored["objectives"])
            for noise in (stored[name], value)
        )
        return (old.families, old.independent) == (new.families, new.independent) and all(
            np.array_equal(np.asarray(getattr(old, part), float), np.asarray(getattr(new, part), float), True)
            for part in ("sigma", "cov")
        )
    if name == "problem" and "name" in value and value["name"] == stored[name].get("name"):
        # Through the class, so that an argument added since then takes its default.
        arguments = _problem_to_json(stored_problem(stored), _count(stored["objectives"]))["arguments"]
        return all(
            _one_for_all(key, arguments[key]) == _one_for_all(key, value["arguments"][key])
            for key in arguments
        )
    if name == "problem" and "parameters" not in stored[name]:  # Earlier releases did not store them.
        value = {key: part for key, part in value.items() if key != "parameters"}
    return stored.get(name) == value


def _one_for_all(name: str, value: Any) -> Any:
    """A tolerance, threshold or margin that is the same in each objective, as one number."""
    per_objective = name in ("epsilon", "threshold", "margin") and isinstance(value, list)
    return value[0] if per_objective and value == value[:1] * len(value) else value
