"""Reads a tree of adds as a sum of products of small fields, however it is spelled and in whatever order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from egvec.ir.circuit import cell_of
from egvec.ir.types import ones
from egvec.ir.wires import Wires, constant_value
from egvec.search.isel.tables import TabulatedCircuit

_MOST_ADDENDS = 256


class Field(NamedTuple):
    """An integer, without the zeros or copies of its sign above it."""

    wires: Wires
    signed: bool

    @staticmethod
    def of(wires: Wires) -> Field:
        signed = wires[-1] != 0
        while len(wires) > 1 and wires[-1] == (wires[-2] if signed else 0):
            wires = wires[:-1]
        return Field(wires, signed)

    def extended(self, width: int) -> Wires:
        return self.wires + (self.wires[-1] if self.signed else 0,) * (width - len(self.wires))

    @property
    def bounds(self) -> tuple[int, int]:
        low = -self.signed << len(self.wires) - 1
        return low, low + ones(len(self.wires))

    @property
    def recentred(self) -> Field:
        """The same with its top bit inverted: a signed field plus half its range, or an unsigned one less that."""
        return Field((*self.wires[:-1], self.wires[-1] ^ 1), not self.signed)


class Product(NamedTuple):
    x: Field
    y: Field | None  # At least as wide as `x`. With it, the factor is a power of two.
    factor: int


@dataclass
class Sum:
    products: list[Product] = field(default_factory=list)
    constant: int = 0
    added: list[Wires] = field(default_factory=list)  # Whatever is no such product.
    subtracted: list[Wires] = field(default_factory=list)
    inner: set[int] = field(default_factory=set)  # The cells that it stands for.

    @property
    def bounds(self) -> tuple[int, int]:
        """Of its products and its constant, as integers."""
        ends = [[a * b * factor for a in x.bounds for b in (y.bounds if y else [1])] for x, y, factor in self.products]
        return self.constant + sum(map(min, ends)), self.constant + sum(map(max, ends))

    def __add__(self, other: Sum) -> Sum:
        return Sum(
            products=self.products + other.products,
            constant=self.constant + other.constant,
            added=self.added + other.added,
            subtracted=self.subtracted + other.subtracted,
            inner=self.inner | other.inner,
        )


def sum_at(circuit: TabulatedCircuit, cell: int) -> Sum | None:
    """Modulo the cell's width."""
    found = _Reader(circuit).read(circuit.results[cell], 1)
    return found and _with_biases_in_fields(found)


def _without_low_zeros(wires: Wires) -> tuple[Wires, int]:
    """The rest, and the power of two that it is multiplied by."""
    zeros = next(position for position, wire in enumerate(wires) if wire)
    return wires[zeros:], 1 << zeros


def _signed_value(wires: Wires) -> int | None:
    value = constant_value(wires)
    return value and value - (wires[-1] << len(wires))


class _Reader:
    def __init__(self, circuit: TabulatedCircuit) -> None:
        self.circuit, self.budget = circuit, _MOST_ADDENDS

    def read(self, wires: Wires, factor: int) -> Sum | None:
        """The wires' value times the factor."""
        self.budget -= 1
        if (value := _signed_value(wires)) is not None:
            return Sum(constant=value * factor)
        rest, power = _without_low_zeros(wires)
        if self.budget > 0 and (found := self._opened(wires, factor) or self._opened(rest, factor * power)):
            return found
        if self.budget > 0 and (found := self._extended(wires, factor)):
            return found
        if len((small := Field.of(rest)).wires) <= 8:
            return Sum([Product(small, None, factor * power)])
        return Sum(added=[wires]) if factor == 1 else Sum(subtracted=[wires]) if factor == -1 else None

    def _opened(self, wires: Wires, factor: int) -> Sum | None:
        """If the wires are the low bits of a sum or a product."""
        index = cell_of(max(wires))
        op, operands, *_ = self.circuit.cells[index]
        if not op or op.name not in ("addi", "subi", "muli") or self.circuit.results[index][: len(wires)] != wires:
            return None
        a, b = (operand[: len(wires)] for operand in operands)
        if op.name == "muli":
            found = self._product(a, b, factor)
        else:
            # The earlier operand first, which keeps the lanes in their order.
            sides = [self.read(b, -factor if op.name == "subi" else factor), self.read(a, factor)]
            found = sides[0] + sides[1] if sides[0] and sides[1] else None
        return found + Sum(inner={index}) if found and found.products else None

    def _extended(self, wires: Wires, factor: int) -> Sum | None:
        """If the wires extend a narrower sum of products, which cannot overflow."""
        narrow = self.circuit.results.get(cell_of(max(wires)), wires)
        if (
            not 8 < len(narrow) < len(wires)
            or not (found := self._opened(narrow, 1))
            or found.added
            or found.subtracted
        ):
            return None
        low, high = found.bounds
        whole = Field(narrow, wires[-1] != 0)
        fits = whole.extended(len(wires)) == wires and whole.bounds[0] <= low and high <= whole.bounds[1]
        return self._opened(narrow, factor) if fits else None

    def _product(self, a: Wires, b: Wires, factor: int) -> Sum | None:
        for x, y in ((a, b), (b, a)):
            if (value := _signed_value(y)) is not None:
                return self.read(x, factor * value)
        (a, first), (b, second) = _without_low_zeros(a), _without_low_zeros(b)
        narrow, wide = sorted((Field.of(a), Field.of(b)), key=lambda each: len(each.wires))
        fits = len(wide.wires) <= 8 and factor > 0 and factor.bit_count() == 1
        return Sum([Product(narrow, wide, factor * first * second)]) if fits else None


def _with_biases_in_fields(whole: Sum) -> Sum:
    """`x * y - 8 * y` for a nibble x is one product, with a signed field."""
    products = list(whole.products)
    for x, y, factor in whole.products:
        if y and not x.signed and (bias := Product(y, None, -factor << len(x.wires) - 1)) in products:
            products.remove(bias)
            products[products.index(Product(x, y, factor))] = Product(x.recentred, y, factor)
    whole.products = products
    return whole
