"""The tactics that compute lanes in other places than where they are wanted, and then move them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from egvec.ir.wires import Wires
from egvec.search.slp.lanewise import kind_of
from egvec.search.slp.moves import Byte
from egvec.search.slp.packer import Lanes, Packer, present
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import PER_BYTE, Scalar
from egvec.search.slp.wiring import is_wiring
from egvec.target.simd import CHUNK

_MOST_CLASSES = 4


def _from_groups(
    packer: Packer, lanes: Lanes, groups: Sequence[Sequence[Scalar | None]], width: int, wanted: int
) -> Vector | None:
    sources: dict[Scalar | None, Sequence[Byte]] = {}
    for group in groups:
        if not (found := packer.vector(group, width, wanted)):
            return None
        sources |= {lane: packer.bytes_of(found, at, width) for at, lane in enumerate(group) if lane}
    return packer.gathered([sources.get(lane) for lane in lanes], width, wanted)


def _is_plain(lanes: Lanes, width: int) -> bool:
    """Whether a move from memory is all that they need."""
    return all(
        lane.kind == "const" or (lane.kind == "field" and _is_whole(lane.data[0], width)) for lane in present(lanes)
    )


def _is_whole(wires: Wires, width: int) -> bool:
    return not wires[0] % PER_BYTE and wires == tuple(range(wires[0], wires[0] + 2 * width, 2))


def once_each(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """Lanes that repeat, such as a block's scale."""
    known = present(lanes)
    if 2 * len(distinct := list(dict.fromkeys(known))) <= len(known) and not _is_plain(lanes, width):
        yield _from_groups(packer, lanes, [distinct], width, wanted)


def in_classes(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """Lanes of a few kinds, such as the channels of pixels, or the low and the high nibbles of bytes."""
    if _is_plain(lanes, width):
        return
    count, tried = packer.count(width), 1  # The most classes that have been tried.
    for key in (_shape, _shape_and_place):
        classes = defaultdict[Hashable, list[int]](list)
        for at, lane in enumerate(lanes):
            if lane:
                classes[key(lane)].append(at)
        if len(classes) <= tried:
            continue
        is_mixed = any(len(set(map(key, filter(None, own)))) > 1 for own in packer.by_register(lanes, width))
        fills_registers = is_mixed and len(classes) <= min(_MOST_CLASSES, len(lanes) // count)
        is_needed = tried == 1 and not packer.at_width(lanes, width, wanted)
        may_gain = fills_registers and (is_wiring(lanes) or packer.depth == 1)
        if is_needed or may_gain or (key is _shape and not is_wiring(lanes) and not kind_of(lanes)):
            tried, orders = len(classes), [list(classes.values())]
            if fills_registers and packer.registers.bits > CHUNK and tried in (2, 4):
                orders.append([_by_chunks(own, count, CHUNK // width, tried) for own in classes.values()])
            for groups in orders:
                yield _from_groups(packer, lanes, [[lanes[at] for at in own] for own in groups], width, wanted)


def _shape(lane: Scalar) -> Hashable:
    return lane.shape


def _shape_and_place(lane: Scalar) -> Hashable:
    return lane.shape, lane.place % PER_BYTE, lane.low, lane.high


def _by_chunks(places: list[int], count: int, chunk: int, classes: int) -> list[int]:
    """In the order from which unpacks, which stay within chunks, bring them to those places."""
    return sorted(places, key=lambda at: (at // (count * classes), at % count // chunk, at))
