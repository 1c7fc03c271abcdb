"""Runs a whole function on symbols, with its lengths fixed.

The vectorizer's executor only runs the old code, so it may take any value for poison, and may assume that nothing is
undefined. This one keeps poison, and records all that a defined run needs.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from egvec.frontend.llvm.layout import layout_of
from egvec.frontend.llvm.memory import global_pointee
from egvec.frontend.llvm.module import NAME, Module, split_list
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.ops import is_op, is_speculatable, may_be_poison, op_on
from egvec.ir.program import Value
from egvec.ir.scalars import TRUE, compare, folded, widened
from egvec.ir.terms import Term, concat, const, lanewise, part, poison, rebuild, splat
from egvec.ir.types import I1, I8, Type, ones
from egvec.ir.vector_loop import Sources
from egvec.passes.vectorize.executor import Executor, Symbolic, is_integer
from egvec.passes.vectorize.indices import Address, Index
from egvec.passes.vectorize.memory import Memory, Place, Refused
from egvec.verify.unknowns import Unknowns

LINE = 64  # Bytes of memory in one unknown.
_MOST_ENTRIES = 256
_SPACING = 1 << 40  # Between the addresses that the pointers are given, where the code looks at them.
_OF_GLOBAL = re.compile(
    rf"load (?!volatile|atomic)[^,]*, ptr (?P<step>getelementptr [a-z ]*\(i8, ptr )?@(?P<name>{NAME})"
    r"(?(step), i64 (?P<offset>\d+)\)), align (?P<alignment>\d+)"
)
_CHECKS = ("llvm.defined", "llvm.assumed", "llvm.implied")


class Aborted(Exception):
    """The function never returns, or is undefined whatever the data."""


class TooLong(Exception):
    pass


class Need(NamedTuple):
    """Unless each lane of the condition is true, and so not poison, the function may be undefined."""

    condition: Term
    op: Operation
    is_conditional: bool  # Whether it is under a branch on data.


class Inputs(Unknowns):
    """The arguments, and the memory that they point to, by their numbers."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.names = [name.text for name in kernel.arguments]

    def argument(self, number: int, type: Type) -> Term:
        return self.term(number, self.names[number], type)

    def memory(self, number: int, offset: int, size: int) -> Term:
        starts = range(offset - offset % LINE, offset + size, LINE)
        lines = (self.term((number, at), f"{self.names[number]}[{at}]", Type(I8, (LINE,))) for at in starts)
        return part(concat(*lines), offset % LINE * 8, size * 8)


class Footprint:
    """What a function does through one pointer, in offsets from it."""

    def __init__(self) -> None:
        self.loaded, self.stored = set[int](), set[int]()  # A byte counts as loaded only if it was not stored first.
        self.pointed = {0}  # Those that are promised to be in bounds, or just past them.
        self.alignments = set[tuple[int, int]]()  # Each with the remainder of the offset that is promised to have it.
        self.sure_alignments = set[tuple[int, int]]()  # Those that are under no condition.
        self.after_stores = set[int]()  # The other pointers that were stored through before an access of this one.


