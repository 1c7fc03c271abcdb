"""Traces each bit of an island's results back to its inputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, islice
from operator import or_

from egvec.ir.bits import Bits
from egvec.ir.circuit import Cell, Circuit, bit_of, cell_of, split
from egvec.ir.ops import crosses_threads, definition, expanded
from egvec.ir.program import Program
from egvec.ir.terms import variable, walk
from egvec.ir.types import Element, Type
from egvec.ir.wires import Wires, constant_value
from egvec.target.model import Target
from egvec.tools.explore.function_cost import FunctionCost
from egvec.tools.explore.records import BitRun, FunctionBits, IslandBits, Row, Stretch

_ISLANDS, _RESULTS, _LANES = 4, 4, 64  # Of a function, of an island, and of all those results.
_MAX_BITS = 1 << 18  # In all the values of an island.


def bits_of(form: FunctionCost, target: Target) -> FunctionBits:
    """Traces the bits of the islands that have the most ops, in the order of the source."""
    islands = [island for island in form.survey(target.warp_size).islands if island.inputs]
    by_size = sorted(islands, key=lambda island: -len(island.ops))
    largest = list(islice((island for island in by_size if _is_small(island.program)), _ISLANDS))
    found = FunctionBits(left_out=len(islands) - len(largest))
    names = (
        {each.value: f"%{each.name}" for each in form.function.named(form.survey(target.warp_size).kernel)}
        if largest
        else {}
    )
    for island in sorted(largest, key=islands.index):
        program, line = island.program, island.ops[0].line
        inputs = [_row(names.get(x, f"input {n}"), program.inputs[n]) for n, x in enumerate(island.inputs)]
        results = [_row(names.get(x, f"result {n}"), program.outputs[n].type) for n, x in enumerate(island.outputs)]
        exchanges = any(map(crosses_threads, walk(program.roots)))
        found.islands.append(IslandBits(line, inputs, results, runs_of(program), exchanges))
    return found


def _is_small(program: Program) -> bool:
    return sum(term.bits for term in walk(expanded(program.roots))) <= _MAX_BITS


def _row(name: str, type: Type) -> Row:
    return Row(name, str(type), type.lanes, type.element.width)


def runs_of(program: Program) -> list[BitRun]:
    outputs, trace, runs = program.outputs[:_RESULTS], _Trace(program.inputs), list[BitRun]()
    counts = [type.lanes for _, type in outputs]
    room = _LANES if sum(counts) <= _LANES else _LANES // 2  # A sample can be smaller, and so clearer.
    lanes = max(most for most in range(room + 1) if sum(min(most, count) for count in counts) <= room)
    for result, wires in enumerate(trace.circuit.expand(expanded([output.term for output in outputs]))):
        width = outputs[result].type.element.width
        for lane, own in enumerate(split(wires[: lanes * width], width)):
            parts = list(trace.parts(own))
            lows = accumulate(map(len, parts), initial=lane * width)
            runs += [trace.run(result, low, part) for low, part in zip(lows, parts)]
    return runs


class _Reach(Bits):
    """An op's meaning, run on these, gives the set of input bits that each bit of its result may depend on."""

    def __init__(self, sets: Iterable[int]) -> None:
        self.sets = list(sets)
        self.width = len(self.sets)

    def constant(self, value: int, width: int) -> _Reach:
        return _Reach([0] * width)

    def binary(self, name: str, other: _Reach) -> _Reach:
        columns = map(or_, self.sets, other.sets)
        if name in ("and", "or", "xor"):
            return _Reach(columns)
        if name in ("add", "sub", "mul"):  # A carry only goes up.
            return _Reach(accumulate(columns, or_))
        return self.unspecified(name, 1 if name in ("eq", "ult") else self.width, other)

    def field(self, low: int, width: int) -> _Reach:
        return _Reach(self.sets[low : low + width])

    def above(self, low: _Reach) -> _Reach:
        return _Reach(low.sets + self.sets)

    def sext(self, width: int) -> _Reach:
        return _Reach(self.sets + self.sets[-1:] * (width - self.width))

    def choose(self, then: _Reach, otherwise: _Reach) -> _Reach:
        return _Reach(self.sets[0] | a | b for a, b in zip(then.sets, otherwise.sets))

    def arithmetic(self, name: str, element: Element, *others: _Reach) -> _Reach:
        return self.unspecified(name, self.width, *others)

    def unspecified(self, tag: str, width: int, *others: _Reach) -> _Reach:
        return _Reach([reduce(or_, (own for bits in (self, *others) for own in bits.sets))] * width)


