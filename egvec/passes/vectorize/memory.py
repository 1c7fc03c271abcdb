"""The memory of a trip: what it has written so far, and what it has had to load.

Two places are taken to be apart. Whoever runs the result must see to it that they are, where one is written.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from egvec.analysis.ranges import Known, transfer
from egvec.ir.arith import TABLE
from egvec.ir.kernel import Name
from egvec.ir.ops import is_op
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, concat, const, lanewise, part
from egvec.ir.types import I8, Element, Type, integer
from egvec.ir.vector_loop import Bytes, Pointer, Sources
from egvec.passes.vectorize.indices import Address, Index, Varying


class Refused(Exception):
    """The code cannot be run on symbols. The argument says why, in words that follow "as"."""


class Place(NamedTuple):
    """An address but for its constant."""

    root: Name
    varying: Varying

    @property
    def offset(self) -> Index:
        return Index(self.varying, 0, 64)

    @property
    def pointer(self) -> Pointer:
        return Pointer(self.root, self.offset.term)


class Byte(NamedTuple):
    """Of a value that was stored."""

    value: Value
    number: int


class Arm(NamedTuple):
    """The memory as one way of a branch has left it."""

    written: ChainMap[tuple[Place, int], Byte]
    sure: set[tuple[Place, int, bool]]


class Memory:
    def __init__(self, sources: Sources, most_entries: int) -> None:
        """A constant table with no more entries than that is a function of its index, and is not loaded from."""
        self.sources, self.most_entries = sources, most_entries
        self.written = ChainMap[tuple[Place, int], Byte]()  # With a map for each branch that is being taken.
        self.loads: dict[Term, tuple[Place, int]] = {}
        self.watched = set[tuple[Place, int]]()
        self._sure = [set[tuple[Place, int, bool]]()]  # The bytes that each branch loads, or else stores.
        self._places: dict[Place, None] = {}  # In the order of their first accesses.

    def bytes_touched(self, only_loaded: bool = False) -> dict[Place, set[int]]:
        """Those that are sure to be accessed."""
        found = defaultdict[Place, set[int]](set, {place: set() for place in self._places})
        for place, offset, is_load in self._sure[0]:
            if is_load or not only_loaded:
                found[place].add(offset)
        return {place: offsets for place, offsets in found.items() if offsets}

    def _touch(self, place: Place, offsets: range, is_load: bool) -> None:
        self._places[place] = None
        self._sure[-1].update((place, offset, is_load) for offset in offsets)

    def watch(self, address: Address, size: int) -> None:
        """Those bytes are loaded before the trips, so no trip may change them."""
        place, first = Place(address.root, address.offset.varying), address.offset.constant
        self.watched.update((place, offset) for offset in range(first, first + size))
        self._touch(place, range(first, first + size), True)

    def load(self, address: Address, type: Type) -> Term:
        place, first = Place(address.root, address.offset.varying), address.offset.constant
        offsets = range(first, first + type.bits // 8)
        if (pointee := address.root.pointee) and (entry := self._entry(pointee.contents, address.offset, type)):
            return entry
        self._touch(place, offsets, True)
        known = [self.written.get((place, offset)) for offset in offsets] if any(self.written.maps) else []
        if not any(known):
            return _within(self._loaded(place, first, type), pointee.contents if pointee else b"")
        return concat(
            *(
                part(byte.value.term, 8 * byte.number, 8) if byte else self._loaded(place, offset, Type(I8))
                for offset, byte in zip(offsets, known)
            )
        )

    def _loaded(self, place: Place, offset: int, type: Type) -> Term:
        term = self.sources.term(Bytes(place.pointer, offset, type))
        self.loads[term] = place, offset
        return term

    def _entry(self, contents: bytes, offset: Index, type: Type) -> Term | None:
        size = type.bits // 8
        if not offset.varying:
            found = contents[offset.constant : offset.constant + size] if offset.constant >= 0 else b""
            return const(int.from_bytes(found, "little"), type.bits) if len(found) == size else None
        if [factor for _, factor in offset.varying] != [size] or offset.constant % size or type.shape:
            return None
        index = Index(((offset.varying[0][0], 1),), offset.constant // size, 64)
        if len(contents) // size > self.most_entries and offset.constant >= 0:  # The index may reach only a part.
            index = index._replace(constant=0)
            contents = contents[offset.constant :][: size * (_known(index.term).unsigned.high + 1)]
        if not 1 < len(contents) // size <= self.most_entries:
            return None
        entries = (int.from_bytes(contents[at : at + size], "little") for at in range(0, len(contents), size))
        return looked_up(list(entries), index.term, type.element)

    def store(self, address: Address, value: Value) -> None:
        place, first = Place(address.root, address.offset.varying), address.offset.constant
        for number in range(value.type.bits // 8):
            self.written[place, first + number] = Byte(value, number)
        self._touch(place, range(first, first + value.type.bits // 8), False)

    def enter_branch(self) -> None:
        self.written = self.written.new_child()
        self._sure.append(set())

    def leave_branch(self) -> Arm:
        arm, self.written = self.written, self.written.parents
        return Arm(arm, self._sure.pop())

    def join(self, ways: list[Arm], choose: Callable[[list[Term], Type], Term]) -> None:
        """Stores what either arm has stored. A byte that only one of them writes must have been written before."""
        self._sure[-1] |= set.intersection(*(way.sure for way in ways))
        arms = [way.written for way in ways]
        stores = {
            (place, offset - byte.number, byte.value.type): None
            for arm in arms
            for (place, offset), byte in arm.maps[0].items()
        }
        for place, first, type in stores:
            keys = [(place, offset) for offset in range(first, first + type.bits // 8)]
            if not all(key in arm for arm in arms for key in keys):
                raise Refused("it stores under a condition")
            values = [concat(*(part(arm[key].value.term, 8 * arm[key].number, 8) for key in keys)) for arm in arms]
            self.store(Address(place.root, Index(place.varying, first, 64)), Value(choose(values, type), type))


def _known(term: Term, depth: int = 4) -> Known:
    if term.kind == "const":
        return Known.of_values(term.bits, [term.data])
    if depth and is_op(term, "extui", "extsi", "andi", "shrui", "remui", "minui") and term.lanes == 1:
        return transfer(term.data, *(_known(arg, depth - 1) for arg in term.args))
    return Known.of_bits(term.bits)


def _within(loaded: Term, contents: bytes) -> Term:
    """A byte of a constant has no bit above those that any byte there has."""
    bits = max(contents, default=0xFF).bit_length()
    return concat(part(loaded, 0, bits), const(0, 8 - bits)) if loaded.bits == 8 and 0 < bits < 8 else loaded


def looked_up(entries: list[int], index: Term, element: Element) -> Term:
    """To read past a table is undefined, so the high bits of the index do not count."""
    bits = min((len(entries) - 1).bit_length(), index.bits)
    padded = tuple(entries[at % len(entries)] for at in range(1 << bits))
    return lanewise(Op(TABLE.name, (integer(bits),), integer(element.width), padded), part(index, 0, bits))
