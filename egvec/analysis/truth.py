"""The values of a function of a few bits, for each value of those bits. Like lanes share theirs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from egvec.ir.numbers import fold
from egvec.ir.terms import Op
from egvec.ir.types import ones
from egvec.ir.wires import Wires

MOST_BITS = 8
Columns = Sequence[Sequence[int]]  # The values of each operand.


class Values:
    """Equal ones are one object, so that they are quick to compare."""

    def __init__(self, entries: tuple[int, ...]) -> None:
        self.entries, self.bounds = entries, (min(entries), max(entries))


values_of = lru_cache(maxsize=1 << 14)(Values)


class Table(NamedTuple):
    bits: Wires  # Those that the value depends on, in order. The first is the lowest of the index.
    values: Values


def of_wires(wires: Wires, is_signed: bool = False) -> Table | None:
    """Of the number that some bits and constants make."""
    if len(bits := tuple(sorted({wire & ~1 for wire in wires if wire > 1}))) > MOST_BITS:
        return None
    numbered = tuple([wire if wire < 2 else 2 * bits.index(wire & ~1) + 2 | wire & 1 for wire in wires])
    return Table(bits, _of_numbered(numbered, is_signed, len(bits)))


@lru_cache(maxsize=1 << 10)
def _of_numbered(wires: Wires, is_signed: bool, count: int) -> Values:
    def value(index: int) -> int:
        number = sum(((index << 1 >> (wire >> 1) ^ wire) & 1) << place for place, wire in enumerate(wires))
        return number - (number >> len(wires) - 1 << len(wires)) * is_signed

    return values_of(tuple(map(value, range(1 << count))))


def combined(
    function: Callable[..., Sequence[int] | None], key: Hashable, operands: Sequence[Table | None]
) -> Table | None:
    """`function` is given the key and the operands' columns. Its answers are remembered."""
    known = [each for each in operands if each]
    if len(known) < len(operands) or len(bits := sorted({bit for each in known for bit in each.bits})) > MOST_BITS:
        return None
    placed = tuple([(each.values, tuple([bits.index(bit) for bit in each.bits])) for each in known])
    found = _combined(function, key, placed, len(bits))
    return found and Table(tuple([bits[place] for place in found[1]]), found[0])


@lru_cache(maxsize=1 << 12)
def _combined(
    function: Callable[..., Sequence[int] | None],
    key: Hashable,
    operands: tuple[tuple[Values, tuple[int, ...]], ...],
    count: int,
) -> tuple[Values, list[int]] | None:
    """With the bits that it depends on."""
    if not (
        entries := function(
            key, [[values.entries[at] for at in _indices(places, count)] for values, places in operands]
        )
    ):
        return None
    live = [bit for bit in range(count) if any(entry != entries[at ^ 1 << bit] for at, entry in enumerate(entries))]
    kept = dict(zip(_indices(tuple(live), count), entries))
    return values_of(tuple(kept[at] for at in range(len(kept)))), live


@lru_cache(maxsize=1 << 8)
def _indices(places: tuple[int, ...], count: int) -> list[int]:
    return [sum((index >> place & 1) << bit for bit, place in enumerate(places)) for index in range(1 << count)]


def of_op(op: Op, columns: Columns) -> list[int] | None:
    """None where it may give poison, or bits that are not specified."""
    return fold(
        op, [[value & ones(element.width) for value in column] for column, element in zip(columns, op.operands)]
    )
