"""A counterexample, as a record and as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

_MAX_LANES, _MAX_VALUES = 16, 24


@dataclass
class LaneValue:
    bits: str | None  # In hex. None for poison.
    number: str  # Integers are shown as signed.

    def __str__(self) -> str:
        return f"{self.bits} ({self.number})" if self.bits else self.number

    @property
    def is_zero(self) -> bool:
        return self.bits is not None and not int(self.bits, 16)


@dataclass
class NamedValue:
    """A value in row-major order. In a warp, it holds thread 0's lanes, then thread 1's, and so on."""

    name: str
    type: str
    lanes: list[LaneValue]


@dataclass
class ChangedCell:
    name: str
    initial: LaneValue
    before: LaneValue  # What the old function leaves there.
    after: LaneValue


@dataclass
class Counterexample:
    kind: Literal["value", "poison", "trap"]
    threads: int
    inputs: list[NamedValue]  # Arguments, and the cells of memory that matter.
    indices: dict[str, int]  # The arguments of type index.
    place: str | None = None  # A result or a cell of memory. A trap has none.
    thread: int = 0
    lane: int = 0
    position: list[int] = field(default_factory=list)  # The lane, in each dimension of the vector.
    expected: LaneValue | None = None
    got: LaneValue | None = None
    before: list[NamedValue] = field(default_factory=list)
    after: list[NamedValue] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # Their names, in order.
    memory: list[ChangedCell] = field(default_factory=list)  # Those that either function changes.
    reproducer: str = ""  # A file for `mlir-runner`, where one can be made.

    def summary(self) -> str:
        if self.kind == "trap":
            return (
                "only the new function divides by zero or by poison, overflows a division, goes out of bounds, "
                "or breaks a promise"
            )
        lane = f", lane {self.position}" if self.position else ""
        thread = f", thread {self.thread}" if self.threads > 1 else ""
        return f"{self.place}{lane}{thread}: {self.expected} became {self.got}"

    def lines(self) -> Iterator[str]:
        yield "inputs:"
        yield from (f"  {name} : index = {value}" for name, value in self.indices.items())
        cells = [value for value in self.inputs if "[" in value.name]
        for value in self.inputs:
            if value not in cells or not value.lanes[0].is_zero:
                yield from self._input(value)
        if any(value.lanes[0].is_zero for value in cells):
            yield "  all other memory is 0"
        for title, values in (("before", self.before), ("after", self.after)):
            if values:
                yield f"{title}, in thread {self.thread}:" if self.threads > 1 else f"{title}:"
            if len(values) > _MAX_VALUES:
                yield f"  ({len(values) - _MAX_VALUES} earlier values are left out; --json has them)"
            for value in values[-_MAX_VALUES:]:
                yield f"  {value.name} : {value.type} = {self._listed(value, self.thread)}"
        if self.memory:
            yield "memory, at the start -> as the old function leaves it, and as the new one does:"
        cells_first = sorted(self.memory, key=lambda cell: cell.before == cell.after)
        for cell in cells_first[:_MAX_VALUES]:
            yield f"  {cell.name} = {cell.initial} -> {cell.before}, {cell.after}"
        if len(self.memory) > _MAX_VALUES:
            yield f"  ({len(self.memory) - _MAX_VALUES} more cells are left out; --json has them)"

    def _input(self, value: NamedValue) -> Iterator[str]:
        """The threads that hold the same are shown together, with the largest group last."""
        groups: dict[str, list[int]] = {}
        for thread in range(self.threads):
            groups.setdefault(self._listed(value, thread), []).append(thread)
        *few, (usual, _) = sorted(groups.items(), key=lambda group: len(group[1]))
        head = f"  {value.name} : {value.type} ="
        for text, threads in few:
            noun = "threads" if len(threads) > 1 else "thread"
            yield f"{head} {text} in {noun} {', '.join(map(str, threads))}"
        if few:
            yield f"{head} {usual} in the other threads"
        else:
            yield f"{head} {usual} in every thread" if self.threads > 1 else f"{head} {usual}"

    def _listed(self, value: NamedValue, thread: int) -> str:
        size = len(value.lanes) // self.threads
        lanes = value.lanes[thread * size : (thread + 1) * size]
        if not value.type.startswith("vector"):
            return str(lanes[0])
        if size > 1 and lanes.count(lanes[0]) == size:
            return f"{lanes[0]} in every lane"
        usual = max(lanes[:_MAX_LANES], key=lanes.count)
        rare = [f"lane {number}: {lane}" for number, lane in enumerate(lanes) if lane != usual]
        if size > 4 and len(rare) <= min(size // 2, _MAX_LANES):
            return f"[{', '.join(rare)}, the rest: {usual}]"
        return f"[{', '.join(map(str, lanes))}]"
