import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from egvec.cli import common
from egvec.cli.common import FILE_OR_STDOUT, STDOUT
from egvec.errors import InputError
from egvec.files import check_outputs, write_all
from egvec.sources import files_in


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
@click.option("--function", "functions", multiple=True, metavar="NAME", help="Only this function. May be repeated.")
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=LO:HI",
    callback=_ranges,
    help="Vary a number of the models. Twice gives a map.",
)
@click.option(
    "--parts",
    metavar="LIST",
    help="Of front, optimality and what-if; or all, or none.  [default: all; with --sweep, front]",
)
@common.assume_option
@click.option("--html", metavar="OUT", type=FILE_OR_STDOUT, help="Write a report with plots, as one offline file.")
@click.option("--csv", metavar="OUT", type=FILE_OR_STDOUT, help="Write the figures as one table.")
@common.json_option
@click.option("--forms", metavar="DIR", type=common.FOLDER, help="Write each form here, in its own language.")
@common.pass_option
@common.search_options
def explore(
    files: Sequence[Path],
    targets: Sequence[str],
    html: Path | None,
    csv: Path | None,
    as_json: bool,
    forms: Path | None,
    rule_files: Sequence[Path],
    **options: Any,
) -> None:
    """Compare the best forms across targets and costs.

    Every form shown is proved. The input is never changed. An OUT of - is standard output.
    """
    from egvec import api
    from egvec.api.inputs import target_names

    if [html, csv].count(STDOUT) + as_json > 1:
        raise InputError("only one of --html, --csv and --json can go to standard output")
    reports = [path for path in (html, csv) if path and path != STDOUT]
    sources = [file.path for file in files_in(files, forms)]
    names = target_names(",".join(targets))
    inputs = [*sources, *common.files_read(names, rule_files)]
    check_outputs(reports, inputs)  # Before the search, which may be long.
    found = api.explore(sources, names, rules=rule_files, progress=common.progress_bar("function"), **options)
    outputs = [(forms / name, text) for name, text in found.form_files().items()] if forms else []
    outputs += [(path, make()) for path, make in ((html, found.to_html), (csv, found.to_csv)) if path]
    written = [(path, text) for path, text in outputs if path != STDOUT]
    check_outputs([path for path, _ in written], inputs)
    write_all({path: text.encode() for path, text in written})
    if printed := dict(outputs).get(STDOUT):
        click.echo(printed.encode(), nl=False)
    else:
        click.echo(found.to_json() if as_json else f"{found}\n", nl=False)
