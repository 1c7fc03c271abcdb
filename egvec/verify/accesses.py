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
from egvec.verify.machine import Machine, Table, Unmodelled
from egvec.verify.memory import View
from egvec.verify.shaped import Tensor
from egvec.verify.tensors import Position, updated
from egvec.verify.views import address

OPS = Table()


class AccessedLane(NamedTuple):
    position: Position
    is_on: Term = scalars.TRUE


def _checked(machine: Machine, whole: View | Tensor, lanes: Sequence[AccessedLane], is_flat: bool = False) -> None:
    """A lane that is on must be in bounds. With `is_flat`, its last index may run on into the next rows."""
    if isinstance(whole, View):
        machine.require(scalars.FALSE if whole.block in machine.freed else scalars.TRUE)
        if whole.block.is_checked and not (machine.memory.is_apart and machine.is_old):
            return
        if (size := whole.block.size) is not None and (is_flat or (machine.memory.is_apart and not machine.is_old)):
            # No counterexample rests on an access that leaves its row, but not its block.
            limit = machine.indices.constant(size)
            for position, is_on in lanes:
                machine.require(
                    scalars.select(
                        is_on, scalars.compare("ult", address(machine, whole, position), limit), scalars.TRUE
                    )
                )
            return
    tests: dict[Term, dict[Term, None]] = {}
    for position, is_on in lanes:
        own = tests.setdefault(is_on, {})
        own |= dict.fromkeys(scalars.compare("ult", at, size) for at, size in zip(position, whole.sizes))
    for is_on, own in tests.items():
        with machine.under(is_on):
            for test in own:
                machine.require(test)


def _read(
    machine: Machine, whole: View | Tensor, lanes: Sequence[AccessedLane], otherwise: Sequence[Term] = ()
) -> Term:
    element = whole.element if isinstance(whole, Tensor) else whole.block.element
    values = []
    for number, (position, is_on) in enumerate(lanes):
        if is_on is scalars.FALSE:
            values.append(otherwise[number])
            continue
        found = (
            whole.at(position)
            if isinstance(whole, Tensor)
            else machine.memory.read(whole.block, address(machine, whole, position))
        )
        values.append(found if is_on is scalars.TRUE else scalars.select(is_on, found, otherwise[number], element))
    return concat(*values)


