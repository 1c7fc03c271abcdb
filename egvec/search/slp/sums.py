"""The tactic for lanes that are sums: their like terms make columns, and the columns are added."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TypeVar

from egvec.ir.types import ones
from egvec.search.slp import scalars
from egvec.search.slp.lanewise import are_unlike, kind_of
from egvec.search.slp.packer import Lanes, Packer, low_bits, mapped, present
from egvec.search.slp.products import multiplied
from egvec.search.slp.registers import Register, Vector
from egvec.search.slp.scalars import Scalar, addends, constant
from egvec.search.slp.wiring import is_wiring

T = TypeVar("T")
_MOST_COLUMNS = 9  # A longer sum is a reduction.
Term = tuple[int, Scalar]


class Total:
    """Vectors that are to be added or taken off."""

    def __init__(self, packer: Packer, width: int, plus: Vector = (), minus: Vector = ()) -> None:
        self.packer, self.width, self.plus, self.minus = packer, width, plus, minus

    def _joined(self, name: str, a: Vector, b: Vector) -> Vector:
        pairs = zip(a, b, strict=True) if a and b else ()
        return tuple(self.packer.registers.plain(name, self.width, *pair) for pair in pairs) or a or b

    def add(self, vector: Vector, is_negative: bool = False) -> "Total":
        return self.replaced(self._joined("addi", self.side(is_negative), vector), is_negative)

    def side(self, is_negative: bool) -> Vector:
        return self.minus if is_negative else self.plus

    def replaced(self, side: Vector, is_negative: bool) -> "Total":
        return Total(self.packer, self.width, *((self.plus, side) if is_negative else (side, self.minus)))

    def with_constants(self, values: Sequence[int | None]) -> "Total":
        is_needed = any(value and value & ones(self.width) for value in values)
        return self.add(self.packer.constants(values, self.width)) if is_needed else self

    def with_columns(self, vector: Vector, count: int) -> "Total":
        return reduce(Total.add, columns_of(vector, count), self)

    @property
    def negated(self) -> "Total":
        return Total(self.packer, self.width, self.minus, self.plus)

    @property
    def vector(self) -> Vector:
        zeros = (self.packer.registers.constant(0),) * len(self.minus)
        return self._joined("subi", self.plus or zeros, self.minus)


def in_columns(packer: Packer, rows: Sequence[Sequence[T]], width: int, group: int = 1) -> tuple[list[T | None], int]:
    """All columns as one vector, so that they can share work. A register's columns follow one another in it.

    Each lane of a column is `group` narrow ones. Gives their items, and the number of columns.
    """
    count, flat = -(-max(map(len, rows)) // group), list[T | None]()
    for own in packer.by_register([*rows, *[()] * (-len(rows) % packer.count(width))], width):
        padded = [[*row, *[None] * (count * group - len(row))] for row in own]
        flat += [
            item for first in range(0, count * group, group) for row in padded for item in row[first : first + group]
        ]
    return flat, count


def columns_of(vector: tuple[T, ...], count: int) -> list[tuple[T, ...]]:
    return [vector[column::count] for column in range(count)]


def sums(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    known = present(lanes)
    if (
        is_wiring(lanes)
        or kind_of(lanes) not in ("sum", "")
        or max(len(addends(lane)[0]) for lane in known) > _MOST_COLUMNS
    ):
        return
    if are_unlike(lanes) and all(lane.kind != "sum" for lane in known):
        return  # This would compute each kind in all lanes. They are better parted.
    yield added(packer, lanes, width, wanted)
    if all(map(_adds_to_a_rounding, known)):
        yield packer.at_width(mapped(_under_its_shift, lanes), width, wanted)


def _adds_to_a_rounding(x: Scalar) -> bool:
    is_shift = x.kind == "sum" and x.data[0] == (1,) and x.args[0].kind == "shift"
    return is_shift and bool(addends(x.args[0].args[0])[1])


def _under_its_shift(x: Scalar) -> Scalar:
    """`((y + 4) >> 3) + 1` is `(y + 12) >> 3`."""
    [shifted] = x.args
    return scalars.shift(scalars.plus(shifted.args[0], x.data[1] << shifted.data), shifted.data)


def added(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Vector | None:
    classes = defaultdict[object, list[list[Term]]](lambda: [[] for _ in lanes])
    for at, lane in enumerate(lanes):
        for factor, x in addends(lane)[0] if lane else ():
            if x.kind == "field" and abs(factor).bit_count() == 1:  # It can be put in place at once.
                factor, x = factor // abs(factor), scalars.linear([(abs(factor), x)])
                classes["field", factor, x.width > width // 2 and x.low < 0][at].append((factor, x))
            else:
                classes[x.shape][at].append((factor, x))
    total = Total(packer, width).with_constants([lane and addends(lane)[1] for lane in lanes])
    for rows in classes.values():
        flat, count = in_columns(packer, rows, width)
        counts, _ = in_columns(packer, [[True] * count if lane else [] for lane in lanes], width)
        terms = [term or ((0, None) if counted else None) for term, counted in zip(flat, counts)]
        if not (scaled := _scaled(packer, terms, width, low_bits(wanted), count)):
            return None
        for column, is_negative in scaled:
            total = total.add(column, is_negative)
    return total.vector or packer.constants([0] * len(lanes), width)


def _scaled(
    packer: Packer, terms: Sequence[tuple[int, Scalar | None] | None], width: int, wanted: int, count: int
) -> list[tuple[Vector, bool]] | None:
    """Each column times its factors, and whether it is to be taken off."""
    values = tuple(term and term[1] for term in terms)
    if is_wiring(values):  # A move can bring zeros.
        terms = [term and (term if term[0] else (1, constant(0))) for term in terms]
        values = tuple(term and term[1] for term in terms)
    factors = [term and term[0] for term in terms]
    if width == 64 and any(factor and abs(factor).bit_count() > 1 for factor in factors):
        found = multiplied(
            packer, values, tuple(None if factor is None else constant(factor) for factor in factors), width, wanted
        )
        return [(column, False) for column in columns_of(found, count)] if found else None
    if not (found := packer.vector(values, width, wanted)):
        return None
    columns, by_register = [], tuple(packer.by_register(factors, width))
    for column, own in zip(columns_of(found, count), columns_of(by_register, count)):
        is_negative = all(factor <= 0 for each in own for factor in each if factor is not None)
        sizes = [[factor and -factor for factor in each] for each in own] if is_negative else own
        columns.append((tuple(_times(packer, x, each, width) for x, each in zip(column, sizes)), is_negative))
    return columns


def _times(packer: Packer, x: Register, factors: Sequence[int | None], width: int) -> Register:
    registers, distinct = packer.registers, set(factors) - {None}
    if distinct <= {1}:
        return x
    if distinct <= {0, 1}:
        return registers.logic("andi", x, packer.constants([factor and -1 for factor in factors], width)[0])
    if len(distinct) == 1 and (only := max(filter(None, distinct))) > 0 and only.bit_count() == 1 and only < 1 << width:
        return registers.shifted("shli", width, x, [only.bit_length() - 1] * len(factors))
    return registers.plain("muli", width, x, *packer.constants(factors, width))
