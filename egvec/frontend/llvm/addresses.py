"""What a `getelementptr` adds to its base, and what its flags say of its indices."""

import re
from typing import NamedTuple

from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.layout import index_width, layout_of
from egvec.frontend.llvm.module import NAME, Module, Statement, split_list
from egvec.frontend.llvm.promises import Interval

_ADDRESS_BITS = 64  # Where an address has fewer, the flags say still more.
_BASE = re.compile(
    rf"ptr(?: addrspace\((?P<space>\d+)\))? (?:(?P<local>%{NAME})|"
    rf"(?P<cast>addrspacecast \(ptr addrspace\(\d+\) )?@(?P<symbol>{NAME})(?(cast) to ptr\)))"
)


class Variable(NamedTuple):
    """An index that is not a constant."""

    name: str
    width: int
    scale: int  # In bytes.
    ranges: list[list[Interval]]  # Outside them the address is poison.


class Step(NamedTuple):
    base: str  # A value with its %, or the name of a global.
    offset: int  # In bytes.
    variables: list[Variable]
    width: int
    may_wrap: bool
    goes_back: bool  # Whether a constant index is negative.

    @property
    def is_global(self) -> bool:
        return not self.base.startswith("%")


def step_of(statement: Statement, module: Module) -> Step | None:
    """None unless it is from a value or a global, by scalar indices, through types whose layout is known."""
    flags, rest = re.findall(r"getelementptr ((?:(?:inbounds|nusw|nuw) )*)(.*)", statement.code)[0]
    pointee, pointer, *indices = split_list(rest)
    if not (base := _BASE.fullmatch(pointer)):
        return None
    if not 32 <= (width := index_width(module, base["space"] or "0")) <= _ADDRESS_BITS:
        return None
    parts, variables, outer = [], [], layout_of(f"[0 x {pointee}]", module)
    for text in indices:
        index = re.fullmatch(rf"(i\d+) (?:(%{NAME})|(-?\d+))", text)
        if not (outer and index and (type := plain_type(index[1]))) or not (outer.parts or outer.element):
            return None
        half = 1 << type.bits - 1
        constant = (int(index[3] or 0) + half) % (2 * half) - half
        start, part = outer.parts[constant] if outer.parts else (0, outer.element)
        inner = layout_of(part, module)
        assert inner
        if index[2]:
            variables.append(Variable(index[2], type.bits, inner.size, _ranges(flags.split(), inner.size, type.bits)))
        parts.append(start if outer.parts else constant * inner.size)
        outer = inner
    return Step(base["local"] or base["symbol"], sum(parts), variables, width, not flags, min(parts, default=0) < 0)


def _ranges(flags: list[str], scale: int, width: int) -> list[list[Interval]]:
    """The index times its scale may not wrap: as a signed number under `nusw`, and as an unsigned one under `nuw`."""
    is_signed, is_unsigned, half = "inbounds" in flags or "nusw" in flags, "nuw" in flags, 1 << width - 1
    if not scale or not (is_signed or (is_unsigned and scale > 1)):
        return []
    end = min(half, -(-(1 << _ADDRESS_BITS - is_signed) // scale))
    if is_unsigned:
        return [[(0, end)]]
    return [[(2 * half - end, end)]] if end < half else []
