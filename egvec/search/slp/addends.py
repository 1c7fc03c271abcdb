"""A sum as a list of products, each of two small factors and a scale, however it was grouped.

s * (a * x + b * y) - 8 * z       is       a * x * s,   b * y * s,   z * -8 * 1
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from egvec.analysis.extremes import Range, times
from egvec.search.slp import scalars
from egvec.search.slp.packer import Lanes
from egvec.search.slp.scalars import PER_BYTE, Scalar, addends, constant

_HALF = 128
_LONG = 4  # Terms of a sum, from which on a product with it is multiplied out.


class Addend(NamedTuple):
    x: Scalar
    y: Scalar  # The constant, if one is. Otherwise the factor that fewer addends share, or the wider one.
    scale: Scalar

    @property
    def bounds(self) -> Range:
        return times(times((self.x.low, self.x.high), (self.y.low, self.y.high)), (self.scale.low, self.scale.high))

    @property
    def scalar(self) -> Scalar:
        return scalars.product(scalars.product(self.x, self.y), self.scale)

    @property
    def width(self) -> int:
        """Of the narrowest lanes that may hold both factors."""
        spread = max(self.x.high - self.x.low, self.y.high - self.y.low)
        return max(8, 1 << (spread.bit_length() - 1).bit_length())


Rows = list[list[Addend]]  # For each lane.


class _Product(NamedTuple):
    factor: int
    outer: tuple[Scalar, ...]  # What was multiplied into a sum.
    inner: tuple[Scalar, ...]


def _opened(x: Scalar, factor: int, outer: tuple[Scalar, ...], multiplies_out: bool = True) -> Iterator[_Product]:
    terms, rest = addends(x)
    if rest and outer:
        yield _Product(factor * rest, (), outer)
    for own, term in terms:
        factors = _factors(term)
        if multiplies_out and (long := next((each for each in factors if _is_long(each)), None)):
            factors.remove(long)
            yield from _opened(long, factor * own, (*outer, *factors))
        else:
            yield _Product(factor * own, outer, tuple(factors))


def _is_long(x: Scalar) -> bool:
    return (
        x.kind == "sum"
        and not x.truth
        and (len(x.args) >= _LONG or any(arg.kind == "product" and not arg.truth for arg in x.args))
    )


def _factors(x: Scalar) -> list[Scalar]:
    if x.kind == "product" and not x.truth:
        return [*_factors(x.args[0]), *_factors(x.args[1])]
    if x.kind == "select" and not x.truth and (found := _multiple(x)) and found[1]:
        return [found[0], *_factors(found[1])]
    return [x]


def _multiple(x: Scalar) -> tuple[Scalar, Scalar | None] | None:
    """`c ? -x : x` is `(c ? -1 : 1) * x`. Zero is a multiple of anything."""
    if x.kind == "select":
        condition, a, b = x.args[0], _multiple(x.args[1]), _multiple(x.args[2])
        if a and b and len(values := {a[1], b[1]} - {None}) == 1:
            return scalars.select(condition, a[0], b[0]), values.pop()
        return None
    terms, rest = addends(x)
    if rest or len(terms) > 1:
        return constant(1), x
    return (constant(terms[0][0]), terms[0][1]) if terms else (constant(0), None)


def classes_of(lanes: Lanes, multiplies_out: bool = True) -> list[Rows]:
    """Like addends go together. The constants of the lanes are left out."""
    products = [list(_opened(lane, 1, (), multiplies_out)) if lane else [] for lane in lanes]
    uses = Counter(x.place for own in products for each in own for x in each.inner)

    def rank(x: Scalar) -> tuple[int, ...]:
        return x.kind == "const", x.high - x.low, x.low, -uses[x.place], x.place

    classes = defaultdict[object, Rows](lambda: [[] for _ in lanes])
    for at, own in enumerate(products):
        shared = Counter(x for each in own if len(each.inner) > 2 for x in each.inner)
        for factor, outer, inner in own:
            factors = _with_sign_joined(sorted(inner, key=lambda x: shared[x]))
            x, y = sorted([*factors, constant(1 if outer else factor)][:2], key=rank)
            scale = reduce(scalars.product, (*outer, *factors[2:]), constant(factor if outer or factors[1:] else 1))
            kind = x.low, x.high, y.kind == "const" or (y.low, y.high), scale is constant(1), outer and factor
            classes[kind][at].append(Addend(x, y, scale))
    return list(classes.values())


def _with_sign_joined(factors: list[Scalar]) -> list[Scalar]:
    """Of three factors, the two narrowest become one if that is still a byte."""
    first, second, *rest = sorted(factors, key=lambda x: x.high - x.low) if factors[2:] else (None, None)
    if first and second and first.width <= 2 and (joined := scalars.product(first, second)).width <= 8:
        return [joined, *(x for x in factors if x in rest)]
    return factors


def _evened(row: list[Addend]) -> list[Addend]:
    """Three weighted bytes take two pairs. With the greatest weight split between them, neither is above 128."""
    if len(row) != 3 or any(each.y.kind != "const" or each.y.low < 0 for each in row):
        return row
    first, last, greatest = sorted(row, key=lambda each: each.y.low)
    share = min(_HALF - first.y.low, _HALF - 1, greatest.y.low)
    if sum(each.y.low for each in row) > 2 * _HALF or greatest.y.low + first.y.low <= _HALF:
        return row
    return [first, greatest._replace(y=constant(share)), last, greatest._replace(y=constant(greatest.y.low - share))]


def orderings(classes: Sequence[Rows]) -> Iterator[list[Rows]]:
    """By where the wider factors lie in memory, or else the narrower ones, with like fields together."""
    keys = (
        lambda each: (each.y.place or each.x.place, each.x.place),
        lambda each: (each.x.place % PER_BYTE, each.x.place, each.y.place),
    )
    found = [[[sorted(row, key=key) for row in rows] for rows in classes] for key in keys]
    yield found[0]
    if (evened := [list(map(_evened, rows)) for rows in found[0]]) != found[0]:
        yield evened
    if _is_interleaved(found[0]):
        yield found[1]


def _is_interleaved(classes: Sequence[Rows]) -> bool:
    """Whether neighbours among the narrower factors lie at different places in their bytes."""
    longest = max((row for rows in classes for row in rows), key=len)
    return len(longest) >= 8 and len({each.x.place % PER_BYTE for each in longest[:4]}) > 1
