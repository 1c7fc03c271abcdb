"""Readers for the ops that only move data. Each does to an array of lane numbers what the op does to lanes.

For `vector.interleave` of two pairs, [0, 1] and [2, 3] become [0, 2, 1, 3], which is the map of the op's gather.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.ir.numbers import Array
from egvec.ir.terms import Map, Term, concat, const_lanes, gather, poison

POISON = -1


def _position(op: Parsed, operands: int) -> tuple[int, ...]:
    position = op.take_numbers("indices" if op.name.startswith("spirv") else "static_position")
    if len(op.operands) > operands or min(position, default=0) < 0:
        raise NotModelled("its position is not constant")
    return tuple(position)


def _window(op: Parsed, sizes: Sequence[int]) -> tuple[slice, ...]:
    offsets = op.take_numbers("offsets")
    if set(op.take_numbers("strides")) - {1}:
        raise NotModelled("it has strides")
    sizes = [1] * (len(offsets) - len(sizes)) + list(sizes)
    return tuple(slice(offset, offset + size) for offset, size in zip(offsets, sizes))


def _inserted(into: Array, where: tuple[int | slice, ...], part: Array) -> Array:
    into[where] = part
    return into


def _shuffle(op: Parsed, a: Array, b: Array) -> Array:
    rows = np.concatenate([np.atleast_1d(a), np.atleast_1d(b), np.full((1, *a.shape[1:]), POISON)])
    picks = op.take_numbers("mask" if op.name == "vector.shuffle" else "components")
    if op.name != "vector.shuffle" and POISON in picks:  # In SPIR-V that lane holds some number, and not poison.
        raise NotModelled("a lane is undefined")
    return rows[picks]


def _all(op: Parsed, *parts: Array) -> Array:
    return np.concatenate([part.ravel() for part in parts])


def _extract(op: Parsed, a: Array, *_: Array) -> Array:
    return a[_position(op, 1)]


def _insert(op: Parsed, part: Array, into: Array, *_: Array) -> Array:
    return _inserted(into, _position(op, 2), part)


# Each gives the lanes of all results, one after another.
MOVES: dict[str, Any] = {
    "vector.broadcast": lambda op, a: np.broadcast_to(a, op.result.shape),
    "vector.shape_cast": _all,
    "vector.transpose": lambda op, a: a.transpose(op.take_numbers("permutation")),
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.extract_strided_slice": lambda op, a: a[_window(op, op.take_numbers("sizes"))],
    "vector.insert_strided_slice": lambda op, part, into: _inserted(into, _window(op, part.shape), part),
    "vector.shuffle": _shuffle,
    "vector.interleave": lambda op, a, b: np.stack([a, b], axis=-1),
    "vector.deinterleave": lambda op, a: np.stack([a[..., ::2], a[..., 1::2]]),
    "vector.to_elements": _all,
    "vector.from_elements": _all,
    "spirv.VectorShuffle": _shuffle,
    "spirv.CompositeExtract": _extract,
    "spirv.CompositeInsert": _insert,
    "spirv.CompositeConstruct": _all,
}


def read_move(op: Parsed) -> list[Term]:
    width = op.result.element.width
    numbered, count = [], 0
    for _, type in op.operands:
        numbered.append(np.arange(count, count + type.lanes).reshape(type.shape or ()))
        count += type.lanes
    lanes = np.ravel(MOVES[op.name](op, *numbered))
    source = concat(*op.terms, poison(width))
    return [gather(source, _map(part, width)) for part in (lanes % (count + 1)).reshape(len(op.results), -1)]


def _map(lanes: Array, width: int) -> Map:
    """In time that follows the runs rather than the lanes, as an insert into a long vector has few."""
    starts = [0, *(np.flatnonzero(lanes[1:] != lanes[:-1] + 1) + 1).tolist(), len(lanes)]
    return Map(tuple((int(lanes[start]) * width, (end - start) * width) for start, end in pairwise(starts)))


def read_step(op: Parsed) -> list[Term]:
    return [const_lanes(range(op.result.lanes), op.result.element.width)]


def read_mask(op: Parsed) -> list[Term]:
    mask = np.zeros(op.result.shape or (1,), int)
    sizes = op.take_numbers("mask_dim_sizes") or [op.constant(number) for number in range(len(op.operands))]
    mask[tuple(map(slice, sizes))] = 1
    return [const_lanes(mask.ravel().tolist(), 1)]
