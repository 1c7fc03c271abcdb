"""LLVM's types and constants, to and from egvec's."""

import re
import struct
from contextlib import suppress
from functools import cache

from egvec.frontend.dialects.constants import signed
from egvec.frontend.dialects.llvm_names import FLOATS
from egvec.frontend.llvm.module import split_list
from egvec.frontend.llvm.spelling import constants_for_llvm_22, float_constant
from egvec.ir.terms import Term, lanes_of
from egvec.ir.types import MAX_LANES, Element, Type, parse_type

PLAIN_TYPE = r"(?:i\d+|half|b?float|double|<\d+ x (?:i\d+|half|b?float|double)>)"
PLAIN_CONSTANT = r"[-+\w.]+|splat \([^()]*\)|<[^<>%@]*>"  # With no address or expression in it.
_FORMATS = {"f16": "e", "f32": "f", "f64": "d"}  # Those of `struct`.


@cache
def plain_type(text: str) -> Type | None:
    """A number or a vector of numbers, if it is one that egvec has."""
    if not re.fullmatch(PLAIN_TYPE, text):
        return None
    lanes, _, element = text.strip("<>").rpartition(" x ")
    element = FLOATS.get(element, element)
    if int(lanes or 1) > MAX_LANES:
        return None
    return parse_type(f"vector<{lanes}x{element}>" if lanes else element)


def spelled_type(type: Type) -> str:
    element = next((theirs for theirs, ours in FLOATS.items() if ours == type.element.name), type.element.name)
    return element if type.shape is None else f"<{type.lanes} x {element}>"


def spelled_constant(term: Term, type: Type) -> str:
    """Of a constant or poison."""
    element, width = spelled_type(Type(type.element)), type.element.width

    def number(bits: int) -> str:
        if type.element.is_float:
            return float_constant(bits, element)
        return str(signed(bits, width)) if width > 1 else str(bool(bits)).lower()

    if term.kind == "poison":
        return "poison"
    lanes = list(map(number, lanes_of(term, width)))
    if type.shape is None:
        return lanes[0]
    if len(set(lanes)) == 1:
        return f"splat ({element} {lanes[0]})" if term.data else "zeroinitializer"
    return "<" + ", ".join(f"{element} {lane}" for lane in lanes) + ">"


def constant_lanes(text: str, type: Type) -> list[int | None] | None:
    """The bits of each lane, with None for poison. None for the whole if it is anything else, such as an address."""
    if text == "zeroinitializer":
        return [0] * type.lanes
    if splat := re.fullmatch(r"splat \((.*)\)", text):
        items = [splat[1]] * type.lanes
    else:
        items = split_list(text[1:-1]) if text.startswith("<") else [f"{spelled_type(Type(type.element))} {text}"]
    with suppress(ValueError, OverflowError):
        numbers = [constants_for_llvm_22(item).partition(" ")[2] for item in items]
        return [None if number == "poison" else _bits(number, type.element) for number in numbers]
    return None


def _bits(text: str, element: Element) -> int:
    if not element.is_float:
        return int({"true": "1", "false": "0"}.get(text, text)) % (1 << element.width)
    if text.startswith(("0xH", "0xR")):
        return int(text[3:], 16)
    if not text.startswith("0x"):
        raise ValueError(text)
    # Any other float is written as the double with its value.
    double = int(text, 16)
    [value] = struct.unpack("<d", double.to_bytes(8, "little"))
    if str(element) == "f64":
        return double
    if str(element) == "f32" and value != value:  # A conversion might change a NaN's payload.
        return double >> 63 << 31 | 0xFF << 23 | double >> 29 & 0x7FFFFF
    if str(element) not in _FORMATS or value != value:
        raise ValueError(text)
    return int.from_bytes(struct.pack(f"<{_FORMATS[str(element)]}", value), "little")
