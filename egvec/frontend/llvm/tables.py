"""Loads from constant arrays. One from a small array is a lookup, and a large one still tells what it may give."""

from typing import NamedTuple

from egvec.analysis.assumptions import Range
from egvec.analysis.ranges import Known
from egvec.frontend.dialects.read.lookups import MAX_IN_MEMORY
from egvec.frontend.llvm.addresses import Step
from egvec.ir.kernel import Access, Pointee
from egvec.ir.terms import Term, const
from egvec.ir.types import Type, flat


class Table(NamedTuple):
    term: Term
    type: Type


def small_table(pointee: Pointee, step: Step, load: Access, type: Type) -> Table | None:
    """If the step's one index numbers the entries. Without its flags, one out of range could wrap round to an entry."""
    count, rest = divmod(len(pointee.contents), load.size)
    is_indexed = [each.scale for each in step.variables] == [load.size] and not step.offset and not step.may_wrap
    is_aligned = load.alignment <= min(pointee.alignment, load.size)
    if (
        not (
            is_indexed
            and step.variables[0].width >= 8
            and is_aligned
            and type.shape is None
            and 0 < count <= MAX_IN_MEMORY
        )
        or rest
    ):
        return None
    return Table(const(int.from_bytes(pointee.contents, "little"), count * type.bits), flat(type.element, count))


def range_of_entries(pointee: Pointee, load: Access, type: Type) -> Range | None:
    """Of each lane that the load may give, wherever in the table it reads."""
    size, contents = type.element.width // 8, pointee.contents
    if type.element.is_float or len(contents) < load.size:
        return None
    starts = range(0, len(contents) - size + 1, min(size, load.alignment, pointee.alignment))
    known = Known.of_values(8 * size, (int.from_bytes(contents[at : at + size], "little") for at in starts))
    low, high = min(known.unsigned, known.signed, key=lambda each: each.high - each.low)
    # Bounds that are powers of two are mere masks to the prover.
    span = 1 << max(~low, high, 0).bit_length()
    zeros = known.zeros & span - 1
    return (
        Range(-span if low < 0 else 0, span - 1, zeros=zeros) if zeros or span < 1 << known.width - (low < 0) else None
    )
