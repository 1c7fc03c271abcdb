"""Loads and stores, which touch just the bytes that the IR's do, at any alignment and whatever type the memory has."""

from collections.abc import Iterator

from egvec.target.simd import CHUNK
from egvec.tools.cpp.cpu.isa import Isa, Register
from egvec.tools.cpp.cpu.values import Layout, Value, c_type
from egvec.tools.cpp.pure import LeftOut


def _place(type: str, pointer: str, offset: int = 0) -> str:
    return f"*({type}_anywhere *)" + (f"({pointer} + {offset})" if offset else pointer)


def _pieces(size: int) -> Iterator[tuple[int, int]]:
    """The offset and the size of each access that up to 8 bytes take."""
    return ((size & -2 * piece, piece) for piece in (8, 4, 2, 1) if size & piece)


def _spans(layout: Layout) -> Iterator[tuple[int, int]]:
    """The offset and the size of what each register holds."""
    if layout.type.element.width % 8 or (layout.bits and not layout.is_exact):
        raise LeftOut(f"it keeps {layout.type.element} in memory")
    size = layout.type.element.width // 8
    return ((span.start * size, len(span) * size) for span in layout.spans)


def loaded(isa: Isa, pointer: str, layout: Layout) -> Value:
    def word(offset: int, size: int) -> str:
        parts = (
            f"(egvec_u64){_place(c_type('u', 8 * n), pointer, offset + at)} << {8 * at}" for at, n in _pieces(size)
        )
        return f"({' | '.join(parts).replace(' << 0', '') or 0})"

    def register(offset: int, size: int, bits: int) -> Register:
        if 8 * size == bits:
            return Register(_place(c_type(layout.kind, layout.width, bits), pointer, offset), bits)
        if bits == CHUNK:
            return Register(
                f"((egvec_u64x2){{{word(offset, min(8, size))}, {word(offset + 8, max(0, size - 8))}}})", bits
            )
        half = bits // 16
        high = register(offset + half, size - half, bits // 2) if size > half else None
        return Register(isa.joined(register(offset, min(size, half), bits // 2), high), bits)

    if layout.bits:
        return layout.holding(register(*span, layout.bits).text for span in _spans(layout))
    [span] = _spans(layout)
    return layout.of_lanes([_place(layout.c_type, pointer)]) if layout.is_exact else layout.holding([word(*span)])


def stores(isa: Isa, pointer: str, value: Value) -> Iterator[str]:
    def word(x: str, offset: int, size: int) -> Iterator[str]:
        for at, piece in _pieces(size):
            type = c_type("u", 8 * piece)
            yield f"{_place(type, pointer, offset + at)} = ({type})({x} >> {8 * at});"

    def register(x: Register, offset: int, size: int) -> Iterator[str]:
        if 8 * size == x.bits:
            type = c_type(layout.kind, layout.width, x.bits)
            yield f"{_place(type, pointer, offset)} = ({type}){x.text};"
            return
        half = x.bits // 16
        for number in range(-(-size // half)):
            span = offset + number * half, min(half, size - number * half)
            if x.bits == CHUNK:
                yield from word(f"((egvec_u64x2){x.text})[{number}]", *span)
            else:
                yield from register(Register(isa.part(x, number, x.bits // 2), x.bits // 2), *span)

    layout = value.layout
    for part, span in zip(value.parts, _spans(layout)):
        if layout.bits:
            yield from register(Register(part, layout.bits), *span)
        else:
            yield from [f"{_place(layout.c_type, pointer)} = {part};"] if layout.is_exact else word(part, *span)
