"""Lanes as numpy arrays: the meaning of an op on many values at once."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from egvec.ir import floats
from egvec.ir.bits import Bits
from egvec.ir.definition import Role
from egvec.ir.ops import definition
from egvec.ir.terms import Op
from egvec.ir.types import BF16, F64, Element, ones

Array = Any  # Of np.uint64, unless said otherwise.


def _signed(values: Array, width: int) -> Array:
    return (values << np.uint64(64 - width)).view(np.int64) >> np.int64(64 - width)


_BINARY: dict[str, Callable[[Array, Array, int], Array]] = {
    "add": lambda a, b, _: a + b,
    "sub": lambda a, b, _: a - b,
    "mul": lambda a, b, _: a * b,
    "and": lambda a, b, _: a & b,
    "or": lambda a, b, _: a | b,
    "xor": lambda a, b, _: a ^ b,
    "udiv": lambda a, b, width: np.where(b == 0, np.uint64(ones(width)), a // np.maximum(b, 1)),
    "urem": lambda a, b, _: np.where(b == 0, a, a % np.maximum(b, 1)),
    "shl": lambda a, b, _: a << b,  # numpy shifts everything out at 64 or more.
    "lshr": lambda a, b, _: a >> b,
    "ashr": lambda a, b, width: (_signed(a, width) >> np.minimum(b, 63).view(np.int64)).view(np.uint64),
}


class Numbers(Bits):
    """`salt` decides the unspecified bits, so a result that is the same for each salt is fully specified."""

    def __init__(self, values: Array, width: int, salt: int = 0) -> None:
        self.values, self.width, self.salt = values, width, salt

    def _masked(self, values: Array, width: int) -> Numbers:
        return Numbers(values & np.uint64(ones(width)), width, self.salt)

    def constant(self, value: int, width: int) -> Numbers:
        return Numbers(np.array([value], np.uint64), width, self.salt)

    def binary(self, name: str, other: Numbers) -> Numbers:
        if name in ("eq", "ult"):
            holds = self.values == other.values if name == "eq" else self.values < other.values
            return Numbers(holds.astype(np.uint64), 1, self.salt)
        return self._masked(_BINARY[name](self.values, other.values, self.width), self.width)

    def field(self, low: int, width: int) -> Numbers:
        return self._masked(self.values >> np.uint64(low), width)

    def above(self, low: Numbers) -> Numbers:
        return Numbers(self.values << np.uint64(low.width) | low.values, self.width + low.width, self.salt)

    def sext(self, width: int) -> Numbers:
        return self._masked(_signed(self.values, self.width).view(np.uint64), width)

    def choose(self, then: Numbers, otherwise: Numbers) -> Numbers:
        return Numbers(np.where(self.values, then.values, otherwise.values), then.width, self.salt)

    def unspecified(self, tag: str, width: int, *others: Numbers) -> Numbers:
        # A sum, so that swapping the operands of a commutative op changes nothing.
        mixed = (sum(x.values for x in (self, *others)) + np.uint64(zlib.crc32(tag.encode()))) * np.uint64(_GOLDEN)
        mixed ^= mixed >> np.uint64(32)
        return self._masked(~mixed if self.salt else mixed, width)

    def arithmetic(self, name: str, element: Element, *others: Numbers) -> Numbers:
        operands = np.broadcast_arrays(*(to_reals(x.values, element) for x in (self, *others)))
        with np.errstate(all="ignore"):
            if name == "fma":
                result = np.vectorize(_exact_fma, otypes=[np.float64])(*operands) if element == F64 else _fma(*operands)
            else:
                result = {"add": np.add, "mul": np.multiply, "div": np.divide, "rem": np.fmod}[name](*operands)
        return Numbers(from_reals(result, element), element.width, self.salt)


_GOLDEN = 0x9E3779B97F4A7C15


def _fma(a: Array, b: Array, c: Array) -> Array:
    """For narrow floats the product is exact. The sum is rounded to odd, which makes a second rounding harmless."""
    product = a * b
    total = product + c
    share = total - product
    error = (product - (total - share)) + (c - share)
    inexact = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & np.uint64(1) == 0)
    return np.where(inexact, np.nextafter(total, np.copysign(np.inf, error)), total)


def _exact_fma(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def to_reals(values: Array, element: Element) -> Array:
    """Floats of any format, as np.float64."""
    with np.errstate(invalid="ignore"):
        if element == BF16:
            return (values << np.uint64(16)).astype(np.uint32).view(np.float32).astype(np.float64)
        if element in floats.NATIVE:
            return values.astype(f"u{element.width // 8}").view(f"f{element.width // 8}").astype(np.float64)
    return floats.convert(Numbers(values, element.width), element, F64).values.view(np.float64)  # type: ignore[attr-defined]


def from_reals(reals: Array, element: Element) -> Array:
    reals = np.atleast_1d(np.asarray(reals, np.float64))
    if element in floats.NATIVE and element != BF16:
        with np.errstate(all="ignore"):
            return reals.astype(f"f{element.width // 8}").view(f"u{element.width // 8}").astype(np.uint64)
    return floats.convert(Numbers(reals.view(np.uint64), 64), F64, element).values  # type: ignore[attr-defined]


def index_bits(count: int) -> Array:
    """Row n holds bit n of each index."""
    return np.arange(1 << count, dtype=np.uint64) >> np.arange(count, dtype=np.uint64)[:, None] & np.uint64(1)


def are_nan(values: Array, element: Element) -> Array:
    """An array of bool."""
    if not element.is_float:
        return np.zeros(values.shape, bool)
    return np.broadcast_to(floats.is_nan(Numbers(values, element.width), element).values == 1, values.shape)  # type: ignore[attr-defined]


def compute(op: Op, operands: Sequence[Array], role: Role = "value", salt: int = 0) -> Array:
    """The op's result, or whether it makes poison or traps, lane by lane."""
    meaning = getattr(definition(op), role)
    lanes = [Numbers(values, element.width, salt) for values, element in zip(operands, op.operands)]
    result = meaning(op, *lanes) if meaning else None
    shape = np.broadcast_shapes(*(values.shape for values in operands))
    return np.zeros(shape, np.uint64) if result is None else np.broadcast_to(result.values, shape)


def fold(op: Op, operands: Sequence[Sequence[int]]) -> list[int] | None:
    """The op's result on constants, or None where that is poison, a trap or in any way unspecified."""
    # Chips scale and convert in one step, so they need not round as the definition does.
    if definition(op).value is None or op.name.startswith("scaling"):
        return None
    arrays = [np.array(lanes, np.uint64) for lanes in operands]
    result = compute(op, arrays)
    if compute(op, arrays, "poison").any() or compute(op, arrays, "trap").any():
        return None
    return result.tolist() if np.array_equal(result, compute(op, arrays, salt=1)) else None