class _Trace:
    """A set of input bits is a number, in which the inputs lie end to end."""

    def __init__(self, inputs: Sequence[Type]) -> None:
        self.circuit = Circuit()
        free = self.circuit.expand([variable(number, type.bits) for number, type in enumerate(inputs)])
        self.widths = [type.element.width for type in inputs]
        self.bits = [(number, bit) for number, type in enumerate(inputs) for bit in range(type.bits)]
        self.places = {wire: place for place, wire in enumerate(wire for wires in free for wire in wires)}
        self.reach: dict[int, list[int]] = {}  # For each computed cell, the set that each of its bits depends on.

    def parts(self, lane: Wires) -> Iterator[Wires]:
        """The wires of each run."""
        start = 0
        for end in range(1, len(lane) + 1):
            if end == len(lane) or not self._continues(lane[start:end], lane[end]):
                yield lane[start:end]
                start = end

    def _continues(self, run: Wires, wire: int) -> bool:
        last, place = run[-1], self.places.get(wire & ~1)
        if min(last, wire) < 2:
            return max(last, wire) < 2
        if place is None or last & ~1 not in self.places:
            return cell_of(last) == cell_of(wire)
        if len(run) > 1 and run[0] == last:
            return wire == last
        if wire == last:
            return len(run) == 1
        number, bit = self.bits[place]
        return place == self.places[last & ~1] + 1 and wire & 1 == last & 1 and bit % self.widths[number] > 0

    def run(self, result: int, low: int, wires: Wires) -> BitRun:
        if wires[0] < 2:
            return BitRun(result, low, len(wires), "constant", value=constant_value(wires))
        for number in self.circuit.cone(wires, stop=set(self.reach)):
            if number not in self.reach and self.circuit.cells[number].op:
                self.reach[number] = self._reach(self.circuit.cells[number])
        sources = self._stretches(self._depends(wires))
        if op := self.circuit.cells[cell_of(wires[0])].op:
            return BitRun(
                result, low, len(wires), "computed", sources, op=op.params[0] if op.name == "other" else op.name
            )
        return BitRun(result, low, len(wires), "inverse" if wires[0] & 1 else "copy", sources)

    def _depends(self, wires: Iterable[int]) -> int:
        def of(wire: int) -> int:
            return 1 << self.places[wire & ~1] if wire & ~1 in self.places else self.reach[cell_of(wire)][bit_of(wire)]

        return reduce(or_, (of(wire) for wire in wires if wire > 1), 0)

    def _reach(self, cell: Cell) -> list[int]:
        assert cell.op
        row = definition(cell.op)
        operands = [_Reach([self._depends([wire]) for wire in operand]) for operand in cell.operands]
        if row.on_floats or not row.value:  # Rounding mixes all the bits.
            return operands[0].unspecified(row.name, cell.width, *operands[1:]).sets
        return row.value(cell.op, *operands).sets

    def _stretches(self, members: int) -> list[Stretch]:
        stretches: list[Stretch] = []
        for (number, bit), digit in zip(self.bits, reversed(f"{members:b}")):
            if digit == "0":
                continue
            last = stretches[-1] if stretches else None
            if last and (last.input, last.low + last.length) == (number, bit) and bit % self.widths[number]:
                stretches[-1] = last._replace(length=last.length + 1)
            else:
                stretches.append(Stretch(number, bit, 1))
        return stretches
