from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import click

from egvec.cli import common
from egvec.files import write_text
from egvec.workers.resources import Resources

_OUT = click.Path(dir_okay=False, path_type=Path)


def _ranges(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, tuple[float, float]]:
    ranges = {}
    for text in texts:
        if not (found := re.fullmatch(r"([^=]+)=([^:]+):([^:]+)", text)):
            raise click.BadParameter(f"'{text}' is not KEY=LO:HI")
        if found[1] in ranges:
            raise click.BadParameter(f"'{found[1]}' is swept twice")
        ranges[found[1]] = common.number(found[2]), common.number(found[3])
    return ranges


@click.command()
@common.files_argument
@click.option(
    "--targets",
    "--target",
    "-t",
    required=True,
    multiple=True,
    metavar="A,B,...",
    help="Names, or paths of cost models.",
)
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=LO:HI",
    callback=_ranges,
    help="Vary a number of the models. Twice gives a map.",
)
@common.set_option
@click.option(
    "--parts",
    metavar="LIST",
    help="Of front, optimality and what-if; or all, or none.  [default: all; with --sweep, front]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and not text.")
@click.option(
    "--forms", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Write each form here, as MLIR."
)
@common.portable_option
@common.rules_option
@common.fast_math_option
@common.pass_option
@common.resource_options
def explore(
    files: Sequence[Path],
    targets: Sequence[str],
    sweep: dict[str, tuple[float, float]],
    settings: dict[str, float],
    parts: str | None,
    as_json: bool,
    forms: Path | None,
    portable: bool,
    rule_files: Sequence[Path],
    fast_math: frozenset[str],
    dump: str | None,
    resources: Resources,
) -> None:
    """Compare the best forms across targets and costs.

    Every form shown is proved. The input is never changed.
    """
    from egvec import api

    found = api.explore(
        files,
        ",".join(targets),
        sweep=sweep,
        settings=settings,
        parts=parts,
        portable=portable,
        fast_math=fast_math,
        rules=rule_files,
        dump=dump,
        resources=resources,
        progress=common.progress_bar("function"),
    )
    if forms:
        for name, text in found.form_files().items():
            write_text(forms / name, text)
    click.echo(found.to_json() if as_json else f"{found}\n", nl=False)
