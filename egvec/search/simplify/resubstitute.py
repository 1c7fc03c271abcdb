"""Resubstitution, as logic synthesis knows it: an op and those under it give way to one op on values that are there.

`(a | b) + (a & b)` agrees on samples with `a + b`, and `x - (x & ~15)` with `x & 15`. No identity is listed, so any
roundabout spelling of one op is found alike. Ops are visited from the inputs up, and each change is proved.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from egvec.analysis.running_sums import with_plain_sums
from egvec.ir.arith import BITWISE, SHIFTS
from egvec.ir.numbers import Array, compute
from egvec.ir.ops import is_op, makes_poison, may_be_poison, op_on
from egvec.ir.program import Prover
from egvec.ir.scalars import folded
from egvec.ir.terms import Op, Term, const, lanewise, transform, walk
from egvec.ir.types import integer, ones
from egvec.search.simplify.expressions import (
    BINARY,
    cast,
    is_simple,
    may_replace,
    random_samples,
    values_of,
    values_under,
    weight,
    window_of,
)

_WINDOW = 8  # The ops that are looked at together.
_QUICK, _THOROUGH = 12, 256  # Samples: for all candidates, and for one that agrees.
_MAX_GUESSES, _MAX_PROOFS = 40, 2
_TABLE = 4  # Pairs of entries.
_PREDICATES = ("eq", "ne", "ult", "uge", "slt", "sge")

Samples = dict[Term, Array]


def simplified(roots: Sequence[Term], maybe_poison: Collection[int], prove: Prover) -> tuple[Term, ...]:
    may_meet_poison = bool(may_be_poison(roots, maybe_poison))
    entries, lookups = _entries_of_tables(roots), set[Term]()

    def simplify(term: Term) -> Term:
        if is_op(term, "select") and (term.args[1:] in entries or lookups.issuperset(term.args[1:])):
            lookups.add(term)
        if term.kind != "lanewise" or not is_simple(term, term.lanes) or term in lookups:
            return term
        if (constant := folded(term)) is not term:
            return constant
        found = window_of(term, _WINDOW)
        if weight(found.lane) < 2 or not found.leaves or not _simpler(found.lane, frozenset(), prove):
            return term
        tainted = may_be_poison(found.leaves, maybe_poison) if may_meet_poison else set()
        new = _simpler(found.lane, frozenset(n for n, leaf in enumerate(found.leaves) if leaf in tainted), prove)
        return found.on_all_lanes(new, term.lanes) if new else term

    return tuple(with_plain_sums(transform(roots, simplify), maybe_poison))


def _entries_of_tables(roots: Sequence[Term]) -> set[tuple[Term, ...]]:
    """The pairs of constants in large trees of selects. Left as they are, all lookups in a table stay alike."""
    pairs: dict[Term, set[tuple[Term, ...]]] = {}
    for term in walk(roots):
        if is_op(term, "select") and all(arm.kind == "const" or arm in pairs for arm in term.args[1:]):
            pairs[term] = set().union(*(pairs.get(arm, ()) for arm in term.args[1:])) or {term.args[1:]}
    return set().union(*(own for own in pairs.values() if len(own) >= _TABLE))


@lru_cache(maxsize=1 << 12)
def _simpler(lane: Term, maybe_poison: frozenset[int], prove: Prover) -> Term | None:
    inputs = random_samples(lane, _THOROUGH)
    samples = values_under(lane, inputs)
    goal, limit = samples.pop(lane), weight(lane)
    guesses = (guess for guess in _guesses(samples, goal, lane.bits) if weight(guess) < limit)
    agreeing = [guess for guess in islice(guesses, _MAX_GUESSES) if np.array_equal(values_of(guess, inputs), goal)]
    best = sorted(dict.fromkeys(agreeing), key=weight)[:_MAX_PROOFS]
    return next((guess for guess in best if may_replace(lane, guess, prove, maybe_poison)), None)


def _guesses(samples: Samples, goal: Array, width: int) -> Iterator[Term]:
    """The values, and single ops on them, that agree with the goal on the first samples."""
    values = {term: own for term, own in samples.items() if term.kind != "const"}
    constants = [term.data for term in samples if term.kind == "const"]
    if (goal == goal[0]).all():
        yield const(int(goal[0]), width)
    for term, own in values.items():
        for new in dict.fromkeys(cast(term, width, name) for name in ("extui", "extsi")):
            if np.array_equal(own if new is term else compute(new.data, [own]), goal):
                yield new
    alike, element = _of_width(values, width), integer(width)
    operands = alike | _constants([*constants, *_implied(goal, alike, width)], width)
    amounts = _constants(range(1, width), width)
    for name in BINARY if width > 1 else BITWISE:
        yield from _agreeing(op_on(name, element), [alike, amounts if name in SHIFTS else operands], goal)
    if width > 1:
        yield from _agreeing(op_on("subi", element), [operands, alike], goal)
        yield from _agreeing(op_on("absi", element), [alike], goal)
        yield from _agreeing(op_on("select", element), [_of_width(values, 1), operands, operands], goal)
    for wide in sorted({term.bits for term in values} - {1}) if width == 1 else ():
        near = [number + step for number in (0, *constants) for step in (-1, 0, 1, 1 << wide - 1)]
        compared = [_of_width(values, wide), _of_width(values, wide) | _constants(near, wide)]
        for predicate in _PREDICATES:
            yield from _agreeing(op_on("cmpi", integer(wide), predicate), compared, goal)


def _of_width(values: Samples, width: int) -> Samples:
    return {term: own[:_QUICK] for term, own in values.items() if term.bits == width}


def _constants(numbers: Collection[int], width: int) -> Samples:
    return {const(number, width): np.full(_QUICK, number & ones(width), np.uint64) for number in numbers}


def _implied(goal: Array, values: Samples, width: int) -> list[int]:
    """The constants that the goal gives away, if it is a mask, a clamp, a sum or an xor with one."""
    signed = goal ^ np.uint64(1 << width - 1)
    ends = [goal.min(), goal.max(), goal[signed.argmin()], goal[signed.argmax()]]
    found = [int(number) for number in (np.bitwise_or.reduce(goal), np.bitwise_and.reduce(goal), *ends)]
    first = int(goal[0])
    for own in values.values():
        found += [first - int(own[0]), first + int(own[0]), first ^ int(own[0])]
    return found


def _agreeing(op: Op, choices: Sequence[Samples], goal: Array) -> Iterator[Term]:
    """All choices of operands are computed at once, each along an axis of its own."""
    if not all(choices):
        return
    axes = [
        np.array(list(own.values())).reshape([len(own) if axis == n else 1 for axis in range(len(choices))] + [_QUICK])
        for n, own in enumerate(choices)
    ]
    for picks in np.argwhere((compute(op, axes) == goal[:_QUICK]).all(axis=-1))[:_MAX_GUESSES]:
        args = [list(own)[pick] for own, pick in zip(choices, picks)]
        if not makes_poison(op, args):
            yield lanewise(op, *args)
