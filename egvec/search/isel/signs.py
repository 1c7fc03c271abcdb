"""Routing where a bit is repeated upwards: sign extensions, and masks made from conditions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from egvec.ir.circuit import bit_of, split
from egvec.ir.ops import op_on
from egvec.ir.terms import lanewise, splat
from egvec.ir.types import I16, WORD
from egvec.search.egraph.graph import Node
from egvec.search.isel import bytewise
from egvec.search.isel.layout import ANY, Layout, data_bits, is_bare, moved, padded, placed, remembered, strands
from egvec.search.isel.words import Const, operand_terms
from egvec.target.isa import BytePermute

if TYPE_CHECKING:
    from egvec.search.isel.route import Router


@remembered
def _repeats(layout: Layout) -> list[range]:
    """The runs of positions that hold one wire."""
    if len(wires := data_bits(layout).values()) == len(set(wires)):
        return []
    runs = (list(run) for wire, run in groupby(range(WORD), layout.__getitem__) if wire > 1)
    return [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]


def extend(route: Router, layout: Layout) -> Iterator[Node]:
    if not (runs := _repeats(layout)):
        return
    words, node = route.words, route.words.node
    copies = {position: 0 for run in runs for position in run[1:]}
    given = {position: wire for position, wire in enumerate(layout) if wire != ANY}

    # With the sign inverted, adding ones up to the top of its run gives the run, but for its inverted top bit.
    inverted = route(placed(given | copies | {r[0]: layout[r[0]] ^ 1 for r in runs}))
    tops = sum(1 << run[-1] for run in runs)
    fill = tops - sum(1 << run[0] for run in runs)
    yield node("xori", words.emit("addi", inverted, Const(fill)), Const(tops))

    if len({len(run) for run in runs}) == 1:
        signs = route(tuple(layout[p] if any(run[0] == p for run in runs) else 0 for p in range(WORD)))
        if all(wire == 0 or any(position in run for run in runs) for position, wire in given.items()):
            yield node("muli", signs, Const((1 << len(runs[0])) - 1))
        else:
            yield node("mad", signs, Const((1 << len(runs[0])) - 2), route(placed(given | copies)))
        yield from _by_shift(route, layout, runs)

    repeated = frozenset(position for run in runs for position in run)
    if is_bare(layout) and (permute := route.target.byte_permute):
        if repeated != set(data_bits(layout)):
            yield from route.join(layout, repeated, plainest=True)
        else:
            yield from _by_permute(route, permute, layout)

    if is_bare(layout) and (left := (runs[0][0] + 1) % 8) and max(layout[:left]) == ANY:
        # With each sign at the top of a byte, a permute can repeat it.
        yield words.alias(words.shift(route(_signs_to_byte_ends(moved(layout, -left))), left))


def _signs_to_byte_ends(layout: Layout) -> Layout:
    """A byte that holds only a copy of the bit below it is filled with such."""
    parts = split(layout, 8)
    for index in range(1, len(parts)):
        if set(parts[index]) == {sign := parts[index - 1][-1], ANY}:
            parts[index] = (sign,) * 8
    return sum(parts, ())


def _by_shift(route: Router, layout: Layout, runs: list[range]) -> Iterator[Node]:
    """Put the field at the top of its word or half-word, and shift it down with its sign."""
    size = WORD // len(runs)
    ends = [max(data_bits(padded(lane)), default=0) + size * index for index, lane in enumerate(split(layout, size))]
    if size not in (16, WORD) or [run[-1] for run in runs] != ends or len({run[0] % size for run in runs}) > 1:
        return
    amount = size - 1 - runs[0][0] % size
    if any(wire in (0, 1) for lane in split(layout, size) for wire in lane[size - amount :]):
        return
    raised = tuple(wire for lane in split(layout, size) for wire in (ANY,) * amount + lane[: size - amount])
    if size == 16:
        terms, children = operand_terms([route(raised)])
        yield from route.words.custom(lanewise(op_on("shrsi", I16), terms[0], splat(amount, 16, 2)), children)
        return
    yield route.words.node("shrsi", route(raised), Const(amount))
    (register, left), *others = strands(raised)
    if not others and 0 < left <= amount and is_bare(raised):
        yield route.words.node("sbfe", register, Const(left), Const(amount))


def _by_permute(route: Router, permute: BytePermute, layout: Layout) -> Iterator[Node]:
    """Four bytes, each of copies of one bit."""
    signs = [set(byte) - {ANY} for byte in split(layout, 8)]
    if any(len(wires) != 1 for wires in signs):
        return
    wires, words = [min(wires) for wires in signs], route.words
    if len(permute.sign_codes) == 8:
        # A product may find it easier to put the bits at the tops of the bytes in reverse.
        for order in ((0, 1, 2, 3), (3, 2, 1, 0)):
            tops = route(placed({8 * byte + 7: wire for byte, wire in zip(order, wires)}))
            yield from filter(None, [bytewise.pick_bytes(words, [bytewise.Byte(tops, byte, True) for byte in order])])
    if permute.code_bits == 8:
        # A bit, alone in a code, picks between the first byte, of zeros, and others of ones. So the codes 1, 2 and 4
        # will do, 8 where it takes the sign of byte 1, and any greater one where that gives ones.
        highest = 2 if permute.sign_codes.get(1) != 8 else 7 if permute.has_ones_above else 3
        for places in ([bit_of(wires[0])] * 4, map(bit_of, wires)):
            codes = [(0,) * min(place % 8, highest) + (wire,) for place, wire in zip(places, wires)]
            selector = route(bytewise.selector_layout(permute, codes))
            yield bytewise.select_bytes(words, permute, Const(0xFFFFFF00), Const(0xFFFFFFFF), selector)


def across_gaps(route: Router, layout: Layout) -> Iterator[Node]:
    """Where the top bit of each half-word stands apart from the rest of its field, its copies may fill the gap."""
    filled: list[int] = []
    for lane in split(layout, WORD // 2):
        rest = max(data_bits(lane[:-1]), default=len(lane))
        if rest >= len(lane) - 2 or lane[rest] + 2 != lane[-1]:
            return
        filled += lane[: rest + 1] + lane[-1:] * (len(lane) - rest - 1)
    if is_bare(layout):
        yield route.words.alias(route(tuple(filled)))
