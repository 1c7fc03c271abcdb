"""One path through a function, as straight-line terms of its arguments and of the memory that it is given.

Indices and branches are concrete, and the data is not. So any difference between two such paths can really happen.
What an op without a known meaning makes or touches is left out of the comparison.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from egvec.frontend.mlir.tree import integers, is_shared_memory
from egvec.ir import scalars
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.loops import BRANCHES, passed_on
from egvec.ir.ops import may_be_poison, op_on
from egvec.ir.program import Value
from egvec.ir.terms import Term, concat, const, lanewise, poison
from egvec.ir.types import I1, Type
from egvec.verify.outline import binding_sizes, is_external
from egvec.verify.refuting.pointers import Pointers
from egvec.verify.refuting.ptx_memory import PtxMemory
from egvec.verify.symbolic.executor import Executor, trap_unless
from egvec.verify.symbolic.memory import Buffer, Memory, View
from egvec.verify.symbolic.regions import run_loop
from egvec.verify.symbolic.shaped import Tensor, static_shape
from egvec.verify.unknowns import arbitrary, can_trap
from egvec.verify.verdicts import Undecided

_MAX_STEPS = 30_000  # In lanes.
POISON = " is poison"  # Ends the label of the unknown that says which lanes of an argument are.
_UNDEFINED = ("spirv.Undef", "llvm.mlir.undef")  # Any number, but not poison.
_IDS = ("gpu.thread_id", "gpu.block_id", "hal.interface.workgroup.id")  # The path is that of the very first thread.
_DYNAMIC_SIZE = 16  # Without a seed, each `?` in a shape is this many times the indices.
_SMALL = (0, 0, 0, 1, 1, 2, 3, 5, 7)
_MAX_ELEMENTS = 4096  # Of a tensor that is compared.


class TooLong(Undecided):
    """The path is over a limit."""


@dataclass
class PathChoices:
    """The indices and branch directions of a path. It records which were used, so that no path is tried twice."""

    size: int | None  # The value of each argument of type index. With None they are data, as other numbers are.
    ways: tuple[bool, ...]  # Which way each branch on data goes, in turn. The last is repeated.
    may_skip: bool  # Whether it is fair to pass by ops without a known meaning.
    seed: int = 0  # With one, indices and sizes are small and all different, so that accesses meet the ends.
    aliased: bool = False  # Whether memrefs of one type are the same buffer.
    poisons: bool = False  # Whether lanes of arguments may be poison, where the function allows that.
    gave_size: bool = False
    gave_ways: int = 0
    could_alias: bool = False
    pinned: dict[Term, int] = field(default_factory=dict)  # The values given to indices that depend on the data.
    parts: dict[str, Hashable] = field(default_factory=dict)  # The type and the offset of each binding.

    def index(self, label: str) -> int:
        self.gave_size = True
        draw = random.Random(f"{self.seed} {label}")
        # A cast to a narrower type takes a large one for a small one.
        large = 1 << 32 if self.seed % 4 == 3 and draw.random() < 0.3 else 0
        return large + draw.choice(_SMALL) if self.seed else self.size or 0

    def dynamic(self, label: str) -> int:
        """The value of a `?` among the sizes of a type."""
        index = self.index(label)
        return random.Random(f"{self.seed} {label}").randint(1, 12) if self.seed else _DYNAMIC_SIZE * max(index, 1)

    def way(self, number: int) -> bool:
        self.gave_ways = max(self.gave_ways, number + 1)
        return self._way(number)

    def _way(self, number: int) -> bool:
        return self.ways[min(number, len(self.ways) - 1)]

    def covers(self, other: PathChoices) -> bool:
        same_ways = all(self._way(number) == other._way(number) for number in range(self.gave_ways))
        same_sizes = (self.size, self.seed) == (other.size, other.seed) or not self.gave_size
        same_buffers = self.aliased == other.aliased or not self.could_alias
        return same_ways and same_sizes and same_buffers and self.poisons == other.poisons


class PathExecutor(Executor):
    def __init__(
        self, kernel: Kernel, arguments: Sequence[Name], memory: Memory, choices: PathChoices, is_old: bool
    ) -> None:
        """`arguments` are the old function's."""
        super().__init__(memory, {}, is_old)  # A value that is not known is None.
        self.labels, self.choices = [name.text for name in arguments], choices
        self.doubtful = {number for number, name in enumerate(arguments) if name.maybe_poison}
        self.trace: list[tuple[Name, Term]] = []
        self.conditions: list[Term] = []  # Each is 1 where the function takes this path.
        self.handed_out: dict[str, Value] = {}  # What it gives to code outside.
        self.spoiled: set[Buffer] = set()  # Those that an op without a known meaning may have written.
        self.placed = False  # Whether it used an address or a thread's id, which differ across a warp.
        self.chosen: dict[str, int] = {}  # The indices and the sizes.
        self.buffers: dict[Buffer, View] = {}
        self._bindings: set[str] = set()
        self._by_type: dict[str, View] = {}
        self._calls = 0
        memory.label = self.label
        self.pointers: Pointers | PtxMemory | None = None
        if "head" in kernel.attributes:  # It is LLVM IR.
            self.pointers = Pointers(kernel, self.unknowns, self._number)
        elif kernel.dialect == "ptx":
            self.pointers = PtxMemory(kernel.source.head, self.unknowns, self._number)
        end = self._region(kernel.body, [self._argument(number, name) for number, name in enumerate(kernel.arguments)])
        if isinstance(self.pointers, Pointers):
            self.pointers.check_end(end)
        if not end.name.lower().endswith(("return", "returnvalue", "ret", "exit")):
            raise Undecided
        self.results = [self._result(name) for name in end.operands]

    def _argument(self, number: int, name: Name) -> object:
        label = self.labels[number]
        if name.spelled_type == "index" and self.choices.size is not None:
            return self.indices.constant(self.chosen.setdefault(label, self.choices.index(label)))
        self.choices.gave_size |= name.spelled_type == "index"
        if not name.type:
            return (
                self.pointers.argument(number, label)
                if isinstance(self.pointers, Pointers)
                else self._shaped(label, name)
            )
        value, (element, shape) = self.unknowns.term(number, label, name.type), name.type
        if not (self.choices.poisons and number in self.doubtful):
            return value
        where = self.unknowns.term((number, POISON), label + POISON, Type(I1, shape))
        return lanewise(op_on("select", element), where, poison(value.bits), value)

    def _shaped(self, label: str, name: Name, dynamic: Sequence[Term] = ()) -> View | Tensor | None:
        """Shared memory is not followed, as other threads write to it."""
        if not self.shaped(name) or is_shared_memory(name.spelled_type):
            return None
        if not dynamic and (twin := self._by_type.get(name.spelled_type)):
            self.choices.could_alias = True
            if self.choices.aliased:
                self.chosen[f"the distance from {twin.buffer.label} to {label}"] = 0
                return twin
        value: View | Tensor = self.unknown(name, label, label, dynamic)
        if isinstance(value, View):
            self.buffers[value.buffer] = self._by_type[name.spelled_type] = value
        return value

    def free_number(self, key: Hashable, label: str, usual: Term | None) -> Term:
        number = usual.data if usual else self.choices.dynamic(label)
        return self.indices.constant(self.chosen.setdefault(label, number))

    def _result(self, name: Name) -> Value | None:
        value = self.values.get(name)
        if isinstance(value, Tensor) and (shape := static_shape(value.sizes)) is not None:
            if not 0 < math.prod(shape) <= _MAX_ELEMENTS:
                return None
            return Value(concat(*map(value.at, self.positions(shape))), Type(value.element, shape))
        return Value(value, name.type) if name.type and value else None

    def concrete(self, index: Term) -> Term:
        """An index that depends on the data is given a value, and the path is taken only where it has that."""
        self.placed = True
        varying, constant = self.indices.split(index)
        if varying.kind == "const":
            return index
        if varying not in self.choices.pinned:
            self.choices.pinned[varying] = len(self.choices.pinned) % 3 if self.choices.size else 0
        self.conditions.append(scalars.compare("eq", varying, self.indices.constant(self.choices.pinned[varying])))
        return self.indices.constant(self.choices.pinned[varying] + constant)

    def _number(self, index: Term) -> int:
        if index.bits != self.width:
            raise Undecided
        varying, constant = self.indices.split(self.concrete(index))
        return int(varying.data + constant) % (1 << self.width)

    @property
    def is_unrolled(self) -> bool:
        return len(dict(self.trace)) < len(self.trace)

    def label(self, buffer: Buffer, address: Term) -> str:
        if address.kind != "const":
            raise Undecided
        if buffer not in self.buffers:
            return buffer.label
        view, position = self.buffers[buffer], []
        rest = address.data - view.offset.data
        for stride in sorted((each.data for each in view.strides), reverse=True):
            position.append((stride, rest // stride if stride else 0))
            rest -= position[-1][1] * stride
        at = [position.pop([stride for stride, _ in position].index(each.data))[1] for each in view.strides]
        return f"{buffer.label}[{', '.join(map(str, at))}]"

    def _of(self, names: Sequence[Name]) -> list[Any]:
        return [self.values.get(name) for name in names]

    def run_block(self, node: Operation, region: int = 0, arguments: Sequence[Any] = ()) -> list[Any]:
        blocks = node.regions[region]
        return self._of(self._region(blocks, arguments).operands) if blocks else []

    def _region(self, blocks: list[Block], arguments: Sequence[object]) -> Operation:
        """Follows the branches from the first block, and gives the op that leaves the region."""
        block = blocks[0]
        while block.ops:
            if self.steps > _MAX_STEPS:
                raise TooLong
            self.values.update(zip(block.arguments, arguments))
            *body, end = block.ops
            self.steps += 1
            for node in body:
                results = self._run(node, self._of(node.operands))
                self.values.update(zip(node.results, results))
                self.trace += [(name, term) for name, term in zip(node.results, results) if isinstance(term, Term)]
            if not end.successors:
                return end
            if end.name not in BRANCHES:
                break
            way = 0 if len(end.successors) == 1 or self._decide(self.values.get(end.operands[0])) else 1
            block, arguments = end.successors[way], self._of(passed_on(end)[way])
        raise Undecided

    def _decide(self, condition: Term | None) -> bool:
        if condition is None:
            raise Undecided
        if condition.kind == "const":
            return bool(condition.data)
        taken = self.choices.way(len(self.conditions))
        self.conditions.append(condition if taken else lanewise(op_on("xori", I1), condition, const(1, 1)))
        return taken

    def _run(self, node: Operation, operands: list[Any]) -> Sequence[object]:
        is_allocation = node.name in ("memref.alloc", "memref.alloca") and self.shaped(node.results[0])
        if node.name not in ("scf.for", "scf.if") and (
            self.knows(node) or (is_allocation and "workgroup" not in node.results[0].spelled_type)
        ):
            return self._known(node, operands)
        if node.name in _UNDEFINED and (type := node.results[0].type):
            return [arbitrary(node.name, type)]
        if node.name == "llvm.freeze":
            return [None if operands[0] is None or may_be_poison(operands, ()) else operands[0]]
        if self.pointers:
            self.placed = True
            return self.pointers.run(node, operands)
        if node.name == "scf.for":
            return run_loop(self, node, operands)
        if node.name == "scf.forall" and not node.results and not node.operands:
            return self._first_worker(node)
        if node.name == "scf.if":
            return self.run_block(node, 0 if self._decide(operands[0]) else 1)
        if node.name in _IDS:
            self.placed = True
            self._skip()  # A pass that changes the shape may deal out the work anew.
            return [self.indices.constant(self.chosen.setdefault("each thread and workgroup id", 0))]
        if node.name == "hal.interface.binding.subspan" and (bound := self._bind(node, operands)) is not None:
            return [bound]
        if node.regions or _may_interfere(node, operands):
            raise Undecided
        self._skip()
        self.spoiled.update(value.buffer for value in operands if isinstance(value, View))
        return self._call(node, operands) if is_external(node) else [None] * len(node.results)

    def _known(self, node: Operation, operands: list[Any]) -> Sequence[object]:
        inside = [name for region in node.regions for each in region[0].ops for name in each.operands]
        used = [*operands, *(self.values[name] for name in inside if name in self.values)]
        buffers = {value.buffer for value in used if isinstance(value, View)}
        is_view = bool(node.results) and node.results[0].spelled_type.startswith("memref")
        if any(value is None for value in used) or (buffers & self.spoiled and not is_view):
            if buffers and is_view:  # What is written through it could not be followed.
                raise Undecided
            if self.is_old and any(map(can_trap, (node.meaning or {}).values())):  # It may be undefined here.
                raise Undecided
            self.spoiled |= buffers if not node.results else set()
            return [None] * len(node.results)
        self.run(node)
        if self.steps > _MAX_STEPS:
            raise TooLong
        if self.is_old and trap_unless(scalars.FALSE) in self.traps:
            raise Undecided
        return self._of(node.results)

    def _skip(self) -> None:
        """Passes by an op without a known meaning, which is fair only if the other function has it too."""
        if not self.choices.may_skip:
            raise Undecided

    def _bind(self, node: Operation, operands: list[Any]) -> object:
        label, [name] = f"binding {node.attributes['binding'].partition(' ')[0]}", node.results
        # Two parts of one binding may overlap, whether one function has both or each has its own.
        part = self.shaped(name), *operands[: len(operands) - len(binding_sizes(node))]
        if label in self._bindings or self.choices.parts.setdefault(label, part) != part:
            raise Undecided
        self._bindings.add(label)
        self._skip()
        # A size that is not known, such as one that is pushed as a constant, may be any.
        sizes = [self.values.get(each) for each in binding_sizes(node)]
        return self._shaped(label, name, [self.concrete(size) for size in sizes if size] if all(sizes) else ())

    def _call(self, node: Operation, operands: list[Any]) -> list[Term | None]:
        """Code outside may look at all that it is given, and may answer anything."""
        self._calls += 1
        call = f"{node.attributes.get('callee', node.name)} (outside op {self._calls})"
        for number, (name, value) in enumerate(zip(node.operands, operands)):
            if name.type and value:
                self.handed_out[f"operand {number} of {call}"] = Value(value, name.type)
        return [
            self.unknowns.term((call, number, name.type), f"{name.text} from {call}", name.type) if name.type else None
            for number, name in enumerate(node.results)
        ]

    def _first_worker(self, node: Operation) -> list[Any]:
        """The iterations are independent, so what the first one stores stays."""
        starts, limits = integers(node.source, "staticLowerBound"), integers(node.source, "staticUpperBound")
        self.placed = True
        self._skip()
        if all(start < limit for start, limit in zip(starts, limits)):
            self.run_block(node, 0, list(map(self.indices.constant, starts)))
        return []


def _may_interfere(node: Operation, operands: Sequence[object]) -> bool:
    """An assumption may rule out the inputs that show a difference, and a barrier lets other threads write."""
    if "barrier" in node.name.lower():  # A workgroup's own memory is not followed anyway.
        return node.attributes.get("address_spaces") != "[#gpu.address_space<workgroup>]"
    return bool(re.search("assum|assert", node.name)) and any(value is not None for value in operands)
