"""The least and the greatest value of a polynomial, whose variables each have a range."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from itertools import product
from typing import TypeVar

V = TypeVar("V", bound=Hashable)
Range = tuple[int, int]
_MOST_CORNERS = 6  # Variables.


def extremes(polynomial: Mapping[tuple[V, ...], int], range_of: Callable[[V], Range]) -> Range:
    """They are exact for a few variables with no squares, as in `a * w + b * (255 - w)`, and else are bounds."""
    numbers: dict[tuple[V, int], int] = {}

    def numbered(monomial: tuple[V, ...]) -> tuple[int, ...]:
        """A square counts as a product of two variables."""
        copies = ((each, monomial[:at].count(each)) for at, each in enumerate(monomial))
        return tuple([numbers.setdefault(copy, len(numbers)) for copy in copies])

    terms = tuple((numbered(monomial), factor) for monomial, factor in polynomial.items())
    return _extremes(terms, tuple(range_of(each) for each, _ in numbers))


def times(a: Range, b: Range) -> Range:
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners)


@lru_cache(maxsize=1 << 10)
def _extremes(terms: tuple[tuple[tuple[int, ...], int], ...], ranges: tuple[Range, ...]) -> Range:
    if len(ranges) <= _MOST_CORNERS:
        values = [
            sum(factor * math.prod(corner[each] for each in monomial) for monomial, factor in terms)
            for corner in product(*ranges)
        ]
        return min(values), max(values)
    low = high = 0
    for monomial, factor in terms:
        own = factor, factor
        for each in monomial:
            own = times(own, ranges[each])
        low, high = low + own[0], high + own[1]
    return low, high
