"""Recognise the settings of an earlier call by what they hold, so that its set-up can serve again."""

from __future__ import annotations

from typing import Any

import numpy as np

_SCALARS = frozenset({type(None), bool, int, float, str, np.float64, np.int64})
_OUR_SETTINGS = ("paretoopt.problems.", "paretoopt.noise.")


class Opaque(Exception):
    """A setting may depend on more than can be read from it, as a `Family` of the user's may."""


def fingerprint(setting: Any) -> tuple[Any, ...]:
    """A key that is equal only for settings that are the same now, in type and in every number.

    Raises:
        Opaque: The setting is not made of plain data and of the library's own problems and noise models.
    """
    kind = type(setting)
    if kind in _SCALARS:
        return kind, setting
    if kind is np.ndarray and not setting.dtype.hasobject:
        return setting.dtype, setting.shape, setting.tobytes()
    if kind is list or kind is tuple:
        return kind, *map(fingerprint, setting)
    if kind is dict:
        return kind, *map(fingerprint, setting.items())
    if kind.__module__.startswith(_OUR_SETTINGS):
        attributes = vars(setting)
        return kind, *attributes, *map(fingerprint, attributes.values())
    raise Opaque
