"""Which values of a function may hold poison. Its arguments and memory are assumed not to, unless the file shows it.

Poison spreads along a graph of flows, from all about which nothing is known. Inside an island the graph is of terms,
so `vector.insert %x, %poison[0] : i8 into vector<1xi8>` is clean, though one of its operands is not.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from egvec.analysis.memory_flows import Flow, Given, MemoryFlows, Passed
from egvec.graphs import reachable
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.loops import BRANCHES, handed_on
from egvec.ir.ops import may_be_poison
from egvec.ir.program import Program
from egvec.ir.terms import walk

# Results that are never poison, and those that are poison only if an operand is.
_CLEAN = {
    *("vector.load", "memref.load", "affine.load", "affine.vector_load", "llvm.load", "spirv.Load"),
    *("amdgpu.raw_buffer_load", "hal.interface.constant.load", "hal.interface.workgroup.id"),
    *("arith.constant", "spirv.Constant", "llvm.mlir.constant", "llvm.mlir.zero", "llvm.freeze"),
    *("vector.step", "vector.constant_mask"),
    *("gpu.thread_id", "gpu.block_id", "gpu.lane_id", "gpu.subgroup_id"),
}
_TRANSPARENT = {
    *("arith.index_cast", "arith.index_castui", "vector.create_mask"),
    *("gpu.subgroup_reduce", "amdgpu.dpp", "rocdl.permlanex16"),
}

_LITERALS = ("ub.poison", "llvm.mlir.poison")

# The two sources: poison that the code spells out, and anything of which nothing is known.
_SPELLED, _UNKNOWN = "spelled", None


def _flows(op: Operation) -> Iterator[Flow]:
    """What is known of the values that the op defines or passes on."""
    operands, results = op.operands, op.results
    yield from ((name, [operand]) for operand, name in handed_on(op))
    if op.name in _LITERALS or (op.name in _CLEAN and any(term.kind == "poison" for term in op.terms)):
        yield results[0], [_SPELLED]
    elif op.name in _CLEAN or any(name.is_defined for name in results):
        yield from ((result, ()) for result in results)
    elif op.name in _TRANSPARENT and "nonNeg" not in op.attributes:
        yield from ((result, operands) for result in results)
    elif op.name in ("vector.transfer_read", "vector.maskedload", "vector.gather"):
        if operands[0].spelled_type.startswith("memref"):  # What is not read comes from the mask and the padding.
            bounded = "false" not in op.attributes.get("in_bounds", "false")
            rest = [name for name in operands[1:] if name.spelled_type != "index"]
            yield results[0], () if bounded and len(rest) == 1 else rest
    elif op.name == "scf.for":
        yield op.blocks[0].arguments[0], operands[:3]
    elif op.name not in BRANCHES:  # An unknown branch may pass anything.
        yield from ((name, [_UNKNOWN]) for block in op.successors for name in block.arguments)


def mark_poison(kernel: Kernel, islands: Sequence[tuple[list[Name], list[Name], Program]], given: Given) -> set[Passed]:
    """Sets `maybe_poison` of every value. Gives where the function may leave poison for others."""
    ops, names = kernel.ops, kernel.names
    flows: list[Flow] = [
        (name, [_UNKNOWN] * (number in given))
        for number, name in enumerate(kernel.arguments)
        if kernel.trusts_inputs or name.is_defined
    ]
    flows += [flow for op in ops for flow in _flows(op)]
    loaded = (op.results[0] for op in ops if op.name == "llvm.load" and not kernel.trusts_inputs)
    flows += [(name, [_UNKNOWN]) for name in loaded if not name.is_defined]
    for island, (inputs, outputs, program) in enumerate(islands):
        made = may_be_poison(program.roots, ())
        for term in walk(program.roots):  # Equal terms of two islands are different values.
            sources = [inputs[term.data]] if term.kind == "input" else [(island, arg) for arg in term.args]
            flows.append(((island, term), [_SPELLED] if term.kind == "poison" else sources))
        flows += [(name, [(island, root), *[_UNKNOWN] * (root in made)]) for name, root in zip(outputs, program.roots)]
    explained = {name for name, _ in flows}
    flows += [(name, [_UNKNOWN]) for name in names if name not in explained]

    # Any buffer may alias any other. Were that followed for all that is unknown, no load would be left clean.
    memory = MemoryFlows(kernel, given, _UNKNOWN)
    users, aliases = _users([*flows, *memory.direct]), _users(memory.aliased)
    spelled: set[Hashable] = reachable([_SPELLED], lambda source: users[source] + aliases[source])
    found = reachable([_UNKNOWN, *spelled], users.__getitem__)
    for name in names:
        name.maybe_poison = name in found
    return {each for each in found if isinstance(each, Passed)}


def _users(flows: Sequence[Flow]) -> dict[Hashable, list[Hashable]]:
    users = defaultdict(list)
    for value, sources in flows:
        for source in sources:
            users[source].append(value)
    return users
