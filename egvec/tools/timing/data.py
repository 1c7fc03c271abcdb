"""Seeded data for the arguments."""

from typing import Literal

import numpy as np

from egvec.ir.evaluate import random_lanes
from egvec.ir.numbers import Array, from_reals
from egvec.ir.types import I8, Element
from egvec.tools.timing.records import Buffer, Number

Kind = Literal["random data", "random bits", "edge values"]
KINDS: tuple[Kind, ...] = ("random data", "random bits", "edge values")  # The first is timed.
_PERIOD = 1 << 18  # Bytes after which a buffer repeats.
_INTEGER, _FLOAT = 3, 1.25  # Each is of use as a factor, a divisor, and the integer as a shift.


def _lanes(element: Element, count: int, kind: Kind, rng: np.random.Generator) -> Array:
    if kind == "random data" and element.is_float:
        return from_reals(rng.normal(size=count), element)
    anything, _, _, edges = random_lanes(element, (4, count), rng)
    return edges if kind == "edge values" else anything


def _bytes(lanes: Array, element: Element) -> Array:
    return lanes.astype(f"<u{1 << (-(-element.width // 8) - 1).bit_length()}").view(np.uint8)


def contents(buffer: Buffer, number: int, kind: Kind, has_floats: bool) -> Array:
    rng = np.random.default_rng(number)
    [element] = buffer.loaded if len(buffer.loaded) == 1 else [I8]
    found = _bytes(_lanes(element, _PERIOD * 8 // element.width, kind, rng), element)
    if kind == "random data" and has_floats and not element.is_float:
        # There may be floats among the integers. With such a top byte, one of any width is of a moderate size.
        found[1::2] = found[1::2] & 0x80 | rng.integers(0x3A, 0x42, len(found[1::2]), np.uint8)
    return found


def scalar(argument: Number, length: int) -> float:
    if argument.given is not None:
        return argument.given
    return (
        length
        if argument.is_length
        else _FLOAT
        if argument.type.element.is_float
        else min(_INTEGER, argument.type.bits)
    )


def value(argument: Number, number: int, kind: Kind, length: int) -> Array:
    element, lanes = argument.type.element, argument.type.lanes
    if argument.type.shape and argument.given is None:
        return _bytes(_lanes(element, lanes, kind, np.random.default_rng(number)), element)
    each = scalar(argument, length)
    if element.is_float:
        return _bytes(from_reals(np.full(lanes, float(each)), element), element)
    return _bytes(np.full(lanes, int(each) % (1 << element.width), np.uint64), element)
