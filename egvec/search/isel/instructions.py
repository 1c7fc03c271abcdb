"""Uses of a chip's instructions that follow from their rows, with no rule written for them.

A row's meaning is taken apart into lanes, as a program is. If each lane of its result is one op on bits of its
operands, the instruction computes any group of such lanes, and any group with the same truth table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from egvec.ir.circuit import Cell, bit_of, cell_of, cells_of
from egvec.ir.numbers import are_nan
from egvec.ir.ops import OPS, expanded, op_on
from egvec.ir.terms import Op, lanewise, variable
from egvec.ir.types import I32, WORD, integer
from egvec.ir.wires import Wires
from egvec.search.egraph.graph import Node
from egvec.search.isel.layout import placed
from egvec.search.isel.tables import TabulatedCircuit
from egvec.search.isel.words import operand_terms

if TYPE_CHECKING:
    from egvec.search.isel.demand import Demand, Group


class Instruction(NamedTuple):
    op: Op
    circuit: TabulatedCircuit  # Cell n + 1 is operand n.
    result: Wires

    @property
    def lanes(self) -> list[int]:
        """The cells of its result, if they fill it and read its operands directly."""
        cells = cells_of(self.result)
        is_filled = self.result == tuple(wire for cell in cells for wire in self.circuit.outputs(cell))
        return cells if is_filled and len(self.circuit.cells) == 1 + len(self.op.operands) + len(cells) else []


@cache
def _taken_apart(op: Op) -> Instruction:
    circuit = TabulatedCircuit()
    operands = [variable(number, element.width) for number, element in enumerate(op.operands)]
    circuit.expand(operands)
    return Instruction(op, circuit, circuit.expand(expanded([lanewise(op, *operands)]))[0])


@cache
def bits_read(op: Op, operand: int) -> frozenset[int]:
    """Those that have a bearing on the result. The rest of the word may hold anything."""
    if not OPS[op.name].expand:
        return frozenset(range(WORD))
    _, circuit, result = _taken_apart(op)
    read = [*result, *(wire for cell in circuit.cells for wires in cell.operands for wire in wires)]
    return frozenset(bit_of(wire) for wire in read if cell_of(wire) == operand + 1)


@cache
def _lanewise_variants(name: str) -> list[Instruction]:
    row = OPS[name]
    ops = [op_on(name, I32, *params) for _, params in row.variants or [("", ())]] if row.expand else []
    return [found for found in map(_taken_apart, ops) if len(found.lanes) >= len(found.op.operands)]


def compute(demand: Demand, group: Group) -> Iterator[Node]:
    for row in demand.target.backend.instructions:
        if demand.target.has(row.name) and not row.accumulates and not row.crosses_threads:
            ways = [(each, _operand_bits(demand, group, each)) for each in _lanewise_variants(row.name)]
            # Variants differ in where they look, so the one that leaves the most bits where they are is taken.
            if fitting := [(each, bits) for each, bits in ways if bits]:
                instruction, bits = max(fitting, key=lambda way: _in_place(way[1]))
                yield from _nodes(demand, instruction.op, bits)


def _in_place(bits: dict[int, int]) -> int:
    return sum(bit_of(own) == bit_of(wanted) for own, wanted in bits.items())


def _operand_bits(demand: Demand, group: Group, instruction: Instruction) -> dict[int, int]:
    """For each wire of the instruction's operands, the wire that it must be given. Nothing if it does other work."""
    if len(group) != len(instruction.lanes):
        return {}
    bits: dict[int, int] = {}
    for cell, lane in zip(group, instruction.lanes):
        if cell is not None:
            if not (pairs := _matched(demand, cell, instruction.circuit, lane)):
                return {}
            bits.update(pairs)
    return bits


def _matched(demand: Demand, cell: int, circuit: TabulatedCircuit, lane: int) -> Sequence[tuple[int, int]]:
    wanted, own = demand.circuit.cells[cell], circuit.cells[lane]
    assert own.op
    if _work(wanted) == _work(own):
        return [pair for operands in zip(own.operands, wanted.operands) for pair in zip(*operands)]
    table, goal = circuit.tables.get(lane), demand.circuit.usable_table(cell, demand.any_nan)
    if table is None or goal is None or (len(table.support), own.width) != (len(goal.support), wanted.width):
        return []
    nans = are_nan(table.values, own.op.result) & are_nan(goal.values, demand.op(cell).result) & demand.any_nan
    alike = (table.values == goal.values) & (table.values == table.others)
    return list(zip(table.support, goal.support)) if np.all(alike | nans) else []


def _work(cell: Cell) -> Op | None:
    return cell.op and cell.op._replace(flags=())


def _nodes(demand: Demand, op: Op, bits: dict[int, int]) -> list[Node]:
    layouts = [{bit_of(own): bits[own] for own in bits if cell_of(own) == n + 1} for n in range(len(op.operands))]
    words, children = operand_terms([demand.word(placed(layout)) for layout in layouts])
    operands = [
        word if element == I32 else lanewise(Op("trunci", (I32,), integer(element.width)), word)
        for word, element in zip(words, op.operands)
    ]
    return demand.words.custom(lanewise(op, *operands), children)
