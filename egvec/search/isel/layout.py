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
remembered = lru_cache(maxsize=1 << 13)  # The forms of one island, and its words, ask for the same layouts.


def padded(wires: Iterable[int], filler: int = ANY) -> Layout:
    wires = tuple(wires)
    return wires + (filler,) * (WORD - len(wires))


def placed(bits: Mapping[int, int]) -> Layout:
    return tuple(bits.get(position, ANY) for position in range(WORD))


def only(layout: Layout, positions: Collection[int]) -> Layout:
    return tuple(wire if position in positions else ANY for position, wire in enumerate(layout))


@remembered
def data_bits(layout: Layout) -> dict[int, int]:
    return {position: wire for position, wire in enumerate(layout) if wire > 1}


@remembered
def data_mask(layout: Layout) -> int:
    return mask_of(wire > 1 for wire in layout)


@remembered
def ones_mask(layout: Layout) -> int:
    return mask_of(wire == 1 for wire in layout)


@remembered
def is_bare(layout: Layout) -> bool:
    """Whether it asks for no constant and no inverted bit."""
    return all(wire == ANY or (wire > 1 and not wire & 1) for wire in layout)


@remembered
def parted(layout: Layout, positions: frozenset[int], clean: bool) -> Layout:
    """With only those positions. With `clean`, the other bits that matter are zeros."""
    return tuple([w if p in positions else 0 if clean and w != ANY else ANY for p, w in enumerate(layout)])


@remembered
def as_one_shift(layout: Layout) -> tuple[int, int] | None:
    """The register and the distance to the left, if one shift gives all of it."""
    (register, left), *others = strands(layout)
    wires = register_wires(register)
    shifted = ((0,) * left + wires)[:WORD] if left > 0 else wires[-left:] + (0,) * -left
    return (register, left) if not others and all(want in (ANY, have) for want, have in zip(layout, shifted)) else None


def moved(layout: Layout, left: int) -> Layout:
    return ((ANY,) * left + layout)[:WORD] if left > 0 else padded(layout[-left:])


def register_wires(eclass: int) -> Wires:
    """In routing, each class that holds a word is a cell."""
    return outputs_of(eclass + 1, WORD)


def register_of(wire: int) -> int:
    return cell_of(wire) - 1


@remembered
def strands(layout: Layout) -> dict[tuple[int, int], list[int]]:
    """The positions that one shift of one register fills, by register and by distance to the left."""
    found = defaultdict(list)
    for position, wire in data_bits(layout).items():
        register, bit = _place_of(wire)
        found[register, position - bit].append(position)
    return dict(found)


@remembered
def _place_of(wire: int) -> tuple[int, int]:
    return register_of(wire), bit_of(wire)
