"""The small interface over which every op's meaning is written, once.

Numbers (numpy), wires (bit tracking) and formulas (z3) each implement it. Operations are total and take
SMT-LIB's names and corner cases: a shift by the width or more shifts everything out.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

from egvec.ir.types import Element, ones


def _operator(name: str) -> Callable[[Any, Any], Any]:
    def apply(self: Bits, other: Bits | int) -> Bits:
        return self.binary(name, self.like(other))

    return apply


class Bits(ABC):
    """One lane of at most 64 bits. A truth value is one bit."""

    width: int

    @abstractmethod
    def constant(self, value: int, width: int) -> Self:
        """A constant of the same implementation; `value` is within the width."""

    @abstractmethod
    def binary(self, name: str, other: Self) -> Self:
        """add, sub, mul, udiv, urem, and, or, xor, shl, lshr or ashr; or, giving one bit, eq or ult."""

    @abstractmethod
    def field(self, low: int, width: int) -> Self: ...

    @abstractmethod
    def above(self, low: Self) -> Self:
        """These bits joined on top of `low`."""

    @abstractmethod
    def sext(self, width: int) -> Self: ...

    @abstractmethod
    def choose(self, then: Self, otherwise: Self) -> Self: ...

    @abstractmethod
    def arithmetic(self, name: str, element: Element, *others: Self) -> Self:
        """IEEE add, mul, div, rem or fma on f16, bf16, f32 or f64. A NaN result has arbitrary bits."""

    @abstractmethod
    def unspecified(self, tag: str, width: int, *others: Self) -> Self:
        """Bits of which only this is known: the same tag and operands give the same bits."""

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__, ashr = _operator("shl"), _operator("lshr"), _operator("ashr")
    eq, ult = _operator("eq"), _operator("ult")

    def like(self, value: Self | int) -> Self:
        return self.constant(value & ones(self.width), self.width) if isinstance(value, int) else value

    def __invert__(self) -> Self:
        return self ^ -1

    def __neg__(self) -> Self:
        return self.like(0) - self

    def ne(self, other: Self | int) -> Self:
        return ~self.eq(other)

    def slt(self, other: Self | int) -> Self:
        top = 1 << (self.width - 1)
        return (self ^ top).ult(self.like(other) ^ top)

    def bit(self, index: int) -> Self:
        return self.field(index, 1)

    @property
    def sign(self) -> Self:
        return self.bit(self.width - 1)

    def resize(self, width: int) -> Self:
        """Truncated or zero-extended."""
        if width <= self.width:
            return self if width == self.width else self.field(0, width)
        return self.constant(0, width - self.width).above(self)

    def select(self, then: Self | int, otherwise: Self | int) -> Self:
        """`choose`, where one arm may be a number."""
        model = otherwise if isinstance(then, int) else then
        assert not isinstance(model, int)
        return self.choose(model.like(then), model.like(otherwise))


def pick(index: Bits, choices: Sequence[Bits]) -> Bits:
    for bit in range(index.width):
        choices = [index.bit(bit).select(odd, even) for even, odd in zip(choices[::2], choices[1::2])]
    return choices[0]
