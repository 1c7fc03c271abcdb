"""Counters and addresses, as polynomials in the values that a loop does not change and in the number of its trip.

    %j = shl nsw i64 %i, 4          where %i is 8 * trip + 3          is          128 * trip + 48

So two accesses are neighbours if only their constants differ. The polynomial always has the value's bits. Where flags
rule out wrapping, it is also the value as a signed or an unsigned number, and then it can be extended and divided.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial, reduce
from itertools import product
from typing import NamedTuple

from egvec.ir.kernel import Name
from egvec.ir.scalars import apply, folded, widened
from egvec.ir.terms import Op, Term, const, lanewise, part, walk
from egvec.ir.types import ones

Monomial = tuple[Term, ...]  # Each factor has 64 bits.
Varying = tuple[tuple[Monomial, int], ...]
TRIP = 0  # The number of the input that counts trips. It is never negative.


class Index(NamedTuple):
    varying: Varying
    constant: int
    width: int
    is_signed: bool = False  # Whether the polynomial is the value itself, read so, unless that is poison.
    is_unsigned: bool = False

    @staticmethod
    def of_number(number: int, width: int) -> Index:
        half = 1 << width - 1
        signed = (number + half) % (2 * half) - half
        return Index((), signed, width, True, signed >= 0)

    @staticmethod
    def of_term(term: Term, is_signed: bool = True) -> Index:
        if term.kind == "const":
            return Index.of_number(term.data, term.bits)
        return Index((((widened(term, 64, is_signed),), 1),), 0, term.bits, is_signed, not is_signed)

    @property
    def term(self) -> Term:
        if not self.varying:
            return const(self.constant, self.width)
        whole = _term_of(self.varying)
        return part(apply("addi", whole, const(self.constant, 64)) if self.constant else whole, 0, self.width)

    @property
    def divisor(self) -> int:
        """A power of two that divides all but the constant, and is below the sign bit."""
        return math.gcd(1 << max(0, self.width - 2), *(factor for _, factor in self.varying))

    def plus(self, other: Index, times: int = 1) -> Index:
        varying = _summed([*self.varying, *_scaled(other.varying, times)]) if other.varying else self.varying
        return _made(varying, self.constant + other.constant * times, self.width)

    def times(self, other: Index) -> Index:
        pairs = ((tuple(sorted(a + b, key=_order)), x * y) for (a, x), (b, y) in product(self.varying, other.varying))
        parts = [*pairs, *_scaled(self.varying, other.constant), *_scaled(other.varying, self.constant)]
        return _made(_summed(parts), self.constant * other.constant, self.width)

    def exact(self, is_signed: bool, is_unsigned: bool) -> Index:
        if not self.varying:
            return self
        rises = self.constant >= 0 and all(factor > 0 and _is_trip(monomial) for monomial, factor in self.varying)
        return Index(self.varying, self.constant, self.width, is_signed, is_unsigned or (is_signed and rises))

    def by_trip(self) -> tuple[Index, Index] | None:
        """Its value in the first trip, and what each trip adds, if it is linear."""
        first, step = self._replace(varying=()), Index.of_number(0, self.width)
        for monomial, factor in self.varying:
            rest = tuple(each for each in monomial if not _is_trip((each,)))
            if len(monomial) > len(rest) + 1 or any(_is_trip((term,)) for term in walk(rest)):
                return None
            addend = Index(((rest, factor),), 0, self.width) if rest else Index((), factor, self.width)
            first, step = (first.plus(addend), step) if rest == monomial else (first, step.plus(addend))
        return first, step


class Address(NamedTuple):
    root: Name
    offset: Index


def _made(varying: Varying, constant: int, width: int) -> Index:
    return Index(varying, constant, width) if varying else Index.of_number(constant, width)


def _is_trip(monomial: Monomial) -> bool:
    return all(factor.kind == "input" and factor.data == TRIP for factor in monomial)


@lru_cache(maxsize=1 << 12)
def _order(factor: Term) -> tuple[str, ...]:
    """One that is the same in each run."""
    return tuple(repr(term) for term in walk([factor]))


def _scaled(varying: Varying, times: int) -> Varying:
    return tuple((monomial, factor * times) for monomial, factor in varying)


def _summed(parts: Iterable[tuple[Monomial, int]]) -> Varying:
    total = defaultdict[Monomial, int](int)
    for monomial, factor in parts:
        total[monomial] += factor
    kept = [each for each in total.items() if each[1]]
    return tuple(sorted(kept, key=lambda each: list(map(_order, each[0]))) if kept[1:] else kept)


@lru_cache(maxsize=1 << 10)
def _term_of(varying: Varying) -> Term:
    products = ((*monomial, *[const(factor, 64)] * (factor != 1)) for monomial, factor in varying)
    return reduce(partial(apply, "addi"), (reduce(partial(apply, "muli"), factors) for factors in products))


def applied(op: Op, a: Index, b: Index | None = None) -> Index | None:
    """The op's result, if it is an index too."""
    if b is None:
        return _resized(op, a) if op.name in ("extsi", "extui", "trunci") else None
    name, width = op.name, a.width
    is_disjoint = name == "ori" and "disjoint" in op.flags
    amount = None if b.varying else b.constant
    if name == "shli" and amount is not None and 0 <= amount < width - 1:
        name, b = "muli", Index.of_number(1 << amount, width)
    if name in ("addi", "subi", "muli") or (is_disjoint and (a.varying or b.varying)):
        result = a.times(b) if name == "muli" else a.plus(b, -1 if name == "subi" else 1)
        return result.exact(
            a.is_signed and b.is_signed and (is_disjoint or "nsw" in op.flags),
            a.is_unsigned and b.is_unsigned and (is_disjoint or "nuw" in op.flags),
        )
    if name == "cmpi":
        return _compared(op.params[0], a, b)
    return _with_constant(op, a, amount) if a.varying and amount is not None else None


