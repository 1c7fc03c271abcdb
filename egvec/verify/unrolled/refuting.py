"""Looks for inputs on which two traces differ, and zeroes those that the difference does not need."""

from collections.abc import Sequence

import numpy as np

from egvec.ir.arith import POISON_FLAGS
from egvec.ir.evaluate import Samples, random_inputs, run
from egvec.ir.numbers import Array, are_nan
from egvec.ir.ops import expanded
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, walk
from egvec.ir.types import I1, Type
from egvec.verify.counterexample import Counterexample, NamedValue
from egvec.verify.refuting.search import shown_lane
from egvec.verify.unknowns import Side, Unknowns
from egvec.verify.unrolled.results import Lane

_SAMPLES = 64
_GROUPS = 32  # Of inputs, that are tried as zeros at once.


def has_many_results(terms: Sequence[Term]) -> bool:
    """Whether flags or an unspecified op allow other values than those that the evaluator gives."""
    ops = (term.data for term in walk(expanded(terms)) if term.kind == "lanewise")
    return any(op.name == "other" or not set(op.flags) <= set(POISON_FLAGS) for op in ops)


class Refuter:
    def __init__(self, lanes: Sequence[Lane], needs: Sequence[Term], unknowns: Unknowns) -> None:
        """`needs` are the conditions under which the old function is sure to be defined."""
        self.lanes, self.needs, self.unknowns = lanes, needs, unknowns
        values = [Value(term, Type(lane.element)) for lane in lanes for term in (lane.old, lane.new)]
        conditions = [Value(concat(*needs), Type(I1, (sum(each.bits for each in needs),)))] if needs else []
        self.inputs, [self.program] = unknowns.programs(Side([*values, *conditions], ()))

    def _run(self, samples: Sequence[Samples], count: int) -> tuple[Array, list[Samples]]:
        """Whether each lane differs in each sample, and the values."""
        outputs, trapped = run(self.program, samples, count)
        is_defined = ~trapped & ((outputs[-1].bits == 1) & ~outputs[-1].poison).all(axis=1) if self.needs else ~trapped
        found = []
        for lane, old, new in zip(self.lanes, outputs[::2], outputs[1::2]):
            a, b = (each.lanes(lane.element.width)[:, 0] for each in (old, new))
            differs = (a != b) & is_defined & ~(old.poison | new.poison).any(axis=1)
            found.append(
                differs & ~(are_nan(a, lane.compared) & are_nan(b, lane.compared)) if differs.any() else differs
            )
        return np.array(found), outputs

    def search(self, witness: Sequence[Samples] | None = None) -> Counterexample | None:
        if witness and len(witness) != len(self.inputs):  # The conditions read more inputs than the lanes do.
            return None
        samples = witness or random_inputs(self.program.inputs, frozenset(), _SAMPLES)
        differs, _ = self._run(samples, len(samples[0].bits) if samples else 1)
        for number, sample in np.argwhere(differs)[:1]:
            if has_many_results([(lane := self.lanes[number]).old, lane.new]):
                return None
            given = {each: own.lanes(each.type.element.width)[sample] for each, own in zip(self.inputs, samples)}
            alone = Refuter([lane], self.needs, self.unknowns)
            return alone._shrunk(np.concatenate([np.zeros(0, np.uint64), *(given[each] for each in alone.inputs)]))
        return None

    def _cut(self, rows: Array) -> list[Array]:
        """Each row has the lanes of all the inputs."""
        return np.split(rows, np.cumsum([each.type.lanes for each in self.inputs], dtype=int), axis=1)[:-1]

    def _run_rows(self, rows: Array) -> tuple[Array, list[Samples]]:
        samples = [Samples.of_lanes(own, each.type.element.width) for each, own in zip(self.inputs, self._cut(rows))]
        return self._run(samples, len(rows))

    def _shrunk(self, row: Array) -> Counterexample:
        while len(live := np.flatnonzero(row)):
            zeroed = np.zeros((min(_GROUPS, len(live)), len(row)), bool)
            for mask, group in zip(zeroed, np.array_split(live, len(zeroed))):
                mask[group] = True
            if not len(zeroed := zeroed[self._run_rows(row * ~zeroed)[0][0]]):
                break
            rows = row * ~np.logical_or.accumulate(zeroed)
            row = rows[self._run_rows(rows)[0][0]][-1]
        [lane], outputs = self.lanes, self._run_rows(row[None])[1]
        expected, got = (shown_lane(int(each.lanes(lane.element.width)[0, 0]), lane.element) for each in outputs[:2])
        inputs = []
        for (label, type, _), values in zip(self.inputs, self._cut(row[None])):
            shown = [shown_lane(value, type.element) for value in values[0].tolist()]
            if not label.endswith("]"):
                inputs.append(NamedValue(label, str(type), shown))
                continue
            name, _, first = label[:-1].rpartition("[")
            inputs += [NamedValue(f"{name}[{at}]", "i8", [byte]) for at, byte in enumerate(shown, int(first))]
        return Counterexample("value", 1, inputs, {}, lane.place, expected=expected, got=got)
