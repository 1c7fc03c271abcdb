from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from egvec.cli.common import files_argument, target_option
from egvec.errors import ToolError
from egvec.files import display_name, read_text
from egvec.sources import files_in


@click.command()
@files_argument
@target_option
def measure(files: Sequence[Path], target: str) -> None:
    """Count real instructions and registers, with the installed compilers."""
    from egvec.cost.load import load_target
    from egvec.driver.measuring import backend_of, functions_in, measure_all
    from egvec.report.text import printable

    model = load_target(target)
    backend_of(model)
    names = [(display_name(path), path) for path, _ in files_in(files)]
    found = [
        (f"{file}: @{name}", function) for file, path in names for name, function in functions_in(file, read_text(path))
    ]
    outcomes = measure_all([function for _, function in found], model)
    for (where, _), outcome in zip(found, outcomes):
        if isinstance(outcome, ToolError):
            click.echo(printable(f"{where}: not measured: {outcome}"), err=True)
        else:
            click.echo(printable(f"{where}: {outcome.instructions} instructions, {outcome.registers} registers"))
            if outcome.opcodes:
                click.echo("  " + ", ".join(f"{opcode} x{count}" for opcode, count in outcome.opcodes.items()))
    if failed := sum(isinstance(outcome, ToolError) for outcome in outcomes):
        raise ToolError(f"{failed} of {len(outcomes)} functions could not be measured")
