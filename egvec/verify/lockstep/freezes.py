"""LLVM's `freeze`, which gives its operand, or some one value where that is poison.

Of what may be poison, the result is an unknown. The old function may choose as the new one does, so their nth freezes
of one value in one block share it. And a function is refined by itself with an operand frozen, so where only the new
one freezes a value, the old one may be taken to do so too.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from egvec.analysis.amounts import view
from egvec.ir.arith import SHIFTS
from egvec.ir.ops import is_op, may_be_poison
from egvec.ir.terms import Term, concat, pieces, rebuild, substitute, walk
from egvec.ir.types import Type
from egvec.verify.unknowns import Unknowns


class Freezes:
    def __init__(self, unknowns: Unknowns) -> None:
        self.unknowns = unknowns
        self.operands: dict[Term, Term] = {}  # For each unknown that stands for a freeze, what it freezes.

    def frozen(self, term: Term, type: Type, label: str, block: Hashable, seen: Counter[Term]) -> Term:
        """The result of freezing the term. `seen` counts what this side has frozen in the block."""
        if term not in may_be_poison([term], self.unknowns.doubtful):
            return term
        lanes = [source for source, _, size in pieces(term) if size == source.bits == type.element.width]
        if len(lanes) == type.lanes > 1:  # It was put together of scalars, each of which is frozen alone.
            return concat(*(self.frozen(lane, Type(type.element), label, block, seen) for lane in lanes))
        seen[term] += 1
        result = self.unknowns.term((block, term, type, seen[term]), label, type)
        self.operands[result] = term
        return result

    def adopted(self, values: Sequence[Term], traps: Sequence[Term], new: Sequence[Term]) -> list[Term]:
        """The old values and then the old traps, on the frozen values that the new terms use and they do not."""
        old = walk([*values, *traps])
        had = set(old)
        taken = {self.operands[term]: term for term in walk(new) if term in self.operands and term not in had}
        amounts = walk(term.args[1] for term in old if is_op(term, *SHIFTS))
        taken |= {operand: self._as_viewed(taken[operand]) for operand in amounts if operand in taken}
        rebuilt: dict[Term, Term] = {}

        def on_frozen(term: Term) -> Term:
            return rebuild(term, [rebuilt[arg] for arg in term.args])

        for term in old:
            rebuilt[term] = taken.get(term) or on_frozen(term)
        return [*(rebuilt[term] for term in values), *map(on_frozen, traps)]

    def _as_viewed(self, frozen: Term) -> Term:
        """That is a freeze too, and is how `opt` reads the amount of a shift."""
        return substitute(view(self.operands[frozen], self.unknowns.all[frozen.data].type), [frozen])
