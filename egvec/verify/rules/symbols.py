"""Vectors, maps and ops about which nothing is known but the laws that they are given.

A vector is an uninterpreted function from a lane width, a lane's index and a thread to that lane, poison and all. Laws
are stated only at the points that are asked about, so that z3 needs neither quantifiers nor multiplication.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from itertools import combinations, count
from typing import Any, NamedTuple

import z3

from egvec.ir.ops import OPS, op_on
from egvec.ir.types import MAX_WIDTH
from egvec.search.rewrite.helpers import HELPERS
from egvec.search.rewrite.maps import Claims

Law = Callable[..., Claims]


class Theory:
    """A z3 solver, and the laws that have been asserted in it."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self.solver = z3.Solver(ctx=self.context)
        self.int, self.bool = z3.IntSort(self.context), z3.BoolSort(self.context)
        self.lane = z3.DeclareSort("Lane", self.context)
        self.points: dict[tuple[int, ...], tuple[Any, Any]] = {}  # The widths and indices at which vectors are read.
        self._numbers = count()
        self._fits = self.function("fits", self.int, self.int, self.bool)
        self._quotient, self._product = (self.function(name, *[self.int] * 3) for name in ("lanes", "times"))
        self._stated: dict[tuple[Any, ...], Any] = {}
        self._stating: set[Law] = set()

    def function(self, name: str, *sorts: Any) -> Any:
        return z3.Function(f"{name}.{next(self._numbers)}", *sorts)

    def number(self, value: Any) -> Any:
        return self.int.cast(value)

    def any_of(self, conditions: Iterable[Any]) -> Any:
        return z3.Or(z3.BoolVal(False, self.context), *conditions)

    def assume(self, claims: Iterable[tuple[Any, Any]]) -> None:
        for condition, claim in claims:
            self.solver.add(claim if condition is True else z3.Implies(condition, claim))

    def state(self, law: Law, *point: Any) -> None:
        """Asserts a law at a point: only once, and never from within itself, as laws refer to each other."""
        if law not in self._stating and (key := (law, *(x.get_id() for x in point))) not in self._stated:
            self._stated[key] = point  # An id lasts only as long as its term.
            self._stating.add(law)
            self.assume(law(*point))
            self._stating.remove(law)

    def divide(self, bits: Any, width: Any) -> tuple[Any, Any]:
        """Whether the width divides the size, and the quotient."""
        self.state(self._division, bits, self.number(width))
        return self._fits(bits, width), self._quotient(bits, width)

    def _division(self, bits: Any, width: Any) -> Claims:
        fits, lanes = self._fits(bits, width), self._quotient(bits, width)
        yield True, lanes >= 0
        yield fits, (self._product(lanes, width) == bits) & ((lanes > 0) == (bits > 0))
        yield width == 1, fits & (lanes == bits)


class Sized:
    def __init__(self, theory: Theory, name: str) -> None:
        self.theory, self.bits = theory, theory.function(f"{name}.bits", theory.int)()
        self.laws: list[Law] = []
        theory.solver.add(self.bits >= 0)

    def fits(self, w: Any) -> Any:
        return self.theory.divide(self.bits, w)[0]

    def lanes(self, w: Any) -> Any:
        return self.theory.divide(self.bits, w)[1]

    def has(self, w: Any, i: Any) -> Any:
        return (self.lanes(w) > i) & (i >= 0)

    def _visit(self, *point: Any) -> None:
        for law in self.laws:
            self.theory.state(law, *map(self.theory.number, point))


class Vector(Sized):
    def __init__(self, theory: Theory, name: str) -> None:
        super().__init__(theory, name)
        self._read = theory.function(name, *[theory.int] * 3, theory.lane)
        self._thread: Any = 0  # The one that `lane` reads. A constant is the same in all.

    def read(self, w: Any, i: Any, thread: Any) -> Any:
        w, i = self.theory.number(w), self.theory.number(i)
        self.theory.points[w.get_id(), i.get_id()] = w, i
        self._visit(w, i, thread)
        return self._read(w, i, thread)

    def lane(self, w: Any, i: Any) -> Any:
        return self.read(w, i, self._thread)

    def in_thread(self, thread: Any) -> Vector:
        view = copy(self)
        view._thread = thread
        return view


class LaneMap(Sized):
    def __init__(self, theory: Theory, name: str) -> None:
        super().__init__(theory, name)
        self._keeps = theory.function(f"{name}.keeps", theory.int, theory.bool)
        self._at = theory.function(name, *[theory.int] * 3)
        self.laws.append(lambda w, i: iter([(True, self._at(w, i) >= 0)]))

    def keeps(self, w: Any) -> Any:
        self.theory.state(self._alignment, self.theory.number(w))
        return self._keeps(w)

    def at(self, w: Any, i: Any) -> Any:
        self._visit(w, i)
        return self._at(w, i)

    def _alignment(self, w: Any) -> Claims:
        yield w == 1, self._keeps(w)
        yield self._keeps(w), self.fits(w)


class LaneType(NamedTuple):
    width: Any

    @staticmethod
    def any(theory: Theory, name: str) -> LaneType:
        width = theory.function(f"{name}.width", theory.int)()
        theory.solver.add(width >= 1, width <= 2 * MAX_WIDTH)  # A pairsum reads two lanes as one.
        return LaneType(width)


class AnyOp:
    """Some row of the table of ops, at some types. What it computes, and where it traps, is uninterpreted."""

    def __init__(self, theory: Theory, name: str, arity: int) -> None:
        self.theory, self._row = theory, theory.function(f"{name}.row", theory.int)()
        self.operands = [LaneType.any(theory, f"{name}.{index}") for index in range(arity)]
        self.result = LaneType.any(theory, name)
        self.value = theory.function(name, *[theory.lane] * (arity + 1))
        self.traps = theory.function(f"{name}.traps", *[theory.lane] * arity, theory.bool)
        self.source: Any = None  # For a permutation of the threads: which one each thread reads.
        self.is_local = self.among(name for name, row in OPS.items() if not row.crosses_threads)
        typings = {name: row.typing.replace(">", "") for name, row in OPS.items() if len(row.typing) == arity + 2}
        theory.solver.add(self.among([*typings, "other"]))  # That one has any number of operands.
        for (i, first), (j, second) in combinations(enumerate([*self.operands, self.result]), 2):
            alike = self.among(name for name, letters in typings.items() if letters[i] == letters[j])
            theory.assume([(alike, first.width == second.width)])

    def among(self, names: Iterable[str]) -> Any:
        rows = list(OPS)
        return self.theory.any_of(self._row == rows.index(name) for name in names)

    def passes(self, guard: str) -> Any:
        return self.among(name for name in OPS if HELPERS[guard].function(op_on(name)))
