"""Routing: ways to build a word out of the bits of registers.

Each tactic reduces a layout to simpler ones. All of them go into the e-graph, where equal layouts are one class, so
extraction finds the choice in which words share the most work.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice

from egvec.ir.circuit import bit_of, split
from egvec.ir.types import WORD, ones
from egvec.ir.wires import constant_wires, mask_of
from egvec.search.egraph.graph import Node
from egvec.search.isel import bytewise, signs
from egvec.search.isel.layout import (
    ANY,
    Layout,
    as_one_shift,
    data_bits,
    data_mask,
    is_bare,
    moved,
    ones_mask,
    parted,
    placed,
    register_of,
    register_wires,
    strands,
)
from egvec.search.isel.words import Const, Word, Words

_BREADTH = 120  # Layouts for one request, past which only the plainest tactics are tried.
_MANY_LAYOUTS, _NARROW_BREADTH = 2000, 12  # The same, once a large island has used up its share of work.
_MANY_STRANDS = 8


def _second_half(groups: list[list[int]]) -> list[int]:
    return [position for group in groups[len(groups) // 2 :] for position in group]


class Router:
    def __init__(self, words: Words, low_effort: bool) -> None:
        self.words, self.target, self.low_effort = words, words.target, low_effort
        self._routed: dict[Layout, Word] = {}
        self._inverses: set[int] = set()
        self._open: deque[tuple[Layout, int]] = deque()

    def route(self, layout: Layout) -> Word:
        """Breadth first, so that what is left for the plainest tactics is the furthest from the request."""
        word, explored = self(layout), 0
        breadth = _NARROW_BREADTH if self.low_effort or len(self._routed) > _MANY_LAYOUTS else _BREADTH
        while self._open:
            reached, eclass = self._open.popleft()
            explored += 1
            tactics = self._tactics(reached) if explored <= breadth else self._plainest(reached)
            self.words.graph.classes[eclass] += {node[:2]: node for node in tactics}.values()
        return word

    def __call__(self, layout: Layout) -> Word:
        """The class for a layout that a tactic needs. It is filled in later."""
        if layout not in self._routed:
            if (word := self._direct(layout)) is None:
                word = self.words.graph.new_class()
                self._open.append((layout, word))
            self._routed[layout] = word
        return self._routed[layout]

    def _direct(self, layout: Layout) -> Word | None:
        """A constant, a register, or one shift of one."""
        if not strands(layout):
            return Const(ones_mask(layout))
        return self.words.shift(*shift) if (shift := as_one_shift(layout)) else None

    def _plainest(self, layout: Layout) -> list[Node]:
        if is_bare(layout):
            return self.words.graph.credited("route.merge", self._merge(layout, True))
        return self.words.graph.credited("route.mask", islice(self._dress(layout), 1))

    def _tactics(self, layout: Layout) -> list[Node]:
        credited = self.words.graph.credited
        extensions = credited("route.extend", signs.extend(self, layout))
        permutes = credited("route.permute", bytewise.permute(self, layout))
        # Shifts and masks cannot compete where more than two strands come in whole bytes.
        whole_bytes = (len(strands(byte)) <= 1 for byte in split(layout, 8))
        settled = extensions or (permutes and len(strands(layout)) > 2 and all(whole_bytes))
        return [
            *credited("route.mask", self._dress(layout)),
            *credited("route.mask", self._invert_first(layout)),
            *credited("route.extend", signs.across_gaps(self, layout)),
            *credited("route.field", self._field(layout)),
            *permutes,
            *extensions,
            *credited("route.shift", self._shift_last(layout)),
            *credited("route.funnel", self._funnel(layout)),
            *credited("route.multiply", self._multiply(layout)),
            *credited("route.stages", () if extensions else self._halve(layout)),
            *credited("route.merge", () if settled else self._merge(layout, False)),
        ]

    def _dress(self, layout: Layout) -> Iterator[Node]:
        """Move the bits first, and set the constant and inverted ones last."""
        if is_bare(layout):
            return
        node, keep = self.words.node, Const(data_mask(layout))
        ones_, flips = ones_mask(layout), mask_of(wire > 1 and wire & 1 == 1 for wire in layout)
        bare = self(tuple(wire & ~1 if wire > 1 else ANY for wire in layout))
        if not ones_ and not flips:
            yield node("andi", bare, keep)
        elif 0 not in layout and not (ones_ and flips):
            yield node("xori" if flips else "ori", bare, Const(ones_ | flips))
        else:
            yield node("and_xor" if flips else "and_or", bare, keep, Const(ones_ | flips))
            # The zeros may come free, from a shift or a permute.
            clean = self(tuple(wire & ~1 if wire >= 0 else ANY for wire in layout))
            yield node("xori" if flips else "ori", clean, Const(ones_ | flips))

    def _invert_first(self, layout: Layout) -> Iterator[Node]:
        """A register of which only inverted bits are needed is inverted whole, once for all the words that read it."""
        wires = data_bits(layout).values()
        inverted = {register_of(wire) for wire in wires} - {register_of(wire) for wire in wires if not wire & 1}
        if len(inverted) == 1 and (register := inverted.pop()) not in self._inverses:
            self._inverses.add(inverse := self.words.emit("xori", register, Const(ones(WORD))))
            own = register_wires(inverse)
            yield self.words.alias(
                self(tuple(own[bit_of(w)] if w > 1 and register_of(w) == register else w for w in layout))
            )

    def _field(self, layout: Layout) -> Iterator[Node]:
        """Consecutive bits at the bottom, under zeros."""
        (register, left), *others = strands(layout)
        size = data_mask(layout).bit_length()
        field = register_wires(register)[-left : size - left] + (0,) * (WORD - size)
        if left < 0 and not others and all(want in (ANY, have) for want, have in zip(layout, field)):
            yield self.words.node("bfe", register, Const(-left), Const(ones(size)))

    def _shift_last(self, layout: Layout) -> Iterator[Node]:
        """Where all bits are off by the same part of a byte, one shift at the end serves them all."""
        found = strands(layout)
        offset, *others = {left % 8 for _, left in found}
        if offset == 0 or others or len(found) == 1:
            return
        for left in (offset, offset - 8):
            lost = layout[:left] if left > 0 else layout[left:]
            if max(lost) <= 0:
                yield self.words.alias(self.words.shift(self(moved(layout, -left)), left))

    def _funnel(self, layout: Layout) -> Iterator[Node]:
        found = sorted(strands(layout), key=lambda strand: strand[1])
        if len(found) == 2 and found[1][1] - found[0][1] == WORD and is_bare(layout) and self.target.has("funnel"):
            yield self.words.node("funnel", found[1][0], found[0][0], Const(-found[0][1]))

    def _multiply(self, layout: Layout) -> Iterator[Node]:
        """A product is a sum of shifted copies. Where no two copies meet, it does all the shifts at once."""
        found, wanted = strands(layout), data_bits(layout)
        if len(found) < 3 or len({register for register, _ in found}) > 1 or not is_bare(layout):
            return
        needed, lefts = sorted(map(bit_of, wanted.values())), [left for _, left in found]
        low, wires = needed[0], register_wires(next(iter(found))[0])
        byte = range(low & ~7, (low & ~7) + 8)  # Its other bits may be for another word, which then shares the mask.
        for bits in (needed, byte) if needed[-1] in byte else (needed,):
            for down in {0, bits[0], min(bits[0], max(0, -min(lefts)))}:
                spill = max(0, -min(lefts) - down)  # How far the product must be shifted right afterwards.
                copies = [bit + left + spill for bit in set(bits) for left in lefts if 0 <= bit + left + spill < WORD]
                if max(wanted) + spill < WORD and len(set(copies)) == len(copies):
                    source = tuple(wires[bit] if bit in bits else 0 for bit in range(down, down + WORD))
                    factor = sum(1 << left + down + spill for left in lefts)
                    name = self.words.product(source, constant_wires(factor, WORD))
                    product = self.words.emit(name, self(source), Const(factor))
                    yield self.words.alias(self.words.shift(product, -spill))

    def _halve(self, layout: Layout) -> Iterator[Node]:
        """Spreading or packing in stages: every second strand rides with its neighbour until the last step."""
        found = strands(layout)
        lefts = sorted({left for _, left in found})
        if len(lefts) < 4 or len(lefts) % 2 or not is_bare(layout):
            return
        if len(steps := {b - a for a, b in zip(lefts[::2], lefts[1::2])}) > 1:
            return
        step = steps.pop()
        for riders, left in ((lefts[1::2], step), (lefts[::2], -step)):
            riding = {position for (_, own), positions in found.items() if own in riders for position in positions}
            wanted = data_bits(layout)
            before = {position - left * (position in riding): wire for position, wire in wanted.items()}
            if len(before) < len(wanted) or not all(0 <= position < WORD for position in before):
                continue
            mask = sum(1 << position for position in riding)
            source = self(placed(before))
            yield self._blend(self.words.shift(source, left), mask, source)
            gaps = {position if position in riding else position - left for position in wanted}
            if not gaps & set(before):
                source = self(placed(dict.fromkeys(gaps, 0) | before))
                yield self._or_shifted(source, left, source)

    def _blend(self, word: Word, mask: int, other: Word) -> Node:
        return self.words.node("blend", word, Const(mask), other, Const(~mask & ones(WORD)))

    def _or_shifted(self, word: Word, left: int, other: Word) -> Node:
        if left > 0:
            return self.words.node("lshl_or", word, Const(left), other)
        return self.words.node("ori", self.words.shift(word, left), other)

    def _merge(self, layout: Layout, plainest: bool) -> Iterator[Node]:
        """Build two parts, and put them together."""
        found = strands(layout)
        if len(found) < 2 or not all(wire <= 0 or (wire > 1 and not wire & 1) for wire in layout):
            return
        in_order = list(found.values())
        parts = [_second_half(in_order)]
        if not plainest:
            by_offset = [[p for (_, left), ps in found.items() if left % 8 == o for p in ps] for o in range(8)]
            by_offset = [positions for positions in by_offset if positions]
            if len(found) > _MANY_STRANDS and len(by_offset) > 1:
                parts = []
            if len(by_offset) > 1:
                parts.append(_second_half(by_offset))
            if len(found) <= _MANY_STRANDS and not self.target.byte_permute:
                parts.append(in_order[-1])
        for part in dict.fromkeys(frozenset(positions) for positions in parts):
            yield from self.join(layout, part, plainest)

    def join(self, layout: Layout, part: frozenset[int], plainest: bool = False) -> Iterator[Node]:
        """The layout from the positions in `part`, and from all the others."""
        node, rest = self.words.node, frozenset(data_bits(layout)) - part

        only = partial(parted, layout)

        def mask(positions: frozenset[int]) -> int:
            return sum(1 << position for position in positions)

        if is_bare(layout):
            yield self._blend(self(only(part, False)), mask(part), self(only(rest, False)))
        # Against a blend of one instruction, clearing the parts first can pay only where they are simple.
        if plainest or (is_bare(layout) and self.words.blends and len(strands(layout)) > 2):
            return
        yield node("ori", self(only(part, True)), self(only(rest, True)))
        for mine, other in ((part, rest), (rest, part)):
            yield node("and_or", self(only(mine, False)), Const(mask(mine)), self(only(other, True)))
            if min(mine) > 0 and self.target.fused("lshl_or", 0):
                yield self._or_shifted(self(moved(only(mine, True), -min(mine))), min(mine), self(only(other, True)))
