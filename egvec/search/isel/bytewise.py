"""Routing by byte permute: prepare all four bytes of a register at once, then pick the bytes that a word needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from egvec.ir.circuit import bit_of, cell_of, split
from egvec.ir.types import WORD
from egvec.ir.wires import Wires
from egvec.search.egraph.graph import Node
from egvec.search.isel.layout import ANY, Layout, moved, ones_mask, padded
from egvec.search.isel.words import Const, Word, Words
from egvec.target.isa import BytePermute

if TYPE_CHECKING:
    from egvec.search.isel.route import Router


class Byte(NamedTuple):
    source: Word
    number: int
    sign: bool = False  # Eight copies of the byte's top bit.


Pick = Byte | Const | None  # None where any byte will do.


class _PlannedByte(NamedTuple):
    """A `Byte` of a word that is yet to be built."""

    source: Layout
    number: int
    sign: bool


def prepared(wires: Wires) -> tuple[Layout, int] | None:
    """A layout that does to each byte of one register what `wires` does to one of them, and which one that is."""
    data = [wire for wire in wires if wire > 1]
    if len({cell_of(wire) for wire in data}) != 1:
        return None
    index = min(map(bit_of, data)) // 8
    layout = tuple(
        wire if wire <= 1 else wire + 16 * (byte - index) if 0 <= bit_of(wire) + 8 * (byte - index) < WORD else ANY
        for byte in range(4)
        for wire in wires
    )
    return layout, index


def permute(route: Router, layout: Layout) -> Iterator[Node]:
    if not (instruction := route.target.byte_permute):
        return
    plans: list[_PlannedByte | Const | None] = []
    for wires in split(layout, 8):
        if max(wires) <= 1:
            plans.append(None if max(wires) == ANY else Const(ones_mask(wires)))
        elif plan := _plan(wires, instruction):
            plans.append(plan)
        else:
            return
    if not _is_in_place(plans):
        picks = [
            Byte(route(plan.source), plan.number, plan.sign) if isinstance(plan, _PlannedByte) else plan
            for plan in plans
        ]
        yield from _arrange(route.words, picks)


@lru_cache(maxsize=1 << 12)
def _plan(wires: Wires, instruction: BytePermute) -> _PlannedByte | None:
    """Where a byte comes from, or None if from more than one register."""
    wanted = [wire for wire in wires if wire != ANY]
    sign = len(wanted) > 1 and len(set(wanted)) == 1
    if not (found := prepared((ANY,) * 7 + (wanted[0],) if sign else wires)):
        return None
    layout, index = found
    if sign and index not in instruction.sign_codes:  # The sign of the next byte may be on offer.
        layout, index = moved(layout, 8), index + 1
    return _PlannedByte(layout, index, sign) if not sign or index in instruction.sign_codes else None


def _is_in_place(plans: Sequence[_PlannedByte | Const | None]) -> bool:
    """Whether one word has all the bytes where they are wanted."""
    sources = {plan.source for plan in plans if isinstance(plan, _PlannedByte)}
    if len(sources) != 1:
        return False
    [source] = sources
    return all(plan in (None, _PlannedByte(source, index, False)) for index, plan in enumerate(plans))


def _arrange(words: Words, picks: Sequence[Pick]) -> Iterator[Node]:
    if node := pick_bytes(words, picks):
        yield node
        return
    # Too many sources for one permute. A first one joins two of them, with its spare bytes filled by a fixed rule,
    # so that a neighbouring word may need the very same one, as in a transpose.
    sources = list(dict.fromkeys(pick.source for pick in picks if isinstance(pick, Byte)))
    pairs = [sources[:2], sources[2:]] if len(sources) == 4 else [sources[:2]]
    for partner in (1, 2):
        joined: dict[Pick, Byte] = {}
        for pair in pairs:
            needed = sorted(
                {pick._replace(sign=False) for pick in picks if isinstance(pick, Byte) and pick.source in pair},
                key=lambda pick: (pick.number, pair.index(pick.source)),
            )
            if len(needed) == 2:
                needed += [pick._replace(number=pick.number ^ partner) for pick in needed]
                needed.sort(key=lambda pick: (pair.index(pick.source), pick.number))
            first = pick_bytes(words, [*needed, None, None][:4])
            assert first
            joined.update({pick: Byte(words.graph.class_of(first), index) for index, pick in enumerate(needed)})
        if not any(isinstance(pick, Byte) and pick.sign for pick in picks):
            yield from _arrange(words, [joined.get(pick, pick) for pick in picks])


def pick_bytes(words: Words, picks: Sequence[Pick]) -> Node | None:
    """One permute, if two sources are enough. Constant bytes that have no code of their own take up a source."""
    if not (instruction := words.target.byte_permute):
        return None
    free = instruction.constant_codes
    constants = list(dict.fromkeys(pick.value for pick in picks if isinstance(pick, Const) and pick.value not in free))
    sources = list(dict.fromkeys(pick.source for pick in picks if isinstance(pick, Byte)))
    if constants:
        sources.append(Const(int.from_bytes(constants, "little")))
    if len(sources) > 2:
        return None

    def code(pick: Pick) -> int:
        if pick is None:
            return 0
        if isinstance(pick, Const):
            return free[pick.value] if pick.value in free else 4 * (len(sources) - 1) + constants.index(pick.value)
        byte = 4 * sources.index(pick.source) + pick.number
        return instruction.sign_codes[byte] if pick.sign else byte

    return select_bytes(words, instruction, sources[0], sources[-1], Const(instruction.selector(map(code, picks))))


def select_bytes(words: Words, instruction: BytePermute, low: Word, high: Word, selector: Word) -> Node:
    data = (high, low) if instruction.high_first else (low, high)
    return words.node(instruction.name, *data, selector)


def selector_layout(instruction: BytePermute, codes: Sequence[Wires]) -> Layout:
    """The selector with those codes, each filled up with zeros."""
    return padded(wire for code in codes for wire in (*code, *(0,) * (instruction.code_bits - len(code))))
