"""Prices a program as a back end would compile it.

Every op is cut into the steps that the machine takes. Steps that are unused, repeated or constant vanish, as they do
in a compiler. What is left is charged, and so is putting each operand and result into a register.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from egvec.cost.fusion import fuse
from egvec.cost.schema import Price
from egvec.cost.target import HIDDEN_SCALE, Cost, Target, variants_of
from egvec.ir.circuit import Circuit
from egvec.ir.ops import definition, is_op, must_stay, op_on
from egvec.ir.program import Program
from egvec.ir.terms import (
    Op,
    Term,
    concat,
    const,
    lanewise,
    part,
    pieces,
    split_bits,
    split_lanes,
    substitute,
    transform,
    walk,
)
from egvec.ir.types import WORD
from egvec.ir.wires import Wires, constant_value

_FLOAT_ARITHMETIC = ("addf", "subf", "mulf", "divf", "fma")
_NARROWED = ("addf", "subf", "mulf", "addi", "subi", "muli", "andi", "ori", "xori")


def price_program(program: Program, target: Target, rates: Sequence[float] = ()) -> Cost:
    """As it is written: the lowering of a scaled conversion knows a splat only by its being a broadcast."""
    broadcasts = {term for step in program.steps if step.name == "vector.broadcast" for term, _ in step.results}

    def as_seen(term: Term) -> Term:
        if is_op(term, "scaling_extf", "scaling_truncf") and term.args[1] not in broadcasts:
            return lanewise(term.data._replace(params=(*term.data.params, HIDDEN_SCALE)), *term.args)
        return term

    scales = any(step.name.startswith("arith.scaling") for step in program.steps)
    return price(transform(program.roots, as_seen) if scales else program.roots, target, rates)


def rates_of(roots: Sequence[Term], rates: Sequence[float]) -> dict[Term, float]:
    """How often each term changes, given how often each input does; nothing if that is not given."""
    rate: dict[Term, float] = {}
    for term in walk(roots) if rates else ():
        rate[term] = rates[term.data] if term.kind == "input" else max(map(rate.__getitem__, term.args), default=0)
        rate[term] = 1 if must_stay(term) else rate[term]
    return rate


def price(roots: Sequence[Term], target: Target, rates: Sequence[float] = ()) -> Cost:
    """`rates` says how often each input changes. Work is needed only as often as what it reads changes."""
    return _price(tuple(roots), target, tuple(rates))


@lru_cache(maxsize=8)  # The input is priced again as a seed, and the winner again for the report.
def _price(roots: tuple[Term, ...], target: Target, rates: tuple[float, ...]) -> Cost:
    steps = _Steps(target)
    registers = [bits for root in steps.lower(roots) for bits in split_bits(root, target.register_bits)]
    uses = Counter(registers) + Counter(arg for term in walk(registers) for arg in term.args)

    rate = rates_of(registers, rates)

    total, seen, pending = Cost(), set(), registers
    while pending:
        term = pending.pop()
        if term in seen or term.kind in ("const", "poison"):
            continue
        seen.add(term)
        share, term = rate.get(term, 1), steps.packed(term, uses)
        if term.kind == "lanewise":
            cost, operands = fuse(term, uses, target) or (steps.prices[term], term.args)
            if is_op(term, "extui", "extsi") and term.args[0].kind == "input" and cost.instructions < 1:
                cost = target.move("pack", 16)  # The entry is an average in which unpacking does most of the work.
            total += (Cost() + cost) * share
            if is_op(term, "select") and all(is_op(source, "cmpi", "cmpf") for source, _, _ in pieces(operands[0])):
                # Conditions have registers of their own, so they are never packed.
                operands = [*(source for source, _, _ in pieces(operands[0])), *operands[1:]]
            pending += [bits for operand in operands for bits in split_bits(operand, max(64, target.register_bits))]
        elif term.kind != "input":
            total += _assembly(term, target) * share
            pending += [source for source, _, _ in pieces(term)]
    return Cost(round(total.instructions, 3), round(total.cycles, 3))


class _Steps:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.prices: dict[Term, Price] = {}
        self.circuit = Circuit()
        self.with_wires: dict[Wires, Term] = {}

    def lower(self, roots: Sequence[Term]) -> list[Term]:
        def expand(term: Term) -> Term:
            if term.kind == "composite":
                return substitute(term.data.body, term.args)
            return term.args[0] if is_op(term, "bitcast") else _without_extension(term)

        return transform(transform(transform(roots, expand), expand), self.cut)

    def cut(self, term: Term) -> Term:
        if term.kind != "lanewise":
            return term
        op, target = term.data, self.target
        wide = ("wide",) * (term.bits > target.register_bits)
        cost = target.price(op, variants_of(term) + wide)
        parts = [self.simplest(step) for step in split_lanes(term, target.lanes(op, cost))]
        for step in parts:
            self.prices.setdefault(step, cost)
        return concat(*parts)

    def packed(self, term: Term, uses: Counter[Term]) -> Term:
        """A back end pairs up like steps whose results it must pack anyway."""
        first, *rest = term.args if term.kind == "concat" else (term,)
        if not rest or first.kind != "lanewise" or any(x.data != first.data or uses[x] > 1 for x in term.args):
            return term
        whole = lanewise(first.data, *(concat(*args) for args in zip(*(step.args for step in term.args))))
        cost = self.target.price(first.data, variants_of(whole))
        if whole.lanes > self.target.lanes(first.data, cost) or first.data.result.width < 16:
            return term
        self.prices.setdefault(whole, cost)
        return whole

    def simplest(self, step: Term) -> Term:
        """A constant, an operand or an earlier step, where bit tracking shows that this step repeats it."""
        row, shift = definition(step.data), step.args[0]
        if is_op(step, "trunci") and step.lanes == 1 and is_op(shift, "shrui") and shift.args[1].kind == "const":
            low = shift.args[1].data
            if shift.lanes == 1 and low % step.bits == 0 and low + step.bits <= shift.bits:
                return part(shift.args[0], low, step.bits)
        # Float arithmetic on unknown operands gives unknown bits, and on wide registers that is slow to find out.
        opaque = step.lanes > 4 and is_op(step, *_FLOAT_ARITHMETIC) and all(arg.kind != "const" for arg in step.args)
        if row.value is None or opaque:
            self.circuit.wires.setdefault(step, self.circuit.free(step.bits))
            return step
        *operands, wires = self.circuit.expand([*step.args, step])
        if (value := constant_value(wires)) is not None:
            return const(value, step.bits)
        return step.args[operands.index(wires)] if wires in operands else self.with_wires.setdefault(wires, step)


def _without_extension(term: Term) -> Term:
    """Compilers convert and extend straight from the narrowest type, and do not widen what they narrow again."""
    if is_op(term, "uitofp", "sitofp", "extui", "extsi") and is_op(inner := term.args[0], "extui", "extsi"):
        name = term.data.name if inner.data.name == "extsi" else term.data.name.replace("si", "ui")
        if inner.data.result == term.data.operands[0] and (inner.data.name == "extui" or "si" in name):
            return lanewise(Op(name, inner.data.operands, term.data.result), inner.args[0])
    if (
        is_op(term, "truncf", "trunci")
        and is_op(wide := term.args[0], *_NARROWED)
        and wide.data.result == term.data.operands[0]
    ):
        widening = ((term.data.result,), wide.data.result)
        if all(
            is_op(arg, "extf", "extui", "extsi") and (arg.data.operands, arg.data.result) == widening
            for arg in wide.args
        ):
            return lanewise(op_on(wide.data.name, term.data.result), *(arg.args[0] for arg in wide.args))
    return term


def _assembly(term: Term, target: Target) -> Cost:
    """What it takes to bring a gather's bits together at the bottom of a register."""
    size = target.register_bits
    parts = [piece for piece in pieces(term) if piece[0].kind != "poison"]
    if term.bits > size:
        return sum((_assembly(bits, target) for bits in split_bits(term, size)), Cost())
    if not parts or (len(parts) == 1 and parts[0][1] % size == 0):
        return Cost()
    width = math.gcd(size, *(number for _, start, length in parts for number in (start, length)))
    if len(parts) == 1 and parts[0][1] % size + parts[0][2] <= size:
        return Cost() + target.move("unpack", width)
    if len(set(parts)) == 1:
        return Cost() + target.move("broadcast", width)
    alone = all(source.bits == length or source.kind == "const" for source, _, length in parts)
    if alone or (width == 16 and len({start % size for _, start, _ in parts}) == 1):  # Each from its own register.
        return (Cost() + target.move("pack", width)) * (len(parts) - 1)
    registers = {(source, at // size) for source, start, length in parts for at in (start, start + length - 1)}
    # Below a byte, no chip has a permute, and every piece is moved on its own.
    times = len(parts) * width / WORD if width < 8 and size == WORD else 1
    variant = "computed" if any(source.kind == "lanewise" for source, _ in registers) else ""
    return (Cost() + target.move("permute" if len(registers) <= 2 else "gather", width, variant)) * times
