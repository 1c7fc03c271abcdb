"""Float arithmetic that is done in f32 on 16-bit values, and rounded back, is that arithmetic in 16 bits.

    (half)((float)scale * (code - 8))       is       scale * (half)(code - 8)

An f32 has over twice the bits, so that rounding twice gives the same number. No rule can say this, as the two sides
may give different NaNs.
"""

import math

import numpy as np

from egvec.analysis.facts import TermFacts
from egvec.ir.moves import as_lanewise
from egvec.ir.numbers import compute
from egvec.ir.ops import is_op, op_on
from egvec.ir.terms import Op, Term, const_lanes, lanes_of, lanewise
from egvec.ir.types import F32, Element

_SUMS = ("addf", "subf")
_DEPTH = 4  # Of the exact ops under an operand.


def in_halves(rounding: Term, facts: TermFacts) -> Term | None:
    """An equal of a `truncf`, with no arithmetic in f32."""
    half, wide = rounding.data.result, as_lanewise(rounding.args[0])
    if rounding.data.operands != (F32,) or half.width != 16 or rounding.data.params:
        return None
    if not (wide and is_op(wide, "mulf", *_SUMS) and wide.data.result == F32):
        return None
    a, b = (_exactly(arg, half, facts, _DEPTH) for arg in wide.args)
    return a and b and lanewise(op_on(wide.data.name, half), a, b)


def _exactly(value: Term, half: Element, facts: TermFacts, depth: int) -> Term | None:
    """The same numbers in the narrow type, if it is sure to hold them."""
    if value.kind == "const":
        wide = np.array(lanes_of(value, F32.width), np.uint64)
        narrow = compute(Op("truncf", (F32,), half), [wide])
        is_exact = np.array_equal(compute(Op("extf", (half,), F32), [narrow]), wide)
        return const_lanes(narrow.tolist(), half.width) if is_exact else None
    if not (depth and (made := as_lanewise(value)) and made.data.result == F32):
        return None
    op = made.data
    if op.name == "extf":
        return made.args[0] if op.operands == (half,) else None
    if op.name in ("sitofp", "uitofp", *_SUMS) and _magnitude(made, facts, depth) > 2 << half.format.mantissa:
        return None
    if op.name in ("sitofp", "uitofp"):
        return lanewise(Op(op.name, op.operands, half), *made.args)
    if op.name not in ("negf", "select", *_SUMS):
        return None
    conditions = made.args[: op.name == "select"]
    operands = [_exactly(arg, half, facts, depth - 1) for arg in made.args[len(conditions) :]]
    return lanewise(op_on(op.name, half), *conditions, *filter(None, operands)) if all(operands) else None


def _magnitude(value: Term, facts: TermFacts, depth: int) -> float:
    """A bound on an f32 that is a whole number. Infinite for any other."""
    if value.kind == "const":
        numbers = np.array(lanes_of(value, F32.width), np.uint32).view(np.float32).tolist()
        return max(map(abs, numbers)) if all(number.is_integer() for number in numbers) else math.inf
    made = as_lanewise(value) if depth else None
    if made and is_op(made, "sitofp", "uitofp"):
        known = facts.of(made.args[0]).at(made.data.operands[0].width)
        return max(map(abs, known.signed if made.data.name == "sitofp" else known.unsigned))
    if made and is_op(made, "negf", *_SUMS):
        return sum(_magnitude(arg, facts, depth - 1) for arg in made.args)
    return math.inf