def _resized(op: Op, a: Index) -> Index | None:
    width = op.result.width
    if not a.varying:
        return Index.of_number(a.constant & ones(a.width) if op.name == "extui" else a.constant, width)
    wide = a._replace(width=width)
    if op.name == "trunci":
        return wide.exact(a.is_signed and "nsw" in op.flags, a.is_unsigned and "nuw" in op.flags)
    if op.name == "extui" and (a.is_unsigned or (a.is_signed and "nneg" in op.flags)):
        return wide.exact(True, True)
    if op.name == "extsi" and a.is_signed:
        return wide.exact(True, False)
    return _apart(op, a, (), a.divisor)


def _compared(predicate: str, a: Index, b: Index) -> Index | None:
    if a.varying != b.varying:
        return None
    x, y = a.constant, b.constant
    if predicate in ("eq", "ne") or (predicate[0] == "u" and not a.varying):
        x, y = x & ones(a.width), y & ones(a.width)
    elif not (a.is_signed and b.is_signed if predicate[0] == "s" else a.is_unsigned and b.is_unsigned):
        return None
    return Index.of_number(getattr(operator, predicate[-2:])(x, y), 1)


def _with_constant(op: Op, a: Index, number: int) -> Index | None:
    """The bits below the divisor are the constant's own."""
    name, divisor, operands = op.name, a.divisor, (const(number, a.width),)
    if name in ("andi", "ori", "xori") and 0 <= (~number if name == "andi" else number) < divisor:
        return a._replace(constant=getattr(operator, f"__{name[:-1]}__")(a.constant, number))
    if name == "andi":
        is_low = 0 <= number < divisor
        return Index.of_number(a.constant & number, a.width) if is_low else _apart(op, a, operands, divisor)
    is_shift = name in ("shrui", "shrsi") and 0 <= number < a.width
    if is_shift or (name in ("divui", "remui") and number > 0):
        by = 1 << number if is_shift else number
        is_exact = a.is_signed if name == "shrsi" else a.is_unsigned
        if is_exact and not any(factor % by for _, factor in a.varying):
            if name == "remui":
                return Index.of_number(a.constant % by, a.width)
            quotient = Index(tuple((each, factor // by) for each, factor in a.varying), a.constant // by, a.width)
            return quotient.exact(name == "shrsi" or by > 1, name != "shrsi")
        if is_shift and by <= divisor:
            return _apart(op, a, operands, divisor // by)
    return None


def _apart(op: Op, a: Index, operands: tuple[Term, ...], divisor: int) -> Index | None:
    """An op that only moves or clears bits works on the low ones and on the rest apart, even where the value wraps.

    `divisor` divides what it makes of the rest.
    """
    low, op, is_signed = a.constant % a.divisor, op._replace(flags=()), op.name in ("extsi", "shrsi")
    rest = lanewise(op, a._replace(constant=a.constant - low).term, *operands)
    quotient = Index.of_term(part(rest, (zeros := divisor.bit_length() - 1), rest.bits - zeros), is_signed)
    constant = folded(lanewise(op, const(low, a.width), *operands)).data
    return Index(_scaled(quotient.varying, divisor), constant, rest.bits, op.name != "andi", not is_signed)
