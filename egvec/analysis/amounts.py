"""What is known of a shift's amount from the ops outside its island, such as `(thread & 7) * 4` before a loop."""

from collections.abc import Sequence

from egvec.analysis.facts import TermFacts
from egvec.graphs import reachable
from egvec.ir.arith import SHIFTS
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import is_op
from egvec.ir.terms import Term, splat, substitute, variable
from egvec.ir.types import Type, ones

_DEPTH = 8  # Ops that are looked through.


def amount_masks(ops: Sequence[Operation]) -> dict[Name, Term]:
    """For the inputs of the ops that go into amounts, and have known zeros: a mask of their other bits."""
    inside, masks = set(ops), {}
    shifts = (op for op in ops if any(is_op(term, *SHIFTS) for term in (op.meaning or {}).values()))
    amounts = [op.operands[-1] for op in shifts if not op.operands[-1].literal]
    for name in reachable(amounts, lambda name: name.definer.operands if name.definer in inside else ()):
        is_input = name.definer and name.definer not in inside and not name.literal
        if is_input and name.type and (mask := mask_of_possible_ones(_term(name, _DEPTH), name.type)):
            masks[name] = mask
    return masks


def mask_of_possible_ones(term: Term, type: Type) -> Term | None:
    """None if no bit is known to be 0."""
    width = type.element.width
    zeros = 0 if type.element.is_float else TermFacts().of(term).at(width).zeros
    return splat(ones(width) ^ zeros, width, type.lanes) if zeros else None


def _term(name: Name, depth: int) -> Term:
    """All that is unknown is input 0, as facts take no two values for the same."""
    op = name.definer
    if name.literal:
        return name.literal.term
    if not (depth and op and op.meaning and all(each.type or each.literal for each in op.operands)):
        return variable(0, type_of(name).bits)
    return substitute(op.meaning[name], [_term(each, depth - 1) for each in op.operands])
