"""The claim that egvec proves of each change: the new program refines the old one.

Wherever the old one does not trap, the new one does not trap, and each lane of each result that was not poison is
the same and not poison. Two NaNs in a float result are the same, unless `ir/nans.py` says that their bits matter.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Literal

import numpy as np

from egvec.analysis.running_sums import with_plain_sums
from egvec.ir.arith import POISON_FLAGS
from egvec.ir.circuit import split
from egvec.ir.evaluate import Samples, random_inputs, run
from egvec.ir.nans import exact_parts
from egvec.ir.numbers import are_nan
from egvec.ir.ops import crosses_threads, definition, expanded, makes_poison, op_on
from egvec.ir.program import Program
from egvec.ir.terms import Op, Term, variable, walk
from egvec.ir.threads import over_warp
from egvec.ir.types import I1
from egvec.ir.wires import Wires
from egvec.verify.refinement.fast_math import FastMathFlags
from egvec.verify.refinement.flushing import Flushing
from egvec.verify.refinement.sweep import Sweep

SAMPLES = 128
Poison = frozenset[int]  # A bit is poison when any of these wires is 1.
_CLEAN: Poison = frozenset()
_FEW_CAUSES = 16  # Sets of this size are kept, as one that is within another needs no query.


@dataclass(frozen=True)
class Verdict:
    # "poisons" is a refutation in which the values agree, but a lane that was defined may now be poison.
    result: Literal["proved", "refuted", "poisons", "unknown"]
    detail: str = ""  # The counterexample, what is left unproved, or the flag that a proof relied on.
    # Samples, of which at least one shows a refutation. Where threads exchange values, they cover the whole warp.
    witness: Sequence[Samples] | None = field(default=None, compare=False, repr=False)


def refines(before: Program, after: Program, threads: int = 32) -> Verdict:
    """`threads` is the size of the warp, all of which the claim covers."""
    plain = with_plain_sums(before.roots, before.maybe_poison)
    if plain != before.roots and with_plain_sums(after.roots, before.maybe_poison) == after.roots:
        verdict = _refines_with_nans(before.with_roots(plain), after, threads)
        if verdict.result == "proved":
            return verdict
    return _refines_with_nans(before, after, threads)


def _refines_with_nans(before: Program, after: Program, threads: int) -> Verdict:
    changed = ((old, new) for old, new in zip(before.outputs, after.roots) if old.term is not new)
    parts = [part for old, new in changed for part in exact_parts(old, new, only_inputs=not before.exact_nans)]
    if not parts:
        return _refines_but_for_nans(before, after, threads)
    old = replace(before, outputs=(*before.outputs, *(value for value, _ in parts)))
    new = replace(after, outputs=(*after.outputs, *(value._replace(term=term) for value, term in parts)))
    if (verdict := _refines_but_for_nans(old, new, threads)).result == "proved":
        return verdict
    # The search takes all NaNs for alike, so a form that fails only by their bits is no sign of a fault in it.
    verdict = _refines_but_for_nans(before, after, threads)
    return Verdict("unknown", "that a NaN keeps its bits") if verdict.result == "proved" else verdict


def _refines_but_for_nans(before: Program, after: Program, threads: int) -> Verdict:
    if _exchanges(before) or _exchanges(after):
        # Where both make the same exchanges, one thread's view is enough, and far quicker.
        if _exchanges(before) == _exchanges(after) and (verdict := _refines(before, after)).result == "proved":
            return verdict
        before, after = over_warp(before, threads), over_warp(after, threads)
    return _refines(before, after)


def is_proved(before: Program, after: Program) -> bool:
    return refines(before, after).result == "proved"


def _exchanges(program: Program) -> Counter[Op]:
    return Counter(term.data for term in walk(program.roots) if crosses_threads(term))


def _refines(before: Program, after: Program) -> Verdict:
    inputs = random_inputs(before.inputs, before.maybe_poison, SAMPLES)
    # Where sums may be reordered, a difference in rounding refutes nothing.
    reorders = any(term.kind == "lanewise" and "reassoc" in term.data.flags for term in walk(expanded(before.roots)))
    if not reorders and (found := difference(before, after, inputs, SAMPLES)):
        return found
    proof = _Proof(before, inputs)
    if (gap := proof.gap(after)) is None:
        return Verdict("proved", "reassoc" if proof.sweep.reordered else "")
    if reorders:
        return Verdict("unknown", gap)
    # z3 sees some bits as freer than they are, so only a replay makes its model a counterexample.
    witness = proof.witness()
    return (witness is not None and difference(before, after, witness, 1)) or Verdict("unknown", gap)


def difference(before: Program, after: Program, inputs: Sequence[Samples], count: int) -> Verdict | None:
    old, new = run(before, inputs, count), run(after, inputs, count)

    def at(sample: int) -> str:
        values = (samples.lanes(type.element.width)[sample] for samples, type in zip(inputs, before.inputs))
        return "for the inputs " + "; ".join(" ".join(f"{lane:#x}" for lane in lanes) for lanes in values)

    if (traps := np.flatnonzero(new.trapped & ~old.trapped)).size:
        return Verdict("refuted", f"only the new form traps {at(traps[0])}", inputs)
    spread = None
    for number, ((_, type), a, b) in enumerate(zip(before.outputs, old.outputs, new.outputs)):
        element, width = type.element, type.element.width
        defined = ~a.poison_lanes(width) & ~old.trapped[:, None]
        x, y, spoiled = a.lanes(width), b.lanes(width), b.poison_lanes(width)
        differs = (x != y) & ~(are_nan(x, element) & are_nan(y, element))
        for sample, lane in np.argwhere(defined & ~spoiled & differs)[:1]:
            values = f"{x[sample, lane]:#x} became {y[sample, lane]:#x}"
            return Verdict("refuted", f"in lane {lane} of result {number}, {values} {at(sample)}", inputs)
        for sample, lane in np.argwhere(defined & spoiled)[:1]:
            spread = Verdict("poisons", f"lane {lane} of result {number} became poison {at(sample)}", inputs)
    return spread


@dataclass
class _Side:
    values: list[Wires]
    poison: list[tuple[Poison, ...]]
    traps: Poison


class _Proof:
    def __init__(self, before: Program, inputs: Sequence[Samples]) -> None:
        self.before, self.sweep = before, Sweep(SAMPLES)
        self.poison: dict[Term, tuple[Poison, ...]] = {}
        self.inputs: list[tuple[Wires, Wires]] = []
        self.flags, self.flushing = FastMathFlags(), Flushing(self.sweep, before.flushed)
        self._sent: dict[tuple[Wires, Poison], Poison] = {}
        for number, (type, samples) in enumerate(zip(before.inputs, inputs)):
            term, width = variable(number, type.bits), type.element.width
            flags = (
                self.sweep.sampled(samples.poison_lanes(width)) if number in before.maybe_poison else (0,) * type.lanes
            )
            self.sweep.wires[term] = self.sweep.sampled(samples.bits)
            self.poison[term] = tuple(flag for lane in flags for flag in [frozenset({lane} - {0})] * width)
            self.inputs.append((self.sweep.wires[term], tuple(flag for flag in flags for _ in range(width))))

    def gap(self, after: Program) -> str | None:
        """What could not be proved, or None if all was."""
        sweep = self.sweep
        old = self.side(self.before)
        sweep.start_merging(self.flags.close())
        new = self.side(after)
        sweep.counterexample = None
        if self.flags.exceeded or any(map(self.flags.is_partial, new.values)):
            return "a new op has fast-math flags that the input does not give it"
        if not sweep.implies(new.traps, old.traps):
            return "that the new form traps only where the old one does"
        for number, (_, type) in enumerate(self.before.outputs):
            width = type.element.width
            columns = (old.values, new.values, old.poison, new.poison)
            for lane, (a, b, was, now) in enumerate(zip(*(split(column[number], width) for column in columns))):  # type: ignore[arg-type]
                excused = old.traps.union(*set(was))
                same = 1 in excused or sweep.equal(a, b, type.element) or sweep.agree(a, b, type.element, excused, True)
                if not (same and sweep.implies(_CLEAN.union(*set(now)), excused)):
                    return f"lane {lane} of result {number}"
        return None if sweep.wiring_holds() else "the tracking of bits"

    def witness(self) -> list[Samples] | None:
        if (ones := self.sweep.counterexample) is None:
            return None
        rows = [[np.array([[wire in ones for wire in wires]]) for wires in both] for both in self.inputs]
        return [Samples(bits.astype(np.uint8), poison) for bits, poison in rows]

    def side(self, program: Program) -> _Side:
        terms, traps = expanded([*program.roots, *program.traps]), _CLEAN
        for term in walk(terms):
            if term.kind == "lanewise" and term not in self.poison:
                self.lanewise(term)
            elif term.kind == "lanewise":  # The old side may have the same value both with these flags and without.
                if self.sweep.merging and (flags := set(term.data.flags) - set(POISON_FLAGS)):
                    self.flags.keep(split(self.sweep.wires[term], term.data.result.width), flags)
            elif term not in self.poison:
                self.sweep.expand([term])
                self.poison[term] = self.moved_poison(term)
            if term.kind == "lanewise" and definition(term.data).trap:
                traps |= self.traps(term)
        roots = terms[: len(program.outputs)]
        return _Side([self.sweep.wires[root] for root in roots], [self.poison[root] for root in roots], traps)

    def traps(self, term: Term) -> Poison:
        """A division also traps where its divisor is poison, and a poison dividend may be the least number."""
        op, apply = term.data._replace(flags=()), self.sweep.apply
        width, found = op.operands[0].width, set[int]().union(*set(self.poison[term.args[1]]))
        for lane, (dividend, divisor) in enumerate(self.sweep.lanes(term)):
            found.update(own := apply(op, dividend, divisor, role="trap"))
            tainted = sorted(_CLEAN.union(*self.poison[term.args[0]][lane * width : (lane + 1) * width]))
            if tainted and (least := apply(op, (0,) * (width - 1) + (1,), divisor, role="trap")) != own:
                found.update(apply(op_on("andi", I1), least, (wire,))[0] for wire in tainted)
        return frozenset(found - {0})

    def moved_poison(self, term: Term) -> tuple[Poison, ...]:
        if term.kind == "gather":
            source = self.poison[term.args[0]]
            return tuple(bit for start, length in term.data.runs for bit in source[start : start + length])
        if term.kind == "concat":
            return tuple(bit for arg in term.args for bit in self.poison[arg])
        return (frozenset({1}) if term.kind == "poison" else _CLEAN,) * term.bits

    def lanewise(self, term: Term) -> None:
        op, sweep = term.data, self.sweep
        plain = op._replace(flags=(), params=() if op.name == "fma" else op.params)
        risky = op._replace(flags=tuple(flag for flag in op.flags if flag in POISON_FLAGS))
        granted, may_poison = set(op.flags) - set(POISON_FLAGS), makes_poison(op, term.args)
        incoming = zip(*(split(self.poison[arg], element.width) for arg, element in zip(term.args, op.operands)))  # type: ignore[arg-type]
        wires: list[int] = []
        poison: list[Poison] = []
        sweep.sample_together(plain, lanes := sweep.lanes(term))
        for operands, tainted in zip(lanes, incoming):
            result = operands[0] if op.name == "bitcast" else self.flushing.apply(plain, *operands)
            lane = self.passed_poison(op, operands, result, [_CLEAN.union(*set(bits)) for bits in tainted])
            if may_poison:
                lane |= set(sweep.apply(risky, *operands, role="poison")) - {0}
            if sweep.merging:
                self.flags.take(op, operands, result, granted)
            else:
                self.flags.grant(op, result, granted)
            wires += result
            poison += [lane] * op.result.width
        sweep.wires[term], self.poison[term] = tuple(wires), tuple(poison)

    def passed_poison(self, op: Op, operands: Sequence[Wires], result: Wires, tainted: list[Poison]) -> Poison:
        if op.name == "select" and tainted[1] != tainted[2]:
            condition, either = operands[0][0], tainted[1] & tainted[2]
            first, second = self.where(condition, tainted[1] - either), self.where(condition ^ 1, tainted[2] - either)
            return tainted[0] | either | first | second
        if definition(op).crosses_threads and tainted[0]:  # It is another thread's poison that arrives.
            if (result, tainted[0]) not in self._sent:
                self._sent[result, tainted[0]] = frozenset(self.sweep.sampled(np.zeros((SAMPLES, 1), np.uint8)))
            return self._sent[result, tainted[0]]
        return _CLEAN.union(*tainted)

    def where(self, condition: int, poison: Poison) -> Poison:
        """A large set becomes one wire first, or it could double with each select of a chain."""

        def gate(name: str, a: int, b: int) -> int:
            return self.sweep.apply(op_on(name, I1), (a,), (b,))[0]

        wires = sorted(poison) if len(poison) <= _FEW_CAUSES else [reduce(partial(gate, "ori"), sorted(poison))]
        return frozenset(gate("andi", condition, wire) for wire in wires) - {0}
