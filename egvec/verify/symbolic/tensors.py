"""The ops on tensors. A tensor is a value: its sizes, and a function from a position to a term."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

from egvec.ir import scalars
from egvec.ir.kernel import Operation
from egvec.ir.terms import Term
from egvec.ir.types import Type
from egvec.verify.symbolic.executor import Executor, defines
from egvec.verify.symbolic.shaped import Position, Tensor, static_shape
from egvec.verify.symbolic.views import (
    allocated_sizes,
    assume_inside,
    expanded_sizes,
    groups_of,
    kept_dimensions,
    result_type,
    slice_of,
)
from egvec.verify.unknowns import arbitrary
from egvec.verify.verdicts import Undecided


def updated(executor: Executor, tensor: Tensor, writes: Sequence[tuple[Position, Term, Term]]) -> Tensor:
    """The tensor after the writes. Each is a position, a value and the condition under which it is made."""

    # By the part of their place that varies, and then by their place.
    by_base: dict[Position, dict[Position, list[tuple[int, Term, Term]]]] = {}
    for order, (place, value, guard) in enumerate(writes):
        place = tuple(map(executor.indices.normal, place))
        by_base.setdefault(_varying(executor, place), {}).setdefault(place, []).append((order, value, guard))

    @cache
    def at(position: Position) -> Term:
        position = tuple(map(executor.indices.normal, position))
        hits, own = [], _varying(executor, position)
        # A write whose place differs from this one by a constant cannot hit it, unless that constant is 0.
        near = {position: by_base[own].get(position, [])} if own in by_base else {}
        groups = (near if base == own else places for base, places in by_base.items())
        found = [
            (order, place, value, guard)
            for places in groups
            for place, each in places.items()
            for order, value, guard in each
        ]
        for _, place, value, guard in sorted(found, key=lambda write: -write[0]):
            hit = scalars.both(*(is_same(executor, a, b) for a, b in zip(position, place)), guard)
            hits += [] if hit is scalars.FALSE else [(hit, value)]
            if hit is scalars.TRUE:
                break
        result = hits.pop()[1] if hits and hits[-1][0] is scalars.TRUE else tensor.at(position)
        for hit, value in reversed(hits):
            result = scalars.select(hit, value, result, tensor.element)
        return result

    moves = any(each.kind != "const" for position, _, _ in writes for each in position)
    return tensor._replace(at=at, has_moving_parts=tensor.has_moving_parts or moves)


def _varying(executor: Executor, position: Position) -> Position:
    return tuple(executor.indices.split(each)[0] for each in position)


def is_same(executor: Executor, a: Term, b: Term) -> Term:
    if a is b or a.kind == b.kind == "const":
        return scalars.TRUE if a is b else scalars.FALSE
    varying, constant = executor.indices.split(executor.indices.difference(a, b))
    return scalars.compare("eq", varying, executor.indices.constant(-constant))


def chosen(condition: Term, first: Tensor, second: Tensor) -> Tensor:
    sizes = tuple(a if a is b else scalars.select(condition, a, b) for a, b in zip(first.sizes, second.sizes))
    return Tensor(
        sizes, first.element, cache(lambda at: scalars.select(condition, first.at(at), second.at(at), first.element))
    )


@defines("tensor.empty")
def _empty(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    type = result_type(executor, node)
    # Its contents are unspecified. Each function may take the same value for all of them as the other.
    anything = arbitrary("tensor.empty", Type(type.element))
    return [Tensor(allocated_sizes(executor, type, operands), type.element, lambda _: anything)]


@defines("tensor.cast")
def _cast(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    sizes = []
    for static, size in zip(result_type(executor, node).sizes, operands[0].sizes):
        sizes.append(size if static is None else executor.indices.constant(static))
        if sizes[-1] is not size:
            executor.require(scalars.compare("eq", size, sizes[-1]))
    return [operands[0]._replace(sizes=tuple(sizes))]


@defines("tensor.from_elements")
def _from_elements(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    [empty] = _empty(executor, node, [])
    positions = executor.positions(static_shape(empty.sizes) or ())
    return [updated(executor, empty, [(position, value, scalars.TRUE) for position, value in zip(positions, operands)])]


@defines("tensor.expand_shape")
def _expand(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole, indices, groups = operands[0], executor.indices, groups_of(node)
    sizes = expanded_sizes(executor, node, operands)

    def joined(position: Position, group: list[int]) -> Term:
        strides = executor.row_strides([sizes[at] for at in group])
        return indices.sum(*(indices.product(position[at], stride) for at, stride in zip(group, strides)))

    return [whole._replace(sizes=tuple(sizes), at=lambda at: whole.at(tuple(joined(at, group) for group in groups)))]


@defines("tensor.collapse_shape")
def _collapse(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole: Tensor = operands[0]
    indices, groups = executor.indices, groups_of(node)
    if any(whole.sizes[at].kind != "const" or not whole.sizes[at].data for group in groups for at in group[1:]):
        raise Undecided(f"{node} joins dimensions of dynamic sizes")

    def at(position: Position) -> Term:
        apart = [indices.constant(0)] * len(whole.sizes)
        for rest, (first, *inner) in zip(position, groups):
            for dimension in (each for each in reversed(inner) if whole.sizes[each].data > 1):
                rest, apart[dimension] = (scalars.apply(op, rest, whole.sizes[dimension]) for op in ("divui", "remui"))
            apart[first] = rest
        return whole.at(tuple(map(indices.normal, apart)))

    sizes = tuple(reduce(indices.product, (whole.sizes[each] for each in group)) for group in groups)
    return [whole._replace(sizes=sizes, at=at)]


@defines("tensor.extract_slice")
def _extract_slice(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    whole: Tensor = operands[0]
    (offsets, sizes, steps), indices = slice_of(executor, node, operands[1:]), executor.indices
    kept = kept_dimensions(node, result_type(executor, node))
    assume_inside(executor, whole.sizes, offsets, sizes, steps)

    def at(position: Position) -> Term:
        moved = {dimension: indices.product(own, steps[dimension]) for dimension, own in zip(kept, position)}
        return whole.at(tuple(indices.sum(offset, moved.get(number, 0)) for number, offset in enumerate(offsets)))

    return [Tensor(tuple(sizes[dimension] for dimension in kept), whole.element, at)]


@defines("tensor.insert_slice")
def _insert_slice(executor: Executor, node: Operation, operands: list[Any]) -> list[Tensor]:
    small, whole, *dynamic = operands
    offsets, sizes, steps = slice_of(executor, node, dynamic)
    if any(step is not executor.indices.constant(1) for step in steps):
        raise Undecided(f"{node} has strides")
    type = executor.shaped(node.operands[0])
    assert type
    kept = kept_dimensions(node, type)
    assume_inside(executor, whole.sizes, offsets, sizes, steps)
    for dimension, size in zip(kept, small.sizes):
        if sizes[dimension] is not size:
            executor.require(scalars.compare("eq", sizes[dimension], size))

    moves = whole.has_moving_parts or small.has_moving_parts or any(each.kind != "const" for each in offsets)

    def at(position: Position) -> Term:
        inner = [executor.indices.difference(own, offset) for own, offset in zip(position, offsets)]
        is_inside = scalars.both(*(scalars.compare("ult", own, size) for own, size in zip(inner, sizes)))
        within = tuple(inner[each] for each in kept)
        if is_inside.kind == "const":  # Only one of the two has that position.
            return small.at(within) if is_inside.data else whole.at(position)
        return scalars.select(is_inside, small.at(within), whole.at(position), whole.element)

    return [whole._replace(at=cache(at), has_moving_parts=moves)]
