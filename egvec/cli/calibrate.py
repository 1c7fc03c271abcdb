from pathlib import Path

import click

from egvec.cli.common import FILE, files_read, progress_bar, target_option
from egvec.errors import InputError
from egvec.files import check_outputs, write_text


@click.command()
@target_option
@click.option("--output", "-o", type=FILE, help="Write the model here.")
def calibrate(target: str, output: Path | None) -> None:
    """Compile small probes, and write a cost model with their prices."""
    from egvec.target.chips import named_target
    from egvec.toolchain.backends import backend_of
    from egvec.toolchain.calibrate import calibrate as run_probes

    check_outputs([output] if output else [], files_read([target, "generic"], []))
    model = named_target(target)
    if model.backend.simd:
        raise InputError(f"{model.name} is a CPU, and the probes are for GPUs; its prices come from LLVM's own model")
    backend, chip = backend_of(model)
    text = run_probes(model, backend, chip, progress_bar("batch"))
    if output:
        write_text(output, text)
    else:
        click.echo(text, nl=False)
