"""Readers for table lookups, and for the casts that make their indices.

A lookup is a tree of selects on the bits of its index, and poison where that is out of range.
"""

from collections.abc import Sequence

import numpy as np

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.ir.numbers import Array
from egvec.ir.ops import op_on
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, const, lanewise, poison, splat, take
from egvec.ir.types import I32, WORD, Element, ones

MAX_ENTRIES = 64
MAX_IN_MEMORY = 16  # Entries. From a larger table, a load is quicker than any permutes.
_DYNAMIC = -(1 << 63)


def _resized(value: Value, to: Element, extension: str) -> Term:
    element = value.type.element
    if max(element.width, to.width) > WORD:
        raise NotModelled("on index")
    if element == to:
        return value.term
    return lanewise(Op(extension if element.width < to.width else "trunci", (element,), to), value.term)


def read_index_cast(op: Parsed) -> list[Term]:
    return [_resized(op.operands[0], op.result.element, "extui" if op.name.endswith("ui") else "extsi")]


def looked_up(rows: Sequence[Term], index: Term, element: Element) -> Term:
    """For each lane of `index`, that lane of the row which it names."""
    lanes = index.bits // WORD
    if index.kind == "const" and index is splat(number := index.data & ones(WORD), WORD, lanes):
        return rows[number] if number < len(rows) else poison(rows[0].bits)

    def compared(predicate: str, x: Term, number: int) -> Term:
        return lanewise(op_on("cmpi", I32, predicate), x, splat(number, WORD, lanes))

    select, within = op_on("select", element), compared("ult", index, len(rows))
    for bit in range((len(rows) - 1).bit_length()):
        is_set = compared("ne", lanewise(op_on("andi"), index, splat(1 << bit, WORD, lanes)), 0)
        pairs = [lanewise(select, is_set, odd, even) for even, odd in zip(rows[::2], rows[1::2])]
        rows = [*pairs, *rows[2 * len(pairs) :]]
    return lanewise(select, within, rows[0], poison(rows[0].bits))


def _at(op: Parsed, positions: Sequence[int | Term]) -> list[Term]:
    table, type = op.operands[0]
    if type.lanes > MAX_ENTRIES:
        raise NotModelled(f"its table has over {MAX_ENTRIES} entries")

    def part(lanes: Array, positions: Sequence[int | Term]) -> Term:
        if not positions:
            return take(table, np.ravel(lanes).tolist(), type.element.width)
        first, *rest = positions
        if isinstance(first, int):
            return part(lanes[first], rest)
        return looked_up([part(row, rest) for row in lanes], take(first, [0] * op.result.lanes, WORD), type.element)

    return [part(np.arange(type.lanes).reshape(type.shape or ()), positions)]


def _read_extract(op: Parsed) -> list[Term]:
    static, dynamic = op.take_numbers("static_position"), iter(op.terms[1:])
    if -1 in static:
        raise NotModelled("its position is poison")
    return _at(op, [next(dynamic) if position == _DYNAMIC else position for position in static])


def _read_load(op: Parsed) -> list[Term]:
    op.take("nontemporal"), op.take("alignment")
    return _at(op, op.terms[1:])


def _read_gather(op: Parsed) -> list[Term]:
    table, *offsets, indices, mask, otherwise = op.operands
    op.take("alignment")
    if [offset.term for offset in offsets] != [const(0, WORD)]:
        raise NotModelled("it does not start at the first entry of a table")
    element, lanes = op.result.element, op.result.lanes
    rows = [take(table.term, [entry] * lanes, element.width) for entry in range(table.type.lanes)]
    found = looked_up(rows, _resized(indices, I32, "extsi"), element)
    if mask.term is const(-1, lanes):
        return [found]
    return [lanewise(op_on("select", element), mask.term, found, otherwise.term)]


# The first operand of each is the table.
FROM_MEMORY = {"tensor.extract": _read_load, "memref.load": _read_load, "vector.gather": _read_gather}
LOOKUPS = {"vector.extract": _read_extract, **FROM_MEMORY}
