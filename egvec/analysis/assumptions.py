"""Assumptions about values, as `--assume` spells them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from egvec.analysis.ranges import Known
from egvec.errors import InputError

INPUT = "input"  # Stands for all the ranges that `util.assume.int` declares.
_NUMBER = r"[-+]?(?:0[xX][\da-fA-F]{1,16}|\d{1,20})"
_PLACE = re.compile(r"(?:@(?P<function>.+):)?%?(?P<name>[\w$.-]+(?:#\d{1,9})?)(?:@(?P<line>\d{1,9}))?")
DECLARATION = "util.assume.int"  # The op in which IREE states ranges.


class Range(NamedTuple):
    """Each lane is a multiple of `step`, a power of two, from `low` to `high`. It is signed if `low` is negative."""

    low: int
    high: int
    step: int = 1
    zeros: int = 0  # Other bits that are never set.

    def __str__(self) -> str:
        words = f"in {self.low}..{self.high}" + f" and a multiple of {self.step}" * (self.step > 1)
        return words + f" with no bit of {self.zeros:#x}" * bool(self.zeros)

    def known(self, width: int) -> Known:
        return Known.of_interval(width, self.low, self.high).meet(Known.of_bits(width, self.step - 1 | self.zeros))

    def fits(self, width: int) -> bool:
        half = 1 << width - 1
        return -half <= self.low and self.high < (half if self.low < 0 else 2 * half)


class Order(NamedTuple):
    """Lane n of the original is stored at `positions[n]`. The order repeats over a value that has more lanes."""

    positions: tuple[int, ...]
    width: int | None = None  # Of a lane, where that is not the value's own.

    def __str__(self) -> str:
        return "order:" + f"i{self.width}:" * bool(self.width) + _listed(self.positions)

    @property
    def stored(self) -> tuple[int, ...]:
        """The lane of the original that each position holds."""
        return tuple(sorted(range(len(self.positions)), key=self.positions.__getitem__))

    @property
    def words(self) -> str:
        count, lanes = len(self.positions), f"{self.width}-bit lanes" if self.width else "lanes"
        return (
            f"reordered, so that of each {count} {lanes}, lanes 0..{count - 1} are stored at positions "
            f"{_listed(self.positions)} (positions 0..{count - 1} hold lanes {_listed(self.stored)})"
        )


class Assumption(NamedTuple):
    text: str  # As the user gave it.
    name: str = ""  # Without its %.
    claim: Range | Order | None = None  # None for `input`.
    function: str | None = None
    line: int | None = None  # Tells apart the values of one name.

    def error(self, why: str) -> InputError:
        return InputError(f"--assume {self.text}: {why}")


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def parse_assumptions(texts: str | Iterable[str]) -> tuple[Assumption, ...]:
    return tuple(map(_assumption, dict.fromkeys([texts] if isinstance(texts, str) else texts)))


def _assumption(text: str) -> Assumption:
    bare, (place, _, claim) = Assumption(text), re.sub(r"\s*([=:,])\s*", r"\1", text.strip()).rpartition("=")
    if not place and claim == INPUT:
        return bare
    if not (found := _PLACE.fullmatch(place)):
        raise bare.error(f"this is none of NAME=LO:HI, NAME=order:0,4,... and {INPUT}")
    parsed = _order(bare, claim) if claim.startswith("order") else _range(bare, claim)
    return Assumption(text, found["name"], parsed, found["function"], int(found["line"]) if found["line"] else None)


def _range(assumption: Assumption, text: str) -> Range:
    if not (found := re.fullmatch(f"({_NUMBER}):({_NUMBER})", text)):
        raise assumption.error(f"'{text}' is not LO:HI, of two whole numbers")
    low, high = (int(number, 16 if "x" in number.lower() else 10) for number in found.groups())
    if low > high:
        raise assumption.error(f"the range is empty; did you mean {high}:{low}?")
    return Range(low, high)


def _order(assumption: Assumption, text: str) -> Order:
    if not (found := re.fullmatch(r"order:(?:i([1-9]\d?):)?(\d{1,9}(?:,\d{1,9})+)", text)):
        raise assumption.error(f"'{text}' is not an order such as order:0,2,1,3 or order:i4:0,4,1,5,2,6,3,7")
    positions = tuple(map(int, found[2].split(",")))
    if missing := set(range(len(positions))) - set(positions):
        raise assumption.error(f"an order holds each of 0..{len(positions) - 1} once, and this lacks {min(missing)}")
    return Order(positions, int(found[1]) if found[1] else None)
