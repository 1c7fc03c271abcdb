from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from egvec.cli.common import files_argument, number, optional_target_option, pass_option
from egvec.errors import ToolError


def _values(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, float]:
    def exact(text: str) -> float:
        with suppress(ValueError):
            return int(text, 0)
        return number(text)

    if wrong := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"'{wrong[0]}' is not NAME=VALUE")
    return {name: exact(value) for name, _, value in (text.partition("=") for text in texts)}


@click.command()
@files_argument
@optional_target_option
@pass_option
@click.option("--time", "is_timed", is_flag=True, help="Run on this CPU, check the bits, and give the ratio of times.")
@click.option("--function", "wanted", multiple=True, metavar="NAME", help="Time only this one. May be repeated.")
@click.option(
    "--arg",
    "values",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_values,
    help="The value of an argument, by its name or its number from 0. May be repeated.  "
    "[default: for a length, the greatest power of two whose data fit in 32 KiB]",
)
@click.option(
    "--data",
    "where",
    type=click.Choice(["cache", "memory"]),
    default="cache",
    show_default=True,
    help="Where the data of a timed call are.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0.01, 3600),
    default=10.0,
    metavar="SECONDS",
    show_default=True,
    help="For one timed call.",
)
def measure(files: Sequence[Path], target: str | None, dump: str | None, is_timed: bool, **timing: Any) -> None:
    """Count real instructions and registers, with the real compilers; or time code for this CPU.

    With --time and one file, the stock build of each function is timed against egvec's. With two files, the first is
    timed against the second. It exits with 1 if their bits differ.
    """
    source_of = click.get_current_context().get_parameter_source
    if (is_timed and dump) or not (is_timed or all(source_of(key) is ParameterSource.DEFAULT for key in timing)):
        raise click.UsageError("--function, --arg, --data and --timeout go with --time, and --pass does not")
    if is_timed:
        from egvec.cli.timing import time_files

        time_files(files, target, **timing)
    else:
        _count(files, target, dump)


def _count(files: Sequence[Path], target: str | None, dump: str | None) -> None:
    from egvec.api.inputs import load_target, read_all, target_for
    from egvec.driver.measuring import count_of
    from egvec.tables import printable
    from egvec.toolchain.backends import backend_of, measure_all
    from egvec.toolchain.subjects import subject_of

    loaded = read_all(files, dump, None, target)
    model = load_target(target_for(loaded, target))
    backend_of(model)
    for remark in (remark for file in loaded for remark in (*file.skipped, *file.notes)):
        click.echo(printable(remark), err=True)
    found = [(f"{file.name}: @{each.name}", subject_of(each)) for file in loaded for each in file.functions]
    outcomes = measure_all([function for _, function in found], model)
    for (where, _), outcome in zip(found, outcomes):
        if isinstance(outcome, ToolError):
            click.echo(printable(f"{where}: not measured: {outcome}"), err=True)
        else:
            click.echo(printable(f"{where}: {outcome.instructions} instructions, {outcome.registers} registers"))
            if (cycles := count_of(outcome, model).total.cycles) != outcome.instructions:
                click.echo(f"  {cycles:g} cycles at the chip's issue rates")
            if outcome.uncertainty:
                click.echo(f"  the stock compilers may differ by {outcome.uncertainty} instructions")
            if len(outcome.by_depth) > 1:
                click.echo("  by loop depth: " + ", ".join(map(str, outcome.by_depth)))
            if outcome.opcodes:
                click.echo("  " + ", ".join(f"{opcode} x{count}" for opcode, count in outcome.opcodes.items()))
    if failed := sum(isinstance(outcome, ToolError) for outcome in outcomes):
        raise ToolError(f"{failed} of {len(outcomes)} functions could not be measured")
