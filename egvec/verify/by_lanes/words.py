"""A circuit whose sums and products can be read as polynomials in whole fields.

A function of a few input bits is known by its table, however it is computed, and is one variable. So is any other value
that is no sum or product. A sum is opened through an extension or a saturation only where its bounds allow.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

from egvec.analysis import truth
from egvec.analysis.extremes import Range, extremes
from egvec.analysis.polynomials import Polynomial, reduced
from egvec.analysis.ranges import Known, transfer
from egvec.ir.arith import BITWISE, RING
from egvec.ir.circuit import Cell, bit_of, cell_of, cells_of, outputs_of, runs, split
from egvec.ir.definition import Role
from egvec.ir.lanes import LaneCircuit
from egvec.ir.ops import definition, op_on
from egvec.ir.terms import Op
from egvec.ir.types import I8, ones
from egvec.ir.wires import Wires, constant_value, inverted
from egvec.verify.refinement.checked import CheckedCircuit

_MOST_MONOMIALS = 1 << 14  # Of a product. Past that it is a variable.
_EXTREMA = ("minsi", "maxsi", "minui", "maxui")


class Field(NamedTuple):
    wires: Wires
    is_signed: bool


Variable = truth.Table | Field


def add_to(total: dict[tuple[int, ...], int], polynomial: Polynomial, times: int) -> None:
    for monomial, factor in polynomial.items():
        total[monomial] = total.get(monomial, 0) + factor * times


@lru_cache(maxsize=1 << 10)
def _normalized(values: truth.Values, width: int, is_signed: bool) -> tuple[int, int, truth.Values]:
    """The entries, read so, as a constant plus a multiple of entries that start at 0 and have no common factor."""
    entries = [entry - (entry >> width - 1 << width) * is_signed for entry in values.entries]
    rest = [entry - entries[0] for entry in entries]
    factor = math.gcd(*rest) * (1 if next(filter(None, rest), 1) > 0 else -1) or 1
    return entries[0], factor, truth.values_of(tuple(entry // factor for entry in rest))


def _of_parts(layout: tuple[tuple[int, int, int], ...], columns: truth.Columns) -> list[int]:
    """Each part is some bits of its column, from a first one on, and maybe inverted."""
    found, place = [0] * len(columns[0]), 0
    for (first, length, is_inverted), column in zip(layout, columns):
        found = [old | ((value >> first ^ -is_inverted) & ones(length)) << place for old, value in zip(found, column)]
        place += length
    return found


class WordCircuit(LaneCircuit, CheckedCircuit):
    def __init__(self) -> None:
        super().__init__()
        self.variables: list[tuple[Variable, Range]] = []
        self._numbers: dict[Variable, int] = {}
        self._tables: dict[int, truth.Table | None] = {}
        self._wire_tables: dict[Wires, truth.Table | None] = {}
        self._residues: dict[Wires, Polynomial] = {}
        self._exact: dict[Field, Polynomial] = {}

    def apply(self, op: Op, *operands: Wires, role: Role = "value") -> Wires:
        """Logic is done by bytes, so that lanes which share a word stay apart. An idle clamp is left out."""
        if op.name in BITWISE and op.result.width in (16, 32, 64) and all(constant_value(x) is None for x in operands):
            parts = zip(*(split(x, I8.width) for x in operands))
            return tuple(wire for own in parts for wire in self.apply(op_on(op.name, I8), *own))
        if op.name == "saddsat":
            total = dict(self.number(operands[0], True))
            add_to(total, self.number(operands[1], True), 1)
            low, high = self.bounds(total)
            op = op._replace(name="addi") if max(~low, high).bit_length() < op.result.width else op
        elif op.name in _EXTREMA and any(constant_value(x) is not None for x in operands):
            a, b = (self.bounds(self.number(x, op.name.endswith("si"))) for x in operands)
            if a[1] <= b[0] or b[1] <= a[0]:
                return operands[(a[1] <= b[0]) != op.name.startswith("min")]
        return super().apply(op, *operands)

    def intern(self, cell: Cell, known: Wires) -> Wires:
        wires = super().intern(cell, known)
        own = self.cells[-1]
        self._tables[len(self.cells) - 1] = truth.combined(truth.of_op, own.op, list(map(self.table, own.operands)))
        return wires

    def is_ring(self, index: int) -> bool:
        op = self.cells[index].op
        return bool(op and op.name in RING and not self._tables[index])

    def table(self, wires: Wires) -> truth.Table | None:
        """If they depend on few enough bits of the inputs."""
        if wires not in self._wire_tables:
            self._wire_tables[wires] = self._table(wires)
        return self._wire_tables[wires]

    def _table(self, wires: Wires) -> truth.Table | None:
        if not (computed := [self._tables[index] for index in cells_of(wires) if index in self._tables]):
            return truth.of_wires(wires)
        if not all(computed):
            return None
        parts = [(run, self._tables.get(cell_of(run[0]))) for run in runs(wires)]
        layout = tuple((bit_of(run[0]), len(run), run[0] & 1) if table else (0, len(run), 0) for run, table in parts)
        return truth.combined(_of_parts, layout, [table or truth.of_wires(run) for run, table in parts])

    def bounds(self, polynomial: Polynomial) -> Range:
        return extremes(polynomial, lambda number: self.variables[number][1])

    def _variable(self, variable: Variable, bounds: Range) -> tuple[int]:
        if variable not in self._numbers:
            self._numbers[variable] = len(self.variables)
            self.variables.append((variable, bounds))
        return (self._numbers[variable],)

    def number(self, wires: Wires, is_signed: bool) -> Polynomial:
        """Just what they are, read so."""
        if (found := self._exact.get(key := Field(wires, is_signed))) is None:
            found = self._exact[key] = self._number(wires, is_signed)
        return found

    def _number(self, wires: Wires, is_signed: bool) -> Polynomial:
        width, top = len(wires), len(wires)
        if table := self.table(wires):
            first, factor, values = _normalized(table.values, width, is_signed)
            return {(): first} | (
                {self._variable(truth.Table(table.bits, values), values.bounds): factor} if table.bits else {}
            )
        while wires[top - 2] == wires[-1] and top > 1:
            top -= 1
        if wires[-1] == 0 or (is_signed and top < width):
            return self.number(wires[: top - (wires[-1] == 0)], wires[-1] != 0)
        least = -(1 << width - 1) if is_signed else 0
        if opened := self._opened(wires):
            low, high = self.bounds(opened)
            if high - (turns := low - least >> width << width) <= least + ones(width):
                return opened | {(): opened.get((), 0) - turns}
        return {self._variable(Field(wires, is_signed), self._range(wires, is_signed)): 1}

    def _range(self, wires: Wires, is_signed: bool) -> Range:
        """Of some bits of a cell, by the ranges of what it is made of."""
        width, index, first = len(wires), cell_of(wires[0]), bit_of(wires[0])
        op, operands, size, _ = self.cells[index]
        known = Known.of_bits(width)
        if op and wires == outputs_of(index, size)[first : first + width]:
            if self.is_ring(index):
                low, high = self.bounds(self.residue(outputs_of(index, size)))
            elif definition(op).on_floats and op.name != "select":
                low, high = 0, ones(size)
            else:
                whole = transfer(op, *map(self._known, operands))
                low, high = min(whole.unsigned, whole.signed, key=lambda each: each.high - each.low)
            known = Known.of_interval(width, low >> first, high >> first)
        return known.signed if is_signed else known.unsigned

    def _known(self, wires: Wires) -> Known:
        return Known.of_interval(len(wires), *self.bounds(self.residue(wires)))

    def residue(self, wires: Wires) -> Polynomial:
        """One that has their bits as its low ones."""
        if (found := self._residues.get(wires)) is None:
            is_extended = len(wires) > 1 and wires[-1] in (0, wires[-2])
            found = None if is_extended or self.table(wires) else self._opened(wires)
            found = self._residues[wires] = self.number(wires, True) if found is None else found
        return found

    def _opened(self, wires: Wires) -> Polynomial | None:
        """Where they are the low bits of a sum or a product, or are shifted up, or are all inverted."""
        index, width = cell_of(wires[0]), len(wires)
        if zeros := next(place for place, wire in enumerate(wires) if wire):
            return {monomial: factor << zeros for monomial, factor in self.residue(wires[zeros:]).items()}
        if all(wire & 1 for wire in wires):
            total: Polynomial = {(): -1}
            add_to(total, self.residue(inverted(wires)), -1)
            return total
        if not (self.is_ring(index) and wires == outputs_of(index, width)):
            return None
        times, pending, total = defaultdict(int, {index: 1}), [-index], {(): 0}
        while pending:  # The latest add first, so that a shared one is opened once.
            op, operands, _, _ = self.cells[top := -heappop(pending)]
            assert op
            if op.name == "muli":
                a, b = (self.residue(operand[:width]) for operand in operands)
                if len(a) * len(b) > _MOST_MONOMIALS:
                    return None
                for first, factor in a.items():
                    add_to(
                        total, {tuple(sorted(first + second)): own for second, own in b.items()}, factor * times[top]
                    )
                continue
            for operand, sign in zip(operands, (times[top], -times[top] if op.name == "subi" else times[top])):
                if self.is_ring(inner := cell_of(operand[0])) and operand[:width] == outputs_of(inner, width):
                    if inner not in times:
                        heappush(pending, -inner)
                    times[inner] += sign
                else:
                    add_to(total, self.residue(operand[:width]), sign)
        return reduced(total, width) or {(): 0}

    def wires_of(self, variables: Sequence[int]) -> Wires:
        """Those that the variables stand for or depend on."""
        return tuple(wire for number in variables for wire in self.variables[number][0][0])
