"""What a CPU's back end tells the vectorizer of its instructions, and what it may build their meanings from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

from egvec.ir.definition import Definition
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, concat, const, lanes_of, lanewise, part, splat, split_bits, take
from egvec.ir.types import integer, ones

CHUNK = 128  # Most shuffles stay within so many bits of a register.
_LETTERS = {8: "o", 16: "h", 32: "w", 64: "q"}


class Dot(NamedTuple):
    """Each lane of the result is a sum over the narrow lanes of the operands that lie under it."""

    name: str
    signs: str  # Of each operand, as in "us". With one operand, its lanes are summed as they are.
    narrow: int
    wide: int
    accumulates: bool = False  # It has one more operand, which is added.
    saturates: bool = False
    of_distances: bool = False  # It sums absolute differences, and not products.

    @property
    def group(self) -> int:
        return self.wide // self.narrow


class Lookup(NamedTuple):
    """Its operands are the registers of a table, and then the indices. On constant indices it is a shuffle."""

    name: str
    width: int
    registers: int = 1
    by_chunks: bool = False  # Whether each chunk of the indices has the same chunk of the table to itself.
    zero_from: int | None = None  # A greater index gives zero. Without this, an index's high bits are not read.

    def table_bits(self, register_bits: int) -> int:
        return self.registers * (CHUNK if self.by_chunks else register_bits)


class Pack(NamedTuple):
    """Clamps the signed lanes of two registers to half their width. Each chunk takes the first's lanes first."""

    name: str
    wide: int
    is_signed: bool


@dataclass(frozen=True)
class Simd:
    triple: str  # For code that names none.
    triples: str  # A pattern for how those of its machines start.
    header: str  # That of its intrinsics in C.
    # By the names of shipped models, the best first, the features without which they are of no use.
    needs: Mapping[str, Sequence[str]]
    dots: Sequence[Dot] = ()
    lookups: Sequence[Lookup] = ()
    packs: Sequence[Pack] = ()
    high_products: Mapping[tuple[int, bool], str] = field(default_factory=dict)  # By the width, and being signed.
    low_products: bool = False  # Whether a product of the low halves of 64-bit lanes is one instruction.
    sign: str = ""  # Negates or zeroes each byte, by the sign of another.
    byte_matrix: str = ""  # Multiplies each byte by a matrix of bits, one for each 64 bits.
    byte_windows: str = ""  # Takes each byte from any place in its 64 bits.


def on_registers(name: str, bits: int) -> Op:
    """The instruction, on registers of that size. One whose lanes are of any type takes a register as one lane."""
    return op_on(name, integer(bits))


def _widened(x: Term, sign: str, narrow: int, wide: int) -> Term:
    return lanewise(Op(f"ext{sign}i", (integer(narrow),), integer(wide)), x)


def _apply(name: str, width: int, *operands: Term) -> Term:
    return lanewise(op_on(name, integer(width)), *operands)


