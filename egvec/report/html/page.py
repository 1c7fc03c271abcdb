"""Fills the templates. Whatever reaches them is escaped, and only the page's own style and script may run."""

from __future__ import annotations

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from egvec.report import exploration_text as text
from egvec.report.exploration import INPUT, FunctionExploration, Sweep
from egvec.report.html import wording
from egvec.report.html.canvas import Canvas
from egvec.report.html.colours import FILLS, RULE, fills_of
from egvec.report.html.fronts import front_plot, grouped
from egvec.report.html.sweeps import map_plot, sweep_plot
from egvec.report.html.wiring import Wiring
from egvec.report.text import printable

PLOTS = 150  # In a page, shared evenly between its functions. Drawing them is most of its time.


class _Section:
    """One function's part of the page, with its plots. Those past its share are left out."""

    def __init__(self, number: int, function: FunctionExploration, canvas: Canvas, share: int) -> None:
        self.id, self.function, self.fills = f"f{number}", function, fills_of(function.forms)
        # Where nothing costs anything, there is nothing to plot.
        scores = [price.score for prices in function.matrix.values() for price in prices.values()]
        scores += [score for sweep in function.sweeps for span in sweep.spans for score in span.input_scores]
        self.is_free = len(function.forms) == 1 and not any(scores)
        self.sweeps: dict[str, list[Sweep]] = defaultdict(list)
        for sweep in () if self.is_free else function.sweeps:
            self.sweeps[sweep.target].append(sweep)
        self.fronts = [] if self.is_free else grouped(function.fronts)
        self.wirings = [Wiring(island) for island in function.bits.islands]

        # Every kind of plot gets its first before any gets its second, and sweeps in which something changes lead.
        changing = sorted(self.sweeps.items(), key=lambda item: all(len(row.spans) == 1 for row in item[1]))
        kinds: dict[str, list[tuple[object, tuple[Any, ...]]]] = {
            "Sweep": [(t, (map_plot, r, self.fills) if r[0].at else (sweep_plot, *r, self.fills)) for t, r in changing],
            "Bits": [(number, (wiring.plot,)) for number, wiring in enumerate(self.wirings)],
            "Front": [(number, (front_plot, fronts)) for number, fronts in enumerate(self.fronts)],
        }
        turns = [(turn, kind, *plot) for kind, plots in kinds.items() for turn, plot in enumerate(plots)]
        turns.sort(key=lambda each: each[0])
        self.plots = {
            (kind, key): canvas.svg(f"{kind} of @{function.name}", *how) for _, kind, key, how in turns[:share]
        }
        self.undrawn = len(turns) - len(self.plots)


def render(functions: Sequence[FunctionExploration], **rest: Any) -> str:
    canvas, share = Canvas(), max(1, PLOTS // max(1, len(functions)))
    # With more functions than plots, the first have one each.
    sections = [_Section(n, function, canvas, share * (n <= PLOTS)) for n, function in enumerate(functions, 1)]
    chips = "".join(f".fill-{colour[1:]}{{background:{colour}}}\n" for colour in (*FILLS, RULE))
    style, script = _asset("report.css") + chips, _asset("report.js")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:"
    policy += "; base-uri 'none'; form-action 'none'"
    trusted = {"policy": Markup(policy), "style": Markup(style), "script": Markup(script)}
    return _environment().get_template("page.html").render(sections=sections, **trusted, **rest)


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Control characters in a name are spelt out, so that none can reorder or hide what is around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"figure": text.figure, "flags": text.as_flags, "extent": text.extent}
    environment.globals |= {"INPUT": INPUT, "wording": wording}
    return environment
