"""What is known of a shift's amount from the ops outside its island, such as `(thread & 7) * 4` before a loop."""

from collections.abc import Sequence

from egvec.analysis.facts import TermFacts
from egvec.graphs import reachable
from egvec.ir.arith import SHIFTS
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import is_op, op_on
from egvec.ir.terms import Term, lanewise, splat, substitute, take, variable
from egvec.ir.types import Type, ones

_DEPTH = 8  # Ops that are looked through.


def amount_views(ops: Sequence[Operation]) -> dict[Name, Term]:
    """A `view` of each input of the ops that goes into an amount."""
    inside, views = set(ops), {}
    shifts = (op for op in ops if any(is_op(term, *SHIFTS) for term in (op.meaning or {}).values()))
    amounts = [op.operands[-1] for op in shifts if not op.operands[-1].literal]
    for name in reachable(amounts, lambda name: name.definer.operands if name.definer in inside else ()):
        if name.definer and name.definer not in inside and name.type and not name.literal:
            views[name] = view(_term(name, _DEPTH, {}), name.type)
    return views


def view(term: Term, type: Type) -> Term:
    """Input 0 stands for the term. This is equal to it, and shows whether it is a splat and which bits are 0."""
    facts, width, shown = TermFacts().of(term), type.element.width, variable(0, type.bits)
    if type.element.is_float:
        return shown
    if facts.repeats(width) == type.lanes:
        shown = take(shown, [0] * type.lanes, width)
    if zeros := facts.at(width).zeros:
        shown = lanewise(op_on("andi", type.element), shown, splat(ones(width) ^ zeros, width, type.lanes))
    return shown


def _term(name: Name, depth: int, unknowns: dict[Name, int]) -> Term:
    op = name.definer
    if name.literal:
        return name.literal.term
    if not (depth and op and op.meaning and all(each.type or each.literal for each in op.operands)):
        return variable(unknowns.setdefault(name, len(unknowns)), type_of(name).bits)
    return substitute(op.meaning[name], [_term(each, depth - 1, unknowns) for each in op.operands])
