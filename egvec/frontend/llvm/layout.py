"""How a module lays its types out in memory, and the bytes of its constants."""

import re
from typing import NamedTuple

from egvec.frontend.llvm.constants import constant_lanes, plain_type
from egvec.frontend.llvm.module import Module, after_type, split_list

_MAX_CONSTANT = 1 << 20  # Bytes.


class Layout(NamedTuple):
    """In bytes."""

    size: int
    alignment: int
    parts: tuple[tuple[int, str], ...] = ()  # Of a struct: each field's offset and type.
    element: str = ""  # Of an array.


def index_width(module: Module, space: str) -> int:
    """The bits of an offset in that address space."""
    own = _specified(module, "p", int(space)) or _specified(module, "p", 0) or [64]
    return own[3] if own[3:] else own[0]


def _specified(module: Module, letter: str, number: int) -> list[int]:
    found = re.findall(rf"(?:^|-){letter}{number or '0?'}:([\d:]+)", module.layout)
    return list(map(int, found[-1].split(":"))) if found else []


def layout_of(type: str, module: Module) -> Layout | None:
    """None for odd sizes and other address spaces, and where it depends on a data layout that is not given."""
    type = module.types.get(type, type).strip()
    if array := re.fullmatch(r"\[(\d+) x (.*)\]", type):
        inner = layout_of(array[2], module)
        return inner and Layout(int(array[1]) * inner.size, inner.alignment, element=array[2])
    if struct := re.fullmatch(r"(<?)\{(.*)\}>?", type):
        return _struct(split_list(struct[2]), bool(struct[1]), module)
    if type == "ptr" and module.layout:
        size, alignment, *_ = [*_specified(module, "p", 0), 64, 64]
        return Layout(size // 8, min(size, alignment) // 8)
    if not (plain := plain_type(type)) or plain.bits.bit_count() != 1 or plain.element.width < 8:
        return None
    letter = "v" if plain.shape else "f" if plain.element.is_float else "i"
    default = min(plain.bits, 32) if letter == "i" else plain.bits
    bits = (_specified(module, letter, plain.bits) or [default])[0]
    return Layout(plain.bits // 8, bits // 8) if 8 <= bits <= plain.bits else None


def _struct(fields: list[str], is_packed: bool, module: Module) -> Layout | None:
    if not is_packed and (re.search(r"(^|-)a0?:([1-9]\d)", module.layout) or not module.layout):
        return None
    size, alignment, parts = 0, 1, []
    for field in fields:
        if not (own := layout_of(field, module)):
            return None
        needed = 1 if is_packed else own.alignment
        size += -size % needed
        parts.append((size, field))
        size, alignment = size + own.size, max(alignment, needed)
    return Layout(size + -size % alignment, alignment, tuple(parts))


def bytes_of(constant: str, module: Module) -> bytes | None:
    """Of a type and a value. None unless each byte is a known number: padding is not."""
    value = after_type(constant)
    type = constant.removesuffix(value).strip()
    if not (layout := layout_of(type, module)) or layout.size > _MAX_CONSTANT or module.is_big_endian:
        return None
    if plain := plain_type(type):
        lanes = constant_lanes(value, plain) or [None]
        parts = [None if lane is None else lane.to_bytes(plain.element.width // 8, "little") for lane in lanes]
    elif value.startswith('c"'):
        characters = re.findall(rb"\\\\|\\[\da-fA-F]{2}|.", value[2:-1].encode())
        parts = [bytes.fromhex(each[1:].decode()) if len(each) == 3 else each[:1] for each in characters]
    elif value == "zeroinitializer" and layout.element:
        entry = bytes_of(f"{layout.element} {value}", module)
        parts = [entry and entry * (layout.size // len(entry))]
    elif inside := re.fullmatch(r"(?:\[|<?\{)(.*?)(?:\]|\}>?)", value):
        parts = [bytes_of(each, module) for each in split_list(inside[1])]
    else:
        return None
    whole = b"".join(filter(None, parts))
    return whole if len(whole) == layout.size else None
