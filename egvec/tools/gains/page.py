"""The summary as one page, with each kernel's assembly before and after."""

import re
from functools import cache

from egvec.errors import ToolError
from egvec.toolchain.machine_code import listings_in
from egvec.tools.gains.log import Log
from egvec.tools.gains.records import Gain, shortened
from egvec.tools.gains.summary import NUMBERS, Summary
from egvec.tools.pages import asset, environment, policy_hash

_MISSING = "It has no machine code of its own in the log, as when it is compiled into its callers"
LISTED = 200  # Kernels whose assembly the page has.


def page_of(summary: Summary, log: Log) -> str:
    listings = cache(lambda name: listings_in(log.code(name)))

    def assembly(gain: Gain) -> list[list[str]]:
        try:
            texts = [listings(name).get(gain.symbol, _MISSING) for name in gain.code]
        except ToolError as error:
            return [[str(error)]] * 2
        return list(map(_instructions, texts))

    headings, rows = summary.table
    style = asset(__package__, "summary.css")
    return (
        environment(__package__)
        .get_template("summary.html")
        .render(
            summary=summary,
            table={"headings": headings, "rows": rows, "numbers": NUMBERS, "legend": summary.legend},
            kernels=[(gain, assembly(gain)) for gain in summary.changed[:LISTED]],
            shortened=shortened,
            style=style,
            style_hash=policy_hash(style),
        )
    )


def _instructions(listing: str) -> list[str]:
    """With the labels that are branched to, and without directives, comments and padding."""
    lines = (" ".join(re.sub(r"/\*.*?\*/|//.*|;.*", "", line).split()) for line in listing.splitlines())
    kept = (
        line for line in lines if re.match(r"\.L_x_\d+:|\.LBB\w+:|[^.$\"]", line) and line not in ("NOP", "s_code_end")
    )
    return [line if line.endswith(":") else f"  {line}" for line in kept]
