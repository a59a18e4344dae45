"""A result in words, as data and as a picture. The command and `print(result)` both come here."""

from paretoopt.reports.figures import save_picture
from paretoopt.reports.plain import as_text, explanation, failures, verdict
from paretoopt.reports.record import as_data, as_json, facts_as_data

__all__ = [
    "as_data",
    "as_json",
    "as_text",
    "explanation",
    "facts_as_data",
    "failures",
    "save_picture",
    "verdict",
]
