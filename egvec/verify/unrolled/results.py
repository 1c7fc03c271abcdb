"""What two traces leave behind: their result and their memory, lane by lane."""

from collections.abc import Iterator
from typing import NamedTuple

from egvec.ir.nans import as_computed
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, part, split_bits
from egvec.ir.types import I8, Element, Type, integer
from egvec.passes.vectorize.memory import Byte, Place
from egvec.verify.unrolled.trace import Trace


class Lane(NamedTuple):
    place: str
    element: Element
    old: Term
    new: Term

    @property
    def compared(self) -> Element:
        """A float, where either side computes one, as the bits of a NaN are then free."""
        elements = (as_computed(Value(term, Type(self.element))).type for term in (self.old, self.new))
        return next((type.element for type in elements if type.element.is_float and not type.shape), self.element)


def lanes_left(old: Trace, new: Trace) -> Iterator[Lane]:
    if old.result and new.result:
        type = old.result.type
        sides = (split_bits(each.term, type.element.width) for each in (old.result, new.result))
        for lane, pair in enumerate(zip(*sides)):
            yield Lane("the result" + f", lane [{lane}]" * bool(type.shape), type.element, *pair)
    for number, name in enumerate(old.inputs.names):
        end = None
        for offset in sorted(old.footprints[number].stored | new.footprints[number].stored):
            if end is None or offset >= end:
                element = _element(*(_written(trace, number, offset) for trace in (old, new)))
                offsets = range(offset, end := offset + element.width // 8)
                terms = (concat(*(_byte(trace, number, at) for at in offsets)) for trace in (old, new))
                yield Lane(f"{name}[{offset}]" if len(offsets) == 1 else f"{name}[{offset}:{end}]", element, *terms)


def _written(trace: Trace, number: int, offset: int) -> Byte | None:
    return trace.memory.written.get((Place(trace.kernel.arguments[number], ()), offset))


def _byte(trace: Trace, number: int, offset: int) -> Term:
    byte = _written(trace, number, offset)
    return part(byte.value.term, 8 * byte.number, 8) if byte else trace.inputs.memory(number, offset, 1)


def _element(old: Byte | None, new: Byte | None) -> Element:
    """The old function's, if a lane starts there. Intrinsics store any integers as i64, so a narrower one is taken."""
    if not old or old.number * 8 % (element := old.value.type.element).width:
        return I8
    if element.is_float or not new or not old.value.type.shape:
        return element
    return integer(min(element.width, new.value.type.element.width))
