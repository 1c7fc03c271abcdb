from collections.abc import Sequence
from pathlib import Path

import click

from egvec.cli import common
from egvec.driver.workers.resources import Resources
from egvec.errors import InputError
from egvec.files import check_outputs, write_text


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option("--html", type=common.FILE, metavar="OUT", help="Also write a page, with the assembly side by side.")
@click.option("--cache", metavar="DIR", type=common.FOLDER, help="The cache that the build or the run has used.")
@common.json_option
def summary(paths: Sequence[Path], html: Path | None, cache: Path | None, as_json: bool) -> None:
    """Sum up what `cc` and `triton` have gained, the greatest gain first.

    A PATH is an object, a script, or a folder with any of those. By default it is the working folder.
    """
    from egvec.driver.workers.cache import Cache
    from egvec.tools.gains.log import Log
    from egvec.tools.gains.summary import Summary

    log = Log(Cache(cache or Resources.cache))
    paths = paths or [Path()]
    if not (entries := log.under(paths)):
        raise InputError(f"{', '.join(map(str, paths))}: the cache has no record of `egvec cc` or `egvec triton` there")
    found = Summary(entries)
    if html:
        from egvec.tools.gains.page import page_of

        check_outputs([html], [Path(entry.owner) for entry in entries])
        write_text(html, page_of(found, log))
    click.echo(found.to_json() if as_json else "\n".join(found.lines()))
