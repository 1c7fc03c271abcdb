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
from egvec.verify.symbolic.executor import Executor, defines
from egvec.verify.symbolic.memory import Buffer, View
from egvec.verify.symbolic.shaped import Shaped, extent
from egvec.verify.verdicts import Undecided


def result_type(executor: Executor, node: Operation) -> Shaped:
    type = executor.shaped(node.results[0])
    assert type
    return type


def allocated_sizes(executor: Executor, type: Shaped, dynamic: Sequence[Term]) -> tuple[Term, ...]:
    return tuple(mixed([DYNAMIC if size is None else size for size in type.sizes], dynamic, executor.width))


def slice_of(executor: Executor, node: Operation, dynamic: Sequence[Term]) -> list[list[Term]]:
    """The offsets, sizes and strides of a subview or a slice."""
    lists, rest = [], list(map(executor.concrete, dynamic))
    for key in ("static_offsets", "static_sizes", "static_strides"):
        static = integers(node.source, key)
        lists.append(mixed(static, rest, executor.width))
        del rest[: static.count(DYNAMIC)]
    executor.require_defined(*dynamic)
    return lists


def kept_dimensions(node: Operation, small: Shaped, strides: Sequence[Term] = ()) -> list[int]:
    """The dimensions of a slice that its rank-reduced type keeps. Among several of size 1, a static stride tells."""
    sizes, kept = integers(node.source, "static_sizes"), list[int]()
    for dimension, size in enumerate(sizes):
        left = len(small.sizes) - len(kept)
        if not left or (size == 1 and small.sizes[len(kept)] != 1):
            continue
        wanted = small.strides[len(kept)] if small.strides and strides else None
        could_drop = size == 1 and len(sizes) - dimension > left
        has_other_stride = wanted is not None and strides[dimension].data != wanted
        if not (could_drop and has_other_stride and sizes[dimension + 1] == 1):
            kept.append(dimension)
    return kept


def address(executor: Executor, view: View, position: Sequence[Term]) -> Term:
    indices = executor.indices
    return indices.sum(view.offset, *(indices.product(at, stride) for at, stride in zip(position, view.strides)))


def as_typed(executor: Executor, node: Operation, view: View) -> View:
    """The view with the static sizes, strides and offset of the op's result type. It is undefined if they differ."""
    type = result_type(executor, node)

    def stated(static: int | None, term: Term, matters: bool = True) -> Term:
        if static is None:
            return term
        constant = executor.indices.constant(static)
        if matters and term is not constant:
            executor.require(scalars.compare("eq", term, constant))
        return constant

    sizes = tuple(map(stated, type.sizes, view.sizes))
    rows = [stride.data if stride.kind == "const" else None for stride in executor.row_strides(sizes)]
    strides = map(
        stated, rows if type.strides is None else type.strides, view.strides, (size != 1 for size in type.sizes)
    )
    return View(view.buffer, stated(type.offset, view.offset), sizes, tuple(strides))


