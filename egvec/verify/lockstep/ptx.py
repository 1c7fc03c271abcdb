"""Walks two functions of PTX in step.

Memory is bytes, whatever type an instruction names. No address is poison, and a chip makes all its NaNs alike.
"""

from collections.abc import Hashable, Sequence
from typing import Self

from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.nans import as_computed
from egvec.ir.ops import expanded
from egvec.ir.program import Value
from egvec.ir.terms import concat, pieces
from egvec.ir.types import I8, Element, Type, integer
from egvec.verify.lockstep.walk import Flow, Traps
from egvec.verify.lockstep.with_accesses import AccessLockstep
from egvec.verify.refinement.checked import CheckedCircuit
from egvec.verify.verdicts import Undecided


class PtxLockstep(AccessLockstep):
    chooses_nans = False

    def __init__(self, before: Kernel, after: Kernel) -> None:
        super().__init__(before, after)
        self._circuit = CheckedCircuit()

    def of(self, before: list[Block], after: list[Block]) -> Self:
        super().of(before, after)
        if not self._circuit.wiring_holds():
            raise Undecided("could not prove the tracking of bits in its addresses")
        flows, self.flows, at = self.flows, [], 0
        while at < len(flows):
            lane = _lane_at(flows, at)
            self.flows.append(_joined(lane))
            at += len(lane)
        return self

    def _identity(self, name: Name) -> Hashable:
        """An index may be a byte that was loaded, and is now cut from a word by shifts and masks."""
        return self._circuit.expand(expanded([self._term(name)]))[0] if name.type else self._token(name)

    def _lane_of(self, data: Name) -> Element:
        return I8

    def _check_pointer(self, op: Operation, pointers: set[Hashable]) -> None:
        pass

    def _compare_lanes(self, old: tuple[Name, int], new: tuple[Name, int], store: Operation, excuses: Traps) -> None:
        self._add_flow(old, new, store, excuses)


def _lane_at(flows: Sequence[Flow], at: int) -> Sequence[Flow]:
    """The bytes of a float are compared together, so that any NaN is as good as another."""
    [(source, _, _), *_] = pieces(flows[at].before.term)
    if source.kind == "lanewise" and flows[at].after.bits == I8.width:
        lane = flows[at : at + source.data.result.width // I8.width]
        if lane and len({flow.excuses for flow in lane}) == 1 and _joined(lane).before.type.element.is_float:
            return lane
    return flows[at : at + 1]


def _joined(flows: Sequence[Flow]) -> Flow:
    old, new = concat(*(flow.before.term for flow in flows)), concat(*(flow.after for flow in flows))
    type = flows[0].before.type if len(flows) == 1 else Type(integer(old.bits))
    return flows[0]._replace(before=as_computed(Value(old, type)), after=new)
