from collections.abc import Sequence
from pathlib import Path

import click

from egvec.cli import common


@click.command()
@common.files_argument
@common.optional_target_option
@common.set_option
@common.pass_option
def cost(files: Sequence[Path], target: str | None, settings: dict[str, float], dump: str | None) -> None:
    """Price every function with the target's cost model."""
    from egvec.api import load_target
    from egvec.api.inputs import read_all, target_for
    from egvec.driver.pricing import price_file
    from egvec.driver.report import describe

    loaded = read_all(files, dump, None, target)
    model = load_target(target_for(loaded, target), settings=settings)
    for file in loaded:
        for line in describe(price_file(file, model), optimized=False):
            click.echo(line)
