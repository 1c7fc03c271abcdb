"""Computes a group of lanes with its own op, at the price that the back end asks for that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from egvec.ir.arith import BITWISE
from egvec.ir.circuit import bit_of, split
from egvec.ir.ops import OPS, definition, op_on, regroup
from egvec.ir.terms import Op, Term, concat, lanewise, take, transform
from egvec.ir.types import F16, I32, WORD, integer
from egvec.ir.wires import Wires
from egvec.search.egraph.graph import Node
from egvec.search.isel.instructions import bits_read
from egvec.search.isel.layout import ANY, only, padded
from egvec.search.isel.words import Word, operand_terms

if TYPE_CHECKING:
    from egvec.search.isel.demand import Demand, Group


def compares(op: Op) -> bool:
    return op.name in ("cmpi", "cmpf")


_OPPOSITES = {"eq": "ne", "ult": "uge", "ugt": "ule", "slt": "sge", "sgt": "sle"}


def _held(op: Op) -> Op:
    """The comparison that a register holds: the op, or its opposite where that is easier on packed lanes."""
    return op._replace(params=(_OPPOSITES.get(op.params[0], op.params[0]),))


def condition_bit(op: Op, size: int) -> tuple[int, bool]:
    """Where in its slot a comparison's result is, and whether it is inverted."""
    return size - 1, _held(op) != op


class Operands:
    """Collects the words that a template reads."""

    def __init__(self, demand: Demand) -> None:
        self.demand = demand
        self.words: list[Word] = []
        self._splats: dict[Term, Term] = {}

    def term(self, wires: Wires) -> Term:
        words = [self.demand.word(padded(word)) for word in split(wires, WORD)]
        self.words += words
        *terms, last = operand_terms(self.words)[0][-len(words) :]
        rest = len(wires) % WORD
        return concat(*terms, lanewise(Op("trunci", (I32,), integer(rest)), last) if rest else last)

    def splat(self, lane: Wires) -> Term:
        """A packed op reads either half of a register twice for free, if the back end sees a splat and no logic."""
        half, spare = bit_of(lane[0]) // F16.width % 2, (ANY,) * F16.width
        word = self.term(spare + lane if half else lane + spare)
        self._splats[repeated := take(regroup(word, F16), [half, half], F16.width)] = word
        return repeated

    def nodes(self, template: Term) -> list[Node]:
        if template.bits < WORD:
            template = lanewise(Op("extui", (integer(template.bits),), I32), template)
        children = operand_terms(self.words)[1]
        (as_priced,) = transform([template], lambda term: self._splats.get(term, term)) if self._splats else [template]
        nodes = self.demand.words.custom(as_priced, children)
        return [node._replace(template=regroup(template, I32)) for node in nodes]


def compute(demand: Demand, group: Group) -> Iterator[Node]:
    cells = [cell for cell in group if cell is not None]
    op, size, target = demand.op(cells[0]), WORD // len(group), demand.target
    if op.name not in OPS or not target.allows(op):
        return
    if op.name in BITWISE or (set(op.operands) == {op.result} == {I32} and not op.flags):
        layouts = [demand.operand(group, number) for number in range(len(op.operands))]
        if op.name == "muli":
            op = op_on(demand.words.product(*layouts))
        words = [demand.word(only(layout, bits_read(op, number))) for number, layout in enumerate(layouts)]
        yield demand.words.node(op.name, *words, params=op.params)
        return
    if op.name == "select" and len(group) > 1 and len({demand.circuit.cells[cell].operands[0] for cell in cells}) == 1:
        operands = Operands(demand)
        condition = _operand(demand, operands, op, 0, cells[:1])
        choices = (operands.term(demand.operand(group, number)) for number in (1, 2))
        yield from operands.nodes(lanewise(op_on("select"), condition, *choices))
        return
    # An empty slot is free where the op is packed. Elsewhere it repeats a lane, which the back end computes once.
    packed = target.lanes(op, target.price(op)) >= len(group) and not definition(op).trap and op.name != "select"
    slots = group[:1] if not any(group[1:]) else [cell or (None if packed else cells[0]) for cell in group]
    operands = Operands(demand)
    result = _apply(demand, operands, _held(op) if compares(op) else op, slots)
    if op.result.width < size:
        result = lanewise(Op("extsi", (integer(op.result.width),), integer(size)), result)
    yield from operands.nodes(result)


def _apply(demand: Demand, operands: Operands, op: Op, slots: Sequence[int | None]) -> Term:
    return lanewise(op, *(_operand(demand, operands, op, number, slots) for number in range(len(op.operands))))


def _operand(demand: Demand, operands: Operands, op: Op, number: int, slots: Sequence[int | None]) -> Term:
    circuit, element = demand.circuit, op.operands[number]
    lanes = [(ANY,) * element.width if cell is None else circuit.cells[cell].operands[number] for cell in slots]
    # A condition is best left where its comparison puts it.
    sources = [circuit.cell_with.get(lane) for lane in lanes] if element.width == 1 else [None]
    if None not in sources and len(ops := {demand.op(cell) for cell in sources if cell}) == 1 and compares(min(ops)):
        return _apply(demand, operands, min(ops), sources)
    if element == op.result == F16 and len(lanes) == 2 and lanes[0] == lanes[1] and min(lanes[0]) > 1:
        return operands.splat(lanes[0])
    return operands.term(tuple(wire for lane in lanes for wire in lane))
