"""Alignment that an op states is a promise, so the new function may state only what the old one has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from egvec.ir.kernel import Operation
from egvec.ir.terms import Term
from egvec.verify.symbolic.executor import Executor
from egvec.verify.symbolic.memory import Buffer, View
from egvec.verify.symbolic.views import address


class Aligned(NamedTuple):
    buffer: Buffer
    base: Term  # The part of the address that is not constant.
    offset: int  # In bits, as is the alignment.
    alignment: int
    guard: Term

    def implies(self, other: Aligned) -> bool:
        is_same_place = (self.buffer, self.base) == (other.buffer, other.base)
        divides = not self.alignment % other.alignment and not (other.offset - self.offset) % other.alignment
        return is_same_place and divides and (self.guard is other.guard or self.guard.kind == "const")


def gained_alignment(old: Executor, new: Executor) -> Operation | None:
    """An op that the new function has run, whose alignment does not follow from what the old one has run."""
    stated = [claim for ran in old.aligned if (claim := _claim(old, *ran))]
    while new.aligned:
        claim = _claim(new, *(ran := new.aligned.pop()))
        if claim and not any(each.implies(claim) for each in stated):
            return ran[0]
    return None


def _claim(executor: Executor, node: Operation, operands: Sequence[Any], guard: Term) -> Aligned | None:
    """The alignment that the op promises. None where that is no more than its element type implies."""
    at = next((number for number, each in enumerate(operands) if isinstance(each, View)), None)
    alignment = 8 * int(node.attributes["alignment"].partition(" ")[0])
    if at is None or alignment <= (width := (view := operands[at]).buffer.element.width):
        return None
    indices = [each for name, each in zip(node.operands[at:], operands[at:]) if name.spelled_type == "index"]
    base, offset = executor.indices.split(address(executor, view, tuple(indices)))
    return Aligned(view.buffer, base, offset * width, alignment, guard)
