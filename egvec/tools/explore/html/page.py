"""Fills the templates of the report."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import cycle, zip_longest
from typing import Any

import jinja2
from markupsafe import Markup

from egvec.tools.explore import report as text
from egvec.tools.explore.html import wording
from egvec.tools.explore.html.canvas import FILLS, RULE, as_svg
from egvec.tools.explore.html.fronts import front_plot, grouped
from egvec.tools.explore.html.sweeps import plot_of
from egvec.tools.explore.html.wiring import Wiring
from egvec.tools.explore.records import INPUT, FunctionExploration, KeySweep
from egvec.tools.pages import asset, environment, policy_hash

PLOTS = 150  # In a page, shared evenly between its functions. Drawing them is most of its time.


class _Section:
    """One function's part of the page, with its plots. Those past its share are left out."""

    def __init__(self, number: int, function: FunctionExploration, share: int) -> None:
        self.id, self.function = f"f{number}", function
        self.fills = {INPUT: RULE} | dict(zip((form for form in function.forms if form != INPUT), cycle(FILLS)))
        scores = [price.score for prices in function.matrix.values() for price in prices.values()]
        scores += [score for sweep in function.sweeps for span in sweep.spans for score in span.input_scores]
        self.is_free = len(function.forms) == 1 and not any(scores)
        by_target = defaultdict(list)
        for sweep in function.sweeps:
            by_target[sweep.target].append(sweep)
        # A sweep with one winner throughout gets a sentence, and a front of one point shows no tradeoff.
        self.flat_sweeps = {target: rows for target, rows in by_target.items() if _is_flat(rows)}
        self.sweeps = {target: rows for target, rows in by_target.items() if not _is_flat(rows)}
        self.fronts = grouped({target: points for target, points in function.fronts.items() if len(points) > 1})
        self.wirings = [Wiring(island) for island in function.bits.islands]

        # A template finds a plot by its kind and its key. Every kind gets its first before any gets its second.
        sweeps = [("Sweep", target, partial(plot_of, rows, self.fills)) for target, rows in self.sweeps.items()]
        bits = [("Bits", key, wiring.plot) for key, wiring in enumerate(self.wirings)]
        fronts = [("Front", key, partial(front_plot, each)) for key, each in enumerate(self.fronts)]
        plots = [plot for turn in zip_longest(sweeps, bits, fronts) for plot in turn if plot]
        self.plots = {
            (kind, key): as_svg(draw, f"{kind} of @{function.name}", salt=f"{number} {kind} {key!a}")
            for kind, key, draw in plots[:share]
        }
        self.undrawn = len(plots) - len(self.plots)


def _is_flat(rows: Sequence[KeySweep]) -> bool:
    return len({span.form for row in rows for span in row.spans}) == 1


def render(functions: Sequence[FunctionExploration], **rest: Any) -> str:
    share = max(1, PLOTS // max(1, len(functions)))
    # With more functions than plots, the first have one each.
    sections = [_Section(n, each, share if n <= PLOTS else 0) for n, each in enumerate(functions, 1)]
    chips = "".join(f".fill-{colour[1:]}{{background:{colour}}}\n" for colour in (*FILLS, RULE))
    style, script = asset(__package__, "report.css") + chips, asset(__package__, "report.js")
    policy = f"default-src 'none'; style-src {policy_hash(style)}; script-src {policy_hash(script)}; img-src data:"
    policy += "; base-uri 'none'; form-action 'none'"
    trusted = {"policy": Markup(policy), "style": Markup(style), "script": Markup(script)}
    return _environment().get_template("page.html").render(sections=sections, **trusted, **rest)


@cache
def _environment() -> jinja2.Environment:
    found = environment(__package__)
    found.filters |= {"flags": text.as_flags, "extent": text.extent, "between": text.between}
    found.globals |= {"INPUT": INPUT, "wording": wording}
    return found
