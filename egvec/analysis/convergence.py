"""Where, in LLVM IR, all the threads of a warp make an exchange in one and the same call.

Nothing says so of AMD's exchanges, which run on whichever threads are active. One of NVIDIA's with a full mask waits
for all threads, but they may come to it from different calls:

    if (lane < 16) x = shfl(a); else x = shfl(b);       The two calls are one exchange, and neither may change alone.

That cannot happen as long as every path leads to the same next call.
"""

import re

from egvec.graphs import reachable
from egvec.ir.kernel import Block, Kernel, Operation
from egvec.ir.types import F32, Type

_SYNCHRONIZING = re.compile(r"\b(shfl|redux)\.sync\b")


def _synchronizes(op: Operation) -> bool:
    """Whether it is an exchange that waits for the threads in its mask."""
    return any(map(_SYNCHRONIZING.search, (op.name, *op.attributes.values())))


def _may_exchange(op: Operation) -> bool:
    """A function or a region may exchange values, or end some of the threads."""
    if op.regions or op.name in ("llvm.call", "gpu.shuffle", "gpu.subgroup_reduce"):
        return True
    return op.name == "call" and not re.search(r'@llvm\.| asm (?![^"]*"[^"]*\b(call|exit)\b)', op.attributes["text"])


def convergent_exchanges(kernel: Kernel) -> set[Operation]:
    """Those in which the whole warp takes part together, if it has entered the function together."""
    exchanges = {op for block in kernel.body for op in block.ops if _synchronizes(op)}
    if not exchanges:
        return exchanges
    calling = {block for block in kernel.body if any(map(_may_exchange, block.ops))}
    meeting = calling | {op.block for op in exchanges}

    def next_meetings(starts: list[Block]) -> set[Block]:
        return meeting & reachable(starts, lambda block: () if block in meeting else block.successors)

    choices = map(next_meetings, [kernel.body[:1], *(block.successors for block in meeting)])
    apart = reachable((block for each in choices if len(each) > 1 for block in each), lambda block: block.successors)
    return {op for op in exchanges if op.block not in apart and op.block not in calling}


def divergent_exchanges(kernel: Kernel) -> set[Operation]:
    """Those that wait for the whole warp, and may meet threads that come from another call."""
    return set(filter(_synchronizes, kernel.ops)) - convergent_exchanges(kernel)


def sends_float_word(exchange: Operation) -> bool:
    """No exchange is cheaper than that, so it is not worth proving its neighbours once for each thread."""
    casts = (name.definer for name in exchange.operands if name.definer and name.definer.name == "llvm.bitcast")
    return any(name.type == Type(F32) for op in (exchange, *casts) for name in op.operands)
