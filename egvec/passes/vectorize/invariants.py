"""Finds the pointers and sizes that a loop reloads in each round, only because a store of a `char` might change them.

    for (size_t i = 0; i < in.size(); i++) out[i] = ...

They are loaded once before the vector loop, and the test for overlap shows that no store does. This is trusted.
"""

import re

from egvec.ir.kernel import Name, Operation
from egvec.ir.loops import Edge, Loop
from egvec.passes.vectorize.executor import tells_range

_LOAD = re.compile(r"load (ptr|i64|i32), ptr %")


def invariants_of(loop: Loop, back: Edge) -> dict[Operation, int]:
    """Those loads, each with its bytes, and the ops on them, with 0. All may be done before the first round."""
    found, has_stored = dict[Operation, int](), False
    stale = set[Name]()  # Loaded after a store. Before the loop they may not be valid yet, so no load follows them.
    stored = {op.operands[-1] for block in loop.body for op in block.ops if op.access and op.access.is_store}
    stored |= set(filter(None, map(_local_under, stored)))
    once = (block for block in loop.every_iteration(back) if not any(block in inner.body for inner in loop.inner))
    for op in (op for block in once for op in block.ops):
        if all(name.block not in loop.body or name.definer in found for name in op.operands):
            load = _LOAD.match(op.attributes.get("text", "")) if op.name == "load" else None
            is_stale, follows = not stale.isdisjoint(op.operands), any(name.definer in found for name in op.operands)
            if load and not is_stale and stored.isdisjoint([*op.operands, _local_under(op.operands[0])]):
                found[op], is_stale = 4 if load[1] == "i32" else 8, has_stored or op.block is not loop.first
            elif op.stride or (follows and (op.name == "ptrtoint" or tells_range(op))):
                found[op] = 0
            stale.update(op.results if is_stale else ())
        has_stored |= not (op.meaning or op.stride or op.name == "load")
    return found


def _local_under(pointer: Name) -> Name | None:
    while (op := pointer.definer) and op.stride and not op.stride.symbol:
        pointer = op.operands[0]
    return pointer if op and op.name == "alloca" else None
