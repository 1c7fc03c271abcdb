"""What a kernel's loads and stores come to, with each as often as its loops run."""

from typing import NamedTuple

from egvec.analysis.trips import runs
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import LOWERED, Kernel
from egvec.target.model import Target


class Traffic(NamedTuple):
    bytes: int
    instructions: int  # An estimate: an access takes one for each piece that is as large as it is aligned.


def traffic_of(kernel: Kernel, target: Target) -> Traffic:
    """A lookup that stands for a load moves bytes too. Its island has its price."""
    machine, moved, instructions = target.model.machine, 0, 0
    for block, loops in kernel.loops.items():
        times = runs(loops, machine.default_trips)
        for op in block.ops:
            if op.access:
                moved += times * op.access.size
                instructions += times * -(-op.access.size // min(op.access.alignment, machine.access_bytes))
            elif op.is_pinned and op.meaning and kernel.dialect in LOWERED:
                moved += times * type_of(op.results[0]).bits // 8
    return Traffic(moved, instructions)
