"""The least and the greatest value of a polynomial, whose variables each have a range."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import TypeVar

V = TypeVar("V", bound=Hashable)
Range = tuple[int, int]
_MOST_CORNERS = 6  # Variables.


def extremes(polynomial: Mapping[tuple[V, ...], int], range_of: Callable[[V], Range]) -> Range:
    """They are exact where a few variables with no squares go together, as in `a * w + b * (255 - w)`."""
    rest = dict(polynomial)
    high = sum(_taken_square(rest, pair, range_of) for pair in polynomial if len(set(pair)) == len(pair) == 2)
    low = 0
    for group in _apart(rest):
        least, most = _of_group(group, range_of)
        low, high = low + least, high + most
    return low, high


def _apart(polynomial: Mapping[tuple[V, ...], int]) -> Iterator[dict[tuple[V, ...], int]]:
    """Its parts that have no variable in common."""
    users, left = defaultdict[V, list[tuple[V, ...]]](list), dict(polynomial)
    for monomial in polynomial:
        for each in monomial:
            users[each].append(monomial)
    for monomial in (each for each in polynomial if each in left):
        group = [monomial]
        for member in group:
            group += (other for each in member for other in users.pop(each, ()))
        yield {each: left.pop(each) for each in group if each in left}


def _of_group(polynomial: Mapping[tuple[V, ...], int], range_of: Callable[[V], Range]) -> Range:
    numbers: dict[tuple[V, int], int] = {}

    def numbered(monomial: tuple[V, ...]) -> tuple[int, ...]:
        """A square counts as a product of two variables."""
        copies = ((each, monomial[:at].count(each)) for at, each in enumerate(monomial))
        return tuple([numbers.setdefault(copy, len(numbers)) for copy in copies])

    terms = tuple((numbered(monomial), factor) for monomial, factor in polynomial.items())
    return _extremes(terms, tuple(range_of(each) for each, _ in numbers))


def _taken_square(polynomial: dict[tuple[V, ...], int], pair: tuple[V, ...], range_of: Callable[[V], Range]) -> int:
    """Takes out `p*a*a + q*a*b + r*b*b`, if that is the square of a sum, which is `(2*p*a + q*b)**2 / (4*p)`.

    Gives the most that it can be.
    """
    a, b = pair
    p, q, r = polynomial.get((a, a), 0), polynomial[pair], polynomial.get((b, b), 0)
    if p <= 0 or q * q != 4 * p * r:
        return 0
    for monomial in ((a, a), pair, (b, b)):
        polynomial.pop(monomial, 0)
    return max((2 * p * x + q * y) ** 2 for x in range_of(a) for y in range_of(b)) // (4 * p)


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
