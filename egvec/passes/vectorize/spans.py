"""The memory of a trip as a program's inputs and outputs: the runs of bytes that it loads, and those that it stores."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from egvec.ir.kernel import Name
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, part
from egvec.ir.types import I8, Element, flat
from egvec.passes.vectorize.memory import Byte, Memory, Place, Refused

# The bytes between two that are accessed through one pointer are of the same object, so they can be loaded too.
MOST_SKIPPED = 32


class Span(NamedTuple):
    place: Place
    start: int
    stop: int
    has_gaps: bool  # Bytes that may not be loaded, or that a local array may never have been given.


def _runs(offsets: Iterable[int], gap: int) -> Iterator[tuple[int, int]]:
    start, *rest = sorted(offsets)
    last = start
    for offset in rest:
        if offset > last + gap + 1:
            yield start, last + 1
            start = offset
        last = offset
    yield start, last + 1


def loaded_spans(memory: Memory) -> dict[Term, Span]:
    """The one that holds each load. So a load under a condition stays among bytes that are sure to be accessed."""
    loaded = memory.bytes_touched(only_loaded=True)

    def span(place: Place, start: int, stop: int) -> Span:
        is_local = bool(place.root.definer and place.root.definer.name == "alloca")
        return Span(place, start, stop, is_local or not loaded.get(place, set()).issuperset(range(start, stop)))

    spans = {
        place: [span(place, *run) for run in _runs(own, MOST_SKIPPED)] for place, own in memory.bytes_touched().items()
    }
    found = {}
    for term, (place, offset) in memory.loads.items():
        holding = (each for each in spans.get(place, ()) if each.start <= offset <= each.stop - term.bits // 8)
        if not (holder := next(holding, None)):
            raise Refused("it loads under a condition")
        found[term] = holder
    return found


def stored_values(memory: Memory, dead: Collection[Name], most_bytes: int) -> list[tuple[Place, int, Value]]:
    """Each is of like elements, and has at most so many bytes. What is stored into the `dead` arrays is left out."""
    by_place = defaultdict[Place, dict[int, Byte]](dict)
    for (place, offset), byte in memory.written.items():
        if place.root not in dead:
            by_place[place][offset] = byte
    found = []
    for place, written in by_place.items():
        for start, stop in _runs(written, 0):
            for element, run in groupby(_elements([written[at] for at in range(start, stop)]), lambda each: each[0]):
                terms = [term for _, term in run]
                while terms:
                    count = 1 << min(len(terms), 8 * most_bytes // element.width).bit_length() - 1
                    found.append((place, start, Value(concat(*terms[:count]), flat(element, count))))
                    start, terms = start + count * element.width // 8, terms[count:]
    return found


def _elements(run: list[Byte]) -> Iterator[tuple[Element, Term]]:
    """As they were stored. What is left of one that was partly overwritten is bytes."""
    at = 0
    while at < len(run):
        value, number = run[at]
        element, size = value.type.element, value.type.element.width // 8
        if number % size or run[at : at + size] != [Byte(value, number + each) for each in range(size)]:
            element = I8
        yield element, part(value.term, 8 * number, element.width)
        at += element.width // 8
