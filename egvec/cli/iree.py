from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from egvec.cli.common import progress_bar
from egvec.files import display_name, write_text

if TYPE_CHECKING:
    from egvec.iree.improve import Settings


@click.command()
@click.argument("program", type=click.Path(allow_dash=True, path_type=Path))
@click.argument("flags", nargs=-1, metavar="[-- IREE_COMPILE_FLAGS...]")
@click.option("--output", "-o", metavar="OUT", help="Where iree-compile's output goes. By default, standard output.")
@click.option("--target", "-t", metavar="T", help="A cost model, in place of the one that follows from the flags.")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write a JSON report here.")
@click.option(
    "--measure/--no-measure",
    default=None,
    help="Check CUDA's kernels with ptxas and Vulkan's with RADV. By default, if they are installed.",
)
def iree(
    program: Path, flags: Sequence[str], output: str | None, target: str | None, report: Path | None, measure: bool | None
) -> None:
    """Compile as iree-compile would, with each dispatch optimized.

    A dispatch keeps its stock form if egvec's comes out longer, or needs more registers.
    """
    from egvec.iree.build import build
    from egvec.iree.flags import Flags

    def settings() -> Settings:
        from egvec.iree.improve import Settings

        return Settings(target=target, measure=measure, progress=progress_bar("step"))

    result = build(program, output, Flags.parse(flags), settings)

    from egvec.iree.report import describe, to_json

    if not result.status:
        for line in [*describe(result.dispatches), *result.notes]:
            click.secho(line, err=True, fg="red" if line.startswith("  WARNING") else None)
        if report:
            write_text(report, to_json(display_name(program), result.dispatches, result.notes))
    raise SystemExit(result.status)
