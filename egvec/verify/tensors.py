"""The ops on tensors. A tensor is a value: its sizes, and a function from a position to a term."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from egvec.frontend.mlir.indexed import DYNAMIC, mixed
from egvec.ir import scalars
from egvec.ir.kernel import Operation
from egvec.ir.terms import Op, Term, const, lanewise
from egvec.verify.machine import Machine, Table, Unmodelled
from egvec.verify.shaped import Tensor
from egvec.verify.views import assume_inside, expanded_sizes, groups_of, kept_dimensions, result_type, slice_of

OPS = Table()

Position = tuple[Term, ...]


def updated(machine: Machine, tensor: Tensor, writes: Sequence[tuple[Position, Term, Term]]) -> Tensor:
    """Each write is a position, a value and the condition under which it is made."""

    by_base: dict[Position, dict[Position, list[tuple[int, Term, Term]]]] = {}
    for order, (place, value, guard) in enumerate(writes):
        place = tuple(map(machine.indices.normal, place))
        by_base.setdefault(_varying(machine, place), {}).setdefault(place, []).append((order, value, guard))

    @cache
    def at(position: Position) -> Term:
        position = tuple(map(machine.indices.normal, position))
        hits, own = [], _varying(machine, position)
        # Of the writes at a constant distance, only those at none can matter.
        near = {position: by_base[own].get(position, [])} if own in by_base else {}
        groups = (near if base == own else places for base, places in by_base.items())
        found = [
            (order, place, value, guard)
            for places in groups
            for place, each in places.items()
            for order, value, guard in each
        ]
        for _, place, value, guard in sorted(found, key=lambda write: -write[0]):
            hit = scalars.both(*(is_same(machine, a, b) for a, b in zip(position, place)), guard)
            hits += [] if hit is scalars.FALSE else [(hit, value)]
            if hit is scalars.TRUE:
                break
        result = hits.pop()[1] if hits and hits[-1][0] is scalars.TRUE else tensor.at(position)
        for hit, value in reversed(hits):
            result = scalars.select(hit, value, result, tensor.element)
        return result

    moves = any(each.kind != "const" for position, _, _ in writes for each in position)
    return tensor._replace(at=at, has_moving_parts=tensor.has_moving_parts or moves)


def _varying(machine: Machine, position: Position) -> Position:
    return tuple(machine.indices.split(each)[0] for each in position)


def is_same(machine: Machine, a: Term, b: Term) -> Term:
    if a is b or a.kind == b.kind == "const":
        return scalars.TRUE if a is b else scalars.FALSE
    varying, constant = machine.indices.split(machine.indices.difference(a, b))
    return scalars.compare("eq", varying, machine.indices.constant(-constant))


def chosen(condition: Term, first: Tensor, second: Tensor) -> Tensor:
    sizes = tuple(a if a is b else scalars.select(condition, a, b) for a, b in zip(first.sizes, second.sizes))
    return Tensor(
        sizes, first.element, cache(lambda at: scalars.select(condition, first.at(at), second.at(at), first.element))
    )


@OPS.defines("tensor.empty")
def _empty(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    type = result_type(machine, node)
    sizes = tuple(mixed([DYNAMIC if size is None else size for size in type.sizes], operands, machine.width))
    # Its contents are unspecified. Each function may take the same value for all of them as the other.
    anything = lanewise(Op("other", (type.element,), type.element, ("tensor.empty", "")), const(0, type.element.width))
    return [Tensor(sizes, type.element, lambda _: anything)]


@OPS.defines("tensor.cast")
def _cast(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    sizes = []
    for static, size in zip(result_type(machine, node).sizes, operands[0].sizes):
        sizes.append(size if static is None else machine.indices.constant(static))
        if sizes[-1] is not size:
            machine.require(scalars.compare("eq", size, sizes[-1]))
    return [operands[0]._replace(sizes=tuple(sizes))]


@OPS.defines("tensor.from_elements")
def _from_elements(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    [empty] = _empty(machine, node, [])
    positions = (tuple(map(machine.indices.constant, at)) for at in np.ndindex(*empty.static_shape or ()))
    return [updated(machine, empty, [(position, value, scalars.TRUE) for position, value in zip(positions, operands)])]


@OPS.defines("tensor.expand_shape")
def _expand(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, indices, groups = operands[0], machine.indices, groups_of(node)
    sizes = expanded_sizes(machine, node, operands)

    def joined(position: Position, group: list[int]) -> Term:
        strides = machine.row_strides([sizes[at] for at in group])
        return indices.sum(*(indices.product(position[at], stride) for at, stride in zip(group, strides)))

    return [whole._replace(sizes=tuple(sizes), at=lambda at: whole.at(tuple(joined(at, group) for group in groups)))]


@OPS.defines("tensor.collapse_shape")
def _collapse(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, indices, groups = operands[0], machine.indices, groups_of(node)
    if any(whole.sizes[at].kind != "const" or not whole.sizes[at].data for group in groups for at in group[1:]):
        raise Unmodelled(f"{node} joins dimensions of dynamic sizes")

    def at(position: Position) -> Term:
        apart = [indices.constant(0)] * len(whole.sizes)
        for rest, (first, *inner) in zip(position, groups):
            for dimension in (each for each in reversed(inner) if whole.sizes[each].data > 1):
                rest, apart[dimension] = (scalars.apply(op, rest, whole.sizes[dimension]) for op in ("divui", "remui"))
            apart[first] = rest
        found: Term = whole.at(tuple(map(indices.normal, apart)))
        return found

    sizes = tuple(reduce(indices.product, (whole.sizes[each] for each in group)) for group in groups)
    return [whole._replace(sizes=sizes, at=at)]


@OPS.defines("tensor.extract_slice")
def _extract_slice(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, (offsets, sizes, steps), indices = operands[0], slice_of(machine, node, operands[1:]), machine.indices
    kept = kept_dimensions(node, result_type(machine, node))
    assume_inside(machine, whole.sizes, offsets, sizes, steps)

    def at(position: Position) -> Term:
        moved = {dimension: indices.product(own, steps[dimension]) for dimension, own in zip(kept, position)}
        found: Term = whole.at(
            tuple(indices.sum(offset, moved.get(number, 0)) for number, offset in enumerate(offsets))
        )
        return found

    return [Tensor(tuple(sizes[dimension] for dimension in kept), whole.element, at)]


@OPS.defines("tensor.insert_slice")
def _insert_slice(machine: Machine, node: Operation, operands: list[Any]) -> list[Tensor]:
    small, whole, *dynamic = operands
    offsets, sizes, steps = slice_of(machine, node, dynamic)
    if any(step is not machine.indices.constant(1) for step in steps):
        raise Unmodelled(f"{node} has strides")
    type = machine.shaped(node.operands[0])
    assert type
    kept = kept_dimensions(node, type)
    assume_inside(machine, whole.sizes, offsets, sizes, steps)
    for dimension, size in zip(kept, small.sizes):
        if sizes[dimension] is not size:
            machine.require(scalars.compare("eq", sizes[dimension], size))

    moves = whole.has_moving_parts or small.has_moving_parts or any(each.kind != "const" for each in offsets)

    def at(position: Position) -> Term:
        inner = [machine.indices.difference(own, offset) for own, offset in zip(position, offsets)]
        is_inside = scalars.both(*(scalars.compare("ult", own, size) for own, size in zip(inner, sizes)))
        return _lazily(
            is_inside, lambda: small.at(tuple(inner[each] for each in kept)), lambda: whole.at(position), whole
        )

    return [whole._replace(at=cache(at), has_moving_parts=moves)]


def _lazily(condition: Term, first: Callable[[], Term], second: Callable[[], Term], tensor: Tensor) -> Term:
    if condition.kind == "const":
        return first() if condition.data else second()
    return scalars.select(condition, first(), second(), tensor.element)
