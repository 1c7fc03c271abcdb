"""What factoring, division and narrowing to halves offer the e-graph, for all the expressions of an island."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.analysis.facts import Facts, TermFacts
from egvec.analysis.ranges import Known
from egvec.ir.arith import RING
from egvec.ir.moves import as_lanewise
from egvec.ir.ops import is_op, op_on
from egvec.ir.terms import Term, lanewise, walk
from egvec.ir.types import I32, WORD
from egvec.search.simplify.divide import without_division
from egvec.search.simplify.expressions import CASTS, DIVISIONS, Expression, cast, is_simple, window_of
from egvec.search.simplify.factor import factorings
from egvec.search.simplify.halves import in_halves

_WINDOW, _DEPTH = 16, 6  # The ops that are looked at together, and how far down that goes past shuffles.


class Offer(NamedTuple):
    tactic: str
    old: Term
    new: Term
    known: Known | None = None  # Of both.


def offers(roots: Sequence[Term], inputs: Sequence[Facts]) -> Iterator[Offer]:
    terms, facts = walk(roots), TermFacts(inputs)
    inner = {arg for term in terms if is_op(term, *RING) for arg in term.args}
    for term in terms:
        facts.of(term)
        if is_op(term, "truncf") and (narrow := in_halves(term, facts)):
            yield Offer("halves", term, narrow)
        if term.kind != "lanewise" or not is_simple(term, term.lanes):
            continue
        if is_op(term, *DIVISIONS):
            yield from _of_division(term, facts.of(term.args[0]))
        elif is_op(term, "select") or (is_op(term, *RING) and term not in inner):
            for offer in _of_polynomial(term, facts):
                yield offer
                if offer.known and offer.old is term:
                    facts.learn(term, offer.known)


def _of_division(term: Term, dividend: Facts) -> Iterator[Offer]:
    width = term.data.result.width
    divisor = term.args[1].data % (1 << width)
    if divisor & divisor - 1 and (lane := without_division(term.data.name, divisor, dividend.at(width))):
        yield Offer("divide", term, Expression(lane, [term.args[0]]).on_all_lanes(lane, term.lanes))


def _of_polynomial(term: Term, facts: TermFacts) -> Iterator[Offer]:
    found, lanes = window_of(_past_moves(term, _DEPTH), _WINDOW), term.lanes
    known = tuple(facts.of(leaf).at(leaf.bits // lanes) for leaf in found.leaves)
    # Unlike a select, a product lets the poison of the other choice through.
    factored = factorings(found.lane, known, not any(facts.of(leaf).poison for leaf in found.leaves))
    for lane in factored.lanes:
        bounds = Known.of_interval(lane.bits, 0, factored.sums[lane]) if lane in factored.sums else None
        yield Offer("factor", term, found.on_all_lanes(lane, lanes), bounds)
    for lane, most in factored.sums.items():
        total = found.on_all_lanes(lane, lanes)
        old = term if lane is found.lane else total
        yield Offer("factor", old, _on_words(total, most, facts.of(term)), Known.of_interval(lane.bits, 0, most))


def _past_moves(term: Term, depth: int) -> Term:
    """With each op that stands before a shuffle put after it, so that `splat(255 - a)` is `255 - splat(a)`."""
    moved = as_lanewise(term) if depth and term.kind != "concat" else None
    if moved and is_op(moved, *RING, *CASTS, "xori") and is_simple(moved, moved.lanes):
        return lanewise(moved.data, *(_past_moves(arg, depth - 1) for arg in moved.args))
    return term


def _on_words(total: Term, most: int, facts: Facts) -> Term:
    """No lane of the sum carries, so one add serves a word of them."""
    width, lanes = total.data.result.width, total.lanes
    narrow = 8 if most < 1 << 8 else 16
    if most >> narrow or narrow > width or narrow * lanes % WORD or facts.poison:
        return total
    words = lanewise(op_on("addi", I32), *(cast(arg, narrow, lanes=lanes) for arg in total.args))
    return cast(words, width, lanes=lanes)
