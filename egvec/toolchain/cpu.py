"""Compiles LLVM IR for a CPU, and counts the cycles of a function whose loops all run a constant number of times.

The optimized IR tells how often each block runs, and the assembly names the blocks that its code comes from.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module

from egvec.analysis.trips import trip_count
from egvec.errors import ToolError
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.reader import KernelReader
from egvec.ir.kernel import Kernel
from egvec.ir.loops import Loop
from egvec.target.model import Cost, Target
from egvec.toolchain.records import Compiled

_BLOCK = re.compile(r"(?:\.?LBB\w+:|(?:#|//|;) %bb\.\d+:)(?:\s*(?:#|//|;) (%\S+))?")


def compiled(text: str, triple: str, chip: str = "") -> Compiled:
    """As `clang -O3` would, by llvmlite. For a worker, as LLVM may end its process."""
    from egvec.toolchain import codegen

    return codegen.for_cpu(text, triple, chip)


def listings_in(assembly: str) -> dict[str, str]:
    """The text of each function."""
    found = re.findall(
        r'(?ms)^"?([\w.$]+)"?:[ \t]*(?:#|//|;) @([^\n]*)(.*?)^(?:\.?Lfunc_end|\s*\.cfi_endproc|[^\n]*End function)',
        assembly,
    )
    return {name.strip('"'): text for _, name, text in found}


def instructions_in(listing: str, backend: str) -> Iterator[tuple[str, list[str]]]:
    """Each as its block in the IR, and its opcodes: its own, with "load" and "store" for its accesses."""
    opcodes_of: Callable[[str, str], list[str]] = import_module(f"{__package__}.{backend}").opcodes_of
    block = ""
    for line in listing.splitlines():
        if found := _BLOCK.match(line):
            block = found[1] or block
        elif found := re.match(r"\s+(?:\{\w+\}\s+)?([a-z][\w.]*)\s*(.*)", line):
            yield block, opcodes_of(found[1], re.split(r"\s+(?:# |//|; )", found[2])[0])


def cost_of(code: Compiled, name: str, target: Target) -> Cost:
    """A loop with no constant count is taken to run once, and a block under a condition half of the time."""
    module = read_module("the optimized loop", code.optimized.encode())
    function = next((each for each in module.functions if each.name == name), None)
    if not function or name not in (listings := listings_in(code.assembly)):
        raise ToolError("the back end left nothing of it")
    shares = _shares(KernelReader(function, module).read_control())
    by_loop, current = defaultdict[Loop | None, Counter[str]](Counter), (None, 1.0)
    for block, opcodes in instructions_in(listings[name], target.model.machine.backend or ""):
        current = shares.get(block, current)  # The back end makes some blocks of its own.
        for opcode in opcodes:
            by_loop[current[0]][opcode] += current[1]  # type: ignore[assignment]
    count = sum(
        times for own in by_loop.values() for opcode, times in own.items() if not opcode.startswith(("load", "store"))
    )
    return Cost(count, sum(map(target.issue.time, by_loop.values())))


def _shares(kernel: Kernel) -> dict[str, tuple[Loop | None, float]]:
    """Of each block, its innermost loop and how often it runs."""
    found, sure = {}, {}
    for block, loops in kernel.loops.items():
        times = 1.0
        for loop, inner in zip(loops, [*(each.first for each in loops[1:]), block]):
            if loop not in sure:
                sure[loop] = loop.every_iteration(edges[1]) if (edges := loop.edges()) else list(loop.body)
            times *= (trip_count(loop) or 1) * (1 if inner in sure[loop] else 0.5)
        found[block.source] = loops[-1] if loops else None, times
    return found
