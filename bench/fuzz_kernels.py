"""Takes seeded random C++ kernels through clang, `opt` and the header. The seeds take the chips in turn,
and after two kernels with helper functions come two that walk over structs.

The result, and the kernel built with the header, must leave the same memory on the CPU as the input does. The result
may touch no other byte, nor be less aligned than it says. Through `llc -O3` alone, it must take no more cycles.
"""

import os
import re
import traceback
from functools import partial
from pathlib import Path

import click
import cpu
from block_kernels import random_block_kernel
from cpp_kernels import FLUSH, random_kernel
from fuzzing import run_seeds, saver
from gpu_on_cpu import PRELUDE, observe, to_llvm

from egvec import api
from egvec.driver.measuring import count_of_kernel
from egvec.driver.policy import Work, cost_beside, stock_cost
from egvec.driver.pricing import price_function
from egvec.frontend.llvm.function import LlvmFile
from egvec.target.traffic import traffic_of
from egvec.toolchain import amdgpu, sass, tools
from egvec.toolchain.clang import required_clang
from egvec.toolchain.records import MachineCode

CHIPS = ("gfx1100", "sm_80")
FAULTS = ("wrong", "overstepped", "refuted", "wrong header", "slower", "crashed", "could not run")
OUTCOMES = ("changed", "unrolled", "widened", "not verified", "in header", "refused")
_REFUSALS = "deleted function|ambiguous|no viable|no matching|cannot convert|invalid operands"


def machine_code(llvm, chip):
    """Of the kernel and of each function that it calls, by symbol."""
    assembly = tools.run("llc", "-O3", f"-mcpu={chip}", text=llvm)
    if chip.startswith("sm_"):  # ptxas puts the functions into the kernel.
        with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:
            # As a whole program, which is ptxas's default. A visible function would be taken for one to be linked.
            return sass.compile_ptx(assembly.replace(".visible .func", ".func"), chip, runner)
    listings = dict(re.findall(r"(?ms)^(\w+):.*?\n(.*?)^\.Lfunc_end", assembly))
    running = re.findall(r"\.amdhsa_kernel (\w+)|(\w+)@(?:gotpc)?rel32@lo", assembly)
    return {name: MachineCode(amdgpu.read(listings[name]), 0) for name in map("".join, running) if name in listings}


def is_slower(file, chip):
    target, texts = api.load_target(chip), (file.before, file.mlir)
    old, new = (
        {name: count_of_kernel(code, target) for name, code in machine_code(llvm, chip).items()} for llvm in texts
    )
    sources, results = ({each.name: each for each in LlvmFile("", llvm.encode()).functions} for llvm in texts)
    before = after = 0
    for name in old:
        loops = price_function(sources[name], target).loops
        moved, left = (traffic_of(each[name].read(target.warp_size), target).bytes for each in (sources, results))
        before += stock_cost(old[name], target, loops).cycles
        after += cost_beside(new[name], old[name], target, Work(loops, min(1, left / moved) if moved else 1)).cycles
    return after > before


def observed(llvm, kernel, options):
    return observe(llvm, [launch._replace(flushes=FLUSH in options) for launch in kernel.launches])


def check_header(result, kernel, chip, save):
    """Builds the kernel again, with the header in place of the helpers that it has."""
    try:
        header = result.to_cpp()
    except api.InputError as none_is_pure:
        header = api.Header("", [str(none_is_pure)])
    save("h", header.text + "".join(f"// {note}\n" for note in header.notes))
    if any("a bug in egvec" in note for note in header.notes):
        yield "wrong header"
    if not (replaced := [name for name in kernel.helpers if re.search(rf"\b{name}\(", header.text)]):
        return
    # A HIP header must also be right under an option that its input was not compiled with.
    for options in (kernel.options, (*kernel.options, FLUSH))[: 1 + chip.startswith("gfx")]:
        try:
            rebuilt = to_llvm(kernel.source(header.text, replaced), chip, options)
        except api.ToolError as error:
            if not re.search(_REFUSALS, str(error)):
                raise
            yield "refused"
            return
        own = to_llvm(kernel.source(), chip, options) if options != kernel.options else result.files[0].before
        if observed(rebuilt, kernel, options).memory != observed(own, kernel, options).memory:
            yield "wrong header"
    yield "in header"


def _findings(seed, chip, save):
    kernel = (random_block_kernel if seed // len(CHIPS) % 2 else random_kernel)(seed)
    save("cpp", f"// {' '.join(kernel.options)}\n{PRELUDE}{kernel.source()}")
    save("src.ll", llvm := to_llvm(kernel.source(), chip, kernel.options))
    result = api.optimize(llvm, resources=api.Resources(jobs=0, cache=False))
    [file] = result.files
    save("tgt.ll", file.mlir)
    if any(each.errors or any(island.refuted for island in each.islands) for each in result.functions):
        yield "crashed"
    if file.mlir != file.before:
        yield "changed"
        old, new = (observed(each, kernel, kernel.options) for each in (llvm, file.mlir))
        yield from ["wrong"] * (new.memory != old.memory) + ["overstepped"] * new.oversteps(old)
        yield from ["unrolled"] * any(each.measured_weighted for each in result.functions)
        yield from ["widened"] * bool(re.search(r"%egvec\.\d+ = load|store <.* %egvec", file.mlir))
        yield from {"proved": [], "refuted": ["refuted"]}.get(api.verify(llvm, file.mlir).result, ["not verified"])
        if is_slower(file, chip):
            yield "slower"
    if kernel.helpers:
        yield from check_header(result, kernel, chip, save)


def fuzz(seed, keep=None):
    """What was found, as a set of words."""
    chip, found = CHIPS[seed % len(CHIPS)], set()
    try:
        for word in _findings(seed, chip, saver(keep, f"{seed}.{chip}")):
            found.add(word)
    except Exception as error:
        traceback.print_exc()
        found.add("could not run" if isinstance(error, api.ToolError) else "crashed")
    return found


@click.command(help=__doc__)
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option("--count", default=1000, show_default=True)
@click.option("--jobs", default=os.cpu_count(), help="Processes; by default one for each core.")
@click.option("--keep", type=Path, help="A folder for each SEED.CHIP.cpp, with its .src.ll, .tgt.ll and .h.")
def main(first, count, jobs, keep):
    try:
        cpu.require()
        required_clang()
    except api.ToolError as missing:
        raise click.ClickException(str(missing)) from None
    run_seeds(partial(fuzz, keep=keep), range(first, first + count), jobs, OUTCOMES, FAULTS)


if __name__ == "__main__":
    main()
