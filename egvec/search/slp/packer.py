"""The search: the cheapest registers that hold some scalars, as lanes of a given width.

Each tactic offers ways to make them from other lanes, for which it asks the packer in turn. Answers are remembered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from egvec.ir.types import ones
from egvec.search.slp.fields import Placer
from egvec.search.slp.moves import Byte, Mover
from egvec.search.slp.registers import GivenUp, Register, Registers, Vector, cheapest
from egvec.search.slp.scalars import Scalar, fits

T = TypeVar("T")
Lanes = tuple[Scalar | None, ...]  # None where any value will do.
# The last argument has the bits of a lane that are wanted. The others may come out as anything.
Tactic = Callable[["Packer", Lanes, int, int], Iterable[Vector | None]]
WIDTHS = (8, 16, 32, 64)
_THOROUGH_WORK, _MOST_WORK = 300_000, 900_000  # Past the first, the first tactic that has an answer is taken.


class Packer:
    def __init__(self, registers: Registers, at_width: Sequence[Tactic], by_others: Sequence[Tactic]) -> None:
        """The tactics `at_width` do the last op on the very lanes. The others move them or change their width."""
        self.registers, self.mover = registers, Mover(registers)
        self.placer, self._lanes, self.depth = Placer(self.mover), 0, 0
        self._at_width, self._by_others = at_width, by_others
        self._known: dict[tuple[bool, Lanes, int, int], Vector | None] = {}

    @property
    def work(self) -> int:
        """The lanes that have been asked for, and the bytes that have been moved."""
        return self._lanes + self.mover.work

    def count(self, width: int) -> int:
        """The lanes of a register."""
        return self.registers.bits // width

    def vector(self, lanes: Iterable[Scalar | None], width: int, wanted: int | None = None) -> Vector | None:
        return self._answer(True, lanes, width, wanted)

    def at_width(self, lanes: Iterable[Scalar | None], width: int, wanted: int | None = None) -> Vector | None:
        return self._answer(False, lanes, width, wanted)

    def _answer(self, is_free: bool, given: Iterable[Scalar | None], width: int, wanted: int | None) -> Vector | None:
        lanes, wanted = self.padded(given, width), ones(width) & (-1 if wanted is None else wanted)
        if (key := (is_free, lanes, width, wanted)) not in self._known:
            self._known[key] = None  # A tactic that leads back here finds nothing.
            self._lanes, self.depth = self._lanes + len(lanes), self.depth + 1
            if self.work > _MOST_WORK:
                raise GivenUp
            options = [self.at_width(lanes, width, wanted)] if is_free else []
            for tactic in (self._by_others if is_free else self._at_width) if any(lanes) or not is_free else ():
                if self.work < _THOROUGH_WORK or not any(options):
                    options += tactic(self, lanes, width, wanted)
            self._known[key], self.depth = cheapest(options), self.depth - 1
        return self._known[key]

    def padded(self, given: Iterable[Scalar | None], width: int) -> Lanes:
        lanes = tuple(given)
        return lanes + (None,) * (-len(lanes) % self.count(width))

    def by_register(self, lanes: Sequence[T], width: int) -> list[Sequence[T]]:
        return [lanes[first : first + self.count(width)] for first in range(0, len(lanes), self.count(width))]

    def constants(self, values: Sequence[int | None], width: int) -> Vector:
        """Where any will do, it is the value of the others, so that there are few constants."""
        usual = next((value for value in values if value is not None), 0)
        padded = [
            usual if value is None else value for value in (*values, *[None] * (-len(values) % self.count(width)))
        ]
        return tuple(self.registers.of_lanes(own, width) for own in self.by_register(padded, width))

    def bytes_of(self, vector: Vector, lane: int, width: int) -> list[tuple[Register, int]]:
        register, start = vector[lane // self.count(width)], lane % self.count(width) * width // 8
        return [(register, start + byte) for byte in range(width // 8)]

    def gathered(self, lanes: Sequence[Sequence[Byte | None] | None], width: int, wanted: int = -1) -> Vector:
        """From the bytes of each lane."""
        size = self.registers.size
        counts = [bool(wanted >> 8 * byte & 0xFF) for byte in range(width // 8)]
        flat = [own[byte] if own and is_wanted else None for own in lanes for byte, is_wanted in enumerate(counts)]
        flat += [None] * (-len(flat) % size)
        return tuple(self.mover.move(tuple(flat[first : first + size])) for first in range(0, len(flat), size))


def present(lanes: Lanes) -> list[Scalar]:
    return [lane for lane in lanes if lane]


def operands(lanes: Lanes, number: int) -> Lanes:
    return tuple([lane and lane.args[number] for lane in lanes])


def mapped(function: Callable[[Scalar], Scalar], lanes: Lanes) -> Lanes:
    return tuple([lane and function(lane) for lane in lanes])


def bounds_of(lanes: Iterable[Scalar | None]) -> tuple[int, int]:
    known = [lane for lane in lanes if lane]
    return min([lane.low for lane in known], default=0), max([lane.high for lane in known], default=0)


def signedness(lanes: Iterable[Scalar | None], width: int, first: bool = False) -> bool | None:
    """Whether lanes of that width hold them as signed numbers or as unsigned ones. None if they do not hold them."""
    bounds = bounds_of(lanes)
    return next((is_signed for is_signed in (first, not first) if fits(bounds, width, is_signed)), None)


def low_bits(wanted: int) -> int:
    """All that those bits of a sum or a product depend on."""
    return ones(wanted.bit_length())
