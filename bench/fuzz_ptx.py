"""Takes the seeded kernels of `fuzz_kernels.py` through clang and `llc` to PTX, and that through `opt`.

What egvec reads from the PTX must leave the same memory on the CPU as the LLVM IR does. So must what it reads from its
own result, which may touch no other byte, and which ptxas must accept.
"""

import os
import re
import traceback
from functools import partial
from pathlib import Path

import click
import ptx_on_cpu
from block_kernels import random_block_kernel
from cpp_kernels import FLUSH, random_kernel
from cpu import fused
from fuzzing import run_seeds, saver
from gpu_on_cpu import observe, to_llvm

from egvec import api
from egvec.toolchain import tools

CHIP = "sm_80"
FAULTS = ("misread", "wrong", "overstepped", "refuted", "rejected", "crashed")
OUTCOMES = ("read", "changed", "not verified", "not run")


def _findings(seed, optimize, save):
    kernel = (random_block_kernel if seed % 2 else random_kernel)(seed)
    options = [option for option in kernel.options if option != FLUSH]  # `.ftz` is not modelled.
    llvm = to_llvm(kernel.source(), CHIP, options)
    llvm = tools.run("opt", "-S", "-passes=always-inline", text=re.sub(r"\bnoinline\b", "alwaysinline", llvm))
    save("ptx", ptx := tools.run("llc", "-O3", f"-mcpu={CHIP}", "-nvptx-fma-level=0", text=llvm))
    expected, read = (observe(text, kernel.launches) for text in (fused(llvm), ptx_on_cpu.to_llvm(ptx)))
    yield "read" if read.memory == expected.memory else "misread"
    if not optimize:
        return
    result = api.optimize(ptx, resources=api.Resources(jobs=0, cache=False))
    save("tgt.ptx", result.mlir)
    yield from ["crashed"] * any(each.errors for each in result.functions)
    yield from ["rejected"] * ("ptxas failed" in str(result))
    if result.mlir != ptx:
        yield "changed"
        new = observe(ptx_on_cpu.to_llvm(result.mlir), kernel.launches)
        yield from ["wrong"] * (new.memory != expected.memory) + ["overstepped"] * new.oversteps(read)
        yield from {"proved": [], "refuted": ["refuted"]}.get(api.verify(ptx, result.mlir).result, ["not verified"])


def fuzz(seed, optimize=True, keep=None):
    """What was found, as a set of words."""
    found = set()
    try:
        for word in _findings(seed, optimize, saver(keep, seed)):
            found.add(word)
    except ptx_on_cpu.Unknown as instruction:
        click.echo(f"seed {seed}: cannot run {instruction}")
        found.add("not run")
    except Exception:
        traceback.print_exc()
        found.add("crashed")
    return found


@click.command(help=__doc__)
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option("--count", default=200, show_default=True)
@click.option("--jobs", default=os.cpu_count(), help="Processes; by default one for each core.")
@click.option("--optimize/--only-read", default=True)
@click.option("--keep", type=Path, help="A folder for each SEED.ptx, with its .tgt.ptx.")
def main(first, count, jobs, optimize, keep):
    run_seeds(partial(fuzz, optimize=optimize, keep=keep), range(first, first + count), jobs, OUTCOMES, FAULTS)


if __name__ == "__main__":
    main()