def _write(machine: Machine, whole: View | Tensor, lanes: Sequence[AccessedLane], value: Term) -> list[Tensor]:
    """Gives the new tensor, if it is one."""
    writes = list(zip(lanes, split_bits(value, value.bits // len(lanes))))
    if isinstance(whole, View) and whole.block.table:
        raise Unmodelled(f"{whole.block.label} is a constant, and is written to")
    if isinstance(whole, Tensor):
        return [updated(machine, whole, [(position, each, is_on) for (position, is_on), each in writes])]
    for (position, is_on), each in writes:
        machine.memory.write(whole.block, address(machine, whole, position), each, scalars.both(machine.guard, is_on))
    return []


def _start(machine: Machine, whole: View | Tensor, indices: Sequence[Term]) -> list[Term]:
    machine.require_defined(*indices)
    return list(indices if isinstance(whole, View) and whole.block.table else map(machine.concrete, indices))


def _shape(name: Name) -> tuple[int, ...]:
    assert name.type
    return name.type.shape or ()


def _switches(machine: Machine, mask: Term | None, count: int) -> list[Term]:
    """For each lane, with the mask of a `vector.mask` around the op."""
    masks = [split_bits(each, 1) for each in (machine.mask, mask) if each]
    for lane in (lane for lanes in masks for lane in lanes):
        machine.require_defined(lane)
    return [scalars.both(*own) for own in zip(*masks)] if masks else [scalars.TRUE] * count


def _window(
    machine: Machine, whole: View | Tensor, start: Sequence[Term], name: Name, mask: Term | None = None
) -> list[AccessedLane]:
    """The lanes of a value that lies along the last dimensions. An element that is a vector has dimensions too."""
    start = _start(machine, whole, start)
    start = [*start, *[machine.indices.constant(0)] * (len(whole.sizes) - len(start))]
    steps = list(np.ndindex(*(1,) * (len(start) - len(_shape(name))), *_shape(name)))
    if len(steps[0]) != len(start) and any(size != 1 for size in _shape(name)[: -len(start) or None]):
        raise Unmodelled(f"{name.text} has more dimensions than the memref that it is loaded from or stored to")
    positions = (
        tuple(machine.indices.sum(at, by) for at, by in zip(start, step[len(step) - len(start) :])) for step in steps
    )
    lanes = list(map(AccessedLane, positions, _switches(machine, mask, len(steps))))
    _checked(machine, whole, lanes)
    return lanes


def _lanes_of(term: Term, count: int) -> list[Term]:
    return split_bits(term, term.bits // count)


@OPS.defines("memref.load", "vector.load", "tensor.extract")
def _load(machine: Machine, node: Operation, operands: list[Any]) -> list[Term]:
    whole, *start = operands
    return [_read(machine, whole, _window(machine, whole, start, node.results[0]))]


@OPS.defines("memref.store", "vector.store", "tensor.insert")
def _store(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    value, whole, *start = operands
    return _write(machine, whole, _window(machine, whole, start, node.operands[0]), value)


@OPS.defines("memref.copy")
def _copy(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    source, target = operands
    if source == target:
        return []
    if (
        any(size.kind != "const" for size in source.sizes)
        or not 0 < math.prod(size.data for size in source.sizes) <= MAX_LANES
    ):
        raise Unmodelled(f"{node} is of a dynamic size, or of over {MAX_LANES} elements")
    lanes = [
        AccessedLane(tuple(map(machine.indices.constant, at)))
        for at in np.ndindex(*(size.data for size in source.sizes))
    ]
    _checked(machine, target, lanes)
    return _write(machine, target, lanes, _read(machine, source, lanes))


@OPS.defines("vector.maskedload")
def _masked_load(machine: Machine, node: Operation, operands: list[Any]) -> list[Term]:
    whole, *start, mask, otherwise = operands
    lanes = _window(machine, whole, start, node.results[0], mask)
    return [_read(machine, whole, lanes, _lanes_of(otherwise, len(lanes)))]


@OPS.defines("vector.maskedstore")
def _masked_store(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, *start, mask, value = operands
    return _write(machine, whole, _window(machine, whole, start, node.operands[-1], mask), value)


@OPS.defines("vector.gather", "vector.scatter", "vector.expandload", "vector.compressstore")
def _indirect(machine: Machine, node: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *start, mask, value = operands
    switches, indices = _switches(machine, mask, mask.bits), machine.indices
    if node.name in ("vector.gather", "vector.scatter"):
        offsets = [scalars.widened(each, machine.width, signed=True) for each in _lanes_of(start.pop(), mask.bits)]
    else:  # Each lane that is on takes the next element.
        offsets = [
            indices.sum(*(scalars.widened(each, machine.width) for each in switches[:at])) for at in range(mask.bits)
        ]
    start, lanes = _start(machine, whole, start), []
    for offset, is_on in zip(offsets, switches):
        with machine.under(is_on):
            lanes.append(AccessedLane((*start[:-1], indices.sum(start[-1], *_start(machine, whole, [offset]))), is_on))
    _checked(machine, whole, lanes, is_flat=True)
    if node.name in ("vector.scatter", "vector.compressstore"):
        return _write(machine, whole, lanes, value)
    return [_read(machine, whole, lanes, _lanes_of(value, len(lanes)))]


def _transferred(
    machine: Machine, node: Operation, whole: View | Tensor, start: list[Term], name: Name, mask: Term | None
) -> list[AccessedLane]:
    if len(start) != len(whole.sizes):
        raise Unmodelled(f"{node} is on a memref of vectors")
    map, shape, indices = node.source.attributes["permutation_map"].value, _shape(name), machine.indices
    along = [
        each.position if isinstance(each, ir.AffineDimExpr) else None for each in map.results
    ]  # None: a broadcast.
    may_leave = {
        at for at, inside in zip(along, node.source.attributes["in_bounds"]) if at is not None and not inside.value
    }
    # A mask has the dimensions of the source, in their order there.
    masked = sorted((at, number) for number, at in enumerate(along) if at is not None)
    mask_shape = [shape[number] for _, number in masked]
    switches = np.array(_switches(machine, mask, int(np.prod(mask_shape))), object).reshape(mask_shape)
    start = _start(machine, whole, start)
    for at in may_leave:
        machine.assume(machine.is_small(start[at]))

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
    _checked(machine, whole, lanes)
    return lanes


@OPS.defines("vector.transfer_read")
def _transfer_read(machine: Machine, node: Operation, operands: list[Any]) -> list[Term]:
    count = integers(node.source, "operandSegmentSizes")[1]
    whole, start, (padding, *mask) = operands[0], operands[1 : 1 + count], operands[1 + count :]
    lanes = _transferred(machine, node, whole, start, node.results[0], mask[0] if mask else None)
    return [_read(machine, whole, lanes, [padding] * len(lanes))]


@OPS.defines("vector.transfer_write")
def _transfer_write(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    count = integers(node.source, "operandSegmentSizes")[2]
    (value, whole), start, mask = operands[:2], operands[2 : 2 + count], operands[2 + count :]
    lanes = _transferred(machine, node, whole, start, node.operands[0], mask[0] if mask else None)
    # In the order of the rows, whatever the map, as that is how a lowering writes them.
    distances = [
        [machine.indices.split(machine.indices.difference(*pair))[1] for pair in zip(lane.position, start)]
        for lane in lanes
    ]
    order, values = sorted(range(len(lanes)), key=distances.__getitem__), _lanes_of(value, len(lanes))
    return _write(machine, whole, [lanes[at] for at in order], concat(*(values[at] for at in order)))
