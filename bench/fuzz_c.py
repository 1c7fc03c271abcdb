"""Compiles the seeded kernels of `c_kernels.py` by `egvec cc clang -O3`, and runs each against its `-O0` build.

`c_runner.c` tries them at many lengths, with buffers that overlap or that touch an unmapped page. The seeds take turns
among the CPUs that this machine can run or emulate.
"""

import os
import re
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cpu_programs
from c_kernels import random_kernel
from fuzzing import run_seeds, saver

FAULTS = ("wrong", "overstepped", "crashed")
OUTCOMES = ("changed",)
RUNNER = Path(__file__).with_name("c_runner.c")
FLAGS = ["-w", "-fno-strict-aliasing", "-ffp-contract=off"]  # Buffers of different types overlap.


def faults_of(built, source, cpu):
    """Of a file that clang can link, against the source that it is meant to be like."""
    reference, text = built.with_name("reference.o"), source.read_text()
    plain = [*cpu_programs.flags_for(cpu), *FLAGS, "-O0", "-Dkernel=reference"]
    subprocess.run([cpu_programs.CLANG, *plain, "-c", source, "-o", reference], check=True)
    more = re.search(r"and (\d+) more of a", text)
    layout = {
        "ROUND_BYTES": ",".join(str(size) for size, _ in cpu_programs.blocks_of(text)),
        "MORE_BYTES": more[1] if more else 0,
        "MAY_OVERLAP": int("restrict" not in text),
        "RETURNS": int("uint64_t kernel" in text),
    }
    parts = [*(f"-D{name}={value}" for name, value in layout.items()), RUNNER, reference, built]
    parts += ["-lstdc++"] * (source.suffix == ".cpp")
    status = cpu_programs.run(cpu, parts, built.with_name("program").absolute()).returncode
    return {0: set(), 1: {"wrong"}}.get(status, {"overstepped"})


def fuzz(seed, cpus, keep=None):
    """What was found, as a set of words."""
    cpu, text = cpus[seed % len(cpus)], random_kernel(seed)
    with TemporaryDirectory() as folder:
        (source := Path(folder, "kernel.c")).write_text(text)
        built = source.with_suffix(".o")
        said = cpu_programs.through_egvec(
            [*cpu_programs.flags_for(cpu), *FLAGS, "-O3", "-c", source, "-o", built], "-j0"
        )
        found = faults_of(built, source, cpu)
    saver(keep, seed)("c", f"// {cpu}: {said.strip()!r}\n{text}")
    return found | {word for word, sign in (("changed", "proved"), ("crashed", "warning")) if sign in said}


@click.command(help=__doc__)
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option("--count", default=1000, show_default=True)
@click.option("--cpu", "cpus", multiple=True, type=click.Choice(cpu_programs.CPUS))
@click.option("--jobs", default=os.cpu_count(), help="Processes; by default one for each core.")
@click.option("--keep", type=Path, help="A folder for each SEED.c.")
def main(first, count, cpus, jobs, keep):
    cpus = cpus or tuple(filter(cpu_programs.can_run, cpu_programs.CPUS))
    click.echo(f"on {', '.join(cpus)}")
    run_seeds(partial(fuzz, cpus=cpus, keep=keep), range(first, first + count), jobs, OUTCOMES, FAULTS)


if __name__ == "__main__":
    main()
