"""Lanes that are shifted by one variable amount, such as the thread's index, share a shift of their word.

Each lane needs room for the bits that any of the amounts may bring in. Where whole words are shifted, a byte permute
with a computed selector first picks the bytes that are wanted, and the shift only does the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING

from egvec.ir.arith import SHIFTS
from egvec.ir.circuit import Cell, bit_of, cell_of
from egvec.ir.types import WORD
from egvec.ir.wires import Wires
from egvec.search.isel.bytewise import select_bytes
from egvec.search.isel.layout import Layout, data_bits, padded, placed, register_wires
from egvec.search.isel.words import Const, Word

if TYPE_CHECKING:
    from egvec.search.isel.demand import Demand

_WITHIN_BYTE = 3  # Bits of an amount.


def shared(demand: Demand, layout: Layout) -> Iterator[Word]:
    """The layout, where all its bits come from such lanes."""
    wanted = {at: (demand.circuit.cells[cell_of(wire)], bit_of(wire)) for at, wire in data_bits(layout).items()}
    cells = list(dict.fromkeys(cell for cell, _ in wanted.values()))
    kinds = {(cell.op, cell.operands[1]) if cell.op and cell.op.name in SHIFTS else None for cell in cells}
    if len(cells) < 2 or len(kinds) > 1 or not (kind := kinds.pop()) or kind[0].result.width > WORD:
        return
    op, amount = kind
    amount = amount[: (op.result.width - 1).bit_length()]  # A shift by more is poison.
    name = "shli" if op.name == "shli" else "shrui"
    if source := _before_shift(wanted, amount):
        word = demand.word(source)
    elif name == "shrui" and (picked := _picked_bytes(demand, wanted, amount)) is not None:
        word, amount = picked, amount[:_WITHIN_BYTE]
    else:
        return
    if any(amount):
        word = demand.words.graph.class_of(demand.words.node(name, word, demand.word(padded(amount, 0))), "shifts")
    if isinstance(word, int):
        own = register_wires(word)
        yield demand.router.route(tuple(own[at] | wire & 1 if wire > 1 else wire for at, wire in enumerate(layout)))


def _values(amount: Wires) -> list[int]:
    choices = [(0, 1 << place) if wire > 1 else (wire << place,) for place, wire in enumerate(amount)]
    return list(map(sum, product(*choices)))


def _before_shift(wanted: Mapping[int, tuple[Cell, int]], amount: Wires) -> Layout | None:
    """None if two lanes would need one bit of the word, or one a bit beyond it."""
    bits: dict[int, int] = {}
    for (at, (cell, bit)), distance in product(wanted.items(), _values(amount)):
        assert cell.op
        lane, step = cell.operands[0], -distance if cell.op.name == "shli" else distance
        beyond = lane[-1] if cell.op.name == "shrsi" else 0
        wire = lane[bit + step] if 0 <= bit + step < len(lane) else beyond
        if (bits.setdefault(at + step, wire) if 0 <= at + step < WORD else 0) != wire:
            return None
    return placed(bits)


def _picked_bytes(demand: Demand, wanted: Mapping[int, tuple[Cell, int]], amount: Wires) -> Word | None:
    """Of two words, the bytes that the amount's multiple of 8 brings into the wanted places."""
    words, permute = demand.words, demand.target.byte_permute
    lanes = list(dict.fromkeys(cell.operands[0] for cell, _ in wanted.values()))
    if not permute or len(lanes) != 2:
        return None
    farthest, codes = max(_values(amount)), dict[int, int]()
    for (at, (cell, bit)), step in product(wanted.items(), _values(amount[:_WITHIN_BYTE])):
        code = 4 * lanes.index(cell.operands[0]) + (bit + step) // 8
        fits = (at - bit) % 8 == 0 and bit + farthest < cell.width and at + step < WORD
        if not fits or codes.setdefault((at + step) // 8, code) != code:
            return None
    first, each = ([table.get(byte, 0) for byte in range(4)] for table in (codes, dict.fromkeys(codes, 1)))
    steps = words.emit("muli", demand.word(padded(amount[_WITHIN_BYTE:], 0)), Const(permute.selector(each)))
    selector = words.emit("addi", steps, Const(permute.selector(first)))
    low, high = (demand.word(padded(lane)) for lane in lanes)
    return words.graph.class_of(select_bytes(words, permute, low, high, selector), "shifts")
