"""A circuit for the long programs of a CPU's loops. An op is either all wiring or a cell, and none has flags."""

from egvec.ir.arith import BITWISE, SHIFTS
from egvec.ir.circuit import Cell, Circuit
from egvec.ir.definition import Role
from egvec.ir.terms import Op, Term, lanewise, part, variable
from egvec.ir.types import I32
from egvec.ir.wires import UNKNOWN, Wires, constant_value

_MAY_BE_WIRING = (*BITWISE, *SHIFTS, "extui", "extsi", "trunci", "cmpi", "fence")


def by_way_of_words(op: Op) -> Term | None:
    """A conversion between a float and a narrow integer, as one with a signed word, which is all that CPUs have."""
    source, result = op.operands[0], op.result
    x = variable(0, source.width)
    if op.name in ("fptosi", "fptoui") and result.width < I32.width:
        return part(lanewise(Op("fptosi", (source,), I32), x), 0, result.width)
    if op.name in ("sitofp", "uitofp") and source.width < I32.width:
        x = lanewise(Op(f"ext{op.name[0]}i", (source,), I32), x)
    elif not (op.name == "uitofp" and source == I32 and "nneg" in op.flags):
        return None
    return lanewise(Op("sitofp", (I32,), result), x)


class LaneCircuit(Circuit):
    def __init__(self) -> None:
        super().__init__()
        self.converted: set[Op] = set()  # Those that go by way of words.

    def apply(self, op: Op, *operands: Wires, role: Role = "value") -> Wires:
        if op.name.endswith(("tofp", "tosi", "toui")) and (plain := by_way_of_words(op)):
            self.converted.add(op)
            return self._applied_term(plain, operands[0])
        if op.name == "select" and operands[0][0] < 2:
            return operands[2 - operands[0][0]]
        return super().apply(op._replace(flags=()) if op.flags else op, *operands)

    def cell_for(self, op: Op, operands: tuple[Wires, ...], role: Role) -> Cell:
        """Floats keep their order, which is then the same in all lanes. On a CPU it also decides between two NaNs."""
        return Cell(op, operands, op.result.width) if op.result.is_float else super().cell_for(op, operands, role)

    def _applied_term(self, term: Term, x: Wires) -> Wires:
        if term.kind == "input":
            return x
        operand = self._applied_term(term.args[0], x)
        return self.apply(term.data, operand) if term.kind == "lanewise" else operand[: term.bits]

    def known(self, cell: Cell) -> Wires:
        assert cell.op
        may_fold = cell.op.name != "other" and all(constant_value(operand) is not None for operand in cell.operands)
        if (may_fold or cell.op.name in _MAY_BE_WIRING) and min(known := super().known(cell)) >= 0:
            return known
        return (UNKNOWN,) * cell.width
