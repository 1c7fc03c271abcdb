"""How the values of LLVM IR are held in C.

An integer is unsigned, in the next size that C has, with zeros above it. A vector is cut into registers of at least
128 bits, as GCC takes any other size through memory. The lanes past its end hold anything. In a vector, a lane of `i1`
is all ones or all zeros, and is as wide as what was compared.
"""

import math
import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from egvec.ir.types import F32, F64, I1, Element, Type, ones
from egvec.target.simd import CHUNK
from egvec.tools.cpp.pure import LeftOut

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_TYPE = re.compile(r"\begvec_([usf])(\d+)(?:x(\d+))?(_anywhere)?\b")


def c_type(kind: str, width: int, bits: int = 0) -> str:
    """`kind` is u, s or f. With `bits`, it is a vector of that size."""
    return f"egvec_{kind}{width}" + (f"x{bits // width}" if bits else "")


def typedefs_for(text: str, half: str) -> list[str]:
    """One that ends in `_anywhere` may lie at any address, and on memory of any type."""
    lines = set[str]()
    for found in _TYPE.finditer(text):
        kind, width, lanes = found[1], int(found[2]), int(found[3] or 0)
        base = {16: half, 32: "float", 64: "double"}[width] if kind == "f" else _INTEGERS[width]
        sign = {"u": "unsigned ", "s": "signed " * (width == 8), "f": ""}[kind]
        attributes = [f"vector_size({lanes * width // 8})"] * bool(lanes) + ["aligned(1), may_alias"] * bool(found[4])
        lines.add(f"typedef {sign}{base} {found[0]}" + f" __attribute__(({', '.join(attributes)}))" * bool(attributes))
    return sorted(f"{line};" for line in lines)


def power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def container(element: Element) -> int:
    """The width in which C holds it."""
    if element.name == "bf16":
        raise LeftOut("it has bfloat, which GCC 12 lacks")
    return max(8, power_of_two(element.width))


def kind_of(element: Element) -> str:
    return "f" if element.is_float else "u"


def number(bits: int, width: int) -> str:
    return (str(bits) if bits < 256 else hex(bits)) + ("ull" if width > 32 else "u")


def recast(scalar: str, width: int, old: str, new: str) -> str:
    """The same bits as another kind. C and C++ have no other way to say so in one expression."""
    return scalar if old == new else f"(({c_type(new, width, CHUNK)})({c_type(old, width, CHUNK)}){{{scalar}}})[0]"


def hidden(type: str, constraint: str, expression: str) -> str:
    """By way of empty assembly, so that the compiler knows nothing of the value."""
    return f'EGVEC_HIDDEN({type}, "+{constraint}", {expression})'


def frozen(type: str, constraint: str, expression: str) -> str:
    """Hidden only from clang, which may make poison of it. That would spread further in the C than in the IR."""
    return f'EGVEC_FROZEN({type}, "+{constraint}", {expression})'


def _literal(bits: int, element: Element) -> str:
    if element in (F32, F64):
        [value] = struct.unpack("<f" if element == F32 else "<d", bits.to_bytes(element.width // 8, "little"))
        if math.isfinite(value):
            return f"({re.sub(r'[.]?0*p', 'p', value.hex())}{'f' * (element == F32)})"
    return recast(number(bits, element.width), element.width, "u", kind_of(element))


class Layout(NamedTuple):
    type: Type
    width: int  # Of a lane in C.
    widest: int  # The bits of the CPU's registers.

    @property
    def kind(self) -> str:
        return kind_of(self.type.element)

    @property
    def bits(self) -> int:
        """Of each of its registers, or 0 for a scalar."""
        return min(self.widest, max(CHUNK, power_of_two(self.type.lanes * self.width))) if self.type.shape else 0

    @property
    def c_type(self) -> str:
        return c_type(self.kind, self.width, self.bits)

    @property
    def spans(self) -> list[range]:
        """The lanes in each register."""
        step = self.bits // self.width or 1
        return [range(first, min(first + step, self.type.lanes)) for first in range(0, self.type.lanes, step)]

    @property
    def is_mask(self) -> bool:
        return self.type.element == I1 and bool(self.type.shape)

    @property
    def is_exact(self) -> bool:
        return self.width == self.type.element.width

    def holding(self, parts: Iterable[str]) -> "Value":
        """Of expressions of any type of the right size."""
        return Value(self, tuple(f"({self.c_type}){part}" for part in parts))

    def of_lanes(self, lanes: Sequence[str]) -> "Value":
        if not self.bits:
            return Value(self, (lanes[0],))
        cast = f"({c_type(self.kind, self.width)})" + "-" * self.is_mask
        rows = (", ".join(cast + lanes[lane] for lane in span) for span in self.spans)
        return Value(self, tuple(f"(({self.c_type}){{{row}}})" for row in rows))

    def constant(self, lanes: Sequence[int]) -> "Value":
        if not self.bits:
            return Value(self, (_literal(lanes[0], self.type.element),), tuple(lanes))
        held = [lane * ones(self.width) for lane in lanes] if self.is_mask else lanes
        rows = (", ".join(number(held[lane], self.width) for lane in span) for span in self.spans)
        parts = (f"(({c_type('u', self.width, self.bits)}){{{row}}})" for row in rows)
        return Value(self, self.holding(parts).parts if self.kind == "f" else tuple(parts), tuple(lanes))


@dataclass(frozen=True)
class Value:
    """Each part is an expression with no effect, which needs no brackets after a cast."""

    layout: Layout
    parts: tuple[str, ...]
    constant: tuple[int, ...] = ()  # The bits of each lane, where they are known.
    name: str = ""  # In the IR.

    @property
    def type(self) -> Type:
        return self.layout.type

    @property
    def splat(self) -> int | None:
        return self.constant[0] if len(set(self.constant)) == 1 else None

    def viewed(self, kind: str) -> list[str]:
        layout = self.layout
        cast = f"({c_type(kind, layout.width, layout.bits)})" * (kind != layout.kind)
        return [cast + part for part in self.parts]

    def lane(self, lane: int) -> str:
        """As a scalar."""
        if self.constant:
            return _literal(self.constant[lane], self.type.element)
        if not self.layout.bits:
            return self.parts[0]
        part, place = divmod(lane, self.layout.bits // self.layout.width)
        whole = self.parts[part] if self.parts[part].isidentifier() else f"({self.parts[part]})"
        return f"({whole}[{place}] & 1)" if self.layout.is_mask else f"{whole}[{place}]"

    @property
    def lanes(self) -> list[str]:
        return list(map(self.lane, range(self.type.lanes)))


class Instruction(NamedTuple):
    """One that only computes with numbers."""

    opcode: str  # As "add", or as "llvm.umin" without the types at which it is overloaded.
    operands: Sequence[Value]
    result: Layout
    predicate: str = ""
    mask: Sequence[int] = ()  # Of a shuffle, with -1 for any lane.
