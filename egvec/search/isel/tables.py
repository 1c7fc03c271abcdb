"""A circuit that tabulates every cell that depends on few bits.

Tactics then go by what a lane computes, not by the ops that happen to compute it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from egvec.ir.circuit import Cell, Circuit, bit_of, cell_of, cells_of, filled, outputs_of, read
from egvec.ir.numbers import Array, are_nan, compute, index_bits
from egvec.ir.ops import definition
from egvec.ir.terms import Op
from egvec.ir.types import F16
from egvec.ir.wires import UNKNOWN, Wires

MAX_SUPPORT = 8
LOOKED_UP_BITS = 4  # Of a table that byte permutes can hold.


class Table(NamedTuple):
    support: Wires  # Wire n is bit n of the index.
    values: Array
    others: Array  # The same, with the unspecified bits chosen differently.


@lru_cache(maxsize=1 << 10)
def _results(op: Op, salt: int, *operands: bytes) -> Array:
    return compute(op, [np.frombuffer(values, np.uint64) for values in operands], salt=salt)


@lru_cache(maxsize=1 << 10)
def _copies(values: bytes, width: int) -> tuple[int, ...]:
    table = np.frombuffer(values, np.uint64)
    rows = [np.zeros(len(table), np.uint64), *index_bits(len(table).bit_length() - 1)]
    wires = {(row ^ np.uint64(flip)).tobytes(): 2 * n + flip for n, row in enumerate(rows) for flip in (0, 1)}
    return tuple(wires.get((table >> np.uint64(bit) & np.uint64(1)).tobytes(), UNKNOWN) for bit in range(width))


def copies(support: Wires, values: Array, width: int) -> Wires:
    """The bits of a table that are constant, or copy a bit of its index."""
    return tuple(w if w < 2 else support[w // 2 - 1] | w & 1 for w in _copies(values.tobytes(), width))


class TabulatedCircuit(Circuit):
    def __init__(self) -> None:
        super().__init__()
        self.tables: dict[int, Table] = {}
        self.shallow: dict[int, Table] = {}  # For a conversion to float: over the bits of its operand alone.
        self.results: dict[int, Wires] = {}  # Each cell's result, with the bits that are known put in.
        self.cell_with: dict[Wires, int] = {}

    def known(self, cell: Cell) -> Wires:
        """A bit that is put beside a table's, such as a sign, makes a cell, so that a lookup can take it along."""
        known = super().known(cell)
        if not cell.op or cell.op.name not in ("ori", "xori", "addi") or min(known) < 0:
            return known
        tabled = {wire for index in cells_of(known) if index in self.tables for wire in self.tables[index].support}
        plain = {wire & ~1 for wire in known if wire > 1 and cell_of(wire) not in self.tables}
        is_joined = tabled and plain - tabled and len(plain | tabled) <= LOOKED_UP_BITS
        return tuple(wire if wire < 2 else UNKNOWN for wire in known) if is_joined else known

    def intern(self, cell: Cell, known: Wires) -> Wires:
        assert cell.op
        table, index = self._tabulate(cell, self.tables, MAX_SUPPORT), len(self.cells)
        if table and np.array_equal(table.values, table.others):
            copied = copies(table.support, table.values, cell.width)
            if min(copied) >= 0:
                return filled(known, copied)
            if not cell.op.result.is_float:
                known = tuple(max(pair) if min(pair) < 0 else pair[0] for pair in zip(known, copied))
        own = self.add(cell)
        if table:
            self.tables[index] = table
        if cell.op.name in ("uitofp", "sitofp") and (shallow := self._tabulate(cell, {}, F16.format.mantissa)):
            self.shallow[index] = shallow
        self.results[index] = filled(known, own)
        self.cell_with[self.results[index]] = index
        return self.results[index]

    def variant(self, op: Op, *operands: Wires) -> Wires:
        """A cell that synthesis makes up. Its operands may have bits that do not matter."""
        cell = Cell(op, operands, op.result.width)
        if cell not in self._applied:
            self._applied[cell] = self.add(cell)
            self.results[len(self.cells) - 1] = self._applied[cell]
            self.cell_with[self._applied[cell]] = len(self.cells) - 1
        return self._applied[cell]

    def usable_table(self, index: int, any_nan: bool) -> Table | None:
        """The cell's table, if all of it is specified or, with `any_nan`, all but the bits of its NaNs."""
        if not (table := self.tables.get(index)):
            return None
        op = self.cells[index].op
        assert op
        nans = are_nan(table.values, op.result) & are_nan(table.others, op.result) & any_nan
        return table if (nans | (table.values == table.others)).all() else None

    def _tabulate(self, cell: Cell, below: dict[int, Table], limit: int) -> Table | None:
        """A table over the bits that the cell reads, seen through the cells that have a table in `below`."""
        assert cell.op
        wires = {wire & ~1 for operand in cell.operands for wire in operand if wire > 1}
        base = {wire for wire in wires if cell_of(wire) not in below}
        inner = {index: below[index] for index in cells_of(wires - base)}
        support = tuple(sorted(base.union(*(table.support for table in inner.values()))))
        row = definition(cell.op)
        if len(support) > limit or row.crosses_threads or row.value is None or cell.op.name.startswith("scaling"):
            return None
        bits, count = dict(zip(support, index_bits(len(support)))), 1 << len(support)
        values: dict[int, Array] = {}
        for wire in base:
            values[cell_of(wire)] = values.get(cell_of(wire), np.uint64(0)) | bits[wire] << np.uint64(bit_of(wire))
        both = []
        for salt in (0, 1):
            for index, table in inner.items():
                rows = sum(
                    (bits[wire] << np.uint64(n) for n, wire in enumerate(table.support)), np.zeros(count, np.uint64)
                )
                values[index] = table[1 + salt][rows]
            both.append(_results(cell.op, salt, *(read(operand, values, count).tobytes() for operand in cell.operands)))
        return Table(support, *both)

    def outputs(self, index: int) -> Wires:
        return outputs_of(index, self.cells[index].width)
