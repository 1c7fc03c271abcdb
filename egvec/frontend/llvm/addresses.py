"""What a `getelementptr` adds to its base, and what its flags say of its indices."""

import re
from typing import NamedTuple

from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.module import NAME, Statement, split_list
from egvec.frontend.llvm.promises import Interval

_ADDRESS_BITS = 64  # Where an address has fewer, the flags say still more.


class Variable(NamedTuple):
    """An index that is not a constant."""

    scale: int  # In bytes, or 0 where that depends on the data layout.
    ranges: list[list[Interval]]  # Outside them the address is poison.


class Step(NamedTuple):
    base: str
    offset: int | None  # In bytes. None where it is negative, or depends on the data layout.
    variables: list[Variable]


def step_of(statement: Statement, layout: str) -> Step | None:
    """None unless it is from a pointer in a register, by scalar indices, in a usual layout."""
    flags, rest = re.findall(r"getelementptr ((?:(?:inbounds|nusw|nuw) )*)(.*)", statement.code)[0]
    type, pointer, *indices = split_list(rest)
    if not (base := re.fullmatch(rf"ptr(?: addrspace\((\d+)\))? (%{NAME})", pointer)):
        return None
    if not _is_usual(layout, base[1] or "0"):
        return None
    offset: int | None = 0
    variables = []
    for text in indices:
        if not (index := re.fullmatch(rf"(i\d+) (?:(%{NAME})|(-?\d+))", text)) or not plain_type(index[1]):
            return None
        scale, constant = _size(type), int(index[3] or 0)
        if index[2]:
            variables.append(Variable(scale, _ranges(flags.split(), scale, int(index[1][1:]))))
        elif offset is not None and constant:
            offset = offset + constant * scale if constant * scale > 0 else None
        array = re.fullmatch(r"\[\d+ x (.*)\]", type)
        type = array[1] if array else ""
    return Step(base[2], offset, variables)


def _is_usual(layout: str, space: str) -> bool:
    """Whether offsets have 32 to 64 bits, and no number whose size is a power of two is padded."""
    for kind, *numbers in (
        re.split(r"(?<=^[a-z])|:", each) for each in layout.split("-") if re.match(r"[pifv]\d*:", each)
    ):
        if kind == "p" and (numbers[0] or "0") == space:
            if not 32 <= int(numbers[4] if numbers[4:] else numbers[1]) <= _ADDRESS_BITS:
                return False
        elif kind != "p" and int(numbers[0]).bit_count() == 1 and int(numbers[1]) > int(numbers[0]) >= 8:
            return False
    return True


def _size(type: str) -> int:
    """Of a number whose size is a power of two, or of an array of those. Else 0."""
    if array := re.fullmatch(r"\[(\d+) x (.*)\]", type):
        return int(array[1]) * _size(array[2])
    plain = plain_type(type)
    return plain.bits // 8 if plain and plain.bits.bit_count() == 1 else 0


def _ranges(flags: list[str], scale: int, width: int) -> list[list[Interval]]:
    """The index times its scale may not wrap: as a signed number under `nusw`, and as an unsigned one under `nuw`."""
    is_signed, is_unsigned, half = "inbounds" in flags or "nusw" in flags, "nuw" in flags, 1 << width - 1
    if not scale or not (is_signed or (is_unsigned and scale > 1)):
        return []
    end = min(half, -(-(1 << _ADDRESS_BITS - is_signed) // scale))
    if is_unsigned:
        return [[(0, end)]]
    return [[(2 * half - end, end)]] if end < half else []
