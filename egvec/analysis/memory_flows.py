"""The ways by which poison gets from one value to another through memory, and out of a function.

Each write makes a new state of its buffer, from the state before and from what is written. A read takes the latest.
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from egvec.ir.kernel import Kernel, Name, Operation

Flow = tuple[Hashable, Sequence[Hashable]]  # A value, and those that could make it poison.
Given = frozenset[int | str]  # The arguments, by number, and the globals, in which other functions may leave poison.

_MEMORY = re.compile(r"memref<|!llvm\.ptr|!spirv\.ptr|ptr\b")
# The compiler sees all that is done with these, and so knows which lanes were never written.
_ON_THE_STACK = ("memref.alloca", "llvm.alloca", "spirv.Variable")
_OWN_BUFFERS = (*_ON_THE_STACK, "memref.alloc", "hal.interface.binding.subspan")
_ANY_BUFFER = "any buffer"
_CHOSEN = "a chosen buffer"  # One that a select, a branch or a loop picks, which may be any other.
_ALL_WRITES = "the last state of every buffer"


class Passed(NamedTuple):
    """Where a function may leave poison for another."""

    callee: str  # Or nothing, for any function.
    place: int | str  # The number of an argument, or the name of a global.


def _is_memory(value: Name) -> bool:
    return bool(_MEMORY.match(value.spelled_type))


def _buffer_of(value: Name, known: dict[Name, Hashable]) -> Hashable:
    """What it is a view of: a global's name, or the first value that is no view. It adds to those that are `known`."""
    views: list[Name] = []
    found: Hashable = None
    while found is None and value not in known:
        known[value] = _CHOSEN  # In a block that never runs, a value may be a view of itself.
        views.append(value)
        sources = list(filter(_is_memory, op.operands)) if (op := value.definer) else []
        if op and op.name in ("memref.get_global", "llvm.mlir.addressof"):
            found = op.attributes.get("name", "") or op.attributes.get("global_name", "")
        elif len(sources) > 1 or (op.regions if op else not _is_parameter(value)):
            found = _CHOSEN
        elif sources:
            value = sources[0]
        else:
            found = value
    known.update(dict.fromkeys(views, known[value] if found is None else found))
    return known[value]


def _is_parameter(argument: Name) -> bool:
    block = argument.block
    return block.is_entry and (block.parent is None or "function_type" in block.parent.attributes)


def _may_alias(buffer: Hashable) -> bool:
    op = buffer.definer if isinstance(buffer, Name) else None
    return not (op and op.name in _OWN_BUFFERS)


class MemoryFlows:
    """`direct` has the flows from a write to a read of the same buffer, later or on a loop's next trip.

    `aliased` has those between parameters and globals, which only a caller could make the same.
    """

    def __init__(self, kernel: Kernel, given: Given, unknown: Hashable) -> None:
        self.direct: list[Flow] = []
        self.aliased: list[Flow] = []
        arguments = kernel.arguments
        self._states: dict[Hashable, Hashable] = {arguments[at] if isinstance(at, int) else at: unknown for at in given}
        self._loops, self._buffers = kernel.loops, dict[Name, Hashable]()
        for op in kernel.ops:
            if op.name in _ON_THE_STACK:
                self._states[op.results[0]] = unknown
            elif op.name.lower().endswith(("call", "call_indirect", "invoke")):
                self._call(op, unknown)
            elif buffers := [_buffer_of(each, self._buffers) for each in op.operands if _is_memory(each)]:
                self._access(op, buffers)
        for buffer, state in self._states.items():
            self.direct.append((("last", buffer), [state]))
            if buffer != _ANY_BUFFER:
                self.direct.append((_ALL_WRITES, [state]))
            if isinstance(buffer, str) and buffer not in (_ANY_BUFFER, _CHOSEN):
                self.direct.append((Passed("", buffer), [state]))

    def _access(self, op: Operation, buffers: list[Hashable]) -> None:
        data = [each for each in op.operands if not _is_memory(each) and each.spelled_type != "index"]
        for result in op.results:
            if not _is_memory(result) and not result.is_defined:
                self._read(result, buffers, op)
        if not op.results or "atomic" in op.name:
            self._read(op, buffers, op)  # It may copy one to another.
            for buffer in buffers:
                self._write(buffer, op, [*data, op])

    def _call(self, op: Operation, unknown: Hashable) -> None:
        callee = op.attributes.get("callee", "").lstrip("@").strip('"')
        for number, operand in enumerate(op.operands[not callee :]):
            if _is_memory(operand):
                self._read(Passed(callee, number), [_buffer_of(operand, self._buffers)], op)
                self._write(_buffer_of(operand, self._buffers), op, [unknown])
            else:
                self.direct.append((Passed(callee, number), [operand]))

    def _read(self, result: Hashable, buffers: list[Hashable], op: Operation) -> None:
        same = self._states.keys() - {_ANY_BUFFER} if _CHOSEN in buffers else {*buffers, _CHOSEN} & self._states.keys()
        self.direct.append((result, [self._states[each] for each in same]))
        may_alias = any(map(_may_alias, buffers))
        if self._loops.get(op.block):
            self.direct.append((result, [("last", each) for each in (*buffers, _CHOSEN)]))
            self.aliased.append((result, [("last", _ANY_BUFFER)] * may_alias))
            if _CHOSEN in buffers:
                self.direct.append((result, [_ALL_WRITES]))
        elif may_alias and _ANY_BUFFER in self._states:
            self.aliased.append((result, [self._states[_ANY_BUFFER]]))

    def _write(self, buffer: Hashable, op: Operation, sources: list[Hashable]) -> None:
        for each in [buffer, *[_ANY_BUFFER] * _may_alias(buffer)]:
            earlier = [self._states[each]] if each in self._states else []
            self._states[each] = state = each, op, len(self.direct)
            self.direct.append((state, [*sources, *earlier]))
