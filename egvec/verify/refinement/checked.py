"""A circuit whose tracking of bits is not trusted: z3 confirms each step of it."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from egvec.ir.circuit import Cell, Circuit
from egvec.ir.wires import Wires, renumbered
from egvec.verify.refinement.query import CircuitQuery

_CLAIMS = 128  # In one query.
checked_wirings: set[tuple[Cell, Wires]] = set()


class CheckedCircuit(Circuit):
    def __init__(self) -> None:
        super().__init__()
        self._wirings: dict[tuple[Cell, Wires], None] = {}

    def known(self, cell: Cell) -> Wires:
        known = super().known(cell)
        if max(known) >= 0:
            *operands, result = renumbered([*cell.operands, tuple(max(wire, 0) for wire in known)])[0]
            self._wirings[cell._replace(operands=tuple(operands)), tuple(map(min, result, known))] = None
        return known

    def wiring_holds(self) -> bool:
        """Has z3 confirm, from the op's meaning, every bit that tracking took for a constant or a copy."""
        claims = [claim for claim in self._wirings if claim not in checked_wirings]
        batches = (claims[first : first + _CLAIMS] for first in range(0, len(claims), _CLAIMS))
        # What earlier proofs left to check must not decide the verdict, so a batch that fails is tried claim by claim.
        return all(_confirmed(batch) or all(_confirmed([claim]) for claim in batch) for batch in batches)


def _confirmed(claims: Sequence[tuple[Cell, Wires]]) -> bool:
    query = CircuitQuery(Circuit(), (), set())
    wrong = []
    for cell, known in claims:
        mask = sum(1 << index for index, wire in enumerate(known) if wire >= 0)
        wrong.append(((query.meaning(cell) ^ query.value(tuple(max(w, 0) for w in known))) & mask).ne(0))
    if holds := query.find(reduce(or_, wrong)).result == "unsat":
        checked_wirings.update(claims)
    return holds