def dot_row(dot: Dot, intrinsic: VectorIntrinsic) -> Definition:
    def expand(_: Op, *operands: Term) -> Term:
        def column(x: Term, sign: str, first: int) -> Term:
            lanes = range(first, x.bits // dot.narrow, dot.group)
            return _widened(take(x, lanes, dot.narrow), sign, dot.narrow, dot.wide)

        def addend(first: int) -> Term:
            factors = [column(x, sign, first) for x, sign in zip(operands, dot.signs)]
            if dot.of_distances:
                return _apply("absi", dot.wide, _apply("subi", dot.wide, *factors))
            return reduce(partial(_apply, "muli", dot.wide), factors)

        addends = [*operands[len(dot.signs) :], *map(addend, range(dot.group))]
        return reduce(partial(_apply, "saddsat" if dot.saturates else "addi", dot.wide), addends)

    letter, operands = _LETTERS[dot.wide], len(dot.signs) + dot.accumulates
    typing = f"{letter * operands}>{letter}"
    return Definition(dot.name, typing, expand=expand, intrinsic=intrinsic, accumulates=dot.accumulates)


def lookup_row(lookup: Lookup, intrinsic: VectorIntrinsic) -> Definition:
    def expand(op: Op, *operands: Term) -> Term:
        parts = zip(*(split_bits(x, CHUNK if lookup.by_chunks else op.result.width) for x in operands))
        return concat(*(_looked_up(lookup, concat(*table), indices) for *table, indices in parts))

    return Definition(lookup.name, "a" * lookup.registers + "a>a", expand=expand, intrinsic=intrinsic)


def _looked_up(lookup: Lookup, table: Term, indices: Term) -> Term:
    width, element = lookup.width, integer(lookup.width)
    count, lanes = table.bits // width, indices.bits // width
    bits = width if lookup.zero_from else (count - 1).bit_length()

    def entry(index: int) -> Term:
        is_zero = lookup.zero_from and index >= lookup.zero_from
        return const(0, width) if is_zero else part(table, index % count * width, width)

    if indices.kind == "const":
        return concat(*map(entry, lanes_of(indices, width)))
    if table.kind == "const":
        op = Op("table", (integer(bits),), element, tuple(entry(index).data for index in range(1 << bits)))
        return lanewise(op, concat(*(part(indices, lane * width, bits) for lane in range(lanes))))
    select, rows = op_on("select", element), [take(table, [index] * lanes, width) for index in range(count)]
    for bit in range((count - 1).bit_length()):
        is_set = take(indices, range(bit, indices.bits, width), 1)
        rows = [lanewise(select, is_set, odd, even) for even, odd in zip(rows[::2], rows[1::2])]
    if not lookup.zero_from:
        return rows[0]
    within = lanewise(op_on("cmpi", element, "ult"), indices, splat(lookup.zero_from, width, lanes))
    return lanewise(select, within, rows[0], const(0, indices.bits))


def pack_row(pack: Pack, intrinsic: VectorIntrinsic | None) -> Definition:
    """One with no intrinsic is written as the ops that it stands for."""
    wide, narrow = pack.wide, pack.wide // 2
    least, most = (-(1 << narrow - 1), ones(narrow - 1)) if pack.is_signed else (0, ones(narrow))

    def expand(_: Op, a: Term, b: Term) -> Term:
        both = by_chunks(a, b)
        for name, limit in (("maxsi", least), ("minsi", most)):
            both = _apply(name, wide, both, splat(limit, wide, both.bits // wide))
        return lanewise(Op("trunci", (integer(wide),), integer(narrow)), both)

    return Definition(pack.name, "aa>a", expand=expand, intrinsic=intrinsic)


def by_chunks(a: Term, b: Term) -> Term:
    """A chunk of each in turn."""
    return concat(*(chunk for pair in zip(split_bits(a, CHUNK), split_bits(b, CHUNK)) for chunk in pair))


def product_row(name: str, intrinsic: VectorIntrinsic, width: int, sign: str, shift: int, bias: int = 0) -> Definition:
    """`(a * b + bias) >> shift`, worked out in lanes of twice the width."""

    def expand(_: Op, a: Term, b: Term) -> Term:
        wide, lanes = 2 * width, a.bits // width
        whole = _apply("muli", wide, *(_widened(x, sign, width, wide) for x in (a, b)))
        whole = _apply("addi", wide, whole, splat(bias, wide, lanes)) if bias else whole
        return concat(*(part(whole, lane * wide + shift, width) for lane in range(lanes)))

    letter = _LETTERS[width]
    return Definition(name, f"{letter * 2}>{letter}", expand=expand, intrinsic=intrinsic, commutative=True)


def row_for(portable: str, width: int, name: str, intrinsic: VectorIntrinsic) -> Definition:
    """An instruction that is a portable op of two operands, on lanes of that width."""
    signature = f"{_LETTERS[width] * 2}>{_LETTERS[width]}"
    return Definition(name, signature, expand=lambda _, a, b: _apply(portable, width, a, b), intrinsic=intrinsic)
