"""The tactics that compute lanes in other places than where they are wanted, and then move them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from egvec.ir.wires import Wires
from egvec.search.slp.lanewise import kind_of
from egvec.search.slp.moves import Byte
from egvec.search.slp.packer import Lanes, Packer, present
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import Scalar
from egvec.search.slp.wiring import is_wiring
from egvec.target.simd import CHUNK

_MOST_CLASSES = 4


def _from_groups(
    packer: Packer, lanes: Lanes, groups: Sequence[Sequence[Scalar | None]], width: int, wanted: int
) -> Vector | None:
    sources: dict[Scalar | None, list[Byte]] = {}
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
    return not wires[0] % 16 and wires == tuple(range(wires[0], wires[-1] + 1, 2)) and len(wires) == width


def once_each(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """Lanes that repeat, such as a block's scale."""
    known = present(lanes)
    if 2 * len(distinct := list(dict.fromkeys(known))) <= len(known) and not _is_plain(lanes, width):
        yield _from_groups(packer, lanes, [distinct], width, wanted)


def in_classes(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """Lanes of a few kinds, such as the channels of pixels, or the low and the high nibbles of bytes."""
    if _is_plain(lanes, width):
        return
    keys: list[Callable[[Scalar], Hashable]] = [
        lambda lane: lane.shape,
        lambda lane: (lane.shape, lane.place % 16, lane.low, lane.high),
    ]
    count, chunk, seen = packer.count(width), CHUNK // width, 1
    for key in keys:
        classes = defaultdict[Hashable, list[int]](list)
        for at, lane in enumerate(lanes):
            if lane:
                classes[key(lane)].append(at)
        is_mixed = any(len({key(lane) for lane in own if lane}) > 1 for own in packer.by_register(lanes, width))
        is_needed = not packer.at_width(lanes, width, wanted) and (key is keys[0] or seen == 1)
        fills = len(classes) <= min(_MOST_CLASSES, len(lanes) // count) and is_mixed
        if len(classes) > seen and (
            is_needed
            or (fills if is_wiring(lanes) or packer.depth == 1 else False)
            or (key is keys[0] and not is_wiring(lanes) and not kind_of(lanes))
        ):
            seen, span = len(classes), count * len(classes)
            orders: list[Callable[[int], object]] = [int, lambda at: (at // span, at % count // chunk, at)]
            for order in orders[: 1 + (fills and count > chunk and seen in (2, 4))]:
                groups = [[lanes[at] for at in sorted(own, key=order)] for own in classes.values()]  # type: ignore[arg-type]
                yield _from_groups(packer, lanes, groups, width, wanted)
