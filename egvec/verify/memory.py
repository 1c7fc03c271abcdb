"""Memory: blocks of elements, views of them, and what has been written.

Any two blocks that come from outside may overlap. So their writes are kept in order, as runs, each of which goes to
one block at constant distances from one address. A read sees through the last runs for as long as they are at its own
block and address. What lies under those is an unknown, which both functions share if they have written the same.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from egvec.analysis.polynomials import Polynomials
from egvec.ir import scalars
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, const, lanewise
from egvec.ir.types import Element, Type
from egvec.verify.unknowns import Unknowns


@dataclass(frozen=True)
class Block:
    key: Hashable
    element: Element
    label: str = field(compare=False)
    is_private: bool = False  # The function has allocated it, and nothing else ever sees it.
    size: int | None = field(default=None, compare=False)  # In elements, where it is known.
    is_checked: bool = field(default=False, compare=False)  # By the hardware, so that no access is undefined.
    table: tuple[Term, ...] = ()  # The elements of a constant.


class View(NamedTuple):
    """What a memref is. Its offset and strides are in elements."""

    block: Block
    offset: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]


class Place(NamedTuple):
    block: Block
    base: Term


class Run(NamedTuple):
    place: Place
    cells: dict[int, Term]  # By their distance from the base.


class State(NamedTuple):
    """The writes to shared memory since `epoch`, which is the last point at which both functions had the same."""

    epoch: Hashable
    runs: tuple[Run, ...] = ()


class Unlike(Exception):
    """Two states that cannot be compared cell by cell. The argument says why."""


class Memory:
    """That of one function. With `is_apart`, blocks do not overlap and all addresses are constants."""

    def __init__(
        self,
        unknowns: Unknowns,
        indices: Polynomials,
        label: Callable[[Block, Term], str] = lambda block, _: f"{block.label}[...]",
        is_apart: bool = False,
    ) -> None:
        self.unknowns, self.indices, self.label, self.is_apart = unknowns, indices, label, is_apart
        self.state = State(None)
        self.seen: dict[Hashable, State] = {}  # The states that have been read under, by their names.
        self.own: dict[Block, dict[Term, Term]] = {}  # Of blocks that nothing overlaps: by address, the latest last.
        self._names: dict[Hashable, list[State]] = {}

    def restart(self, epoch: Hashable) -> None:
        self.state, self.seen, self._names = State(epoch), {}, {}

    def read(self, block: Block, address: Term) -> Term:
        if block.table:
            value = block.table[0]
            for number, entry in enumerate(block.table[1:], 1):
                value = scalars.select(
                    scalars.compare("eq", address, self.indices.constant(number)), entry, value, block.element
                )
            return value
        if block.is_private or self.is_apart:
            return self._read_own(block, address)
        base, distance = self.indices.split(address)
        return self._read(self.state, Place(block, base), distance)

    def write(self, block: Block, address: Term, value: Term, guard: Term) -> None:
        if guard is scalars.FALSE:
            return
        old = self.read(block, address) if guard is not scalars.TRUE or self._is_plain(block, address) else None
        value = scalars.select(guard, value, old or value, block.element)
        if value is old:
            return
        if block.is_private or self.is_apart:
            cells = self.own.setdefault(block, {})
            cells.pop(address, None)
            cells[address] = value
            return
        (base, distance), runs = self.indices.split(address), self.state.runs
        place = Place(block, base)
        earlier, cells_before = (runs[:-1], runs[-1].cells) if runs and runs[-1].place == place else (runs, {})
        self.state = self.state._replace(runs=(*earlier, Run(place, cells_before | {distance: value})))

    def _is_plain(self, block: Block, address: Term) -> bool:
        """Whether reading it costs nothing, so that writing back what was read can be seen to be no write."""
        place = Place(block, self.indices.split(address)[0])
        return not (block.is_private or self.is_apart) and all(run.place == place for run in self.state.runs)

    def _read_own(self, block: Block, address: Term) -> Term:
        cells, (base, _) = self.own.get(block, {}), self.indices.split(address)
        doubts = []
        for other in () if self.is_apart else reversed(cells):
            if other is address:
                break
            if self.indices.split(other)[0] is not base:
                doubts.append(other)
        value = cells.get(address) or self._initial(block, address)
        for other in reversed(doubts):
            value = scalars.select(scalars.compare("eq", address, other), cells[other], value, block.element)
        return value

    def _initial(self, block: Block, address: Term) -> Term:
        element = block.element
        if block.is_private and self.is_apart:  # Any number. No counterexample may depend on which.
            return lanewise(Op("other", (element,), element, ("uninitialized", "")), const(0, element.width))
        return self.unknowns.term((block, address), self.label(block, address), Type(element))

    def _read(self, state: State, place: Place, distance: int) -> Term:
        runs = state.runs
        if runs and runs[-1].place == place:
            if distance in runs[-1].cells:
                return runs[-1].cells[distance]
            state = state._replace(runs=runs[:-1])
        address = self.indices.sum(place.base, distance)
        key = (self._name(state), place.block, address)
        return self.unknowns.term(key, self.label(place.block, address), Type(place.block.element))

    def _name(self, state: State) -> Hashable:
        """States of the two functions that get one name must be shown to be equal."""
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
            raise Unlike(_why(was, now))
        for count, (first, second) in enumerate(zip(was.runs, now.runs), 1):
            place, before, after = first.place, was._replace(runs=was.runs[:count]), now._replace(runs=now.runs[:count])
            for distance in first.cells | second.cells:
                value = Value(old._read(before, place, distance), Type(place.block.element))
                yield f"what it writes to {place.block.label}", value, new._read(after, place, distance)
        shared = [name for name in old.seen if name in new.seen and name not in done]
        done.update(shared)
        pairs += [(old.seen[name], new.seen[name]) for name in shared]


def _why(was: State, now: State) -> str:
    before, after = ({run.place.block.label for run in state.runs} for state in (was, now))
    if before != after:
        return f"only one of them writes to {min(before ^ after)} there"
    return f"their writes to {', '.join(sorted(before))} are in another order, or at addresses not known to be the same"
