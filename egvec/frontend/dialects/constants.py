"""Constant attributes, to and from their bits."""

import math
import re
from collections.abc import Sequence

from egvec.frontend.dialects.parsed import NotModelled
from egvec.ir.moves import is_splat
from egvec.ir.numbers import from_reals
from egvec.ir.terms import Term, const_lanes, lanes_of, splat
from egvec.ir.types import I1, Element, Type


def read_constant(attribute: str, type: Type) -> Term:
    width = type.element.width
    if blob := re.match(r'dense<"0x(\w*)">', attribute):
        data, size = bytes.fromhex(blob[1]), -(-width // 8)
        return const_lanes([int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)], width)
    found = re.fullmatch(r"(?:dense<([^>]*)>|([\w.+-]+))(?: : .*)?", attribute)
    if not found:
        raise NotModelled("its value is stored elsewhere")
    values = [_read_number(text, type.element) for text in re.findall(r"[\w.+-]+", found[1] or found[2])]
    return splat(values[0], width, type.lanes) if len(values) == 1 else const_lanes(values, width)


def _read_number(text: str, element: Element) -> int:
    if text in ("true", "false"):
        return int(text == "true")
    if element.is_float and not text.startswith("0x"):
        if not element.format.mantissa:  # A power of two, which MLIR prints rounded to a few digits.
            return round(math.log2(float(text))) + element.format.bias
        return int(from_reals(float(text), element)[0])
    return int(text, 0)


def write_constant(term: Term, type: Type) -> str:
    element = type.element
    numbers = [_write_number(value, element) for value in lanes_of(term, element.width)]
    if type.shape is None:
        return numbers[0] if element == I1 else f"{numbers[0]} : {type}"
    return f"dense<{numbers[0] if is_splat(term, element.width) else nested_list(numbers, type.shape)}> : {type}"


def nested_list(items: list[str], shape: Sequence[int]) -> str:
    for size in reversed(shape):
        items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
    return items[0]


def _write_number(value: int, element: Element) -> str:
    if element == I1:
        return "true" if value else "false"
    if element.is_float:
        return f"0x{value:X}"
    return str(signed(value, element.width))


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> width - 1 else bits
