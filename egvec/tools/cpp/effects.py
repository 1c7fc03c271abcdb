"""Proves that one function refines another, in its results and in memory, whichever of its pointers overlap.

Both load before they store, so a loaded byte is the same input to both. The value that is left at an address is that
of the last store to it. So it is enough that both write the same bytes through each pointer, that the last values
agree, and that the last stores through different pointers come in the same order.
"""

from itertools import groupby

from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, concat, part, substitute, variable
from egvec.ir.types import I8, Type
from egvec.tools.cpp.pure import Footprint, Pure
from egvec.verify.refinement import Verdict, refines

Byte = tuple[int, int]  # A pointer, and the offset of a byte.


def refines_with_memory(before: Pure, after: Pure, warp_size: int) -> Verdict:
    """`after` may have more parameters, on which it must then not depend."""
    count = len(before.parameters)
    inputs = (*before.program.inputs, *after.parameters[count:])
    terms = [variable(number, type.bits) for number, type in enumerate(inputs)]
    memory = {
        cell: part(term, 8 * at, 8)
        for place, term in zip(before.loads, terms[count:])
        for at, cell in enumerate(place.cells)
    }
    if why := _other_accesses(before, after):
        return Verdict("unknown", why)

    def run(pure: Pure, parameters: list[Term]) -> tuple[list[Term], dict[Byte, Term]]:
        loaded = [concat(*(memory[cell] for cell in place.cells)) for place in pure.loads]
        outputs = [substitute(root, parameters + loaded) for root in pure.program.roots]
        stored = zip(pure.stores, outputs[len(pure.results) :])
        return outputs[: len(pure.results)], {
            cell: part(term, 8 * at, 8) for place, term in stored for at, cell in enumerate(place.cells)
        }

    def program(results: list[Term], left: dict[Byte, Term]) -> Program:
        returned = (Value(term, type) for term, (_, type) in zip(results, before.results, strict=True))
        stored = (Value(concat(*(left[cell] for cell in cells)), type) for cells, type in _lasting(before))
        return Program(inputs, (*returned, *stored), exact_nans=before.program.exact_nans)

    old = program(*run(before, terms[:count]))
    new = program(*run(after, terms[:count] + terms[len(before.program.inputs) :]))
    return refines(old, new, warp_size)


def _last_stores(pure: Pure) -> dict[Byte, int]:
    """For each byte that is written, the number of the last store to it."""
    return {cell: number for number, place in enumerate(pure.stores) for cell in place.cells}


def _lasting(pure: Pure) -> list[tuple[list[Byte], Type]]:
    """What is left in memory: each value that no later store touches, and single bytes of the others."""
    last, values = _last_stores(pure), list[tuple[list[Byte], Type]]()
    for number, (place, (_, type)) in enumerate(zip(pure.stores, pure.stored)):
        cells = [cell for cell in place.cells if last[cell] == number]
        values += [(cells, type)] if len(cells) == place.size else [([cell], Type(I8)) for cell in cells]
    return values


def _order(pure: Pure) -> list[set[Byte]]:
    """The bytes that are written, in groups that one pointer writes last with no other in between."""
    last = _last_stores(pure)
    return [set(cells) for _, cells in groupby(sorted(last, key=last.__getitem__), key=lambda cell: cell[0])]


def _other_accesses(before: Pure, after: Pure) -> str:
    read = {cell for place in before.loads for cell in place.cells}
    if any(cell not in read for place in after.loads for cell in place.cells):
        return "it reads other bytes"
    if _order(before) != _order(after):
        return "it writes other bytes, or in another order"
    for new in (*after.loads, *after.stores):
        if not any(_shows_aligned(old, new) for old in (*before.loads, *before.stores)):
            return "it needs more alignment"
    return ""


def _shows_aligned(old: Footprint, new: Footprint) -> bool:
    is_in_step = not (new.offset - old.offset) % new.alignment
    return old.pointer == new.pointer and old.alignment >= new.alignment and is_in_step
