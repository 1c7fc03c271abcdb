from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from egvec.cli import common
from egvec.files import check_outputs, display_name, write_text


@click.command()
@click.argument("program", type=common.INPUT)
@click.argument("flags", nargs=-1, metavar="[-- IREE_COMPILE_FLAGS...]")
@click.option("--output", "-o", metavar="OUT", help="For iree-compile's output.  [default: standard output]")
@click.option("--target", "-t", metavar="T", help="A cost model, in place of the one that follows from the flags.")
@common.report_option
@click.option(
    "--measure/--no-measure",
    default=None,
    help="Check CUDA's kernels with ptxas, and Vulkan's with RADV.  [default: if they are installed]",
)
@common.search_options
def iree(program: Path, flags: Sequence[str], output: str | None, report: Path | None, **options: Any) -> None:
    """Compile as iree-compile would, with each dispatch optimized.

    A kernel keeps its stock form if egvec's comes out longer, or spills.
    """
    from egvec.tools.iree.build import build
    from egvec.tools.iree.flags import Flags
    from egvec.tools.iree.settings import Settings

    parsed = Flags.parse(flags)
    outputs = [Path(path) for path in (output or parsed.value("o"), report) if path and path != "-"]
    settings = Settings(numbers=options.pop("settings"), progress=common.progress_bar("kernel"), **options)
    models = [settings.target] if settings.target else []
    flag_files = [Path(word[1:]) for word in flags if word.startswith("@")]
    check_outputs(outputs, [program, *flag_files, *common.files_read(models, settings.rule_files)])
    result = build(program, output, parsed, settings)
    click.echo(result.errors, nl=False, err=True)
    click.echo(result.output, nl=False)
    if result.status:
        raise SystemExit(result.status)

    from egvec.tools.iree.report import describe, to_json

    common.echo_report("\n".join([*describe(result.dispatches), *result.notes]))
    if report:
        write_text(report, to_json(display_name(program), result.dispatches, result.notes))
