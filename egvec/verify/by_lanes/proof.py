"""The claim is that of `refinement`, for inputs with no poison, where each poison that the new program makes is frozen.

Two lanes are equal if they have one table, or are the same op on equal operands, or are sums whose polynomials cancel.
What is left are small questions, such as whether `abs(y) * sign(x, y)` is `x * y`, and each is asked once.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from egvec.analysis.polynomials import Polynomial, reduced
from egvec.ir.arith import SHIFTS
from egvec.ir.circuit import bit_of, cell_of, cells_of, outputs_of, split
from egvec.ir.evaluate import random_inputs
from egvec.ir.lanes import by_way_of_words
from egvec.ir.ops import definition, expanded, is_op, is_speculatable, makes_poison
from egvec.ir.program import Program, Value
from egvec.ir.terms import Op, Term, lanewise, variable, walk
from egvec.ir.types import Type
from egvec.ir.wires import Wires
from egvec.verify.by_lanes.questions import Cut, Question
from egvec.verify.by_lanes.words import WordCircuit, add_to
from egvec.verify.refinement import Verdict
from egvec.verify.refinement.claim import difference, is_proved

_SAMPLES = 16
_FEW_MONOMIALS = 8


def refines_by_lanes(before: Program, after: Program) -> Verdict:
    found = difference(before, after, random_inputs(before.inputs, frozenset(), _SAMPLES), _SAMPLES)
    if found and found.result == "refuted":
        return found
    old, new = expanded(before.roots), expanded(after.roots)
    if any(map(_is_undefined, walk(new))):
        return Verdict("unknown", "that the new form is defined")
    proof = _Proof()
    for number, type in enumerate(before.inputs):
        proof.circuit.wires[variable(number, type.bits)] = proof.circuit.free(type.bits)
    for number, (a, b, (_, type)) in enumerate(
        zip(proof.circuit.expand(old), proof.circuit.expand(new), before.outputs, strict=True)
    ):
        for lane, pair in enumerate(zip(split(a, type.element.width), split(b, type.element.width), strict=True)):
            if not proof.equal(*pair):
                return Verdict("unknown", f"lane {lane} of result {number}")
    if not (all(map(_goes_by_words, proof.circuit.converted)) and proof.circuit.wiring_holds()):
        return Verdict("unknown", "the tracking of bits")
    return Verdict("proved")


def _is_undefined(term: Term) -> bool:
    """In a way that the circuit would not show."""
    if term.kind != "lanewise":
        return term.kind == "poison"
    has_constant = term.args[-1].kind == "const"
    if is_op(term, *SHIFTS) and has_constant:
        return makes_poison(term.data, term.args)
    return bool(term.data.flags) or not (is_speculatable(term) or has_constant)


def _goes_by_words(op: Op) -> bool:
    source = op.operands[0]
    old = Program((Type(source),), (Value(lanewise(op, variable(0, source.width)), Type(op.result)),))
    new = by_way_of_words(op)
    return bool(new and is_proved(old, old.with_roots([new])))


class _Proof:
    def __init__(self) -> None:
        self.circuit = WordCircuit()
        self._known: dict[tuple[Wires, Wires], bool] = {}

    def equal(self, a: Wires, b: Wires) -> bool:
        if a != b and (a, b) not in self._known:
            self._known[a, b] = False
            first, second = self.circuit.table(a), self.circuit.table(b)
            if first and second:
                self._known[a, b] = first == second
            else:
                self._known[a, b] = self._same_work(a, b) or self._cancel(a, b) or self._solve(a, b)
        return a == b or self._known[a, b]

    def _same_work(self, a: Wires, b: Wires) -> bool:
        """Whether they are the same bits of two cells that are equal."""
        circuit, (first, second) = self.circuit, (cell_of(wires[0]) for wires in (a, b))
        shifted = tuple(
            wire + (second - first) * (outputs_of(1, 1)[0]) if cell_of(wire) == first else wire for wire in a
        )
        one, other = circuit.cells[first], circuit.cells[second]
        if first == second or shifted != b or not (one.op and other.op):
            return False
        if circuit.is_ring(first) and circuit.is_ring(second):
            width = 1 + max(bit_of(wire) for wire in a if cell_of(wire) == first)
            return a != outputs_of(first, width) and self.equal(outputs_of(first, width), outputs_of(second, width))
        orders = [other.operands, other.operands[::-1]] if definition(one.op).commutative else [other.operands]
        return one.op == other.op and any(
            self._look_alike(one.operands, own) and all(map(self.equal, one.operands, own)) for own in orders
        )

    def _look_alike(self, a: tuple[Wires, ...], b: tuple[Wires, ...]) -> bool:
        """A guess at the order of two operands, which spares a long proof that fails."""

        def kind(wires: Wires) -> object:
            op = self.circuit.cells[cell_of(max(wires))].op
            return self.circuit.table(wires) or (op if op and op.result.is_float else None)

        return list(map(kind, a)) == list(map(kind, b))

    def _cancel(self, a: Wires, b: Wires) -> bool:
        if not any(map(self.circuit.is_ring, cells_of(a + b))):
            return False
        rest = dict(self.circuit.residue(a))
        add_to(rest, self.circuit.residue(b), -1)
        return self._is_zero(reduced(rest, len(a)), len(a), False)

    def _is_zero(self, polynomial: Polynomial, width: int, may_be_whole: bool) -> bool:
        """Monomials that read no bit in common must each add up to a constant."""
        total, groups = polynomial.get((), 0), list(self._apart(polynomial))
        if len(groups) == 1 and len(groups[0]) <= 2 and not may_be_whole and all(len(each) == 1 for each in groups[0]):
            return False  # That is the question itself.
        for group in groups:
            [(shared, count)] = Counter(number for monomial in group for number in set(monomial)).most_common(1)
            if len(group) > _FEW_MONOMIALS and count > 2:  # Such as a scale.
                parts: list[Polynomial] = [{}, {}]
                for monomial, factor in group.items():
                    at = monomial.index(shared) if shared in monomial else len(monomial)
                    parts[shared in monomial][monomial[:at] + monomial[at + 1 :]] = factor
                if not all(self._is_zero(part, width, True) for part in parts):
                    return False
                continue
            question = Question(
                self.circuit, self.circuit.wires_of([number for monomial in group for number in monomial])
            )
            if not question.is_small or (value := question.constant(question.of_polynomial(group, width))) is None:
                return False
            total += value
        return total % (1 << width) == 0

    def _apart(self, polynomial: Polynomial) -> Iterator[Polynomial]:
        circuit, readers = self.circuit, defaultdict[int, list[tuple[int, ...]]](list)
        supports = {}
        for monomial in filter(None, polynomial):
            wires = circuit.wires_of(monomial)
            wires += tuple(
                wire for index in circuit.cone(wires) for operand in circuit.cells[index].operands for wire in operand
            )
            supports[monomial] = {wire >> 1 for wire in wires if wire > 1}
            for bit in supports[monomial]:
                readers[bit].append(monomial)
        while supports:
            group = [next(iter(supports))]
            pending = list(supports.pop(group[0]))
            while pending:
                for monomial in (each for each in readers.pop(pending.pop(), ()) if each in supports):
                    group.append(monomial)
                    pending += supports.pop(monomial)
            yield {monomial: polynomial[monomial] for monomial in sorted(group)}

    def _solve(self, a: Wires, b: Wires) -> bool:
        """First with the sums that both sides have as free numbers, and then whole."""
        sums = self._sums_under(a + b)
        sides = [{sums[index].polynomial for index in self.circuit.cone(wires) if index in sums} for wires in (a, b)]
        cuts = {index: cut for index, cut in sums.items() if cut.polynomial in sides[0] & sides[1]}
        questions = (Question(self.circuit, a + b, own) for own in ([cuts, {}] if cuts else [{}]))
        return any(each.is_small and each.are_equal(each.term(a), each.term(b)) for each in questions)

    def _sums_under(self, wires: Wires) -> dict[int, Cut]:
        """Each as far up as its bits are read. Those that are parts of other sums are left out."""
        circuit, found, widths = self.circuit, {}, defaultdict[int, int](int)
        for index in reversed(circuit.cone(wires)):
            for wire in wires:
                widths[cell_of(wire)] = max(widths[cell_of(wire)], bit_of(wire) + 1)
            wires = ()
            if not widths[index]:
                continue
            polynomial = dict(circuit.residue(outputs_of(index, widths[index]))) if circuit.is_ring(index) else {}
            rest = polynomial.pop((), 0)
            if not polynomial:
                wires = tuple(wire for operand in circuit.cells[index].operands for wire in operand)
                continue
            factor = math.gcd(*polynomial.values())
            least = {monomial: own // factor for monomial, own in polynomial.items()}
            low, high = circuit.bounds(least)
            if high > low and (len(least) > 1 or len(*least) > 1):
                found[index] = Cut(frozenset(least.items()), high - low, factor, rest + factor * low, widths[index])
            wires = circuit.wires_of([number for monomial in polynomial for number in monomial])
        return found
