"""A result in words, as data, as a picture and as a page. The command and `print(result)` both come here."""

from paretoopt.reports.figures import save_picture
from paretoopt.reports.page import as_html, check_page_path, save_page
from paretoopt.reports.plain import as_text, explanation, failures, verdict
from paretoopt.reports.record import as_data, as_json, facts_as_data

__all__ = [
    "as_data",
    "as_html",
    "as_json",
    "as_text",
    "check_page_path",
    "explanation",
    "facts_as_data",
    "failures",
    "save_page",
    "save_picture",
    "verdict",
]
