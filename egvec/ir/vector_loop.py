"""A loop that is to run before an old one, and to do several of its rounds in each trip.

    entry ─▶ enough rounds, and no overlap? ─▶ vector loop ─▶ no round left? ─▶ exit
                      └─▶ the old loop ◀───────────────────────────┘

All its values are terms, in which input n is `sources[n]`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from egvec.ir.kernel import Block, Name
from egvec.ir.loops import Loop
from egvec.ir.program import Value
from egvec.ir.terms import Term, variable, walk
from egvec.ir.types import I64, Type


class Pointer(NamedTuple):
    root: Name  # From before the loop, or the same in all its rounds.
    offset: Term  # In bytes.


class Bytes(NamedTuple):
    """A value in memory."""

    base: Pointer
    offset: int
    type: Type
    has_gaps: bool = False  # Whether the old loop may not have loaded all of it.


class AddressOf(NamedTuple):
    """A pointer from before the loop, as a number."""

    pointer: Name


class Own(NamedTuple):
    """A value that the vector loop makes: the number of its trip, one that it carries, or a result of its body."""

    kind: Literal["trip", "carried", "result"]
    number: int
    type: Type


Source = Name | AddressOf | Bytes | Own
TRIP = Own("trip", 0, Type(I64))


def type_of_source(source: Source) -> Type:
    type = Type(I64) if isinstance(source, AddressOf) else source.type
    assert type
    return type


class Sources(list[Source]):
    def __init__(self) -> None:
        super().__init__()
        self._terms: dict[Source, Term] = {}

    def term(self, source: Source) -> Term:
        if source not in self._terms:
            self._terms[source] = variable(len(self), type_of_source(source).bits)
            self.append(source)
        return self._terms[source]

    def read_by(self, *terms: Term) -> list[Name | Bytes | Own]:
        """A pointer that is read as a number is given as itself."""
        read = (self[term.data] for term in walk(terms) if term.kind == "input")
        return [each.pointer if isinstance(each, AddressOf) else each for each in read]


class Roles(NamedTuple):
    """What a loop tells of the program of its trip."""

    steady: frozenset[int] = frozenset()  # The inputs that are the same in each trip.
    carried: frozenset[int] = frozenset()  # Those that come from the last one.
    totals: frozenset[int] = frozenset()  # The outputs that may be a register whose lanes have their sum.


class Carried(NamedTuple):
    first: Value
    following: Term


@dataclass
class VectorLoop:
    loop: Loop
    latch: Block  # The old loop's last block.
    rounds: int  # In a trip.
    sources: Sources
    trips: Term  # That the old loop has rounds for.
    is_safe: Term  # Whether its indices are linear, and what a trip writes is apart from all else that it touches.
    is_done: Term  # Whether the last trip has done the last round.
    steady: frozenset[Pointer]  # Each trip would load the same bytes from these, so they are loaded before the first.
    carried: list[Carried]
    stores: list[Bytes]  # Where the first results of the body go.
    last_stores: dict[Bytes, Value]  # Each trip would overwrite these, so they are stored after the last.
    resumed: dict[Name, Value | Pointer]  # What the old loop carries into the round after a trip.
    live: dict[Name, Value | Pointer]  # What the code after the loop reads of it.
