"""matplotlib's figures as SVG that can sit in a page beside others."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from egvec.tables import printable

# These stay apart for colour-blind readers. None carries a meaning that a letter or a shape does not.
INK, MUTED, RULE, BLANK = "#1c2128", "#59636e", "#d1d9e0", "#eceff2"
FILLS = ("#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33")  # From Paul Tol's light scheme.
LINES = ("#0072b2", "#d55e00", "#009e73")  # From Okabe and Ito's.

FONT = 11
NARROW, WIDE = 500, 1040  # A figure is measured in points, and the page shows each as about a pixel.
_LETTER = 0.62 * FONT  # Wide enough for the reader's font, whichever it is.
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.offset_threshold": 5,
    "axes.unicode_minus": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
}


def as_svg(draw: Callable[[], Figure], label: str, salt: str) -> Markup:
    """Figures with different salts share no id."""
    text = io.StringIO()
    settings = _STYLE | {"svg.hashsalt": salt}
    with style.context(settings, after_reset=True), warnings.catch_warnings():  # Whatever the user's own settings.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # The browser draws text.
        figure = draw()
        figure.savefig(text, format="svg")
    drawn = ElementTree.fromstring(text.getvalue())
    for node in drawn.iter():
        _tidy(node)
    size = "wide" if figure.bbox.width > NARROW else "narrow"
    drawn.attrib = {"class": size, "viewBox": drawn.attrib["viewBox"], "role": "img", "aria-label": printable(label)}
    return Markup(ElementTree.tostring(drawn, encoding="unicode"))


def _tidy(node: ElementTree.Element) -> None:
    node.tag, node.tail = node.tag.rpartition("}")[2], None
    node.text = node.text if node.tag == "text" else None
    attributes, node.attrib = node.attrib, {}
    for name, value in attributes.items():
        if name == "style":
            node.attrib |= _as_attributes(value)
        elif (node.tag, name) != ("g", "id"):  # Those are not salted, and nothing refers to them.
            node.set(name.rpartition("}")[2], " ".join(re.sub(r"(\.\d\d)\d+", r"\1", value).split()))
    node[:] = [child for child in node if not child.tag.endswith(("}metadata", "}style"))]


def _as_attributes(rules: str) -> dict[str, str]:
    """The page's policy allows no style attribute. Text takes the page's font."""
    found = dict(re.findall(r"([\w-]+): ([^;]+)", rules))
    if short := re.match(r"(?:(\d+) )?([\d.]+px)", found.pop("font", "")):  # As matplotlib before 3.10 writes it.
        found |= {"font-weight": short[1] or "400", "font-size": short[2]}
    found.pop("font-family", None)
    return found


def figure_of(width: float, height: float) -> Figure:
    return Figure(figsize=(width / 72, height / 72), dpi=72, frameon=False)


def axes_in(figure: Figure, left: float, bottom: float, right: float, top: float) -> Axes:
    """Adds axes at these distances from the figure's edges. A layout engine would take longer than the drawing."""
    width, height = figure.bbox.size
    return figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height))


def width_of(text: str) -> float:
    return len(text) * _LETTER


def fitted(text: str, room: float) -> str:
    """The user's text, cut to that width."""
    text, most = printable(text), max(1, int(room / _LETTER))
    return text if len(text) <= most else text[: most - 1] + "…"


class Labels:
    """Puts text where it covers no other. What finds no room is left to the table under the plot."""

    def __init__(self, figure: Figure) -> None:
        self.figure, self.taken = figure, list[Bbox]()

    def keep_clear(self, x: float, y: float, radius: float) -> None:
        self.taken.append(Bbox.from_bounds(x - radius, y - radius, 2 * radius, 2 * radius))

    def put(self, text: str, centres: Iterable[tuple[float, float]], **look: Any) -> None:
        """Writes the text at the first of the centres that is free."""
        width, whole = width_of(text) + 3, self.figure.bbox
        for x, y in centres:
            box = Bbox.from_bounds(x - width / 2, y - FONT / 2, width, FONT)
            if whole.contains(*box.min) and whole.contains(*box.max) and not box.count_overlaps(self.taken):
                self.taken.append(box)
                self.figure.text(x / whole.width, y / whole.height, text, ha="center", va="center_baseline", **look)
                return
