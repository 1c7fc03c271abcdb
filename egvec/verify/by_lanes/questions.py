"""A small question about a few lanes of a circuit, as programs of its own. Like lanes ask the very same one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial, reduce

import numpy as np

from egvec.analysis.polynomials import Polynomial
from egvec.ir.arith import TABLE
from egvec.ir.circuit import bit_of, cell_of, runs
from egvec.ir.evaluate import Samples, run
from egvec.ir.numbers import index_bits
from egvec.ir.ops import definition, op_on
from egvec.ir.program import Program, Value
from egvec.ir.scalars import apply, widened
from egvec.ir.terms import Op, Term, concat, const, lanewise, part, variable, walk
from egvec.ir.types import I8, Type, integer, ones
from egvec.ir.wires import Wires, constant_value
from egvec.verify.by_lanes.words import Field, WordCircuit
from egvec.verify.refinement import refines

MOST_CELLS = 200
_ALL_TRIED = 16  # Bits, up to which each of their values is tried. That is quicker than z3, above all for products.


class Question:
    """`cuts` has cells that are known only as `factor * v + constant`, where each v is a free number up to a limit."""

    def __init__(
        self, circuit: WordCircuit, wires: Wires, cuts: Mapping[int, tuple[object, int, int, int]] = {}
    ) -> None:
        self.circuit, cone = circuit, circuit.cone(wires, frozenset(cuts))
        inner = [index for index in cone if circuit.cells[index].op and index not in cuts]
        self.size, read = (
            len(inner),
            (*wires, *(wire for index in inner for operand in circuit.cells[index].operands for wire in operand)),
        )
        self._places = {
            bit: place
            for place, bit in enumerate(
                sorted({wire & ~1 for wire in read if wire > 1 and not circuit.cells[cell_of(wire)].op})
            )
        }
        limits = {cuts[index][0]: cuts[index][1] for index in cone if index in cuts}
        self.bits = len(self._places) + sum(min(64, limit.bit_length()) for limit in limits.values())
        self._input, free, first = variable(0, max(8, self.bits + -self.bits % 8)), {}, len(self._places)
        for key, limit in limits.items():
            number = part(self._input, first, min(64, limit.bit_length()))
            free[key], first = apply("minui", number, const(min(limit, ones(64)), number.bits)), first + number.bits
        self._cells: dict[int, Term] = {}
        for index in cone if self.size <= MOST_CELLS else ():
            op, operands, width, _ = circuit.cells[index]
            if index in cuts:
                key, _, factor, rest = cuts[index]
                scaled = (
                    widened(free[key], width)
                    if factor == 1
                    else apply("muli", widened(free[key], width), const(factor, width))
                )
                self._cells[index] = apply("addi", scaled, const(rest, width))
            elif op:
                self._cells[index] = lanewise(op, *map(self.term, operands))

    def term(self, wires: Wires) -> Term:
        return concat(*map(self._run, runs(wires)))

    def _run(self, wires: Wires) -> Term:
        if (value := constant_value(wires)) is not None:
            return const(value, len(wires))
        cell = self._cells.get(cell_of(wires[0]))
        term = (
            part(cell, bit_of(wires[0]), len(wires))
            if cell
            else part(self._input, self._places[wires[0] & ~1], len(wires))
        )
        return apply("xori", term, const(-1, term.bits)) if wires[0] & 1 else term

    def of_polynomial(self, polynomial: Polynomial, width: int) -> Term:
        def of_variable(number: int) -> Term:
            found = self.circuit.variables[number][0]
            if isinstance(found, Field):
                return widened(self.term(found.wires), width, found.is_signed)
            entries = tuple(entry & ones(width) for entry in found.values.entries)
            return lanewise(Op(TABLE.name, (integer(len(found.bits)),), integer(width), entries), self.term(found.bits))

        multiply, add = (partial(lanewise, op_on(name, integer(width))) for name in ("muli", "addi"))
        return reduce(
            add,
            (
                reduce(multiply, map(of_variable, monomial), const(factor, width))
                for monomial, factor in polynomial.items()
            ),
        )

    def are_equal(self, a: Term, b: Term) -> bool:
        return _are_equal(a, b, self._input.bits, self.bits)

    def constant(self, term: Term) -> int | None:
        """Its one value, if it has but one."""
        value = _value_at_zero(term, self._input.bits)
        return value if self.are_equal(const(value, term.bits), term) else None


def _program(terms: Sequence[Term], bits: int) -> Program:
    return Program((Type(I8, (bits // 8,)),), tuple(Value(term, Type(integer(term.bits))) for term in terms))


def _results(terms: Sequence[Term], bits: int, count: int) -> list[Samples]:
    """For each value of the first `count` bits."""
    given = np.zeros((1 << count, bits), np.uint8)
    given[:, :count] = index_bits(count).T
    return run(_program(terms, bits), [Samples(given, np.zeros(given.shape, bool))], len(given)).outputs


@lru_cache(maxsize=1 << 10)
def _value_at_zero(term: Term, bits: int) -> int:
    return int(_results([term], bits, 0)[0].lanes(term.bits)[0, 0])


@lru_cache(maxsize=1 << 10)
def _are_equal(a: Term, b: Term, bits: int, used: int) -> bool:
    ops = (term.data for term in walk([a, b]) if term.kind == "lanewise")
    if used > _ALL_TRIED or any(definition(op).on_floats and op.name != "select" for op in ops):
        return refines(_program([a], bits), _program([b], bits)).result == "proved"
    old, new = _results([a, b], bits, used)
    is_same = (old.bits == new.bits).all(axis=1) & ~new.poison.any(axis=1)
    return bool((is_same | old.poison.any(axis=1)).all())
