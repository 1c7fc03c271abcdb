"""Loads, stores and transfers, on memrefs and on tensors. Each is a list of lanes, and a lane may be switched off."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from iree.compiler import ir

from egvec.frontend.mlir.tree import integers
from egvec.ir import scalars
from egvec.ir.kernel import Name, Operation
from egvec.ir.terms import Term, concat, split_bits
from egvec.ir.types import MAX_LANES
from egvec.verify.symbolic.executor import Executor, defines
from egvec.verify.symbolic.memory import View
from egvec.verify.symbolic.shaped import Position, Tensor, static_shape
from egvec.verify.symbolic.tensors import updated
from egvec.verify.symbolic.views import address
from egvec.verify.verdicts import Undecided


class AccessedLane(NamedTuple):
    position: Position
    is_on: Term = scalars.TRUE


def _require_in_bounds(
    executor: Executor, whole: View | Tensor, lanes: Sequence[AccessedLane], is_flat: bool = False
) -> None:
    """A lane that is on must be in bounds. With `is_flat`, its last index may run on into the next rows."""
    if isinstance(whole, View):
        executor.require(scalars.FALSE if whole.buffer in executor.freed else scalars.TRUE)
        if whole.buffer.is_checked and not (executor.memory.is_apart and executor.is_old):
            return
        if (size := whole.buffer.size) is not None and (is_flat or (executor.memory.is_apart and not executor.is_old)):
            # No counterexample rests on an access that leaves its row, but not its buffer.
            limit = executor.indices.constant(size)
            for position, is_on in lanes:
                is_inside = scalars.compare("ult", address(executor, whole, position), limit)
                executor.require(scalars.select(is_on, is_inside, scalars.TRUE))
            return
    tests: dict[Term, dict[Term, None]] = {}
    for position, is_on in lanes:
        own = tests.setdefault(is_on, {})
        own |= dict.fromkeys(scalars.compare("ult", at, size) for at, size in zip(position, whole.sizes))
    for is_on, own in tests.items():
        with executor.under(is_on):
            for test in own:
                executor.require(test)


def _read(
    executor: Executor, whole: View | Tensor, lanes: Sequence[AccessedLane], otherwise: Sequence[Term] = ()
) -> Term:
    element = whole.element if isinstance(whole, Tensor) else whole.buffer.element
    values = []
    for number, (position, is_on) in enumerate(lanes):
        if is_on is scalars.FALSE:
            values.append(otherwise[number])
            continue
        found = (
            whole.at(position)
            if isinstance(whole, Tensor)
            else executor.memory.read(whole.buffer, address(executor, whole, position))
        )
        values.append(found if is_on is scalars.TRUE else scalars.select(is_on, found, otherwise[number], element))
    return concat(*values)


def _write(executor: Executor, whole: View | Tensor, lanes: Sequence[AccessedLane], value: Term) -> list[Tensor]:
    """Gives the op's results: the updated tensor, or none for a memref."""
    writes = list(zip(lanes, split_bits(value, value.bits // len(lanes))))
    if isinstance(whole, View) and whole.buffer.table:
        raise Undecided(f"{whole.buffer.label} is a constant, and is written to")
    if isinstance(whole, Tensor):
        return [updated(executor, whole, [(position, each, is_on) for (position, is_on), each in writes])]
    for (position, is_on), each in writes:
        executor.memory.write(
            whole.buffer, address(executor, whole, position), each, scalars.both(executor.guard, is_on)
        )
    return []


def _start(executor: Executor, whole: View | Tensor, indices: Sequence[Term]) -> list[Term]:
    executor.require_defined(*indices)
    return list(indices if isinstance(whole, View) and whole.buffer.table else map(executor.concrete, indices))


def _shape(name: Name) -> tuple[int, ...]:
    assert name.type
    return name.type.shape or ()


def _switches(executor: Executor, mask: Term | None, count: int) -> list[Term]:
    """Whether each lane is on, by the op's own mask and by that of a `vector.mask` around it."""
    masks = [split_bits(each, 1) for each in (executor.mask, mask) if each]
    for lane in (lane for lanes in masks for lane in lanes):
        executor.require_defined(lane)
    return [scalars.both(*own) for own in zip(*masks)] if masks else [scalars.TRUE] * count


def _window(
    executor: Executor, whole: View | Tensor, start: Sequence[Term], name: Name, mask: Term | None = None
) -> list[AccessedLane]:
    """The lanes of a value that lies along the last dimensions. An element that is a vector has dimensions too."""
    start = _start(executor, whole, start)
    start = [*start, *[executor.indices.constant(0)] * (len(whole.sizes) - len(start))]
    steps = list(np.ndindex(*(1,) * (len(start) - len(_shape(name))), *_shape(name)))
    if len(steps[0]) != len(start) and any(size != 1 for size in _shape(name)[: -len(start) or None]):
        raise Undecided(f"{name.text} has more dimensions than the memref that it is loaded from or stored to")
    positions = (
        tuple(executor.indices.sum(at, by) for at, by in zip(start, step[len(step) - len(start) :])) for step in steps
    )
    lanes = list(map(AccessedLane, positions, _switches(executor, mask, len(steps))))
    _require_in_bounds(executor, whole, lanes)
    return lanes


def _lanes_of(term: Term, count: int) -> list[Term]:
    return split_bits(term, term.bits // count)


@defines("memref.load", "vector.load", "tensor.extract")
def _load(executor: Executor, node: Operation, operands: list[Any]) -> list[Term]:
    whole, *start = operands
    return [_read(executor, whole, _window(executor, whole, start, node.results[0]))]


@defines("memref.store", "vector.store", "tensor.insert")
def _store(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    value, whole, *start = operands
    return _write(executor, whole, _window(executor, whole, start, node.operands[0]), value)


@defines("memref.copy")
def _copy(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    source, target = operands
    if source == target:
        return []
    shape = static_shape(source.sizes)
    if shape is None or not 0 < math.prod(shape) <= MAX_LANES:
        raise Undecided(f"{node} is of a dynamic size, or of over {MAX_LANES} elements")
    lanes = list(map(AccessedLane, executor.positions(shape)))
    _require_in_bounds(executor, target, lanes)
    return _write(executor, target, lanes, _read(executor, source, lanes))


@defines("vector.maskedload")
def _masked_load(executor: Executor, node: Operation, operands: list[Any]) -> list[Term]:
    whole, *start, mask, otherwise = operands
    lanes = _window(executor, whole, start, node.results[0], mask)
    return [_read(executor, whole, lanes, _lanes_of(otherwise, len(lanes)))]


@defines("vector.maskedstore")
def _masked_store(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, *start, mask, value = operands
    return _write(executor, whole, _window(executor, whole, start, node.operands[-1], mask), value)


@defines("vector.gather", "vector.scatter", "vector.expandload", "vector.compressstore")
def _indirect(executor: Executor, node: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *start, mask, value = operands
    switches, indices = _switches(executor, mask, mask.bits), executor.indices
    if node.name in ("vector.gather", "vector.scatter"):
        offsets = [scalars.widened(each, executor.width, signed=True) for each in _lanes_of(start.pop(), mask.bits)]
    else:  # Each lane that is on takes the next element.
        offsets = [
            indices.sum(*(scalars.widened(each, executor.width) for each in switches[:at])) for at in range(mask.bits)
        ]
    start, lanes = _start(executor, whole, start), []
    for offset, is_on in zip(offsets, switches):
        with executor.under(is_on):
            lanes.append(AccessedLane((*start[:-1], indices.sum(start[-1], *_start(executor, whole, [offset]))), is_on))
    _require_in_bounds(executor, whole, lanes, is_flat=True)
    if node.name in ("vector.scatter", "vector.compressstore"):
        return _write(executor, whole, lanes, value)
    return [_read(executor, whole, lanes, _lanes_of(value, len(lanes)))]


def _transferred(
    executor: Executor, node: Operation, whole: View | Tensor, start: list[Term], name: Name, mask: Term | None
) -> list[AccessedLane]:
    if len(start) != len(whole.sizes):
        raise Undecided(f"{node} is on a memref of vectors")
    map, shape, indices = node.source.attributes["permutation_map"].value, _shape(name), executor.indices
    # The dimension of the source that each one of the vector runs along. None is a broadcast.
    along = [each.position if isinstance(each, ir.AffineDimExpr) else None for each in map.results]
    may_leave = {
        at for at, inside in zip(along, node.source.attributes["in_bounds"]) if at is not None and not inside.value
    }
    # A mask has the dimensions of the source, in their order there.
    masked = sorted((at, number) for number, at in enumerate(along) if at is not None)
    mask_shape = [shape[number] for _, number in masked]
    switches = np.array(_switches(executor, mask, int(np.prod(mask_shape))), object).reshape(mask_shape)
    start = _start(executor, whole, start)
    for at in may_leave:
        executor.assume(executor.is_small(start[at]))

    def fits(at: int, step: int) -> Term:
        """Spelled as the lowerings test it, by a mask along the last dimension and by a branch along the others."""
        if at == along[-1]:
            return scalars.compare("slt", indices.constant(step), indices.difference(whole.sizes[at], start[at]))
        return scalars.compare("slt", indices.sum(start[at], step), whole.sizes[at])

    lanes = []
    for step in np.ndindex(*shape):
        moved = {at: step[number] for at, number in masked}
        position = tuple(indices.sum(first, moved.get(at, 0)) for at, first in enumerate(start))
        room = (fits(at, moved[at]) for at in sorted(may_leave))
        lanes.append(AccessedLane(position, scalars.both(*room, switches[tuple(moved.values())])))
    _require_in_bounds(executor, whole, lanes)
    return lanes


@defines("vector.transfer_read")
def _transfer_read(executor: Executor, node: Operation, operands: list[Any]) -> list[Term]:
    count = integers(node.source, "operandSegmentSizes")[1]
    whole, start, (padding, *mask) = operands[0], operands[1 : 1 + count], operands[1 + count :]
    lanes = _transferred(executor, node, whole, start, node.results[0], mask[0] if mask else None)
    return [_read(executor, whole, lanes, [padding] * len(lanes))]


@defines("vector.transfer_write")
def _transfer_write(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    count = integers(node.source, "operandSegmentSizes")[2]
    (value, whole), start, mask = operands[:2], operands[2 : 2 + count], operands[2 + count :]
    lanes = _transferred(executor, node, whole, start, node.operands[0], mask[0] if mask else None)
    # In the order of the rows, whatever the map, as that is how a lowering writes them.
    distances = [
        [executor.indices.split(executor.indices.difference(*pair))[1] for pair in zip(lane.position, start)]
        for lane in lanes
    ]
    order, values = sorted(range(len(lanes)), key=distances.__getitem__), _lanes_of(value, len(lanes))
    return _write(executor, whole, [lanes[at] for at in order], concat(*(values[at] for at in order)))
