"""Dead code, which a pass may drop as it goes: unused ops, and values that a loop carries unchanged."""

import re

from egvec.graphs import reachable
from egvec.ir.kernel import Block, Operation, ops_in

_READS_AT_MOST = re.compile(
    r"(arith|math|tensor)\.(?!parallel).*|scf\.(for|if|yield)|affine\.(apply|min|max|(de)?linearize_index)"
    r"|vector\.(load|maskedload|expandload|gather|transfer_read|mask|yield|type_cast)"
    r"|memref\.(load|dim|alloca?|get_global|view|subview|cast|(expand|collapse)_shape)"
    r"|builtin\.unrealized_conversion_cast|bufferization\.alloc_tensor|iree_tensor_ext\.dispatch\.tensor\.load"
    r"|util\.global\.load"
)


def _has_no_effect(node: Operation) -> bool:
    return all(each.meaning is not None or _READS_AT_MOST.fullmatch(each.name) for each in (node, *ops_in(node.blocks)))


def is_unused(node: Operation) -> bool:
    """Whether the op and all its users could be deleted. They could not be added, as they may be undefined."""
    needed_by = reachable([node], lambda each: (user for name in each.results for user in name.users))
    return all(_has_no_effect(each) and not each.is_last for each in needed_by)


def drop_invariants(body: list[Block]) -> None:
    """A value that each trip of an `scf.for` hands on as it came is its first value throughout."""
    loops = [each for each in ops_in(body) if each.name == "scf.for"]
    for loop in reversed(loops):  # The inner ones first.
        [block] = loop.regions[0]
        end = block.ops[-1]
        for number in reversed(range(len(loop.results))):
            first, carried = loop.operands[3 + number], block.arguments[1 + number]
            if end.operands[number] in (first, carried):
                for op, position in ((loop, 3 + number), (end, number)):
                    op.set_operands(op.operands[:position] + op.operands[position + 1 :])
                block.arguments.pop(1 + number).replace_with(first)
                loop.results.pop(number).replace_with(first)
