"""What `cost.price` sums, one charge at a time. A test holds the two to the same totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.cost.fusion import fuse
from egvec.cost.price import _assembly, _Steps
from egvec.cost.schema import Price
from egvec.cost.target import HIDDEN_SCALE, Cost, Target
from egvec.ir.ops import is_op
from egvec.ir.program import Program
from egvec.ir.terms import Op, Term, lanewise, pieces, split_bits, transform, walk


class Charge(NamedTuple):
    term: Term  # A step, or bits that are brought together in a register.
    cost: Cost
    entries: Sequence[Price]  # The cost is a multiple of their sum.
    operands: Sequence[Term]  # What is paid for next. Any step between them and the term is fused into it.


class _Noting(Target):
    """Notes the entries that it gives."""

    asked: list[Price]

    def price(self, op: Op, variants: tuple[str, ...] = ()) -> Price:
        self.asked.append(entry := super().price(op, variants))
        return entry

    def move(self, name: str, width: int, variant: str = "") -> Price:
        self.asked.append(entry := super().move(name, width, variant))
        return entry


def moves_bits(register: Term, target: Target) -> bool:
    return _assembly(register, target) != Cost()


def itemized(program: Program, target: Target) -> tuple[list[Charge], dict[Term, Term]]:
    """The charges, users first, and the result of each op as the steps that the machine takes."""
    broadcasts = {term for step in program.steps if step.name == "vector.broadcast" for term, _ in step.results}

    def as_seen(term: Term) -> Term:
        if is_op(term, "scaling_extf", "scaling_truncf") and term.args[1] not in broadcasts:
            return lanewise(term.data._replace(params=(*term.data.params, HIDDEN_SCALE)), *term.args)
        return term

    # The roots go first, as of two equal steps the first stands for both.
    terms, steps = [*program.roots, *(term for step in program.steps for term, _ in step.results)], _Steps(target)
    lowered = dict(zip(terms, steps.lower(transform(terms, as_seen))))
    registers = [bits for root in program.roots for bits in split_bits(lowered[root], target.register_bits)]
    return list(_charges(registers, steps, _Noting(target.model))), lowered


def _charges(pending: list[Term], steps: _Steps, target: _Noting) -> Iterator[Charge]:
    uses, seen = Counter(pending) + Counter(arg for term in walk(pending) for arg in term.args), set()
    while pending:
        term = pending.pop()
        if term in seen or term.kind in ("const", "poison", "input"):
            continue
        seen.add(term)
        step, target.asked = steps.packed(term, uses), []
        if step.kind == "lanewise":
            entry, operands = fuse(step, uses, target) or (steps.prices[step], step.args)
            if is_op(step, "extui", "extsi") and step.args[0].kind == "input" and entry.instructions < 1:
                entry = target.move("pack", 16)
            if is_op(step, "select") and all(is_op(source, "cmpi", "cmpf") for source, _, _ in pieces(operands[0])):
                operands = [*(source for source, _, _ in pieces(operands[0])), *operands[1:]]
            operands = [bits for operand in operands for bits in split_bits(operand, max(64, target.register_bits))]
            target.asked = []
            if is_op(step, "subgroup_reduce"):  # Without an entry of its own, it is priced as its steps.
                target.reduction(step.data)
            yield Charge(term if step is term else term.args[0], Cost() + entry, target.asked or [entry], operands)
        else:
            operands = [source for source, _, _ in pieces(term)]
            for register in split_bits(term, target.register_bits):
                target.asked = []
                yield Charge(term, _assembly(register, target), target.asked, operands)
        pending += operands
