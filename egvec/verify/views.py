"""The ops that make a memref or ask about one. None touches memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

from egvec.frontend.mlir.indexed import DYNAMIC, mixed
from egvec.frontend.mlir.indices import constant_table
from egvec.frontend.mlir.tree import integers
from egvec.ir import scalars
from egvec.ir.kernel import Operation
from egvec.ir.terms import Term, split_bits
from egvec.verify.machine import Machine, Table, Unmodelled
from egvec.verify.memory import Block, View
from egvec.verify.shaped import Shaped, extent

OPS = Table()


def result_type(machine: Machine, node: Operation) -> Shaped:
    type = machine.shaped(node.results[0])
    assert type
    return type


def slice_of(machine: Machine, node: Operation, dynamic: Sequence[Term]) -> list[list[Term]]:
    """The offsets, sizes and strides of a subview or a slice."""
    lists, rest = [], list(map(machine.concrete, dynamic))
    for key in ("static_offsets", "static_sizes", "static_strides"):
        static = integers(node.source, key)
        lists.append(mixed(static, rest, machine.width))
        del rest[: static.count(DYNAMIC)]
    machine.require_defined(*dynamic)
    return lists


def kept_dimensions(node: Operation, small: Shaped, strides: Sequence[Term] = ()) -> list[int]:
    """Those of a slice that its rank-reduced type has. Among several of size 1, a static stride tells which."""
    sizes, kept = integers(node.source, "static_sizes"), list[int]()
    for dimension, size in enumerate(sizes):
        left = len(small.sizes) - len(kept)
        if not left or (size == 1 and small.sizes[len(kept)] != 1):
            continue
        wanted = small.strides[len(kept)] if small.strides and strides else None
        could_drop = size == 1 and len(sizes) - dimension > left
        if not (
            could_drop and wanted is not None and strides[dimension].data != wanted and 1 in sizes[dimension + 1 :][:1]
        ):
            kept.append(dimension)
    return kept


def address(machine: Machine, view: View, position: Sequence[Term]) -> Term:
    indices = machine.indices
    return indices.sum(view.offset, *(indices.product(at, stride) for at, stride in zip(position, view.strides)))


def as_typed(machine: Machine, node: Operation, view: View) -> View:
    """What its type says of a view must be true, and is then what an access goes by."""
    type = result_type(machine, node)

    def stated(static: int | None, term: Term, matters: bool = True) -> Term:
        if static is None:
            return term
        constant = machine.indices.constant(static)
        if matters and term is not constant:
            machine.require(scalars.compare("eq", term, constant))
        return constant

    sizes = tuple(map(stated, type.sizes, view.sizes))
    rows = [stride.data if stride.kind == "const" else None for stride in machine.row_strides(sizes)]
    strides = map(
        stated, rows if type.strides is None else type.strides, view.strides, (size != 1 for size in type.sizes)
    )
    return View(view.block, stated(type.offset, view.offset), sizes, tuple(strides))


@OPS.defines("memref.alloc", "memref.alloca")
def _allocate(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    type = result_type(machine, node)
    if type.strides is not None:
        raise Unmodelled(f"{node} has a layout")
    sizes = tuple(mixed([DYNAMIC if size is None else size for size in type.sizes], operands, machine.width))
    strides, zero = machine.row_strides(sizes), machine.indices.constant(0)
    machine.allocations += 1
    block = Block(
        ("allocated", machine.allocations), type.element, node.results[0].text, True, extent(zero, sizes, strides)
    )
    return [View(block, zero, sizes, strides)]


@OPS.defines("memref.dealloc")
def _free(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    if not operands[0].block.is_private:
        raise Unmodelled(f"{node} frees memory that others may see")
    machine.freed.add(operands[0].block)
    return []


@OPS.defines("memref.subview")
def _subview(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    view, (offsets, sizes, steps) = operands[0], slice_of(machine, node, operands[1:])
    strides = [machine.indices.product(stride, step) for stride, step in zip(view.strides, steps)]
    kept = kept_dimensions(node, result_type(machine, node), strides)
    if len(offsets) != len(view.sizes):
        raise Unmodelled(f"{node} is of a memref of vectors")
    assume_inside(machine, view.sizes, offsets, sizes, steps)
    own_sizes, own_strides = (tuple(each[dimension] for dimension in kept) for each in (sizes, strides))
    return [as_typed(machine, node, View(view.block, address(machine, view, offsets), own_sizes, own_strides))]


def assume_inside(machine: Machine, whole: Sequence[Term], *slice: Sequence[Term]) -> None:
    """A slice that is not inside its source is undefined."""
    indices = machine.indices
    for limit, offset, size, step in zip(whole, *slice):
        last = indices.sum(offset, indices.product(indices.sum(size, -1), step))
        is_inside = scalars.both(scalars.compare("ult", offset, limit), scalars.compare("ult", last, limit))
        machine.assume(scalars.both(machine.is_small(size), machine.is_small(step)))
        machine.require(scalars.either(scalars.compare("eq", size, indices.constant(0)), is_inside))


@OPS.defines("memref.cast", "memref.memory_space_cast", "vector.type_cast")
def _cast(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    return [as_typed(machine, node, operands[0])]


@OPS.defines("memref.assume_alignment")
def _aligned(_: Machine, __: Operation, operands: list[Any]) -> list[View]:
    return operands


@OPS.defines("amdgpu.fat_raw_buffer_cast")
def _buffer_resource(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    view, *others = operands
    if others or ("resetOffset" in node.attributes and view.offset is not machine.indices.constant(0)):
        return [machine.unknown(node.results[0], (*node.attributes.items(), *operands), node.results[0].text)]
    return [view._replace(block=replace(view.block, is_checked=True))]


@OPS.defines("memref.reinterpret_cast")
def _reinterpret(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    [offset], sizes, strides = slice_of(machine, node, operands[1:])
    return [as_typed(machine, node, View(operands[0].block, offset, tuple(sizes), tuple(strides)))]


@OPS.defines("memref.extract_strided_metadata")
def _metadata(machine: Machine, _: Operation, operands: list[Any]) -> list[Any]:
    view = operands[0]
    return [View(view.block, machine.indices.constant(0), (), ()), view.offset, *view.sizes, *view.strides]


@OPS.defines("memref.transpose")
def _transpose(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    view, order = operands[0], [each.position for each in node.source.attributes["permutation"].value.results]
    return [view._replace(sizes=tuple(view.sizes[at] for at in order), strides=tuple(view.strides[at] for at in order))]


def groups_of(node: Operation) -> list[list[int]]:
    return [[each.value for each in group] for group in node.source.attributes["reassociation"]]


@OPS.defines("memref.collapse_shape")
def _collapse(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    view, indices, one = operands[0], machine.indices, machine.indices.constant(1)
    sizes, strides = [], []
    for group in groups_of(node):
        real = [at for at in group if view.sizes[at] is not one] or group[-1:]
        for outer, inner in pairwise(real):  # They must be contiguous.
            expected = indices.product(view.strides[inner], view.sizes[inner])
            if view.strides[outer] is not expected:
                is_unit = scalars.compare("eq", view.sizes[outer], one)
                machine.require(scalars.either(is_unit, scalars.compare("eq", view.strides[outer], expected)))
        sizes.append(reduce(indices.product, (view.sizes[at] for at in group)))
        strides.append(view.strides[real[-1]])
    return [as_typed(machine, node, View(view.block, view.offset, tuple(sizes), tuple(strides)))]


def expanded_sizes(machine: Machine, node: Operation, operands: list[Any]) -> list[Term]:
    """Of an `expand_shape`. Those of each group must multiply to the size that they come from."""
    sizes = mixed(integers(node.source, "static_output_shape"), operands[1:], machine.width)
    for group, whole in zip(groups_of(node), operands[0].sizes):
        if (size := reduce(machine.indices.product, (sizes[at] for at in group))) is not whole:
            machine.require(scalars.compare("eq", size, whole))
    return sizes


@OPS.defines("memref.expand_shape")
def _expand(machine: Machine, node: Operation, operands: list[Any]) -> list[View]:
    view, indices = operands[0], machine.indices
    sizes = expanded_sizes(machine, node, operands)
    strides = [indices.constant(1)] * len(sizes)
    for group, stride in zip(groups_of(node), view.strides):
        for at in reversed(group):
            strides[at], stride = stride, indices.product(stride, sizes[at])
    return [as_typed(machine, node, View(view.block, view.offset, tuple(sizes), tuple(strides)))]


@OPS.defines("memref.dim", "tensor.dim")
def _dimension(_: Machine, node: Operation, operands: list[Any]) -> list[Term]:
    whole, dimension = operands
    if dimension.kind != "const" or dimension.data >= len(whole.sizes):
        raise Unmodelled(f"{node} asks for a dimension that is not constant")
    return [whole.sizes[dimension.data]]


@OPS.defines("memref.get_global")
def _constant(machine: Machine, node: Operation, _: list[Any]) -> list[View]:
    table, type = constant_table(node.source.results[0]), result_type(machine, node)
    assert table
    sizes, entries = (
        tuple(machine.indices.constant(size or 0) for size in type.sizes),
        split_bits(table.term, type.element.width),
    )
    block = Block(table.term, type.element, node.results[0].text, size=len(entries), table=tuple(entries))
    return [View(block, machine.indices.constant(0), sizes, machine.row_strides(sizes))]
