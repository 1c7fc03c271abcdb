"""A small question about a few lanes of a circuit, as programs of its own. Like lanes ask the very same one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from egvec.analysis.polynomials import Monomial, Polynomial
from egvec.ir.arith import TABLE
from egvec.ir.circuit import bit_of, cell_of, runs
from egvec.ir.evaluate import Samples, run
from egvec.ir.numbers import index_bits
from egvec.ir.ops import definition, is_op, op_on
from egvec.ir.program import Program, Value
from egvec.ir.scalars import apply, widened
from egvec.ir.terms import Op, Term, concat, const, lanewise, part, variable, walk
from egvec.ir.types import I8, Type, integer, ones
from egvec.ir.wires import Wires, constant_value
from egvec.verify.by_lanes.words import Field, WordCircuit
from egvec.verify.refinement.claim import is_proved

_MOST_CELLS = 200
_MOST_PRODUCTS = 12  # Of two variables. With more, z3 takes a minute to give up.
_ALL_TRIED = 16  # Bits, up to which each of their values is tried. That is quicker than z3, above all for products.


class Cut(NamedTuple):
    """The low bits of a cell, as `factor * v + rest`, where v is known only to be a number from 0 to a limit."""

    polynomial: frozenset[tuple[Monomial, int]]  # What v is, but for a constant.
    limit: int
    factor: int
    rest: int
    width: int


class Question:
    """Its one input has the bits that the wires depend on, and then the free numbers of the cuts."""

    def __init__(self, circuit: WordCircuit, wires: Wires, cuts: Mapping[int, Cut] = {}) -> None:
        self.circuit, cone = circuit, circuit.cone(wires, frozenset(cuts))
        inner = [circuit.cells[index] for index in cone if circuit.cells[index].op and index not in cuts]
        read = {*wires, *(wire for cell in inner for operand in cell.operands for wire in operand)}
        are_cut = all(bit_of(wire) < cuts[cell_of(wire)].width for wire in read if cell_of(wire) in cuts)
        self.is_small = are_cut and len(inner) <= _MOST_CELLS
        bits = sorted({wire & ~1 for wire in read if wire > 1 and not circuit.cells[cell_of(wire)].op})
        self._places = {bit: place for place, bit in enumerate(bits)}
        limits = {cuts[index].polynomial: min(cuts[index].limit, ones(64)) for index in cone if index in cuts}
        *starts, self.bits = accumulate((limit.bit_length() for limit in limits.values()), initial=len(bits))
        self._input, self._cells = variable(0, max(8, self.bits + -self.bits % 8)), dict[int, Term]()
        free = {
            polynomial: apply("minui", part(self._input, start, limit.bit_length()), const(limit, limit.bit_length()))
            for (polynomial, limit), start in zip(limits.items(), starts)
        }
        for index in cone if self.is_small else ():
            op, operands, width, _ = circuit.cells[index]
            if cut := cuts.get(index):
                number = widened(free[cut.polynomial], width)
                scaled = number if cut.factor == 1 else apply("muli", number, const(cut.factor, width))
                self._cells[index] = apply("addi", scaled, const(cut.rest, width))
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
    ops = [term for term in walk([a, b]) if term.kind == "lanewise"]
    if used > _ALL_TRIED or any(definition(term.data).on_floats and not is_op(term, "select") for term in ops):
        products = sum(is_op(term, "muli") and all(arg.kind != "const" for arg in term.args) for term in ops)
        return products <= _MOST_PRODUCTS and is_proved(_program([a], bits), _program([b], bits))
    old, new = _results([a, b], bits, used)
    is_same = (old.bits == new.bits).all(axis=1) & ~new.poison.any(axis=1)
    return bool((is_same | old.poison.any(axis=1)).all())
