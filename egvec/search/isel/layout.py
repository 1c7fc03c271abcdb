"""A layout says what each bit of a word should hold: 0, 1, a wire, or anything."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from egvec.ir.circuit import bit_of, cell_of, outputs_of
from egvec.ir.types import WORD
from egvec.ir.wires import Wires, mask_of

Layout = Wires
ANY = -1


def padded(wires: Iterable[int], filler: int = ANY) -> Layout:
    wires = tuple(wires)
    return wires + (filler,) * (WORD - len(wires))


def placed(bits: Mapping[int, int]) -> Layout:
    return tuple(bits.get(position, ANY) for position in range(WORD))


def only(layout: Layout, positions: Collection[int]) -> Layout:
    return tuple(wire if position in positions else ANY for position, wire in enumerate(layout))


@lru_cache(maxsize=1 << 8)
def data_bits(layout: Layout) -> dict[int, int]:
    return {position: wire for position, wire in enumerate(layout) if wire > 1}


@lru_cache(maxsize=1 << 8)
def data_mask(layout: Layout) -> int:
    return mask_of(wire > 1 for wire in layout)


def ones_mask(layout: Layout) -> int:
    return mask_of(wire == 1 for wire in layout)


@lru_cache(maxsize=1 << 8)
def is_bare(layout: Layout) -> bool:
    """Whether it asks for no constant and no inverted bit."""
    return all(wire == ANY or (wire > 1 and not wire & 1) for wire in layout)


def moved(layout: Layout, left: int) -> Layout:
    return ((ANY,) * left + layout)[:WORD] if left > 0 else padded(layout[-left:])


def register_wires(eclass: int) -> Wires:
    """In routing, each class that holds a word is a cell."""
    return outputs_of(eclass + 1, WORD)


def register_of(wire: int) -> int:
    return cell_of(wire) - 1


@lru_cache(maxsize=1 << 8)
def strands(layout: Layout) -> dict[tuple[int, int], list[int]]:
    """The positions that one shift of one register fills, by register and by distance to the left."""
    found = defaultdict(list)
    for position, wire in enumerate(layout):
        if wire > 1:
            found[register_of(wire), position - bit_of(wire)].append(position)
    return dict(found)