@defines("memref.alloc", "memref.alloca")
def _allocate(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    type = result_type(executor, node)
    if type.strides is not None:
        raise Undecided(f"{node} has a layout")
    sizes = allocated_sizes(executor, type, operands)
    strides, zero = executor.row_strides(sizes), executor.indices.constant(0)
    executor.allocations += 1
    key, label = ("allocated", executor.allocations), node.results[0].text
    buffer = Buffer(key, type.element, label, is_private=True, size=extent(zero, sizes, strides))
    return [View(buffer, zero, sizes, strides)]


@defines("memref.dealloc")
def _free(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    if not operands[0].buffer.is_private:
        raise Undecided(f"{node} frees memory that others may see")
    executor.freed.add(operands[0].buffer)
    return []


@defines("memref.subview")
def _subview(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    view, (offsets, sizes, steps) = operands[0], slice_of(executor, node, operands[1:])
    strides = [executor.indices.product(stride, step) for stride, step in zip(view.strides, steps)]
    kept = kept_dimensions(node, result_type(executor, node), strides)
    if len(offsets) != len(view.sizes):
        raise Undecided(f"{node} is of a memref of vectors")
    assume_inside(executor, view.sizes, offsets, sizes, steps)
    own_sizes, own_strides = (tuple(each[dimension] for dimension in kept) for each in (sizes, strides))
    return [as_typed(executor, node, View(view.buffer, address(executor, view, offsets), own_sizes, own_strides))]


def assume_inside(executor: Executor, whole: Sequence[Term], *slice: Sequence[Term]) -> None:
    """A slice that is not inside its source is undefined."""
    indices = executor.indices
    for limit, offset, size, step in zip(whole, *slice):
        last = indices.sum(offset, indices.product(indices.sum(size, -1), step))
        is_inside = scalars.both(scalars.compare("ult", offset, limit), scalars.compare("ult", last, limit))
        executor.assume(scalars.both(executor.is_small(size), executor.is_small(step)))
        executor.require(scalars.either(scalars.compare("eq", size, indices.constant(0)), is_inside))


@defines("memref.cast", "memref.memory_space_cast", "vector.type_cast")
def _cast(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    return [as_typed(executor, node, operands[0])]


@defines("memref.assume_alignment")
def _aligned(_: Executor, __: Operation, operands: list[Any]) -> list[View]:
    return operands


@defines("amdgpu.fat_raw_buffer_cast")
def _buffer_resource(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    view, *others = operands
    if others or ("resetOffset" in node.attributes and view.offset is not executor.indices.constant(0)):
        return [executor.unknown(node.results[0], (*node.attributes.items(), *operands), node.results[0].text)]
    return [view._replace(buffer=replace(view.buffer, is_checked=True))]


@defines("memref.reinterpret_cast")
def _reinterpret(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    [offset], sizes, strides = slice_of(executor, node, operands[1:])
    return [as_typed(executor, node, View(operands[0].buffer, offset, tuple(sizes), tuple(strides)))]


@defines("memref.extract_strided_metadata")
def _metadata(executor: Executor, _: Operation, operands: list[Any]) -> list[Any]:
    view = operands[0]
    return [View(view.buffer, executor.indices.constant(0), (), ()), view.offset, *view.sizes, *view.strides]


@defines("memref.transpose")
def _transpose(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    view, order = operands[0], [each.position for each in node.source.attributes["permutation"].value.results]
    return [view._replace(sizes=tuple(view.sizes[at] for at in order), strides=tuple(view.strides[at] for at in order))]


def groups_of(node: Operation) -> list[list[int]]:
    return [[each.value for each in group] for group in node.source.attributes["reassociation"]]


@defines("memref.collapse_shape")
def _collapse(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    view, indices, one = operands[0], executor.indices, executor.indices.constant(1)
    sizes, strides = [], []
    for group in groups_of(node):
        real = [at for at in group if view.sizes[at] is not one] or group[-1:]
        for outer, inner in pairwise(real):  # They must be contiguous.
            expected = indices.product(view.strides[inner], view.sizes[inner])
            if view.strides[outer] is not expected:
                is_unit = scalars.compare("eq", view.sizes[outer], one)
                executor.require(scalars.either(is_unit, scalars.compare("eq", view.strides[outer], expected)))
        sizes.append(reduce(indices.product, (view.sizes[at] for at in group)))
        strides.append(view.strides[real[-1]])
    return [as_typed(executor, node, View(view.buffer, view.offset, tuple(sizes), tuple(strides)))]


def expanded_sizes(executor: Executor, node: Operation, operands: list[Any]) -> list[Term]:
    """The result's sizes in an `expand_shape`. Those of each group must multiply to the size that they come from."""
    sizes = mixed(integers(node.source, "static_output_shape"), operands[1:], executor.width)
    for group, whole in zip(groups_of(node), operands[0].sizes):
        if (size := reduce(executor.indices.product, (sizes[at] for at in group))) is not whole:
            executor.require(scalars.compare("eq", size, whole))
    return sizes


@defines("memref.expand_shape")
def _expand(executor: Executor, node: Operation, operands: list[Any]) -> list[View]:
    view, indices = operands[0], executor.indices
    sizes = expanded_sizes(executor, node, operands)
    strides = [indices.constant(1)] * len(sizes)
    for group, stride in zip(groups_of(node), view.strides):
        for at in reversed(group):
            strides[at], stride = stride, indices.product(stride, sizes[at])
    return [as_typed(executor, node, View(view.buffer, view.offset, tuple(sizes), tuple(strides)))]


@defines("memref.dim", "tensor.dim")
def _dimension(_: Executor, node: Operation, operands: list[Any]) -> list[Term]:
    whole, dimension = operands
    if dimension.kind != "const" or dimension.data >= len(whole.sizes):
        raise Undecided(f"{node} asks for a dimension that is not constant")
    return [whole.sizes[dimension.data]]


@defines("memref.get_global")
def _constant(executor: Executor, node: Operation, _: list[Any]) -> list[View]:
    table, type = constant_table(node.source.results[0]), result_type(executor, node)
    assert table
    sizes, entries = allocated_sizes(executor, type, ()), split_bits(table.term, type.element.width)
    buffer = Buffer(table.term, type.element, node.results[0].text, size=len(entries), table=tuple(entries))
    return [View(buffer, executor.indices.constant(0), sizes, executor.row_strides(sizes))]