class Trace(Executor):
    def __init__(self, kernel: Kernel, module: Module, inputs: Inputs, most_steps: int, is_new: bool) -> None:
        super().__init__(set(kernel.body), 1 << 62, _MOST_ENTRIES)
        self.kernel, self.module, self.inputs, self.limit, self.is_new = kernel, module, inputs, most_steps, is_new
        self.memory = _Memory(self)
        self.numbers = {name: number for number, name in enumerate(kernel.arguments)}
        self.footprints = defaultdict[int, Footprint](Footprint)
        self.needs: dict[Need, None] = {}
        self.edges = set[tuple[Block, Block | None]]()
        self.visited = set[Block]()
        self.sees_addresses = False
        self.result: Value | None = None
        self.op = kernel.body[0].ops[0]  # The one that is running.
        self._spans: dict[Address, tuple[int, int]] = {}  # The least and the greatest offset on the way to each.

    def call(self, lengths: Mapping[int, int]) -> None:
        for name, number in self.numbers.items():
            if number in lengths:
                self.values[name] = Index.of_number(lengths[number], type_of(name).bits)
            elif name.type:
                self.values[name] = self.inputs.argument(number, name.type)
        for result in self.run(self.kernel.body[0], None):
            returned = next(op.operands[0] for op in self.kernel.ops if op.name == "llvm.return")
            if isinstance(result, Address):
                raise Refused("it returns a pointer")
            self.result = Value(self.term(result), type_of(returned))

    @property
    def is_conditional(self) -> bool:
        return len(self.memory.written.maps) > 1

    def need(self, condition: Term) -> None:
        if condition.kind in ("const", "poison") and not self.is_conditional:
            if condition.data != ones(condition.bits):
                raise Aborted
        else:
            self.needs[Need(condition, self.op, self.is_conditional)] = None

    def need_defined(self, term: Term) -> None:
        if term.kind != "const":
            self.need(poison(1) if term.kind == "poison" else lanewise(op_on("cmpi", I1, "eq"), term, term))

    def undefined(self, bits: int) -> Term:
        """Poison is worse than `undef`, so it can stand for that in the new function alone."""
        if not self.is_new:
            raise Refused(f"its {self.op} has an undefined value")
        return poison(bits)

    def term(self, value: Symbolic) -> Term:
        if not isinstance(value, Address):
            return super().term(value)
        if value.root not in self.numbers or value.offset.varying:
            raise Refused(f"its {self.op} takes an address for a number")
        self.sees_addresses = True
        return const((self.numbers[value.root] + 1) * _SPACING + value.offset.constant, 64)

    def _given(self, name: Name, depth: int) -> Symbolic:
        if not name.literal:
            if name.spelled_type != "ptr":
                raise Refused(f"its value {name.text} is not modelled")
            return Address(name, Index.of_number(0, 64))
        term = name.literal.term
        return Index.of_term(term) if term.kind == "const" and is_integer(name) else term

    def run_ops(self, block: Block) -> None:
        if block.ops[-1].name == "unreachable" and not self.is_conditional:
            raise Aborted
        if self.steps > self.limit:
            raise TooLong
        self.visited.add(block)
        super().run_ops(block)

    def _branch(self, branch: Operation, end: Block | None) -> tuple[Block | None, list[Symbolic]]:
        self.op = branch
        if branch.ways and (key := self.term(self.value(branch.operands[0]))).kind != "const":
            if any(block.ops[-1].name == "unreachable" for block in branch.successors):
                raise Refused(f"its data may keep it from returning, at line {branch.line}")
            self.need_defined(key)
        target, passed = super()._branch(branch, end)
        self.edges.add((branch.block, target))
        return target, passed

    def _step(self, op: Operation, operands: list[Symbolic]) -> Symbolic | None:
        self.op = op
        if op.name == "llvm.mlir.undef":
            return self.undefined(type_of(op.results[0]).bits)
        if op.name == "load" and not operands and (constant := self._constant(op)):
            return self._numbered(constant, op)
        if op.name == "llvm.freeze" and isinstance(frozen := operands[0], Term):
            if not self.is_new and may_be_poison([frozen], ()):
                raise Refused(f"its {op} may be of poison")
        elif op.name == "ptrtoint" and len(operands) == 1 and op.results[0].spelled_type == "i64":
            return Index.of_term(self.term(operands[0]))
        elif op.access or "@llvm.mem" in op.attributes.get("text", ""):
            stated = re.findall(r"ptr (?:align (\d+) )?%", op.attributes["text"])
            alignments = [op.access.alignment] if op.access else [int(each or 1) for each in stated]
            addresses = [each for each in operands if isinstance(each, Address)]
            for address, alignment in zip(addresses, alignments):
                self._use(address, alignment)
        return super()._step(op, operands)

    def _constant(self, load: Operation) -> Term | None:
        """What it loads, if that is at a fixed place in a constant."""
        found = _OF_GLOBAL.fullmatch(self.kernel.source.body[load.source.position].code)
        pointee = global_pointee(found["name"], self.kernel.source, self.module) if found else None
        if not (found and pointee and (type := load.results[0].type)) or type.element.width % 8:
            return None
        start = int(found["offset"] or 0)
        contents = pointee.contents[start : start + type.bits // 8]
        is_aligned = math.gcd(pointee.alignment, start) % int(found["alignment"]) == 0
        return (
            const(int.from_bytes(contents, "little"), type.bits)
            if is_aligned and len(contents) == type.bits // 8
            else None
        )

    def _use(self, address: Address, alignment: int) -> None:
        root, offset = address.root, address.offset
        if root in self.numbers:
            footprint, promise = self.footprints[self.numbers[root]], (alignment, offset.constant % alignment)
            footprint.pointed.update(self._spans.get(address, ()))
            footprint.alignments.add(promise)
            footprint.sure_alignments.update([promise] if self.op.access and not self.is_conditional else ())
        elif self.is_new and root.pointee:
            steps = (root.pointee.alignment, offset.constant, *(factor for _, factor in offset.varying))
            if any(step % alignment for step in steps):
                raise Refused(f"its {self.op} may not be aligned")

    def _stepped(self, op: Operation, operands: list[Symbolic]) -> Address:
        address, start = super()._stepped(op, operands), operands[0] if operands else None
        if isinstance(start, Address) and not address.offset.varying:
            flags = {each.partition("@")[0] for each in op.attributes.get("promises", "").split(";")}
            before, after = start.offset.constant, address.offset.constant
            passed = [*self._spans.get(start, ()), *self._spans.get(address, ())]
            passed += [before, after] if "inbounds" in flags else []
            passed += [-_SPACING] if "nuw" in flags and after < before else []  # It is poison.
            self._spans[address] = min(passed, default=0), max(passed, default=0)
        return address

    def _compared(self, predicate: str, a: Symbolic, b: Symbolic) -> Symbolic:
        if isinstance(a, Address) and isinstance(b, Address) and a.root is b.root:  # No object wraps around.
            return Index.of_term(compare(predicate.replace("u", "s"), a.offset.term, b.offset.term))
        return Index.of_term(compare(predicate, self.term(a), self.term(b)))

    def _computed(self, op: Operation, operands: list[Symbolic]) -> Symbolic:
        if op.stride:
            return self._stepped(op, operands)
        assert op.meaning
        terms = list(map(self.term, operands))
        if op.name in _CHECKS:
            self.need_defined(terms[0])
            return TRUE
        if op.is_pinned:
            self.need(compare("ult", widened(terms[1], 64, True), const(type_of(op.operands[0]).lanes, 64)))
            return super()._computed(op, operands)
        done: dict[Term, Term] = {}
        for term in op.terms:
            is_input = term.kind == "input"
            done[term] = terms[term.data] if is_input else _simplified(rebuild(term, [done[x] for x in term.args]))
            if not is_speculatable(term):
                divisor, element = done[term.args[-1]], term.data.result
                for bad in (0, -1) if term.data.name.endswith("si") else (0,):
                    limit = splat(bad, element.width, term.lanes)
                    self.need(folded(lanewise(op_on("cmpi", element, "ne"), divisor, limit)))
        return self._numbered(done[op.meaning[op.results[0]]], op)


def _simplified(term: Term) -> Term:
    if is_op(term, "select") and term.args[0].kind == "const" and term.args[0].data in (0, ones(term.lanes)):
        return term.args[1 if term.args[0].data else 2]
    return folded(term)


class _Memory(Memory):
    """A byte is the same unknown however it is loaded."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(Sources(), _MOST_ENTRIES)
        self.trace = trace

    def _touch(self, place: Place, offsets: range, is_load: bool) -> None:
        trace, root = self.trace, place.root
        if place.varying:
            raise Refused(f"the address of its {trace.op} depends on data")
        if (number := trace.numbers.get(root)) is not None:
            footprint = trace.footprints[number]
            footprint.after_stores.update(other for other, each in trace.footprints.items() if each.stored)
            footprint.stored.update(() if is_load else offsets)
        elif offsets and not (offsets[0] >= 0 and offsets[-1] < self._size_of(root)):
            raise Refused(f"its {trace.op} is out of bounds")
        super()._touch(place, offsets, is_load)

    def _size_of(self, root: Name) -> int:
        op = root.definer
        if not (op and op.name == "alloca"):
            raise Refused(f"its {self.trace.op} is of {root.text}, which is no argument, local array or small table")
        type, *rest = split_list(self.trace.kernel.source.body[op.source.position].code.removeprefix("alloca"))
        layout = layout_of(type, self.trace.module)
        if not layout or not all(each.startswith("align") for each in rest):
            raise Refused(f"the size of its {op} is not known")
        return layout.size

    def _loaded(self, place: Place, offset: int, type: Type) -> Term:
        if (number := self.trace.numbers.get(place.root)) is None:
            return self.trace.undefined(type.bits)
        self.trace.footprints[number].loaded.update(range(offset, offset + type.bits // 8))
        return self.trace.inputs.memory(number, offset, type.bits // 8)

    def _entry(self, contents: bytes, offset: Index, type: Type) -> Term | None:
        if (entry := super()._entry(contents, offset, type)) and offset.varying:
            self.trace.need(compare("ule", offset.term, const(len(contents) - type.bits // 8, 64)))
        return entry
