"""Division by any constant, for a dividend of up to 16 bits.

A back end divides each lane alone, by a reciprocal that must serve every number of its type. With the dividend's range
a smaller one will do, so that the product fits a half-word and two lanes share it: up to 255, `x / 7` is
`(x * 73 + 36) >> 9`. Each recipe is checked on all the dividends.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from egvec.analysis.ranges import Known
from egvec.ir.ops import op_on
from egvec.ir.scalars import apply, compare
from egvec.ir.terms import Term, const, lanewise, substitute, variable
from egvec.ir.types import WORD, integer, ones
from egvec.search.simplify.expressions import cast, values_of

_HALF = WORD // 2


def without_division(name: str, divisor: int, known: Known) -> Term | None:
    """A lane that divides input 0, or takes its remainder."""
    width = known.width
    x, is_signed = variable(0, width), name.endswith("si") and known.signed.low < 0
    if divisor < 3 or (name.endswith("si") and divisor >> width - 1) or not 8 <= width <= WORD:
        return None
    most = max(-known.signed.low, known.signed.high) if is_signed else known.unsigned.high
    if not (recipe := _quotient(divisor, most) if divisor <= most <= ones(_HALF) else None):
        return None
    size = lanewise(op_on("absi", integer(width)), x) if is_signed else x
    result = cast(substitute(recipe, [cast(size, recipe.bits)]), width)
    if is_signed:
        zero = const(0, width)
        result = lanewise(op_on("select", integer(width)), compare("slt", x, zero), apply("subi", zero, result), result)
    return result if name.startswith("div") else apply("subi", x, apply("muli", result, const(divisor, width)))


@lru_cache(maxsize=1 << 8)
def _quotient(divisor: int, most: int) -> Term | None:
    dividends = np.arange(most + 1, dtype=np.uint64)
    quotients = dividends // np.uint64(divisor)
    recipes = (*_by_product(divisor, most, _HALF), *_by_series(divisor), *_by_product(divisor, most, WORD))
    return next((recipe for recipe in recipes if np.array_equal(values_of(recipe, [dividends]), quotients)), None)


def _by_product(divisor: int, most: int, width: int) -> Iterator[Term]:
    """The reciprocal rounded up, or else rounded down with a bias. A shift by whole bytes is free, so it is first."""
    x, shifts = variable(0, width), sorted(range(width), key=lambda shift: shift % 8 > 0)
    for rounds_up in (True, False):
        for shift in shifts:
            factor = -(-(1 << shift) // divisor) if rounds_up else (1 << shift) // divisor
            bias = max(0, most // divisor * ((1 << shift) - factor * divisor))
            error = (most // divisor + 1) * max(0, factor * divisor - (1 << shift)) + bias
            if error < factor and most * factor + bias <= ones(width):
                scaled = apply("muli", x, const(factor, width)) if factor > 1 else x
                yield apply("shrui", apply("addi", scaled, const(bias, width)) if bias else scaled, const(shift, width))


def _by_series(divisor: int) -> Iterator[Term]:
    """1 / (2**k ∓ 1) is 2**-k ± 4**-k + ..., and two terms of that need no wider lane."""
    x = variable(0, _HALF)
    next_up, shift = apply("addi", x, const(1, _HALF)), const(divisor.bit_length(), _HALF)
    if divisor & divisor + 1 == 0 and shift.data < _HALF:
        yield apply("shrui", apply("addi", next_up, apply("shrui", next_up, shift)), shift)
    elif divisor - 1 & divisor - 2 == 0:
        shift = const(shift.data - 1, _HALF)
        yield apply("shrui", apply("subi", x, apply("shrui", x, shift)), shift)
