from pathlib import Path

import click

from egvec.cli.common import INPUT, fast_math_option, index_width_option, json_option, progress_bar, warp_option
from egvec.files import display_name, read_text


@click.command()
@click.argument("log", type=INPUT)
@click.option("--input", "source", metavar="FILE", type=INPUT, help="What the first pass was given.")
@warp_option
@fast_math_option
@index_width_option
@json_option
def bisect(
    log: Path, source: Path | None, target: str | None, fast_math: frozenset[str], index_width: int, as_json: bool
) -> None:
    """Name the first pass that miscompiles, in a log of --mlir-print-ir-after-all.

    Exits with 0 if every change is proved, 1 if one is refuted, 2 for bad input, and 3 if any is unknown.
    """
    from egvec.api.proving import settings_of
    from egvec.driver.inputs import named_text
    from egvec.verify.bisection import bisect_log
    from egvec.verify.files import read_document
    from egvec.verify.verdicts import EXIT_CODES

    settings = settings_of(target, fast_math, index_width)
    first = read_document(*named_text(source)) if source else None
    found = bisect_log(display_name(log), read_text(log), first, settings, progress_bar("dump"))
    click.echo(found.to_json() if as_json else "\n".join(found.lines()))
    raise SystemExit(EXIT_CODES[found.result])
