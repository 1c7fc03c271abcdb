"""Cuts ops into the steps that the machine takes. Those that are repeated or constant vanish, as in a compiler."""

from collections import Counter
from collections.abc import Sequence

from egvec.ir.circuit import Circuit
from egvec.ir.ops import definition, is_op, op_on
from egvec.ir.terms import Op, Term, concat, const, lanewise, part, split_lanes, substitute, transform
from egvec.ir.types import I32, Element
from egvec.ir.wires import Wires, constant_value
from egvec.target.fences import ARITHMETIC
from egvec.target.model import Target, variants_of
from egvec.target.schema import Price

_NARROWED = ("addf", "subf", "mulf", "addi", "subi", "muli", "andi", "ori", "xori")


class Steps:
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

        # The second pass reaches the bitcasts and extensions in the bodies that the first has opened.
        return transform(transform(transform(roots, expand), expand), self.cut)

    def cut(self, term: Term) -> Term:
        if term.kind != "lanewise":
            return term
        op, target = term.data, self.target
        wide = ("wide",) if term.bits > target.register_bits else ()
        cost = target.price(op, variants_of(term) + wide)
        parts = [self.simplest(step) for step in split_lanes(term, target.lanes(op, cost))]
        if is_op(term, "muli") and op.result == I32:
            parts = list(map(self.shortened, parts))
        for step in parts:
            self.prices.setdefault(step, cost)
        return concat(*parts)

    def shortened(self, step: Term) -> Term:
        """A back end takes its quicker product where it can tell that the factors are small."""
        if not is_op(step, "muli") or not (name := self.target.short_product(*self.circuit.expand(step.args))):
            return step
        short = lanewise(op_on(name), *step.args)
        self.circuit.wires[short], self.prices[short] = self.circuit.wires[step], self.target.price(short.data)
        return short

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
        opaque = step.lanes > 4 and is_op(step, *ARITHMETIC) and all(arg.kind != "const" for arg in step.args)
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
    if is_op(term, "truncf", "trunci") and is_op(wide := term.args[0], *_NARROWED):
        narrow, element = term.data.result, wide.data.result
        if element == term.data.operands[0] and all(_extends(arg, narrow, element) for arg in wide.args):
            return lanewise(op_on(wide.data.name, narrow), *(arg.args[0] for arg in wide.args))
    return term


def _extends(term: Term, narrow: Element, wide: Element) -> bool:
    return is_op(term, "extf", "extui", "extsi") and (term.data.operands, term.data.result) == ((narrow,), wide)
