"""A result's picture as SVG that can stand inside a page."""

import io
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from paretoopt import plots
from paretoopt.learning.differences import ranked_objectives
from paretoopt.learning.result import Result
from paretoopt.plots.canvas import BLUE, FAINT, INK
from paretoopt.plots.fronts import leaderboard_height
from paretoopt.problems import ConstrainedParetoFront, FeasibleBestArm

MOST_OBJECTIVES = 3
_MOST_SHAPES = 200
"""With more arms, their marks are one bitmap, whose size does not grow with them."""
_WIDTHS = {"wide": 8.0, "narrow": 3.5, "panel": 3.5}
"""In inches. Text in a picture shrinks with it, so a narrow page gets a picture of its own."""
_THEMED = {"#000000": "ink", INK: "ink", "#ffffff": "paper", FAINT.lower(): "line", BLUE.lower(): "in"}
"""The colours that follow the page from light to dark."""
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "paretoopt",
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
}


class Drawing(NamedTuple):
    kind: str
    """Either "wide" or "narrow", of which a page shows one; or "panel", for each pair of objectives."""
    svg: str


def drawn_objectives(result: Result) -> list[int]:
    """Those in which the question ranks the arms, and then any that it limits."""
    count = result.means.shape[1]
    ranked = ranked_objectives(result.problem, count)
    limited = range(count) if isinstance(result.problem, ConstrainedParetoFront | FeasibleBestArm) else ()
    return list(dict.fromkeys([*ranked, *limited]))


def drawings(result: Result, prefix: str) -> Iterator[Drawing]:
    """`prefix` starts every id, and so keeps apart the pictures of two reports on one page."""
    chosen = drawn_objectives(result)[:MOST_OBJECTIVES]
    views: list[tuple[str, Sequence[int]]] = [("wide", chosen), ("narrow", chosen)]
    if len(chosen) > 2:
        views = [("panel", pair) for pair in itertools.combinations(chosen, 2)]
    for n, (kind, objectives) in enumerate(views):
        yield Drawing(kind, _inline(_drawn(result, kind, objectives), f"{prefix}-{n}-"))


def _drawn(result: Result, kind: str, objectives: Sequence[int]) -> str:
    import matplotlib.style
    from matplotlib.figure import Figure

    height = 4.8 if kind == "wide" else 4.2
    if len(objectives) == 1:
        height = leaderboard_height(result, objectives[0], narrow=kind != "wide")
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # The browser's fonts write the text.
        figure = Figure(figsize=(_WIDTHS[kind], height), layout="constrained")
        ax = plots.front(result, objectives=objectives, ax=figure.subplots())
        for marks in ax.collections if len(objectives) > 1 and len(result.means) > _MOST_SHAPES else ():
            marks.set_rasterized(True)
        figure.savefig(text := io.StringIO(), format="svg", transparent=True, dpi=130)
    return text.getvalue()


def _inline(svg: str, prefix: str) -> str:
    """Without what would reach the rest of a page, such as its style sheet, and in the page's colours."""
    root = ElementTree.fromstring(svg)
    used: set[str] = set()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        for name in element.attrib.keys() & {"href", "clip-path"}:
            used.update(re.findall(r"#(\w+)", element.attrib[name]))
            element.set(name, element.attrib[name].replace("#", f"#{prefix}"))
        if style := element.get("style"):
            element.set("style", re.sub(r"#\w{6}", _themed, style))
    for element in list(root.iter()):
        element[:] = [child for child in element if child.tag not in ("style", "metadata")]
        if (name := element.attrib.pop("id", "")) in used:
            element.set("id", f"{prefix}{name}")
    root.attrib = {
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": "The arms and their intervals",
    }
    return ElementTree.tostring(root, encoding="unicode")


def _themed(colour: re.Match[str]) -> str:
    return f"var(--{_THEMED[colour[0]]})" if colour[0] in _THEMED else colour[0]
