"""Makes an index linear in the trip where it only is so in the usual case, and tests for that case at run time.

    (row + i) / 2       is       row / 2 + i / 2       if `row` is even and the sum neither is negative nor wraps

The vector loop runs only if such predicates hold for all its trips. This is trusted.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from egvec.graphs import reachable
from egvec.ir.kernel import Name, Operation
from egvec.ir.loops import Loop
from egvec.ir.ops import is_op
from egvec.ir.scalars import apply, both, compare
from egvec.ir.terms import Op, Term, const
from egvec.ir.types import integer
from egvec.passes.vectorize.indices import Index, applied

_UNSIGNED = {"divsi": "divui", "remsi": "remui"}
_MAY_BEND = {"extui", "extsi", "shrui", "shrsi", "divui", "remui", "andi", "ori", "xori", *_UNSIGNED}
_DIVIDING = ("divui", "divsi", "remui", "remsi", "shrui", "shrsi")
_LONG = 20  # Bits, which a counter seldom outgrows. LLVM masks an `int` that it has widened.
_LARGEST_GROUP = 256  # Of the rounds that share a byte or a scale.


def indexing_ops(loop: Loop, exit: Operation) -> set[Operation]:
    """Those that make an address, a table's index or the bound from counters. Any other number may be meant to wrap.

    Where one of them divides, as in `w[i / 2]`, it is all ops, so that `i % 2` is constant too.
    """
    ops = {op for block in loop.body for op in block.ops}
    counters = reachable(loop.first.arguments, lambda name: _results(op for op in name.users if op.name != "load"))
    indices = [*exit.operands[:1], *(name for op in ops if op.stride or op.is_pinned for name in op.operands)]
    names = reachable(
        indices, lambda name: op.operands if (op := name.definer) in ops and op and op.name != "load" else ()
    )
    found = {name.definer for name in names & counters if name.definer}
    return ops if any(is_op(term, *_DIVIDING) for op in found for term in op.terms) else found


def _results(ops: Iterable[Operation]) -> list[Name]:
    return [name for op in ops for name in op.results]


class _Counter(NamedTuple):
    """`start + step * trip` and a constant, which stays below the limit. The start is a multiple of `group`."""

    start: Term
    step: int
    group: int
    limit: int


class Predicates:
    def __init__(self) -> None:
        self._greatest: dict[_Counter, int] = {}  # The constant.
        self.tests: list[Term] = []  # Those that do not depend on the trips.
        self.period = 1  # With so many times as many rounds in a trip, more indices would be linear.

    def applied(self, op: Op, a: Index, b: Index | None = None) -> Index | None:
        """The op's result, if it is an index too."""
        plain = applied(op, a, b)
        if op.name not in _MAY_BEND or (b and b.varying) or (plain and plain.by_trip()):
            return plain
        if op.name == "shrsi" and b and (narrow := _moved_down(a, b.constant)):  # LLVM extends a low part so.
            return self._linear(Op("extsi", (integer(narrow.width),), op.result), narrow, None) or plain
        return self._linear(op._replace(name=_UNSIGNED.get(op.name, op.name)), a, b and b.constant) or plain

    def _linear(self, op: Op, a: Index, number: int | None) -> Index | None:
        if not (linear := a.by_trip()) or linear[1].varying or linear[1].constant <= 0 or a.width <= _LONG:
            return None
        start, step, bits = linear[0]._replace(constant=0, width=64), linear[1].constant, a.width - 1
        if [factor for _, factor in a.plus(start, -1).varying] != [step] or step >= 1 << _LONG:
            return None  # It wraps within a trip, or soon after.
        if op.name == "andi" and number and number >= 1 << _LONG:
            bits = number.bit_length()
            number |= -1 << bits
        group = _group(op.name, number)
        if not (0 <= a.constant < 1 << bits and 0 < group <= _LARGEST_GROUP):
            return None
        if step % group:
            self.period = math.lcm(self.period, group // math.gcd(step, group))
            return None
        counter = _Counter(start.term, step, math.lcm(group, math.gcd(start.divisor, step)), 1 << bits)
        groups = Index.of_term(apply("divui", counter.start, const(counter.group, 64)))
        exact = a.plus(start, -1).plus(groups, counter.group).exact(True, True)
        if not (found := applied(op, exact, None if number is None else Index.of_number(number, a.width))):
            return None
        self._greatest[counter] = max(a.constant, self._greatest.get(counter, 0))
        return found

    def hold(self, trips: Term) -> Term:
        tests = list(self.tests)
        for (start, step, group, limit), greatest in self._greatest.items():
            last = const(limit - 1 - greatest, 64)
            most = apply("addi", apply("divui", apply("subi", last, start), const(step, 64)), const(1, 64))
            is_whole = compare("eq", apply("remui", start, const(group, 64)), const(0, 64))
            tests += [compare("ule", start, last), is_whole, compare("ule", trips, most)]
        return both(*tests)


def _moved_down(a: Index, zeros: int) -> Index | None:
    """Without its low bits, if there are many and all are 0."""
    if not _LONG < zeros < a.width or any(factor % (1 << zeros) for _, factor in (*a.varying, ((), a.constant))):
        return None
    varying = tuple((monomial, factor >> zeros) for monomial, factor in a.varying)
    return Index(varying, a.constant >> zeros, a.width - zeros)


def _group(name: str, number: int | None) -> int:
    """What all but an index's constant must be a multiple of, for the op to work on the two apart."""
    if number is None:
        return 1
    if name in ("shrui", "shrsi"):
        return 1 << number % 64
    return number if name in ("divui", "remui") else 1 << max(number, ~number).bit_length()
