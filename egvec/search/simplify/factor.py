"""The polynomial normal form of a lane: its factorings, and bounds that ranges alone cannot find.

`d * 255 + (s - d) * a` is `255 d + a s - a d`, which also factors as `s * a + d * (255 - a)`. It is linear in each
byte, so its extremes are where each is 0 or 255, and it fits 16 bits. A select is a product by its condition, so
`select(c, -x, x)` is `x - 2 c x`, which factors as `x * select(c, -1, 1)`.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import product
from math import prod
from typing import NamedTuple

from egvec.analysis.polynomials import Monomial, Polynomial, added, is_ring_op, multiplied, negated, of_ring_op
from egvec.analysis.ranges import Interval, Known, transfer
from egvec.ir.ops import is_op, op_on
from egvec.ir.scalars import apply
from egvec.ir.terms import Term, const, lanewise, walk
from egvec.ir.types import integer, ones
from egvec.search.simplify.expressions import CASTS, cast, weight

_MOST_FACTORS, _MOST_MONOMIALS = 6, 12
_FACTORINGS = 3


class Factorings(NamedTuple):
    lanes: list[Term]  # Equal to the expression, and no dearer.
    sums: dict[Term, int]  # The adds in all of those that stay below the sum of their operands' limits: their own.


class _Factor(NamedTuple):
    """The number that a term stands for, which is the same at any width."""

    term: Term
    extension: str
    bounds: Interval


@lru_cache(maxsize=1 << 10)
def factorings(lane: Term, inputs: tuple[Known, ...], opens_selects: bool) -> Factorings:
    ring = _Ring(inputs, opens_selects)
    polynomial = ring.of(lane)
    firsts = _shared_factors(polynomial)[:_FACTORINGS] or [0] if len(polynomial) <= _MOST_MONOMIALS else []
    # A linear sum of the same weight is only another order of the addends.
    limit = weight(lane) + (1 if max(map(len, polynomial), default=0) > 1 else -1)
    written = dict.fromkeys(ring.written(polynomial, lane.bits, first) for first in firsts)
    lanes = [new for new in written if weight(new) <= limit and new is not lane]
    for new in lanes:
        ring.of(new)
    return Factorings(lanes, ring.sums)


def _shared_factors(polynomial: Polynomial) -> list[int]:
    """The most frequent first."""
    counts = Counter(factor for monomial in polynomial for factor in dict.fromkeys(monomial))
    return [factor for factor, count in counts.most_common() if count > 1]


def _without(monomial: Monomial, number: int) -> Monomial:
    index = monomial.index(number)
    return monomial[:index] + monomial[index + 1 :]


class _Ring:
    def __init__(self, inputs: Sequence[Known], opens_selects: bool) -> None:
        self.sums: dict[Term, int] = {}
        self._inputs, self._opens_selects = inputs, opens_selects
        self._factors: list[_Factor] = []
        self._known: dict[Term, Known] = {}
        self._polynomials: dict[Term, Polynomial] = {}

    def of(self, lane: Term) -> Polynomial:
        for term in walk([lane]):
            if term not in self._known:
                self._known[term] = self._by_ranges(term)
                opened = self._opened(term)
                self._polynomials[term] = self._whole(term) if opened is None else opened
                if is_op(term, "addi"):
                    self._bound_sum(term)
        return self._polynomials[lane]

    def _by_ranges(self, term: Term) -> Known:
        if term.kind == "lanewise":
            return transfer(term.data, *(self._known[arg] for arg in term.args))
        return self._inputs[term.data] if term.kind == "input" else Known.of_values(term.bits, [term.data])

    def _bound_sum(self, term: Term) -> None:
        by_ranges = min(sum(self._known[arg].unsigned.high for arg in term.args), 1 << term.bits)
        bounds = self._bounds(added([self._extended(arg, "extui") for arg in term.args], term.bits + 2))
        if bounds and bounds.low >= 0 and bounds.high < by_ranges:
            self.sums[term] = bounds.high
            self._known[term] = self._known[term].meet(Known.of_interval(term.bits, *bounds))

    def _opened(self, term: Term) -> Polynomial | None:
        width, args = term.bits, [self._polynomials[arg] for arg in term.args]
        if term.kind == "const":
            return added([{(): term.data}], width)
        if is_ring_op(term):
            return of_ring_op(term, *args)
        if is_op(term, *CASTS):
            return added([args[0] if is_op(term, "trunci") else self._extended(term.args[0], term.data.name)], width)
        if is_op(term, "xori") and term.args[1].kind == "const":  # To flip all bits that may be set is to subtract.
            may_be_set = ones(width) & ~self._known[term.args[0]].zeros
            return None if may_be_set & ~term.args[1].data else added([args[1], negated(args[0])], width)
        if is_op(term, "select") and self._opens_selects:
            step = added([args[1], negated(args[2])], width)
            return added([args[2], multiplied(self._whole(term.args[0]), step, width)], width)
        return None

    def _whole(self, term: Term, extension: str = "extui") -> Polynomial:
        """The term as one factor."""
        known = self._known[term]
        if extension == "extsi" and term.bits == 1:
            return negated(self._whole(term))
        is_signed = extension == "extsi" and known.signed.low < 0
        factor = _Factor(term, "extsi", known.signed) if is_signed else _Factor(term, "extui", known.unsigned)
        if factor not in self._factors:
            self._factors.append(factor)
        return {(self._factors.index(factor),): 1}

    def _extended(self, term: Term, extension: str) -> Polynomial:
        """The term as a number. That is its polynomial, if it does not wrap around."""
        polynomial, least = self._polynomials[term], -(1 << term.bits - 1) if extension == "extsi" else 0
        if term.bits > 1 and (bounds := self._bounds(polynomial)):
            shift = (bounds.low - least) % (1 << term.bits) + least - bounds.low
            if bounds.high + shift <= least + ones(term.bits):
                return polynomial | {(): polynomial.get((), 0) + shift}
        return self._whole(term, extension)

    def _bounds(self, polynomial: Polynomial) -> Interval | None:
        """Where no factor is squared, the extremes are at the ends of the factors' ranges."""
        numbers = sorted({number for monomial in polynomial for number in monomial})
        if len(numbers) > _MOST_FACTORS or any(len(set(monomial)) < len(monomial) for monomial in polynomial):
            return None
        corners = (dict(zip(numbers, ends)) for ends in product(*(self._factors[n].bounds for n in numbers)))
        values = [sum(times * prod(at[n] for n in key) for key, times in polynomial.items()) for at in corners]
        return Interval(min(values), max(values))

    def written(self, polynomial: Polynomial, width: int, first: int = 0) -> Term:
        """By Horner's rule, with that factor first if several monomials have it."""
        plus, minus = list[Term](), list[Term]()
        rest = dict(polynomial)
        while shared := _shared_factors(rest):
            number = first if first in shared else shared[0]
            inner = {_without(key, number): rest.pop(key) for key in list(rest) if number in key}
            plus.append(apply("muli", self._term(number, width), self.written(inner, width)))
        constant = rest.pop((), 0)
        if not plus and len(rest) == 1 and (condition := self._condition(*rest)):
            choices = const(constant + sum(rest.values()), width), const(constant, width)
            return lanewise(op_on("select", integer(width)), condition, *choices)
        for key, times in rest.items():
            factors = [self._term(number, width) for number in key] + [const(abs(times), width)] * (abs(times) != 1)
            (plus if times > 0 else minus).append(reduce(lambda a, b: apply("muli", a, b), factors))
        if not plus:
            plus, constant = [const(constant, width)], 0
        total = reduce(lambda a, b: apply("subi", a, b), minus, reduce(lambda a, b: apply("addi", a, b), plus))
        return apply("addi" if constant > 0 else "subi", total, const(abs(constant), width)) if constant else total

    def _term(self, number: int, width: int) -> Term:
        return cast(self._factors[number].term, width, self._factors[number].extension)

    def _condition(self, monomial: Monomial) -> Term | None:
        term = self._factors[monomial[0]].term
        return term if len(monomial) == term.bits == 1 else None
