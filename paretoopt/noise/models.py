"""The noise models that there are, and their stored form."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from paretoopt.inputs import in_order
from paretoopt.noise.bernoulli import Bernoulli
from paretoopt.noise.bounded import Bounded
from paretoopt.noise.family import Family
from paretoopt.noise.gaussian import Gaussian
from paretoopt.noise.poisson import Poisson
from paretoopt.noise.resolved import Model, Noise, as_model

__all__ = [
    "Bernoulli",
    "Bounded",
    "Family",
    "Gaussian",
    "Noise",
    "Poisson",
    "noise_from_json",
    "noise_to_json",
]

MODELS: dict[str, type[Model]] = {
    "gaussian": Gaussian,
    "bernoulli": Bernoulli,
    "bounded": Bounded,
    "poisson": Poisson,
}
"""Stored studies hold these names, so they never change."""


def noise_to_json(noise: Any) -> Any:
    """A noise model as JSON data. Of a user's `Family` it keeps only the name."""
    if isinstance(noise, Mapping):
        if all(isinstance(name, str) for name in noise):
            return {"by_name": {name: noise_to_json(model) for name, model in noise.items()}}
        noise = in_order(noise, len(noise), None, "noise")
    if isinstance(noise, list | tuple):
        return [noise_to_json(model) for model in noise]
    model = as_model(noise)
    if isinstance(model, Family):
        return {"own": type(model).__qualname__}
    names = {kind: name for name, kind in MODELS.items()}
    for kind in type(model).__mro__:  # One model may be a subclass of another.
        if kind in names:
            return {"model": names[kind], **model._arguments()}
    raise TypeError(
        f"{type(model).__name__} is not in paretoopt.noise.models.MODELS, so no study can hold it"
    )


def noise_from_json(data: Any) -> Any:
    if isinstance(data, list):
        return [noise_from_json(entry) for entry in data]
    if "by_name" in data:
        return {name: noise_from_json(entry) for name, entry in data["by_name"].items()}
    if data["model"] not in MODELS:
        raise ValueError(
            f"the noise model {data['model']!r} is from a later release. Upgrade paretoopt, or if the model "
            "is your own, list it in paretoopt.noise.models.MODELS"
        )
    kind, arguments = MODELS[data["model"]], {key: value for key, value in data.items() if key != "model"}
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise TypeError(
            f"{kind.__name__} cannot be made from its stored arguments {arguments}: {error}. Upgrade "
            "paretoopt, or if the model is your own, return all its arguments from _arguments()"
        ) from None
    return kind(**arguments)
