"""Spreads `gpu.warp_execute_on_lane_0` regions over the lanes of their warp.

    region(lane) {                                  %part = vector.load %m[lane * 4] : vector<4xi32>
      %v = vector.load %m[0] : vector<128xi32>  ->  %own = vector.reduction <add>, %part
      yield vector.reduction <add>, %v              %sum = five rounds of gpu.shuffle xor and arith.addi
    }

This defines what a region means to egvec, so it is trusted, and tested by execution, rather than proved.
"""

from collections.abc import Sequence

from iree.compiler import ir

from egvec.frontend.mlir.building import plain_type
from egvec.frontend.mlir.distribute import kinds
from egvec.frontend.mlir.distribute.emit import Emitter
from egvec.frontend.mlir.distribute.ordering import all_warps_reach, barrier_places, insert_barrier, warp_barrier
from egvec.frontend.mlir.distribute.plan import LayoutPlan
from egvec.frontend.mlir.distribute.uniform import per_lane_arguments, varying_values
from egvec.frontend.mlir.tree import (
    blocks,
    definer,
    free_values,
    integers,
    is_used,
    named,
    nested,
    operations,
    subgroup_size,
)
from egvec.graphs import reachable
from egvec.ir.kernel import Outcome
from egvec.target.isa import Statement
from egvec.target.model import Target


class _LeftAlone(Exception):
    """The region stays as it is. The argument says why."""


def distribute(function: ir.Operation, target: Target, fast_math: frozenset[str] = frozenset()) -> Outcome:
    """Changes the function in place."""
    outcome = Outcome()
    regions = named(function, [kinds.REGION])  # Not those within one: a single lane runs there.
    if not regions:
        return outcome
    warp_size, per_lane = subgroup_size(function) or target.warp_size, per_lane_arguments(function)
    # From the last to the first, as a region shows plainly which of its results are uniform, and shuffles do not.
    for number, region in reversed(list(enumerate(regions, 1))):
        try:
            if not target.legal.exchanges:
                raise _LeftAlone("the waves are not of the chip's usual size")
            lanes = _lanes(region, warp_size)
            notes = _replace(region, function, lanes, varying_values(function, per_lane), target, fast_math)
            if lanes < warp_size:
                notes.append(f"it is taken to run on the first {lanes} of the warp's {warp_size} lanes")
            outcome.changed = True
        except _LeftAlone as reason:
            notes = [f"left as it is: {reason}"]
        outcome.notes[:0] = [f"warp region {number}: {note}" for note in dict.fromkeys(notes)]
    return outcome


def _lanes(region: ir.Operation, warp_size: int) -> int:
    (lanes,) = integers(region, "warp_size")
    if lanes > warp_size:
        raise _LeftAlone(f"it is {lanes} lanes wide, but the warp has {warp_size}")
    if lanes < 1 or lanes.bit_count() != 1:
        raise _LeftAlone(f"its width, {lanes}, is not a power of two")
    for value in [*region.operands, *region.results]:
        if not plain_type(value):
            raise _LeftAlone(f"{value.type} crosses its boundary")
    return lanes


def _replace(
    region: ir.Operation,
    function: ir.Operation,
    lanes: int,
    varying: set[ir.Value],
    target: Target,
    fast_math: frozenset[str],
) -> list[str]:
    plan = LayoutPlan(region, lanes, varying)
    work = [(stays, op) for stays, ops in plan.runs(blocks(region)[0]) for op in ops if op.name != "arith.constant"]
    if work and all(stays for stays, _ in work):
        raise _LeftAlone("; ".join(dict.fromkeys(plan.reasons([op for _, op in work]))))

    emitter = Emitter(region, plan, varying, fast_math)
    first = operations(region.block).index(region)
    results = emitter.results()
    siblings = operations(region.block)
    new = siblings[first : siblings.index(region)]
    places, barrier = barrier_places(new, region, function, emitter.guards), warp_barrier(target, lanes)
    if not barrier and not all(all_warps_reach(place, function) for place in places):
        for op in reversed(new):
            op.erase()
        raise _LeftAlone(
            "its memory needs a barrier, the target's is for a whole workgroup, and some warps may not reach it"
        )
    for place in places:
        insert_barrier(place, barrier or [Statement("gpu.barrier", {})])

    notes = [f"distributed over {lanes} lanes (trusted, not proved)", *emitter.notes]
    notes += _assumption(region, function, varying)
    if places and not barrier:
        notes.append("gpu.barrier orders its memory, so every warp of the workgroup must run the function")
    for old, result in zip(region.results, results):
        old.replace_all_uses_with(result)
    region.erase()
    _erase_unused(new)
    return notes


def _assumption(region: ir.Operation, function: ir.Operation, varying: set[ir.Value]) -> list[str]:
    """Names the function's arguments from which the region's uniform captures may come."""
    uniform = [value for value in free_values([region]) if value not in varying]
    sources = reachable(uniform, lambda value: free_values([op]) if (op := definer(value)) else [])
    arguments = enumerate(blocks(function)[0].arguments)
    names = ", ".join(f"#{number}" for number, value in arguments if value in sources and value not in varying)
    return [f"these arguments of the function are taken to be the same in all lanes: {names}"] if names else []


def _erase_unused(ops: Sequence[ir.Operation]) -> None:
    """Erases pure ops without users, such as the whole form of a constant of which only parts were needed."""
    for op in reversed([child for top in ops for child in nested(top)]):
        if (kinds.is_pure(op) or op.name == "gpu.shuffle") and len(op.results) and not any(map(is_used, op.results)):
            op.erase()
