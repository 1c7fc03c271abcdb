"""Which operands could be stored in another order, and which orders are worth a search."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from egvec.assume.syntax import Order
from egvec.ir.circuit import Circuit, cells_of, split
from egvec.ir.ops import expanded
from egvec.ir.program import Program
from egvec.ir.terms import variable
from egvec.ir.types import WORD
from egvec.ir.wires import Wires

_WIDTHS = (1, 2, 4, 8, 16)  # Of the lanes that are worth moving.


class Usage(NamedTuple):
    """How a program reads one of its inputs."""

    width: int  # Of the fields that it takes apart, whatever the input's type says.
    wanted: list[int]  # Those fields, in the order in which the results, or their partners in an op, have them.
    slot: int  # The width to which the first of them is brought.


def usage(program: Program, number: int) -> Usage | None:
    circuit = Circuit()
    inputs = circuit.expand([variable(n, type.bits) for n, type in enumerate(program.inputs)])
    own = {wire >> 1: bit for bit, wire in enumerate(inputs[number])}
    roots = circuit.expand(expanded(program.roots))
    results = [lane for wires, (_, type) in zip(roots, program.outputs) for lane in split(wires, type.element.width)]
    cells = circuit.cone(wire for lane in results for wire in lane)
    readers = [*results, *(operand for cell in cells for operand in circuit.cells[cell].operands)]
    width = math.gcd(WORD, len(own), *(edge for wires in readers for edge in _edges(wires, own)))
    unread = own.keys() - {wire >> 1 for wires in readers for wire in wires}
    # To move the bits that a program ignores out of its lanes is to pack it, not to reorder it.
    if width not in _WIDTHS or len(own) < 2 * width or (unread and width < program.inputs[number].element.width):
        return None

    # Where each cell first shows in the results, and the earliest bit of another input that it has met by then.
    position = {wire >> 1: bit for bit, wire in reversed(list(enumerate(w for lane in results for w in lane)))}
    shows: dict[int, int] = defaultdict(lambda: 1 << 62)
    for variable_, bit in position.items():
        for cell in cells_of([variable_ << 1]):
            shows[cell] = min(shows[cell], bit)
    for cell in reversed(cells):
        for source in cells_of(wire for operand in circuit.cells[cell].operands for wire in operand):
            shows[source] = min(shows[source], shows[cell])
    others = {wire >> 1: bit for bit, wire in enumerate(w for n, ws in enumerate(inputs) if n != number for w in ws)}
    fields: dict[int, set[int]] = {}  # For each cell that is made from a single field, that one.
    partners: dict[int, int] = {}
    keys: dict[int, tuple[int, int]] = {}
    slots: dict[int, int] = {}
    for variable_, bit in position.items():
        if variable_ in own:
            keys[own[variable_] // width] = (bit, 0)
    for cell in cells:
        wires = [wire for operand in circuit.cells[cell].operands for wire in operand]
        mine = {own[wire >> 1] // width for wire in wires if wire >> 1 in own}
        mine = mine.union(*(fields.get(source, ()) for source in cells_of(wires)))
        met = [others[wire >> 1] for wire in wires if wire >> 1 in others]
        met += [partners[source] for source in cells_of(wires) if source in partners]
        if met and not mine:
            partners[cell] = min(met)
        if len(mine) == 1:
            (field,) = mine
            keys.setdefault(field, (shows[cell], 0))
            slots[field] = circuit.cells[cell].width
            if met:
                keys[field] = (keys[field][0], min(met))
            else:
                fields[cell] = mine
    wanted = sorted(range(len(own) // width), key=lambda field: keys.get(field, (1 << 62, 0)))
    return Usage(width, wanted, slots.get(wanted[0], program.outputs[0].type.element.width))


def _edges(wires: Wires, own: dict[int, int]) -> Iterator[int]:
    """Where the stretches of the input that lie on these wires start and end. Copies of a sign are no stretch."""
    bits = [own.get(wire >> 1, -2) for wire in wires]
    for last, bit in pairwise([-2, *bits, -2]):
        if bit not in (last, last + 1):
            yield from (edge for edge in (last + 1, bit) if edge >= 0)


def orders(used: Usage) -> list[Order]:
    """The likeliest first.

    One shift and one mask take from a word the fields that lie a slot apart. So the fields that are wanted side by
    side are dealt out at such a stride, within each word, for each size of slot.
    """
    count = len(used.wanted)
    word = math.gcd(count, WORD // used.width)
    ways = [WORD // slot for slot in dict.fromkeys((min(max(used.slot, 8), 16), 16, 8, WORD, 4))]
    ways = [way for way in (way * word * used.width // WORD for way in ways) if 1 <= way < word]
    found = []
    for sequence in (used.wanted, range(count)):
        for way in ways:
            places = [n - n % word + n % way * (word // way) + n % word // way for n in range(count)]
            found.append(tuple(place for _, place in sorted(zip(sequence, places))))
    return [Order(_period(order), used.width) for order in dict.fromkeys(found) if list(order) != sorted(order)]


def _period(positions: Sequence[int]) -> tuple[int, ...]:
    """The shortest order that, repeated, is this one."""
    sizes = (size for size in range(1, len(positions) + 1) if len(positions) % size == 0)
    repeats = lambda size: all(p == n - n % size + positions[n % size] for n, p in enumerate(positions))  # noqa: E731
    return tuple(positions[: next(filter(repeats, sizes))])
