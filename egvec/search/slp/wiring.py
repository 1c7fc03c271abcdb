"""The tactic for lanes that are bits of the inputs, or constants."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

from egvec.ir.wires import Wires
from egvec.search.slp import scalars
from egvec.search.slp.fields import Run
from egvec.search.slp.packer import Lanes, Packer, low_bits, present
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import INPUT_BITS, Scalar, wiring


@lru_cache(maxsize=1 << 14)
def _runs(wires: Wires, wanted: int) -> tuple[list[Run], int]:
    """With the bits to flip afterwards: those that are inverted, and the constant ones."""
    runs, flipped = list[Run](), 0
    for place, wire in enumerate(wires):
        if wanted >> place & 1:
            flipped |= (wire & 1) << place
            input, start = divmod((wire >> 1) - INPUT_BITS, INPUT_BITS)
            last = runs[-1] if runs else None
            if last and (input, start, place) == (last.origin, last.start + last.length, last.place + last.length):
                runs[-1] = Run(input, last.start, last.place, last.length + 1)
            elif wire > 1:
                runs.append(Run(input, start, place, 1))
    return runs, flipped


def is_wiring(lanes: Lanes) -> bool:
    return all(wiring(lane, 1) for lane in lanes if lane)


def wired(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    if not is_wiring(lanes):
        return
    signed = [
        lane
        for lane in present(lanes)
        if lane.kind != "const" and _length(lane) < wanted.bit_length() and _is_signed(lane)
    ]
    if signed:
        yield from _with_signs(packer, lanes, width, wanted)
        return
    if all(lane.kind == "const" for lane in present(lanes)):
        yield packer.constants([lane and lane.data for lane in lanes], width)
        return
    found = []
    for own in packer.by_register(lanes, width):
        columns, flipped, counted = [], 0, 0
        for at, lane in zip(range(0, packer.registers.bits, width), own):
            if lane:
                runs, flips = _runs(wiring(lane, width), wanted)
                columns.append([Run(origin, start, place + at, length) for origin, start, place, length in runs])
                flipped, counted = flipped | flips << at, counted | wanted << at
        register = packer.placer.placed([list(filter(None, layer)) for layer in zip_longest(*columns)], counted)
        found.append(packer.registers.logic("xori", register, flipped) if flipped else register)
    yield tuple(found)


def _field_of(lane: Scalar) -> Scalar:
    return lane.args[0] if lane.args else lane


def _is_signed(lane: Scalar) -> bool:
    return lane.kind != "const" and _field_of(lane).low < 0


def _length(lane: Scalar) -> int:
    """Up to and with its sign bit, if it has one."""
    return _field_of(lane).width if lane.kind == "wrap" else lane.width


def _with_signs(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    """A sign is extended by a shift from the top of the lane, or by flipping it and taking it off."""
    if any(lane.kind == "wrap" and lane.data[0] < wanted.bit_length() for lane in present(lanes)):
        return
    registers = packer.registers
    lengths = [min(width, _length(lane) + (not _is_signed(lane) and lane.low >= 0)) if lane else 0 for lane in lanes]
    lengths = [length or max(lengths) for length in lengths]
    own = [lane and wiring(lane, length) for lane, length in zip(lanes, lengths)]
    at_top = [scalars.field((0,) * (width - len(wires)) + wires) if wires else None for wires in own]
    if found := packer.vector(at_top, width, -1 << width - max(lengths)):
        amounts = packer.by_register([width - length for length in lengths], width)
        yield tuple(registers.shifted("shrsi", width, *each) for each in zip(found, amounts))
    biased = [scalars.field((*wires[:-1], wires[-1] ^ 1)) if wires else None for wires in own]
    if max(lengths) < 8 and (found := packer.vector(biased, width, low_bits(wanted))):
        biases = packer.constants([1 << length - 1 for length in lengths], width)
        yield tuple(registers.plain("subi", width, *each) for each in zip(found, biases))
