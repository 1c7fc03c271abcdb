"""Changes a function of MLIR to what its kernel has become. Ops that the passes left alone stay as they are."""

from iree.compiler import ir

from egvec.frontend.mlir.building import Builder
from egvec.frontend.mlir.masks import masked_arithmetic
from egvec.frontend.mlir.snippets import in_generic_form
from egvec.frontend.mlir.tree import children, is_used, operations
from egvec.ir.kernel import Block, Kernel, Operation


def edit(kernel: Kernel) -> None:
    """Afterwards each part of the kernel has a source, so it may be changed and written again."""
    ops = kernel.ops
    blocks = [*kernel.body, *(block for op in ops for block in op.blocks)]
    scratch = _create([op for op in ops if op.source is None], kernel)
    for block in blocks:
        for name in block.arguments:
            if name.source is None:
                type = ir.Type.parse(name.spelled_type, kernel.source.context)
                name.source = block.source.add_argument(type, block.source.owner.location)
    for op in ops:
        if len(_slots(op)) != len(op.operands) or any(name.source is None for name in op.results):
            _remake(op)
    for op in ops:
        for (source, position), name in zip(_slots(op), op.operands):
            if source.operands[position] != name.source:
                source.operands[position] = name.source
    for block in blocks:
        _put_in_order(block)
    _erase_the_rest(blocks)
    del scratch  # What it held has lived only as long as it did.


def _create(new: list[Operation], kernel: Kernel) -> ir.Operation:
    """The ops, in a function of their own whose arguments stand in for all their operands."""
    operands = list(dict.fromkeys(name for op in new for name in op.operands))
    scratch = ir.Operation.parse(in_generic_form(new, operands, ()), context=kernel.source.context).operation
    for op, source in zip(new, children(scratch)):
        op.source = source
        source.location = (op.origin or kernel).source.location
        for name, value in zip(op.results, source.results):
            name.source = value
    return scratch


def _slots(op: Operation) -> list[tuple[ir.Operation, int]]:
    """Where its operands stand in the source. Those of a mask go on in the op inside."""
    inner = masked_arithmetic(op.source) if op.name == "vector.mask" and not op.regions else None
    return [
        (source, position) for source in filter(None, (op.source, inner)) for position in range(len(source.operands))
    ]


def _remake(op: Operation) -> None:
    """A loop or a branch that now hands on other values."""
    old, context = op.source, op.source.context
    types = [ir.Type.parse(name.spelled_type, context) for name in op.results]
    op.source = Builder(old).retyped(old, [name.source for name in op.operands], types)
    if len(op.successors) > 1:
        sizes = [1, *(len(block.arguments) for block in op.successors)]
        op.source.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get(sizes, context)
    for region, blocks in zip(op.source.regions, op.regions):
        for block in blocks:
            block.source.append_to(region)
    for name, value in zip(op.results, op.source.results):
        name.source = value


def _put_in_order(block: Block) -> None:
    """Only new and hoisted ops are out of place, and never the last."""
    for op, following in reversed(list(zip(block.ops, block.ops[1:]))):
        if op.source.block != block.source:
            op.source.move_before(following.source)


def _erase_the_rest(blocks: list[Block]) -> None:
    kept = {op.source for block in blocks for op in block.ops}
    dead = [source for block in blocks for source in operations(block.source) if source not in kept]
    while dead:  # MLIR erases only what nothing uses.
        used = []
        for source in reversed(dead):
            if any(map(is_used, source.results)):
                used.append(source)
            else:
                source.erase()
        assert len(used) < len(dead)
        dead = used
    for block in blocks:
        arguments = {name.source for name in block.arguments}
        for position in reversed([n for n, value in enumerate(block.source.arguments) if value not in arguments]):
            block.source.erase_argument(position)
