"""What a function of LLVM IR does with its arguments: which are lengths, and what it accesses through each pointer."""

from collections import defaultdict

from egvec.graphs import reachable
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.loops import passed_on


def _flows(kernel: Kernel) -> dict[Name, list[Name]]:
    """The values that are computed from each, other than by a load."""
    flows = defaultdict[Name, list[Name]](list)
    for op in kernel.ops:
        for name in () if op.name == "load" else op.operands:
            flows[name] += op.results
        for block, passed in zip(op.successors, passed_on(op)):
            for name, argument in zip(passed, block.arguments):
                flows[name].append(argument)
    return flows


def lengths_of(kernel: Kernel) -> list[Name]:
    """The integer arguments that decide when a loop ends, or what memory is accessed."""
    deciding = {name for op in kernel.ops if op.stride for name in op.operands}
    copies = (op for op in kernel.ops if "@llvm.mem" in op.attributes.get("text", ""))
    deciding |= {size for op in copies for size in op.operands[-2:-1]}
    for loop in kernel.all_loops:
        exits = (block.ops[-1] for block in loop.body if not loop.body.keys() >= set(block.successors))
        deciding |= {branch.operands[0] for branch in exits if branch.ways}
    flows = _flows(kernel)
    integers = (name for name in kernel.arguments if name.type and not (name.type.shape or name.type.element.is_float))
    return [name for name in integers if deciding & reachable([name], flows.__getitem__)]


def accesses_through(kernel: Kernel, pointer: Name) -> list[Operation]:
    flows = _flows(kernel)
    pointers = reachable([pointer], lambda name: (each for each in flows[name] if each.spelled_type == "ptr"))
    return [op for op in kernel.ops if op.access and op.operands[-1] in pointers]
