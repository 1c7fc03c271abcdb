"""Cheaper stand-ins for the steps of a float expression that depends on few bits.

An fp4 code times a power of two is exact in bf16, so the adds that round it change nothing. It is a NaN only where a
later select overrides it, so its clamp can work on integers. Neither is an equality of the step itself. So each step in
turn gives way to a stand-in, which stays if the whole expression keeps its value on all inputs.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from egvec.analysis.facts import TermFacts
from egvec.ir.moves import as_lanewise
from egvec.ir.numbers import Array, are_nan, index_bits
from egvec.ir.ops import definition, is_op, op_on
from egvec.ir.terms import Term, const, lanewise, transform, walk
from egvec.ir.types import BF16, F32, I32, integer
from egvec.search.simplify.expressions import Expression, cast, lane_of, values_of
from egvec.target.model import Target

_FEW_BITS, _MOST_BITS = 8, 16
_DEEPEST, _PAST_MOVES = 48, 6  # Ops under one another: in an expression, and behind a shuffle.
_QUICK = 64  # Inputs on which a stand-in is tried first.


class _Cone(NamedTuple):
    """The ops under a term, down to leaves with few unknown bits."""

    term: Term  # With the ops that stood before a shuffle put after it.
    leaves: dict[Term, int]  # For each, a mask of the unknown bits of a lane.
    depth: int = 0
    has_floats: bool = False

    @property
    def bits(self) -> int:
        return sum(mask.bit_count() for mask in self.leaves.values())


def with_stand_ins(
    roots: Sequence[Term], facts: TermFacts, target: Target, any_nan: bool
) -> Iterator[tuple[Term, Expression]]:
    """Terms under the roots, each with a cheaper equal. With `any_nan`, one NaN may stand for another."""
    ops = [term for term in walk(roots) if term.kind == "lanewise"]
    if not any(definition(term.data).on_floats for term in ops):
        return
    cones = _Cones(facts)
    found = {term: cones.of(term, term.data.result.width) for term in ops}
    inner = {arg for term, cone in found.items() if cone.depth for arg in term.args}
    for term, cone in found.items():
        # Bit routing has a table for anything smaller.
        if term not in inner and cone.has_floats and cone.bits > _FEW_BITS and not facts.of(term).poison:
            expression = lane_of(cone.term, lambda own, leaves=cone.leaves: own not in leaves)  # type: ignore[misc]
            domain = tuple((cone.leaves[x], facts.of(x).at(x.bits // term.lanes).ones) for x in expression.leaves)
            if (lane := _cheapest(expression.lane, domain, target, any_nan)) is not expression.lane:
                yield term, expression._replace(lane=lane)


class _Cones:
    def __init__(self, facts: TermFacts) -> None:
        self.facts, self._found = facts, dict[tuple[Term, int], _Cone]()

    def of(self, term: Term, width: int, reach: int = _PAST_MOVES) -> _Cone:
        if (term, width) not in self._found:
            known = self.facts.of(term).at(width)
            leaf = _Cone(term, {term: (1 << width) - 1 & ~known.zeros & ~known.ones})
            cone = self._joined(term, width, reach)
            # A field is a better leaf than the word that it is cut from.
            is_field = cone and not cone.has_floats and width > 1 and leaf.bits <= _FEW_BITS < cone.bits
            is_small = cone and cone.bits <= _MOST_BITS and cone.depth <= _DEEPEST
            self._found[term, width] = cone if cone and is_small and not is_field else leaf
        return self._found[term, width]

    def _joined(self, term: Term, width: int, reach: int) -> _Cone | None:
        top = as_lanewise(term) if reach else None
        if not top or top.data.result.width != width:
            return None
        row = definition(top.data)
        if row.value is None or row.trap or row.crosses_threads or is_op(top, "pairsum"):
            return None
        parts = [self.of(arg, element.width, reach - 1) for arg, element in zip(top.args, top.data.operands)]
        leaves = {leaf: mask for part in parts for leaf, mask in part.leaves.items()}
        depth, has_floats = 1 + max(part.depth for part in parts), any(part.has_floats for part in parts)
        return _Cone(lanewise(top.data, *(part.term for part in parts)), leaves, depth, has_floats or row.on_floats)


@lru_cache(maxsize=1 << 8)
def _cheapest(lane: Term, domain: tuple[tuple[int, int], ...], target: Target, any_nan: bool) -> Term:
    """`domain` has the unknown bits of each input, and those that are 1."""
    everything = _all_values(domain)
    picks = np.random.default_rng(0).integers(0, len(everything[0]), _QUICK)
    element, goals = lane.data.result, dict[tuple[int, int], Array]()

    def agrees(new: Term, inputs: Sequence[Array], salt: int) -> bool:
        if (key := (len(inputs[0]), salt)) not in goals:
            goals[key] = values_of(lane, inputs, salt)
        goal, own = goals[key], values_of(new, inputs, salt)
        return bool(np.all((own == goal) | (are_nan(own, element) & are_nan(goal, element) & any_nan)))

    trials = [([values[picks] for values in everything], 0), (everything, 0), (everything, 1)]
    best, tried = lane, set[Term]()
    while step := next((term for term in walk([best]) if term.kind == "lanewise" and term not in tried), None):
        tried.add(step)
        for stand_in in _stand_ins(step, target):
            (new,) = transform([best], lambda term, swap={step: stand_in}: swap.get(term, term))  # type: ignore[misc]
            if all(agrees(new, *trial) for trial in trials):
                best = new
                break
    return best


def _all_values(domain: Sequence[tuple[int, int]]) -> list[Array]:
    rows = index_bits(sum(unknown.bit_count() for unknown, _ in domain))
    bits, inputs = iter(rows), []
    for unknown, known in domain:
        places = (np.uint64(place) for place in range(unknown.bit_length()) if unknown >> place & 1)
        inputs.append(sum((next(bits) << place for place in places), np.full(rows.shape[1], known, np.uint64)))
    return inputs


def _stand_ins(step: Term, target: Target) -> Iterator[Term]:
    """The cheapest first."""
    op = step.data
    if not is_op(step, "andi", "ori", "xori", "shli", "shrui", "shrsi"):  # These are mere wiring.
        yield from (arg for arg in step.args if arg.bits == step.bits and arg.kind != "const")
    if op.result.name in target.legal.flushed:  # Another op may flush where this one does not.
        return
    others = []
    if op.name in ("minnumf", "maxnumf", "minimumf", "maximumf"):
        others = [lanewise(op_on(name, integer(step.bits)), *step.args) for name in ("minsi", "maxsi", "minui")]
    elif op.name in ("addf", "subf", "mulf") and op.result == BF16:
        others = [_top_half(lanewise(op._replace(operands=(F32, F32), result=F32), *map(_as_f32, step.args)))]
    elif op.name == "truncf" and (*op.operands, op.result) == (F32, BF16):
        others = [_top_half(step.args[0])]
    yield from (other for other in others if _price(other, step.args, target) < _price(step, step.args, target))


def _as_f32(half: Term) -> Term:
    return lanewise(op_on("shli", I32), cast(half, F32.width), const(BF16.width, F32.width))


def _top_half(single: Term) -> Term:
    return cast(lanewise(op_on("shrui", I32), single, const(BF16.width, F32.width)), BF16.width)


def _price(step: Term, operands: Sequence[Term], target: Target) -> float:
    """Of each lane, where there are enough to fill registers."""
    ops = [term.data for term in walk([step], operands.__contains__) if term not in operands and term.args]
    computing = (op for op in ops if op.name not in ("extui", "trunci"))
    return sum(target.score(target.price(op)) / target.lanes(op, target.price(op)) for op in computing)
