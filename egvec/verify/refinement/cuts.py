"""Which cells a question about two values treats as free. The more are free, the more its answer covers."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain

from egvec.ir.arith import SIGN_OPS
from egvec.ir.circuit import Cell, cells_of
from egvec.ir.ops import definition
from egvec.ir.terms import Op
from egvec.ir.wires import Wires

_HARD_INTEGER = ("mul", "div", "rem", "ceildiv", "floordiv")
_NEAR = 48  # Shared cells that a quick attempt looks into.
_BOTH = 0b11


def rounds(op: Op) -> bool:
    return definition(op).on_floats and op.name not in SIGN_OPS


def is_hard(op: Op | None) -> bool:
    return op is not None and (rounds(op) or op.name.startswith(_HARD_INTEGER))


def _converts_narrow(op: Op) -> bool:
    return op.name in ("uitofp", "sitofp") and op.operands[0].width <= 16


class FreeCells:
    """Goes through the cells under two values, the latest first, so it knows on reaching each which values need it.

    `landmarks` are deep cells of the old program, and the new program's cells start at `first_new`.
    """

    def __init__(self, cells: Sequence[Cell], landmarks: set[int], first_new: int, a: Wires, b: Wires) -> None:
        self.cells, self.landmarks, self.first_new = cells, landmarks, first_new
        self.sides: dict[int, int] = {}  # Of each cell that is yet to be visited, a bit for each value.
        self.one_sided = 0  # How many of those only one value is known to need.
        self.shared: dict[int, Op] = {}
        self.foreign: set[int] = set()  # What another thread sends depends on more than this thread's operands.
        self._order: list[int] = []
        self._reach(cells_of(a), 0b01)
        self._reach(cells_of(b), 0b10)

    def attempts(self, thorough: bool) -> Iterator[set[int]]:
        """The free cells of each attempt: first all that the two sides share, and then fewer and fewer.

        Only a thorough proof walks the whole circuit. A landmark counts as shared once the new program reads it. It may
        be a neighbouring lane that only fills a word, and the other side would never reach it.
        """
        while self.one_sided:
            self._step()
        yield self.foreign | self.shared.keys() | self.sides.keys()
        for limit in (_NEAR, len(self.cells))[: 1 + thorough]:
            while self.sides and len(self.shared) < limit:
                self._step()
            hard = {index for index, op in self.shared.items() if is_hard(op)}
            yield self.foreign | hard | self.sides.keys()
            # A converted integer is neither -0 nor NaN, which is often all that the claim needs.
            hard -= {index for index in hard if _converts_narrow(self.shared[index])}
            yield self.foreign | hard | self.sides.keys()
        if thorough:
            yield self.foreign

    def _reach(self, cells: list[int], side: int) -> None:
        for index in cells:
            if self.cells[index].op:
                if not (before := self.sides.get(index, 0)):
                    heappush(self._order, -index)
                self.sides[index] = before | side
                self.one_sided += (before | side != _BOTH) - (0 < before < _BOTH)

    def _step(self) -> None:
        index = -heappop(self._order)
        cell, side = self.cells[index], self.sides.pop(index)
        assert cell.op
        if side == _BOTH:
            self.shared[index] = cell.op
        else:
            self.one_sided -= 1
        if definition(cell.op).crosses_threads:
            self.foreign.add(index)
        below = cells_of(chain.from_iterable(cell.operands))
        self._reach(below, side)
        if index >= self.first_new:
            self._reach([other for other in below if other in self.landmarks], _BOTH)
