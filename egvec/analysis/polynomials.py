"""Integers as polynomials, modulo their width. Equal sums and products are then alike, however they are spelled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import reduce
from itertools import product
from typing import TypeVar

from egvec.ir import scalars
from egvec.ir.arith import RING
from egvec.ir.ops import definition, is_op
from egvec.ir.terms import Term, const, walk

Monomial = tuple[int, ...]  # The numbers of its factors, in order.
Polynomial = dict[Monomial, int]
M = TypeVar("M")  # A monomial, of these factors or of the prover's bits.
_MOST_MONOMIALS = 64


def reduced(polynomial: Mapping[M, int], width: int) -> dict[M, int]:
    """Modulo 2**width, with the coefficients nearest to zero."""
    half = 1 << width - 1
    return {key: rest for key, factor in polynomial.items() if (rest := (factor + half) % (2 * half) - half)}


def added(polynomials: Iterable[Polynomial], width: int) -> Polynomial:
    total = Counter[Monomial]()
    for polynomial in polynomials:
        total.update(polynomial)
    return reduced(total, width)


def multiplied(a: Polynomial, b: Polynomial, width: int) -> Polynomial:
    return added(({tuple(sorted(x + y)): a[x] * b[y]} for x, y in product(a, b)), width)


def negated(polynomial: Mapping[M, int]) -> dict[M, int]:
    return {key: -factor for key, factor in polynomial.items()}


def is_ring_op(term: Term) -> bool:
    """Of one lane. An op with a flag may be poison, so it is none."""
    is_shift = is_op(term, "shli") and term.args[1].kind == "const" and term.args[1].data < term.bits
    return (is_op(term, *RING) or is_shift) and term.lanes == 1 and not term.data.flags


def of_ring_op(term: Term, a: Polynomial, b: Polynomial) -> Polynomial | None:
    """From those of its operands. None where it would be too long."""
    if is_op(term, "addi", "subi"):
        return added([a, negated(b) if is_op(term, "subi") else b], term.bits)
    b = {(): 1 << term.args[1].data} if is_op(term, "shli") else b
    return multiplied(a, b, term.bits) if len(a) * len(b) <= _MOST_MONOMIALS else None


class Polynomials:
    """Gives equal indices one term. It serves both functions of a proof, so that they number the factors alike."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._factors: list[Term] = []
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Term, Polynomial] = {}
        self._terms: dict[frozenset[tuple[Monomial, int]], Term] = {}

    def constant(self, number: int) -> Term:
        return const(number, self.width)

    def normal(self, term: Term) -> Term:
        return self._term(self._of(term))

    def sum(self, *terms: Term | int) -> Term:
        return self._term(
            added([{(): each} if isinstance(each, int) else self._of(each) for each in terms], self.width)
        )

    def difference(self, a: Term, b: Term) -> Term:
        return self.normal(scalars.apply("subi", a, b))

    def product(self, a: Term, b: Term) -> Term:
        return self.normal(scalars.apply("muli", a, b))

    def split(self, term: Term) -> tuple[Term, int]:
        """Into what varies, and a constant."""
        polynomial = self._of(term)
        varying = {key: factor for key, factor in polynomial.items() if key}
        return self._term(varying), polynomial.get((), 0) % (1 << self.width)

    def _of(self, root: Term) -> Polynomial:
        if root not in self._known:
            for term in walk([root], lambda term: term in self._known or not is_ring_op(term)):
                if term not in self._known:
                    self._known[term] = self._computed(term)
        return self._known[root]

    def _computed(self, term: Term) -> Polynomial:
        if term.kind == "const":
            return added([{(): term.data}], self.width)
        if is_ring_op(term) and (found := of_ring_op(term, *(self._known[arg] for arg in term.args))) is not None:
            return found
        # `min(a, b)` is `min(b, a)`.
        commutes = term.kind == "lanewise" and definition(term.data).commutative
        key = (term.data, frozenset(term.args)) if commutes else term
        if key not in self._numbers:
            self._numbers[key] = len(self._factors)
            self._factors.append(term)
        return {(self._numbers[key],): 1}

    def _term(self, polynomial: Polynomial) -> Term:
        if (key := frozenset(polynomial.items())) not in self._terms:
            addends = []
            for monomial, factor in sorted(polynomial.items(), reverse=True):  # The constant comes last.
                factors = [self._factors[number] for number in monomial]
                factors += [self.constant(factor)] if factor != 1 or not factors else []
                addends.append(reduce(lambda a, b: scalars.apply("muli", a, b), factors))
            term = reduce(lambda a, b: scalars.apply("addi", a, b), addends or [self.constant(0)])
            self._terms[key], self._known[term] = term, polynomial
        return self._terms[key]
