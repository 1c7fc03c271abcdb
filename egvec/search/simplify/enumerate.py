"""Bounded enumeration: finds, by what it computes, a shorter spelling of a small integer expression.

`(a >> 1) + (b >> 1) + (a & b & 1)` agrees on samples with `avgflooru(a, b)`, and `(a | b) - (a & b)` with `a ^ b`.
Every expression of up to two ops and a last constant is tried, on the narrowest lanes that hold the operands. One that
agrees is only a guess, so it is proved before it is used.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from egvec.ir.arith import SHIFTS
from egvec.ir.numbers import Array
from egvec.ir.ops import is_op, makes_poison, op_on
from egvec.ir.program import Prover
from egvec.ir.terms import Term, const, lanewise, substitute, variable, walk
from egvec.ir.types import Element, integer, ones
from egvec.search.simplify.expressions import (
    BINARY,
    CASTS,
    IDIOMS,
    Expression,
    cast,
    inputs_of,
    is_simple,
    lane_of,
    may_replace,
    random_samples,
    values_of,
)

_MASKS = ("ne", "eq", "ugt", "uge", "sgt", "sge")  # All ones where the comparison holds.
_MAX_OPS, _MAX_LEAVES, _MAX_CONSTANTS = 16, 3, 4  # Of an expression.
_MAX_GUESSES = 24  # For one expression.
_MAX_SEARCHES = 12  # For one island.
_QUICK, _THOROUGH = 8, 512  # Samples: for all expressions, and for a guess.


def shorter_spellings(roots: Sequence[Term], prove: Prover) -> Iterator[tuple[Term, Term]]:
    """Terms under the roots, each with a proved equal of fewer ops. The largest expressions are tried first."""
    searched: set[Term] = set()
    for term in reversed(walk(roots)):
        for through_casts in (False, True):
            if not (found := expression_of(term, through_casts)):
                continue
            searched.add(found.lane)
            if len(searched) > _MAX_SEARCHES:
                return
            if better := _search(found.lane, prove):
                yield term, found.on_all_lanes(better, term.lanes)
                break


def expression_of(top: Term, through_casts: bool, most_ops: int = _MAX_OPS) -> Expression | None:
    """The ops that end in the term. Without `through_casts`, what an extension reads is a leaf."""
    if top.kind != "lanewise" or not is_simple(top, top.lanes) or top.data.result.width < 2:
        return None
    entered: list[Term] = []
    ends: set[Term] = set()

    def is_inside(term: Term) -> bool:
        if term in ends or not is_simple(term, top.lanes):
            return False
        entered.append(term)
        is_extension = is_op(term, "extui", "extsi") and term.data.operands[0].width > 1
        if len(entered) > most_ops or (is_extension and not through_casts):
            ends.update(term.args)
        return True

    lane, leaves = found = lane_of(top, is_inside)
    if not 0 < len(leaves) <= _MAX_LEAVES or any(leaf.bits == top.lanes for leaf in leaves):
        return None
    return found if _size(lane) >= 2 and _computes(lane) else None


def _size(lane: Term) -> int:
    return sum(term.kind == "lanewise" and not is_op(term, *CASTS) for term in walk([lane]))


def _computes(lane: Term) -> bool:
    """Whether it does more than mask, shift and join bits, which bit routing sees through in any spelling."""
    ops = [term for term in walk([lane]) if term.kind == "lanewise" and not is_op(term, *CASTS)]
    moves = [term for term in ops if is_op(term, "andi", "ori", "xori", *SHIFTS) and term.args[1].kind == "const"]
    rest = [term for term in ops if term not in moves]
    return len(rest) > 1 or any(not is_op(term, "ori") for term in rest)


@lru_cache(maxsize=1 << 10)
def _search(lane: Term, prove: Prover) -> Term | None:
    leaves, inputs = inputs_of(lane), random_samples(lane, _THOROUGH)
    goal = values_of(lane, inputs)
    width, extension = _narrowest(lane, max(leaf.bits for leaf in leaves), inputs)
    constants = [term.data & ones(width) for term in walk([lane]) if term.kind == "const"][:_MAX_CONSTANTS]
    terminals = list(dict.fromkeys(cast(leaf, width, name) for leaf in leaves for name in ("extui", "extsi")))
    terminals += [const(value, width) for value in dict.fromkeys([*constants, 0, 1, width - 1])]
    quick = [samples[:_QUICK] for samples in inputs]
    kept = ones(min(width, lane.bits))
    guesses = _guesses(terminals, quick, goal[:_QUICK] & np.uint64(kept), kept, deep=_size(lane) > 2)
    agreeing = []
    for guess in islice(guesses, _MAX_GUESSES):
        guess = cast(guess, lane.bits, extension)
        if _work(guess) < _work(lane) and np.array_equal(values_of(guess, inputs), goal):
            agreeing.append(guess)
    return next((guess for guess in sorted(agreeing, key=_work)[:2] if may_replace(lane, guess, prove)), None)


def _narrowest(lane: Term, width: int, inputs: Sequence[Array]) -> tuple[int, str]:
    """The width to search at, and how a result of that width is to be extended. That of the operands may do."""
    if lane.bits <= width:
        return width, ""
    for extension in ("extui", "extsi"):
        narrowed = cast(cast(lane, width, ""), lane.bits, extension)
        if np.array_equal(values_of(narrowed, inputs), values_of(lane, inputs)):
            return width, extension
    return lane.bits, ""


def _work(lane: Term) -> int:
    """Narrow lanes go several to a word."""
    ops = [term for term in walk([lane]) if term.kind == "lanewise" and not is_op(term, *CASTS)]
    return sum(term.data.operands[-1].width for term in ops)


class _Table(NamedTuple):
    """Expressions by their samples, a row each. They are built only when asked for."""

    samples: Array
    build: Callable[[int], Term | None]  # None if it could be poison.


def _listed(terms: Sequence[Term], samples: Sequence[Array]) -> _Table:
    return _Table(np.array(samples), terms.__getitem__)


def _guesses(terminals: list[Term], inputs: Sequence[Array], goal: Array, kept: int, deep: bool) -> Iterator[Term]:
    """The expressions whose `kept` bits agree with the goal on the samples, the shortest first."""
    element = integer(terminals[0].bits)
    base = _listed(terminals, [values_of(term, inputs) for term in terminals])
    yield from _finished(base, goal, kept, element)
    seen = {samples.tobytes() for samples in base.samples}
    terms, rows = [], []
    for table in _combined(base, base, (*BINARY, *IDIOMS, "absi", *_MASKS), element):
        for row in np.flatnonzero((table.samples != table.samples[:, :1]).any(axis=1)):
            if (key := table.samples[row].tobytes()) not in seen and (term := table.build(int(row))):
                seen.add(key)
                terms.append(term)
                rows.append(table.samples[row])
    single = _listed(terms, rows)
    yield from _finished(single, goal, kept, element)
    if deep:
        for table in (*_combined(single, base, BINARY, element), *_combined(base, single, ("subi",), element)):
            yield from _finished(table, goal, kept, element)


def _operation(name: str, element: Element) -> Term:
    """On inputs 0 and 1."""
    a, b = variable(0, element.width), variable(1, element.width)
    if name in _MASKS:
        return cast(lanewise(op_on("cmpi", element, name), a, b), element.width, "extsi")
    return lanewise(op_on(name, element), *([a] if name == "absi" else [a, b]))


def _combined(left: _Table, right: _Table, names: Sequence[str], element: Element) -> Iterator[_Table]:
    operands = np.broadcast_arrays(left.samples[:, None], right.samples[None, :])
    for operation in (_operation(name, element) for name in names):

        def build(row: int, operation: Term = operation) -> Term | None:
            a, b = left.build(row // len(right.samples)), right.build(row % len(right.samples))
            return substitute(operation, [a, b]) if a and b and not makes_poison(operation.data, [a, b]) else None

        samples = values_of(operation, operands)
        yield _Table(samples.reshape(-1, samples.shape[-1]), build)


def _finished(table: _Table, goal: Array, kept: int, element: Element) -> Iterator[Term]:
    """Those that are the goal, or become it by one more op with a constant, which the samples give away."""
    mask, used = np.uint64(kept), np.bitwise_or.reduce(goal)
    values = table.samples & mask
    agrees = (values == goal).all(axis=1)
    for row in np.flatnonzero(agrees)[:4]:
        if term := table.build(int(row)):
            yield term
    endings = {
        "xori": goal ^ values,
        "addi": (goal - values) & mask,
        "andi": np.where(values & used == goal, used, goal),
    }
    for name, needed in endings.items():
        for row in np.flatnonzero((needed == needed[:, :1]).all(axis=1) & ~agrees)[:2]:
            if term := table.build(int(row)):
                yield lanewise(op_on(name, element), term, const(int(needed[row, 0]), element.width))
