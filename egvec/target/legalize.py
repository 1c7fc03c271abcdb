"""Splitting flat terms into the widths and ops that a target takes."""

from collections.abc import Sequence

from egvec.ir import warp
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import definition, expanded, instantiate, is_op, op_on, regroup
from egvec.ir.terms import Op, Term, concat, lanewise, split_lanes, transform
from egvec.ir.types import I32, WORD, integer
from egvec.target.model import Target, variants_of
from egvec.target.sums import chain_sums


def legalize(roots: Sequence[Term], target: Target) -> list[Term]:
    limit = target.legal.max_lanes

    def unfuse(term: Term) -> Term:
        if term.kind == "lanewise" and (pattern := definition(term.data).pattern):
            return instantiate(pattern, term.args)
        if term.kind == "lanewise" and warp.is_exchange(term.data) and term.data.result.width < WORD:
            narrow = integer(term.data.result.width)  # Threads exchange whole words.
            sent = lanewise(
                op_on(term.data.name, I32, *term.data.params), lanewise(Op("extui", (narrow,), I32), *term.args)
            )
            return lanewise(Op("trunci", (I32,), narrow), sent)
        if term.kind == "composite" and limit and _may_expand(term, limit, target):
            return expanded([term])[0]
        return term

    def split(term: Term) -> Term:
        if term.kind != "lanewise" or is_op(term, "bitcast"):
            return term
        lanes = min(_best_lanes(term, target), limit or term.lanes)
        steps = split_lanes(term, lanes)
        if 1 < lanes < min(term.lanes, limit or term.lanes) and not target.backend.simd:
            steps = [through_words(step) for step in steps]
        return concat(*steps)

    return transform(transform(chain_sums(roots), unfuse), split)


def through_words(step: Term) -> Term:
    """An op on one register, with its operands and result as words. Otherwise LLVM joins such ops up again."""

    def as_word(term: Term) -> Term:
        return regroup(term, I32) if term.bits == WORD and term.kind != "const" else term

    return as_word(lanewise(step.data, *map(as_word, step.args)))


def _may_expand(term: Term, limit: int, target: Target) -> bool:
    """A reduction that is too wide becomes its steps. On floats, the lowering has choices that must stay its own."""
    whole = term.data
    illegal = whole.name in target.legal.forbidden or any(type.lanes > limit for type in whole.operands)
    return illegal and not whole.result.element.is_float


def _best_lanes(term: Term, target: Target) -> int:
    op, row = term.data, definition(term.data)
    if isinstance(row.intrinsic, VectorIntrinsic):  # The widest register that it fills.
        sizes = [bits for bits in row.intrinsic.names if bits <= target.register_bits and term.bits % bits == 0]
        return max(1, max(sizes, default=term.bits) // op.result.width)
    if row.intrinsic or row.crosses_threads:
        return 1
    # A back end may pack an op that is written one register wide, and take the same op apart when it is wider.
    narrow, wide = target.price(op, variants_of(term)), target.price(op, (*variants_of(term), "wide"))
    lanes = target.lanes(op, narrow)
    return lanes if target.score(narrow) / lanes < target.score(wide) / target.lanes(op, wide) else term.lanes
