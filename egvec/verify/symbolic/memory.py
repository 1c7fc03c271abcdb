"""Memory: buffers of elements, views of them, and what has been written.

Any two buffers that come from outside may overlap. So their writes are kept in order, as runs, each of which goes to
one buffer at constant distances from one address. A read sees through the last runs for as long as they are at its own
buffer and address. What lies under those is an unknown, which both functions share if they have written the same.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from egvec.analysis.polynomials import Polynomials
from egvec.ir import scalars
from egvec.ir.program import Value
from egvec.ir.terms import Term
from egvec.ir.types import Element, Type
from egvec.verify.unknowns import Unknowns, arbitrary
from egvec.verify.verdicts import Undecided


@dataclass(frozen=True)
class Buffer:
    key: Hashable
    element: Element
    label: str = field(compare=False)
    is_private: bool = False  # The function has allocated it, and nothing else ever sees it.
    size: int | None = field(default=None, compare=False)  # In elements, where it is known.
    is_checked: bool = field(default=False, compare=False)  # The hardware checks its bounds.
    table: tuple[Term, ...] = ()  # The elements of a constant.


class View(NamedTuple):
    """The value of a memref: a window on a buffer. Its offset and strides are in elements."""

    buffer: Buffer
    offset: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]


class Place(NamedTuple):
    buffer: Buffer
    base: Term


class WriteRun(NamedTuple):
    place: Place
    cells: dict[int, Term]  # By their distance from the base.


class Writes(NamedTuple):
    """The writes to shared memory since `epoch`, which is the last point at which both functions had the same."""

    epoch: Hashable
    runs: tuple[WriteRun, ...] = ()


class Memory:
    """The memory of one function. With `is_apart`, buffers do not overlap and all addresses are constants."""

    def __init__(
        self,
        unknowns: Unknowns,
        indices: Polynomials,
        label: Callable[[Buffer, Term], str] = lambda buffer, _: f"{buffer.label}[...]",
        is_apart: bool = False,
    ) -> None:
        self.unknowns, self.indices, self.label, self.is_apart = unknowns, indices, label, is_apart
        self.state = Writes(None)
        self.seen: dict[Hashable, Writes] = {}  # The states that have been read under, by their names.
        self.own: dict[Buffer, dict[Term, Term]] = {}  # The writes to unaliased buffers, the latest last.
        self._names: dict[Hashable, list[Writes]] = {}

    def restart(self, epoch: Hashable) -> None:
        self.state, self.seen, self._names = Writes(epoch), {}, {}

    def read(self, buffer: Buffer, address: Term) -> Term:
        if buffer.table:
            value = buffer.table[0]
            for number, entry in enumerate(buffer.table[1:], 1):
                is_hit = scalars.compare("eq", address, self.indices.constant(number))
                value = scalars.select(is_hit, entry, value, buffer.element)
            return value
        if buffer.is_private or self.is_apart:
            return self._read_own(buffer, address)
        base, distance = self.indices.split(address)
        return self._read(self.state, Place(buffer, base), distance)

    def write(self, buffer: Buffer, address: Term, value: Term, guard: Term) -> None:
        if guard is scalars.FALSE:
            return
        old = self.read(buffer, address) if guard is not scalars.TRUE or self._is_plain(buffer, address) else None
        value = scalars.select(guard, value, old or value, buffer.element)
        if value is old:
            return
        if buffer.is_private or self.is_apart:
            cells = self.own.setdefault(buffer, {})
            cells.pop(address, None)
            cells[address] = value
            return
        (base, distance), runs = self.indices.split(address), self.state.runs
        place = Place(buffer, base)
        earlier, cells_before = (runs[:-1], runs[-1].cells) if runs and runs[-1].place == place else (runs, {})
        self.state = self.state._replace(runs=(*earlier, WriteRun(place, cells_before | {distance: value})))

    def _is_plain(self, buffer: Buffer, address: Term) -> bool:
        """Whether to read the cell needs no claim about other writes. A store of what it holds is then dropped."""
        place = Place(buffer, self.indices.split(address)[0])
        return not (buffer.is_private or self.is_apart) and all(run.place == place for run in self.state.runs)

    def _read_own(self, buffer: Buffer, address: Term) -> Term:
        cells, (base, _) = self.own.get(buffer, {}), self.indices.split(address)
        doubts = []
        for other in () if self.is_apart else reversed(cells):
            if other is address:
                break
            if self.indices.split(other)[0] is not base:
                doubts.append(other)
        value = cells.get(address) or self._initial(buffer, address)
        for other in reversed(doubts):
            value = scalars.select(scalars.compare("eq", address, other), cells[other], value, buffer.element)
        return value

    def _initial(self, buffer: Buffer, address: Term) -> Term:
        if buffer.is_private and self.is_apart:
            return arbitrary("uninitialized", Type(buffer.element))
        return self.unknowns.term((buffer, address), self.label(buffer, address), Type(buffer.element))

    def _read(self, state: Writes, place: Place, distance: int) -> Term:
        runs = state.runs
        if runs and runs[-1].place == place:
            if distance in runs[-1].cells:
                return runs[-1].cells[distance]
            state = state._replace(runs=runs[:-1])
        address = self.indices.sum(place.base, distance)
        key = (self._name(state), place.buffer, address)
        return self.unknowns.term(key, self.label(place.buffer, address), Type(place.buffer.element))

    def _name(self, state: Writes) -> Hashable:
        """A key for memory after those writes. Where both functions get one key, `differences` compares them."""
        shape = (state.epoch, *((run.place, frozenset(run.cells)) for run in state.runs))
        alike = self._names.setdefault(shape, [])
        if state not in alike:
            alike.append(state)
        self.seen[name := (shape, alike.index(state))] = state
        return name


def differences(old: Memory, new: Memory) -> Iterator[tuple[str, Value, Term]]:
    """What must refine, for the new memory to refine the old: each cell's label, and its two values."""
    pairs, done = [(old.state, new.state)], set[Hashable]()
    while pairs:
        was, now = pairs.pop()
        if [run.place for run in was.runs] != [run.place for run in now.runs]:
            raise Undecided(_why(was, now))
        for count, (first, second) in enumerate(zip(was.runs, now.runs), 1):
            place, before, after = first.place, was._replace(runs=was.runs[:count]), now._replace(runs=now.runs[:count])
            for distance in first.cells | second.cells:
                value = Value(old._read(before, place, distance), Type(place.buffer.element))
                yield f"what it writes to {place.buffer.label}", value, new._read(after, place, distance)
        shared = [name for name in old.seen if name in new.seen and name not in done]
        done.update(shared)
        pairs += [(old.seen[name], new.seen[name]) for name in shared]


def _why(was: Writes, now: Writes) -> str:
    before, after = ({run.place.buffer.label for run in state.runs} for state in (was, now))
    if before != after:
        return f"only one of them writes to {min(before ^ after)} there"
    return f"their writes to {', '.join(sorted(before))} are in another order, or at addresses not known to be the same"
