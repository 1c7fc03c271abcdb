"""What passes take out as they go: unused ops, and values that a loop only hands on."""

import re
from collections.abc import Iterator

from egvec.graphs import reachable
from egvec.ir.kernel import Block, Operation

_READS_AT_MOST = re.compile(
    r"(arith|math|tensor)\.(?!parallel).*|scf\.(for|if|yield)|affine\.(apply|min|max|(de)?linearize_index)"
    r"|vector\.(load|maskedload|expandload|gather|transfer_read|mask|yield|type_cast)"
    r"|memref\.(load|dim|alloca?|get_global|view|subview|cast|(expand|collapse)_shape)"
    r"|builtin\.unrealized_conversion_cast|bufferization\.alloc_tensor|iree_tensor_ext\.dispatch\.tensor\.load"
    r"|util\.global\.load"
)


def _within(node: Operation) -> Iterator[Operation]:
    yield node
    for region in node.regions:
        yield from (inner for block in region for each in block.ops for inner in _within(each))


def _has_no_effect(node: Operation) -> bool:
    return all(each.meaning is not None or _READS_AT_MOST.fullmatch(each.name) for each in _within(node))


def is_unused(node: Operation) -> bool:
    """Whether it could go, with all that uses it. It may still be undefined, so it could not be added."""
    needed_by = reachable([node], lambda each: (user for name in each.results for user in name.users))
    return all(_has_no_effect(each) and not each.is_last for each in needed_by)


def drop_invariants(body: list[Block]) -> None:
    """A value that each trip of an `scf.for` hands on as it came is its first value throughout."""
    loops = [each for block in body for node in block.ops for each in _within(node) if each.name == "scf.for"]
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
