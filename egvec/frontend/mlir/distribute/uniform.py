"""Which values may differ between the lanes of a warp. A region sees only lane 0's."""

import re
from collections.abc import Iterator

from egvec.frontend.mlir.distribute.kinds import READS, REGION, is_memory, is_pure
from egvec.frontend.mlir.tree import Operation, Value, blocks, defined_by, definer, is_shared_memory, nested, terminator
from egvec.graphs import reachable


def per_lane_arguments(function: Operation) -> set[Value]:
    """The arguments that the function treats as each lane's own. The rest are taken to be uniform."""
    arguments = set(blocks(function)[0].arguments)
    found = {value for value in arguments if is_memory(value) and re.search(r"private|, 5>", str(value.type))}
    if function.name == "gpu.func":  # After its inputs comes the memory that it declares.
        declared = list(blocks(function)[0].arguments)[len(function.attributes["function_type"].value.inputs) :]
        found.update(value for value in declared if not is_shared_memory(value.type))
    lane_ids = []
    for op in nested(function):
        if op.name == REGION:
            lane_ids.append(op.operands[0])
            found.update(op.operands)
        elif op.name in ("gpu.shuffle", "gpu.subgroup_reduce"):
            found.add(op.operands[0])
    found |= reachable(lane_ids, lambda value: source.operands if (source := definer(value)) else ())
    return found & arguments


def varying_values(function: Operation, per_lane: set[Value]) -> set[Value]:
    varying = per_lane | {argument for block in blocks(function)[1:] for argument in block.arguments}
    ops, known = list(nested(function))[1:], -1
    while known != len(varying):  # Loops carry values backwards.
        known = len(varying)
        for op in ops:
            varying.update(list(_varying_from(op, varying)))
    return varying


def _varying_from(op: Operation, varying: set[Value]) -> Iterator[Value]:
    if op.name == REGION:
        yielded = terminator(blocks(op)[0]).operands
        yield from (result for result, value in zip(op.results, yielded) if result.type != value.type)
    elif op.name == "scf.for" and varying.isdisjoint(op.operands[:3]):
        (body,) = blocks(op)
        flows = zip(op.operands[3:], terminator(body).operands, list(body.arguments)[1:], op.results)
        yield from (value for flow in flows if not varying.isdisjoint(flow[:2]) for value in flow[2:])
    elif not _keeps_uniform(op) or not varying.isdisjoint(op.operands):
        yield from defined_by(op)


def _keeps_uniform(op: Operation) -> bool:
    return is_pure(op) or op.name in READS or (op.name == "memref.alloc" and is_shared_memory(op.result.type))
