"""Sums and products as polynomials in the bits that they read, which z3 would have to multiply out gate by gate.

A lane is the weighted sum of its bits, so `(x - 8) * y` and `x * y - (y << 3)` come to the same monomials.
As a bit is its own square, the form is unique: two values are equal modulo 2**width just when their coefficients are.
A field of a sum, or an extension of one, is opened up too, where bounds show that nothing carries into or out of it.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from itertools import product
from math import gcd

from egvec.analysis.polynomials import negated, reduced
from egvec.ir.circuit import Cell, bit_of, cell_of
from egvec.ir.wires import Wires, inverted

Monomial = frozenset[int]  # Of wires. An inverted one stays so until the end, which keeps the bounds tight.
Polynomial = dict[Monomial, int]

_ONE: Monomial = frozenset()
_MAX_PRODUCT, _MAX_DEGREE, _MAX_DEPTH = 1 << 16, 4, 6  # Past these, the bits of a result are taken as they are.
_MAX_EXACT, _MAX_NUMBERS = 400, 10  # The monomials, and the numbers, of a polynomial whose extremes are worked out.
_UNBOUNDED = 256  # A width at which nothing wraps around.


def _add_to(total: dict[Monomial, int], polynomial: Polynomial, times: int) -> None:
    for monomial, factor in polynomial.items():
        total[monomial] += factor * times


def _of_bit(wire: int) -> Polynomial:
    return {_ONE: wire} if wire < 2 else {frozenset([wire]): 1}


def _uninverted(polynomial: Polynomial, width: int) -> Polynomial:
    """With 1 - x for each inverted bit."""
    total: dict[Monomial, int] = defaultdict(int)
    for monomial, factor in polynomial.items():
        terms = [(frozenset(wire for wire in monomial if not wire & 1), factor)]
        for wire in (wire for wire in monomial if wire & 1):
            terms += [(bits | {wire ^ 1}, -times) for bits, times in terms]
        for bits, times in terms:
            total[bits] += times
    return reduced(total, width)


def _most(factors: Polynomial) -> int:
    """At least the sum of those that are positive. A bit and its inverse are never both 1, as in `x * a + y * ~a`."""
    positive = {monomial: factor for monomial, factor in factors.items() if monomial and factor > 0}
    wires = set().union(*positive)
    by_wire = Counter[int]()
    for monomial, factor in positive.items():
        by_wire[min((wire for wire in monomial if wire ^ 1 in wires), default=0)] += factor
    return sum(max(by_wire[wire], by_wire[wire ^ 1]) for wire in {wire & ~1 for wire in by_wire})


def _extremes(polynomial: Polynomial) -> tuple[int, int] | None:
    """The least and the greatest value, if its bits make up few enough numbers to try the ends of each.

    Bits are of one number if their cofactors are multiples of one polynomial. The whole is then linear in that number.
    """
    cofactors: dict[int, Polynomial] = defaultdict(dict)
    for monomial, factor in polynomial.items():
        for wire in monomial:
            cofactors[wire][monomial - {wire}] = factor
    numbers: dict[frozenset[tuple[Monomial, int]], tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
    for wire, cofactor in cofactors.items():
        scale = gcd(*cofactor.values()) * (1 if cofactor[min(cofactor, key=sorted)] > 0 else -1)
        numbers[frozenset((monomial, factor // scale) for monomial, factor in cofactor.items())][scale > 0].add(wire)
    if len(numbers) > _MAX_NUMBERS:
        return None
    corners = (set().union(*ends) for ends in product(*numbers.values()))
    values = [sum(factor for monomial, factor in polynomial.items() if monomial <= corner) for corner in corners]
    return min(values), max(values)


def _bounds(polynomial: Polynomial, low: int, width: int) -> tuple[int, int, int]:
    """The constant that, modulo 2**width, puts its least value first from `low`; that value; and its greatest."""
    least, most = -_most(negated(polynomial)), _most(polynomial)
    may_be_loose = least < 0 < most or any(wire & 1 for monomial in polynomial for wire in monomial)
    if most - least >> width - 1 and may_be_loose and any(len(monomial) > 1 for monomial in polynomial):
        varying = {monomial: factor for monomial, factor in polynomial.items() if monomial}
        least, most = (len(varying) <= _MAX_EXACT and _extremes(_uninverted(varying, _UNBOUNDED))) or (least, most)
    constant = (polynomial.get(_ONE, 0) + least - low) % (1 << width) + low - least
    return constant, constant + least, constant + most


def _within(polynomial: Polynomial, low: int, width: int) -> Polynomial | None:
    """The same modulo 2**width, but with every value among the 2**width numbers from `low`, if bounds show that."""
    constant, _, most = _bounds(polynomial, low, width)
    return polynomial | {_ONE: constant} if most < low + (1 << width) else None


class BitPolynomials:
    """`results` gives, for each cell of a sum or a product, wires that hold its whole result.

    `aliases` gives, for some wires, another that is proved to be the same bit.
    """

    def __init__(self, cells: Sequence[Cell], results: Mapping[int, Wires], aliases: Mapping[int, int]) -> None:
        self.cells, self.results, self.aliases = cells, results, aliases
        self._products: dict[tuple[int, int], Polynomial | None] = {}

    def difference(self, a: Wires, b: Wires) -> Polynomial:
        """Empty if they are equal."""
        return _uninverted(self._sum(Counter({a: 1, b: -1}), len(a), 0), len(a)) if a != b else {}

    def range_of(self, wires: Wires) -> tuple[int, int] | None:
        """The least and the greatest unsigned value, if it is known not to wrap around."""
        _, least, most = _bounds(self._sum(Counter([wires]), len(wires), 0), 0, len(wires))
        return (least, most) if most < 1 << len(wires) else None

    def _sum(self, addends: Counter[Wires], width: int, depth: int) -> Polynomial:
        """A tree of adds is opened from the top, the latest first, so that a shared part is opened once."""
        total: dict[Monomial, int] = defaultdict(int)
        order = sorted((-max(wires), wires) for wires in addends)
        while order:
            wires = heappop(order)[1]
            if not (times := addends.pop(wires)):
                continue
            if (operands := self._added(wires)) is None:
                _add_to(total, self._value(wires, depth), times)
                continue
            for operand, sign in operands:
                if operand not in addends:
                    heappush(order, (-max(operand), operand))
                addends[operand] += sign * times
        return reduced(total, width)

    def _added(self, wires: Wires) -> list[tuple[Wires, int]] | None:
        """The operands and their signs, if the wires are the low bits of a sum, a difference or a complement."""
        index = cell_of(max(wires))
        result = self.results.get(index, ())[: len(wires)]
        if result == inverted(wires):
            return [(result, -1), ((1,) * len(wires), 1)]
        if result != wires or self._name(index) == "muli":
            return None
        a, b = (operand[: len(wires)] for operand in self.cells[index].operands)
        return [(a, 1), (b, -1 if self._name(index) == "subi" else 1)]

    def _name(self, index: int) -> str:
        op = self.cells[index].op
        assert op
        return op.name

    def _value(self, wires: Wires, depth: int) -> Polynomial:
        """From the top bit down. Each step takes one field, with the copies of its sign above it, or else one bit."""
        total: dict[Monomial, int] = defaultdict(int)
        end = len(wires)
        while end:
            top = end - 1
            while top and wires[top - 1] == wires[top]:
                top -= 1
            if depth < _MAX_DEPTH and (found := self._field(wires, top, end, depth + 1)):
                start, polynomial, negative = found
                _add_to(total, polynomial, 1 << start)
                _add_to(total, _of_bit(self._alias(wires[top])), negative << end)
                end = start
            else:
                _add_to(total, self._bit(wires[top]), (1 << end) - (1 << top))
                end = top
        return reduced(total, len(wires))

    def _bit(self, wire: int) -> Polynomial:
        """A bit that is flipped where a condition holds, as in `(x ^ mask) - mask`, is `x * ~c + ~x * c`."""
        op, operands, _, role = self.cells[cell_of(wire)]
        if op and op.name == "xori" and role == "value" and any(len(set(operand)) == 1 for operand in operands):
            a, b = (operand[bit_of(wire)] for operand in operands)
            if min(a, b) > 1 and a >> 1 != b >> 1:
                a ^= wire & 1
                return {frozenset([a, b ^ 1]): 1, frozenset([a ^ 1, b]): 1}
        return _of_bit(self._alias(wire))

    def _alias(self, wire: int) -> int:
        return self.aliases.get(wire & ~1, wire & ~1) ^ wire & 1

    def _field(self, wires: Wires, top: int, end: int, depth: int) -> tuple[int, Polynomial, bool] | None:
        """Where the field that ends at `top` starts, its value, and whether that was read as signed."""
        index, last = cell_of(wires[top]), bit_of(wires[top])
        result = self.results.get(index)
        if result is None or result[last] | 1 != wires[top] | 1:
            return None
        size = 1
        while size <= min(top, last) and wires[top - size] == result[last - size]:
            size += 1
        start, is_signed = top + 1 - size, end > top + 1
        if (polynomial := self._bits_of(index, last + 1 - size, size, depth)) is None:
            return None
        if wires[top] != result[last]:  # To invert the top bit is to add it.
            polynomial = polynomial | {_ONE: polynomial.get(_ONE, 0) + (1 << size - 1)}
        if top + 1 == len(wires):  # Whatever it overflows into is cut off.
            return start, polynomial, False
        exact = _within(polynomial, -(1 << size - 1) if is_signed else 0, size)
        return None if exact is None else (start, exact, is_signed)

    def _bits_of(self, index: int, low: int, size: int, depth: int) -> Polynomial | None:
        """So many bits of a cell's result from bit `low`, modulo 2**size."""
        if (whole := self._result(index, low + size, depth)) is None or not low:
            return whole
        below = {monomial: factor for monomial, factor in whole.items() if factor % (1 << low) or not monomial}
        if (exact := _within(below, 0, low)) is None:
            return None
        rest = {monomial: whole.get(monomial, 0) - exact.get(monomial, 0) >> low for monomial in whole | exact}
        return reduced(rest, size)

    def _result(self, index: int, width: int, depth: int) -> Polynomial | None:
        """Modulo 2**width."""
        if (index, width) not in self._products:
            a, b = (operand[:width] for operand in self.cells[index].operands)
            if self._name(index) == "muli":
                found = _product(self._sum(Counter([a]), width, depth), self._sum(Counter([b]), width, depth), width)
            else:
                addends = Counter([a])
                addends[b] += -1 if self._name(index) == "subi" else 1
                found = self._sum(addends, width, depth)
            self._products[index, width] = found
        return self._products[index, width]


def _product(a: Polynomial, b: Polynomial, width: int) -> Polynomial | None:
    if len(a) * len(b) > _MAX_PRODUCT or max(map(len, a), default=0) + max(map(len, b), default=0) > _MAX_DEGREE:
        return None
    total: dict[Monomial, int] = defaultdict(int)
    for first, x in a.items():
        for second, y in b.items():
            total[first | second] += x * y
    return reduced(total, width)
