"""Compiles LLVM IR for a CPU, and counts the cycles of a function whose loops all run a constant number of times.

The optimized IR tells how often each block runs, and the assembly names the blocks that its code comes from.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from egvec.analysis.trips import trip_count
from egvec.errors import ToolError
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.reader import KernelReader
from egvec.graphs import postorder
from egvec.ir.kernel import Kernel
from egvec.ir.loops import Loop
from egvec.target.model import Cost, Target
from egvec.toolchain.records import Compiled

_VECTORIZED = re.compile(r"%vector\.(ph|body|memcheck|scevcheck|main)")
_BLOCK = re.compile(r"(?:\.?LBB\w+:|(?:#|//|;) %bb\.\d+:)(?:\s*(?:#|//|;) (%\S+))?")


class Counted(NamedTuple):
    cost: Cost
    listing: str
    calls_libc: bool  # LLVM has made a `memcpy` or the like of it, which the cost leaves out.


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


def count(code: Compiled, names: Sequence[str], target: Target) -> list[Counted]:
    module, listings = read_module("the optimized loop", code.optimized.encode()), listings_in(code.assembly)
    functions, found = {each.name: each for each in module.functions}, []
    for name in names:
        if name not in functions or name not in listings:
            raise ToolError("the back end left nothing of it")
        cost = _cost(KernelReader(functions[name], module).read_control(), listings[name], target)
        found.append(Counted(cost, listings[name], "@llvm.mem" in str(functions[name])))
    return found


def _cost(kernel: Kernel, listing: str, target: Target) -> Cost:
    """A loop with no constant count is taken to run once. A branch goes each way as often, or else to vector code."""
    shares = _shares(kernel)
    by_loop = defaultdict[Loop | None, dict[str, float]](lambda: defaultdict(float))
    current: tuple[Loop | None, float] = None, 1.0
    for block, opcodes in instructions_in(listing, target.model.machine.backend or ""):
        current = shares.get(block, current)  # The back end makes some blocks of its own.
        for opcode in opcodes:
            by_loop[current[0]][opcode] += current[1]
    instructions = sum(
        times for own in by_loop.values() for opcode, times in own.items() if not opcode.startswith(("load", "store"))
    )
    return Cost(instructions, sum(map(target.issue.time, by_loop.values())))


def _shares(kernel: Kernel) -> dict[str, tuple[Loop | None, float]]:
    """Of each block, its innermost loop and how often it runs."""
    order = postorder(kernel.body[0], lambda block: block.successors)[::-1]
    chances = dict.fromkeys(order, 0.0) | {order[0]: 1.0}
    for number, block in enumerate(order):
        onward = [
            after
            for after in block.successors
            if after not in order[: number + 1] and after.ops[0].name != "unreachable"
        ]
        ways = [after for after in onward if _VECTORIZED.match(after.source)] or onward
        for after in ways:
            chances[after] += chances[block] / len(ways)
    trips = {loop: trip_count(loop) or 1 for loop in kernel.all_loops}
    return {
        block.source: (loops[-1] if loops else None, min(1, chances[block]) * math.prod(map(trips.__getitem__, loops)))
        for block, loops in kernel.loops.items()
    }
