"""Ops that exchange values between the threads of a warp, a row each.

Within one thread nothing is known of their results. `sources` says which thread each thread reads.
"""

from functools import cache
from typing import Any

from egvec.ir.bits import Bits
from egvec.ir.definition import OPS, Definition
from egvec.ir.terms import Op

Source = int | None  # None where the source is out of range.
STRICT_XOR = "strict xor"  # A mode in which the threads past the width take no part, as on NVIDIA.


def _shuffle(thread: int, mode: str, offset: int, width: int) -> Source:
    if mode == "xor":  # It works in each segment of that width, as on AMD. See `threads.with_strict_widths`.
        return thread ^ offset if offset < width and width.bit_count() == 1 else None
    source = {"up": thread - offset, "down": thread + offset, "idx": offset, STRICT_XOR: thread ^ offset}[mode]
    return source if thread < width and 0 <= source < width else None


def is_exchange(op: Op) -> bool:
    """Whether the op only moves bits between threads."""
    return op.name in OPS and OPS[op.name].source is not None


def is_reduction(op: Op) -> bool:
    return OPS[op.name].reduces


def is_permutation(op: Op) -> bool:
    """Whether it is an exchange in which every thread has a source, on any warp that it fits."""
    if op.name != "shuffle":
        return is_exchange(op)  # Those of a target are modelled only where that is so.
    return op.params[0] == "xor" and None not in sources(op, op.params[2])


def sources(op: Op, threads: int) -> list[Source]:
    if op.name == "shuffle" and op.params[0] == "up" and op.params[2] < threads:
        return [None] * threads  # MLIR's lowering for NVIDIA clamps this one at the wrong end.
    source_of = OPS[op.name].source
    assert source_of
    found = (source_of(thread, *op.params) for thread in range(threads))
    return [source if source is not None and source < threads else None for source in found]


@cache
def by_sources(exchanges: tuple[Op, ...], threads: int) -> dict[tuple[Source, ...], Op]:
    return {tuple(sources(op, threads)): op for op in exchanges}


def validity(op: Op, threads: int) -> list[bool | None]:
    """The second result of a shuffle. Without a source, back ends agree only on a step down past the last thread."""
    mode, offset, width = op.params
    otherwise = False if mode == "down" and offset < width else None
    return [source is not None or otherwise for source in sources(op._replace(name="shuffle"), threads)]


def cluster(thread: int, size: int, stride: int) -> list[int]:
    first = thread & ~((size - 1) * stride)
    return list(range(first, first + size * stride, stride))


def across_threads(name: str, typing: str = "*>*", **fields: Any) -> Definition:
    def value(op: Op, a: Bits) -> Bits:
        return a.unspecified(repr(op), op.result.width)

    return Definition(name, typing, value, crosses_threads=True, **fields)


ROWS = [
    across_threads("shuffle", mlir="gpu.shuffle", source=_shuffle),
    across_threads("subgroup_reduce", mlir="gpu.subgroup_reduce", reduces=True),
    # The results of these two do not depend on their operand.
    across_threads("shuffle_valid", "*>1", mlir="gpu.shuffle"),
    across_threads("lane_id", "w>w", mlir="gpu.lane_id"),
]
