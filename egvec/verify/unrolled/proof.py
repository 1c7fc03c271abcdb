"""Proves that one trace leaves what another does, with no more poison and nothing more undefined."""

from collections.abc import Sequence
from dataclasses import replace

from egvec.ir.ops import drop_poison, expanded, is_op
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, lanewise, transform, walk
from egvec.ir.types import Type
from egvec.verify.by_lanes import refines_by_lanes
from egvec.verify.counterexample import Counterexample
from egvec.verify.refinement import Verdict, refines
from egvec.verify.unknowns import Side
from egvec.verify.unrolled.poison import Poison
from egvec.verify.unrolled.refuting import Refuter
from egvec.verify.unrolled.results import Lane, lanes_left
from egvec.verify.unrolled.trace import Inputs, Trace
from egvec.verify.verdicts import Undecided

# The general prover follows poison, but is slow. So it is given only so many lanes of ops, at once and in all.
_AT_ONCE, _IN_ALL = 4000, 30_000


class Prover:
    """It remembers the lanes that it has proved, as a longer run repeats most of those of a shorter one."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self._poison, self._proved = inputs, Poison(), set[Lane]()
        self._spent = 0

    def _open_lanes(self, old: Trace, new: Trace) -> list[Lane]:
        return [lane for lane in lanes_left(old, new) if lane.old is not lane.new and lane not in self._proved]

    def refute(self, old: Trace, new: Trace) -> Counterexample | None:
        """By samples alone."""
        lanes = self._open_lanes(old, new)
        return Refuter(lanes, [need.condition for need in old.needs], self.inputs).search() if lanes else None

    def compare(self, old: Trace, new: Trace) -> Counterexample | None:
        """None if they are proved equal. Raises `Undecided` if there is neither a proof nor a counterexample."""
        needs, lanes = [need.condition for need in old.needs], self._open_lanes(old, new)
        if lanes and (found := Refuter(lanes, needs, self.inputs).search() or self._prove(lanes, needs)):
            return found
        self._proved.update(lanes)
        shared = {need.condition for need in old.needs if not need.is_conditional}
        own = [need for need in new.needs if need.condition not in shared]
        for need, condition in zip(own, expanded([need.condition for need in own])):
            if not self._poison.is_true(condition):
                raise Undecided(f"the new function's {need.op} may be undefined")
        return None

    def _prove(self, lanes: Sequence[Lane], needs: Sequence[Term]) -> Counterexample | None:
        is_clean = not any(map(self._poison.mask, expanded([lane.new for lane in lanes])))
        if is_clean and refines_by_lanes(*map(_on_bits, self._programs(lanes))).result == "proved":
            return None
        for lane in lanes:
            verdict = self._by_solver(lane)
            if verdict.result == "proved":
                continue
            if verdict.witness and (found := Refuter([lane], needs, self.inputs).search(verdict.witness)):
                return found
            if (
                lane.compared != lane.element
                and self._by_solver(lane._replace(element=lane.compared), False).result == "proved"
            ):
                raise Undecided(f"{lane.place} is the same but for the bits of a NaN, which arithmetic may change")
            claim = "is the same" if is_clean else "is the same, and is poison only where it was"
            raise Undecided(f"it could not be shown that {lane.place} {claim}")
        return None

    def _by_solver(self, lane: Lane, exact_nans: bool = True) -> Verdict:
        before, after = (replace(each, exact_nans=exact_nans) for each in self._programs([lane]))
        terms = walk(expanded([*before.roots, *after.roots]))
        size = sum(term.lanes for term in terms if term.kind == "lanewise")
        self._spent += size
        return refines(before, after) if size <= _AT_ONCE and self._spent <= _IN_ALL else Verdict("unknown")

    def _programs(self, lanes: Sequence[Lane]) -> list[Program]:
        old = [Value(lane.old, Type(lane.element)) for lane in lanes]
        new = [Value(lane.new, Type(lane.element)) for lane in lanes]
        return self.inputs.programs(Side(old, ()), Side(new, ()))[1]


def _on_bits(program: Program) -> Program:
    """With some value in the place of each poison."""

    def signed(term: Term) -> Term:
        is_signed = is_op(term, "uitofp") and "nneg" in term.data.flags
        return lanewise(term.data._replace(name="sitofp", flags=()), *term.args) if is_signed else term

    return program.with_roots(drop_poison(transform(program.roots, signed)))
