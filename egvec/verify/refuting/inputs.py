"""Looks for inputs on which two programs differ, and makes them small."""

from collections.abc import Sequence

import numpy as np

from egvec.ir.evaluate import Samples, random_lanes
from egvec.ir.numbers import Array, from_reals
from egvec.ir.program import Program
from egvec.ir.types import Element, Type, ones
from egvec.verify.refuting.differences import differences

_SAMPLES, _ROUNDS, _PATIENCE = 64, 40, 3


def _whole(numbers: Array, element: Element) -> Array:
    if element.is_float:
        return from_reals(numbers, element)
    return np.asarray(numbers).astype(np.uint64) & np.uint64(ones(element.width))


def as_samples(types: Sequence[Type], lanes: Sequence[Array]) -> list[Samples]:
    return [Samples.of_lanes(rows, type.element.width) for type, rows in zip(types, lanes)]


def failing(before: Program, after: Program, lanes: Sequence[Array], count: int) -> list[Array] | None:
    """The first of the samples on which the programs differ, as one row of lanes for each input."""
    rows = np.flatnonzero(differences(before, after, as_samples(before.inputs, lanes), count).any)
    return [values[rows[:1]] for values in lanes] if rows.size else None


def sampled(before: Program, after: Program) -> list[Array] | None:
    """Small whole numbers come first. They read best, and only they can show a wrong sum that may be reordered."""
    rng, lanes = np.random.default_rng(0), []
    largest = np.array([1, 2, 3, 9]).repeat(4)[:, None]
    for type in before.inputs:
        small = _whole(rng.integers(1, largest + 1, (len(largest), type.lanes)), type.element)
        # A sum shows where it starts only if all its addends are -0.0.
        zeros = _whole(np.full((1, type.lanes), -0.0), type.element)
        lanes.append(np.vstack([small, random_lanes(type.element, (_SAMPLES, type.lanes), rng), zeros]))
    return failing(before, after, lanes, len(largest) + _SAMPLES + 1)


def shrunk(before: Program, after: Program, witness: list[Array]) -> list[Array]:
    """Each round simplifies many random sets of lanes at once, and keeps the simplest inputs that still differ."""
    if not witness:
        return witness
    rng = np.random.default_rng(0)
    best, idle = np.hstack(witness)[0], 0
    ends = np.cumsum([type.lanes for type in before.inputs])[:-1]
    one = np.hstack([_whole(np.ones(type.lanes), type.element) for type in before.inputs])
    is_float = np.hstack([np.full(type.lanes, type.element.is_float) for type in before.inputs])
    shape = (_SAMPLES, len(best))

    def size(rows: Array) -> Array:
        bits = np.unpackbits(np.ascontiguousarray(rows)[..., None].view(np.uint8), axis=-1).sum(axis=-1)
        magnitude = np.where(is_float, 0, np.log2(rows.astype(np.float64) + 1))
        return np.where(rows == 0, 0, np.where(rows == one, 100, 101 + bits + magnitude)).sum(axis=-1)

    for _ in range(_ROUNDS):
        if not (left := np.count_nonzero(best)) or idle == _PATIENCE:
            break
        shift = rng.integers(1, 64, shape, np.uint64) >> rng.integers(0, 5, shape, np.uint64)
        simpler: Array = [np.uint64(0), one, best >> shift << shift, best >> shift, best & ~(np.uint64(1) << shift)]
        candidates = np.choose(rng.choice([0, 0, 0, 1, 1, 2, 3, 4], (_SAMPLES, 1)), simpler)
        share = (2.0 * left) ** -rng.random((_SAMPLES, 1)) * 1.5
        rows = np.where((rng.random(shape) < share) & (best != 0), candidates, best)
        rows = rows[np.argsort(size(rows), kind="stable")]
        found = failing(before, after, np.split(rows, ends, axis=1), _SAMPLES)
        if found and size(np.hstack(found)[0]) < size(best):
            best, idle = np.hstack(found)[0], 0
        else:
            idle += 1
    return np.split(best[None], ends, axis=1)
