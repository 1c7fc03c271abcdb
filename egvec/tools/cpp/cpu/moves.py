"""Moves of lanes and of bits. Each register of a result is put together from the bytes of others."""

from collections.abc import Sequence
from typing import NamedTuple

from egvec.ir.types import Type, integer
from egvec.target.simd import CHUNK
from egvec.tools.cpp.cpu.isa import Isa, Register, of_bytes, zeros
from egvec.tools.cpp.cpu.scalars import wrapped
from egvec.tools.cpp.cpu.values import Layout, Value, c_type, recast


class Byte(NamedTuple):
    register: Register
    number: int


Picks = Sequence[Byte | None]  # None for a byte that may be anything.


def bytes_in(value: Value) -> list[Byte]:
    bits = value.layout.bits
    registers = [zeros(bits) if value.splat == 0 else Register(part, bits) for part in value.parts]
    return [Byte(register, number) for register in registers for number in range(bits // 8)]


def _registers(picks: Picks) -> list[Register]:
    return list(dict.fromkeys(pick.register for pick in picks if pick))


def gathered(isa: Isa, wanted: Picks, bits: int) -> Register:
    """A register that starts with those bytes, which are all of registers of one size."""
    picks = [*wanted, *[None] * (bits // 8 - len(wanted))]
    sources = _registers(picks)
    if not (others := [each for each in sources if each != zeros(each.bits)]):
        return zeros(bits)
    if sources[0].bits != bits:
        return Register((_from_smaller if sources[0].bits < bits else _from_larger)(isa, picks, bits), bits)
    if len(sources) == 2 and len(others) == 1:
        kept = [pick.number if pick and pick.register in others else None for pick in picks]
        if all(at in (None, place) for place, at in enumerate(kept)):
            ones = of_bytes([0 if at is None else 255 for at in kept])
            return Register(f"(({c_type('u', 8, bits)}){others[0].text} & {ones})", bits)
        return Register(isa.shuffle_or_zero(others[0], kept), bits)
    if len(sources) > 2:
        two = gathered(isa, [pick if pick and pick.register in sources[:2] else None for pick in picks], bits)
        picks = [Byte(two, at) if pick and pick.register in sources[:2] else pick for at, pick in enumerate(picks)]
        return gathered(isa, picks, bits)
    mask = [pick and sources.index(pick.register) * len(picks) + pick.number for pick in picks]
    if all(at in (None, place) for place, at in enumerate(mask)):
        return sources[0]
    return Register(isa.shuffle(sources[0], sources[-1], mask), bits)


def _from_smaller(isa: Isa, picks: Picks, bits: int) -> str:
    half = len(picks) // 2
    if not any(picks[half:]):
        return isa.joined(gathered(isa, picks[:half], bits // 2), None)
    for size in (_registers(picks)[0].bits // 8, half):
        columns = [set(filter(None, picks[at::size])) for at in range(size)]
        if all(len(column) <= 1 for column in columns):
            return isa.repeated(gathered(isa, [min(column, default=None) for column in columns], 8 * size), bits)
    return isa.joined(gathered(isa, picks[:half], bits // 2), gathered(isa, picks[half:], bits // 2))


def _from_larger(isa: Isa, picks: Picks, bits: int) -> str:
    def in_part(pick: Byte) -> Byte:
        part, number = divmod(pick.number, len(picks))
        is_zero = pick.register == zeros(pick.register.bits)
        return Byte(zeros(bits) if is_zero else Register(isa.part(pick.register, part, bits), bits), number)

    of_parts = [pick and in_part(pick) for pick in picks]
    if len(_registers(of_parts)) <= 2:
        return gathered(isa, of_parts, bits).text
    return isa.part(gathered(isa, picks, _registers(picks)[0].bits), 0, bits)


def _of_bytes(isa: Isa, picks: Picks, layout: Layout) -> Value:
    size = layout.bits // 8
    return layout.holding(gathered(isa, picks[at : at + size], layout.bits).text for at in range(0, len(picks), size))


def shuffled(isa: Isa, operands: Sequence[Value], mask: Sequence[int], result: Layout) -> Value:
    size, lanes = result.width // 8, operands[0].type.lanes
    row = [byte for each in operands for byte in bytes_in(resized(isa, each, result.width))[: lanes * size]]
    return _of_bytes(isa, [row[lane * size + at] if lane >= 0 else None for lane in mask for at in range(size)], result)


def resized(isa: Isa, value: Value, width: int, sign: str = "s") -> Value:
    """Its lanes cut or extended to that width. A mask stays one. The sign "f" makes floats of halves."""
    old, lanes = value.layout, value.type.lanes
    if old.width == width:
        return value
    new = old._replace(width=width, type=value.type if old.is_mask else Type(integer(width), (lanes,)))
    if old.is_mask and value.constant:
        return new.constant(value.constant)
    row, size = bytes_in(value), old.width // 8
    if width < old.width:
        return _of_bytes(isa, [row[lane * size + at] for lane in range(lanes) for at in range(width // 8)], new)
    if width > old.width * isa.most_widening:
        return resized(isa, resized(isa, value, width // 2, sign), width, sign)

    def extended(span: range) -> str:
        picks = row[span.start * size : span.stop * size]
        is_high = isa.extends_high_half and picks[0].number == CHUNK // 16
        source = picks[0].register if is_high else gathered(isa, picks, max(CHUNK, new.bits * old.width // width))
        return isa.extended(source.text, sign, old.width, width, new.bits, is_high)

    return new.holding(map(extended, new.spans))


def bitcast(value: Value, result: Layout) -> Value:
    old, bits = value.layout, value.type.bits
    if old.is_exact and result.is_exact:
        if old.bits and result.bits:
            return result.holding(value.parts)
        if result.bits:
            return result.holding([f"({c_type(old.kind, bits, CHUNK)}){{{value.parts[0]}}}"])
        if old.bits:
            return result.of_lanes([f"(({c_type(result.kind, bits, CHUNK)}){value.parts[0]})[0]"])
    narrow, element = value.type.element.width, result.type.element
    lanes = [recast(lane, narrow, old.kind, "u") for lane in value.lanes]

    def field(start: int) -> str:
        places = {lane: lane * narrow - start for lane in range(start // narrow, -(-(start + element.width) // narrow))}
        pieces = (f"(egvec_u64){lanes[lane]} {'<<' if at >= 0 else '>>'} {abs(at)}" for lane, at in places.items())
        return recast(wrapped(" | ".join(pieces), element), element.width, "u", result.kind)

    return result.of_lanes([field(start) for start in range(0, bits, element.width)])
