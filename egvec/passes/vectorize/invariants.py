"""Finds the pointers and sizes that a loop reloads in each round, only because a store of a `char` might change them.

    for (size_t i = 0; i < in.size(); i++) out[i] = ...

They are loaded once before the vector loop, and the test for overlap shows that no store does. This is trusted.
"""

import re
from collections.abc import Iterator

from egvec.graphs import reachable
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.loops import Loop
from egvec.passes.vectorize.executor import tells_range

_LOAD = re.compile(r"load (ptr|i64|i32), ptr %")


def invariants_of(loop: Loop, latch: Block) -> dict[Operation, int]:
    """Those loads, each with its bytes, and the ops on them, with 0. All may be done before the first round."""
    found, has_stored = dict[Operation, int](), False
    stale = set[Name]()  # Loaded after a store. Before the loop they may not be valid yet, so no load follows them.
    stored = {op.operands[-1] for block in loop.body for op in block.ops if op.access and op.access.is_store}
    for op in (op for block in _in_each_round(loop, latch) for op in block.ops):
        if all(name.block not in loop.body or name.definer in found for name in op.operands):
            load = _LOAD.match(op.attributes.get("text", "")) if op.name == "load" else None
            is_stale, follows = not stale.isdisjoint(op.operands), any(name.definer in found for name in op.operands)
            if load and not is_stale and stored.isdisjoint(op.operands):
                found[op], is_stale = 4 if load[1] == "i32" else 8, has_stored or op.block is not loop.first
            elif op.stride or (follows and (op.name == "ptrtoint" or tells_range(op))):
                found[op] = 0
            stale.update(op.results if is_stale else ())
        has_stored |= not (op.meaning or op.stride or op.name == "load")
    return found


def _in_each_round(loop: Loop, latch: Block) -> Iterator[Block]:
    """Those that run just once in it, in order."""

    def reached(avoided: Block) -> list[Block]:
        def onward(block: Block) -> list[Block]:
            return [] if block in (avoided, latch) else [each for each in block.successors if each in loop.body]

        return list(reachable([loop.first], onward))

    own = (block for block in loop.body if not any(block in inner.body for inner in loop.inner))
    passed = (block for block in own if block is latch or latch not in reached(block))
    yield from sorted(passed, key=lambda block: len(reached(block)))
