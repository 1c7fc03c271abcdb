"""Which registers an instruction reads and writes, and what else it does. An unknown one may do anything to any."""

import re
from collections.abc import Callable
from typing import NamedTuple

from egvec.frontend.dialects.ptx.syntax import NAME
from egvec.frontend.ptx.module import SYMBOL
from egvec.frontend.ptx.scopes import Register

# These write their first operand, and do nothing else.
_COMPUTING = re.compile(
    r"add|sub|(mul|mad)(24)?|sad|div|rem|abs|neg|min|max|popc|clz|bfind|fns|brev|bf[ei]|szext|bmsk|dp[24]a|testp"
    r"|copysign|fma|rcp|r?sqrt|sin|cos|lg2|ex2|tanh|setp?|selp|slct|and|x?or|c?not|lop3|sh[flr]|mov|prmt|cvta?|isspacep"
    r"|v(add|sub|avrg|absdiff|min|max|shl|shr|mad|set)[24]?"
)
# These write their first operand too, but may not be passed by an access.
_WRITING = re.compile(
    r"(ldu?|atom|shfl|vote|match|redux|activemask|tex|ldmatrix|mma|addc|subc|madc|bar(rier)?\.red)\b.*"
)
_ONLY_READING = re.compile(r"(st|red|bra|ret|exit|trap|bar(?!.*red)|membar|fence|cp|prefetch|stmatrix|nanosleep)\b.*")
_STEADY = re.compile(r"%(n?tid|n?ctaid|laneid|lanemask_\w+)")  # Special registers that never change.
_PARTS = re.compile(rf"(?:@ ?(!?) ?({NAME}) )?([a-z][\w.:]*) ?(.*)")
_FIRST_OPERAND = re.compile(r"(?:\{[^{}]*\})?[^,\[]*")  # As in `%r1`, `%p1|%p2` and `{%r1, %r2}|%p1`.
_ACCESS = re.compile(
    r"(ld|st)(?P<hints>(?:\.weak)?(?:\.(?P<space>global|shared|local|const)(?:::cta)?)?"
    r"(?:\.(?:ca|cg|cs|lu|nc|wb|wt|L1::\w+|L2::\d+B))*)(?:\.v(?P<lanes>[248]))?\.(?P<sign>[bsuf])(?P<width>8|16|32|64) "
    r"(?P<rest>.*)"
)
_ADDRESS = r"\[ ?(?P<base>[\w$%]+) ?(?:\+ ?(?P<offset>-?(?:0x[\da-fA-F]{1,8}|[1-9]\d{0,9}|0)))? ?\]"
_DATA = r"(?P<data>\{[^{}]*\}|[^,]+)"
HOLE = re.compile(r"(?<![\w$%])\$(\d+)(?![\w$])")


class Shape(NamedTuple):
    """An instruction with a hole for each register. As in inline assembly, `$0` is its first result."""

    mnemonic: str
    text: str
    writes: tuple[Register, ...]
    reads: tuple[Register, ...]
    keeps: bool  # Whether a register that it writes may keep its value, or be read.
    is_inert: bool
    symbols: tuple[str, ...]  # The names in it that are no registers.

    @property
    def uses(self) -> tuple[Register, ...]:
        return self.reads + self.writes if self.keeps else self.reads

    @property
    def is_guarded(self) -> bool:
        return self.text.startswith("@")


def shape_of(code: str, find: Callable[[str], Register | None]) -> Shape:
    found = _PARTS.fullmatch(code)
    assert found
    negation, guard, mnemonic, rest = found.groups("")
    computes = bool(_COMPUTING.fullmatch(mnemonic.partition(".")[0]))
    first = _FIRST_OPERAND.match(rest)
    assert first
    is_known = (computes or bool(_WRITING.fullmatch(mnemonic))) and "|" not in rest[first.end() :]
    only_reads = not is_known and bool(_ONLY_READING.fullmatch(mnemonic))
    end = first.end() if is_known else 0 if only_reads else len(rest)  # Of the operands that it writes.
    writes = [register for name in SYMBOL.findall(rest[:end]) if (register := find(name))]
    writes = list(dict.fromkeys(writes))
    reads, symbols = list[Register](), list[str]()

    def hole(name: str, is_written: bool) -> str:
        if not (register := find(name)):
            symbols.append(name)
            return name
        if is_written:
            return f"${writes.index(register)}"
        reads.append(register)
        return f"${len(writes) + len(reads) - 1}"

    operands = SYMBOL.sub(lambda name: hole(name[0], name.start() < end), rest)
    text = f"@{negation}{hole(guard, False)} " if guard else ""
    text += f"{mnemonic} {operands}".rstrip()
    varies = any(name[0] == "%" and not _STEADY.fullmatch(name) for name in symbols)
    is_inert = computes and is_known and ".cc" not in mnemonic and not varies
    keeps = bool(writes) and (bool(guard) or not is_known)
    return Shape(mnemonic, text, tuple(writes), tuple(reads), keeps, is_inert, tuple(symbols))


class MemoryOperands(NamedTuple):
    """Of a plain load or store. Its operands are holes, numbers or symbols."""

    is_store: bool
    hints: str  # The state space, and the qualifiers for the caches.
    space: str  # Nothing for a generic address.
    sign: str  # The letter of its type.
    width: int  # Of a lane.
    data: list[str]
    base: str
    offset: int

    def registers(self, shape: Shape) -> list[Register]:
        """Those that hold the data."""
        holes = (HOLE.fullmatch(each) for each in self.data)
        return [(*shape.writes, *shape.reads)[int(hole[1])] for hole in holes if hole]

    def is_whole(self, shape: Shape) -> bool:
        """Whether it moves just one register's bits."""
        return len(self.data) == 1 and [each.bits for each in self.registers(shape)] == [self.width]


def memory_operands(text: str) -> MemoryOperands | None:
    """None for a guarded, volatile or ordered one, and for one of parameters."""
    if not (found := _ACCESS.fullmatch(text)):
        return None
    is_store = found[1] == "st"
    operands = re.fullmatch(" ?, ?".join((_ADDRESS, _DATA) if is_store else (_DATA, _ADDRESS)), found["rest"])
    data = operands["data"].strip("{ }").replace(" ", "").split(",") if operands else []
    if not operands or len(data) != int(found["lanes"] or 1):
        return None
    space = "read-only" if ".nc" in found["hints"] else found["space"] or ""
    place = operands["base"], int(operands["offset"] or "0", 0)
    return MemoryOperands(is_store, found["hints"], space, found["sign"], int(found["width"]), data, *place)
