"""Finds where each bit went when a loop's values were laid out anew, as when two f16 became one vector<2xf16>.

Both sides run a few steps on samples, and pieces that keep agreeing are paired. That is only a guess at the invariant:
it becomes flows, which are proved like any other.
"""

import math
from collections.abc import Sequence

import numpy as np

from egvec.ir.evaluate import Samples, random_inputs, run
from egvec.ir.numbers import Array
from egvec.ir.ops import drop_poison, is_op
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, concat, pieces, regrouped, substitute, take, variable
from egvec.ir.types import I1, Type
from egvec.verify.lockstep.walk import Flow, Hazard, Join, Lockstep

_SAMPLES, _STEPS = 32, 6
_ARITHMETIC = ("addf", "subf", "mulf", "divf", "fma", "extf", "truncf")


def resolved(lockstep: Lockstep) -> tuple[list[Flow], list[Hazard]]:
    """All that must be proved, with the new side's values at each join written in terms of the old side's."""
    joins = [join for join in lockstep.joins.values() if join.sites[0].after]
    if not joins:
        return lockstep.flows, lockstep.hazards
    flows = list(lockstep.flows)
    meanings = [variable(number, unknown.type.bits) for number, unknown in enumerate(lockstep.unknowns.all)]
    for join, histories in zip(joins, _histories(lockstep, joins)):
        width = math.gcd(*(value.type.element.width for values in join.sites[0] for value in values))
        sources = _pairing(*(Samples(bits, bits).lanes(width) for bits in histories))
        for old, new in join.sites:
            packed = take(concat(*(value.term for value in old)), sources, width)
            for value, term in zip(new, regrouped([packed], [value.type for value in new])):
                meanings[value.term.data] = term
        # A piece that is no longer carried is compared with itself.
        old = join.sites[0].before
        places = {source: place for place, source in enumerate(sources)}
        back = [places.get(piece, len(sources) + piece) for piece in range(histories[0].shape[1] // width)]
        for place, before, after, excuses in join.edges:
            unpacked = regrouped([take(concat(*after, *before), back, width)], [value.type for value in old])
            for was, value, now in zip(before, old, unpacked):
                flows.append(Flow(place, _as_made(was, value.type), now, excuses))
    return (
        [flow._replace(after=substitute(flow.after, meanings)) for flow in flows],
        [hazard._replace(term=substitute(hazard.term, meanings)) for hazard in lockstep.hazards],
    )


def _as_made(term: Term, type: Type) -> Value:
    """Words that only hold the results of float arithmetic are compared as floats, as their NaNs' bits are free."""
    parts = pieces(drop_poison([term])[0])
    elements = {source.data.result if is_op(source, *_ARITHMETIC) else None for source, _, _ in parts}
    element = elements.pop()
    if elements or element is None or any(start % element.width or size % element.width for _, start, size in parts):
        return Value(term, type)
    return Value(term, type if type.element.is_float else Type(element, (term.bits // element.width,)))


def _histories(lockstep: Lockstep, joins: Sequence[Join]) -> list[list[Array]]:
    """For each join and side, its bits at each step. All start at zero, and then take any of their edges."""
    types = tuple(unknown.type for unknown in lockstep.unknowns.all)
    state, rng = random_inputs(types, frozenset(), _SAMPLES), np.random.default_rng(0)

    def assign(join: Join, side: int, bits: Array) -> None:
        for site in join.sites:
            ends = np.cumsum([value.type.bits for value in site[side]])
            for value, own in zip(site[side], np.split(bits, ends[:-1], axis=1)):
                state[value.term.data] = Samples(own, np.zeros(own.shape, bool))

    arriving = {
        (number, side): [concat(*(edge.after if side else edge.before)) for edge in join.edges]
        for number, join in enumerate(joins)
        for side in (0, 1)
    }
    for (number, side), terms in arriving.items():
        assign(joins[number], side, np.zeros((_SAMPLES, terms[0].bits), np.uint8))
    outputs = tuple(Value(term, Type(I1, (term.bits,))) for terms in arriving.values() for term in terms)
    history: dict[tuple[int, int], list[Array]] = {key: [] for key in arriving}
    for _ in range(_STEPS):
        results = iter(run(Program(types, outputs), state, _SAMPLES).outputs)
        taken = [rng.integers(len(join.edges), size=_SAMPLES) for join in joins]
        for (number, side), terms in arriving.items():
            bits = np.stack([next(results).bits for _ in terms])[taken[number], np.arange(_SAMPLES)]
            history[number, side].append(bits)
            assign(joins[number], side, bits)
    return [[np.vstack(history[number, side]) for side in (0, 1)] for number in range(len(joins))]


def _pairing(old: Array, new: Array) -> list[int]:
    """For each column of `new`, a column of `old` of its own that agrees with it most. Neighbours win a tie."""
    sources: list[int] = []
    for column in new.T:
        scores = 2 * (old == column[:, None]).sum(axis=0)
        scores[(sources[-1] + 1) % len(scores) if sources else 0] += 1
        scores[sources] = -1
        sources.append(int(scores.argmax()))
    return sources
