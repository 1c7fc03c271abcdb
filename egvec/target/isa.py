"""What the module of a back end defines, and what it may build its meanings from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from egvec.ir.bits import Bits
from egvec.ir.definition import Definition
from egvec.ir.intrinsic import Intrinsic
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, concat, const, lanewise, take
from egvec.ir.types import F32, I32, WORD, Element, integer, ones, parse_element

if TYPE_CHECKING:
    from egvec.frontend.dialects.parsed import Parsed
    from egvec.target.simd import Simd


@dataclass(frozen=True, eq=False)
class BytePermute:
    """An instruction on two words and a selector, which has a code for each byte. Codes 0 to 7 pick those bytes."""

    name: str
    code_bits: int
    high_first: bool = False  # Whether its first operand holds bytes 4 to 7.
    constant_codes: Mapping[int, int] = field(default_factory=dict)  # By the value of the byte that they give.
    sign_codes: Mapping[int, int] = field(default_factory=dict)  # By the byte whose top bit they repeat.
    # Where its compiler would load a constant table again for each use: an instruction that gives back its first
    # operand if the second is 0, and is not folded. So the table stays in registers.
    pin: str | None = None
    has_ones_above: bool = False  # Whether every code from 16 up gives a byte of ones.

    def selector(self, codes: Iterable[int]) -> int:
        return sum(code << self.code_bits * index for index, code in enumerate(codes))


class VendorExchange(NamedTuple):
    """What an op of a vendor's dialect does across threads: a row of the table, on one of the op's operands."""

    name: str
    operand: int
    params: tuple[Any, ...]


class ZeroingExchange(NamedTuple):
    """An intrinsic that gives zero where its source is inactive."""

    sent: int  # The number of that operand.
    controls: tuple[int, ...]  # And of those that say where it goes.
    source: Callable[..., int | None]  # From a thread's number and its controls. None if it is not such an exchange.


class Statement(NamedTuple):
    """An MLIR op without results, whose operands are constant words."""

    name: str
    attributes: Mapping[str, str]
    operands: tuple[int, ...] = ()


def intrinsic_call(name: str, *operands: int) -> Statement:
    sizes = {"op_bundle_sizes": "array<i32>", "operandSegmentSizes": f"array<i32: {len(operands)}, 0>"}
    return Statement("llvm.call_intrinsic", {"intrin": f'"{name}"', **sizes}, operands)


class Family(NamedTuple):
    """Chips that share a shipped cost model."""

    chips: str  # A pattern for their names.
    model: str
    lacks: tuple[str, ...] = ()  # The model's instructions that they do not have.


@dataclass(frozen=True)
class Backend:
    chip_names: str = "(?!)"  # A pattern for the name of any of its chips, even one that is newer than egvec.
    families: Sequence[Family] = ()
    instructions: Sequence[Definition] = ()
    fused: Sequence[Definition] = ()  # Patterns over its own instructions, which its compiler makes one of.
    is_llvm: bool = False
    simd: Simd | None = None  # Only a CPU's has this.
    needs_alignment: bool = False  # Whether an access is cut into pieces that are as large as it is aligned.
    byte_permute: BytePermute | None = None
    ternary_logic: str | None = None  # An instruction on three words, whose parameter is its truth table.
    # Products that read only so many low bits of their words, as signed numbers or not. The compiler finds them too.
    short_products: Mapping[str, tuple[int, bool]] = field(default_factory=dict)
    # The exchanges that may stand in for a `gpu.shuffle`, given the keys of a cost model. The last that fits is taken.
    exchanges: Callable[[Collection[str]], Iterable[Op]] = lambda _: ()
    reductions: Mapping[str, Collection[str]] = field(default_factory=dict)  # Of i32 over a warp, with their ops.
    warp_barrier: Callable[[int], Sequence[Statement]] = lambda _: ()  # Given how many lanes are to meet.
    exchange_call: Callable[[Op], Intrinsic | None] = lambda _: None  # For LLVM IR, which has no `gpu.shuffle`.
    zeroing_exchanges: Mapping[str, ZeroingExchange] = field(default_factory=dict)  # By the intrinsic's name.
    # The intrinsics that are a function of the thread's number and their operands.
    thread_counters: Mapping[str, Callable[..., int]] = field(default_factory=dict)
    # By the name of an op or an intrinsic. One may give, instead of a reading, why the op is not modelled.
    readers: Mapping[str, Callable[[Parsed], VendorExchange | str]] = field(default_factory=dict)


def bytes_of(*words: Bits) -> list[Bits]:
    return [word.field(low, 8) for word in words for low in range(0, WORD, 8)]


def word_of(parts: Iterable[Bits]) -> Bits:
    return reduce(lambda low, high: high.above(low), parts)


def clamped(x: Bits, sign: str, width: int) -> Bits:
    """A signed word, held to the range of that many bits, which are signed ("s") or not ("u")."""
    least, most = (-(1 << width - 1), ones(width - 1)) if sign == "s" else (0, ones(width))
    return x.slt(least).select(least, x.slt(most).select(x, most)).resize(width)


def ternary_logic(name: str, intrinsic: Intrinsic) -> Definition:
    """Bit 4a + 2b + c of its parameter, at each position."""

    def value(op: Op, a: Bits, b: Bits, c: Bits) -> Bits:
        choices = [a.like(-(op.params[0] >> index & 1)) for index in range(8)]
        for x in (c, b, a):
            choices = [even ^ (x & (even ^ odd)) for even, odd in zip(choices[::2], choices[1::2])]
        return choices[0]

    variants = tuple((f"{table:#04x}", (table,)) for table in range(256))
    return Definition(name, "www>w", value, intrinsic=intrinsic, variants=variants, example=(0xEA,))


def widened(name: str, intrinsic: Intrinsic, small: str, wide: Element) -> Definition:
    """Fills a word from neighbouring small floats. Where its operand holds more, its parameter says from which."""
    element, bits = parse_element(small), intrinsic.type_of(0).bits
    assert element
    size = WORD // wide.width * element.width
    groups = bits // size

    def expand(op: Op, source: Term) -> Term:
        group = take(source, range(sum(op.params), source.bits // size, groups), size)
        return lanewise(Op("extf", (element,), wide), group)

    variants = tuple((str(group), (group,)) for group in range(groups)) if groups > 1 else ()
    return Definition(name, "w>w" if bits == WORD else "h>w", expand=expand, intrinsic=intrinsic, variants=variants)


def pair_narrowed(name: str, intrinsic: Intrinsic, narrow: Element, *rounding: str) -> Definition:
    """Rounds two f32 into the halves of a word, the first into the low one."""

    def expand(_: Op, low: Term, high: Term) -> Term:
        lanes = low.bits // WORD
        both = take(concat(low, high), [lane + half for lane in range(lanes) for half in (0, lanes)], WORD)
        return lanewise(Op("truncf", (F32,), narrow, rounding), both)

    return Definition(name, "ww>w", expand=expand, intrinsic=intrinsic)


def fields_of(words: Term, width: int, sign: str) -> list[Term]:
    """Each field of the words, extended to i32 by its sign, "s", or by zeros, "u"."""
    extend, count = Op(f"ext{sign}i", (integer(width),), I32), WORD // width
    return [lanewise(extend, take(words, range(first, words.bits // width, count), width)) for first in range(count)]


def plus_products(total: Term, xs: Iterable[Term], ys: Iterable[Term]) -> Term:
    for x, y in zip(xs, ys):
        total = lanewise(op_on("addi"), total, lanewise(op_on("muli"), x, y))
    return total


def dot_product(name: str, intrinsic: Intrinsic, width: int, signs: Mapping[str, tuple[Any, ...]]) -> Definition:
    """Adds the products of the fields of two words to a third. `signs` has the parameters for "us" and the like."""
    signs_of = {params: pair for pair, params in signs.items()}

    def expand(op: Op, a: Term, b: Term, total: Term) -> Term:
        pair = signs_of[op.params]
        return plus_products(total, fields_of(a, width, pair[0]), fields_of(b, width, pair[1]))

    variants = tuple(signs.items()) if len(signs) > 1 else ()
    row = Definition(name, "www>w", expand=expand, intrinsic=intrinsic, accumulates=True, variants=variants)
    return replace(row, byte_signs=tuple(signs.items())) if width == 8 else row


def saturating(dot: Definition, intrinsic: Intrinsic, sign: str) -> Definition:
    """The dot product whose addition to the last operand saturates. Its own sum must be too small to overflow."""

    def expand(op: Op, a: Term, b: Term, total: Term) -> Term:
        assert dot.expand
        return lanewise(op_on(f"{sign}addsat"), dot.expand(op, a, b, const(0, total.bits)), total)

    return Definition(f"{dot.name}_sat", dot.typing, expand=expand, intrinsic=intrinsic, variants=dot.variants)


def sum_of_distances(name: str, intrinsic: Intrinsic) -> Definition:
    """Adds the absolute differences of the unsigned bytes of two words to a third."""

    def expand(_: Op, a: Term, b: Term, total: Term) -> Term:
        for x, y in zip(fields_of(a, 8, "u"), fields_of(b, 8, "u")):
            total = lanewise(op_on("addi"), total, lanewise(op_on("absi"), lanewise(op_on("subi"), x, y)))
        return total

    return Definition(name, "www>w", expand=expand, intrinsic=intrinsic, accumulates=True)
