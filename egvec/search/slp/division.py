"""Division by a constant, as a product and a shift. The dividend's range allows a smaller reciprocal."""

from functools import lru_cache

from egvec.search.slp import scalars
from egvec.search.slp.scalars import Scalar, constant, linear, shift


def quotient(x: Scalar, divisor: int) -> Scalar | None:
    """Rounded toward zero."""
    if divisor < 1 or not (recipe := _reciprocal(divisor, max(-x.low, x.high))):
        return None
    increment, factor, amount = recipe
    size = shift(_times(scalars.plus(scalars.absolute(x), increment), factor), amount)
    return scalars.select(scalars.less(x, constant(0)), linear([(-1, size)]), size)


def _times(x: Scalar, factor: int) -> Scalar:
    """Not multiplied out, as the high half of this one product is an instruction."""
    return scalars.unopened(x, constant(factor)) if factor > 1 else x


@lru_cache(maxsize=1 << 8)
def _reciprocal(divisor: int, most: int) -> tuple[int, int, int] | None:
    """`(x + increment) * factor >> amount`. The best is the high half of a product of 16 bits."""
    if divisor.bit_count() == 1:
        return 0, 1, divisor.bit_length() - 1
    for amount in range(16, 32) if most < 1 << 16 else ():
        up, down = -(-(1 << amount) // divisor), (1 << amount) // divisor
        if up < 1 << 16 and (up * divisor - (1 << amount)) * most < 1 << amount:
            return 0, up, amount
        if down < 1 << 16 > most + 1 and ((1 << amount) - down * divisor) * (most + 1) <= 1 << amount:
            return 1, down, amount
    return None
