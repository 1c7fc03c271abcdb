"""Estimates how many registers a loop needs at once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import NamedTuple

from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.loops import Loop
from egvec.ir.moves import is_splat
from egvec.ir.types import I32, MAX_WIDTH, Type, parse_type


class Slot(NamedTuple):
    """The body of a loop is taken as one line of these."""

    op: Operation | None  # None at the start of a block, and at the end of an inner loop.
    reads: list[Name]
    makes: list[Name]


def _schedule(loop: Loop) -> list[Slot]:
    """At its end, an inner loop reads again all that it takes from outside, as its next iteration needs that."""
    ending_at = defaultdict(list)
    for inner in (loop, *loop.inner):
        ending_at[next(reversed(inner.body))].append(inner)
    slots: list[Slot] = []
    starts: dict[Block, int] = {}

    def add(block: Block) -> None:
        starts[block] = len(slots)
        slots.append(Slot(None, [], list(block.arguments)))
        for op in block.ops:
            slots.append(Slot(op, list(op.operands), [] if op.blocks else list(op.results)))
            for nested in op.blocks:
                add(nested)
            if op.blocks:
                slots.append(Slot(None, [], list(op.results)))
        for inner in ending_at[block]:
            if all(member in starts for member in inner.body):
                inside = slots[starts[inner.first] :]
                own = {value for slot in inside for value in slot.makes}
                # Once each, or every level of a nest would double them.
                outside = dict.fromkeys(value for slot in inside for value in slot.reads if value not in own)
                slots.append(Slot(None, list(outside), []))

    for block in loop.body:
        add(block)
    return slots


def _held_as(value: Name) -> Type | None:
    """What must be in registers while the value lives. A constant splat is one register, used again and again."""
    if value.spelled_type == "index":
        return Type(I32)
    type, literal = parse_type(value.spelled_type) or value.type, value.literal
    if type and literal and (literal.term.kind == "poison" or type.shape is None):
        return None
    if type and literal and is_splat(literal.term, type.element.width):
        return Type(type.element, (1,))
    return type


def registers_for(type: Type | None, register_bits: int) -> int:
    """A machine with wide vector registers has others for its scalars."""
    if type is None or (type.shape is None and register_bits > MAX_WIDTH):
        return 0
    return -(-type.bits // register_bits)


class Pressure:
    def __init__(self, loop: Loop, invariant: Collection[Operation], register_bits: int) -> None:
        self.slots = _as_late_as_possible(_schedule(loop), invariant)
        values = {value for slot in self.slots for value in (*slot.reads, *slot.makes)}
        self.sizes = {value: registers_for(_held_as(value), register_bits) for value in values}

    def peak(self, hoisted: Collection[Operation]) -> int:
        """The most registers that are live between two ops, once those ops have left the loop."""
        slots = [slot for slot in self.slots if slot.op not in hoisted]
        born = {value: position for position, slot in enumerate(slots) for value in slot.makes}
        last_read = {value: position for position, slot in enumerate(slots) for value in slot.reads}
        live_ranges = []
        for value, position in last_read.items():
            # What comes from outside is needed again in the next iteration.
            start, end = sorted((born[value], position)) if value in born else (0, len(slots))
            live_ranges.append((start, end, self.sizes[value]))
        return peak_pressure(live_ranges)


def _as_late_as_possible(slots: list[Slot], invariant: Collection[Operation]) -> list[Slot]:
    """Invariant work just before its first reader, where a back end that is short of registers would put it."""
    first_reader: dict[object, int] = {}
    places = list(range(len(slots)))
    for position, slot in reversed(list(enumerate(slots))):
        if slot.op in invariant:
            readers = [first_reader[value] for value in slot.makes if value in first_reader]
            places[position] = min(readers, default=position)
        for value in slot.reads:
            first_reader[value] = min(places[position], first_reader.get(value, len(slots)))
    return [slots[position] for position in sorted(range(len(slots)), key=places.__getitem__)]


def peak_pressure(live_ranges: Iterable[tuple[int, int, int]]) -> int:
    """Each range is the position at which a value is made, that of its last use, and how many registers it takes."""
    changes = Counter[int]()
    for start, end, registers in live_ranges:
        changes[start] += registers
        changes[end] -= registers
    return max(accumulate((changes[position] for position in sorted(changes)), initial=0))
