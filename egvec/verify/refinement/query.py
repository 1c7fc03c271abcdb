"""One question to z3 about wires of a circuit."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from egvec.ir.circuit import Cell, Circuit, bit_of, cell_of, runs
from egvec.ir.ops import definition
from egvec.ir.wires import Wires, constant_value
from egvec.verify.refinement.formula import Formula, Script
from egvec.verify.refinement.solver import WORK_LIMIT, SolverResult, solve


class CircuitQuery:
    """Free bits are numbered in order of use, so the same question about another lane is the same text."""

    def __init__(self, circuit: Circuit, wires: Iterable[int], free: set[int]) -> None:
        self.script = Script()
        self.cells: dict[int, Formula] = {}
        self.free_bits: dict[int, int] = {}
        for index in circuit.cone(wires, free):
            cell = circuit.cells[index]
            if cell.op and index not in free:
                self.cells[index] = self.meaning(cell)

    def meaning(self, cell: Cell) -> Formula:
        assert cell.op
        function = getattr(definition(cell.op), cell.role)
        result = function(cell.op, *map(self.value, cell.operands)) if function else None
        return result or self.script.constant(0, 1)

    def value(self, wires: Wires) -> Formula:
        parts = [part for run in runs(wires) for part in self._run(run)]
        joined = reduce(lambda low, high: f"(concat {high} {low})", (part.text for part in parts))
        return parts[0] if len(parts) == 1 else self.script.define(joined, len(wires))

    def _run(self, run: Wires) -> list[Formula]:
        if (value := constant_value(run)) is not None:
            return [self.script.constant(value, len(run))]
        if cell := self.cells.get(cell_of(run[0])):
            parts = [cell if len(run) == cell.width else cell.field(bit_of(run[0]), len(run))]
        else:
            numbers = [self.free_bits.setdefault(wire >> 1, len(self.free_bits)) for wire in run]
            whole = Formula(self.script, "free", 0)
            consecutive = numbers == list(range(numbers[0], numbers[0] + len(run)))
            parts = [whole.field(numbers[0], len(run))] if consecutive else [whole.field(n, 1) for n in numbers]
        return [~part for part in parts] if run[0] & 1 else parts

    def any_of(self, wires: Iterable[int]) -> Formula:
        return reduce(or_, [self.value((wire,)) for wire in sorted(wires)], self.script.constant(0, 1))

    def find(self, condition: Formula, work: int = WORK_LIMIT) -> SolverResult:
        """Looks for values of the free bits that make the condition true."""
        declaration = f"(declare-const free (_ BitVec {len(self.free_bits) or 1}))"
        return solve("\n".join([declaration, *self.script.lines, f"(assert (= {condition.text} #b1))"]), work)

    def ones_in(self, answer: SolverResult) -> set[int]:
        """The free wires that are 1 in a model."""
        return {
            variable << 1 for variable, number in self.free_bits.items() if answer.model.get("free", 0) >> number & 1
        }
