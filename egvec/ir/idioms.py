"""Ops for the search. Rules lift many spellings to one of these, and lower it again for each target.

So n spellings and m targets take n + m rules. The names are those of LLVM's selection DAG. The saturating
ones are also intrinsics of LLVM, which are written as they are where the target has a price for them.
"""

from collections.abc import Callable
from dataclasses import replace

from egvec.ir import floats
from egvec.ir.bits import Bits
from egvec.ir.definition import Definition as Row
from egvec.ir.terms import Op, Term, lanewise, take
from egvec.ir.types import BF16, F16, F32, I8, I16, I32, Element, ones


def _pairsum(op: Op, x: Term) -> Term:
    width = op.result.width
    evens, odds = (take(x, range(first, x.bits // width, 2), width) for first in (0, 1))
    return lanewise(Op("addi", (op.result, op.result), op.result), evens, odds)


def _clamped(wrapped: Bits, overflows: Bits, a: Bits) -> Bits:
    """On a signed overflow, the end of the range that is on the side of `a`."""
    return overflows.sign.select(a.ashr(a.width - 1) ^ ones(a.width - 1), wrapped)


def _idiom(name: str, value: Callable[[Bits, Bits], Bits], commutative: bool = True) -> Row:
    return Row(name, "aa>a", lambda _, a, b: value(a, b), commutative=commutative, is_idiom=True)


def _saturating(stem: str, value: Callable[[Bits, Bits], Bits]) -> Row:
    return replace(_idiom(f"{stem}sat", value, stem.endswith("add")), mlir=f"llvm.intr.{stem}.sat")


def _cast_row(sign: str) -> Row:
    """A float that does not fit gives the nearest integer that does, and a NaN gives 0."""

    def value(op: Op, x: Bits) -> Bits:
        element, width = op.operands[0], op.result.width
        number, fits = floats.to_integer(x, element, sign == "s", width)
        most = number.like(ones(width - (sign == "s")))
        end = floats.sign(x, element).select(~most, most)
        return fits.select(number, floats.is_nan(x, element).select(0, end))

    return Row(f"fpto{sign}isat", "A>b", value, mlir=f"llvm.fpto{sign}i.sat", is_idiom=True)


ROWS = [
    # Adds each two neighbouring lanes. A sum of 16 lanes is four of these, so a rule on pairs serves every length.
    Row("pairsum", "d>a", expand=_pairsum, is_idiom=True),
    _idiom("avgflooru", lambda a, b: (a & b) + ((a ^ b) >> 1)),
    _idiom("avgceilu", lambda a, b: (a | b) - ((a ^ b) >> 1)),
    _idiom("avgfloors", lambda a, b: (a & b) + (a ^ b).ashr(1)),
    _idiom("avgceils", lambda a, b: (a | b) - (a ^ b).ashr(1)),
    _idiom("abdu", lambda a, b: a.ult(b).select(b - a, a - b)),
    _idiom("abds", lambda a, b: a.slt(b).select(b - a, a - b)),
    _saturating("uadd", lambda a, b: (a + b).ult(a).select(-1, a + b)),
    _saturating("usub", lambda a, b: a.ult(b).select(0, a - b)),
    _saturating("sadd", lambda a, b: _clamped(a + b, ~(a ^ b) & (a ^ (a + b)), a)),
    _saturating("ssub", lambda a, b: _clamped(a - b, (a ^ b) & (a ^ (a - b)), a)),
    _cast_row("s"),
    _cast_row("u"),
]
SATURATING = tuple(row.name for row in ROWS if row.mlir and not row.on_floats)
SATURATING_CASTS = tuple(row.name for row in ROWS if row.on_floats)


def saturating_cast(x: Term, element: Element, sign: str, result: Element) -> Term | None:
    """None at the types from which no rule lowers it, where the idiom would keep its whole island as it is."""
    if element not in (F16, BF16, F32) or result not in (I8, I16, I32):
        return None
    return lanewise(Op(f"fpto{sign}isat", (element,), result), x)
