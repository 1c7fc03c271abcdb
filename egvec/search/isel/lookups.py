"""Table lookups by byte permute, a byte of the result at a time.

They serve any function of up to four bits, and a tree or a chain of selects on up to six, whatever its entries are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from egvec.ir.circuit import bit_of, cell_of, outputs_of, split
from egvec.ir.terms import Op
from egvec.ir.types import F16, I8, WORD, integer
from egvec.ir.wires import Wires, constant_wires, mask_of
from egvec.search.egraph.graph import Node
from egvec.search.isel.bytewise import select_bytes, selector_layout
from egvec.search.isel.floats import is_line
from egvec.search.isel.layout import ANY, padded
from egvec.search.isel.select_trees import entries_of
from egvec.search.isel.tables import LOOKED_UP_BITS, copies
from egvec.search.isel.words import Const, Word

if TYPE_CHECKING:
    from egvec.search.isel.demand import Demand, Group

LOOKUP = "lookup"  # The op of a cell that is made up here. Its parameters are its entries, and a mask of other bits.
_ONE_PERMUTE = 3  # Bits of an index. Each further one picks between two lookups.


def variants(demand: Demand, cell: int) -> Iterator[tuple[str, Wires]]:
    circuit, width = demand.circuit, demand.circuit.cells[cell].width
    if width < 4 or not demand.target.byte_permute:
        return
    table, lows = circuit.usable_table(cell, demand.any_nan), range(0, width, 8)
    if table and len(table.support) <= LOOKED_UP_BITS:
        # Two lookups and a choice for each byte never beat a mask and an add, and take much of the search's time.
        if len(table.support) == LOOKED_UP_BITS and demand.op(cell).result == F16 and is_line(table, F16):
            return
        planes = [_plane(demand, table.support, table.values >> np.uint64(low) & np.uint64(0xFF)) for low in lows]
    elif tree := entries_of(circuit, cell):
        planes = [_lookup(demand, tree.bits, [entry[low : low + 8] for entry in tree.entries]) for low in lows]
    else:
        return
    yield "looked up", tuple(wire for plane in planes for wire in plane)[:width]


def _plane(demand: Demand, support: Wires, values: np.ndarray) -> Wires:
    copied = copies(support, values, 8)
    if min(copied) >= 0:
        return copied
    # A bit that is only copied, such as a sign, goes around the table and may halve it.
    rows, rest = np.arange(len(values)), values & np.uint64(mask_of(wire <= 1 for wire in copied))
    used = [bit for bit in range(len(support)) if (rest != rest[rows ^ 1 << bit]).any()]
    around = mask_of(wire > 1 and support.index(wire & ~1) not in used for wire in copied)
    rest = values & np.uint64(0xFF ^ around)
    entries = [rest[sum((index >> n & 1) << bit for n, bit in enumerate(used))] for index in range(1 << len(used))]
    passed = tuple(wire if around >> bit & 1 else ANY for bit, wire in enumerate(copied))
    return _lookup(demand, tuple(support[bit] for bit in used), [constant_wires(int(x), 8) for x in entries], passed)


def _lookup(demand: Demand, index: Wires, entries: Sequence[Wires], passed: Wires = (ANY,) * 8) -> Wires:
    table = tuple(wire for entry in entries for wire in entry + (ANY,) * (8 - len(entry)))
    op = Op(LOOKUP, (integer(len(index)), I8), I8, (table, mask_of(wire != ANY for wire in passed)))
    return demand.circuit.variant(op, index, passed)


def compute(demand: Demand, group: Group) -> Iterator[Node]:
    op, words, permute = demand.op(next(filter(None, group))), demand.words, demand.target.byte_permute
    if op.name != LOOKUP or not permute:
        return
    table, around = op.params
    indices = [demand.circuit.cells[cell].operands[0] if cell else (ANY,) * op.operands[0].width for cell in group]
    selectors = [_selector(demand, [index[:_ONE_PERMUTE] for index in indices])]
    for bit in range(_ONE_PERMUTE, op.operands[0].width):
        selectors.append(_selector(demand, [(*constant_wires(n, 2), index[bit]) for n, index in enumerate(indices)]))
    parts = [demand.word(padded(quarter)) for quarter in split(table, WORD)]
    is_shared = sum(cell.op == op for cell in demand.circuit.cells) > len(group)
    if is_shared and permute.pin and demand.target.has(permute.pin) and max(table) < 2 and len(parts) > 1:
        parts[::2] = [words.emit(permute.pin, part, Const(0)) for part in parts[::2]]  # The others are immediates.
    for selector in selectors:
        pairs = zip(parts[::2], parts[1::2] or parts)
        nodes = [select_bytes(words, permute, low, high, selector) for low, high in pairs]
        parts = list(map(words.graph.class_of, nodes))
    if around:
        yield words.node("and_or", demand.word(demand.operand(group, 1)), Const(around * 0x01010101), parts[0])
    else:
        yield nodes[0]


def _selector(demand: Demand, codes: Sequence[Wires]) -> Word:
    """Where a selector is half a word, the codes for both halves of a register can be masked at once."""
    permute, words = demand.target.byte_permute, demand.words
    assert permute
    own, half = selector_layout(permute, codes), WORD // 2
    wires = [wire for wire in own if wire > 1]
    places = {(cell_of(wire), bit_of(wire) // half) for wire in wires}
    if len(codes) * permute.code_bits != half or len(places) != 1:
        return demand.word(own)
    [(cell, is_high)] = places
    if demand.circuit.cells[cell].width != WORD:
        return demand.word(own)
    register = outputs_of(cell, WORD)
    both = [register[bit_of(w) % half + low] | w & 1 if w > 1 else w for low, w in product((0, half), own[:half])]
    shared = words.shift(demand.word(tuple(both)), -half * is_high)
    return words.graph.new_class(words.alias(demand.word(own)), words.alias(shared))
