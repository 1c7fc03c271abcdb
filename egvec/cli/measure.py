from collections.abc import Sequence
from pathlib import Path

import click

from egvec.cli.common import files_argument, optional_target_option, pass_option
from egvec.errors import ToolError


@click.command()
@files_argument
@optional_target_option
@pass_option
def measure(files: Sequence[Path], target: str | None, dump: str | None) -> None:
    """Count real instructions and registers, with the real compilers."""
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
