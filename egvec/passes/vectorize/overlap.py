"""The test, before a vector loop, that what a trip writes is apart from all else that it touches."""

from itertools import combinations

from egvec.analysis.addresses import Addresses
from egvec.ir.scalars import apply, both, compare, select
from egvec.ir.terms import Term, const
from egvec.ir.vector_loop import AddressOf, Bytes
from egvec.passes.vectorize.indices import Index
from egvec.passes.vectorize.memory import Memory, Place, Refused

_MOST_TESTS = 16


def are_apart(memory: Memory, written: set[Place], trips: Term, addresses: Addresses) -> Term:
    touched = memory.bytes_touched()
    if not memory.watched.isdisjoint(memory.written):
        raise Refused("it changes a pointer or a size in memory")

    def may_overlap(a: Place, b: Place) -> bool:
        return addresses.may_overlap(*(addresses.of(place.root).base.root for place in (a, b)))

    pairs = [pair for pair in combinations(touched, 2) if not written.isdisjoint(pair) and may_overlap(*pair)]
    if len(pairs) > _MOST_TESTS:
        raise Refused("too many of its pointers may overlap")
    return both(*(_apart({place: touched[place] for place in pair}, memory, trips) for pair in pairs))


def _apart(pair: dict[Place, set[int]], memory: Memory, trips: Term) -> Term:
    """Two places that move alike need only be apart within one trip, as the trips stay in order."""
    linear = [_linear(place, memory) for place in pair]
    moves_alike = linear[0][1].plus(linear[1][1], -1) == Index.of_number(0, 64)
    (one, own), (other, others) = pair.items()
    starts_alike = one.root is other.root and linear[0][0].varying == linear[1][0].varying
    if starts_alike and min(own) <= max(others) and min(others) <= max(own):
        raise Refused("it writes where it also reads or writes by another index")
    ranges, tests = [], []
    for (place, offsets), (first, step) in zip(pair.items(), linear):
        start = apply("addi", memory.sources.term(AddressOf(place.root)), first.term)
        last = apply("addi", start, apply("muli", step.term, apply("subi", trips, const(1, 64))))
        if memory.watched and not moves_alike and step.term is not const(0, 64):
            tests.append(_does_not_wrap(start, last, step.term, trips))
        low, high = (start, start) if moves_alike else (apply("minui", start, last), apply("maxui", start, last))
        ranges.append((apply("addi", low, const(min(offsets), 64)), apply("addi", high, const(max(offsets) + 1, 64))))
    (low, high), (other_low, other_high) = ranges
    return both(*tests, apply("ori", compare("ule", high, other_low), compare("ule", other_high, low)))


def _does_not_wrap(start: Term, last: Term, step: Term, trips: Term) -> Term:
    """A bound or a stride that is loaded before the loop may be far too great, if the loop is going to overwrite it."""
    most = const(1 << 31, 64)
    goes_up = compare("sge", step, const(0, 64))
    is_small = compare("ult", apply("addi", step, most), apply("addi", most, most))
    is_in_order = select(goes_up, compare("uge", last, start), compare("ule", last, start))
    return both(compare("ult", trips, most), is_small, is_in_order)


def _linear(place: Place, memory: Memory) -> tuple[Index, Index]:
    linear = place.offset.by_trip()
    read = memory.sources.read_by(*(each.term for each in linear or ()))
    if not linear or any(isinstance(source, Bytes) for source in read):
        raise Refused("its pointers may overlap, at addresses that are not known before it runs")
    return linear
