"""Values as the plain data that JSON holds, for study files, reports and reprs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def plain(value: Any, nan: str | None = "nan") -> Any:
    """A value as strict JSON data, in which infinity is "inf" and NaN is `nan`.

    Of an object that is no data, only the class's name is kept.
    """
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item, nan) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, nan) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return nan if math.isnan(value) else str(value)
    return value if isinstance(value, int | float | str | None) else type(value).__name__
