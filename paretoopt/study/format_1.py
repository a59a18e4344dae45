"""The checks of a study in format 1, which has no checksums: its parts must agree with each other.

That cannot show:

- a changed value or arm in an observation that has no id and came after the snapshot and the
  certificate. A snapshot was taken every 1,000 asks and observations.
- a changed ask, time, id, setting or certified answer that is still well formed.
- the clean loss of a receipt, of the certified result, or of the latest events if they have no id.
"""

from __future__ import annotations

import io
import json
from typing import Any

import numpy as np

from paretoopt.study.database import DamageError
from paretoopt.study.log import TELLS, Event, Log
from paretoopt.study.observations import Told, labels, pack_rows, rows_digest
from paretoopt_solvers.arrays import Floats, Ints

_SETTINGS = {"arms", "objectives", "noise", "problem", "delta", "sampler", "stopping", "rule", "seed"}
_CERTIFICATE = {"samples", "proven", "rule", "status", "counts", "means", "low", "high", "log_evidence"}
_PROBLEMS = ({"name", "arguments"}, {"own", "arguments"})
_RULES = ({"name"}, {"name", "pilot"})
_NOISE_MODELS = (
    ("gaussian", {"model", "sigma", "independent"}),
    ("gaussian", {"model", "cov"}),
    ("bernoulli", {"model"}),
    ("bounded", {"model", "low", "high"}),
)
_LAST_TIME = 2.5e11
"""In the year 9892. A later time cannot be written as a date."""


def check_format_1(log: Log, snapshot: Any) -> None:
    """Raise `DamageError` unless the settings, events, receipts, snapshot and certificate fit together."""
    settings = _read_json(log, "settings")
    if not _has_known_keys(settings) or not isinstance(log.get("identity"), str):
        raise DamageError("its settings are malformed")
    arm_count = len(labels(settings["arms"]))
    objective_count = len(labels(settings["objectives"]))
    for number, event in enumerate(log.events(), 1):
        if not _is_well_formed(event, arm_count, objective_count):
            raise DamageError(f"event {number} is malformed")
    arms, values, _ = Told(objective_count, False).read(log)
    if not np.isfinite(values).all():
        raise DamageError("an observation is not finite")
    _check_receipts(log, arms, values)
    if summary := _read_snapshot(snapshot):
        _check_summary("snapshot", *summary, arms, values)
    if log.get("result") is not None:
        certificate = _read_json(log, "result")
        counts, means = _read_certificate(certificate)
        _check_summary("certified result", counts, means, arms, values)


def _read_json(log: Log, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(log.get(name)))
    except (TypeError, ValueError):
        raise DamageError(f"the record {name!r} cannot be read") from None


def _has_known_keys(settings: dict[str, Any]) -> bool:
    if settings.keys() != _SETTINGS:
        return False
    return (
        set(settings["problem"]) in _PROBLEMS
        and set(settings["rule"]) in _RULES
        and _is_noise(settings["noise"])
    )


def _is_noise(noise: Any) -> bool:
    if isinstance(noise, list):
        return all(map(_is_noise, noise))
    if "by_name" in noise:
        return all(map(_is_noise, noise["by_name"].values()))
    return (noise.get("model"), set(noise)) in _NOISE_MODELS


def _is_well_formed(event: Event, arm_count: int, objective_count: int) -> bool:
    if tuple(map(type, event)) != (str, float, bytes, bytes) or not 0 <= event.time < _LAST_TIME:
        return False
    size, spare_bytes = divmod(len(event.packed_arms), 4)
    if spare_bytes or len(event.packed_values) != (8 * size * objective_count if event.kind in TELLS else 0):
        return False
    if size == 1:
        is_known = event.kind in ("ask", "cancel", "tell", "batch")
        return is_known and int.from_bytes(event.packed_arms, "little") < arm_count
    if size == 0 or event.kind not in ("ask", "batch"):
        return False
    return bool(np.frombuffer(event.packed_arms, "<u4").max() < arm_count)


def _check_receipts(log: Log, arms: Ints, values: Floats) -> None:
    rows = pack_rows(arms, values)
    for receipt in log.receipts():
        if tuple(map(type, receipt)) != (str, int, int, bytes):
            raise DamageError("a receipt is malformed")
        end = receipt.first + receipt.size
        in_range = 0 <= receipt.first <= end <= len(rows)
        if not in_range or rows_digest(rows[receipt.first : end]) != receipt.digest:
            raise DamageError(f"the observations with id {receipt.id!r} have changed")


def _read_snapshot(snapshot: Any) -> tuple[Ints, Floats] | None:
    """Its counts and means. A snapshot is a zip file, so damage to it shows, and is harmless."""
    try:
        with np.load(io.BytesIO(snapshot), allow_pickle=False) as arrays:
            return arrays["parts.tally.counts"], arrays["parts.tally.means"]
    except Exception:  # A damaged zip file raises errors of many kinds.
        return None


def _read_certificate(certificate: dict[str, Any]) -> tuple[Ints, Floats]:
    """Its counts and means."""
    try:
        counts = np.array(certificate["counts"], np.int64)
        means = np.array(certificate["means"], float)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise DamageError("its certified result cannot be read") from None
    has_known_keys = certificate.keys() in (_CERTIFICATE, _CERTIFICATE | {"answer", "answer_names"})
    if not has_known_keys or counts.sum() != certificate["samples"]:
        raise DamageError("its certified result is malformed")
    return counts, means


def _check_summary(source: str, counts: Ints, means: Floats, arms: Ints, values: Floats) -> None:
    """The first observations must have the counts and the means that were stored when they were all."""
    arms = arms[: counts.sum()]
    values = values[: counts.sum()]
    same_counts = np.array_equal(np.bincount(arms, minlength=len(counts)), counts)
    if not same_counts or means.shape != (len(counts), values.shape[1]):
        raise DamageError(f"its {source} counts other observations than it holds")
    sums = np.column_stack([np.bincount(arms, column, len(counts)) for column in values.T])
    seen = counts > 0
    error = np.abs(means[seen] - sums[seen] / counts[seen, None])
    if not (error <= 1e-7 * np.abs(values).max(axis=0, initial=0)).all():
        raise DamageError(f"its {source} has other means than its observations")
