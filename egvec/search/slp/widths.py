"""The tactics that compute lanes at another width, and then widen or narrow them.

Widening fills several registers from one, and narrowing the reverse. Which lanes go to which is free, and is chosen by
what the moves cost there and further down: an unpack and a pack, for one, undo each other's order.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from egvec.ir.ops import op_on
from egvec.ir.types import integer, ones
from egvec.search.slp import scalars
from egvec.search.slp.fields import Run
from egvec.search.slp.lanewise import are_unlike, each, kind_of
from egvec.search.slp.moves import ZERO, Byte
from egvec.search.slp.packer import WIDTHS, Lanes, Packer, mapped, operands, present, signedness
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import Scalar, addends
from egvec.search.slp.tables import as_table, has_one_table
from egvec.search.slp.wiring import is_wiring
from egvec.target.simd import CHUNK

Order = list[int]  # For each narrow lane, its wide lane.
_MOST_CHANNELS = 4


def orders(packer: Packer, lanes: int, narrow: int, wide: int) -> list[Order]:
    """Side by side; chunk by chunk, as unpacks and packs have it; and by turns, as shifts and masks do."""
    count, chunk, ratio = packer.count(wide), CHUNK // wide, wide // narrow
    own = [
        list(range(count * ratio)),
        [
            register * count + start + lane
            for start in range(0, count, chunk)
            for register in range(ratio)
            for lane in range(chunk)
        ],
        [register * count + lane for lane in range(count) for register in range(ratio)],
    ]
    return [[first + lane for first in range(0, lanes, count * ratio) for lane in order] for order in own]


def _by_channels(lanes: Lanes, count: int) -> Order | None:
    """Where the channels of pixels are computed in different ways, this gives each register just one of them."""
    shapes = [lane and lane.shape for lane in lanes]
    channels = next((each for each in range(2, _MOST_CHANNELS + 1) if shapes[each:] == shapes[:-each]), 0)
    if not (channels and are_unlike(lanes)) or len(lanes) % (channels * count):
        return None
    pixels = (divmod(at, channels) for at in range(len(lanes)))
    return [(pixel // count * channels + channel) * count + pixel % count for pixel, channel in pixels]


def _inverse(order: Order) -> Order:
    return sorted(range(len(order)), key=order.__getitem__)


def _taken(lanes: Lanes, order: Order) -> Lanes:
    return tuple([lanes[at] if at < len(lanes) else None for at in order])


def _breaks(lanes: Lanes) -> int:
    """How often a lane does not lie as far on in memory as is usual among them."""
    steps = Counter(b.place - a.place for a, b in pairwise(lanes) if a and b)
    return steps.total() - max(steps.values(), default=0)


def _promising(lanes: Lanes, found: Sequence[Order], wide: int, narrows: bool = False) -> list[tuple[Order, Lanes]]:
    """With the lanes in each order. It must not scatter them more than moving whole chunks would."""
    most = max(_breaks(lanes), len(lanes) * wide // CHUNK)
    taken = [
        (order, _taken(lanes, _inverse(order) if narrows else order))
        for number, order in enumerate(found)
        if order not in found[:number]
    ]
    return [each for each in taken if each is taken[0] or _breaks(each[1]) <= most]


def widened(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    is_placed = is_wiring(lanes)
    if is_placed and all(
        lane.kind == "const" or (lane.args[0] if lane.args else lane).low >= 0 for lane in present(lanes)
    ):
        return
    for narrow in (narrow for narrow in WIDTHS if narrow < width):
        is_signed = False if wanted <= ones(narrow) else signedness(lanes, narrow)
        if is_signed is None:
            continue
        tried = _promising(lanes, orders(packer, len(lanes), narrow, width), width)
        for order, own in tried[:1] if is_placed and is_signed else tried:
            if found := packer.at_width(own, narrow, wanted & ones(narrow) | is_signed << narrow - 1):
                sources = [lane and packer.bytes_of(found, at, narrow) for lane, at in zip(lanes, _inverse(order))]
                yield from _extended(packer, sources, narrow, width, is_signed, wanted)
        if found:
            break


def _extended(
    packer: Packer, sources: Sequence[Sequence[Byte] | None], narrow: int, width: int, is_signed: bool, wanted: int
) -> Iterator[Vector | None]:
    registers, size, rest = packer.registers, width // 8, [ZERO] * ((width - narrow) // 8)
    by_register = packer.by_register(sources, width)

    def placed(own: Sequence[Sequence[Byte] | None], at: int, counted: int) -> Vector:
        runs = [Run(each[0][0], 8 * each[0][1], lane * width + at, narrow) for lane, each in enumerate(own) if each]
        bits = sum(counted << lane * width for lane, each in enumerate(own) if each)
        return (packer.placer.placed([runs], bits),)

    if not is_signed:
        yield tuple(placed(own, 0, wanted)[0] for own in by_register)
        return
    amounts = [width - narrow] * packer.count(width)
    tops = (placed(own, width - narrow, ones(narrow) << width - narrow)[0] for own in by_register)
    yield tuple(registers.shifted("shrsi", width, top, amounts) for top in tops)
    flat = [tuple(byte for each in own for byte in ([*each, *rest] if each else [None] * size)) for own in by_register]
    extended = [
        packer.mover.extended(own, narrow // 8, size, "extsi") if any(own) else registers.constant(0) for own in flat
    ]
    yield tuple(filter(None, extended)) if all(extended) else None


def from_halves(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """Where the two halves of a lane are made apart: as the planes of a table, or as the channels of a pixel."""
    half = width // 2
    if half < 8 or is_wiring(lanes) or signedness(lanes, half) is not None or wanted <= ones(half):
        return
    is_tabulated = kind_of(lanes) == "table" or (width < 64 and has_one_table(lanes))
    pairs = [lane and _halves(lane, half, is_tabulated) for lane in lanes]
    if not all(pair for pair, lane in zip(pairs, lanes) if lane):
        return
    for order, _ in _promising(lanes, orders(packer, len(lanes), half, width)[:2], width):
        sources: list[list[Byte | None]] = [[] for _ in lanes]
        for side in (0, 1):
            own = tuple(pair and pair[side] for pair in pairs)
            is_zero = all(lane.low == lane.high == 0 for lane in present(own))
            if not (found := packer.vector(_taken(own, order), half, wanted >> side * half or 1)):
                return
            for bytes, at in zip(sources, _inverse(order)):
                bytes += [ZERO] * (half // 8) if is_zero else packer.bytes_of(found, at, half)
        yield packer.gathered([lane and bytes for lane, bytes in zip(lanes, sources)], width, wanted)


def _halves(x: Scalar, half: int, is_tabulated: bool) -> tuple[Scalar, Scalar] | None:
    terms, rest = addends(x)
    low = scalars.linear([term for term in terms if term[0] & ones(half)], rest & ones(half))
    high = [(factor >> half, y) for factor, y in terms if not factor & ones(half)]
    if not is_tabulated:
        return (low, scalars.linear(high, rest >> half)) if high and low.fits(half, False) else None
    entries, index = as_table(x)
    return scalars.table([entry & ones(half) for entry in entries], index), scalars.table(
        [entry >> half & ones(half) for entry in entries], index
    )


def as_channels(words: Sequence[Scalar], width: int) -> list[Scalar] | None:
    """Their bytes, if each is computed by itself, as in `red << 16 | green << 8 | blue`."""
    found = []
    for terms, rest in map(addends, words):
        own = [[((rest >> at) & 0xFF, scalars.constant(1))] for at in range(0, width, 8)]
        for factor, x in terms:
            byte = min(((factor & -factor).bit_length() - 1) // 8, len(own) - 1)
            own[byte].append((factor >> 8 * byte, x))
        channels = list(map(scalars.linear, own))
        is_apart = all(each.fits(8, False) for each in channels[:-1])
        if not is_apart or sum(not scalars.wiring(each, 1) for each in channels) < 2:
            return None
        found += channels
    return found


def narrowed(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    kind, known = kind_of(lanes), present(lanes)
    if is_wiring(lanes) or kind == "table":
        return
    is_signed = signedness((lane for lane in known if lane.kind != "const"), width)
    if is_signed is not None:  # So that a pack keeps a constant, such as a pixel's alpha.
        lanes = mapped(lambda lane: scalars.wrap(lane, width, is_signed), lanes)
    bare = lanes if is_signed is None else mapped(lambda lane: _unclamped(lane, width, is_signed), lanes)
    if (
        bare == lanes
        and packer.at_width(lanes, width, wanted)
        and not any(_may_gain_wider(packer, lane, width) for lane in known)
    ):
        return
    amounts = {lane.data for lane in known} if kind == "shift" else {0}
    skipped = amounts.pop() if len(amounts) == 1 and min(amounts) % 8 == 0 else 0
    for wide in (wide for wide in WIDTHS if wide > width):
        if wide == 16 and bare != lanes and max(lane.widest for lane in present(bare)) > wide:
            continue  # It would come to that by the same packs.
        has_any = False
        every = orders(packer, len(lanes), width, wide)
        planar = _by_channels(lanes, packer.count(wide))
        for order in [planar] if planar else (order for order, _ in _promising(lanes, every, wide, True)):
            if skipped and skipped + wanted.bit_length() <= wide:
                found = packer.vector(_taken(operands(lanes, 0), _inverse(order)), wide, wanted << skipped)
                yield _truncated(packer, found, lanes, order, skipped // 8, wide, width, wanted)
                has_any |= bool(found)
            own = _taken(bare, _inverse(order))
            may_pack = order in (*every[:2], planar) or bare != lanes
            if may_pack and is_signed is not None and signedness(bare, wide, True) and wide < 64:
                found = packer.at_width(own, wide) if bare == lanes and not planar else packer.vector(own, wide)
                yield _packed(packer, found, lanes, order, wide, width, is_signed)
                has_any |= bool(found)
            if bare == lanes or wide == 64 or not signedness(bare, wide, True):
                found = packer.at_width(_taken(lanes, _inverse(order)), wide, wanted)
                yield _truncated(packer, found, lanes, order, 0, wide, width, wanted)
                has_any |= bool(found)
                if found and is_signed is None and order in every[:2] and wide < 64:
                    masks = packer.constants([ones(width)] * len(found) * packer.count(wide), wide)
                    masked = each(packer, op_on("andi", integer(wide)), found, masks)
                    yield _packed(packer, masked, lanes, order, wide, width, False)
        if has_any and (bare == lanes or wide == 32):
            break


def _may_gain_wider(packer: Packer, x: Scalar, width: int) -> bool:
    """Bytes have no product, and a sum of products or of bytes may be one instruction in wider lanes.

    And where several operands come from wider lanes, it is less work to narrow the result.
    """
    if sum(arg.widest > width for arg in x.args) > 1 and not x.truth and x.kind in ("select", "andi", "ori", "xori"):
        return True
    terms, _ = addends(x)
    multiplies = any(y.kind == "product" or abs(factor).bit_count() > 1 for factor, y in terms)
    if width == 32:
        sums_bytes = len(terms) >= 8 and all(factor == 1 and y.fits(8, False) for factor, y in terms)
        return sums_bytes and any(dot.wide == 64 for dot in packer.registers.simd.dots)
    return multiplies and not x.truth and (width == 8 or len(terms) > 2)


def _truncated(
    packer: Packer, found: Vector | None, lanes: Lanes, order: Order, first: int, wide: int, width: int, wanted: int
) -> Vector | None:
    if not found:
        return None
    return packer.gathered(
        [lane and [*packer.bytes_of(found, at, wide), *[None] * 8][first:] for lane, at in zip(lanes, order)],
        width,
        wanted,
    )


def _packed(
    packer: Packer, found: Vector | None, lanes: Lanes, order: Order, wide: int, width: int, is_signed: bool
) -> Vector | None:
    """All steps but the last are signed, so that they lose nothing that the last would keep."""
    registers, by_chunks = packer.registers, _inverse(orders(packer, len(lanes), width, wide)[1])
    while found and wide > width:
        packs = (
            each
            for each in registers.simd.packs
            if (each.wide, each.is_signed) == (wide, is_signed or wide > 2 * width)
        )
        if not (pack := next((each for each in packs if registers.has(each.name)), None)):
            return None
        found, wide = tuple(registers.instruction(pack.name, *pair) for pair in zip(found[::2], found[1::2])), wide // 2
    return found and packer.gathered(
        [lane and packer.bytes_of(found, by_chunks[at], width) for lane, at in zip(lanes, order)], width
    )


def _unclamped(x: Scalar, width: int, is_signed: bool) -> Scalar:
    """Without the limits that a saturating pack sets anyway."""
    least = -(1 << width - 1) if is_signed else 0
    if x.kind not in ("min", "max") or x.args[1].kind != "const":
        return x
    inner = _unclamped(x.args[0], width, is_signed)
    is_idle = x.args[1].data == (least + ones(width) if x.kind == "min" else least)
    return inner if is_idle else scalars.extremum(x.kind, inner, x.args[1])
