"""Programs whose inputs lie in ranges.

`clamped` leaves every value of a range as it is. So if new(clamped(x)) refines old(clamped(x)) for all x, then new
refines old within the range, and the prover needs to know nothing of ranges.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from egvec.assume.syntax import Range
from egvec.ir.evaluate import Samples, random_inputs, run
from egvec.ir.ops import crosses_threads, is_op, op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, const, lanewise, rebuild, splat, transform, walk
from egvec.ir.types import Type, flat, integer, ones
from egvec.prove import Verdict, refines

Ranges = Mapping[int, Range]  # By the number of the input.
_SAMPLES = 128
_MAX_MISSES = 6  # Guesses that hold on the samples and cannot be proved are slow, so only so many are tried.
_UNSIGNED = {"divsi": "divui", "floordivsi": "divui", "ceildivsi": "ceildivui", "remsi": "remui"}


def _apply(name: str, x: Term, number: int, width: int) -> Term:
    return lanewise(op_on(name, integer(width)), x, splat(number, width, x.bits // width))


def spelled(x: Term, claim: Range, width: int) -> Term:
    """With the bits that the range fixes written out, which is how synthesis comes to see them."""
    low, high, step = claim
    if low < 0 <= high:
        spare = width - 1 - max(~low, high).bit_length()
        x = _apply("shrsi", _apply("shli", x, spare, width), spare, width) if spare else x
        return _apply("andi", x, -step, width) if step > 1 else x
    free = ones((low ^ high).bit_length()) & -step
    x = x if free == ones(width) else _apply("andi", x, free, width)
    return _apply("ori", x, low & ~free, width) if low & ~free else x


def clamped(x: Term, claim: Range, width: int) -> Term:
    low, high, step = claim
    count = high + step - low
    # Where the range is just what its bits say, the mask is enough, and the proof is mere wiring.
    if count.bit_count() > 1 or low % count not in ((0,) if low >= 0 or high < 0 else (count // 2,)):
        sign = "s" if low < 0 else "u"
        x = _apply(f"min{sign}i", _apply(f"max{sign}i", x, low, width), high, width)
    return spelled(x, claim, width)


def with_inputs(program: Program, ranges: Ranges, change: Callable[[Term, Range, int], Term]) -> Program:
    def changed(term: Term) -> Term:
        ranged = term.kind == "input" and term.data in ranges
        return change(term, ranges[term.data], program.inputs[term.data].element.width) if ranged else term

    old = [*program.roots, *(term for step in program.steps for term, _ in (*step.operands, *step.results))]
    new = dict(zip(old, transform(old, changed)))

    def values(each: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(Value(new[term], type) for term, type in each)

    steps = tuple(step._replace(operands=values(step.operands), results=values(step.results)) for step in program.steps)
    return replace(program, outputs=values(program.outputs), steps=steps)


def refines_within(ranges: Ranges, before: Program, after: Program, threads: int) -> Verdict:
    return refines(with_inputs(before, ranges, clamped), with_inputs(after, ranges, clamped), threads)


def _drawn(type: Type, claim: Range, rng: np.random.Generator) -> Samples:
    """Every other row is of the range's ends alone."""
    shape, last = (_SAMPLES, type.lanes), (claim.high - claim.low) // claim.step
    steps = rng.integers(0, last, shape, np.uint64, endpoint=True)
    steps[::2] = rng.integers(0, 2, shape, np.uint64)[::2] * np.uint64(last)
    return Samples.of_lanes(steps * np.uint64(claim.step) + np.uint64(claim.low & ones(64)), type.element.width)


class Simplifier:
    """Drops the work that the ranges make needless. Samples suggest which, and each suggestion is proved."""

    def __init__(self, program: Program, ranges: Ranges, threads: int) -> None:
        self.program, self.ranges, self.threads = program, ranges, threads
        self.inputs, rng = random_inputs(program.inputs, frozenset(), _SAMPLES), np.random.default_rng(0)
        for number, claim in ranges.items():
            self.inputs[number] = _drawn(program.inputs[number], claim, rng)
        self.proved: dict[tuple[Term, Term], bool] = {}

    def __call__(self, roots: Sequence[Term]) -> tuple[Term, ...]:
        terms, reached = walk(roots), set[Term]()
        for term in terms:  # What other threads send is not sampled.
            ranged = term.data in self.ranges if term.kind == "input" else not reached.isdisjoint(term.args)
            if ranged and not crosses_threads(term):
                reached.add(term)
        asked = [term for term in terms if term in reached or term.kind in ("input", "lanewise", "gather")]
        samples = dict(zip(asked, run(self._giving(*asked), self.inputs, _SAMPLES).outputs))
        done: dict[Term, Term] = {}
        latest: dict[bytes, Term] = {}
        for old in terms:
            term = done[old] = rebuild(old, [done[arg] for arg in old.args])
            if old not in samples:
                continue
            bits = samples[old].bits
            if old in reached and old.kind == "lanewise" and not is_op(old, "bitcast"):
                guesses = _guesses(term, bits, latest.get(bits.tobytes()))
                done[old] = next((guess for guess in guesses if self._holds(term, guess)), term)
            latest[bits.tobytes()] = done[old]
        return tuple(done[root] for root in roots)

    def _giving(self, *roots: Term, like: Term | None = None) -> Program:
        width = like.data.result.width if like else 1
        outputs = tuple(Value(root, flat(integer(width), root.bits // width)) for root in roots)
        return Program(self.program.inputs, outputs, maybe_poison=self.program.maybe_poison)

    def _holds(self, term: Term, guess: Term) -> bool:
        if (term, guess) not in self.proved and list(self.proved.values()).count(False) < _MAX_MISSES:
            before, after = self._giving(term, like=term), self._giving(guess, like=term)
            self.proved[term, guess] = refines_within(self.ranges, before, after, self.threads).result == "proved"
        return self.proved.get((term, guess), False)


def _guesses(term: Term, bits: np.ndarray, twin: Term | None) -> Iterator[Term]:
    if (bits == bits[0]).all():
        yield const(int.from_bytes(np.packbits(bits[0], bitorder="little").tobytes(), "little"), term.bits)
    elif twin is not None and twin is not term:
        yield twin
    elif term.data.name in _UNSIGNED and not bits[:, term.data.result.width - 1 :: term.data.result.width].any():
        yield lanewise(term.data._replace(name=_UNSIGNED[term.data.name]), *term.args)
