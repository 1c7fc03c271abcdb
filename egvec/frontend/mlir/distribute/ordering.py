"""Barriers that keep memory in the order that one lane gave it, now that many lanes touch it.

Any two memrefs may overlap.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from egvec.frontend.mlir.building import Builder
from egvec.frontend.mlir.distribute import kinds
from egvec.frontend.mlir.distribute.layout import Layout, is_split
from egvec.frontend.mlir.tree import Operation, ancestors, attribute, blocks, children, definer, nested, operations
from egvec.target.backends import BACKENDS
from egvec.target.isa import Statement
from egvec.target.model import Target

_BARRIER_INTRINSICS = {op.attributes.get("intrin") for each in BACKENDS.values() for op in each.warp_barrier(1)}
_LEAVES_MEMORY_ALONE = re.compile(
    rf"""(scf|cf)\..* | \w+\.(yield|return|terminator|alloca?) | llvm\.fence | {kinds.REGION}
    | gpu\.(shuffle|subgroup_reduce|lane_id|thread_id|global_id|launch)""",
    re.VERBOSE,
)


class MemoryEffect(NamedTuple):
    writes: bool
    by_lane_0: bool


def _is_barrier(op: Operation) -> bool:
    if op.name == "gpu.barrier":
        return "address_spaces" not in op.attributes
    if op.name == "spirv.ControlBarrier":
        return all(memory in attribute(op, "memory_semantics") for memory in ("UniformMemory", "WorkgroupMemory"))
    return op.name == "llvm.call_intrinsic" and attribute(op, "intrin") in _BARRIER_INTRINSICS


def _accesses(op: Operation, by_lane_0: bool = False) -> set[MemoryEffect]:
    return {
        MemoryEffect(child.name not in kinds.READS, by_lane_0)
        for child in nested(op)
        if not (kinds.is_pure(child) or _LEAVES_MEMORY_ALONE.fullmatch(child.name) or _is_barrier(child))
    }


def _race(earlier: set[MemoryEffect], later: set[MemoryEffect]) -> bool:
    return any((a.writes or b.writes) and not (a.by_lane_0 and b.by_lane_0) for a in earlier for b in later)


def _around(op: Operation, function: Operation, step: int) -> set[MemoryEffect]:
    """What may run after the op (`step` is 1) or before it (-1), with no barrier in between."""
    found: set[MemoryEffect] = set()
    while op != function:
        siblings = operations(op.block)[::step]
        for sibling in siblings[siblings.index(op) + 1 :]:
            if _is_barrier(sibling):
                return found
            found |= _accesses(sibling)
        op = op.parent.operation
        runs_once = op.name in ("scf.if", "gpu.launch") or op == function
        if not runs_once or any(len(region.blocks) > 1 for region in op.regions):
            found |= {access for child in children(op) for access in _accesses(child)}
    return found


def barrier_places(
    ops: Sequence[Operation], region: Operation, function: Operation, guards: Mapping[Operation, Layout]
) -> list[Operation]:
    """The ops before which the lanes must meet, among those that replace the region, and the region itself."""
    places: list[Operation] = []

    def is_branch(op: Operation) -> bool:
        return op.name in kinds.CONTROL and op not in guards

    def accesses(op: Operation) -> set[MemoryEffect]:
        if is_branch(op):
            return {access for child in children(op) for access in accesses(child)}
        return _accesses(op, op.name == kinds.REGION or (op in guards and not is_split(guards[op])))

    def visit(ops: Sequence[Operation], pending: set[MemoryEffect]) -> set[MemoryEffect]:
        for op in ops:
            own = accesses(op)
            if _race(pending, own):
                places.append(op)
                pending = set()
            if is_branch(op):  # A round of a loop follows the round before it.
                carried = own if op.name == "scf.for" else set()
                own = set().union(*(visit(operations(block), carried) for block in blocks(op)))
            pending = pending | own
        return pending

    pending = visit(ops, _around(ops[0], function, -1) if ops else set())
    mine = pending & set().union(*map(accesses, ops))
    return [*places, region] if _race(mine, _around(region, function, 1)) else places


def all_warps_reach(op: Operation, function: Operation) -> bool:
    """Whether a barrier for the whole workgroup may go before the op: else it could wait for ever."""
    return len(blocks(function)) == 1 and all(map(_is_fixed_loop, ancestors(op)))


def _is_fixed_loop(op: Operation) -> bool:
    bounds = map(definer, op.operands[:3])
    return op.name == "scf.for" and all(bound and bound.name == "arith.constant" for bound in bounds)


def warp_barrier(target: Target, lanes: int) -> Sequence[Statement]:
    """The ops of the target's barrier for one warp, or none. Those of LLVM's back ends are intrinsics."""
    return () if target.portable and target.backend.is_llvm else target.backend.warp_barrier(lanes)


def insert_barrier(before: Operation, barrier: Sequence[Statement]) -> None:
    build = Builder(before)
    for name, attributes, operands in barrier:
        build.create(name, list(map(build.constant, operands)), (), 0, **attributes)
