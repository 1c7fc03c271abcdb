"""Terms taken apart into lanes. Data movement, masks, constant shifts and extensions become mere wiring."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from egvec.ir.definition import Role
from egvec.ir.numbers import Array
from egvec.ir.ops import definition
from egvec.ir.terms import Op, Term, walk
from egvec.ir.types import WORD, ones
from egvec.ir.wires import Wires, constant_wires, renumbered, track

_SPAN = 128  # Wire numbers for each cell: 64 bits, plain and inverted. Cell 0 stands for the constants.


class Cell(NamedTuple):
    """One lane of an op that is more than wiring, or, without an op, up to a word of an input."""

    op: Op | None
    operands: tuple[Wires, ...]
    width: int
    role: Role = "value"


def cell_for(op: Op, operands: tuple[Wires, ...], role: Role = "value") -> Cell:
    if definition(op).commutative:
        operands = tuple(sorted(operands, key=lambda wires: (max(wires), wires), reverse=True))
    return Cell(op, operands, op.result.width if role == "value" else 1, role)


def cell_of(wire: int) -> int:
    return wire // _SPAN


def bit_of(wire: int) -> int:
    return wire % _SPAN >> 1


def cells_of(wires: Iterable[int]) -> list[int]:
    return list(dict.fromkeys([wire // _SPAN for wire in wires if wire > 1]))


@lru_cache(maxsize=1 << 12)
def outputs_of(cell: int, width: int) -> Wires:
    return tuple(range(cell * _SPAN, cell * _SPAN + 2 * width, 2))


def filled(known: Wires, own: Wires) -> Wires:
    """The known wires, with `own` where nothing is known."""
    return own if max(known) < 0 else tuple([wire if wire >= 0 else mine for wire, mine in zip(known, own)])


def split(wires: Wires, width: int) -> list[Wires]:
    return [wires[low : low + width] for low in range(0, len(wires), width)]


def _continues(last: int, wire: int) -> bool:
    return wire < 2 if last < 2 else wire == last + 2 and bit_of(wire) > 0


def runs(wires: Wires) -> Iterator[Wires]:
    """The longest stretches that are constant, or consecutive bits of one cell."""
    if wires and wires[0] > 1 and wires == tuple(range(wires[0], min(wires[-1], wires[0] | _SPAN - 1) + 1, 2)):
        yield wires
        return
    start = 0
    for index in range(1, len(wires) + 1):
        if index == len(wires) or not _continues(wires[index - 1], wires[index]):
            yield wires[start:index]
            start = index


def read(wires: Wires, values: dict[int, Array], count: int) -> Array:
    """The number on the wires, given an array of `count` values for each cell."""
    result, low = np.zeros(count, np.uint64), 0
    for run, repeats in groupby(runs(wires)):  # A sign extension repeats a run of one bit.
        if run[0] < 2:
            field = np.uint64(sum(bit << index for index, bit in enumerate(run)))
        else:
            whole = values[cell_of(run[0])]
            field = (~whole if run[0] & 1 else whole) >> np.uint64(bit_of(run[0])) & np.uint64((1 << len(run)) - 1)
        size = len(run) * len(list(repeats))
        result |= field * np.uint64(ones(size) // ones(len(run)) << low)
        low += size
    return result


def _joined(parts: list[Wires]) -> Wires:
    return parts[0] if len(parts) == 1 else tuple(chain.from_iterable(parts))


@lru_cache(maxsize=1 << 13)  # The forms of one island have many cells in common.
def _tracked(cell: Cell) -> Wires:
    assert cell.op
    pattern, names = renumbered(cell.operands)
    known = track(cell.op, pattern, cell.role)
    return known if max(known) < 2 else tuple([w if w < 2 else names[w >> 1] << 1 | w & 1 for w in known])


class Circuit:
    def __init__(self) -> None:
        self.cells = [Cell(None, (), 0)]
        self.wires: dict[Term, Wires] = {}
        self._applied: dict[Cell, Wires] = {}

    def add(self, cell: Cell) -> Wires:
        self.cells.append(cell)
        return outputs_of(len(self.cells) - 1, cell.width)

    def free(self, bits: int) -> Wires:
        """New wires about which nothing is known."""
        return tuple(wire for low in range(0, bits, WORD) for wire in self.add(Cell(None, (), min(WORD, bits - low))))

    def apply(self, op: Op, *operands: Wires, role: Role = "value") -> Wires:
        cell = self.cell_for(op, operands, role)
        if (known := self._applied.get(cell)) is None:
            known = self.known(cell)
            if min(known) < 0:
                known = self.intern(cell, known)
            self._applied[cell] = known
        return known

    def cell_for(self, op: Op, operands: tuple[Wires, ...], role: Role) -> Cell:
        return cell_for(op, operands, role)

    def known(self, cell: Cell) -> Wires:
        """The result, as far as it is wiring."""
        return _tracked(cell)

    def intern(self, cell: Cell, known: Wires) -> Wires:
        """Wires for the result of a cell that has not been seen before, and is only partly known."""
        return filled(known, self.add(cell))

    def lanes(self, term: Term) -> list[tuple[Wires, ...]]:
        """The operands of each lane of a lanewise term."""
        operands = zip(term.args, term.data.operands)
        return list(zip(*(split(self.wires[arg], element.width) for arg, element in operands)))

    def expand(self, roots: Sequence[Term]) -> list[Wires]:
        """The wires of the roots, whose ops each have a meaning of their own."""
        for term in walk(roots, stop=self.wires.__contains__):
            if term not in self.wires:
                self.wires[term] = self._expand(term)
        return [self.wires[root] for root in roots]

    def _expand(self, term: Term) -> Wires:
        match term.kind:
            case "const" | "poison":
                return constant_wires(term.data or 0, term.bits)
            case "concat":
                return _joined([self.wires[arg] for arg in term.args])
            case "gather":
                source = self.wires[term.args[0]]
                return _joined([source[start : start + length] for start, length in term.data.runs])
            case "lanewise" if term.data.name == "bitcast":
                return self.wires[term.args[0]]
            case "lanewise":
                return _joined([self.apply(term.data, *operands) for operands in self.lanes(term)])
        return self.free(term.bits)

    def cone(self, wires: Iterable[int], stop: set[int] | frozenset[int] = frozenset()) -> list[int]:
        """The cells that the wires depend on, each after those it reads. It does not look under `stop`."""
        found: set[int] = set()
        pending = cells_of(wires)
        while pending:
            cell = pending.pop()
            if cell not in found:
                found.add(cell)
                if cell not in stop:
                    pending += cells_of(chain.from_iterable(self.cells[cell].operands))
        return sorted(found)
