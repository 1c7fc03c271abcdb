"""Estimates whether a kernel waits on memory, from the bytes that its hot loop moves and its card's peak rates.

What every block of the grid reads alike, such as a matvec's vector or a table, is taken to be in a cache. All else is
taken to come from the card's memory, once.
"""

import re

from egvec.analysis.trips import runs
from egvec.driver.measuring import Count
from egvec.graphs import reachable
from egvec.ir.kernel import Kernel, Name
from egvec.ir.loops import passed_on
from egvec.target.model import Target

_BLOCK_NUMBER = re.compile(r"ctaid|workgroup\.id")
_ON_CHIP = re.compile(r"addrspace\([35]\)|\.(shared|local)")


def memory_share(kernel: Kernel, count: Count, target: Target) -> float | None:
    """The time that memory takes, over that of the instructions. Above 1, the kernel is bound by memory."""
    hot, device = count.longest_loop or count, target.model.device
    if not (device and hot.total.cycles and sum(hot.traffic_by_depth)):
        return None
    moved = sum(hot.traffic_by_depth) * _streamed_share(kernel, target) * target.warp_size
    return moved / device.bytes_per_cycle / hot.total.cycles


def _streamed_share(kernel: Kernel, target: Target) -> float:
    """Of the bytes that its accesses move, how many are at addresses that depend on the block's number."""
    arguments: dict[Name, list[Name]] = {}  # Those that each value is passed as.
    for end in (block.ops[-1] for block in kernel.loops):
        for after, values in zip(end.successors, passed_on(end)):
            for argument, value in zip(after.arguments, values):
                arguments.setdefault(value, []).append(argument)

    def made_from(name: Name) -> list[Name]:
        return [*arguments.get(name, ()), *(result for user in name.users for result in user.results)]

    numbers = (op for op in kernel.ops if _BLOCK_NUMBER.search(" ".join(op.attributes.values())))
    varying, streamed, total = reachable((name for op in numbers for name in op.results), made_from), 0, 0
    for op in (op for block in kernel.loops for op in block.ops):
        if op.access and not _ON_CHIP.search(op.operands[-1].spelled_type + op.access.hints):
            size = op.access.size * runs(kernel.loops[op.block], target.model.machine.default_trips)
            streamed, total = streamed + size * (op.operands[-1] in varying), total + size
    return streamed / total if total else 1  # Triton's accesses are assembly or intrinsics, and are not looked into.
